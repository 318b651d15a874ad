//! The sandbox and the snapshots fit what everyday tools do. `real_projects` runs the real ones.

use std::fs;

use crate::project::*;

/// A project that lies outside `/tmp`, as most do.
fn outside_tmp(arms: &str) -> Project {
    Project::inside(tempfile::tempdir_in("/var/tmp").unwrap(), arms)
}

#[test]
fn a_check_an_executor_and_an_auditor_can_write_to_tmp_and_a_planner_cannot() {
    let write = r#"{ file=$(mktemp /tmp/lh-test-XXXXXX) && echo a > "$file" && rm "$file"; }"#;
    let arms = format!(
        r#"planner-1) {write} && touch "$NOTES/planner"; work Go ;;
        executor-*) {write} && touch done ;;
        auditor-*) {write} && verdict pass ;;"#
    );
    let mut projects = vec![outside_tmp(&arms)];
    // Its state is in /tmp too, and takes a mount to guard.
    projects.extend(Some(Project::new(&arms)).filter(Project::has_overlay));
    for project in projects {
        for way in BOTH_WAYS {
            let check = format!("{write} && test -e done");
            project.run(&[way, &["--check", &check]].concat()).assert_ended("complete", 0);
            assert_eq!(project.note("planner").is_none(), project.is_confined());
        }
    }
}

#[test]
fn tmp_stays_closed_and_the_start_says_so_when_a_hidden_path_is_in_it() {
    let secrets = tempfile::tempdir_in("/tmp").unwrap();
    let project = outside_tmp(&format!(
        r#"executor-*) touch {:?}; echo "$JAVA_TOOL_OPTIONS $TMPDIR" > "$NOTES/java" ;;"#,
        secrets.path().join("planted")
    ));
    if !project.is_confined() {
        return;
    }
    let ran = project.run_with(&format!("hidden = [{:?}]", secrets.path()), &[]);
    ran.assert_ended("complete", 0).assert_says("but not to /tmp itself");
    assert!(!secrets.path().join("planted").exists());
    let java = project.note("java").unwrap();
    assert_contains(&java, &format!("java.io.tmpdir={}", java.split_whitespace().last().unwrap()));
}

#[test]
fn an_executor_can_commit_in_a_worktree_a_subfolder_and_a_submodule() {
    let layout = "git init -q library; git -C library commit -qm start --allow-empty
        git init -q main; cd main; mkdir sub; touch sub/a; git submodule -q add ../library module
        git add .; git commit -qm start; git worktree add -q ../linked";
    for folder in ["linked", "linked/sub", "main/sub", "main/module"] {
        let arms = "executor-1) touch fix; git add fix; git commit -qm Fix ;;";
        for project in [outside_tmp(arms), Project::new(arms)] {
            project.sh(layout);
            project.run(&["-C", folder]).assert_ended("complete", 0).assert_never_says("denied");
            assert_eq!(project.sh(&format!("git -C {folder} log -1 --format=%s")), "Fix\n");
        }
    }
}

#[test]
fn a_rewritten_git_file_opens_no_other_repository() {
    let project = outside_tmp(r#"executor-1) echo "gitdir: ../other/.git" > .git ;;"#);
    if !project.is_confined() {
        return;
    }
    project.sh("git init -q ../other");
    project.run(&["--check", "touch ../other/.git/planted; true"]).assert_says("Permission denied");
    assert!(!project.beside("other/.git/planted").exists());
}

#[test]
fn a_package_of_a_monorepo_builds_into_the_shared_folders_and_nowhere_else_above() {
    let project = outside_tmp("executor-1) touch ../target/a ../node_modules/a ../other ;;");
    if !project.is_confined() {
        return;
    }
    project.sh("git init -q; mkdir package target node_modules
        echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG");
    project.run(&["-C", "package"]);
    let exists = ["target/a", "node_modules/a", "other"].map(|path| project.read(path).is_some());
    assert_eq!(exists, [true, true, false]);
}

#[test]
fn the_start_names_the_flag_for_an_active_virtualenv_outside_the_workspace() {
    let project = outside_tmp(r#"executor-1) touch "$VIRTUAL_ENV/installed" ;;"#);
    if !project.is_confined() {
        return;
    }
    let run = |active: &str, flags: &[&str]| {
        fs::create_dir_all(project.beside(active)).unwrap();
        Ran::of(project.run_command("Go", flags).env("VIRTUAL_ENV", project.beside(active)))
    };
    let advice = format!("`--writable {}` allows it", project.beside("venv").display());
    run("venv", &[]).assert_says(&advice);
    assert!(!project.beside("venv/installed").exists());
    run("venv", &["--writable", "../venv"]).assert_never_says("Python environment");
    assert!(project.beside("venv/installed").exists());
    run("work/.venv", &[]).assert_never_says("Python environment");
}

#[test]
fn a_write_denied_to_an_outside_agents_tool_is_explained_to_the_roles_and_the_user() {
    // The agent shows its tool's output as its own, and exits 0.
    let project = outside_tmp("executor-1) touch ../outside 2>&1; echo Done ;;");
    if !project.is_confined() {
        return;
    }
    let ran = project.run(&[]);
    ran.assert_says(
        "[sandbox] A write seems to have been denied (touch: cannot touch '../outside'",
    );
    assert_contains(&project.prompt("executor-1"), "can allow it with `--writable DIR`");
    assert_contains(&project.prompt("planner-2"), "denied the executor a write");
    assert_contains(&project.lh(&["log"]).stdout, "`--writable DIR`");
}

#[test]
fn a_rollback_restores_a_tracked_file_that_an_ignore_rule_matches() {
    let project = Project::new(
        "executor-1) echo broken > dist/lib.js; rm settings.local; touch tests/new ;;",
    );
    project.sh("git init -q; mkdir dist tests; printf 'dist\\n*.local\\n' > .gitignore
        echo good > dist/lib.js; touch settings.local tests/old; git add -f .; git commit -qm start");
    project.run(&["--protect", "tests"]).assert_says("Rolling back");
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn protection_passes_over_dependencies_and_litter_and_nothing_else() {
    let cases = [
        ("*.test.js", "node_modules/left-pad/index.test.js", true),
        ("tests", ".venv/lib/python3.11/site-packages/numpy/tests/test_a.py", true),
        ("tests", "tests/.DS_Store", true),
        ("tests", "tests/__pycache__/test_a.cpython-311.pyc", true),
        ("tests", "tests/.pytest_cache/v/cache/lastfailed", true),
        ("tests", "tests/conftest.py", false),
        ("*.test.js", "src/new.test.js", false),
    ];
    for (glob, path, stands) in cases {
        let project =
            Project::new(&format!("executor-1) mkdir -p $(dirname {path}); touch {path} ;;"));
        project.sh("mkdir tests; touch tests/a.test.js; printf 'node_modules\\nconftest.py\\n' > .gitignore");
        let ran = project.run(&["--protect", glob]);
        assert_eq!(ran.stderr.contains("Rolling back"), !stands, "{path}: {}", ran.stderr);
        assert_eq!(project.read(path).is_some(), stands, "{path}");
    }
}

#[test]
fn a_fixture_that_only_has_a_litters_name_stays_protected() {
    for (name, stands) in [("desktop.ini", false), ("._data", false), (".DS_Store", true)] {
        let project = Project::new(&format!("executor-1) echo new > tests/{name} ;;"));
        project.write(&format!("tests/{name}"), "old");
        project.run(&["--protect", "tests"]);
        assert_eq!(project.read(&format!("tests/{name}")).unwrap() != "old", stands, "{name}");
    }
}
