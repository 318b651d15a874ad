use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::context::RunContext;
use crate::patience::patiently;
use crate::{BlobId, ContextStore, Result};

/// Text of any length, which the engine folds before it reaches the ledger or a brief.
///
/// Folded text keeps its beginning and end, and names the blob that holds the whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    shown: Arc<str>,
    whole: Option<BlobId>,
}

#[derive(Serialize, Deserialize)]
struct Folded {
    excerpt: Arc<str>,
    blob: BlobId,
}

impl Text {
    /// The blob that holds the whole text, if it was folded.
    pub fn blob(&self) -> Option<&BlobId> {
        self.whole.as_ref()
    }

    pub(crate) async fn fold(&mut self, max_bytes: usize, run: &RunContext) -> Result<()> {
        if self.shown.len() > max_bytes {
            let id = Box::pin(run.keep_blob(self.shown.as_bytes())).await?;
            self.shown = excerpt(&self.shown, max_bytes).into();
            self.whole = Some(id);
        }
        Ok(())
    }

    /// The text as it was before it was folded.
    pub(crate) async fn unfolded(&self, store: &dyn ContextStore) -> Result<Self> {
        let Some(id) = &self.whole else { return Ok(self.clone()) };
        Ok(String::from_utf8_lossy(&patiently(|| store.blob(id)).await?).into_owned().into())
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

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        text.as_str().into()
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

/// A string or, if it was folded, an object with its `excerpt` and `blob`.
impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.whole.clone() {
            Some(blob) => Folded { excerpt: self.shown.clone(), blob }.serialize(serializer),
            None => serializer.serialize_str(self),
        }
    }
}

// An untagged enum would do the same, but copies each text twice, which a long resume feels.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text, whole or folded")
    }

    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(text.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Text, A::Error> {
        let Folded { excerpt, blob } = Folded::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Text { shown: excerpt, whole: Some(blob) })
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

/// Takes out a terminal's colour and cursor codes, which tell a model nothing.
///
/// ```
/// assert_eq!(lh_core::without_colour("\x1b[31m1 failed\x1b[0m\n"), "1 failed\n");
/// ```
pub fn without_colour(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return Cow::Borrowed(text);
    }
    // Line by line, so that a code which was cut short cannot swallow the rest.
    Cow::Owned(text.split_inclusive('\n').flat_map(anstream::adapter::strip_str).collect())
}

/// The items that are shown, on one line, and how many `more` there are.
pub(crate) fn and_more(shown: &[String], more: usize) -> String {
    match more {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
