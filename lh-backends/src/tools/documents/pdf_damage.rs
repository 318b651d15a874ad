//! Finds the damage to a page that the PDF library passes over in silence.

use std::io;

use flate2::read::DeflateDecoder;
use hayro_interpret::hayro_syntax::content::UntypedIter;
use hayro_interpret::hayro_syntax::object::{Array, Name, Object, Stream};
use hayro_interpret::hayro_syntax::page::Page;

/// No PDF has this operator. If it is never reached, the reading has stopped early.
const END_MARK: &[u8] = b"lhEnd";
const ZLIB_HEADER_BYTES: usize = 2;

pub(super) fn is_damaged(page: &Page<'_>) -> bool {
    let mut streams: Vec<Stream<'_>> = page.raw().get("Contents").into_iter().collect();
    if let Some(several) = page.raw().get::<Array<'_>>("Contents") {
        streams.extend(several.filter_iter::<Stream<'_>>());
    }
    streams.iter().any(is_cut_short) || !is_read_to_its_end(page)
}

fn is_cut_short(stream: &Stream<'_>) -> bool {
    let first_of_several = || stream.dict().get::<Array<'_>>("Filter")?.filter_iter().next();
    let filter: Option<Name<'_>> = stream.dict().get("Filter").or_else(first_of_several);
    if filter.is_none_or(|name| name.as_str() != "FlateDecode") {
        return false;
    }
    let packed = stream.raw_data();
    // Many programs get the checksum wrong, so only the packed data itself is tried.
    let body = packed.get(ZLIB_HEADER_BYTES..).unwrap_or_default();
    !body.is_empty() && io::copy(&mut DeflateDecoder::new(body), &mut io::sink()).is_err()
}

fn is_read_to_its_end(page: &Page<'_>) -> bool {
    let content = [page.page_stream().unwrap_or_default(), b"\n", END_MARK].concat();
    let mut instructions = UntypedIter::new(&content);
    while let Some(instruction) = instructions.next() {
        let operator: &[u8] = instruction.operator.as_ref();
        if operator == END_MARK {
            return true;
        }
        if operator == b"Do"
            && let Some(Object::Name(name)) = instruction.operands().last()
            && !can_be_drawn(page, name)
        {
            return false;
        }
    }
    false
}

fn can_be_drawn(page: &Page<'_>, name: &Name<'_>) -> bool {
    let Some(object) = page.resources().get_x_object(name) else { return false };
    let kind = object.dict().get::<Name<'_>>("Subtype");
    kind.is_none_or(|kind| kind.as_str() != "Form") || object.dict().contains_key("BBox")
}
