//! Office Open XML: a zip archive of XML parts.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::office_text::{attribute, words};
use super::{DocumentError, Text, sheets};

const MAX_UNPACKED_BYTES: u64 = 200_000_000;

/// The parts with text beside the main one, by how their names begin, and what each is called.
const WORD_PARTS: [(&str, &str); 6] = [
    ("word/header", "Header"),
    ("word/footer", "Footer"),
    ("word/footnotes", "Footnotes"),
    ("word/endnotes", "Endnotes"),
    ("word/comments.", "Comments"),
    ("word/diagrams/data", "Diagram"),
];
const SLIDE_PARTS: [(&str, &str); 3] = [
    ("ppt/diagrams/data", "Diagram"),
    ("ppt/notesSlides/", "Notes"),
    ("ppt/comments/", "Comments"),
];
const SHEET_PARTS: [(&str, &str); 2] =
    [("xl/comments", "Comments"), ("xl/drawings/drawing", "Drawings")];

struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

pub(super) fn write_text(bytes: &[u8], text: &mut Text<'_>) -> Result<(), DocumentError> {
    let mut package = Package(ZipArchive::new(Cursor::new(bytes))?);
    package.check_unpacked_size()?;
    let parts: Vec<String> =
        package.0.file_names().flatten().map(|name| name.to_string()).collect();
    let has = |wanted| parts.iter().any(|part| part == wanted);
    if has("word/document.xml") {
        let body = package.part("word/document.xml")?;
        text.add(&words(&body)?)?;
        if body.contains("<w:numPr") || body.contains("w:val=\"ListNumber") {
            text.add_on_own_line("[any automatic numbers of lists and headings are left out]\n")?;
        }
        package.write_sections(&WORD_PARTS, parts, text)
    } else if has("ppt/presentation.xml") {
        package.write_slides(text)
    } else if has("xl/workbook.xml") {
        text.add(&sheets::xlsx(bytes)?)?;
        package.write_margins(&parts, text)?;
        package.write_sections(&SHEET_PARTS, parts, text)
    } else {
        Err(DocumentError::Unknown)
    }
}

impl Package<'_> {
    /// It unpacks the parts to count them, as the sizes that an archive states may be false.
    fn check_unpacked_size(&mut self) -> Result<(), DocumentError> {
        let mut left = MAX_UNPACKED_BYTES;
        for index in 0..self.0.len() {
            if self.0.by_index_raw(index)?.encrypted() {
                return Err(DocumentError::Encrypted);
            }
            let unpacked = io::copy(&mut self.0.by_index(index)?.take(left + 1), &mut io::sink())?;
            left = left.checked_sub(unpacked).ok_or(DocumentError::Enormous)?;
        }
        Ok(())
    }

    /// A part's XML, which is empty if there is no such part.
    fn part(&mut self, name: &str) -> Result<String, DocumentError> {
        match self.0.index_for_name(name) {
            Some(index) => Ok(io::read_to_string(self.0.by_index(index)?)?),
            None => Ok(String::new()),
        }
    }

    /// Writes those of `parts` that are of one of the `kinds`, each under its title.
    fn write_sections(
        &mut self,
        kinds: &[(&str, &str)],
        mut parts: Vec<String>,
        text: &mut Text<'_>,
    ) -> Result<(), DocumentError> {
        parts.sort();
        for (start, title) in kinds {
            for part in parts.iter().filter(|it| it.starts_with(start) && it.ends_with(".xml")) {
                let content = words(&self.part(part)?)?;
                if !content.trim().is_empty() {
                    text.add_on_own_line(&format!("{title}:\n{}\n", content.trim()))?;
                }
            }
        }
        Ok(())
    }

    /// The sheets' headers and footers, with Excel's own codes for their places and fields.
    fn write_margins(
        &mut self,
        parts: &[String],
        text: &mut Text<'_>,
    ) -> Result<(), DocumentError> {
        for part in parts.iter().filter(|it| it.starts_with("xl/worksheets/sheet")) {
            let xml = self.part(part)?;
            let span = xml.rfind("<headerFooter").zip(xml.rfind("</headerFooter>"));
            let Some(opened) = span.and_then(|(start, end)| xml.get(start..end)) else { continue };
            let content = words(&format!("{opened}</headerFooter>"))?;
            if !content.trim().is_empty() {
                text.add_on_own_line(&format!("Header and footer:\n{}\n", content.trim()))?;
            }
        }
        Ok(())
    }

    /// In the deck's order, which is not that of the parts' names once a slide has been moved.
    fn write_slides(&mut self, text: &mut Text<'_>) -> Result<(), DocumentError> {
        let targets = self.links("ppt/presentation.xml")?;
        let ids = elements(&self.part("ppt/presentation.xml")?, "sldId", |slide| {
            attribute(slide, |name| name.ends_with(":id"))
        })?;
        for (number, id) in (1..).zip(ids) {
            let missing = || DocumentError::Corrupt(format!("slide {number} is missing"));
            let part = targets.get(&id).ok_or_else(missing)?;
            let xml = Some(self.part(part)?).filter(|xml| !xml.is_empty()).ok_or_else(missing)?;
            let gap = if number == 1 { "" } else { "\n" };
            text.add(&format!("{gap}## Slide {number}\n{}", words(&xml)?))?;
            let linked = self.links(part)?.into_values().collect();
            self.write_sections(&SLIDE_PARTS, linked, text)?;
        }
        Ok(())
    }

    /// The parts that `part` refers to, by id.
    fn links(&mut self, part: &str) -> Result<HashMap<String, String>, DocumentError> {
        let (folder, name) = part.rsplit_once('/').unwrap_or_default();
        let xml = self.part(&format!("{folder}/_rels/{name}.rels"))?;
        let links = elements(&xml, "Relationship", |link| {
            let target = attribute(link, |name| name == "Target")?;
            let above = folder.rsplit_once('/').unwrap_or_default().0;
            let path = match (target.strip_prefix('/'), target.strip_prefix("../")) {
                (Some(rooted), _) => rooted.to_owned(),
                (_, Some(beside)) => format!("{above}/{beside}"),
                _ => format!("{folder}/{target}"),
            };
            Some((attribute(link, |name| name == "Id")?, path))
        })?;
        Ok(links.into_iter().collect())
    }
}

fn elements<T>(
    xml: &str,
    name: &str,
    read: impl Fn(&BytesStart<'_>) -> Option<T>,
) -> Result<Vec<T>, DocumentError> {
    let mut reader = Reader::from_str(xml);
    let mut found = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Start(it) | Event::Empty(it) if it.local_name().as_ref() == name => {
                found.extend(read(&it));
            }
            Event::Eof => return Ok(found),
            _ => {}
        }
    }
}
