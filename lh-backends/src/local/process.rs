//! The handle on a running command, and the record of those that were dropped.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lh_core::descriptors::Loan;
use lh_core::{Error, Exit, Process, Result, RunId, Sweep};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::watch;

use super::Local;
use super::filter::{Filter, Filtered};
use super::group::NotedFolder;
use super::marker::Marker;
use super::notes::Note;
use super::overlay::layers::Layers;
use super::supervisor::{ControlSocket, Supervision, Watcher};

/// Holds a command's exit once nothing is left of it.
type Ending = watch::Receiver<Option<Exit>>;

/// What lasts as long as any process of a command does.
pub(super) struct Belongings {
    pub(super) marker: Marker,
    pub(super) temp: Arc<NotedFolder>,
    pub(super) layers: Option<Arc<Layers>>,
    pub(super) note: Option<Note>,
    pub(super) loan: Loan,
}

pub(super) struct LocalProcess {
    stdin: Option<Sender>,
    stdout: Option<Filtered<Receiver>>,
    stderr: Option<Filtered<Receiver>>,
    control: ControlSocket,
    ending: Ending,
    run: Option<RunId>,
    dropped: Dropped,
}

impl LocalProcess {
    pub(super) fn watch(
        local: &Local,
        run: Option<&RunId>,
        (supervision, control): (Supervision, ControlSocket),
        (stdin, stdout, stderr): (PipeWriter, PipeReader, PipeReader),
        watcher: Watcher,
        belongings: Belongings,
        redactor: Filter,
    ) -> io::Result<Self> {
        let ((ended, ending), spares) = (watch::channel(None), local.spares.clone());
        watcher.begin(Box::new(move || {
            let Belongings { marker, temp, layers, note, loan } = belongings;
            let (exit, free) = supervision.wait(&marker);
            drop((temp, layers, loan));
            let idle_watch = free.and_then(|supervisor| spares.keep(supervisor, note));
            drop(spares);
            ended.send_replace(Some(exit));
            idle_watch
        }))?;
        let reader = |pipe: PipeReader| Receiver::from_owned_fd_unchecked(unblocked(pipe)?);
        Ok(Self {
            stdin: Some(Sender::from_owned_fd_unchecked(unblocked(stdin)?)?),
            stdout: Some(Filtered::new(reader(stdout)?, redactor.clone())),
            stderr: Some(Filtered::new(reader(stderr)?, redactor)),
            control,
            ending,
            run: run.cloned(),
            dropped: local.dropped.clone(),
        })
    }
}

fn unblocked(pipe: impl Into<OwnedFd>) -> io::Result<OwnedFd> {
    let pipe = pipe.into();
    rustix::io::ioctl_fionbio(&pipe, true)?;
    Ok(pipe)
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
        self.control.release();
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
