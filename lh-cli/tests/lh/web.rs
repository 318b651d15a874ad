//! The workbench's API, over real HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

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

const ASKS: &str = r#"planner-1) if once ask; then echo '{"action":"work","steps":[{"instruction":"Send","irreversible":"mail"}]}'; else say_done; fi ;;"#;

fn path_of(ran: &Ran) -> String {
    format!("runs/{}", ran.report()["run"].as_str().unwrap())
}

/// The numbers of the rounds that have this mark.
fn marked(view: &Value, mark: &str) -> Vec<u64> {
    let rounds = view["timeline"].as_array().unwrap().iter();
    rounds.filter(|it| it[mark] == true).map(|it| it["round"].as_u64().unwrap()).collect()
}

#[test]
fn an_answer_that_cannot_resume_the_run_is_not_stored() {
    let project = Project::new(ASKS);
    let run = path_of(&project.run(&[]));
    project.script("executor-1) hold ;;");
    let other = project.run_until("holding", &["--preset", "direct"]);
    let web = Web::start(&project, &[]);
    let yes = json!({ "text": "yes" }).to_string();
    assert_ne!(web.call(&format!("POST /api/{run}/answer"), &yes).0, 200);
    assert_eq!(web.get(&run)["queued"]["messages"], json!([]));

    project.release();
    other.finish();
    project.script("executor-1) touch sent ;; planner-*) blocked ;;");
    web.post(&format!("{run}/answer"), json!({ "text": "no" }));
    web.wait_for(&run, "blocked");
    assert_eq!(project.read("sent"), None);
}

#[test]
fn lh_stop_dismisses_a_waiting_run_and_its_question_can_still_be_answered() {
    let project = Project::new(ASKS);
    project.run(&[]).assert_ended("waiting", 4);
    assert_eq!(project.lh(&["stop", "--json"]).report()["status"], "interrupted");
    assert!(project.calls("executor").is_empty());
    project.resume(&["--message", "yes"]).assert_ended("complete", 0);
}

#[test]
fn a_round_that_passed_is_discarded_with_the_task_that_needed_it() {
    let project = Project::new(
        "executor-1) touch test ;; executor-*) step | grep -q 'Make c' && touch c; echo ok ;;",
    );
    let plan = "- [ ] Make test, which is expected to fail\n- [ ] Make bad\n- [ ] Make c\n";
    let flags = ["--keep-going", "--check", "test ! -e test || test -e bad"];
    let run = path_of(project.run_plan("plan.md", plan, &flags).assert_ended("blocked", 3));
    let view = Web::start(&project, &[]).get(&run);
    let last = view["rounds"].as_u64().unwrap();
    assert_eq!(view["timeline"][1]["verdict"], "pass");
    assert_eq!(marked(&view, "discarded"), Vec::from_iter(1..last));
    assert_eq!(project.tree(), ["c="]);
}

#[test]
fn a_restore_discards_later_rounds_for_good_once_work_goes_on() {
    let project =
        Project::new("planner-[1234]) work \"Make $LH_ROUND\" ;; executor-*) touch $LH_ROUND ;;");
    let run = path_of(&project.run(&[]));
    let web = Web::start(&project, &[]);
    for (round, discarded) in [("1", &[2, 3, 4][..]), ("3", &[4]), ("2", &[3, 4])] {
        project.lh(&["restore", "--round", round]);
        assert_eq!(marked(&web.get(&run), "discarded"), discarded);
    }
    project.script("planner-5) work More ;; executor-*) touch $LH_ROUND ;;");
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(marked(&web.get(&run), "discarded"), [3, 4]);
    project.lh(&["restore", "--round", "4"]);
    assert_eq!(marked(&web.get(&run), "discarded"), [5]);
    assert_eq!(project.tree(), ["1=", "2=", "3=", "4="]);
}

#[test]
fn what_has_changed_since_a_run_is_told_apart_from_what_is_ignored() {
    let project =
        Project::new("executor-1) echo one > made; ln -s made link; mkdir dir; touch dir/a ;;");
    project.write(".gitignore", "*.log\n");
    project.write("old", "abc");
    project.write("early.log", "");
    let run = path_of(&project.commit_all().run(&[]));
    let web = Web::start(&project, &[]);
    let changed = || web.get(&format!("{run}/outside"))["changed_since"].clone();
    project.sh("touch made late.log; mkdir __pycache__; git add -A; git commit -qm Mine");
    assert_eq!(changed(), json!([]));

    project.sh("printf xyz > old; ln -sf old link; rm -r dir; touch new; chmod +x made");
    let expected = [
        ("dir", "deleted"),
        ("link", "modified"),
        ("made", "permissions"),
        ("new", "added"),
        ("old", "modified"),
    ];
    assert_eq!(
        changed(),
        json!(expected.map(|(path, kind)| json!({ "path": path, "kind": kind })))
    );
    // Looking took no lock, and recorded nothing.
    assert_eq!(web.get(&run)["status"], "complete");
}

#[test]
fn a_backup_that_is_put_back_is_noticed_while_the_notifier_still_runs() {
    let project = Project::new("executor-1) echo 20 > limit ;;");
    project.write("limit", "10\n");
    project.sh("cp -a ../work ../backup");
    let notes = project.beside("notes").display().to_string();
    let notify = format!("touch {notes}/told; until [ -e {notes}/released ]; do sleep 0.05; done");
    let running = project.run_until("told", &["--id", "one", "--notify", &notify]);
    project.sh("mv ../work ../tried; mv ../backup ../work");
    let outside = Web::start(&project, &[]).get("runs/one/outside");
    project.release();
    running.finish();
    assert_eq!(outside["changed_since"], json!([{ "path": "limit", "kind": "modified" }]));
}
