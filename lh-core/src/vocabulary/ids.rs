use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_ID_BYTES: usize = 64;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $noun:literal) => {
        $(#[$doc])*
        ///
        /// It holds only ASCII letters, digits, `-` and `_`, so it is safe as a file name.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                validate(text, $noun).map(|()| Self(text.into()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id!(
    /// Names a run.
    RunId,
    "run"
);
id!(
    /// Names stored bytes by their hash.
    BlobId,
    "blob"
);
id!(
    /// Names a workspace's content at one moment. Equal content has an equal id.
    SnapshotId,
    "snapshot"
);

impl RunId {
    /// A new random id.
    pub fn random() -> Self {
        // The standard library seeds each `RandomState` from the operating system.
        let bits = RandomState::new().hash_one(std::time::SystemTime::now());
        Self(format!("{:012x}", bits >> 16).into())
    }
}

impl BlobId {
    /// The id of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_hex()[..32].into())
    }
}

fn validate(text: &str, noun: &str) -> Result<()> {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    if (1..=MAX_ID_BYTES).contains(&text.len()) && text.bytes().all(is_safe) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{:?} is not a {noun} id: use up to {MAX_ID_BYTES} letters, digits, `-` and `_`",
        crate::excerpt(text, 200)
    )))
}
