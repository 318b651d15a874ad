//! The one thread that writes. Whatever is queued when it is free shares a commit.

use std::path::Path;
use std::sync::{Arc, mpsc};

use lh_core::{Error, Result};
use rusqlite::Connection;
use tokio::sync::oneshot;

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
    jobs: mpsc::Sender<Job>,
}

impl Writer {
    /// The thread ends when the writer is dropped and its queue is done, and closes `readers` too.
    pub(super) fn start(
        connection: Connection,
        path: &Path,
        readers: Arc<Readers>,
    ) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let writer = Self { path: path.into(), jobs };
        let path = writer.path.clone();
        std::thread::Builder::new().name("lh-sqlite".to_owned()).spawn(move || {
            while let Ok(first) = queue.recv() {
                let jobs = std::iter::once(first).chain(queue.try_iter());
                commit(&connection, &path, jobs.take(MAX_JOBS_PER_COMMIT));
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
}

fn commit(connection: &Connection, path: &Path, jobs: impl Iterator<Item = Job>) {
    let explain = |failure: SqliteFailure| failure.explain(path);
    let mut state = execute(connection, "BEGIN IMMEDIATE").map_err(explain);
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
    replies.into_iter().for_each(|reply| reply(committed.clone()));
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
