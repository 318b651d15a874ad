//! One supervisor serving command after command.

use std::time::Duration;

use lh_backends::local::Local;
use lh_core::{Command, Environment, ErrorKind, Exit};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, test_kill_process, waitid,
};
use tempfile::tempdir;

use super::{executor, local, shell};

async fn printed(local: &Local, command: Command) -> String {
    let output = local.run(command).await.unwrap();
    assert_eq!(output.exit(), Exit::Code(0), "{}", output.stderr());
    output.stdout().trim().to_owned()
}

async fn supervisor(local: &Local) -> Pid {
    Pid::from_raw(printed(local, shell("echo $PPID")).await.parse().unwrap()).unwrap()
}

#[tokio::test]
async fn the_next_command_gets_the_same_supervisor_and_nothing_of_the_last_command() {
    for local in [local(), local().with_portable_tracking()] {
        let (one, other) = (tempdir().unwrap(), tempdir().unwrap());
        let state = "echo $PPID; umask; ls /dev/fd";
        let first =
            executor(one.path(), &format!("{state}; touch a; umask 777")).with_env("OWN", "1");
        let first = printed(&local, first).await;
        let second = executor(other.path(), &format!("{state}; touch b; echo ${{OWN-}}"));
        assert_eq!(printed(&local, second).await, first);
        assert!(other.path().join("b").exists());

        let trespass = executor(other.path(), "touch \"$0/c\"").with_args([one.path()]);
        assert_eq!(local.run(trespass).await.unwrap().is_success(), !local.confines(one.path()));
    }
}

#[tokio::test]
async fn a_waiting_supervisor_that_was_stopped_or_killed_costs_no_command() {
    let local = local();
    let first = supervisor(&local).await;
    kill_process(first, Signal::STOP).unwrap();
    assert_eq!(supervisor(&local).await, first);
    kill_process(first, Signal::KILL).unwrap();
    waitid(WaitId::Pid(first), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    assert_ne!(supervisor(&local).await, first);
}

#[tokio::test]
async fn a_supervisor_is_reaped_with_its_environment_or_after_a_wait() {
    let (kept, dropped) = (local(), local());
    let (waiting, ended) = (supervisor(&kept).await, supervisor(&dropped).await);
    drop(dropped);
    assert!(test_kill_process(ended).is_err());
    let is_gone = async {
        while test_kill_process(waiting).is_ok() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(2), is_gone).await.unwrap();
}

#[tokio::test]
async fn programs_are_found_and_refused_as_a_shell_would() {
    let (local, folder) = (local(), tempdir().unwrap());
    let make = "mkdir a b; echo 'echo no' > a/tool; echo 'echo $1' > b/tool; chmod +x b/tool";
    printed(&local, executor(folder.path(), make)).await;
    let tool = |path| Command::new("tool").with_folder(folder.path()).with_env("PATH", path);

    assert_eq!(printed(&local, tool("missing:a:b").with_args(["yes"])).await, "yes");
    let long = "x".repeat(100_000);
    assert_eq!(printed(&local, tool("b").with_args([&long, &long, &long])).await, long);
    for (command, kind, cause) in [
        (tool("a"), ErrorKind::Invalid, "Make it executable"),
        (tool("missing"), ErrorKind::Invalid, "Install it"),
        (tool("b").with_args(["a\0b"]), ErrorKind::Other, "nul byte"),
        (tool("b").with_args([long.repeat(100)]), ErrorKind::Other, "Put long text in a file"),
    ] {
        let error = local.run(command).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_supervisor_holds_none_of_the_hosts_heap() {
    let heap = std::hint::black_box(vec![1u8; 200 << 20]);
    let line = printed(&local(), shell("grep RssAnon /proc/$PPID/status")).await;
    let kilobytes: u32 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kilobytes < 10_000, "{line}");
    drop(heap);
}
