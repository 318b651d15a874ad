//! The text of PDF, Word, PowerPoint, Excel and CSV files.

mod apart;
mod office;
mod office_text;
mod pdf;
mod pdf_damage;
mod pdf_page;
mod sheets;

use std::fmt;
use std::io::Write;

use lh_core::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::apart::{JOB as DOCUMENT_JOB, read_for_host};
use super::failed;
use super::path_policy::PathPolicy;

const MAX_MEGABYTES: u64 = 100;
const MAX_FILE_BYTES: u64 = MAX_MEGABYTES * 1_000_000;
const MAX_TEXT_BYTES: usize = 20_000_000;
/// The start of an Office file that is encrypted, or from before 2007.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const PDF_MARK: &[u8] = b"%PDF-";
const PLAIN_EXTENSIONS: [&str; 2] = ["csv", "tsv"];
const PACKED_EXTENSIONS: [&str; 4] = ["pdf", "docx", "pptx", "xlsx"];

file_tool! {
    /// `read_document {path}`: the text of a PDF, docx, pptx, xlsx or CSV file of up to 100 MB.
    ///
    /// The kind is told from the content. Pages, slides and sheets have headings, and a table's
    /// cells are parted by `|`. What is left out is said in square brackets. A corrupt, encrypted or
    /// enormous file is an error that says so.
    ///
    /// The file is parsed by the host's program, started again with limits on its memory and time.
    /// Only a host that is a plugin of another program, such as Python, parses it itself.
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
    Exhausting,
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
            Self::Exhausting => f.write_str("is too complex: it needs too much memory or time"),
            Self::Unknown => f.write_str("is not a PDF, docx, pptx, xlsx or CSV file"),
        }
    }
}

/// Takes a document's text piece by piece, so that a fault loses none of what came before it.
struct Text<'a> {
    out: &'a mut dyn Write,
    bytes: usize,
    is_mid_line: bool,
}

impl<'a> Text<'a> {
    fn new(out: &'a mut dyn Write) -> Self {
        Self { out, bytes: 0, is_mid_line: false }
    }

    fn add_on_own_line(&mut self, piece: &str) -> Result<(), DocumentError> {
        if self.is_mid_line {
            self.add("\n")?;
        }
        self.add(piece)
    }

    fn add(&mut self, piece: &str) -> Result<(), DocumentError> {
        self.bytes += piece.len();
        if self.bytes > MAX_TEXT_BYTES {
            return Err(DocumentError::Enormous);
        }
        self.is_mid_line = !piece.is_empty() && !piece.ends_with('\n');
        // A nul would end the text.
        self.out.write_all(piece.replace('\0', "").as_bytes())?;
        Ok(self.out.flush()?)
    }
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<String, ToolError> {
        let path = &self.path;
        let target = policy.readable(path)?;
        let file = target.open_within(MAX_MEGABYTES)?.into_std();
        let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let mut known = PLAIN_EXTENSIONS.into_iter().chain(PACKED_EXTENSIONS);
        let extension = known.find(|known| *known == extension).unwrap_or_default();
        let (text, fault) = apart::read(file, extension, policy).map_err(|it| target.fail(it))?;
        match (text.trim().is_empty(), fault) {
            (true, None) => Ok("[it holds no text]".to_owned()),
            (false, None) => Ok(text),
            (false, Some(fault)) => {
                Ok(format!("{text}\n[the rest is left out, as the file {fault}]"))
            }
            (true, Some(fault)) => Err(failed(format!("`{path}` {fault}"))
                .with_hint("try another source or a command, or report that it cannot be read")),
        }
    }
}

fn write_text(bytes: &[u8], extension: &str, text: &mut Text<'_>) -> Result<(), DocumentError> {
    let holds = |part: &[u8], within: usize| {
        memchr::memmem::find(&bytes[..bytes.len().min(within)], part).is_some()
    };
    // A PDF may have something before its mark, but a table may only speak of one.
    let mark_within = if PLAIN_EXTENSIONS.contains(&extension) { PDF_MARK.len() } else { 1024 };
    if bytes.starts_with(b"PK") && extension != "csv" {
        office::write_text(bytes, text)
    } else if bytes.starts_with(COMPOUND_FILE) && holds(b"E\0n\0c\0r\0y\0p\0t", usize::MAX) {
        Err(DocumentError::Encrypted)
    } else if holds(PDF_MARK, mark_within) {
        pdf::write_text(bytes, text)
    } else if PLAIN_EXTENSIONS.contains(&extension) {
        text.add(&sheets::plain(bytes)?)
    } else if PACKED_EXTENSIONS.contains(&extension) {
        Err(DocumentError::Corrupt(format!("it does not begin as a {extension} file does")))
    } else {
        Err(DocumentError::Unknown)
    }
}

fn check_size(text: &str) -> Result<(), DocumentError> {
    if text.len() > MAX_TEXT_BYTES { Err(DocumentError::Enormous) } else { Ok(()) }
}
