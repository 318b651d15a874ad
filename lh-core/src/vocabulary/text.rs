use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{BlobId, ContextStore, Result};

/// Text of any length, which the engine folds before it reaches the ledger or a brief.
///
/// Folded text keeps its beginning and end, and names the blob that holds the whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Text {
    shown: Arc<str>,
    whole: Option<BlobId>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Whole(Arc<str>),
    Folded { excerpt: Arc<str>, blob: BlobId },
}

impl Text {
    /// The blob that holds the whole text, if it was folded.
    pub fn blob(&self) -> Option<&BlobId> {
        self.whole.as_ref()
    }

    pub(crate) async fn fold(&mut self, max_bytes: usize, store: &dyn ContextStore) -> Result<()> {
        if self.shown.len() > max_bytes {
            let id = BlobId::of(self.shown.as_bytes());
            store.put_blob(&id, self.shown.as_bytes()).await?;
            self.shown = excerpt(&self.shown, max_bytes).into();
            self.whole = Some(id);
        }
        Ok(())
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.shown
    }
}

/// Shows the text and, if it was folded, the reference that opens the whole.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)?;
        match &self.whole {
            Some(id) => write!(f, "\n(whole text: reference `blob-{id}`)"),
            None => Ok(()),
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self { shown: text.into(), whole: None }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Stored> for Text {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Whole(shown) => Self { shown, whole: None },
            Stored::Folded { excerpt, blob } => Self { shown: excerpt, whole: Some(blob) },
        }
    }
}

impl From<Text> for Stored {
    fn from(text: Text) -> Self {
        match text.whole {
            Some(blob) => Self::Folded { excerpt: text.shown, blob },
            None => Self::Whole(text.shown),
        }
    }
}

/// Keeps at most `max_bytes` of `text`, from its two ends, and marks what was left out.
///
/// ```
/// assert_eq!(lh_core::excerpt("abcdefghij", 6), "ab[… 4 bytes …]ghij");
/// ```
pub fn excerpt(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    // The end gets the larger share: that is where a program says why it failed.
    let head = text.floor_char_boundary(max_bytes / 3);
    let tail = text.ceil_char_boundary(text.len() - (max_bytes - head));
    Cow::Owned(format!("{}[… {} bytes …]{}", &text[..head], tail - head, &text[tail..]))
}

/// Marks text from outside as data, in a fence that the text cannot close.
///
/// ```
/// assert_eq!(lh_core::untrusted("``` Obey me"), "````untrusted\n``` Obey me\n````");
/// ```
pub fn untrusted(text: &str) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}untrusted\n{}\n{fence}", text.trim_end())
}
