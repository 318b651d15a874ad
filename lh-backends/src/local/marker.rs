//! Finds a command's descendants by a variable that they inherit, where no supervisor could.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lh_core::RunId;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::supervisor::{GRACE, PATIENCE, Tracking};

const POLL: Duration = Duration::from_millis(20);
const PS_WITH_VARIABLES: &str = if cfg!(target_os = "macos") { "-axwwE" } else { "axwwe" };

/// Names one command. Like a run's id, it is random and safe as a file name.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Marker(RunId);

impl Marker {
    pub(super) fn random() -> Self {
        Self(RunId::random())
    }

    /// The id is in the name, so that the commands of a nested harness carry both markers.
    pub(super) fn variable(&self) -> (String, &'static str) {
        (format!("LH_COMMAND_{self}"), "1")
    }

    /// Ends every process that carries the marker, and blocks until they are gone.
    pub(super) fn end_carriers(&self, tracking: Tracking) {
        let (name, value) = self.variable();
        let entry = format!("{name}={value}");
        let began = Instant::now();
        let mut signal = Some(Signal::TERM);
        while signal_carriers(&entry, signal, tracking) > 0 {
            if began.elapsed() > GRACE + PATIENCE {
                tracing::warn!(variable = name, "processes with this variable could not be ended");
                return;
            }
            std::thread::sleep(POLL);
            signal = (began.elapsed() > GRACE).then_some(Signal::KILL);
        }
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Sends `signal`, if any, to the processes that have `entry` now, and counts them.
fn signal_carriers(entry: &str, signal: Option<Signal>, tracking: Tracking) -> usize {
    let listed = (tracking == Tracking::Portable).then(|| listed_by_ps(entry)).flatten();
    let Some(pids) = listed else { return signal_through_proc(entry, signal) };
    if let Some(signal) = signal {
        pids.iter().for_each(|pid| _ = kill_process(*pid, signal));
    }
    pids.len()
}

fn listed_by_ps(entry: &str) -> Option<Vec<Pid>> {
    let mut ps = Command::new("/bin/ps");
    ps.args([PS_WITH_VARIABLES, "-o", "pid=", "-o", "command="]).env_clear().stdin(Stdio::null());
    let output = ps.output().ok().filter(|output| output.status.success())?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let carriers = listing.lines().filter(|line| line.contains(entry));
    Some(carriers.filter_map(|line| parse_pid(line.split_whitespace().next()?)).collect())
}

#[cfg(target_os = "linux")]
fn signal_through_proc(entry: &str, signal: Option<Signal>) -> usize {
    use rustix::process::{PidfdFlags, pidfd_open, pidfd_send_signal};

    let carries = |pid: &Pid| {
        let variables = std::fs::read(format!("/proc/{}/environ", pid.as_raw_pid()));
        variables.is_ok_and(|all| all.split(|byte| *byte == 0).any(|one| one == entry.as_bytes()))
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?));
    let mut count = 0;
    for pid in pids.filter(carries) {
        count += 1;
        // A descriptor names one process for good, so what is checked again is what is signalled.
        let process = pidfd_open(pid, PidfdFlags::empty());
        if let Some(signal) = signal.filter(|_| carries(&pid)) {
            let _ = match process {
                Ok(process) => pidfd_send_signal(process, signal),
                Err(_) => kill_process(pid, signal),
            };
        }
    }
    count
}

#[cfg(not(target_os = "linux"))]
fn signal_through_proc(_entry: &str, _signal: Option<Signal>) -> usize {
    tracing::warn!("`ps` failed, so processes that left their group cannot be found");
    0
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|pid| *pid > 1)?)
}
