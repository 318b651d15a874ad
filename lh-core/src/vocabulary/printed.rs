//! How a score is read from a command's output.

use crate::{excerpt, without_colour};

const MAX_LINE_BYTES: usize = 200;
/// Tools that pick a unit to suit the number would make `1.2 s` beat `980 ms`.
const UNITS: &[&str] = &[
    "ns", "nsec", "us", "µs", "μs", "usec", "ms", "msec", "s", "sec", "second", "m", "min",
    "minute", "h", "hour", "k", "g", "t", "b", "byte", "kb", "kib", "mb", "mib", "gb", "gib",
];
/// A number after one of these is a spread, or the smaller part of a time.
const SPREAD_SIGNS: [&str; 3] = ["±", "+/-", "+-"];
const LARGE_TIME_UNITS: [&str; 5] = ["m", "min", "minute", "h", "hour"];

/// A score as it was printed.
pub(crate) struct Printed {
    pub(crate) value: f64,
    /// Empty unless it is one of time or size.
    pub(crate) unit: &'static str,
    pub(crate) line: String,
}

/// The last number on the last line of `stdout`, or why there is none.
pub(super) fn read_last(stdout: &str) -> Result<Printed, String> {
    let text = without_colour(stdout);
    let line = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default();
    let shown = excerpt(line.trim(), MAX_LINE_BYTES).into_owned();
    let line = line.replace('−', "-");
    let unclear = |part: &str| {
        let part = excerpt(part, MAX_LINE_BYTES);
        format!("`{part}` could be read as more than one number: print a plain one, such as 1234.5")
    };
    let mut rest = line.trim_end_matches(|letter| !is_in_word(letter));
    while !rest.is_empty() {
        let before = rest.trim_end_matches(is_in_word);
        let word = &rest[before.len()..];
        match read_word(word.trim_end_matches(['.', ',']).trim_start_matches(',')) {
            Word::Other => rest = before.trim_end_matches(|letter| !is_in_word(letter)),
            Word::Unclear(word) => return Err(unclear(word)),
            Word::Number(value) if !value.is_finite() => {
                return Err(format!("its last line has no finite number: {shown}"));
            }
            Word::Number(value) => {
                let digits_end = rest.trim_end_matches(|it: char| !it.is_ascii_digit()).len();
                let unit = unit_at(&line[digits_end..]);
                if is_lesser_part(before, unit) {
                    return Err(unclear(&shown));
                }
                return Ok(Printed { value, unit, line: shown });
            }
        }
    }
    if shown.is_empty() {
        return Err("it printed nothing on stdout".to_owned());
    }
    Err(format!("its last line has no number: {shown}"))
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.,+-".contains(letter)
}

/// The unit that `text` begins with.
fn unit_at(text: &str) -> &'static str {
    let word = text.trim_start().split(|letter: char| !letter.is_alphabetic()).next();
    let word = word.unwrap_or_default().to_lowercase();
    let known = |word: &str| UNITS.iter().copied().find(|unit| *unit == word);
    known(&word).or_else(|| known(word.strip_suffix('s')?)).unwrap_or_default()
}

/// Whether the number after `before` only ends a larger one, as in `1:05`, `1m 5s` and `12 ± 5`.
fn is_lesser_part(before: &str, unit: &str) -> bool {
    let ends_in_digit = |text: &str| text.ends_with(|letter: char| letter.is_ascii_digit());
    if before.strip_suffix([':', '\'', '’', '\u{a0}', '\u{202f}']).is_some_and(ends_in_digit) {
        return true;
    }
    let before = before.trim_end();
    if SPREAD_SIGNS.iter().any(|sign| before.ends_with(sign)) {
        return true;
    }
    let amount = before.trim_end_matches(char::is_alphabetic);
    !unit.is_empty()
        && ends_in_digit(amount.trim_end())
        && LARGE_TIME_UNITS.contains(&unit_at(&before[amount.len()..]))
}

enum Word<'a> {
    Number(f64),
    /// Such as `0,52` or `1m2.5s`, whose last digits alone would be a wrong score.
    Unclear(&'a str),
    Other,
}

fn read_word(word: &str) -> Word<'_> {
    // This also reads `nan` and `inf`, so that an earlier number never stands in for them.
    if let Ok(value) = word.parse() {
        return Word::Number(value);
    }
    let unsigned = word.trim_start_matches(['+', '-', '.']);
    if !unsigned.starts_with(|letter: char| letter.is_ascii_digit()) {
        // The digits in a name such as `p99` are no number, but a field may follow the name.
        return word.split_once(',').map_or(Word::Other, |(_, rest)| read_field(rest));
    }
    let number = word.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    match without_grouping(number).parse() {
        Ok(value) => Word::Number(value),
        Err(_) => Word::Unclear(word),
    }
}

/// What follows the first comma of a line such as `sort,ms,12`.
fn read_field(mut fields: &str) -> Word<'_> {
    while let Some((name, rest)) = fields.split_once(',')
        && !name.starts_with(|letter: char| letter.is_ascii_digit() || "+-.".contains(letter))
    {
        fields = rest;
    }
    read_word(fields)
}

/// `1,234.5` and `1_000` as plain numbers. Any other comma stays, and spoils the number.
fn without_grouping(number: &str) -> String {
    let (whole, _) = number.split_once('.').unwrap_or((number, ""));
    let mut groups = whole.trim_start_matches(['+', '-']).split([',', '_']);
    let first = groups.next().unwrap_or_default();
    if first.len() <= 3 && !first.starts_with('0') && groups.all(|group| group.len() == 3) {
        return whole.replace([',', '_'], "") + &number[whole.len()..];
    }
    number.to_owned()
}
