//! How long a server asks to be left alone, in each of the ways that servers say it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::items_of;

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

pub(super) fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let millis = header("retry-after-ms").and_then(seconds).map(|delay| delay / 1000);
    millis.or_else(|| {
        let text = header("retry-after")?;
        let date = || httpdate::parse_http_date(text).ok();
        seconds(text)
            .or_else(|| Some(date()?.duration_since(SystemTime::now()).unwrap_or_default()))
    })
}

/// The delay in an `error` object, or in its `message`, which is in lower case.
pub(super) fn in_error(error: &Value, message: &str) -> Option<Duration> {
    let after = |words| message.split_once(words).map(|(_, rest)| rest);
    let detail = |detail: &Value| span(detail["retryDelay"].as_str()?);
    let openrouter_millis =
        || error["metadata"]["headers"]["X-RateLimit-Reset"].as_str()?.parse().ok();
    (items_of(&error["details"]).iter().find_map(detail))
        .or_else(|| error["resets_in_seconds"].as_u64().map(Duration::from_secs))
        .or_else(|| until(error["resets_at"].as_u64()?))
        .or_else(|| until(u64::div_ceil(openrouter_millis()?, 1000)))
        .or_else(|| span(after("try again in ")?))
        .or_else(|| until(timestamp(after("regain access on ")?)?))
        // GLM names no zone. China's is the earliest that it could mean.
        .or_else(|| until(timestamp(after("will reset at ")?)?.checked_sub(8 * HOUR)?))
}

/// The time until Gemini's daily quotas start again: midnight on the US west coast, in winter.
pub(super) fn until_pacific_midnight() -> Option<Duration> {
    Some(Duration::from_secs(DAY - (now()? + DAY - 8 * HOUR) % DAY))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

/// Reads the like of `36s`, `250ms` or `1m2.5s` from the start of `text`.
fn span(text: &str) -> Option<Duration> {
    let mut rest = text.split_whitespace().next()?.trim_end_matches(['.', ',']);
    let mut total = Duration::ZERO;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, tail) = tail.split_at(tail.find(char::is_numeric).unwrap_or(tail.len()));
        let amount = seconds(number)?;
        total = total.checked_add(match unit {
            "ms" => amount / 1000,
            "s" => amount,
            "m" => amount.checked_mul(60)?,
            "h" => amount.checked_mul(3600)?,
            _ => return None,
        })?;
        rest = tail;
    }
    Some(total)
}

/// The Unix time of the year, month, day, hour and minute that `text` starts with, rounded up.
fn timestamp(text: &str) -> Option<u64> {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse::<u16>().ok());
    let [year @ 1970..=9999, month @ 1..=12, day @ 1..=31, hour, minute] =
        numbers.map(u64::from).take(5).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    // With years that start in March, the leap day comes last.
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let days =
        year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469;
    Some(days * DAY + hour * HOUR + (minute + 1) * 60)
}

fn until(unix_time: u64) -> Option<Duration> {
    unix_time.checked_sub(now()?).map(Duration::from_secs)
}

fn now() -> Option<u64> {
    Some(SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs())
}
