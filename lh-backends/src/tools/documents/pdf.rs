//! PDF. The reader unpacks without a limit and recurses without end, so a file is looked over first.

use std::io::{self, Read};

use flate2::read::ZlibDecoder;
use pdf_extract::content::Content;
use pdf_extract::{Dictionary, Document, Object, ObjectId, PlainTextOutput, output_doc_page};

use super::{DocumentError, check_size};
use crate::tools::path_policy::PathPolicy;

const MAX_STREAM_BYTES: u64 = 200_000_000;
const MAX_PAGES: usize = 5000;
const MAX_DEPTH: u32 = 16;
const MAX_FORMS_ON_A_PAGE: u32 = 20_000;

pub(super) fn text(bytes: &[u8], policy: &PathPolicy) -> Result<String, DocumentError> {
    check_streams(bytes, policy)?;
    let document = Document::load_mem(bytes)?;
    // Loading has tried the empty password.
    if document.is_encrypted() {
        return Err(DocumentError::Encrypted);
    }
    let pages = document.get_pages();
    let mut text = String::new();
    match pages.len() {
        0 => return Err(DocumentError::Corrupt("it has no pages".into())),
        1..=MAX_PAGES => {}
        _ => return Err(DocumentError::Enormous),
    }
    for (number, id) in pages {
        policy.check_wanted()?;
        check_page(&document, id)?;
        let mut page = String::new();
        output_doc_page(&document, &mut PlainTextOutput::new(&mut page), number)?;
        let page = Some(page.trim()).filter(|page| !page.is_empty());
        text += &format!("## Page {number}\n{}\n\n", page.unwrap_or("[no text: it may be a scan]"));
        check_size(&text)?;
    }
    Ok(text)
}

fn check_streams(bytes: &[u8], policy: &PathPolicy) -> Result<(), DocumentError> {
    for start in memchr::memmem::find_iter(bytes, b"stream") {
        policy.check_wanted()?;
        let packed = bytes[start + "stream".len()..].trim_ascii_start();
        let is_too_large = |stream: &mut dyn Read| {
            // An error means only that the stream is not packed this way.
            let size = io::copy(&mut stream.take(MAX_STREAM_BYTES), &mut io::sink());
            size.is_ok_and(|size| size == MAX_STREAM_BYTES)
        };
        if is_too_large(&mut ZlibDecoder::new(packed))
            || is_too_large(&mut ZlibDecoder::new(ZlibDecoder::new(packed)))
        {
            return Err(DocumentError::Enormous);
        }
    }
    Ok(())
}

fn check_page(document: &Document, id: ObjectId) -> Result<(), DocumentError> {
    let page = document.get_dictionary(id)?;
    let line = std::iter::successors(Some(page), |node| inner(document, node, b"Parent"));
    let line: Vec<_> = line.take(100).collect();
    if line.len() == 100 {
        return Err(DocumentError::Corrupt("a page is its own parent".into()));
    }
    let Some(resources) = line.iter().find_map(|node| inner(document, node, b"Resources")) else {
        return Ok(());
    };
    let mut forms = Forms { document, left: MAX_FORMS_ON_A_PAGE };
    forms.follow(&document.get_page_content(id)?, resources, MAX_DEPTH)
}

fn inner<'a>(document: &'a Document, outer: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
    outer.get_deref(key, document).and_then(Object::as_dict).ok()
}

/// Follows the drawings that a page calls, as the reader will.
struct Forms<'a> {
    document: &'a Document,
    left: u32,
}

impl<'a> Forms<'a> {
    fn follow(
        &mut self,
        content: &[u8],
        resources: &'a Dictionary,
        depth: u32,
    ) -> Result<(), DocumentError> {
        let document = self.document;
        let Some(forms) = inner(document, resources, b"XObject") else { return Ok(()) };
        let Ok(content) = Content::decode(content) else { return Ok(()) };
        let calls = content.operations.iter().filter(|operation| operation.operator == "Do");
        let names = calls.filter_map(|call| call.operands.first()?.as_name().ok());
        for form in names.filter_map(|name| forms.get_deref(name, document).ok()?.as_stream().ok())
        {
            let endless = || DocumentError::Corrupt("a page draws itself without end".into());
            self.left = self.left.checked_sub(1).ok_or_else(endless)?;
            let content = form.decompressed_content().unwrap_or_else(|_| form.content.clone());
            let resources = inner(document, &form.dict, b"Resources").unwrap_or(resources);
            self.follow(&content, resources, depth.checked_sub(1).ok_or_else(endless)?)?;
        }
        Ok(())
    }
}
