//! A workspace with a program that leaves background writers, and the means to see them.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};

/// Each worker's name and arguments.
const KINDS: [(&str, &str); 4] = [
    ("plain", ""),
    ("cleared", "clear stubborn"),
    ("detached", "session stubborn"),
    ("hidden", "session clear stubborn"),
];

pub(super) const ALL: [&str; 4] = ["plain", "cleared", "detached", "hidden"];
/// What outlives its command under this system's usual tracking.
pub(super) const MISSED: &[&str] = if cfg!(target_os = "linux") { &[] } else { &["hidden"] };

pub(super) struct Workers(TempDir);

impl Workers {
    pub(super) fn new() -> Self {
        let folder = tempdir().unwrap();
        std::fs::write(folder.path().join("worker.c"), include_str!("worker.c")).unwrap();
        let mut cc = std::process::Command::new("cc");
        cc.args(["-o", "worker", "worker.c"]).current_dir(&folder);
        assert!(cc.status().unwrap().success());
        Self(folder)
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }

    /// A script that starts the workers, which keep its pipes open, and goes on to `then`.
    pub(super) fn script(then: &str) -> String {
        let starts = KINDS.map(|(name, words)| format!("./worker {name} {words} && "));
        format!("{}touch started; {then}", starts.concat())
    }

    pub(super) async fn started(&self) {
        eventually(|| self.folder().join("started").exists()).await;
    }

    /// The workers that still hold their locks.
    pub(super) fn alive(&self) -> Vec<&'static str> {
        let file = |name| File::open(self.folder().join(name)).unwrap();
        ALL.into_iter().filter(|name| file(*name).try_lock_shared().is_err()).collect()
    }
}

pub(super) async fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
