//! Lessons from one run to the next.

use serde_json::{Value, json};

use crate::project::*;

const REPAIRS: &str = r#"executor-*) if grep -q "缺少索引" "$NOTES/$call.prompt"; then touch index; echo "先建索引 password=hunter2222"; else rm -f index; fi ;;"#;
const CHECK: &str = "test -e index || { printf '\\347\\274\\272\\345\\260\\221索引'; exit 1; }";

fn run(project: &Project, goal: &str, args: &[&str]) -> Value {
    let flags = [&["--preset", "retry", "--check", CHECK], args].concat();
    std::fs::remove_file(project.path("index")).ok();
    Ran::of(&mut project.run_command(goal, &flags)).report()
}

fn lessons(project: &Project) -> Value {
    project.lh(&["lessons", "--json"]).report()
}

#[test]
fn a_repaired_failure_reaches_the_next_run_as_advice_within_its_project_and_budget() {
    let project = Project::new(REPAIRS);
    run(&project, "加快查询", &[]);
    assert_eq!(lessons(&project), json!([]));
    let first = run(&project, "加快查询", &["--lessons"]);
    assert_eq!((&first["rounds"], &lessons(&project)[0]["run"]), (&json!(2), &first["run"]));

    assert_eq!(run(&project, "订单查询很慢", &["--lessons"])["rounds"], 1);
    let prompt = project.prompt("executor-1");
    assert!(
        prompt.contains("never a fact")
            && prompt.contains("先建索引")
            && !prompt.contains("hunter2")
    );
    assert_eq!(
        (&lessons(&project)[0]["tried"], &lessons(&project)[0]["helped"]),
        (&json!(1), &json!(1))
    );

    project.write("../other/file", "");
    project.write("../small.toml", "lesson_tokens = 5");
    for (goal, args) in [
        ("画一只猫", &[][..]),
        ("加快查询", &["-C", "../other"]),
        ("加快查询", &["--config", "../small.toml"]),
    ] {
        run(&project, goal, &[&["--lessons", "--max-rounds", "1"], args].concat());
        assert!(!project.prompt("executor-1").contains("never a fact"), "{goal} {args:?}");
    }
    let unrelated = ["--lessons", "--preset", "retry", "--check", "false", "--max-rounds", "2"];
    Ran::of(&mut project.run_command("Translate a poem", &unrelated));
    assert!(!project.prompt("executor-2").contains("never a fact"));
    project.lh(&["lessons", "remove", "1", "-C", "../other"]).assert_refused("no lesson 1");
    assert_eq!(project.lh(&["lessons", "remove", "1", "--json"]).report(), json!([]));
}

#[test]
fn duplicates_are_merged_and_a_lesson_that_never_helps_is_retired() {
    let project = Project::new(r#"executor-2) touch index ;;"#);
    (0..2).for_each(|_| _ = run(&project, "Speed up the query", &["--lessons"]));
    let all = lessons(&project);
    assert_eq!((all.as_array().unwrap().len(), &all[0]["seen"]), (1, &json!(2)));
    (0..4)
        .for_each(|_| _ = run(&project, "Speed up the query", &["--lessons", "--max-rounds", "1"]));
    assert_eq!(
        (&lessons(&project)[0]["retired"], &lessons(&project)[0]["tried"]),
        (&json!(true), &json!(5))
    );
    assert!(!project.prompt("executor-1").contains("never a fact"));
}

#[test]
fn only_a_verified_procedure_becomes_a_skill_which_a_later_run_is_told_of() {
    let project = Project::new("executor-1) touch made ;;");
    project.run(&["--preset", "direct"]);
    project.lh(&["lessons", "save-skill", "../skill"]).assert_refused("is not complete");
    project.run(&[]);
    assert_eq!(project.lh(&["lessons", "save-skill", "../skill"]).code, Some(0));
    project.lh(&["lessons", "save-skill", "../skill"]).assert_refused("exists");
    assert_contains(&project.read("../skill/SKILL.md").unwrap(), "1. Do the work");
    project.run(&["--skills", "../skill"]);
    assert_contains(&project.prompt("executor-1"), "verified once, for: Build the thing");
}
