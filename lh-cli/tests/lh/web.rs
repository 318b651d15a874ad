//! The workbench: its API over real HTTP, and its page in real Chromium.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::*;

pub(crate) struct Web {
    host: String,
    token: String,
    _server: Running,
}

impl Web {
    pub(crate) fn start(project: &Project, args: &[&str]) -> Self {
        let mut server = project
            .command(&[&["web", "--port", "0", "--no-open"], args].concat())
            .spawn()
            .unwrap();
        let link = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = link.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        assert!(host.starts_with("127.0.0.1:"));
        Self { host: host.into(), token: token.into(), _server: Running::holding(server) }
    }

    fn open(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        // A server that refuses early need not read the rest.
        let _ = write!(
            stream,
            "{line} HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n{body}",
            body.len()
        );
        stream
    }

    fn raw(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let mut response = Vec::new();
        let _ = self.open(line, headers, body).read_to_end(&mut response);
        let response = String::from_utf8_lossy(&response);
        (response[9..12].parse().unwrap(), response.into())
    }

    fn headers(&self) -> String {
        let Self { host, token, .. } = self;
        format!(
            "host: {host}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json\r\n"
        )
    }

    fn call(&self, line: &str, body: &str) -> (u16, Value) {
        let (status, response) = self.raw(line, &self.headers(), body);
        let body = response.split_once("\r\n\r\n").unwrap().1;
        (status, serde_json::from_str(body).unwrap_or(body.into()))
    }

    #[track_caller]
    pub(crate) fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(&format!("POST /api/{path}"), &body.to_string());
        assert_eq!(status, 200, "{answer}");
        answer
    }

    pub(crate) fn get(&self, path: &str) -> Value {
        self.call(&format!("GET /api/{path}"), "").1
    }

    pub(crate) fn start_run(&self, project: &Project) -> String {
        let agent = format!("command:. {}", project.beside("agent.sh").display());
        let new = json!({ "goal": "--Build it", "agent": agent, "writable": [project.beside("notes")], "max_rounds": 9 });
        format!("runs/{}", self.post("runs", new)["run"].as_str().unwrap())
    }

    /// The first record in a run's stream of events.
    pub(crate) fn first_event(&self, run: &str) -> Value {
        let stream = self.open(&format!("GET /api/runs/{run}/events"), &self.headers(), "");
        let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).unwrap()
    }

    pub(crate) fn wait_for(&self, run: &str, status: &str) -> Value {
        let is_there = |view: &Value| view["status"] == status && view["live"] == false;
        wait_until(status, || is_there(&self.get(run)));
        self.get(run)
    }
}

#[test]
fn a_request_needs_the_token_and_the_servers_own_host_and_origin() {
    let project = Project::new("");
    let web = Web::start(&project, &[]);
    let (host, own) = (format!("host: {}\r\n", web.host), web.headers());
    for line in ["GET /", "GET /api/runs", "POST /api/runs", "GET /nothing"] {
        for (headers, status) in [
            (host.clone(), 401),
            (own.replace(&web.token, &"0".repeat(32)), 401),
            (own.replace(&web.host, "rebound.example"), 403),
            (own.replace(&host, ""), 403),
            (format!("{own}origin: http://other.example\r\n"), 403),
            (format!("{own}origin: http://127.0.0.1:1\r\n"), 403),
            (format!("{own}origin: null\r\n"), 403),
        ] {
            assert_eq!(web.raw(line, &headers, "").0, status, "{line} {headers}");
        }
    }
    let (status, page) = web.raw(&format!("GET /?token={}", web.token), &host, "");
    assert!(
        status == 200
            && page.contains("content-security-policy: default-src 'none'; script-src 'nonce-")
    );
    assert_eq!(Web::start(&project, &[]).token, web.token);
    assert_ne!(Web::start(&project, &["--new-token"]).token, web.token);
}

#[test]
fn a_malformed_or_oversized_request_gets_a_4xx_with_its_cause() {
    let project = Project::new("");
    let run = project.run(&[]).report()["run"].as_str().unwrap().to_owned();
    let web = Web::start(&project, &[]);
    let huge = json!({ "goal": "x".repeat(2 << 20) }).to_string();
    for (line, body, status, cause) in [
        ("POST /api/runs", "{", 400, "EOF"),
        ("POST /api/runs", "{}", 422, "goal"),
        ("POST /api/runs", &huge, 413, "limit"),
        ("POST /api/runs", r#"{"goal":"a","no_sandbox":"1"}"#, 400, "no field `no_sandbox`"),
        ("POST /api/runs", r#"{"goal":"a","agent":"gpt"}"#, 400, "there is no agent `gpt`"),
        ("POST /api/runs", r#"{"goal":" ","agent":"command:true"}"#, 400, "the goal is empty"),
        ("POST /api/runs", r#"{"goal":"a","agent":"command:true","folder":"gone"}"#, 400, "gone"),
        ("POST /api/runs", r#"{"goal":"a","agent":"\u0000"}"#, 400, "NUL"),
        ("GET /api/runs/abc", "", 404, "no run abc"),
        ("GET /api/runs/..%2f..", "", 400, ""),
        ("GET /api/runs/RUN/rounds/9", "", 404, "no such round"),
        ("GET /api/runs/RUN/rounds/x", "", 400, "x"),
        ("GET /api/runs/RUN/events?after=x", "", 400, "after"),
        ("POST /api/runs/RUN/pause", "", 409, "not running"),
        ("POST /api/runs/RUN/answer", r#"{"text":"yes"}"#, 400, "asked no question"),
        ("POST /api/runs/RUN/restore", r#"{"round":7}"#, 400, "no round 7"),
        ("DELETE /api/runs", "", 405, "Method"),
    ] {
        let (got, answer) = web.call(&line.replace("RUN", &run), body);
        assert_eq!(got, status, "{line}: {answer}");
        assert_contains(answer["error"].as_str().unwrap(), cause);
    }
}

#[test]
fn only_a_runs_own_files_and_blobs_are_served() {
    let project =
        Project::new("executor-1) echo made > 'a b.html'; ln -s ../notes/calls link; seq 2000 ;;");
    project.write("untouched", "private");
    let run = format!("runs/{}", project.run(&[]).report()["run"].as_str().unwrap());
    project.script("");
    let other = format!("runs/{}", project.run(&[]).report()["run"].as_str().unwrap());
    let web = Web::start(&project, &[]);
    let (status, response) =
        web.raw(&format!("GET /api/{run}/files/a%20b.html"), &web.headers(), "");
    assert!(
        status == 200
            && response.ends_with("made\n")
            && response.contains("disposition: attachment")
    );
    for path in ["untouched", "link", "..%2fnotes%2fcalls", "../notes/calls", "%2fetc"] {
        assert_eq!(web.call(&format!("GET /api/{run}/files/{path}"), "").0, 404, "{path}");
    }
    let records = web.get(&format!("{run}/rounds/1"))["records"].clone();
    let blob = records
        .as_array()
        .unwrap()
        .iter()
        .find_map(|it| it.pointer("/event/executed/claim/Ok/text/blob"));
    let blob = blob.unwrap().as_str().unwrap();
    assert_contains(web.get(&format!("{run}/blobs/{blob}")).as_str().unwrap(), "\n1000\n");
    assert_eq!(web.call(&format!("GET /api/{other}/blobs/{blob}"), "").0, 404);
}

#[test]
fn a_run_outlives_the_server_and_is_steered_through_the_next() {
    let project = Project::new(
        r#"executor-1) touch one; hold ;;
        planner-2) echo '{"action":"work","steps":[{"instruction":"Send","irreversible":"mail"}]}' ;;
        executor-2) if once hang; then hang; fi; touch two ;;"#,
    );
    let run = Web::start(&project, &[]).start_run(&project);
    let web = Web::start(&project, &[]);
    wait_until("the step", || project.note("holding").is_some());
    assert_eq!(web.get("runs?q=BUILD+running").as_array().unwrap().len(), 1);
    assert_eq!(web.get("runs?q=complete"), json!([]));
    assert_eq!(web.get(&format!("{run}/live"))["role"], "executor");
    web.post(&format!("{run}/message"), json!({ "text": "Be brief" }));
    web.post(&format!("{run}/pause"), json!({}));
    project.release();
    web.wait_for(&run, "paused");

    web.post(&format!("{run}/resume"), json!({}));
    let question = web.wait_for(&run, "waiting")["question"].clone();
    let stale = json!({ "text": "yes", "question": "An earlier one" }).to_string();
    assert_eq!(web.call(&format!("POST /api/{run}/answer"), &stale).0, 409);
    web.post(&format!("{run}/answer"), json!({ "text": "always", "question": question }));
    wait_until("the second step", || project.note("hanging").is_some());
    web.post(&format!("{run}/stop"), json!({}));
    web.wait_for(&run, "interrupted");

    let calls = web.get(&format!("{run}/rounds/2"))["calls"].clone();
    let prompt = format!(
        "{}\n\n{}",
        calls[0][0]["instructions"].as_str().unwrap().trim_end(),
        calls[0][0]["text"].as_str().unwrap()
    );
    assert!(prompt.contains("Be brief") && project.prompt("planner-2").starts_with(&prompt));
    let before_the_mail = json!({ "round": 1, "into": "../fork" }).to_string();
    assert_eq!(web.call(&format!("POST /api/{run}/fork"), &before_the_mail).0, 400);
    let fork = web.post(&format!("{run}/fork"), json!({ "round": 2, "into": "../fork" }));
    assert!(project.beside("fork/one").exists() && !run.contains(fork["run"].as_str().unwrap()));
    web.post(&format!("{run}/restore"), json!({ "round": 0 }));
    assert!(project.tree().is_empty());
}

#[test]
fn events_go_on_from_the_last_id() {
    let project = Project::new("");
    let run = project.run(&[]).report()["run"].as_str().unwrap().to_owned();
    let (web, length) = (Web::start(&project, &[]), project.runs()[0].1.len());
    for (query, header, first) in
        [("", "", 0), ("?after=3", "", 4), ("?after=3", "last-event-id: 9\r\n", 10)]
    {
        let stream =
            web.open(&format!("GET /api/runs/{run}/events{query}"), &(web.headers() + header), "");
        let ids = BufReader::new(stream)
            .lines()
            .filter_map(|line| line.unwrap().strip_prefix("id: ")?.parse().ok());
        assert_eq!(ids.take(length - first).collect::<Vec<usize>>(), Vec::from_iter(first..length));
    }
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn real_workbench_in_chromium() {
    let project = Project::new(include_str!("web/agent.arms"));
    project.write("prices.csv", "item,cents\ntea,350\ncake,425\n");
    project.write(
        "tests/total.sh",
        "test \"$(sh total.sh)\" = 7.75 || { echo \"expected 7.75, got $(sh total.sh)\"; exit 1; }",
    );
    let settings = project.beside("user/.config/longhorizon/lh.toml");
    std::fs::create_dir_all(settings.parent().unwrap()).unwrap();
    std::fs::write(settings, format!("writable = [{:?}]", project.beside("notes"))).unwrap();
    in_chromium(&project, "browse.cjs");
}

#[test]
#[ignore = "needs Chromium: run scripts/test-real.sh workbench"]
fn real_workbench_shows_a_wait_and_charts_a_score() {
    let project = crate::scores::timed(
        r#"planner-1) if once wait; then echo '{"action":"wait","reason":"<b>idle</b>","event":"quiet"}'; else work Tune; fi ;;"#,
    );
    let args = ["--minimize", "sh bench.sh", "--patience", "2"];
    let running = Running::of(&mut project.run_command("Make it faster", &args));
    crate::waits::awaited(&project);
    in_chromium(&project, "scores.cjs");
    running.finish().assert_ended("complete", 0);
}

fn in_chromium(project: &Project, script: &str) {
    let lh = project.command(&[]);
    let mut node = Command::new(longhorizon::find_program("node").unwrap());
    node.arg(format!("{}/tests/lh/web/{script}", env!("CARGO_MANIFEST_DIR"))).arg(lh.get_program());
    node.env_clear().envs(lh.get_envs().map(|(name, value)| (name, value.unwrap())));
    let cache = std::env::var("LH_REAL").expect("run scripts/test-real.sh workbench");
    node.env("NODE_PATH", format!("{cache}/browser/node_modules"))
        .envs(std::env::var("LH_SHOTS").map(|it| ("LH_SHOTS", it)));
    let ran = Ran::of(node.current_dir(project.path("")));
    assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_planners_last_word_is_shown_and_a_spent_budget_must_be_raised() {
    let project = Project::new("planner-2) blocked ;;");
    let start = |args| format!("runs/{}", project.run(args).report()["run"].as_str().unwrap());
    let (blocked, spent) =
        (start(&[]), start(&["--max-rounds", "1", "--preset", "retry", "--check", "false"]));
    let web = Web::start(&project, &[]);
    assert_contains(
        &web.get(&format!("{blocked}/rounds/1"))["calls"].to_string(),
        "the script ends here",
    );
    assert_eq!(web.get(&blocked)["spend"].as_array().unwrap().len(), 2);
    assert_eq!(web.call(&format!("POST /api/{spent}/resume"), "{}").0, 409);
}
