//! `lh doctor`, `lh init` and detection, with stand-ins on a PATH that holds nothing else.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::model_api::{serve, turn};
use crate::project::*;

const KEY: &str = "sk-dummy-0123456789abcdef";

fn install(project: &Project, name: &str, script: &str) {
    let path = project.beside("programs").join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn finding(report: &Value, name: &str) -> String {
    let mut findings = report["findings"].as_array().unwrap().iter();
    let found = findings.rfind(|finding| finding["name"] == name).unwrap();
    format!("{}: {}", found["status"].as_str().unwrap(), found["detail"].as_str().unwrap())
}

#[test]
fn doctor_gives_versions_and_a_cure_for_each_fault() {
    let project = Project::new("");
    install(&project, "claude", "echo 'needs a newer Node' >&2; exit 1");
    install(&project, "codex", "echo codex-cli 9.9");
    let ran = Ran::of(project.detecting(&["doctor", "--json"]).env("DEEPSEEK_API_KEY", KEY));
    let report = ran.report();
    for (name, part) in [
        ("claude", "warning: `"),
        ("claude", "needs a newer Node"),
        ("codex", "ok: codex-cli 9.9 at "),
        ("opencode", "absent: not on PATH. Run `npm"),
        ("deepseek", "ok: DEEPSEEK_API_KEY is set"),
        ("openai", "absent: no key. Set OPENAI_API_KEY"),
        ("qwen", "--agent qwen:MODEL, with any key in DASHSCOPE_API_KEY"),
        ("confinement", "Landlock"),
        ("run", "executor: codex"),
    ] {
        assert_contains(&finding(&report, name), part);
    }
    assert_eq!((ran.code, ran.stdout.contains(KEY)), (Some(0), false));
}

#[test]
fn doctor_fails_where_a_run_would_be_refused() {
    let project = Project::new("");
    for (settings, cause) in [
        ("", "no agent is set"),
        ("agent = 'codex'", "`codex` is not on PATH: install it"),
        ("agent = 'openai:gpt-5'", "OPENAI_API_KEY"),
        ("agnet = 1", "Did you mean `agent`?"),
        ("agent = 'command:x'", "run `lh init`"),
    ] {
        project.write("lh.toml", settings);
        let ran = Ran::of(&mut project.detecting(&["doctor"]));
        assert_contains(&ran.stdout, cause);
        assert_eq!(ran.code, Some(1));
    }
}

#[test]
fn init_writes_what_it_finds_and_overwrites_nothing() {
    let project = Project::new("");
    install(&project, "opencode", "echo 1.0");
    project.write("Cargo.toml", "");
    Ran::of(project.detecting(&["init"]).env("DEEPSEEK_API_KEY", KEY)).assert_says("Wrote");
    let written = project.read("lh.toml").unwrap();
    assert_contains(&written, "\nagent = \"opencode\"\n# agent = \"deepseek:");
    assert_contains(&written, "\ncheck = [\"cargo test\"]\n");
    assert_eq!(Ran::of(&mut project.detecting(&["doctor"])).code, Some(0));

    Ran::of(&mut project.detecting(&["init"])).assert_says("left as it is");
    assert_eq!(project.read("lh.toml").unwrap(), written);
}

#[test]
fn with_no_agent_set_a_run_takes_the_first_usable_one_and_says_which() {
    let project = Project::new("");
    install(&project, "claude", "exit 1");
    let url = serve(vec![turn(json!({ "content": "Done." }))]);
    let args = ["run", "Go", "--json", "--preset", "direct", "--base-url", &url];
    Ran::of(project.detecting(&args).env("DEEPSEEK_API_KEY", KEY))
        .assert_ended("unverified", 0)
        .assert_says("so using deepseek:");

    install(&project, "codex", "echo codex-cli 9.9");
    Ran::of(project.detecting(&args).env("DEEPSEEK_API_KEY", KEY))
        .assert_says("so using codex: codex-cli 9.9");
}

#[test]
fn with_no_usable_agent_a_run_says_how_to_get_one() {
    let project = Project::new("");
    install(&project, "claude", "echo planted");
    let ran = Ran::of(project.detecting(&["run", "Go"]).env("PATH", "../programs"));
    for advice in ["npm", "ANTHROPIC_API_KEY", "--agent", "lh doctor"] {
        ran.assert_refused(advice);
    }
}
