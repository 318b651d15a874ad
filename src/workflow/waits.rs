//! How a plan in TOML writes a wait and a job.

use serde::Deserialize;
use toml::Value;

use crate::{Job, Wait, parse_duration};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WaitTable {
    until: Option<String>,
    event: Option<String>,
    every: Option<Value>,
    at_most: Option<Value>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JobTable {
    command: String,
    at_most: Option<Value>,
}

/// Reads `wait = "10m"`, or a table. `about` is the step's instruction.
pub(super) fn wait(value: &Value, about: Option<&str>) -> Result<Wait, String> {
    let table = match value {
        Value::Table(_) => table_of::<WaitTable>(value, "wait")?,
        time => WaitTable {
            until: None,
            event: None,
            every: None,
            at_most: Some(time.clone()),
            reason: None,
        },
    };
    let limit = table.at_most.as_ref().map(|value| time(value, "a wait's time")).transpose()?;
    if table.every.is_some() && table.until.is_none() {
        return Err("`every` is for a wait that has `until`".to_owned());
    }
    let mut wait = match (table.until, table.event, limit) {
        (Some(command), None, _) => Wait::for_command(command),
        (None, Some(name), _) => Wait::for_event(name),
        (None, None, Some(limit)) => Wait::for_time(limit),
        (None, None, None) => return Err("a wait needs `until`, `event` or `at_most`".to_owned()),
        (Some(_), Some(_), _) => {
            return Err("a wait has `until` or `event`, and not both".to_owned());
        }
    };
    if let Some(limit) = limit {
        wait = wait.at_most(limit);
    }
    if let Some(every) = &table.every {
        wait = wait.every(time(every, "`every`")?);
    }
    if let Some(reason) = table.reason.as_deref().or(about) {
        wait = wait.because(reason);
    }
    wait.validate().map_err(|error| error.to_string())?;
    Ok(wait)
}

/// Reads `job = "make train"`, or a table.
pub(super) fn job(value: &Value) -> Result<Job, String> {
    let table = match value {
        Value::String(command) => JobTable { command: command.clone(), at_most: None },
        Value::Table(_) => table_of(value, "job")?,
        _ => return Err("`job` is a command in quotes, or a table with `command`".to_owned()),
    };
    let mut job = Job::new(table.command);
    if let Some(limit) = &table.at_most {
        job = job.at_most(time(limit, "a job's `at_most`")?);
    }
    job.validate().map_err(|error| error.to_string())?;
    Ok(job)
}

fn table_of<'a, T: Deserialize<'a>>(value: &Value, key: &str) -> Result<T, String> {
    value
        .clone()
        .try_into()
        .map_err(|error: toml::de::Error| format!("in `{key}`: {}", error.message()))
}

fn time(value: &Value, name: &str) -> Result<std::time::Duration, String> {
    let text =
        value.as_str().ok_or_else(|| format!("{name} goes in quotes, with a unit: \"30m\""))?;
    parse_duration(text).map_err(|advice| format!("{name}: {advice}"))
}
