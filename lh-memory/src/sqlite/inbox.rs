//! Mail to runs.

use lh_core::{ErrorKind, Mail, RunId};
use rusqlite::Connection;

use super::failure::{Fallible, SqliteFailure};
use super::ledger;

pub(super) fn post(connection: &Connection, run: &RunId, json: &str) -> Fallible<()> {
    ledger::known_length(connection, run)?;
    let sql =
        "INSERT INTO mail SELECT ?1, ifnull(max(position) + 1, 0), ?2 FROM mail WHERE run = ?1";
    connection.prepare_cached(sql)?.execute((run.as_str(), json))?;
    Ok(())
}

/// One indexed query, as the engine asks before every action.
pub(super) fn read(connection: &Connection, run: &RunId, skip: u64) -> Fallible<Vec<Mail>> {
    // A run with no new mail gives one row of nulls, and an unknown run gives no row.
    let sql = "SELECT position, json FROM runs
               LEFT JOIN mail ON mail.run = runs.run AND position >= ?2
               WHERE runs.run = ?1 ORDER BY position";
    let mut statement = connection.prepare_cached(sql)?;
    let rows = statement
        .query_map((run.as_str(), i64::try_from(skip).unwrap_or(i64::MAX)), |row| {
            Ok(row.get::<_, Option<i64>>(0)?.zip(row.get::<_, Option<String>>(1)?))
        })?
        .collect::<Result<Vec<_>, _>>()?;
    if rows.is_empty() {
        return Err(SqliteFailure::no_run(run));
    }
    let decode = |((position, json), expected): ((i64, String), u64)| {
        let damaged = |why: &str| {
            let message = format!("item {expected} in the inbox of run {run} {why}");
            SqliteFailure::new(ErrorKind::Corrupt, message)
        };
        if position.cast_unsigned() != expected {
            return Err(damaged("is missing"));
        }
        serde_json::from_str(&json)
            .map_err(|error| damaged(&format!("is damaged, or from a newer version: {error}")))
    };
    rows.into_iter().flatten().zip(skip..).map(decode).collect()
}
