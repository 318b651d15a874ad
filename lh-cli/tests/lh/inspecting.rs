//! `lh runs`, `show`, `log`, `export`, `schema` and `completions`.

use serde_json::{Value, json};

use crate::project::*;

const AGENT: &str = r#"
contract-*) echo '{"requirements":[{"text":"It exists","check":"ls made"},{"text":"It is nice"}]}' ;;
executor-1) touch made; printf '\033]0;title\007\302\233 %03000d end' 1 ;;
reply-*) printf 'All \033[2Jdone' ;;"#;

#[test]
fn show_gives_each_requirement_its_evidence_and_ticks_only_what_is_verified() {
    let project = Project::new(&format!(
        "auditor-goal-*) if once fail; then verdict fail; else verdict pass lovely; fi ;; {AGENT}"
    ));
    project.run(&["--check", "true", "--max-rounds", "1"]).assert_ended("exhausted", 3);
    let outcomes = || {
        let shown = project.lh(&["show", "--json"]).report();
        Value::from_iter(
            shown["requirements"].as_array().unwrap().iter().map(|it| it["outcome"].clone()),
        )
    };
    assert_eq!(outcomes(), json!(["pass", null, "pass"]));
    project.resume(&["--max-rounds", "2"]).assert_ended("complete", 0);
    assert_eq!(outcomes(), json!(["pass", "pass", "pass"]));
    let shown = project.lh(&["show"]).stdout;
    for part in [
        "- [x] R1: It exists\n    pass: made",
        "R2: It is nice\n    covered only by the verdict on the whole goal",
        "- Round 1: Do the work",
        "- auditor: ",
    ] {
        assert_contains(&shown, part);
    }
}

#[test]
fn no_command_passes_on_an_agents_control_codes_and_the_export_has_whole_texts() {
    let project = Project::new(AGENT);
    let agent = format!("command:. {}", project.beside("agent.sh").display());
    let ran = project.lh(&["run", "Go", "--agent", &agent, "--writable", "../notes"]);
    assert_eq!(ran.stdout, "All [2Jdone\n");
    for command in ["runs", "show", "log", "export"] {
        for output in [
            project.lh(&[command]).stdout,
            project.lh(&[command, "--json"]).stdout,
            ran.stderr.clone(),
        ] {
            assert!(
                !output.is_empty() && !output.contains(|it: char| it.is_control() && it != '\n'),
                "{output:?}"
            );
        }
    }
    let export = project.lh(&["export", "--json"]).report();
    assert_eq!(export["records"].as_array().unwrap().len(), project.runs()[0].1.len());
    assert_contains(&export["texts"].to_string(), &format!("{:03000} end", 1));
    assert_contains(&project.lh(&["export"]).stdout, "## Log\n\n- [0:0");
}

#[test]
fn runs_lists_true_statuses_and_log_follows_a_run_to_its_end() {
    let project = Project::new("executor-1) if once first; then hang; else hold; fi ;;");
    project.run_until("hanging", &[]).kill();
    let running = project.run_until("holding", &[]);
    let listed = project.lh(&["runs", "--json", "-C", "."]).report();
    assert_eq!([&listed[0]["status"], &listed[1]["status"]], ["running", "interrupted"]);
    assert_eq!(project.lh(&["runs", "--json", "-C", "../notes"]).report(), json!([]));

    let following = Running::of(&mut project.command(&["log", "--follow", "--json"]));
    project.release();
    running.finish().assert_ended("complete", 0);
    let lines = following.finish().stdout;
    let positions = lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["position"].as_u64().unwrap());
    assert!(positions.eq(0..project.runs()[1].1.len() as u64));
}

#[test]
fn a_chinese_goal_gets_its_summary_and_its_approvals_in_chinese() {
    let project = Project::new(
        r#"planner-1) echo '{"action":"work","steps":[{"instruction":"发送邮件","irreversible":"邮件会发出"}]}' ;;
        reply-*) exit 1 ;;"#,
    );
    Ran::of(&mut project.run_command("给客户发送 report.pdf", &[])).assert_says("是否批准？");
    let report =
        project.resume(&["--message", "好的，请继续"]).assert_ended("complete", 0).report();
    assert_contains(report["reply"].as_str().unwrap(), "已验证：\n- Round 1: 发送邮件");
}

#[test]
fn shell_syntax_in_a_goal_or_a_path_stays_text() {
    let project = Project::new("");
    let odd = "$(touch pwned) `touch pwned`; it's";
    std::fs::create_dir(project.path(odd)).unwrap();
    Ran::of(&mut project.run_command(odd, &["-C", odd, "--best-of", "2", "--check", "true"]))
        .assert_ended("complete", 0);
    assert_contains(&project.prompt("executor-1"), odd);
    assert_eq!(project.tree(), [format!("{odd}/")]);
}

#[test]
fn the_schema_has_every_key_of_the_generated_file_and_every_command_has_an_example() {
    let project = Project::new("");
    let schema = project.lh(&["schema"]).report();
    Ran::of(&mut project.detecting(&["init"]));
    let generated = project.read("lh.toml").unwrap();
    for (key, _) in
        generated.lines().filter_map(|line| line.trim_start_matches("# ").split_once(" = "))
    {
        assert!(schema["properties"][key]["description"].is_string(), "{key}");
    }
    let help = project.lh(&["--help"]).stdout;
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let completions = project.lh(&["completions", "bash"]).stdout;
    for name in
        commands.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help")
    {
        assert_contains(
            project.lh(&[name, "--help"]).stdout.split("Example:").nth(1).expect(name),
            &format!("lh {name}"),
        );
        assert_contains(&completions, &format!("lh,{name})"));
    }
}

#[test]
fn the_log_shows_what_the_policy_made_of_a_verdict() {
    let project = Project::new("executor-1) touch result ;;");
    project.run(&[]).assert_ended("complete", 0);
    let log = project.lh(&["log", "--json"]).stdout;
    let verdict = log.lines().find(|line| line.contains(r#""judged""#)).unwrap();
    let verdict: serde_json::Value = serde_json::from_str(verdict).unwrap();
    assert_eq!(verdict["rulings"], serde_json::json!({ "idle": 0, "base": "accept" }));
}
