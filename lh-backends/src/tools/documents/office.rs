//! Office Open XML: a zip archive of XML parts.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use zip::ZipArchive;

use super::{DocumentError, check_size, sheets};

const MAX_UNPACKED_BYTES: u64 = 200_000_000;

struct Package<'a>(ZipArchive<Cursor<&'a [u8]>>);

pub(super) fn text(bytes: &[u8]) -> Result<String, DocumentError> {
    let mut package = Package(ZipArchive::new(Cursor::new(bytes))?);
    package.check_unpacked_size()?;
    let has = |part| package.0.index_for_name(part).is_some();
    match () {
        () if has("word/document.xml") => package.document(),
        () if has("ppt/presentation.xml") => package.slides(),
        () if has("xl/workbook.xml") => sheets::xlsx(bytes),
        () => Err(DocumentError::Unknown),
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

    fn document(&mut self) -> Result<String, DocumentError> {
        let mut text = words(&self.part("word/document.xml")?)?;
        for (title, part) in
            [("Footnotes", "word/footnotes.xml"), ("Comments", "word/comments.xml")]
        {
            text += &section(title, &words(&self.part(part)?)?);
        }
        Ok(text)
    }

    /// In the deck's order, which is not that of the parts' names once a slide has been moved.
    fn slides(&mut self) -> Result<String, DocumentError> {
        let targets = self.links("ppt/presentation.xml")?;
        let mut text = String::new();
        let ids = elements(&self.part("ppt/presentation.xml")?, "sldId", |slide| {
            attribute(slide, |name| name.ends_with(":id"))
        })?;
        for (number, id) in (1..).zip(ids) {
            let missing = || DocumentError::Corrupt(format!("slide {number} is missing"));
            let part = targets.get(&id).ok_or_else(missing)?;
            let xml = Some(self.part(part)?).filter(|xml| !xml.is_empty()).ok_or_else(missing)?;
            text += &format!("\n## Slide {number}\n{}", words(&xml)?);
            for notes in self.links(part)?.values().filter(|part| part.contains("notesSlide")) {
                text += &section("Notes", &words(&self.part(notes)?)?);
            }
            check_size(&text)?;
        }
        Ok(text.trim_start().to_owned())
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

fn section(title: &str, text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("{title}:\n{}\n", text.trim()) }
}

fn attribute(element: &BytesStart<'_>, is_wanted: fn(&str) -> bool) -> Option<String> {
    let found = element.attributes().flatten().find(|it| is_wanted(it.key.as_ref()))?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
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

/// The text of a Word or PowerPoint part: both name paragraphs, text and tables alike.
fn words(xml: &str) -> Result<String, DocumentError> {
    let mut reader = Reader::from_str(xml);
    let mut text = String::new();
    let mut in_text = false;
    let mut cells = 0u32;
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event()? {
            Event::Start(element) => match element.local_name().as_ref() {
                "t" => in_text = true,
                "tc" => cells += 1,
                "br" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "tab" if element.attributes().next().is_none() => text.push('\t'),
                "pic" => text += "[picture]\n",
                "chart" => text += "[chart]\n",
                "pStyle" => text += &lead(&element),
                // The same content again, for older programs.
                "Fallback" => _ = reader.read_to_end(element.name())?,
                _ => {}
            },
            Event::End(element) => match element.local_name().as_ref() {
                "t" => in_text = false,
                "p" => text.push(if cells > 0 { ' ' } else { '\n' }),
                "tc" => {
                    cells = cells.saturating_sub(1);
                    text += "| ";
                }
                "tr" => text.push('\n'),
                _ => {}
            },
            Event::Text(words) if in_text => text += &words.xml10_content(),
            Event::GeneralRef(entity) if in_text => match entity.resolve_char_ref()? {
                Some(letter) => text.push(letter),
                None => text += resolve_predefined_entity(&entity).unwrap_or_default(),
            },
            Event::Eof => return Ok(text),
            _ => {}
        }
        check_size(&text)?;
    }
}

/// Markdown's mark for a paragraph's style.
fn lead(style: &BytesStart<'_>) -> String {
    let style = attribute(style, |name| name.ends_with("val")).unwrap_or_default();
    match style.strip_prefix("Heading").map(str::parse::<usize>) {
        Some(Ok(level @ 1..=6)) => "#".repeat(level) + " ",
        _ if style == "Title" => "# ".to_owned(),
        _ if style.starts_with("List") => "- ".to_owned(),
        _ => String::new(),
    }
}
