//! The text of PDF, Word, PowerPoint, Excel and CSV files.

mod office;
mod pdf;
mod sheets;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lh_core::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::failed;
use super::path_policy::PathPolicy;

const MAX_MEGABYTES: u64 = 100;
const MAX_TEXT_BYTES: usize = 20_000_000;
/// The start of an Office file that is encrypted, or from before 2007.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

file_tool! {
    /// `read_document {path}`: the text of a PDF, docx, pptx, xlsx or CSV file of up to 100 MB.
    ///
    /// The kind is told from the content. Pages, slides and sheets have headings, and a table's
    /// cells are parted by `|`. A corrupt, encrypted or enormous file is an error that says so.
    ReadDocument(Arguments),
    "read_document",
    "Read the text of a PDF, docx, pptx, xlsx or CSV file.",
    with_untrusted_results
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// Relative to the workspace.
    path: String,
}

/// Why a document cannot be read.
enum DocumentError {
    Corrupt(String),
    Encrypted,
    Enormous,
    Unknown,
}

impl<E: std::error::Error> From<E> for DocumentError {
    fn from(error: E) -> Self {
        Self::Corrupt(error.to_string())
    }
}

impl fmt::Display for DocumentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Corrupt(why) => write!(f, "is corrupt: {why}"),
            Self::Encrypted => f.write_str("is encrypted, and needs its password"),
            Self::Enormous => f.write_str("is too large once unpacked"),
            Self::Unknown => f.write_str("is not a PDF, docx, pptx, xlsx or CSV file"),
        }
    }
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<String, ToolError> {
        let bytes = policy.readable(&self.path)?.read(MAX_MEGABYTES)?;
        // The PDF reader panics on what it does not expect.
        let text = catch_unwind(AssertUnwindSafe(|| text_of(&bytes, &self.path, policy)))
            .unwrap_or_else(|_| {
                Err(DocumentError::Corrupt("its structure cannot be followed".into()))
            });
        match text {
            Ok(text) if text.trim().is_empty() => Ok("[it holds no text]".to_owned()),
            Ok(text) => Ok(text),
            Err(error) => Err(failed(format!("`{}` {error}", self.path))
                .with_hint("try another source or a command, or report that it cannot be read")),
        }
    }
}

fn text_of(bytes: &[u8], path: &str, policy: &PathPolicy) -> Result<String, DocumentError> {
    let holds = |part: &[u8], within: usize| {
        memchr::memmem::find(&bytes[..bytes.len().min(within)], part).is_some()
    };
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    match () {
        () if bytes.starts_with(b"PK") && extension != "csv" => office::text(bytes),
        () if bytes.starts_with(COMPOUND_FILE) && holds(b"E\0n\0c\0r\0y\0p\0t", usize::MAX) => {
            Err(DocumentError::Encrypted)
        }
        () if holds(b"%PDF-", 1024) => pdf::text(bytes, policy),
        () if ["csv", "tsv"].contains(&extension.as_str()) => sheets::plain(bytes),
        () if ["pdf", "docx", "pptx", "xlsx"].contains(&extension.as_str()) => {
            Err(DocumentError::Corrupt(format!("it does not begin as a {extension} file does")))
        }
        () => Err(DocumentError::Unknown),
    }
}

fn check_size(text: &str) -> Result<(), DocumentError> {
    if text.len() > MAX_TEXT_BYTES { Err(DocumentError::Enormous) } else { Ok(()) }
}
