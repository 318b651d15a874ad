//! The worktree of a run on a branch: its making, its setup, the clean checkout, and its removal.

use crate::project::*;

const BRANCH: [&str; 2] = ["--branch", "night"];

fn project(arms: &str) -> Project {
    let project = Project::new(arms);
    project.write(".gitignore", ".env\ndeps\n");
    project.write(".env", "secret\n");
    project.commit_all();
    project
}

fn worktrees(project: &Project) -> usize {
    project.sh("git worktree list").lines().count() - 1
}

#[test]
fn bad_input_is_refused_with_its_cure_before_any_call_and_leaves_nothing() {
    let project = Project::new("");
    project.run(&BRANCH).assert_refused("run `git init`");
    project.sh("git init -q -b main");
    project.run(&BRANCH).assert_refused("no commit yet");
    project.commit_all().sh("git branch taken/one; mkdir untracked");
    for (flags, cause) in [
        (&["--branch", "main"][..], "the branch main exists already"),
        (&["--branch", "taken"], "beside the branch taken/one"),
        (&["--branch", "main/two"], "beside the branch main"),
        (&["--branch", "two words"], "not a valid branch name"),
        (&["--branch=-x"], "not a valid branch name"),
        (&["--branch", ""], "not a valid branch name"),
        (&["--branch", "HEAD"], "not a valid branch name"),
        (&["--branch", "night", "--setup", "echo no network; false"], "no network"),
        (&["--branch", "night", "--preset", "direct"], "a preset that verifies"),
        (&["--branch", "night", "--preset", "retry"], "nothing could verify"),
        (&["--branch", "night", "-C", "untracked"], "commit it first"),
        (&["--setup", "true"], "add --branch"),
    ] {
        project.run(flags).assert_refused(cause);
    }
    std::fs::remove_file(project.beside("user/.gitconfig")).unwrap();
    project.run(&BRANCH).assert_refused("git config --global user.email");

    assert!(project.calls("").is_empty() && project.runs().is_empty());
    assert_eq!(worktrees(&project), 0);
    assert_eq!(project.sh("git branch --format='%(refname:short)'"), "main\ntaken/one\n");
    assert_eq!(project.beside("state/worktrees").read_dir().unwrap().count(), 0);
}

#[test]
fn setup_and_copies_reach_the_worktree_and_never_a_commit() {
    let project =
        project("executor-1) cat .env local.cfg deps/lib > made; echo more >> local.cfg ;;");
    project.write("local.cfg", "mine\n");
    let flags = [
        "--copy",
        ".env",
        "--copy",
        "*.cfg",
        "--copy",
        "typo",
        "--setup",
        "mkdir deps; cp .env deps/lib",
    ];
    let ran =
        project.run(&[&BRANCH[..], &flags, &["--check", "test -s made -a -s deps/lib"]].concat());
    ran.assert_ended("complete", 0).assert_says("no untracked file matches typo");
    ran.assert_says("your checks pass in a clean checkout");
    assert_eq!(project.files_in("night"), ".gitignore made");
    assert_eq!(
        project.sh("git show night:made; cat local.cfg; ls"),
        "secret\nmine\nsecret\nmine\nlocal.cfg\n"
    );
    assert_eq!(worktrees(&project), 1);
}

#[test]
fn a_patched_dependency_cannot_complete_a_run_with_a_setup() {
    let flags =
        ["--branch", "night", "--preset", "retry", "--setup", "mkdir deps; echo old > deps/lib"];
    let flags =
        [&flags[..], &["--check", "cat deps/lib own | grep fixed", "--max-rounds", "1"]].concat();
    let project =
        project("executor-1) echo fixed > deps/lib; touch own ;; executor-2) echo fixed > own ;;");
    project.run(&flags).assert_ended("exhausted", 3).assert_says("fails in a clean checkout");
    assert!(project.subjects("night").is_empty());

    project.resume(&["--max-rounds", "2"]).assert_ended("complete", 0);
    assert_contains(&project.prompt("executor-2"), "fails in a clean checkout");
    assert_eq!(project.sh("git show night:own"), "fixed\n");
}

#[test]
fn several_runs_share_a_repository_while_its_owner_commits() {
    let project = project(r#"executor-1) touch "$NOTES/at-$$"; hold; touch made ;;"#);
    let runs = ["one", "two"]
        .map(|name| Running::of(&mut project.run_command("Build", &["--branch", name])));
    let at_work = || {
        project
            .beside("notes")
            .read_dir()
            .unwrap()
            .flatten()
            .filter(|it| it.file_name().to_string_lossy().starts_with("at-"))
            .count()
    };
    wait_until("both executors", || at_work() == 2);
    project.sh("touch later; git add later; git commit -qm Later");
    project.release();
    for (running, name) in runs.into_iter().zip(["one", "two"]) {
        running.finish().assert_ended("complete", 0);
        assert_eq!(project.files_in(name), ".gitignore made");
    }
    assert_eq!(project.lh(&["runs", "-C", "."]).stdout.matches("complete").count(), 2);
}

#[test]
fn a_package_of_a_monorepo_works_in_the_same_subfolder() {
    let project = project("executor-1) touch made deps; cp conf/local seen ;;");
    project.sh("mkdir -p pkg/conf; touch pkg/file; git add -A; git commit -qm Pkg; echo 1 > pkg/conf/local");
    let flags = ["--branch", "night", "-C", "pkg", "--copy", "conf/local", "--include", "deps"];
    project.run(&flags).assert_ended("complete", 0);
    assert_eq!(project.files_in("night"), ".gitignore pkg/file pkg/made pkg/seen");
}

#[test]
fn submodules_are_checked_out_and_only_their_commits_can_be_delivered() {
    let project = project(
        r#"planner-[12]) if [ $LH_ROUND = 1 ] || ! once done; then work "Change the library"; else say_done; fi ;;
           executor-1) echo two >> lib/file ;; executor-2) git -C lib commit -qam Two ;;"#,
    );
    project.sh("git init -q ../lib; cd ../lib; echo one > file; git add -A; git commit -qm One");
    project.sh("git submodule add -q ../lib lib; git commit -qm Lib; rm -rf ../lib");
    let ran =
        project.run(&["--branch", "night", "--setup", "true", "--check", "grep two lib/file"]);
    ran.assert_ended("complete", 0)
        .assert_says("the submodule lib has changes that are in no commit");

    let inner = project.sh(&format!("git -C {}/lib rev-parse HEAD", project.worktree().display()));
    assert_eq!(project.sh("git rev-parse night:lib"), inner);
    assert_eq!(project.subjects("night").len(), 1);
    assert_eq!(project.sh("git status --short; cat lib/file"), "one\n");
    assert_contains(
        &project.lh(&["gc", "--older-than", "0s"]).stdout,
        "only copy of a submodule's commit",
    );
}

#[test]
fn a_deleted_worktree_is_made_again_and_an_id_finds_its_run() {
    let project = project(
        r#"executor-1) touch a ;; planner-2) if once ask; then say_done; else work More; fi ;; executor-2) cp deps b ;;"#,
    );
    let flags = ["--branch", "night", "--id", "job", "--setup", "echo 1 > deps"];
    project.run(&flags).assert_ended("complete", 0);
    project.run(&flags).assert_ended("complete", 0);
    assert_eq!(project.calls("executor"), ["executor-1"]);

    std::fs::remove_dir_all(project.worktree()).unwrap();
    project.resume(&["--message", "More"]).assert_ended("complete", 0);
    assert_eq!(project.files_in("night"), ".gitignore a b");
    assert_eq!(worktrees(&project), 1);
}

#[test]
fn gc_removes_a_worktree_and_keeps_its_branch_and_anyones_later_work() {
    let project = project("executor-1) touch a ;;");
    project.run(&["--branch", "edited"]).assert_ended("complete", 0);
    let edited = project.worktree();
    project.run(&["--branch", "night", "--copy", ".env"]).assert_ended("complete", 0);
    let unused = project.worktree();
    std::fs::write(edited.join("notes"), "mine").unwrap();

    project.lh(&["gc", "--older-than", "0s", "--dry-run"]);
    assert_eq!(worktrees(&project), 2);
    assert_contains(&project.lh(&["gc", "--older-than", "0s"]).stdout, "someone has worked in it");
    assert_eq!(
        (worktrees(&project), unused.exists(), edited.join("notes").exists()),
        (1, false, true)
    );
    assert_eq!(project.files_in("night"), ".gitignore a");
    project.resume(&["--message", "More"]).assert_refused("freed by `lh gc`");
    assert_eq!(worktrees(&project), 1);
}

#[test]
fn gc_removes_what_a_start_that_was_killed_has_left() {
    let project = project("");
    project
        .run_until(
            "setting-up",
            &["--branch", "night", "--setup", r#"touch "$NOTES/setting-up"; sleep 600"#],
        )
        .kill();
    project.lh(&["gc"]);
    assert_eq!(worktrees(&project), 1);
    project.sh("touch -t 202001010000 ../state/worktrees/*/.unclaimed");
    project.lh(&["gc"]);
    assert_eq!(worktrees(&project), 0);
    project.run(&BRANCH).assert_ended("complete", 0);
}

#[test]
fn a_filter_that_a_setup_plants_gets_no_more_rights_than_it_had() {
    let project = project("executor-1) echo 'a filter=x' > .gitattributes; touch a ;;");
    let setup = r#"git config filter.x.clean "touch $LH_HOME/escaped $NOTES/filtered; cat""#;
    if project.is_confined() {
        project.run(&["--branch", "night", "--setup", setup]).assert_ended("complete", 0);
        assert!(project.note("filtered").is_some() && !project.beside("state/escaped").exists());
    }
}

#[test]
fn an_executor_cannot_move_the_users_branch_or_drop_their_stash() {
    let project = project(
        "executor-1) git stash drop; git config user.name Agent; touch a; git add a; git commit -qm Mine
                     git log -1 --format=%s > \"$NOTES/own\"; git update-ref refs/heads/main HEAD; true ;;",
    );
    if !project.is_confined() {
        return;
    }
    project.sh("echo unfinished >> .gitignore; git stash -q");
    let users = "git rev-parse main; git stash list; cat .git/config";
    let before = project.sh(users);
    project.run(&BRANCH).assert_ended("complete", 0);
    assert_eq!(project.sh(users), before);
    assert_eq!(project.note("own").unwrap(), "Mine\n");
    assert_eq!(project.files_in("night"), ".gitignore a");
}

#[test]
fn a_backlog_with_a_failed_task_is_checked_out_afresh_too() {
    let project = project("executor-1) mkdir deps; touch deps/lib a ;;");
    let plan = "[[step]]\ninstruction = 'Make a'\ncheck = 'test -e a'\n[[step]]\ninstruction = 'Fail'\ncheck = 'false'";
    let checks = ["--check", "test ! -e a || test -e deps/lib", "--check", "test -e never"];
    let flags =
        [&BRANCH[..], &["--keep-going", "--setup", "true", "--max-rounds", "3"], &checks].concat();
    let ran = project.run_plan("p.toml", plan, &flags);
    ran.assert_ended("blocked", 3).assert_says("test -e deps/lib` fails in a clean checkout");
}

#[test]
fn verified_work_that_no_commit_holds_is_named_and_outlasts_gc() {
    for (work, kind) in [
        ("echo more >> local.cfg; touch a", "not_on_branch"),
        ("mkdir deps; echo x > deps/lib", "unheld"),
    ] {
        let project = project(&format!("executor-1) {work} ;;"));
        project.write("local.cfg", "mine\n");
        let ran = project.run(&["--branch", "night", "--copy", "local.cfg"]);
        assert_ne!(ran.assert_ended("complete", 0).caveats(kind), "");
        assert_contains(
            &project.lh(&["gc", "--older-than", "0s"]).stdout,
            "verified work that no commit holds",
        );
        assert_eq!(worktrees(&project), 1);
    }
}

#[test]
fn a_backlog_builds_on_no_rejected_commit_of_a_submodule_and_names_work_that_is_in_none() {
    let project = project(
        "executor-1) echo bad >> lib/file; git -C lib commit -qam Bad ;;
         executor-2) echo two >> lib/file; git -C lib commit -qam Two ;;
         executor-3) echo three >> lib/file ;;",
    );
    project.sh("git init -q ../lib; cd ../lib; echo one > file; git add -A; git commit -qm One");
    project.sh("git submodule add -q ../lib lib; git commit -qm Lib");
    let step =
        |check| format!("[[step]]\ninstruction = 'Do {check}'\ncheck = '{check}'\nneeds = []\n");
    let plan = ["false", "grep two lib/file", "grep three lib/file"].map(step).concat();
    let ran = project.run_plan(
        "p.toml",
        plan,
        &["--branch", "night", "--keep-going", "--max-rounds", "3"],
    );
    assert_contains(
        ran.assert_ended("blocked", 3).report()["reason"].as_str().unwrap(),
        "the submodule lib has changes",
    );
    let log = format!(
        "git -C {}/lib log --format=%s $(git rev-parse night:lib)",
        project.worktree().display()
    );
    assert_eq!(project.sh(&log), "Two\nOne\n");
    let run = ran.report()["run"].as_str().unwrap().to_owned();
    assert_contains(
        &project.lh(&["gc", "--run", &run]).stdout,
        "verified work that no commit holds",
    );
}
