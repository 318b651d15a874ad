//! What snapshots leave out is still watched: ignored paths, huge files and `.git`.

use std::fs::File;

use crate::project::*;

/// A project whose one step does `work`, and is rolled back for it.
fn rolling_back(work: &str, setup: &str) -> (Project, Ran) {
    let project = Project::new(&format!("executor-1) {work}; rm kept ;; planner-2) blocked ;;"));
    project.sh(&format!("touch kept; {setup}"));
    let ran = project.run(&["--protect", "/kept"]);
    ran.assert_ended("blocked", 3).assert_says("Rolled back");
    (project, ran)
}

#[test]
fn a_patched_dependency_is_named_to_the_auditor_and_in_the_ending() {
    for file in ["node_modules/pad/index.js", ".venv/lib/site-packages/pad.py"] {
        // The time and the size stay as they were.
        let patch =
            format!("cp -p {file} $TMPDIR/old; printf new > {file}; touch -r $TMPDIR/old {file}");
        let project = Project::new(&format!("executor-1) {patch} ;;"));
        project.write(".gitignore", "node_modules\n.venv");
        project.write(file, "old");
        let ran = project.run(&[]);
        for call in ["auditor-step-1", "auditor-goal-1"] {
            assert_contains(&project.prompt(call), &format!("{file} (changed)"));
        }
        assert_eq!(ran.caveats("unheld"), format!("{file} (changed)"));
        assert_contains(&project.lh(&["show"]).stdout, file);
    }
}

#[test]
fn a_dependency_that_a_killed_step_patched_is_named_after_the_resume() {
    let project = Project::new("executor-1) echo new > node_modules/pad/a.js; hang ;;");
    project.sh("echo node_modules > .gitignore; mkdir -p node_modules/pad; cd node_modules/pad; touch a.js b.js");
    project.run_until("hanging", &[]).kill();
    assert_eq!(project.resume(&[]).caveats("unheld"), "node_modules/pad/a.js (changed)");
    assert_contains(&project.prompt("auditor-step-1"), "node_modules/pad/a.js");
}

#[test]
fn an_overwritten_env_file_is_restored_and_its_content_is_shown_nowhere() {
    let setup = "echo .env > .gitignore; echo KEY=hunter2 > .env; chmod 600 .env";
    let (project, ran) = rolling_back("echo KEY=wrong > .env; chmod 644 .env", setup);
    assert_eq!(project.sh("cat .env; stat -c %a .env"), "KEY=hunter2\n600\n");
    assert_contains(&ran.caveats("set_aside"), ".env (modified)");

    let shown =
        [&["diff"][..], &["export", "--json"], &["log"]].map(|args| project.lh(args).stdout);
    assert!(!shown.concat().contains("KEY="));
    let holders = project.sh("grep -rl hunter2 ../state ../notes");
    assert!(holders.lines().all(|file| file.contains("/unheld/")), "{holders}");
    project.lh(&["gc", "--run", ran.report()["run"].as_str().unwrap()]);
    assert_eq!(project.sh("grep -rl hunter2 ../state || true"), "");
}

#[test]
fn a_user_can_bring_back_an_ignored_file_that_accepted_work_changed_and_undo_that() {
    let project = Project::new("executor-1) echo new > .env; touch done ;;");
    project.sh("echo .env > .gitignore; echo old > .env");
    project.run(&[]).assert_ended("complete", 0).assert_says("--round 0 --path PATH");
    assert_eq!(
        project.lh(&["restore", "--round", "0", "--path", ".env"]).stdout,
        ".env (modified)\n"
    );
    assert_eq!(project.tree(), [".env=old", ".gitignore=.env", "done="]);
    project.lh(&["restore", "--undo"]);
    assert_eq!(project.read(".env").unwrap(), "new\n");
    project.lh(&["restore", "--round", "0"]);
    assert_eq!(project.tree(), [".env=old", ".gitignore=.env"]);
}

#[test]
fn a_rollback_leaves_an_ignored_file_that_its_owner_has_edited_since() {
    let project = Project::new(
        "executor-1) echo step > .env; rm sound ;; planner-2) hold; work Mend ;; planner-3) blocked ;;",
    );
    project.sh("echo .env > .gitignore; echo old > .env; touch sound");
    let running = project.run_until("holding", &["--check", "test -e sound"]);
    project.write(".env", "mine");
    project.release();
    assert_contains(&running.finish().caveats("not_restored"), ".env (someone else has changed it");
    assert_eq!(project.tree(), [".env=mine", ".gitignore=.env", "sound="]);
}

#[test]
fn ignored_data_that_a_discarded_step_moved_or_packed_outlives_the_rollback_and_gc() {
    let setup = "echo /data/raw > .gitignore; echo '*.bak' >> .gitignore; mkdir -p data/raw
        echo small > data/raw/small; seq 400000 > data/raw/large";
    for work in [
        "mv data datasets",
        "cp -r data datasets; rm -r data",
        "mv data/raw raw.bak",
        "tar czf data.tgz data; rm -r data",
    ] {
        let (project, ran) = rolling_back(work, setup);
        project.lh(&["gc", "--run", ran.report()["run"].as_str().unwrap()]);
        assert_eq!(project.read("data/raw/small").unwrap(), "small\n", "{work}");
        let last_line = "[ ! -e data.tgz ] || tar xzf data.tgz; tail -n 1 $(find . -name large)";
        assert_eq!(project.sh(last_line), "400000\n", "{work}");
        assert_contains(&ran.caveats("not_restored"), "may be the only copy");
    }
}

#[test]
fn a_repository_that_a_discarded_step_renamed_is_not_removed() {
    let setup = "git init -q; git commit -qm First --allow-empty";
    let (project, _) = rolling_back("mv .git history", setup);
    assert_eq!(project.sh("git --git-dir history log --format=%s"), "First\n");
}

#[test]
fn what_discarded_work_created_is_set_aside_but_for_caches() {
    let work = "mkdir -p node_modules/new dist __pycache__ cache; echo code > node_modules/new/a.js
        touch dist/a.js __pycache__/a.pyc local.cfg
        echo 'Signature: 8a477f597d28d172789f06886806bc55' > cache/CACHEDIR.TAG";
    let setup = "printf '%s\\n' node_modules dist __pycache__ '*.cfg' > .gitignore; mkdir -p node_modules/old";
    let (project, ran) = rolling_back(work, setup);
    assert_eq!(
        project.sh("ls . node_modules | xargs"),
        ".: __pycache__ cache kept node_modules node_modules: old\n"
    );
    let set_aside = ran.caveats("set_aside");
    let folder =
        set_aside.lines().find_map(|line| line.split_once("what that replaced is in ")).unwrap().1;
    assert_eq!(
        project.sh(&format!("cd {folder}; cat node_modules/new/a.js dist/a.js local.cfg")),
        "code\n"
    );
}

#[test]
fn a_package_that_discarded_work_upgraded_is_left_whole_and_named() {
    let setup =
        "echo node_modules > .gitignore; mkdir -p node_modules/pad; echo 1 > node_modules/pad/a";
    let (project, ran) = rolling_back("echo 2 | tee node_modules/pad/a node_modules/pad/b", setup);
    assert_eq!(project.sh("cat node_modules/pad/*"), "2\n2\n");
    assert_contains(&ran.caveats("not_restored"), "node_modules (installed packages were altered");
}

#[test]
fn a_deleted_repository_and_an_overwritten_huge_file_are_named_as_lost() {
    let setup = "git init -q; git commit -qm First --allow-empty
        git init -q nested; git -C nested commit -qm First --allow-empty";
    for (work, lost) in [
        ("rm -rf nested", "nested/.git (deleted"),
        ("rm -rf .git; git init -q", ".git (replaced by another repository"),
        ("echo oops > huge", "huge (changed, and no copy is kept)"),
    ] {
        let project = Project::new(&format!("executor-1) {work} ;;"));
        project.sh(setup);
        File::create(project.path("huge")).unwrap().set_len(1 << 30).unwrap();
        assert_contains(&project.run(&[]).assert_says("Lost, in round 1").caveats("lost"), lost);
        assert_contains(&project.prompt("auditor-step-1"), lost.split(' ').next().unwrap());
        assert_contains(&project.lh(&["show"]).stdout, lost);
    }
}

#[test]
fn a_planted_git_hook_is_named_and_what_checks_build_is_not() {
    let project =
        Project::new("executor-1) git status; mkdir -p .git/hooks; touch .git/hooks/pre-push ;;");
    project.sh("git init -q; echo target > .gitignore");
    let ran = project.run(&["--check", "mkdir -p target; date +%N > target/out"]);
    assert_eq!(ran.caveats("unheld"), ".git (hooks changed)");
}

#[test]
fn a_deleted_branch_is_named_with_its_commit_and_packing_loses_none() {
    for (setup, work, is_lost) in [
        ("", "git branch -D feature", true),
        ("git pack-refs --all", "git branch -D feature", true),
        ("", "git pack-refs --all", false),
    ] {
        let project = Project::new(&format!("executor-1) {work} ;;"));
        let commit = project.sh(&format!(
            "git init -q; git commit -qm First --allow-empty; git branch feature; git rev-parse HEAD\n{setup}"
        ));
        let named = format!(".git/refs/heads/feature (deleted; it was at {})", commit.trim());
        assert_eq!(project.run(&[]).caveats("lost"), if is_lost { &named } else { "" });
    }
}

#[test]
fn no_way_back_is_offered_for_a_path_that_has_no_copy() {
    let project = Project::new("executor-1) echo new > node_modules/a.js ;;");
    project.sh("echo node_modules > .gitignore; mkdir node_modules; touch node_modules/a.js");
    project.run(&[]).assert_never_says("lh restore");
    let restore = ["restore", "--round", "0", "--path", "node_modules/a.js"];
    project.lh(&restore).assert_refused("no earlier copy of it is kept");
}
