//! Mail to runs.

use lh_core::{Error, ErrorKind, Mail, Result, RunId};

use super::database::{Database, column};
use super::ledger::{no_run, signed};

/// The update takes the run's row lock, so positions have no gaps and are committed in order.
const POST: &str = "
    WITH counted AS (
        UPDATE longhorizon.runs SET mail = mail + 1
        WHERE run = $1 AND length > 0
            AND NOT EXISTS (SELECT FROM longhorizon.mail WHERE run = $1 AND key = $2)
        RETURNING mail),
    added AS (INSERT INTO longhorizon.mail SELECT $1, mail - 1, $2, $3 FROM counted)
    SELECT run FROM longhorizon.runs WHERE run = $1 AND length > 0";
const READ: &str = "
    SELECT ARRAY(SELECT json FROM longhorizon.mail WHERE run = $1 AND position >= $2 ORDER BY position)
    FROM longhorizon.runs WHERE run = $1 AND length > 0";

pub(super) async fn post(database: &Database, run: &RunId, mail: &Mail) -> Result<()> {
    let (key, json) = (RunId::random(), serde_json::to_string(mail)?);
    let rows = database.query(POST, &[&run.as_str(), &key.as_str(), &json]).await?;
    rows.first().map(drop).ok_or_else(|| no_run(run))
}

pub(super) async fn read(database: &Database, run: &RunId, skip: u64) -> Result<Vec<Mail>> {
    let rows = database.query(READ, &[&run.as_str(), &signed(skip)]).await?;
    let decode = |json| {
        serde_json::from_str(json).map_err(|error| {
            let message = format!("mail to run {run} is damaged, or from a newer version: {error}");
            Error::new(ErrorKind::Corrupt, message)
        })
    };
    column::<Vec<&str>>(rows.first().ok_or_else(|| no_run(run))?, 0)?
        .into_iter()
        .map(decode)
        .collect()
}
