//! The one connection that writes. Whatever is queued when its thread is free shares a commit.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use lh_core::{Error, Result};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::database::PATIENCE;
use super::failure::{Fallible, SqliteFailure};
use super::readers::Readers;

/// Keeps a busy process from holding the file's write lock for long.
const MAX_JOBS_PER_COMMIT: usize = 256;

/// Does its work in the open transaction, or learns why there is none.
type Job = Box<dyn FnOnce(Result<&Connection>) -> Reply + Send>;
/// Answers a job's caller, once the fate of the commit is known.
type Reply = Box<dyn FnOnce(Result<()>)>;

pub(super) struct Writer {
    path: Arc<Path>,
    // Dropped before `jobs`, so that the thread is the one to close the connection.
    shared: Arc<Mutex<SharedConnection>>,
    jobs: mpsc::Sender<Job>,
}

/// The writer's thread and its callers take turns with it.
struct SharedConnection {
    connection: Connection,
    /// Unknown after a change of mode has failed.
    mode: Option<Mode>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Waits for other processes, syncs each commit, and folds a long log into the file.
    Patient,
    /// Does none of that, and so can be used on the runtime. The log is still written in order, so
    /// a power cut loses only its end, and the next sync covers all of it.
    Quick,
}

impl SharedConnection {
    fn in_mode(&mut self, mode: Mode) -> Fallible<&Connection> {
        if self.mode != Some(mode) {
            self.mode = None;
            let (patience, settings) = match mode {
                Mode::Patient => {
                    (PATIENCE, "PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=1000")
                }
                Mode::Quick => {
                    (Duration::ZERO, "PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=0")
                }
            };
            self.connection.busy_timeout(patience)?;
            self.connection.execute_batch(settings)?;
            self.mode = Some(mode);
        }
        Ok(&self.connection)
    }
}

impl Writer {
    /// The thread ends when the writer is dropped and its queue is done, and closes `readers` too.
    pub(super) fn start(
        connection: Connection,
        path: &Path,
        readers: Arc<Readers>,
    ) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let shared = Arc::new(Mutex::new(SharedConnection { connection, mode: None }));
        let writer = Self { path: path.into(), shared: shared.clone(), jobs };
        let path = writer.path.clone();
        std::thread::Builder::new().name("lh-sqlite".to_owned()).spawn(move || {
            while let Ok(first) = queue.recv() {
                let jobs = std::iter::once(first).chain(queue.try_iter());
                let mut shared = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let (replies, outcome) = commit(&mut shared, &path, jobs.take(MAX_JOBS_PER_COMMIT));
                // A caller who wakes should find the connection free.
                drop(shared);
                for reply in replies {
                    reply(outcome.clone());
                }
            }
            drop(readers);
        })?;
        Ok(writer)
    }

    /// Does all of `work` or none, and returns once it is durable. Dropping the future does not
    /// take the work off the queue.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Fallible<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = oneshot::channel();
        let path = self.path.clone();
        let job: Job = Box::new(move |connection| {
            let result = connection.and_then(|connection| {
                in_savepoint(connection, work).map_err(|failure| failure.explain(&path))
            });
            Box::new(move |committed| {
                // Sending fails only when the caller has gone.
                let _ = sender.send(result.and_then(|value| committed.map(|()| value)));
            })
        });
        let stopped = || Error::other("the store's writer has stopped: open the store again");
        self.jobs.send(job).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }

    /// Runs a query of a few pages on this thread, which is far quicker than a trip to another.
    /// It gives `None` rather than wait or fail.
    pub(super) fn glance<T>(&self, query: impl FnOnce(&Connection) -> Fallible<T>) -> Option<T> {
        let mut shared = self.shared.try_lock().ok()?;
        shared.in_mode(Mode::Quick).and_then(query).ok()
    }

    /// Commits a small write on this thread, with no sync, and tells whether it did. If it would
    /// have to wait, or it fails, then nothing is written.
    pub(super) fn try_write_unsynced(
        &self,
        work: impl FnOnce(&Connection) -> Fallible<()>,
    ) -> bool {
        let transaction = |connection: &Connection| {
            execute(connection, "BEGIN IMMEDIATE")?;
            let outcome = work(connection).and_then(|()| execute(connection, "COMMIT"));
            abandon(connection);
            outcome
        };
        self.glance(transaction).is_some()
    }
}

/// Gives the jobs' replies, and the fate of their commit.
fn commit(
    shared: &mut SharedConnection,
    path: &Path,
    jobs: impl Iterator<Item = Job>,
) -> (Vec<Reply>, Result<()>) {
    let explain = |failure: SqliteFailure| failure.explain(path);
    let begun = shared.in_mode(Mode::Patient).and_then(|it| execute(it, "BEGIN IMMEDIATE"));
    let connection = &shared.connection;
    let mut state = begun.map_err(explain);
    let mut replies = Vec::new();
    for job in jobs {
        replies.push(job(state.clone().map(|()| connection)));
        if state.is_ok() && connection.is_autocommit() {
            // The jobs so far went with the transaction. The rest wait for the next one.
            state = Err(explain(SqliteFailure::RolledBack));
            break;
        }
    }
    let committed = state.and_then(|()| execute(connection, "COMMIT").map_err(explain));
    abandon(connection);
    (replies, committed)
}

fn in_savepoint<T>(
    connection: &Connection,
    work: impl FnOnce(&Connection) -> Fallible<T>,
) -> Fallible<T> {
    execute(connection, "SAVEPOINT job")?;
    let result = work(connection).and_then(|value| {
        execute(connection, "RELEASE job")?;
        Ok(value)
    });
    if result.is_err() && connection.execute_batch("ROLLBACK TO job; RELEASE job").is_err() {
        abandon(connection);
    }
    result
}

fn abandon(connection: &Connection) {
    if !connection.is_autocommit() {
        // If this fails too, so does the next `BEGIN`, which reports it.
        let _ = execute(connection, "ROLLBACK");
    }
}

fn execute(connection: &Connection, sql: &str) -> Fallible<()> {
    connection.prepare_cached(sql)?.execute([])?;
    Ok(())
}
