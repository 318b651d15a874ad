//! One run through a real browser, the terminal and a real desktop program, with a scripted model.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use longhorizon::{ContextStore, Event, Home, Role};
use serde_json::{Value, json};

use crate::project::*;
use crate::real_clis::server::{Reply, Request, Server};

const FORM: &str = r#"<form action="/order"><input name="flower" autofocus></form>"#;

/// A shop that saves each order's request to `file`.
fn shop(file: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let file = file.clone();
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let order = head
                    .first()
                    .and_then(|it| it.split([' ', '=']).nth(2))
                    .filter(|it| !it.contains('/'));
                order.iter().for_each(|flower| std::fs::write(&file, flower).unwrap());
                let page = order.map_or(FORM.into(), |flower| format!("<h1>Ordered {flower}</h1>"));
                write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n\r\n{page}")
            });
        }
    });
    url
}

fn play(request: &Request, earlier: &[Request], shop: &str) -> Reply {
    let shell = |command: &str| ("shell", json!({ "command": command }));
    let steps = json!([
        { "instruction": "BROWSE", "gui": true, "check": "grep -x rose $NOTES/order" },
        { "instruction": "COPY", "check": "grep -x rose receipt.txt" },
        { "instruction": "EDIT", "gui": true, "check": "grep paid receipt.txt", "service": {
            "command": "mousepad --disable-server receipt.txt",
            "ready": "xdotool search --onlyvisible --name receipt",
        } },
    ]);
    let is_step = |name| request.holds(&format!("# Your step\\n\\n{name}"));
    let is_audit = |name| request.holds(&format!("undone.\\n\\n{name}"));
    let calls: Vec<(&str, Value)> = match () {
        () if is_step("BROWSE") => vec![
            ("browser__browser_navigate", json!({ "url": shop })),
            ("browser__browser_type", json!({ "target": "input", "text": "rose", "submit": true })),
        ],
        () if is_step("COPY") => vec![shell("cp $NOTES/order receipt.txt")],
        () if is_step("EDIT") => vec![
            ("desktop", json!({ "do": "click", "x": 300, "y": 200 })),
            ("desktop", json!({ "do": "scroll", "amount": 2 })),
            ("desktop", json!({ "do": "keys", "text": "ctrl+End" })),
            ("desktop", json!({ "do": "type", "text": " paid" })),
            ("desktop", json!({ "do": "keys", "text": "ctrl+s" })),
            shell("for _ in $(seq 200); do grep paid receipt.txt && break; sleep 0.1; done"),
        ],
        () if is_audit("BROWSE") => vec![
            ("browser__browser_snapshot", json!({})),
            ("browser__browser_take_screenshot", json!({})),
            ("browser__browser_navigate", json!({ "url": shop })),
        ],
        () if is_audit("EDIT") => {
            vec![("screenshot", json!({})), ("desktop", json!({ "do": "keys", "text": "a" }))]
        }
        () => Vec::new(),
    };
    if let Some((name, arguments)) = calls.into_iter().nth(request.tool_results().len()) {
        return Reply::Call(name, arguments);
    }
    Reply::Say(match () {
        () if request.holds("independent auditor") => {
            r#"{"verdict":"pass","evidence":"seen"}"#.into()
        }
        () if request.holds("List the few requirements") => r#"{"requirements":[]}"#.into(),
        () if earlier.len() == 1 => json!({ "action": "work", "steps": steps }).to_string(),
        () => r#"{"action":"done"}"#.into(),
    })
}

#[test]
#[ignore = "needs Chromium and an X server: run scripts/test-real.sh everyday"]
fn one_run_goes_browser_then_terminal_then_desktop_and_is_verified_from_what_each_saved() {
    let mut xvfb = Command::new("Xvfb");
    xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x768x24"]);
    let mut xvfb = xvfb.stdout(Stdio::piped()).spawn().unwrap();
    let number = BufReader::new(xvfb.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let _xvfb = Running::holding(xvfb);

    let project = Project::new("");
    let shop = shop(project.beside("notes/order"));
    let server = Server::start(move |request, earlier| play(request, earlier, &shop));
    let cache = std::env::var("LH_REAL").expect("run scripts/test-real.sh everyday");
    let node = longhorizon::find_program("node").unwrap().with_file_name("");
    let mut lh =
        project.command(&["run", "Order a rose", "--json", "--agent", "compat:m", "--browser"]);
    lh.args(["--display", &format!(":{number}"), "--base-url", &format!("{}/v1", server.url)]);
    lh.args(["--check", "grep -x 'rose paid' receipt.txt", "--step-timeout", "3m"]);
    lh.env("PATH", format!("{cache}/mcp/node_modules/.bin:{}:/usr/bin:/bin", node.display()));
    let ran = Ran::of(lh.env("PLAYWRIGHT_MCP_SANDBOX", "false"));

    ran.assert_ended("complete", 0);
    assert_eq!(
        (project.tree(), &ran.report()["rounds"]),
        (vec!["receipt.txt=rose paid".into()], &json!(3)),
        "{}",
        ran.stderr
    );
    let requests = server.requests();
    let last_of = |part: &str| requests.iter().rfind(|it| it.holds(part)).unwrap();
    let audit = last_of("undone.\\n\\nBROWSE").tool_results();
    assert_contains(&audit[0], "Ordered rose");
    assert_contains(&audit[2], "there is no tool");
    assert_contains(&last_of("undone.\\n\\nEDIT").tool_results()[1], "there is no tool");
    assert!(!last_of("step\\n\\nCOPY").body["tools"].to_string().contains("browser__"));

    let mut kept = Vec::new();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Home::at(project.beside("state")).unwrap().store().await.unwrap();
        let run = ran.report()["run"].as_str().unwrap().parse().unwrap();
        for record in store.read(&run, 0, 10_000).await.unwrap() {
            if let Event::Pictured { role, pictures, .. } = record.event() {
                assert!(store.blob(pictures[0].blob()).await.unwrap().starts_with(b"\x89PNG"));
                kept.push((record.round(), *role));
            }
        }
    });
    assert_eq!(kept, [(1, Role::Auditor), (3, Role::Executor), (3, Role::Auditor)]);
}
