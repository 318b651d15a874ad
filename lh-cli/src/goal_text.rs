//! Reads the goal from the command line or from a file.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use longhorizon::{Error, Goal, Result};

/// UTF-16 with CRLF takes up to four bytes for each one of the goal.
const MAX_FILE_BYTES: u64 = 4 * Goal::MAX_BYTES as u64 + 2;

/// The text itself or, for `@FILE`, that file's text.
pub(crate) fn read(argument: &str) -> Result<String> {
    let Some(path) = argument.strip_prefix('@').map(Path::new) else {
        return Ok(argument.to_owned());
    };
    let refuse = |why: String| Error::invalid(format!("cannot read {}: {why}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("{error}. After @, give the path of a text file")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(refuse(format!(
            "it is over the limit of {} bytes. Name the file in a short goal",
            Goal::MAX_BYTES
        )));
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
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
