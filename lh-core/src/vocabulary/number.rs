//! A score as a value, and how one is read from a command's output.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{excerpt, without_colour};

const MAX_LINE_BYTES: usize = 200;
/// A mean has more digits than it has meaning.
const SHOWN_DIGITS: usize = 6;

/// A number that equals itself, so that whatever holds one can be compared.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Number(pub(crate) f64);

impl Number {
    pub(crate) fn finite(value: f64) -> Option<Self> {
        value.is_finite().then_some(Self(value))
    }

    /// The number without the digits that only averaging gave it.
    pub(crate) fn rounded(value: f64) -> Self {
        let text = format!("{value:.digits$e}", digits = SHOWN_DIGITS - 1);
        Self(text.parse().unwrap_or(value))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || (self.0.is_nan() && other.0.is_nan())
    }
}

impl Eq for Number {}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0.0 || (1e-6..1e18).contains(&self.0.abs()) {
            write!(f, "{}", self.0)
        } else {
            write!(f, "{:e}", self.0)
        }
    }
}

/// The last number on the last line of `stdout`, or why there is none.
pub(super) fn read_last(stdout: &str) -> Result<f64, String> {
    let text = without_colour(stdout);
    let line = text.trim_end().rsplit(['\n', '\r']).next().unwrap_or_default();
    let shown = excerpt(line.trim(), MAX_LINE_BYTES);
    let line = line.replace('−', "-");
    let is_in_word = |letter: char| letter.is_ascii_alphanumeric() || "_.,+-".contains(letter);
    for word in line.rsplit(|letter| !is_in_word(letter)) {
        match read_word(word.trim_end_matches(['.', ',']).trim_start_matches(',')) {
            Word::Other => {}
            Word::Number(value) if value.is_finite() => return Ok(value),
            Word::Number(_) => return Err(format!("its last line has no finite number: {shown}")),
            Word::Unclear(word) => {
                let word = excerpt(word, MAX_LINE_BYTES);
                return Err(format!(
                    "`{word}` could be read as more than one number: print a plain one, such as 1234.5"
                ));
            }
        }
    }
    if shown.is_empty() {
        return Err("it printed nothing on stdout".to_owned());
    }
    Err(format!("its last line has no number: {shown}"))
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
