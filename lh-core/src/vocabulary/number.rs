//! A score as a value.

use std::fmt;

use serde::{Deserialize, Serialize};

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
