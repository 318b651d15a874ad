//! Where each role can write.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use lh_backends::local::{DENIED_WRITE_PREFIX, Local, Sandbox};
use lh_core::{Access, Command, Environment, ErrorKind, Exit, Output};
use tempfile::{TempDir, tempdir};

use super::{executor, local, local_with, shell};
use crate::skip::skip;

/// A folder that holds the workspace, `work`, and whatever is outside it.
struct Machine(TempDir);

impl Machine {
    fn new(folders: &[&str]) -> Self {
        let machine = Self(tempdir().unwrap());
        for folder in ["work"].iter().chain(folders) {
            fs::create_dir_all(machine.path(folder)).unwrap();
        }
        machine
    }

    /// As `new`, or nothing if this kernel cannot confine.
    fn confining(folders: &[&str]) -> Option<Self> {
        let machine = Self::new(folders);
        let confines = local().confines(&machine.path("work"));
        if !confines {
            skip("this kernel's Landlock is missing or too old");
        }
        confines.then_some(machine)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, access: Access, script: &str) -> Command {
        executor(&self.path("work"), script).with_access(access)
    }

    /// Those of `folders` in which a command can create a file.
    async fn writable(&self, local: &Local, access: Access, folders: &[&str]) -> Vec<String> {
        let script = r#"for it; do (echo > "../$it/probe") 2>/dev/null && echo "$it"; done"#;
        let output = local.run(self.command(access, script).with_args(["sh"]).with_args(folders));
        output.await.unwrap().stdout().lines().map(str::to_owned).collect()
    }
}

#[tokio::test]
async fn each_role_writes_only_where_it_may() {
    let folders = ["work", "work/target", "work/src", "work/link", "named", "cache", "other", ".."];
    let Some(machine) = Machine::confining(&["work/target", "work/src", "other"]) else { return };
    fs::write(machine.path("work/target/CACHEDIR.TAG"), "").unwrap();
    fs::write(machine.path("other/CACHEDIR.TAG"), "").unwrap();
    symlink("../other", machine.path("work/link")).unwrap();
    let local =
        local().with_writable(machine.path("named")).with_build_cache(machine.path("cache"));

    let judged = machine.writable(&local, Access::ReadOnly, &folders).await;
    assert_eq!(judged, ["work/target", "named", "cache"]);
    let executed = machine.writable(&local, Access::ReadWrite, &folders).await;
    assert_eq!(executed, ["work", "work/target", "work/src", "named", "cache"]);
    let unconfined =
        machine.writable(&local.without_sandbox(), Access::ReadOnly, &folders[..7]).await;
    assert_eq!(unconfined, folders[..7]);
}

#[tokio::test]
async fn a_judge_reads_a_file_and_cannot_change_it_in_any_way() {
    let Some(machine) = Machine::confining(&[]) else { return };
    fs::write(machine.path("work/file"), "kept").unwrap();
    let script = r#"exec 2>/dev/null; (echo x >> file); (: > file); rm -f file; mv file moved
        mv file "$TMPDIR/moved"; ln file "$TMPDIR/hard" && echo x > "$TMPDIR/hard"
        ln -s "$PWD/file" "$TMPDIR/soft" && (echo x > "$TMPDIR/soft")
        echo 'int truncate(const char *, long); int main(void) { return truncate("file", 0); }' |
            cc -x c -o "$TMPDIR/cut" - && ! "$TMPDIR/cut" && mkdir new || ls; cat file"#;
    let output = local().run(machine.command(Access::ReadOnly, script)).await;
    assert_eq!(output, Ok(Output::new(Exit::Code(0), "file\nkept", "")));
}

#[tokio::test]
async fn links_renames_and_truncation_work_between_writable_folders() {
    let Some(machine) = Machine::confining(&["work/a", "own"]) else { return };
    // A hard link needs the same right as a rename, and `ln` never falls back to copying.
    let script = r#"echo old > "$TMPDIR/file" && ln "$TMPDIR/file" a/file && ln a/file ../own/file &&
        mv a/file file && echo new > file && cat ../own/file > /dev/stdout 2> /dev/null"#;
    let command = machine.command(Access::ReadWrite, script).with_writable(machine.path("own"));
    assert_eq!(local().run(command).await, Ok(Output::new(Exit::Code(0), "new\n", "")));
}

#[tokio::test]
async fn package_caches_are_open_to_executors_and_programs_and_settings_are_not() {
    let closed = ["home", "home/.cache", "home/.cargo", "home/.cargo/bin"];
    let open = ["home/.cargo/registry", "home/.cache/uv", "moved"];
    let Some(machine) = Machine::confining(&[&closed[..], &["bin", "moved"]].concat()) else {
        return;
    };
    for installed in ["bin/cargo", "bin/uv"] {
        fs::write(machine.path(installed), "").unwrap();
    }
    let [home, bin, moved] =
        ["home", "bin", "moved"].map(|it| machine.path(it).display().to_string());
    let path = format!("{}:{bin}", std::env::var("PATH").unwrap());
    let local = local_with(&[("HOME", &home), ("PATH", &path), ("PIP_CACHE_DIR", &moved)]);

    let all = [&closed[..], &open].concat();
    assert_eq!(machine.writable(&local, Access::ReadWrite, &all).await, open);
    assert_eq!(machine.writable(&local, Access::ReadOnly, &all).await, [""; 0]);
    let lock = machine.command(Access::ReadWrite, ": >> ~/.cargo/.package-cache");
    assert!(local.run(lock).await.unwrap().is_success());
}

#[tokio::test]
async fn a_named_folder_that_becomes_a_link_opens_nothing() {
    let Some(machine) = Machine::confining(&["work/build", "state"]) else { return };
    let local = local().with_build_cache(machine.path("work/build"));
    let swap = machine.command(Access::ReadWrite, "rmdir build && ln -s ../state build");
    assert!(local.run(swap).await.unwrap().is_success());
    assert_eq!(machine.writable(&local, Access::ReadWrite, &["state", "work"]).await, ["work"]);
}

#[tokio::test]
async fn a_cache_may_be_the_users_link_but_not_one_that_a_command_could_have_made() {
    let Some(machine) = Machine::confining(&["home/go/pkg", "disk", "state"]) else { return };
    symlink("../disk", machine.path("home/.npm")).unwrap();
    symlink("../../../state", machine.path("home/go/pkg/mod")).unwrap();
    let local = local_with(&[("HOME", machine.path("home").to_str().unwrap())]);
    assert_eq!(machine.writable(&local, Access::ReadWrite, &["disk", "state"]).await, ["disk"]);
}

#[tokio::test]
async fn a_denied_write_names_the_flags_that_allow_it() {
    let Some(machine) = Machine::confining(&[]) else { return };
    let hints = async |local: Local, script| {
        let output = local.run(machine.command(Access::ReadWrite, script)).await.unwrap();
        let hints = output.stderr().lines().filter(|line| line.starts_with(DENIED_WRITE_PREFIX));
        hints.filter(|line| line.contains("`--writable DIR` or `--no-sandbox`")).count()
    };
    assert_eq!(hints(local(), "touch ../a ../b; printf unended >&2").await, 1);
    assert_eq!(hints(local(), "touch ../a 2>&1").await, 1);
    assert_eq!(hints(local(), "echo 'the log says: Permission denied'").await, 0);
    assert_eq!(hints(local(), "touch script; ./script").await, 0);
    assert_eq!(hints(local(), "echo 'spawn /x/rg EACCES' >&2").await, 0);
    assert_eq!(hints(local().without_sandbox(), "echo Permission denied >&2; false").await, 0);
}

#[tokio::test]
async fn a_writable_path_that_is_missing_is_named() {
    let Some(machine) = Machine::confining(&[]) else { return };
    let error = local().run(shell("true").with_writable(machine.path("absent"))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("absent"), "{error}");
}

#[test]
fn judges_count_as_confined_only_if_nothing_opens_the_workspace() {
    let Some(machine) = Machine::confining(&[]) else { return };
    symlink("work", machine.path("alias")).unwrap();
    let confines = |local: Local| local.confines(&machine.path("work"));
    let writable = ["work", "work/out", ".", "alias", "workshop"];
    let confined = writable.map(|name| confines(local().with_writable(machine.path(name))));
    assert_eq!(confined, [false, false, false, false, true]);
    let confined =
        ["work/build", "."].map(|name| confines(local().with_build_cache(machine.path(name))));
    assert_eq!(confined, [true, false]);
    assert!(!confines(local().without_sandbox()) && !local().confines(Path::new("/dev/shm/work")));
    assert_eq!(
        [local().sandbox(), local().without_sandbox().sandbox()],
        [Sandbox::Enforced, Sandbox::Off]
    );
}

#[test]
fn state_that_a_role_could_write_to_is_refused_naming_the_overlap() {
    let machine = Machine::new(&["safe"]);
    symlink("work/unmade", machine.path("into")).unwrap();
    symlink("../safe", machine.path("work/out")).unwrap();
    let local = local_with(&[("HOME", machine.path("home").to_str().unwrap())])
        .with_writable(machine.path("named/inner"))
        .with_build_cache(machine.path("cache"));
    let check = |state| local.check_out_of_reach(&machine.path(state), &machine.path("work"));
    for (state, overlap) in [
        ("work/.lh/state", "the workspace"),
        ("unmade/../work/state", "the workspace"),
        ("into/state", "the workspace"),
        ("work/out/state", "the workspace"),
        ("named", "the writable folder"),
        ("cache/state", "the build cache"),
        ("home/.npm/state", "the package cache"),
    ] {
        let error = check(state).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains(overlap), "{state}: {error}");
    }
    for state in ["work-state", "work/../safe", "home/.local/state/lh", "home/.cache/lh"] {
        assert_eq!(check(state), Ok(()));
    }
}
