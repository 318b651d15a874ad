//! Paths that a scan leaves out, in the form that a journal keeps.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The topmost paths that a scan left out.
pub(super) type Omissions = BTreeMap<PathBuf, Omission>;

/// Why a path is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Omission {
    Ignored,
    Cache,
    TooLarge,
    /// Held, but with only its hash.
    Outgrown,
    Special,
    Unreadable,
}

impl Omission {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored",
            Self::Cache => "under a CACHEDIR.TAG",
            Self::TooLarge => "over the size cap",
            Self::Outgrown => "grew past the size cap: changes show, but cannot be undone",
            Self::Special => "not an ordinary file, folder or link",
            Self::Unreadable => "unreadable",
        }
    }

    /// Whether a path in a held set would have been held all the same.
    pub(super) fn yields_to_held_sets(self) -> bool {
        matches!(self, Self::Ignored | Self::Cache | Self::TooLarge)
    }
}

/// A path that JSON can carry: as text where it is UTF-8, and as bytes where not.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct AnyPath(pub(super) PathBuf);

impl Serialize for AnyPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_str() {
            Some(text) => serializer.serialize_str(text),
            None => serializer.collect_seq(self.0.as_os_str().as_bytes()),
        }
    }
}

impl<'de> Deserialize<'de> for AnyPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }
        Ok(Self(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        }))
    }
}
