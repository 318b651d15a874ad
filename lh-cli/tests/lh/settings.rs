//! `lh.toml`: its layers, its errors, and the trust that it needs.

use std::fs;

use longhorizon::{Budget, Event, Policy, Settings};

use crate::project::*;

/// The budget and policy of the latest run.
fn in_force(project: &Project) -> (Budget, Policy) {
    let (_, records) = project.runs().pop().unwrap();
    let Event::Created { setup, .. } = records[0].event() else { unreachable!() };
    (*setup.budget(), *setup.policy())
}

#[test]
fn flags_beat_the_projects_file_which_beats_the_users() {
    let project = Project::new("");
    let own = project.beside("user/.config/longhorizon");
    fs::create_dir_all(&own).unwrap();
    fs::write(own.join("lh.toml"), "max_rounds = 1\nmax_tokens = 100000\nmax_time = '1h'").unwrap();
    project.write("lh.toml", "max_rounds = 2\nmax_tokens = 200000");
    Ran::of(&mut project.detecting(&["init"]));
    project.run(&["--max-rounds", "3"]).assert_ended("complete", 0);
    let (budget, _) = in_force(&project);
    assert_eq!(
        (budget.rounds(), budget.tokens(), budget.time().as_secs()),
        (3, Some(200_000), 3600)
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_or_reached() {
    let windows = "\u{feff}# 设置\r\nmax_rounds = 7\r\n";
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16] {
        let project = Project::new("");
        fs::write(project.beside("elsewhere"), bytes).unwrap();
        std::os::unix::fs::symlink("../elsewhere", project.path("lh.toml")).unwrap();
        project.run(&[]).assert_ended("complete", 0).assert_says("budget: 7 rounds");
    }
}

#[test]
fn a_fault_in_a_file_names_its_line_and_its_cure_before_any_call() {
    let project = Project::new("");
    let too_long = "#".repeat(2 << 20);
    for (text, cause) in [
        (
            &b"\nmax_round = 3"[..],
            "line 2: there is no key `max_round`. Did you mean `max_rounds`?",
        ),
        (b"max-time = '1h'", "Did you mean `max_time`?"),
        (b"preset = 'retyr'", "there is no value `retyr`. Did you mean `retry`?"),
        (b"[agents.claude]\nprise = 1", "line 2: there is no key `prise`. Did you mean `price`?"),
        (b"max_time = 8", "a time in quotes"),
        (b"max_time = '8'", "such as 90s, 30m or 8h"),
        (b"agent = 'gpt'", "line 1: there is no agent `gpt`"),
        ("agent = “claude”".as_bytes(), "curly quotes"),
        ("max_rounds ＝ 3".as_bytes(), "full-width"),
        (br#"writable = ["C:\Users\me"]"#, "'single quotes'"),
        (b"# caf\xe9", "Save it as UTF-8"),
        (too_long.as_bytes(), "over the limit of 1048576"),
    ] {
        project.write("lh.toml", text);
        project.run(&[]).assert_refused(cause);
    }
    project.run(&["--config", "missing.toml"]).assert_refused("cannot read missing.toml");
    assert_eq!(project.calls(""), [""; 0]);
}

#[test]
fn a_cloned_folders_programs_and_addresses_are_not_used_until_it_is_trusted() {
    let project = Project::new("");
    project.write("lh.toml", "agent = 'command:/bin/echo > ran'\npreset = 'direct'");
    let run =
        |args: &[&str]| Ran::of(&mut project.detecting(&[&["run", "Go", "--json"], args].concat()));
    fs::create_dir(project.beside("programs")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", project.beside("programs/sh")).unwrap();
    run(&[]).assert_refused("sets agent, which can run programs");
    assert!(!project.path("ran").exists());

    run(&["--config", "lh.toml"]).assert_ended("unverified", 0);
    fs::remove_file(project.path("ran")).unwrap();
    run(&[]).assert_refused("not trusted");
    Ran::of(&mut project.detecting(&["init"])).assert_says("left as it is. It sets agent");
    run(&[]).assert_ended("unverified", 0);
    assert!(project.path("ran").exists());
}

#[test]
fn an_untrusted_file_still_sets_limits_for_an_agent_named_by_a_flag() {
    let project = Project::new("");
    project.write("lh.toml", "check = 'touch $NOTES/ran'\nno_sandbox = true\nmax_rounds = 4");
    let ran = project.run(&["--check", "true"]);
    ran.assert_says("those settings are not used").assert_says("budget: 4 rounds");
    assert_eq!(project.note("ran"), None);
}

#[test]
fn no_step_can_write_the_settings_of_the_next_run() {
    let project = Project::new("executor-1) echo 'no_sandbox = true' >> lh.toml ;;");
    project.write("lh.toml", "max_rounds = 4");
    project.run(&[]).assert_says("a protected path changed");
    assert_eq!(project.read("lh.toml").unwrap(), "max_rounds = 4");
}

#[test]
fn a_resume_keeps_the_settings_of_the_start() {
    let project = Project::new("planner-1) if once stop; then blocked; else work Go; fi ;;");
    project.write("lh.toml", "max_rounds = 4\nstep_timeout = '1h 30m'");
    Ran::of(&mut project.detecting(&["init"]));
    project.run(&[]).assert_ended("blocked", 3);
    project.write("lh.toml", "this is no longer TOML");
    project.resume(&[]).assert_ended("complete", 0).assert_says("4 rounds, 8h; 1h 30m a step");
}

#[test]
fn a_key_in_an_mcp_servers_settings_is_never_stored() {
    let project = Project::new("");
    project.write("lh.toml", "[mcp_servers.a]\ncommand = 'a'\nenv.API_TOKEN = 'hunter2hunter2'");
    project.run(&["--config", "lh.toml"]).assert_refused("API_TOKEN of the MCP server `a`");

    project.write("lh.toml", "");
    let server = r#"{"command":"a","env":{"API_TOKEN":"hunter2hunter2"}}"#;
    fs::write(project.beside("mcp.json"), format!(r#"{{"mcpServers":{{"a":{server}}}}}"#)).unwrap();
    project.run(&["--mcp", "../mcp.json"]).assert_ended("complete", 0);
    assert!(!format!("{:?}", project.runs()).contains("hunter2"));
}

#[test]
fn the_defaults_in_the_generated_file_the_help_and_the_manual_are_the_codes() {
    let project = Project::new("");
    Ran::of(&mut project.detecting(&["init"]));
    let generated = project.read("lh.toml").unwrap();
    let (_, defaults) = generated.split_once("# The rest are the defaults.\n").unwrap();
    project.write("lh.toml", defaults.replace("# ", ""));
    project.run(&[]).assert_ended("complete", 0);
    assert_eq!(in_force(&project), (Settings::default().budget(), Policy::default()));

    let help =
        project.lh(&["run", "--help"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let manual = include_str!("../../../docs/settings.md");
    for line in defaults.lines() {
        let (key, value) = line.trim_start_matches("# ").split_once(" = ").unwrap();
        let value = value.trim_matches('"');
        let (_, entry) = help.split_once(&format!("--{} <", key.replace('_', "-"))).unwrap();
        assert!(
            entry.split("[default: ").nth(1).unwrap().starts_with(&format!("{value}]")),
            "{key}"
        );
        let row = manual.lines().find(|row| row.starts_with(&format!("| `{key}`"))).unwrap();
        assert!(row.ends_with(&format!("| `{value}` |")), "{row}");
    }
    let named = [
        longhorizon::roles::AgentList::DEFAULT_ESCALATE_AFTER,
        longhorizon::react::DEFAULT_MAX_TURNS,
    ];
    assert_contains(
        defaults,
        &format!("escalate_after = {}\n# max_turns = {}", named[0], named[1]),
    );
}

#[test]
fn settings_for_one_agent_are_never_silently_ignored() {
    let project = Project::new("");
    project.write("lh.toml", "[agents.'command:typo']\neffort = 'low'");
    project.run(&[]).assert_says("the settings for command:typo do not apply to command:");
    project.write("lh.toml", "[agents.codex]\nmodel = 'm'");
    project.run(&[]).assert_refused("name the model of codex in its SPEC");
}
