//! Advice that one run leaves for the next, in SQLite with full-text search.

mod terms;

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lh_core::{Error, ErrorKind, Result, RunId, Usage};
use rusqlite::{Connection, Row, Transaction, TransactionBehavior, params};
use serde::Serialize;

use terms::{are_alike, terms};

const FORMAT: i32 = 1;
const MAX_QUERY_TERMS: usize = 200;
const MAX_MATCHES: usize = 20;
/// A lesson is retired once it has been tried this often, and has helped in under a quarter.
const FAIR_TRIAL: u32 = 4;

const TABLES: &str = "
    CREATE TABLE lessons (id INTEGER PRIMARY KEY AUTOINCREMENT, project BLOB NOT NULL, text TEXT NOT NULL,
        run TEXT NOT NULL, round INTEGER NOT NULL, seen INTEGER NOT NULL DEFAULT 1,
        tried INTEGER NOT NULL DEFAULT 0, helped INTEGER NOT NULL DEFAULT 0);
    CREATE VIRTUAL TABLE search USING fts5(terms);
    CREATE TABLE sources (run TEXT, round INTEGER, PRIMARY KEY (run, round));
    CREATE TABLE uses (run TEXT, round INTEGER, lesson INTEGER, PRIMARY KEY (run, round, lesson));";
const COLUMNS: &str = "lessons.id, text, run, round, seen, tried, helped";

/// Advice from a failure that was repaired. It is never a fact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lesson {
    /// Its number, which is never used again.
    pub id: i64,
    /// The advice.
    pub text: String,
    /// The run whose ledger has the evidence.
    pub run: String,
    /// The round that failed.
    pub round: u32,
    /// How often it was learnt.
    pub seen: u32,
    /// The judged rounds in which it was shown.
    pub tried: u32,
    /// Those of them that passed.
    pub helped: u32,
    /// Whether it has helped so rarely that it is no longer shown.
    pub retired: bool,
}

impl Lesson {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (id, text, run, round, seen, tried, helped) = row.try_into()?;
        let retired = tried >= FAIR_TRIAL && helped * 4 < tried;
        Ok(Self { id, text, run, round, seen, tried, helped, retired })
    }
}

/// One project's lessons. Many projects and processes can share a file.
#[derive(Clone, Debug)]
pub struct LessonStore {
    connection: Arc<Mutex<Connection>>,
    project: Arc<[u8]>,
}

impl LessonStore {
    /// Opens or creates `file`, for the project in the folder `project`.
    pub async fn open(file: impl AsRef<Path>, project: impl AsRef<Path>) -> Result<Self> {
        let (file, project) = (file.as_ref(), project.as_ref());
        let unusable = |error| Error::invalid(format!("{}: {error}", project.display()));
        let project = project.canonicalize().map_err(unusable)?;
        DirBuilder::new().recursive(true).mode(0o700).create(file.with_file_name(""))?;
        // If it cannot be made, opening it says why.
        let _ = File::options().write(true).create_new(true).mode(0o600).open(file);
        let connection = Connection::open(file).map_err(fault)?;
        connection.busy_timeout(Duration::from_mins(1)).map_err(fault)?;
        let project = project.as_os_str().as_encoded_bytes().into();
        let store = Self { connection: Arc::new(Mutex::new(connection)), project };
        let format = store.transact(|db, _| {
            if db.query_row("PRAGMA user_version", [], |row| row.get::<_, i32>(0))? == 0 {
                db.execute_batch(&format!("{TABLES} PRAGMA user_version = {FORMAT}"))?;
            }
            db.query_row("PRAGMA user_version", [], |row| row.get::<_, i32>(0))
        });
        match format.await.map_err(|error| error.context(file.display()))? {
            FORMAT => Ok(store),
            _ => Err(Error::invalid(format!("{} is from a newer version", file.display()))),
        }
    }

    /// Keeps what a round taught, once. A lesson that is like a known one only adds to its count.
    pub async fn add(&self, run: &RunId, round: u32, text: &str) -> Result<()> {
        let (run, text) = (run.to_string(), text.to_owned());
        self.transact(move |db, project| {
            if db.execute("INSERT OR IGNORE INTO sources VALUES (?, ?)", params![run, round])? == 0
            {
                return Ok(());
            }
            if let Some(twin) =
                search(db, project, &text)?.iter().find(|it| are_alike(&it.text, &text))
            {
                return db
                    .execute("UPDATE lessons SET seen = seen + 1 WHERE id = ?", [twin.id])
                    .map(drop);
            }
            let add = "INSERT INTO lessons (project, text, run, round) VALUES (?, ?, ?, ?)";
            db.execute(add, params![project, text, run, round])?;
            let index = params![db.last_insert_rowid(), Vec::from_iter(terms(&text)).join(" ")];
            db.execute("INSERT INTO search (rowid, terms) VALUES (?, ?)", index).map(drop)
        })
        .await
    }

    /// The best matches that fit in about `max_tokens`. It notes that this round was shown them.
    pub async fn recall(
        &self,
        run: &RunId,
        round: u32,
        about: &str,
        max_tokens: u64,
    ) -> Result<Vec<Lesson>> {
        let (run, about, mut left) = (run.to_string(), about.to_owned(), max_tokens);
        self.transact(move |db, project| {
            let mut lessons = search(db, project, &about)?;
            lessons.retain(|it| {
                let rest = left.checked_sub(Usage::estimate(it.text.len()).estimated_tokens());
                rest.filter(|_| !it.retired).map(|rest| left = rest).is_some()
            });
            for lesson in &lessons {
                db.execute(
                    "INSERT OR IGNORE INTO uses VALUES (?, ?, ?)",
                    params![run, round, lesson.id],
                )?;
            }
            Ok(lessons)
        })
        .await
    }

    /// Counts each round's verdict, once, for or against the lessons that the round was shown.
    pub async fn score(&self, run: &RunId, passed_by_round: Vec<(u32, bool)>) -> Result<()> {
        let run = run.to_string();
        self.transact(move |db, _| {
            for (round, passed) in passed_by_round {
                let count = "UPDATE lessons SET tried = tried + 1, helped = helped + ?
                    WHERE id IN (SELECT lesson FROM uses WHERE run = ? AND round = ?)";
                db.execute(count, params![passed, run, round])?;
                db.execute("DELETE FROM uses WHERE run = ? AND round = ?", params![run, round])?;
            }
            Ok(())
        })
        .await
    }

    /// All of the project's lessons, oldest first.
    pub async fn list(&self) -> Result<Vec<Lesson>> {
        self.transact(|db, project| {
            let all = format!("SELECT {COLUMNS} FROM lessons WHERE project = ? ORDER BY id");
            db.prepare(&all)?.query_map([project], Lesson::read)?.collect()
        })
        .await
    }

    /// Removes one of the project's lessons.
    pub async fn remove(&self, id: i64) -> Result<()> {
        let removed = self.transact(move |db, project| {
            match db
                .execute("DELETE FROM lessons WHERE id = ? AND project = ?", params![id, project])?
            {
                0 => Ok(0),
                _ => db.execute("DELETE FROM search WHERE rowid = ?", [id]),
            }
        });
        match removed.await? {
            0 => Err(Error::new(ErrorKind::NotFound, format!("this project has no lesson {id}"))),
            _ => Ok(()),
        }
    }

    async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction<'_>, &[u8]) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { connection, project } = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
            let db = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&db, &project)?;
            db.commit().map(|()| value)
        });
        done.await.map_err(fault)?.map_err(fault)
    }
}

fn search(db: &Transaction<'_>, project: &[u8], about: &str) -> rusqlite::Result<Vec<Lesson>> {
    let mut terms = Vec::from_iter(terms(about));
    // Longer words are the rarer ones.
    terms.sort_by_key(|term| std::cmp::Reverse(term.len()));
    let quoted: Vec<_> = terms.iter().take(MAX_QUERY_TERMS).map(|it| format!("\"{it}\"")).collect();
    if quoted.is_empty() {
        return Ok(Vec::new());
    }
    let best = format!(
        "SELECT {COLUMNS} FROM search JOIN lessons ON lessons.id = search.rowid
        WHERE search MATCH ? AND project = ? ORDER BY rank LIMIT {MAX_MATCHES}"
    );
    db.prepare(&best)?.query_map(params![quoted.join(" OR "), project], Lesson::read)?.collect()
}

fn fault(error: impl std::fmt::Display) -> Error {
    Error::other(format!("the lessons cannot be used: {error}"))
}
