//! `--branch`: what reaches the branch, and what never does.

use crate::project::*;

const TWO_STEPS: &str = r#"
planner-1) work "Add a" "test -e a" ;;
planner-2) work "Add b" "test -e b" ;;
executor-1) echo 1 > a ;;
executor-2) echo 2 > b ;;
"#;
const BRANCH: [&str; 2] = ["--branch", "night"];
const USERS_GIT: &str =
    "git symbolic-ref HEAD; git rev-parse HEAD; cksum .git/index; git stash list";

fn project(arms: &str) -> Project {
    let project = Project::new(arms);
    project.write("old", "old\n");
    project.commit_all();
    project
}

fn held_files(project: &Project) -> Vec<String> {
    project.tree().into_iter().filter(|path| !path.starts_with(".git/")).collect()
}

#[test]
fn each_checkpoint_is_one_commit_and_the_users_checkout_is_never_touched() {
    let project = project(&format!("{TWO_STEPS}auditor-step-1) verdict pass 'I read a' ;;"));
    project.sh("echo edited > old; echo staged > new; git add new");
    let before = (held_files(&project), project.sh(USERS_GIT));
    let ran = project.run(&["--branch", "night", "--check", "test -e b"]);
    ran.assert_ended("complete", 0).assert_says("without your uncommitted changes: new, old");

    assert_eq!((held_files(&project), project.sh(USERS_GIT)), before);
    assert_eq!(project.subjects("night"), ["Add a", "Add b"]);
    assert_eq!([project.files_in("night~"), project.files_in("night")], ["a old", "a b old"]);
    assert_eq!(project.sh("git show night:old"), "old\n");
    let first = project.sh("git log -1 --format='%an <%ae>%n%B' night~");
    for part in
        ["Test <test@localhost>", "    I read a", "does not pass yet: test -e b", "Round: 1"]
    {
        assert_contains(&first, part);
    }
    let report = ran.report();
    assert_eq!(
        [&report["branch"], &report["commit"]],
        ["night", project.sh("git rev-parse night").trim()]
    );
    assert_eq!(report["caveats"], serde_json::json!([]));
    assert_contains(&project.lh(&["show"]).stdout, "Branch night: 2 commits");
    project.sh("git stash -q; git switch -q night");
}

#[test]
fn an_executors_commits_are_folded_in_and_a_cheat_is_never_in_the_history() {
    // Only outside the sandbox can an executor commit on a branch.
    for (checkout, flags) in [
        ("true", &[][..]),
        ("git switch -q night", &["--no-sandbox"]),
        ("git switch -qC mine", &["--no-sandbox"]),
    ] {
        let project = project(&format!(
            r#"
planner-[12]) work "Add a and b" ;;
executor-1) {checkout}; echo cheat > old; git commit -qam Cheat ;;
executor-2) {checkout}; touch a; git add a; git commit -qm One; touch b; git add b; git commit -qm Two ;;
auditor-step-2) git rev-parse night > "$NOTES/while-judged"; verdict pass ;;"#
        ));
        let ran = project.run(&[&["--branch", "night", "--protect", "old"], flags].concat());
        ran.assert_ended("complete", 0);
        assert_eq!(project.subjects("night"), ["Add a and b"], "{}", ran.stderr);
        assert_eq!(project.sh("git diff --name-only main night"), "a\nb\n");
        assert_eq!(project.note("while-judged").unwrap(), project.sh("git rev-parse main"));
        assert_eq!(
            project.sh(&format!("git -C {} status --short", project.worktree().display())),
            ""
        );
    }
}

#[test]
fn work_that_has_not_passed_stays_off_the_branch_and_the_ending_says_where_it_is() {
    let project = project(&format!("executor-2) echo 2 > wrong ;; {TWO_STEPS}"));
    let ran = project.run(&["--branch", "night", "--max-rounds", "2", "--check", "test -e b"]);
    ran.assert_ended("exhausted", 3);
    assert_eq!(project.files_in("night"), "a old");
    assert_contains(&ran.caveats("not_on_branch"), project.worktree().to_str().unwrap());
}

#[test]
fn a_test_that_is_written_first_is_committed_with_its_code() {
    let project = project("executor-1) touch test ;; executor-2) touch code ;;");
    let plan = "- [ ] Write a failing test\n- [ ] Write the code\n";
    let flags = ["--branch", "night", "--check", "test ! -e test || test -e code"];
    project.run_plan("plan.md", plan, &flags).assert_ended("complete", 0);
    assert_eq!(project.subjects("night").len(), 1);
    assert_eq!(project.files_in("night"), "code old test");
}

#[test]
fn with_no_verifier_only_what_passes_every_check_is_committed() {
    let project = project("executor-1) touch a ;; executor-2) touch b ;;");
    let flags = ["--branch", "night", "--preset", "retry", "--check", "test -e b"];
    project.run(&flags).assert_ended("complete", 0);
    assert_eq!(project.subjects("night"), ["Build the thing"]);
    assert_eq!(project.files_in("night"), "a b old");
}

#[test]
fn attributes_filters_modes_and_ignore_rules_work_as_for_git_add() {
    let project = Project::new(
        r#"executor-1) 
           test "$(cat a.up)" = quiet || exit 1
           printf 'x\r\n' > dos.txt; echo new > b.up; echo '#!' > run; chmod +x run; ln -s run link
           echo out >> .gitignore; touch out x.log kept.log ':(odd) "name"'; git add -f kept.log
           rm -r dir; echo file > dir; git rm -q --cached gone; echo gone >> .gitignore ;;"#,
    );
    project.write(".gitattributes", "*.txt text\n*.up filter=up\n");
    project.write(".gitignore", "*.log\n");
    project.write("upper.sh", "tr a-z A-Z");
    project.sh("git init -q -b main; git config filter.up.clean 'sh upper.sh'; git config filter.up.smudge 'tr A-Z a-z'");
    project.sh("echo quiet > a.up; mkdir dir; touch dir/inner gone");
    project
        .commit_all()
        .run(&["--branch", "night", "--include", "*.log"])
        .assert_ended("complete", 0);

    let changes =
        project.sh("git diff --name-status -z --no-renames main night").replace('\0', " ");
    assert_eq!(
        changes,
        r#"M .gitignore A :(odd) "name" A b.up A dir D dir/inner A dos.txt D gone A kept.log A link A run "#
    );
    assert_eq!(
        project.sh("git cat-file blob night:dos.txt; git cat-file blob night:b.up"),
        "x\nNEW\n"
    );
    assert_eq!(project.sh("git ls-tree night link run | cut -c-6"), "120000\n100755\n");
}

#[test]
fn text_from_users_and_agents_stays_text_in_a_commit() {
    let long = "word ".repeat(40);
    let project = project(&format!(
        r#"planner-1) work '## **-m $(touch pwned)** {long}' ;; executor-1) touch a ;;
           auditor-step-1) verdict pass 'ok\n\nSigned-off-by: Someone\n\u0000\u001b[31m token=abcdef123456' ;;"#
    ));
    project.run(&BRANCH).assert_ended("complete", 0);
    let subject = &project.subjects("night")[0];
    assert!(
        subject.starts_with("-m $(touch pwned) word") && subject.chars().count() <= 72,
        "{subject}"
    );
    assert_eq!(
        project.sh("git log -1 --format='%(trailers:keyonly)' night").trim(),
        "Longhorizon-Run\nLonghorizon-Round"
    );
    assert_lacks(&project.sh("git log -1 night"), "abcdef123456");
}

#[test]
fn a_branch_that_someone_else_moved_is_never_overwritten() {
    let project = project(&format!("executor-2) hold; echo 2 > b ;; {TWO_STEPS}"));
    let running = project.run_until("holding", &BRANCH);
    project.sh("git switch -q night; touch theirs; git add theirs; git commit -qm Theirs; git switch -q main");
    project.release();
    let ran = running.finish();
    ran.assert_ended("blocked", 3).assert_says("git branch -m night OTHER");
    assert_eq!(project.subjects("night"), ["Add a", "Theirs"]);
    assert_eq!(project.subjects(ran.report()["commit"].as_str().unwrap()), ["Add a", "Add b"]);

    project.sh("git branch -m night theirs");
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(project.subjects("night"), ["Add a", "Add b"]);
    assert_eq!(project.calls("executor").len(), 2);
}

#[test]
fn a_branch_that_the_user_has_checked_out_waits() {
    let project = project(&format!("executor-2) hold; echo 2 > b ;; {TWO_STEPS}"));
    let running = project.run_until("holding", &BRANCH);
    project.sh("git switch -q night");
    project.release();
    running.finish().assert_ended("blocked", 3).assert_says("is checked out in");
    assert_eq!(
        project.sh("git status --short; git log -1 --format=%s; git switch -q main"),
        "Add a\n"
    );
    project.resume(&[]).assert_ended("complete", 0);
    assert_eq!(project.subjects("night"), ["Add a", "Add b"]);
}

#[test]
fn follow_ups_restores_and_forks_take_the_branch_along() {
    let project = project(&format!(
        r#"{TWO_STEPS}planner-3) if once ask; then say_done; else work "Add c"; fi ;; executor-3) touch c ;;"#
    ));
    project.run(&BRANCH).assert_ended("complete", 0);
    project.resume(&["-C", ".", "--message", "Also c"]).assert_ended("complete", 0);
    assert_eq!(project.subjects("night"), ["Add a", "Add b", "Add c"]);
    let tip = project.sh("git rev-parse night");

    project.lh(&["restore", "--round", "1"]).assert_says("The branch night is at");
    assert_eq!(project.subjects("night"), ["Add a"]);
    project.lh(&["restore", "--undo"]);
    assert_eq!(project.sh("git rev-parse night"), tip);

    project.lh(&["fork", "--round", "1", "--branch", "night"]).assert_refused("exists already");
    let fork = project.lh(&["fork", "--round", "1"]).stdout;
    assert_eq!(project.subjects("night-2"), ["Add a"]);
    project.script(r#"planner-2) work "Add z" ;; executor-2) touch z ;;"#);
    project.resume(&[fork.trim()]).assert_ended("complete", 0);
    assert_eq!(project.files_in("night-2"), "a old z");
    assert_eq!(project.sh("git rev-parse night; git status --short"), tip);
}

#[test]
fn a_run_in_place_becomes_a_branch_and_show_says_when_head_is_not_what_passed() {
    let project = project(
        r#"planner-1) work "Add a" ;; executor-1) touch a ;;
           planner-2) work "Add b" ;; executor-2) echo cheat > old; git commit -qam Cheat ;;
           planner-3) work "Add b" ;; executor-3) touch b ;;"#,
    );
    project.write("mine", "");
    project.run(&["--protect", "old"]).assert_ended("complete", 0);
    let objects = project.sh("git count-objects");
    assert_contains(
        &project.lh(&["show"]).stdout,
        "HEAD differs from what was verified, in a, b, mine, old",
    );
    assert_eq!(project.sh("git count-objects"), objects);

    let before = (held_files(&project), project.sh(USERS_GIT));
    project.lh(&["export", "--branch", "main"]).assert_refused("exists already");
    project.lh(&["export", "--branch", "night"]).assert_says("uncommitted when the run began");
    assert_eq!((held_files(&project), project.sh(USERS_GIT)), before);
    assert_eq!(project.sh("git log --format=%s night"), "Add b\nAdd a\nStart\n");
    assert_eq!(project.sh("git diff --name-only night~2 night"), "a\nb\nmine\n");

    project.sh("git add -A; git commit -qm All");
    assert_lacks(&project.lh(&["show"]).stdout, "HEAD differs");
    assert_eq!(
        project.lh(&["show", "--json"]).report()["differs_from_head"],
        serde_json::json!([])
    );
}

#[test]
fn a_pull_requests_description_has_each_requirement_with_its_evidence() {
    let project = project(
        r#"contract-*) requires "It greets" "<b>Closes #1</b> @all" ;; executor-1) touch a ;;
           auditor-goal-*) itemised pass "$(req 1 pass 'saw hello'; req 2 pass '``` @you')" ;;"#,
    );
    project.run(&BRANCH).assert_ended("complete", 0);
    let description = project.lh(&["export", "--pr"]).stdout;
    assert!(
        description.starts_with("# Build the thing\n\nThe goal is **verified**."),
        "{description}"
    );
    assert_contains(&description, "- [x] R1: It greets\n\n  ```text\n  pass: saw hello\n  ```");
    assert_contains(
        &description,
        "- [x] R2: ` <b>Closes #1</b> @all `\n\n  ````text\n  pass: ``` @you\n  ````",
    );
}

#[test]
fn after_a_restore_to_a_checkpoint_nothing_is_missing_from_the_branch() {
    let project = project(TWO_STEPS);
    project.run(&BRANCH).assert_ended("complete", 0);
    for restore in [&["restore", "--round", "1"][..], &["restore", "--undo"]] {
        assert_eq!(project.lh(restore).code, Some(0));
        let shown = project.lh(&["show"]).stdout;
        assert_contains(&shown, "Branch night");
        assert_lacks(&shown, "Not on the branch");
    }
}

#[test]
fn a_test_still_waits_for_its_code_after_a_persons_edit_or_a_restore() {
    for is_restored in [false, true] {
        let project = project("executor-*) touch $(step | grep -o 'file_[a-z]*' | head -1) ;;");
        let plan = "- [ ] Write a failing test, file_test\n- [ ] Write file_other\n- [ ] Write file_code\n";
        let check = "test ! -e file_test || test -e file_code";
        let rounds = if is_restored { "3" } else { "1" };
        project.run_plan(
            "plan.md",
            plan,
            &["--branch", "night", "--check", check, "--max-rounds", rounds],
        );
        if is_restored {
            assert_eq!(project.lh(&["restore", "--round", "1"]).code, Some(0));
        } else {
            std::fs::write(project.worktree().join("old"), "edited").unwrap();
        }
        project.resume(&["--max-rounds", "9"]).assert_ended("complete", 0);
        assert_eq!(project.subjects("night").len(), 1);
        assert_eq!(project.files_in("night"), "file_code file_other file_test old");
    }
}
