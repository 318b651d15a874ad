use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::{Error, Result};

/// Reads a file that a person wrote, such as a goal: UTF-8, or UTF-16 with a byte order mark,
/// with any line endings.
///
/// # Errors
/// Naming the cause, if the file is missing, in a legacy encoding, or over `max_bytes` as UTF-8.
pub fn read_text(path: impl AsRef<Path>, max_bytes: usize) -> Result<String> {
    let path = path.as_ref();
    let refuse = |why: String| Error::invalid(format!("cannot read {}: {why}", path.display()));
    let too_long = || refuse(format!("it is over the limit of {max_bytes} bytes"));
    // UTF-16 with CRLF takes up to four bytes for each one of the text.
    let max_file_bytes = (max_bytes as u64).saturating_mul(4).saturating_add(2);
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(max_file_bytes.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("{error}. Give the path of a text file")))?;
    if bytes.len() as u64 > max_file_bytes {
        return Err(too_long());
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| {
            refuse(
                "its encoding is not UTF-8, or UTF-16 with a byte order mark. Save it as UTF-8"
                    .to_owned(),
            )
        })?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.len() > max_bytes { Err(too_long()) } else { Ok(text) }
}
