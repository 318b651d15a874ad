//! What a command leaves behind while its host lives.

use std::fs::File;
use std::process::Stdio;

use lh_core::{Command, Environment, Exit, Output, RunId, Sweep};
use tempfile::tempdir;

use super::workers::{ALL, MISSED, Workers, eventually};
use super::{executor, local, run, shell};

#[tokio::test]
async fn no_descendant_outlives_its_command() {
    let workers = Workers::new();
    let output = run(executor(workers.folder(), &Workers::script("echo done"))).await;
    assert_eq!(output, Output::new(Exit::Code(0), "done\n", ""));
    assert_eq!(workers.alive(), MISSED);
}

#[tokio::test]
async fn portable_tracking_misses_only_what_left_its_group_and_cleared_its_variables() {
    let workers = Workers::new();
    let command = executor(workers.folder(), &Workers::script("echo done"));
    let output = local().with_portable_tracking().run(command).await;
    assert_eq!(output, Ok(Output::new(Exit::Code(0), "done\n", "")));
    eventually(|| workers.alive() == ["hidden"]).await;
}

#[tokio::test]
async fn a_sweep_waits_for_a_dropped_call_and_spares_a_live_process() {
    let (local, run) = (local(), RunId::random());
    let (dropped, kept) = (Workers::new(), Workers::new());
    let command = |workers: &Workers| {
        executor(workers.folder(), &Workers::script("sleep 600")).with_run(run.clone())
    };
    let mut service = local.spawn(command(&kept)).await.unwrap();
    tokio::select! {
        output = local.run(command(&dropped)) => panic!("it ended: {output:?}"),
        () = dropped.started() => kept.started().await,
    }
    local.clone().sweep(&Sweep::after_call(&run)).await.unwrap();
    assert_eq!((&*dropped.alive(), &*kept.alive()), (MISSED, &ALL[..]));
    service.stop().await.unwrap();
    assert_eq!(kept.alive(), MISSED);
}

#[tokio::test]
async fn a_dropped_process_is_ended_without_a_sweep() {
    let workers = Workers::new();
    let process = local().spawn(executor(workers.folder(), &Workers::script("sleep 600"))).await;
    workers.started().await;
    drop(process);
    eventually(|| workers.alive() == MISSED).await;
}

#[tokio::test]
async fn a_command_that_ignores_sigterm_is_asked_once_and_then_killed() {
    let script =
        "trap 'echo TERM >> signals' TERM; touch started; while :; do sleep 1 & wait; done";
    for local in [local(), local().with_portable_tracking()] {
        let folder = tempdir().unwrap();
        let mut process = local.spawn(executor(folder.path(), script)).await.unwrap();
        eventually(|| folder.path().join("started").exists()).await;
        assert_eq!(process.stop().await, Ok(Exit::Signal(9)));
        assert_eq!(std::fs::read_to_string(folder.path().join("signals")).unwrap(), "TERM\n");
    }
}

#[tokio::test]
async fn the_marker_finds_the_descendants_of_a_killed_supervisor() {
    let workers = Workers::new();
    let command = executor(workers.folder(), &Workers::script("kill -KILL $PPID; sleep 600"));
    assert_eq!(run(command).await.exit(), Exit::Signal(9));
    eventually(|| workers.alive() == ["cleared", "hidden"]).await;
}

#[tokio::test]
async fn a_supervisor_outlasts_any_other_signal() {
    let output =
        run(shell("for name in TERM INT HUP STOP; do kill -$name $PPID; done; exit 7")).await;
    assert_eq!(output.exit(), Exit::Code(7));
}

#[tokio::test]
async fn the_hosts_own_children_are_neither_ended_nor_reaped() {
    let mut living = std::process::Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut ended = std::process::Command::new("sh").args(["-c", "exit 5"]).spawn().unwrap();
    for local in [local(), local().with_portable_tracking()] {
        assert!(local.run(shell("sleep 600 &")).await.unwrap().is_success());
        local.sweep(&Sweep::at_start(&RunId::random(), None)).await.unwrap();
    }
    assert_eq!(living.try_wait().unwrap(), None);
    assert_eq!((living.wait().unwrap().code(), ended.wait().unwrap().code()), (Some(0), Some(5)));
    #[cfg(target_os = "linux")]
    assert_eq!(rustix::process::child_subreaper(), Ok(None));
}

#[tokio::test]
async fn a_running_command_holds_none_of_the_hosts_locks() {
    for local in [local(), local().with_portable_tracking()] {
        let folder = tempdir().unwrap();
        let lock = File::create(folder.path().join("lock")).unwrap();
        lock.lock().unwrap();
        let mut process = local.spawn(Command::new("cat")).await.unwrap();
        drop(lock);
        eventually(|| File::open(folder.path().join("lock")).unwrap().try_lock().is_ok()).await;
        assert_eq!(process.stop().await, Ok(Exit::Signal(15)));
    }
}
