//! What a command leaves behind when its host dies. The host is this program, run again.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use lh_backends::local::Local;
use lh_core::{Environment, Exit, Output, RunId, Sweep};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::signal::unix::{SignalKind, signal};

use super::workers::{ALL, MISSED, Workers, eventually};
use super::{executor, local, run};

const HOST_FOLDER: &str = "TEST_HOST_FOLDER";
const WORK: &str = r#"printf %s $PPID > supervisor; printf %s "$TMPDIR" > temporary; "#;

fn host_folder() -> Option<PathBuf> {
    std::env::var_os(HOST_FOLDER).map(PathBuf::from)
}

/// Runs the calling test again, alone and in its own process group, with a [`host_folder`].
fn start_host(folder: &Path) -> Child {
    std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env(HOST_FOLDER, folder)
        .process_group(0)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

fn the_run() -> RunId {
    "the-run".parse().unwrap()
}

/// A host whose executor is writing.
struct Scene {
    workers: Workers,
    host: Child,
    local: Local,
}

impl Scene {
    async fn new(local: Local) -> Self {
        if let Some(folder) = host_folder() {
            let script = format!("{WORK}{}", Workers::script("sleep 600"));
            let command = executor(&folder, &script).with_run(the_run());
            let local = local.with_state_folder(folder.join("state"));
            // The command's note is then written over a longer one.
            let earlier = executor(&folder, "true").with_run("an-earlier-run".parse().unwrap());
            assert!(local.run(earlier).await.unwrap().is_success());
            let output = local.run(command).await;
            panic!("the host outlived its command: {output:?}");
        }
        let workers = Workers::new();
        let local = local.with_state_folder(workers.folder().join("state"));
        let scene = Self { host: start_host(workers.folder()), workers, local };
        scene.workers.started().await;
        scene
    }

    fn kill_host(&mut self) {
        self.host.kill().unwrap();
        self.host.wait().unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.workers.folder().join(name)).unwrap()
    }

    async fn sweep(&self, run: RunId, folder: Option<&Path>) {
        self.local.sweep(&Sweep::at_start(&run, folder)).await.unwrap();
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        self.kill_host();
    }
}

#[tokio::test]
async fn a_killed_host_takes_its_commands_with_it() {
    let mut scene = Scene::new(local()).await;
    scene.kill_host();
    let left: &[&str] = if MISSED.is_empty() { &[] } else { &["detached", "hidden"] };
    eventually(|| scene.workers.alive() == left).await;
    scene.sweep(the_run(), None).await;
}

#[tokio::test]
async fn nothing_is_writing_once_a_resume_has_swept() {
    let mut scene = Scene::new(local()).await;
    scene.sweep(the_run(), Some(scene.workers.folder())).await;
    assert_eq!(scene.workers.alive(), ALL, "a live owner's commands are left alone");

    scene.kill_host();
    scene.sweep(the_run(), None).await;
    assert_eq!(scene.workers.alive(), MISSED);
    assert!(!fs::exists(scene.read("temporary")).unwrap());
    assert_eq!(fs::read_dir(scene.workers.folder().join("state")).unwrap().count(), 0);
}

#[tokio::test]
async fn portable_tracking_ends_the_group_at_once_and_the_rest_at_the_next_start() {
    let mut scene = Scene::new(local().with_portable_tracking()).await;
    scene.kill_host();
    eventually(|| scene.workers.alive() == ["detached", "hidden"]).await;
    scene.sweep(RunId::random(), Some(Path::new("/elsewhere"))).await;
    assert_eq!(scene.workers.alive(), ["detached", "hidden"], "another workspace's are left alone");

    scene.sweep(RunId::random(), Some(scene.workers.folder())).await;
    eventually(|| scene.workers.alive() == ["hidden"]).await;
}

#[tokio::test]
async fn a_stale_note_ends_what_carries_its_marker_and_nothing_else() {
    let mut scene = Scene::new(local()).await;
    let bystanders = Workers::new();
    let mut other =
        local().spawn(executor(bystanders.folder(), &Workers::script("cat"))).await.unwrap();
    bystanders.started().await;
    fs::write(scene.workers.folder().join("state/torn.command"), "{\"mark").unwrap();

    // Stopped first, so that it cannot clear up between the two deaths.
    kill_process(Pid::from_child(&scene.host), Signal::STOP).unwrap();
    let supervisor = Pid::from_raw(scene.read("supervisor").parse().unwrap()).unwrap();
    kill_process(supervisor, Signal::KILL).unwrap();
    scene.kill_host();

    scene.sweep(the_run(), None).await;
    eventually(|| scene.workers.alive() == ["cleared", "hidden"]).await;
    assert_eq!(bystanders.alive(), ALL);
    other.stop().await.unwrap();
}

#[tokio::test]
async fn commands_in_a_row_share_a_note_that_is_replaced_if_lost_and_removed_at_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let state = folder.path().join("state");
    let local = local().with_state_folder(&state);
    let notes = async || local.run(executor(folder.path(), "ls state")).await.unwrap();
    let first = notes().await;
    assert_eq!(first.stdout().lines().count(), 2);
    assert_eq!(notes().await, first);

    fs::remove_dir_all(&state).unwrap();
    assert_eq!(notes().await.stdout().lines().count(), 2);
    drop(local);
    assert_eq!(fs::read_dir(state).unwrap().count(), 0);
}

#[tokio::test]
async fn ctrl_c_reaches_the_host_and_not_its_commands() {
    if let Some(folder) = host_folder() {
        let mut interrupts = signal(SignalKind::interrupt()).unwrap();
        let script = "touch started; until [ -e interrupted ]; do sleep 1; done; echo untouched";
        let (output, ()) = tokio::join!(run(executor(&folder, script)), async {
            interrupts.recv().await;
            fs::write(folder.join("interrupted"), "").unwrap();
        });
        return assert_eq!(output, Output::new(Exit::Code(0), "untouched\n", ""));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut host = start_host(folder.path());
    eventually(|| folder.path().join("started").exists()).await;
    kill_process_group(Pid::from_child(&host), Signal::INT).unwrap();
    assert!(host.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn memory_stays_flat_while_an_agent_prints_200_mb() {
    use lh_core::testing::Fixture;
    use lh_core::{Agent, Episode, Role};

    if let Some(folder) = host_folder() {
        let flood = "dd if=/dev/zero bs=1000000 count=200 2>/dev/null; echo end";
        assert!(run(executor(&folder, flood)).await.stdout().ends_with("end\n"));
        let fixture = Fixture::new("goal").folder(&folder).environment(local());
        let episode = Episode::new(fixture.call(Role::Executor), "Work.", "Now.");
        let reply = lh_backends::cli::CommandAgent::new(flood).run(&episode).await;
        assert!(reply.unwrap().ends_with("end\n"));
        return fs::write(folder.join("status"), fs::read("/proc/self/status").unwrap()).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    assert!(start_host(folder.path()).wait().unwrap().success());
    let status = fs::read_to_string(folder.path().join("status")).unwrap();
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    assert!(peak.parse::<u32>().unwrap() < 100_000, "the peak was {peak} kB");
}
