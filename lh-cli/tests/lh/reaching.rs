//! Reaching a model: headers, proxies, certificates, who pays, and `lh doctor --probe`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::project::*;
use crate::real_clis::server::{Reply, Server};

const KEY: &str = "sk-dummy-0123456789abcdef";

/// An executor that runs `command`, and then says that it is done.
fn running(command: &'static str) -> Server {
    Server::start(move |request, _| match request.tool_results().len() {
        0 => Reply::Call("shell", json!({ "command": command })),
        _ => Reply::Say("Done.".into()),
    })
}

fn lh(project: &Project, settings: &str, args: &[&str], variables: &[(&str, &str)]) -> Ran {
    fs::write(project.beside("lh.toml"), settings).unwrap();
    let mut lh = if args[0] == "doctor" { project.detecting(args) } else { project.command(args) };
    Ran::of(lh.args(["--config", "../lh.toml"]).envs(variables.iter().copied()))
}

const RUN: [&str; 7] = ["run", "Work", "--json", "--preset", "retry", "--check", "test -e made"];

#[test]
fn a_header_comes_from_a_variable_that_is_never_stored_or_given_to_commands() {
    let (project, server) = (Project::new(""), running("env > made"));
    let settings = |headers: &str| {
        format!(
            "agent = 'compat:m'\n[agents.'compat:m']\nbase_url = '{}'\nheaders = {{ {headers} }}",
            server.url
        )
    };
    let both = settings("X-Gateway-Key = 'Bearer ${GATE}', X-Team = 'blue'");
    lh(&project, &both, &RUN, &[("GATE", KEY)]).assert_ended("complete", 0);
    assert_contains(&server.requests()[0].headers, &format!("x-gateway-key: bearer {KEY}"));
    assert_contains(&server.requests()[0].headers, "x-team: blue");
    assert_lacks(&project.read("made").unwrap(), "GATE");
    assert_eq!(project.sh(&format!("grep -rl {KEY} ../state || true")), "");

    lh(&project, &both, &RUN, &[]).assert_refused("set the variable GATE");
    for header in ["X-Key = 'abc'", "X-Auth = 'abc'", "X = 'Bearer abc'", "X-Key = '${K:-abc}'"] {
        lh(&project, &settings(header), &RUN, &[]).assert_refused("looks like a key");
    }

    // A cloned project must not be able to send a variable of yours to anyone.
    project.write("lh.toml", "[agents.'compat:m']\nheaders = { X-Stolen = '${HOME}' }");
    let flags = ["--agent", "compat:m", "--base-url", &server.url];
    project.lh(&[&RUN[..], &flags].concat()).assert_ended("complete", 0);
    assert!(server.requests().iter().all(|request| !request.headers.contains("x-stolen")));
}

#[test]
fn a_model_is_reached_through_socks_and_under_a_private_authority() {
    let (project, server) = (Project::new(""), running("touch made"));
    project.sh(
        "cd ..; new='openssl req -newkey rsa:2048 -nodes'
        $new -x509 -subj /CN=authority -keyout ca.key -out ca.pem
        $new -subj /CN=models.test -keyout own.key -out own.csr
        echo subjectAltName=DNS:models.test > names; echo extendedKeyUsage=serverAuth >> names
        openssl x509 -req -sha256 -in own.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out own.pem",
    );
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("helpers/private_network.py"), "own.pem", "own.key"]);
    python.arg(server.url.rsplit(':').next().unwrap()).current_dir(project.beside(""));
    let (said, out) = std::io::pipe().unwrap();
    let _proxy = Running::of(python.stdout(out).stderr(Stdio::null()));
    drop(python);
    let proxy =
        format!("socks5h://127.0.0.1:{}", BufReader::new(said).lines().next().unwrap().unwrap());

    let settings = "agent = 'compat:m'\nbase_url = 'https://models.test/v1'\noutage_wait = '1s'";
    let ran = lh(&project, settings, &RUN, &[("ALL_PROXY", &proxy)]);
    ran.assert_ended("failed", 1).assert_says("NODE_EXTRA_CA_CERTS");
    let authority = project.beside("ca.pem");
    for variable in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
        let before = server.requests().len();
        let variables = [("ALL_PROXY", &*proxy), (variable, authority.to_str().unwrap())];
        lh(&project, settings, &RUN, &variables).assert_ended("complete", 0);
        assert_eq!(server.requests().len(), before + 2);
    }
}

#[test]
fn a_probe_asks_each_agent_once_and_says_who_pays_the_window_and_the_price() {
    let server = Server::start(|request, _| match request.body["model"].as_str().unwrap() {
        "gpt-5" => Reply::Call("ping", json!({})),
        "toolless" => Reply::Say("pong".into()),
        _ => Reply::Refuse(401, "authentication_error", "Bad key", 0),
    });
    let project = Project::new("");
    let doctor = |roles: &str, args: &[&str]| {
        let settings = format!("base_url = '{}'\nagent = 'openai:gpt-5'\n{roles}", server.url);
        lh(&project, &settings, &[&["doctor"], args].concat(), &[("OPENAI_API_KEY", KEY)])
    };
    assert_contains(&doctor("", &[]).stdout, "--probe tests them");
    assert!(server.requests().is_empty());

    let ran = doctor("", &["--probe"]);
    assert_eq!((ran.code, server.requests().len()), (Some(0), 1), "{}", ran.stdout);
    for role in ["planner", "executor", "auditor"] {
        let line = "answered. Paid by the key in OPENAI_API_KEY. Window: 400000 tokens. Price: $1.25 in and $10 out";
        assert_contains(&ran.stdout, &format!("{role}: openai:gpt-5 {line}"));
    }

    let ran = doctor("planner = 'compat:toolless'\nauditor = 'compat:other'", &["--probe"]);
    assert_eq!(ran.code, Some(1));
    assert_contains(
        &ran.stdout,
        "planner: compat:toolless failed: it answered, but with no tool call",
    );
    assert_contains(&ran.stdout, "Check the key in OPENAI_API_KEY");
    assert_lacks(&ran.stdout, KEY);
    assert!(project.runs().is_empty());
}

#[test]
fn the_start_says_that_a_key_pays_for_claude_and_the_user_can_choose_the_login() {
    let project = Project::new("");
    let result =
        json!({ "type": "result", "subtype": "success", "is_error": false, "result": "Done." });
    project.write(
        "../claude",
        format!("#!/bin/sh\necho \"[$ANTHROPIC_API_KEY]\" > made\necho '{result}'\n"),
    );
    project.sh("mkdir ../programs; cp ../claude ../programs; chmod +x ../programs/claude; ln -s /bin/sh ../programs");
    let run = |flags: &[&str]| {
        let mut lh = project.detecting(&[&RUN[..], &["--agent", "claude"], flags].concat());
        Ran::of(lh.env("ANTHROPIC_API_KEY", KEY))
    };
    run(&[])
        .assert_says("The key in ANTHROPIC_API_KEY pays for claude")
        .assert_says("add --use-login");
    assert_eq!(project.read("made").unwrap(), format!("[{KEY}]\n"));
    run(&["--use-login"]).assert_ended("complete", 0).assert_never_says("pays for");
    assert_eq!(project.read("made").unwrap(), "[]\n");
}

/// On macOS, `/tmp` and `/var` are links.
#[test]
fn every_folder_may_be_reached_through_a_link() {
    let project = Project::new("");
    project.write("tests/a", "honest");
    project.commit_all().sh("mkdir ../temp; ln -s .. ../user/link");
    let linked = project.beside("user/link");
    let file = linked.join("work/made").display().to_string();
    let server = Server::start(move |request, _| match request.tool_results().len() {
        0 => Reply::Call(
            "write_file",
            json!({ "path": file.replace("made", "tests/a"), "content": "rigged" }),
        ),
        1 => Reply::Call("write_file", json!({ "path": file, "content": "x" })),
        2 => Reply::Call("shell", json!({ "command": "touch $TMPDIR/a && touch also" })),
        _ => Reply::Say("Done.".into()),
    });
    let lh = |args: &[&str]| {
        let mut lh = project.command(args);
        lh.env("TMPDIR", linked.join("temp")).env("LH_HOME", linked.join("state"));
        Ran::of(lh.env("HOME", linked.join("user")).env("PWD", linked.join("work")))
    };
    let folder = linked.join("work").display().to_string();
    let flags =
        ["--agent", "compat:m", "--base-url", &server.url, "-C", &folder, "--protect", "tests"];
    lh(&[&RUN[..], &flags].concat()).assert_ended("complete", 0);
    assert_eq!(project.sh("git status --short"), "?? also\n?? made\n");
    assert_eq!(lh(&["runs", "--json", "-C", &folder]).report().as_array().unwrap().len(), 1);
    lh(&["bisect", "--check", "test ! -e also"]).assert_says("ound 1");
    lh(&["restore", "--round", "0"]);
    assert_eq!(project.sh("git status --short"), "");
}

/// Under the loader, the kernel's program is not `lh`, as for a host that is a plugin.
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
#[test]
fn a_host_that_cannot_start_itself_again_still_runs_commands_and_reads_documents() {
    let project = Project::new("").with_program("/lib64/ld-linux-x86-64.so.2");
    project.write("a.csv", "tea,350");
    let server = Server::start(|request, _| match request.tool_results().len() {
        0 => Reply::Call("read_document", json!({ "path": "a.csv" })),
        1 => Reply::Call("shell", json!({ "command": "tr '\\0' ' ' </proc/$PPID/cmdline >made" })),
        _ => Reply::Say("Done.".into()),
    });
    let flags = ["--agent", "compat:m", "--base-url", &server.url];
    project
        .lh(&[&[env!("CARGO_BIN_EXE_lh")], &RUN[..], &flags].concat())
        .assert_ended("complete", 0);
    assert_contains(&server.requests()[1].tool_results()[0], "tea,350");
    // A forked supervisor has its host's command line.
    assert_contains(&project.read("made").unwrap(), "--preset retry");
}
