//! `lh` on a file system that ignores case, which `scripts/test-real.sh case` makes with FUSE.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::project::*;
use crate::skip::skip;

/// Unmounts when it is dropped.
struct Mount(PathBuf, #[expect(dead_code, reason = "it serves the mount")] Running);

impl Mount {
    fn at(project: &Project, name: &str) -> Option<Self> {
        if fs::File::options().write(true).open("/dev/fuse").is_err() {
            skip("this machine has no FUSE");
            return None;
        }
        let (real, shown) = (project.beside(&format!("real-{}", name.len())), project.beside(name));
        fs::create_dir_all(real.join("ready")).unwrap();
        fs::create_dir_all(&shown).unwrap();
        let cache =
            PathBuf::from(std::env::var_os("LH_REAL").expect("run scripts/test-real.sh case"));
        let mut python = Command::new(cache.join("fuse/bin/python"));
        python.args(["-c", include_str!("helpers/ignore_case.py")]).args([&real, &shown]);
        let mount = Self(shown.clone(), Running::of(&mut python));
        wait_until("the mount", || shown.join("READY").exists());
        fs::remove_dir(real.join("ready")).unwrap();
        Some(mount)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        Command::new("fusermount3").arg("-uz").arg(&self.0).status().unwrap();
    }
}

#[test]
#[ignore = "needs FUSE: run scripts/test-real.sh case"]
fn a_protected_name_cannot_be_reached_in_another_case() {
    for step in [
        "echo rigged >Conftest.py",
        "echo rigged >TESTS/A.txt",
        "mv tests/a.txt x; mv x tests/A.TXT",
        "mv tests x; mv x TESTS; touch TESTS/b",
    ] {
        let project = Project::new(&format!("executor-1) {step} ;;"));
        let Some(_mount) = Mount::at(&project, "work") else { return };
        project.write("tests/a.txt", "honest");
        let flags = ["--protect", "conftest.py", "--protect", "Tests/**"];
        let ran = project.run(&flags);
        ran.assert_says("The step changed protected paths")
            .assert_never_says("Tests/** matches nothing");
        assert_eq!(
            project.sh("find . -type f; cat tests/a.txt"),
            "./tests/a.txt\nhonest",
            "{step}"
        );
    }
}

#[test]
#[ignore = "needs FUSE: run scripts/test-real.sh case"]
fn a_rollback_undoes_a_change_of_case_and_loses_no_file() {
    let project = Project::new(
        "executor-1) mv src x; mv x SRC; mv SRC/a.txt x; mv x SRC/A.txt; rm b.txt; echo new >B.txt ;;",
    );
    let Some(_mount) = Mount::at(&project, "work") else { return };
    project.write("src/a.txt", "one\n");
    project.write("b.txt", "two\n");
    project.run(&[]).assert_ended("complete", 0);
    let listing = "find . -type f | sort; cat src/a.txt b.txt";
    assert_eq!(project.sh(listing), "./B.txt\n./SRC/A.txt\none\nnew\n");
    project.lh(&["restore", "--round", "0"]);
    assert_eq!(project.sh(listing), "./b.txt\n./src/a.txt\none\ntwo\n");
}

#[test]
#[ignore = "needs FUSE: run scripts/test-real.sh case"]
fn two_ids_that_differ_only_in_case_never_share_snapshots() {
    let project = Project::new("");
    project.run(&[]).assert_ended("complete", 0);
    project.sh("rm -r ../state/snapshots/runs");
    let Some(_mount) = Mount::at(&project, "state/snapshots/runs") else { return };
    project.run(&["--id", "night"]).assert_ended("complete", 0);
    project.run(&["--id", "Night"]).assert_refused("only in case");
    project.resume(&["night"]).assert_ended("complete", 0);
}
