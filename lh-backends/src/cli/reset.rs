//! Reads when a usage limit resets, from a notice that was written for people.

use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, ZonedDateTime};
use regex::{Captures, Regex};

/// As in `try again at Dec 26th, 2026 10:51 AM` and `resets 3pm (Europe/Berlin)`.
const CLOCK: &str = r"(?ix) (?:try\ again|resets?) (?:\ at|\ on)? \s
    (?: (?<month>[a-z]{3}) [a-z]* \s (?<day>\d{1,2}) [a-z]* ,? (?:\s (?<year>\d{4}))? ,? (?:\ at)? \s )?
    (?<hour>\d{1,2}) (?: : (?<minute>\d\d))? \s? (?<half>[ap])m (?:\s \( (?<zone>[^)]+) \))?";
/// As in `try again in 2 days 3 hours`.
const SPAN: &str = r"(?i)(?:try again|resets?) in ((?:\d+ ?[a-z]+,? ?(?:and )?)+)";
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// Notices drop the seconds.
const ROUNDING: Duration = Duration::from_mins(1);
/// A time that passed this recently is today's, and the provider is late.
const LATENESS: SignedDuration = SignedDuration::from_mins(10);

/// How long until the reset that `notice` names.
pub(super) fn named_in(notice: &str) -> Option<Duration> {
    let find = |pattern| Regex::new(pattern).ok()?.captures(notice);
    let delay = find(CLOCK).and_then(|clock| until(&clock)).or_else(|| span(&find(SPAN)?[1]))?;
    Some(delay.saturating_add(ROUNDING))
}

fn until(clock: &Captures<'_>) -> Option<Duration> {
    let part = |name| clock.name(name).map(|found| found.as_str());
    let number = |name| part(name)?.parse::<i8>().ok();
    let now = ZonedDateTime::now();
    let now = part("zone").and_then(|zone| now.in_tz(zone).ok()).unwrap_or(now);
    let afternoon = if part("half")?.eq_ignore_ascii_case("p") { 12 } else { 0 };
    let time = Time::new(number("hour")? % 12 + afternoon, number("minute").unwrap_or(0), 0, 0);
    let time = time.ok()?;
    let dates = match part("month") {
        None => [now.date().yesterday().ok(), Some(now.date()), now.date().tomorrow().ok()],
        Some(name) => {
            let month = (1..).zip(MONTHS).find(|(_, it)| it.eq_ignore_ascii_case(name))?.0;
            let year = part("year").and_then(|year| year.parse().ok());
            [-1, 0, 1]
                .map(|on| Date::new(year.unwrap_or(now.year() + on), month, number("day")?).ok())
        }
    };
    (dates.into_iter().flatten())
        .filter_map(|date| date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok())
        .map(|reset| now.duration_until(&reset))
        .find(|delay| *delay > -LATENESS)
        .map(|delay| delay.try_into().unwrap_or_default())
}

fn span(text: &str) -> Option<Duration> {
    let parts = Regex::new(r"(\d+) ?(ms|[dhms])").ok()?;
    let durations = parts.captures_iter(text).filter_map(|part| {
        let seconds = [("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)];
        let unit = seconds.iter().find(|(unit, _)| *unit == &part[2])?.1;
        Some(Duration::from_secs(part[1].parse::<u64>().ok()?.saturating_mul(unit)))
    });
    durations.reduce(Duration::saturating_add)
}
