//! PDF: each page's text, its filled fields and its comments.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::object::{Array, Dict, Object, Stream};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};

use super::{DocumentError, Text, pdf_page};

/// A field's name and value may be those of its ancestors, which a damaged file makes a circle of.
const MAX_ANCESTORS: usize = 32;
/// The bytes from 0x80 to 0xa0 in PDF's own encoding. It agrees with Latin-1 on the others.
const OWN_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

pub(super) fn write_text(bytes: &[u8], text: &mut Text<'_>) -> Result<(), DocumentError> {
    // It tries the empty password.
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => DocumentError::Encrypted,
        LoadPdfError::Invalid => DocumentError::Corrupt("its pages cannot be found".into()),
    })?;
    if pdf.pages().is_empty() {
        return Err(DocumentError::Corrupt("it has no pages".into()));
    }
    let cache = InterpreterCache::new();
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let reading = AssertUnwindSafe(|| pdf_page::text_of(page, &cache) + &annotations_of(page));
        let content = catch_unwind(reading).unwrap_or_else(|_| "[it cannot be read]".to_owned());
        text.add(&format!("## Page {number}\n{content}\n\n"))?;
    }
    let root: Dict<'_> = pdf.xref().get(pdf.xref().root_id()).unwrap_or_default();
    let has = |outer, inner| root.get::<Dict<'_>>(outer).is_some_and(|it| it.contains_key(inner));
    if has("AcroForm", "XFA") {
        text.add("[its XFA form is left out]\n")?;
    }
    if has("Names", "EmbeddedFiles") {
        text.add("[its attached files are left out]\n")?;
    }
    Ok(())
}

/// A line for each field that is filled, and for each comment.
fn annotations_of(page: &Page<'_>) -> String {
    let Some(annotations) = page.raw().get::<Array<'_>>("Annots") else { return String::new() };
    let mut lines = String::new();
    let mut last_line = String::new();
    for annotation in annotations.filter_iter::<Dict<'_>>() {
        let comment = || Some(format!("Comment: {}", value_of(annotation.get("Contents")?)?));
        // The buttons of a group each have the group's value.
        if let Some(line) = field_of(&annotation).or_else(comment).filter(|it| *it != last_line) {
            lines += &format!("\n{line}");
            last_line = line;
        }
    }
    lines
}

fn field_of(widget: &Dict<'_>) -> Option<String> {
    let line = std::iter::successors(Some(widget.clone()), |field| field.get("Parent"));
    let line: Vec<Dict<'_>> = line.take(MAX_ANCESTORS).collect();
    let value = value_of(line.iter().find_map(|field| field.get("V"))?)?;
    let names: Vec<_> = line.iter().rev().filter_map(|field| value_of(field.get("T")?)).collect();
    Some(format!("Field {}: {value}", names.join(".")))
}

/// A value as text, unless it is blank.
fn value_of(object: Object<'_>) -> Option<String> {
    let text = match object {
        Object::String(string) => decode(string.as_bytes()),
        Object::Name(name) => name.as_str().to_owned(),
        Object::Number(number) => number.as_f64().to_string(),
        Object::Stream(stream) => decode(&Stream::decoded(&stream).ok()?),
        // The choices in a list.
        Object::Array(items) => {
            let strings = items.filter_iter::<hayro_interpret::hayro_syntax::object::String<'_>>();
            strings.map(|it| decode(it.as_bytes())).collect::<Vec<_>>().join(", ")
        }
        _ => return None,
    };
    (!text.trim().is_empty()).then(|| text.replace('\r', "\n"))
}

/// A string that is meant for people has a byte order mark, or else is in PDF's own encoding.
pub(super) fn decode(bytes: &[u8]) -> String {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(bytes) {
        return encoding.decode(bytes).0.into_owned();
    }
    let own_letter = |byte: u8| OWN_LETTERS.chars().nth(byte.checked_sub(0x80)?.into());
    bytes.iter().map(|byte| own_letter(*byte).unwrap_or(char::from(*byte))).collect()
}
