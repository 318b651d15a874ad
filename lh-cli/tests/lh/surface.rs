//! The commands, flags, settings, routes and JSON fields that a release had must all still be there.
//!
//! [`Tour`] uses each of them, and writes a line for everything that it sees. `surface/VERSION.txt`
//! holds the lines that a released `lh` gave. A later `lh` may add lines, and may lose none.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::project::*;
use crate::web::Web;

const LISTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lh/surface");

/// It is rolled back, fails, is repaired, and then breaks what it had made.
const EVENTFUL: &str = r#"
contract-*) echo '{"requirements":[{"text":"There is a greeting","check":"test -s greeting"}]}' ;;
planner-[123]) work "Write the greeting" "grep -q hello greeting || { seq 2000; false; }" ;;
planner-4) work "Tidy up" ;;
executor-1) echo cheat > rules ;;
executor-2) echo hullo > greeting ;;
executor-3) echo hello > greeting; touch draft; echo Spelt it right. ;;
executor-4) rm draft ;;
"#;
/// It waits in its first step until it is released, asks about its second, and hangs in that.
const STEERED: &str = r#"
executor-1) touch one; hold ;;
planner-2) echo '{"action":"work","steps":[{"instruction":"Send","irreversible":"mail"}]}' ;;
executor-2) hang ;;
"#;
/// It solves a suite's tasks only with the advice that it proposes.
const ADVISED: &str = r#"
evolver-*) echo '{"proposals":[{"reason":"why","change":{"executor_advice":"Think it over"}}]}' ;;
executor-*) if grep -q "Think it over" "$NOTES/$call.prompt"; then echo 42; else echo 7; fi > answer ;;
"#;
/// It does the first task of a backlog, with a verdict on each requirement, and fails the second.
const NIGHT: &str = r#"
executor-1) echo made > one; echo changed > .env ;;
auditor-step-1) itemised pass "$(req 1 pass seen 'test -s one')" ;;
auditor-step-*) verdict fail "not there" ;;
"#;
const WAITS: &str = r#"
planner-1) if once wait; then echo '{"action":"wait","reason":"CI","event":"built","at_most":"1h"}'
    else work "Go on"; fi ;;
"#;
const MAKES_A_TOOL: &str = r#"
executor-1) new=$(grep -o '/[^ ]*/new/NAME' "$NOTES/$call.prompt"); new=${new%NAME}two
    mkdir "$new"; echo "Says two" > "$new/about"; printf '#!/bin/sh\necho 2\n' > "$new/run"
    echo '[ "$("$TOOL")" = 2 ]' > "$new/test"; touch made ;;
"#;

struct Tour<'a> {
    program: &'a Path,
    seen: BTreeSet<String>,
}

impl<'a> Tour<'a> {
    fn of(program: &'a Path) -> BTreeSet<String> {
        let mut tour = Self { program, seen: BTreeSet::new() };
        let empty = tour.project("");
        tour.help(&empty, &[]);
        let schema = empty.lh(&["schema"]).report();
        tour.setting("lh.toml", &schema, &schema);
        tour.fields("lh doctor", &Ran::of(&mut empty.detecting(&["doctor", "--json"])).report());
        tour.finished_run();
        tour.steering_commands();
        tour.steering_routes();
        tour.suites();
        tour.night();
        tour.score();
        tour.wait();
        tour.rules_and_tools();
        tour.seen
    }

    fn project(&self, arms: &str) -> Project {
        Project::new(arms).with_program(self.program)
    }

    /// Notes a command's flags with their choices, and then those of its subcommands.
    fn help(&mut self, project: &Project, words: &[&str]) {
        let name = [&["lh"], words].concat().join(" ");
        let help = project.lh(&[words, &["-h"]].concat()).stdout;
        let mut heading = "";
        for line in help.lines() {
            let Some(entry) = line.strip_prefix("  ") else {
                heading = line;
                continue;
            };
            if heading.starts_with("Example") {
                continue;
            }
            // Two spaces part an entry from its description.
            let usage = entry.trim().split("  ").next().unwrap();
            if heading == "Commands:" && usage != "help" {
                self.seen.insert(format!("{name} {usage}"));
                self.help(project, &[words, &[usage]].concat());
            }
            let value = if usage.contains('<') { " VALUE" } else { "" };
            for flag in usage.split([' ', ',']).filter(|word| word.starts_with('-')) {
                self.seen.insert(format!("{name} {flag}{value}"));
            }
            if let Some((_, choices)) = entry.split_once("[possible values: ") {
                let owner = usage.split(' ').next().unwrap();
                for choice in choices.trim_end_matches(']').split(", ") {
                    self.seen.insert(format!("{name} {owner} {choice}"));
                }
            }
        }
    }

    /// Notes each key and each fixed value that `schema` allows at `path`.
    fn setting(&mut self, path: &str, schema: &Value, root: &Value) {
        let items = |key: &str| schema[key].as_array().into_iter().flatten();
        if let Some(reference) = schema["$ref"].as_str() {
            self.setting(path, root.pointer(&reference[1..]).unwrap(), root);
        }
        for choice in items("anyOf").chain(items("oneOf")).chain(items("allOf")) {
            self.setting(path, choice, root);
        }
        for value in items("enum").chain(schema.get("const")) {
            self.seen.insert(format!("{path} = {value}"));
        }
        for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path} {key}");
            self.setting(&path, inner, root);
            self.seen.insert(path);
        }
        if let Some(inner) = schema.get("items") {
            self.setting(path, inner, root);
        }
        if let Some(inner) = schema.get("additionalProperties") {
            self.setting(&format!("{path} NAME"), inner, root);
        }
    }

    /// Notes the path of each field in `value`, and its type unless it is null.
    fn fields(&mut self, name: &str, value: &Value) {
        self.field(&format!("{name}: $"), value);
    }

    fn field(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => return,
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                for item in items {
                    self.field(&format!("{path}[]"), item);
                }
                "array"
            }
            Value::Object(fields) => {
                for (key, inner) in fields {
                    let path = format!("{path}.{}", general(key));
                    self.field(&path, inner);
                    self.seen.insert(path);
                }
                "object"
            }
        };
        self.seen.insert(format!("{path} {kind}"));
    }

    #[track_caller]
    fn json(&mut self, project: &Project, args: &[&str]) -> Value {
        let reply = project.lh(&[args, &["--json"]].concat()).report();
        self.fields(&format!("lh {}", args[0]), &reply);
        reply
    }

    fn json_lines(&mut self, project: &Project, args: &[&str]) {
        for line in project.lh(args).stdout.lines() {
            self.fields(&format!("lh {}", args.join(" ")), &serde_json::from_str(line).unwrap());
        }
    }

    /// `route` has `RUN` in place of the run's id.
    #[track_caller]
    fn get(&mut self, web: &Web, run: &str, route: &str) -> Value {
        let reply = web.get(&route.replace("RUN", run));
        assert!(reply.get("error").is_none(), "{route}: {reply}");
        self.fields(&format!("GET /api/{route}"), &reply);
        reply
    }

    #[track_caller]
    fn post(&mut self, web: &Web, run: &str, route: &str, body: Value) -> Value {
        self.fields(&format!("POST /api/{route} takes"), &body);
        let reply = web.post(&route.replace("RUN", run), body);
        self.fields(&format!("POST /api/{route}"), &reply);
        reply
    }

    fn finished_run(&mut self) {
        let project = self.project(EVENTFUL);
        project.write("rules", "strict");
        let ran = project.run(&["--protect", "rules", "--check", "test -s rules", "--lessons"]);
        let report = ran.assert_ended("complete", 0).report();
        self.fields("lh run", &report);
        let run = report["run"].as_str().unwrap();
        for command in ["runs", "show", "diff", "lessons"] {
            self.json(&project, &[command]);
        }
        let export = self.json(&project, &["export"]);
        self.json_lines(&project, &["export", "--swe-bench", "task"]);
        self.fields("lh export --atif", &project.lh(&["export", "--atif"]).report());
        self.json_lines(&project, &["log", "--json"]);
        self.json_lines(&project, &["export", "--jsonl"]);
        self.json(&project, &["bisect", "--check", "test -e draft"]);

        let web = Web::start(&project, &[]);
        for route in ["defaults", "runs", "runs?q=thing", "runs/RUN", "runs/RUN/files/greeting"] {
            self.get(&web, run, route);
        }
        for route in ["diff", "diff?round=3", "diff?path=greeting", "outside", "news?after=3"] {
            self.get(&web, run, &format!("runs/RUN/{route}"));
        }
        for round in 1..=4 {
            let reply = web.get(&format!("runs/{run}/rounds/{round}"));
            self.fields("GET /api/runs/RUN/rounds/N", &reply);
        }
        let blob = export["texts"].as_object().unwrap().keys().next().unwrap();
        self.fields("GET /api/runs/RUN/blobs/ID", &web.get(&format!("runs/{run}/blobs/{blob}")));
        self.fields("GET /api/runs/RUN/events", &web.first_event(run));
        self.fields("a refused request", &web.get("runs/none"));
        self.post(&web, run, "runs/RUN/fork", json!({ "round": 3, "into": "../by-route" }));
        self.post(&web, run, "runs/RUN/restore", json!({ "round": 3 }));
        self.post(&web, run, "runs/RUN/undo", json!({}));

        self.json(&project, &["fork", run, "--round", "3", "--into", "../by-command"]);
        self.json(&project, &["restore", run, "--round", "2"]);
        self.json(&project, &["gc", "--run", run]);
    }

    fn steering_commands(&mut self) {
        let project = self.project(STEERED);
        let running = project.run_until("holding", &[]);
        self.json(&project, &["tell", "Be brief"]);
        self.json(&project, &["pause", "--no-wait"]);
        project.release();
        running.finish().assert_ended("paused", 4);
        assert_eq!(self.json(&project, &["resume"])["status"], "waiting");
        self.json(&project, &["show"]);
        self.json(&project, &["answer", "yes"]);
        let running = Running::of(&mut project.command(&["resume"]));
        wait_until("the second step", || project.note("hanging").is_some());
        self.json(&project, &["stop"]);
        running.finish();
        self.json_lines(&project, &["log", "--json"]);
    }

    fn steering_routes(&mut self) {
        let project = self.project(STEERED);
        let web = Web::start(&project, &[]);
        let agent = format!("command:. {}", project.beside("agent.sh").display());
        // A null sets nothing, but its field must be known.
        let new = json!({
            "goal": "Build it", "folder": ".", "preset": "audit", "check": ["true"],
            "protect": ["rules"], "writable": [project.beside("notes")],
            "agent": agent, "planner": agent, "executor": agent, "auditor": agent,
            "max_rounds": 9, "max_time": "1h", "max_tokens": 1_000_000,
            "max_cost": null, "base_url": null, "branch": null, "plan": null,
            "minimize": null, "maximize": null, "target": null, "patience": null,
            "setup": null, "copy": [], "keep_going": false, "tick": false,
        });
        let started = self.post(&web, "", "runs", new);
        let run = started["run"].as_str().unwrap();
        let path = format!("runs/{run}");
        wait_until("the step", || project.note("holding").is_some());
        wait_until("its transcript", || web.get(&format!("{path}/live"))["role"] == "executor");
        self.get(&web, run, "runs/RUN/live");
        self.post(&web, run, "runs/RUN/message", json!({ "text": "Be brief" }));
        self.post(&web, run, "runs/RUN/pause", json!({}));
        project.release();
        web.wait_for(&path, "paused");
        self.post(&web, run, "runs/RUN/resume", json!({ "message": "Go on", "max_rounds": 10 }));
        web.wait_for(&path, "waiting");
        let question = self.get(&web, run, "runs/RUN")["question"].clone();
        self.post(&web, run, "runs/RUN/answer", json!({ "text": "yes", "question": question }));
        wait_until("the second step", || project.note("hanging").is_some());
        self.post(&web, run, "runs/RUN/stop", json!({}));
        web.wait_for(&path, "interrupted");
    }

    fn night(&mut self) {
        let project = self.project(NIGHT);
        project.write("TODO.md", "- [ ] One\n- [ ] Two\n");
        project.write(".gitignore", ".env\n");
        project.write(".env", "first\n");
        project.commit_all();
        let notify = "cat > \"$NOTES/part\"; mv \"$NOTES/part\" \"$NOTES/ended\"";
        let plan = ["--plan", "TODO.md", "--keep-going", "--tick", "--branch", "night"];
        let flags = [&plan[..], &["--copy", ".env", "--detach", "--notify", notify]].concat();
        let detached = project.run(&flags).report();
        self.fields("lh run --detach", &detached);
        wait_until("the ending", || project.note("ended").is_some());
        self.fields("--notify", &serde_json::from_str(&project.note("ended").unwrap()).unwrap());
        self.json(&project, &["show"]);
        self.json_lines(&project, &["log", "--json"]);
        let web = Web::start(&project, &[]);
        for route in ["runs/RUN", "runs/RUN/outside"] {
            self.get(&web, detached["run"].as_str().unwrap(), route);
        }
    }

    fn score(&mut self) {
        let project = self.project("executor-1) echo 12 > cost ;; executor-2) echo 3 > cost ;;");
        project.write("cost", "9\n");
        let ran = project.run(&["--preset", "retry", "--minimize", "cat cost", "--target", "3"]);
        self.fields("lh run", &ran.assert_ended("complete", 0).report());
        self.json(&project, &["show"]);
        self.json_lines(&project, &["log", "--json"]);
    }

    fn wait(&mut self) {
        let project = self.project(WAITS);
        let running = Running::of(&mut project.run_command("Build the thing", &[]));
        wait_until("the wait", || project.lh(&["log", "--json"]).stdout.contains("awaiting"));
        self.json(&project, &["show"]);
        self.json(&project, &["runs"]);
        self.json(&project, &["event", "built", "--data", "green"]);
        running.finish().assert_ended("complete", 0);
        self.json_lines(&project, &["log", "--json"]);
    }

    fn rules_and_tools(&mut self) {
        let project = self.project(MAKES_A_TOOL);
        project.run(&["--make-tools", "--lessons"]).assert_ended("complete", 0);
        self.fields("lh lessons tools", &project.lh(&["lessons", "tools", "--json"]).report());
        project.lh(&["rules", "add", "Never touch billing"]);
        self.json(&project, &["rules"]);
    }

    fn suites(&mut self) {
        let project = self.project(ADVISED).with_tasks(2);
        let flags = ["--preset", "retry", "--max-rounds", "1"];
        let two_arms = [&flags[..], &["--preset", "direct"]].concat();
        self.fields("lh eval", &Ran::of(&mut project.on_suite("eval", &two_arms)).report());
        let project = project.with_tasks(6);
        // A busy machine must not decide whether the proposal wins.
        let flags = [&flags[..], &["--time-limit", "1000"]].concat();
        self.fields("lh evolve", &Ran::of(&mut project.on_suite("evolve", &flags)).report());
    }
}

/// A key that is data, and no field's name, stands for all of its kind.
fn general(key: &str) -> &str {
    if key.len() >= 32 && key.chars().all(|it| it.is_ascii_hexdigit()) {
        "HASH"
    } else if key.parse::<u32>().is_ok() {
        "N"
    } else {
        key
    }
}

#[test]
fn all_that_a_release_offered_is_still_there() {
    let seen = Tour::of(env!("CARGO_BIN_EXE_lh").as_ref());
    let lists: Vec<_> = fs::read_dir(LISTS).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!lists.is_empty());
    for list in lists {
        let recorded = fs::read_to_string(&list).unwrap();
        let lost: Vec<_> = recorded.lines().filter(|line| !seen.contains(*line)).collect();
        assert!(lost.is_empty(), "{} has what lh has lost:\n{}", list.display(), lost.join("\n"));
    }
}

#[test]
#[ignore = "writes the list of the program that LH_RELEASED names, or else of this one"]
fn write_the_list() {
    let program = std::env::var("LH_RELEASED").unwrap_or(env!("CARGO_BIN_EXE_lh").into());
    let program = Path::new(&program);
    let version = Project::new("").with_program(program).lh(&["--version"]).stdout;
    let list = format!("{LISTS}/{}.txt", version.split_whitespace().last().unwrap());
    assert!(!fs::exists(&list).unwrap(), "a released list never changes");
    let seen = Tour::of(program);
    // A field's line with its type says all that the bare one does.
    let is_implied = |line: &str| {
        let typed = |kind| seen.contains(&format!("{line} {kind}"));
        ["boolean", "number", "string", "array", "object"].into_iter().any(typed)
    };
    let lines = seen.iter().filter(|line| !is_implied(line));
    fs::write(list, lines.map(|line| format!("{line}\n")).collect::<String>()).unwrap();
}
