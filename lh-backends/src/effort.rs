use std::fmt;
use std::str::FromStr;

use lh_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How hard a model reasons. Each backend takes the nearest level that it has.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effort {
    /// As little as the model allows.
    Minimal,
    /// Little.
    Low,
    /// A fair amount.
    Medium,
    /// Much.
    High,
    /// As much as the model allows.
    Max,
}

impl Effort {
    /// Every level, from the lowest.
    pub const ALL: &[Self] = &[Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Max];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Max => "max",
        }
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|effort| effort.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|effort| effort.name()).collect();
            Error::invalid(format!("there is no effort `{name}`: use one of {}", known.join(", ")))
        })
    }
}
