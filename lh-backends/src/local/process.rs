//! The handle on a running command, and the record of those that were dropped.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lh_core::{Error, Exit, Process, Result, RunId, Sweep};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;

use super::filter::{Filter, Filtered};
use super::marker::Marker;
use super::notes::Note;
use super::scratch::Scratch;
use super::supervisor::{Leash, Supervisor};

/// Holds a command's exit once nothing is left of it.
type Ending = watch::Receiver<Option<Exit>>;

/// What lasts as long as any process of a command does.
pub(super) struct Belongings {
    pub(super) marker: Marker,
    pub(super) scratch: Scratch,
    pub(super) _note: Option<Note>,
}

pub(super) struct LocalProcess {
    stdin: Option<ChildStdin>,
    stdout: Option<Filtered<ChildStdout>>,
    stderr: Option<Filtered<ChildStderr>>,
    leash: Leash,
    ending: Ending,
    run: Option<RunId>,
    dropped: Dropped,
}

impl LocalProcess {
    pub(super) fn watch(
        (mut supervisor, leash): (Supervisor, Leash),
        belongings: Belongings,
        redactor: Filter,
        run: Option<RunId>,
        dropped: Dropped,
    ) -> io::Result<Self> {
        let (stdin, stdout, stderr) = supervisor.take_pipes();
        let (ended, ending) = watch::channel(None);
        // A thread, because the clearing up must outlive a dropped future and even its runtime.
        std::thread::Builder::new().name("lh-command".into()).spawn(move || {
            let exit = supervisor.wait(&belongings.marker);
            drop(belongings);
            ended.send_replace(Some(exit));
        })?;
        let stdout = stdout.map(ChildStdout::from_std).transpose()?;
        let stderr = stderr.map(ChildStderr::from_std).transpose()?;
        Ok(Self {
            stdin: stdin.map(ChildStdin::from_std).transpose()?,
            stdout: stdout.map(|pipe| Filtered::new(pipe, redactor.clone())),
            stderr: stderr.map(|pipe| Filtered::new(pipe, redactor)),
            leash,
            ending,
            run,
            dropped,
        })
    }
}

#[async_trait]
impl Process for LocalProcess {
    fn take_stdin(&mut self) -> Option<Box<dyn AsyncWrite + Send + Unpin>> {
        Some(Box::new(self.stdin.take()?))
    }

    fn take_stdout(&mut self) -> Option<Box<dyn AsyncRead + Send + Unpin>> {
        Some(Box::new(self.stdout.take()?))
    }

    fn take_stderr(&mut self) -> Option<Box<dyn AsyncRead + Send + Unpin>> {
        Some(Box::new(self.stderr.take()?))
    }

    async fn wait(&mut self) -> Result<Exit> {
        let exit = self.ending.wait_for(Option::is_some).await.ok().and_then(|exit| *exit);
        exit.ok_or_else(|| Error::other("the thread that watched the command has died"))
    }

    async fn stop(&mut self) -> Result<Exit> {
        self.leash.release();
        self.wait().await
    }
}

impl Drop for LocalProcess {
    fn drop(&mut self) {
        self.dropped.still_ending().push((self.run.take(), self.ending.clone()));
    }
}

/// The commands that were dropped, with their runs. Clones of an environment share it.
#[derive(Clone, Default)]
pub(super) struct Dropped(Arc<Mutex<Vec<Leftover>>>);

type Leftover = (Option<RunId>, Ending);

impl Dropped {
    pub(super) async fn wait(&self, sweep: &Sweep<'_>) {
        let leftovers = self.still_ending().clone();
        for (run, mut ending) in leftovers {
            if sweep.is_at_start() || run.is_none_or(|run| run == *sweep.run()) {
                let _ = ending.wait_for(Option::is_some).await;
            }
        }
    }

    fn still_ending(&self) -> MutexGuard<'_, Vec<Leftover>> {
        let mut leftovers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        leftovers.retain(|(_, ending)| ending.borrow().is_none());
        leftovers
    }
}
