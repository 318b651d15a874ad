//! The text in one XML part of an Office file. Word, PowerPoint and drawings name paragraphs, text
//! and tables alike.

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{DocumentError, check_size};

/// Word allows no more in a table.
const MAX_COLUMNS: usize = 63;
/// The letters from `a` to `z` and some signs, as the Symbol font draws them.
const SYMBOL_LETTERS: &str = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ";
const SYMBOL_SIGNS: [(u32, char); 9] = [
    (0x44, 'Δ'),
    (0x57, 'Ω'),
    (0xa3, '≤'),
    (0xb0, '°'),
    (0xb1, '±'),
    (0xb3, '≥'),
    (0xb4, '×'),
    (0xb7, '•'),
    (0xb9, '≠'),
];

pub(super) fn words(xml: &str) -> Result<String, DocumentError> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut words = Words::default();
    loop {
        match reader.read_event()? {
            // Each holds text that the part has elsewhere too, or that it no longer has.
            Event::Start(element) if is_repeat(&element) => {
                reader.read_to_end(element.name())?;
            }
            Event::Start(element) => words.open(&element),
            Event::End(element) => words.close(element.local_name().as_ref()),
            Event::Text(text) if words.is_in_text => words.add(&text.xml10_content()),
            Event::CData(text) if words.is_in_text => words.add(&text.xml10_content()),
            Event::GeneralRef(entity) if words.is_in_text => match entity.resolve_char_ref()? {
                Some(letter) => words.text.push(letter),
                None => words.text += resolve_predefined_entity(&entity).unwrap_or("\u{fffd}"),
            },
            Event::Eof => return Ok(words.text),
            _ => {}
        }
        check_size(&words.text)?;
    }
}

fn is_repeat(element: &BytesStart<'_>) -> bool {
    ["Fallback", "moveFrom", "rPrChange", "pPrChange"].contains(&element.local_name().as_ref())
}

#[derive(Default)]
struct Words {
    text: String,
    is_in_text: bool,
    /// How many tables' cells are open.
    cells: u32,
    /// Whether this run is raised, and whether the last text was.
    is_raised: bool,
    was_raised: bool,
    is_struck: bool,
    is_in_symbol_font: bool,
    /// How many more columns the open cell spans.
    further_columns: usize,
    /// In a checkbox: whether it is ticked.
    checkbox: Option<bool>,
    /// In a drop-down list: how many entries come before the chosen one.
    entries_to_pass: Option<usize>,
}

impl Words {
    fn open(&mut self, element: &BytesStart<'_>) {
        let value = |key: &str| attribute(element, |name| name.rsplit(':').next() == Some(key));
        let number = |key: &str| value(key).and_then(|it| it.parse::<usize>().ok());
        let is_on = || !matches!(value("val").as_deref(), Some("0" | "false" | "off"));
        match element.local_name().as_ref() {
            "t" => self.begin_text(),
            name if is_margin(name) => self.begin_text(),
            // An older comment on a slide.
            "text" if element.name().as_ref() == "p:text" => self.begin_text(),
            "tc" => self.cells += 1,
            "br" | "cr" => self.break_line(),
            // With attributes, it only sets a tab stop.
            "tab" if element.attributes().next().is_none() => self.text.push('\t'),
            "ptab" => self.text.push('\t'),
            "noBreakHyphen" => self.text.push('-'),
            "sym" if value("char").is_some() => self.text += &symbol(value("font"), value("char")),
            "r" => {
                self.is_raised = false;
                self.is_struck = false;
                self.is_in_symbol_font = false;
            }
            "strike" | "dstrike" => self.is_struck |= is_on(),
            "rFonts" => self.is_in_symbol_font = value("ascii").as_deref() == Some("Symbol"),
            "gridSpan" => {
                self.further_columns = number("val").unwrap_or(1).clamp(1, MAX_COLUMNS) - 1;
            }
            "vertAlign" => self.is_raised = value("val").as_deref() == Some("superscript"),
            "rPr" => {
                self.is_raised = value("baseline").and_then(|it| it.parse().ok()) > Some(0_i64);
                self.is_struck = value("strike").is_some_and(|it| it != "noStrike");
            }
            "pStyle" => self.text += &lead(&value("val").unwrap_or_default()),
            "numPr" if self.text.is_empty() || self.text.ends_with('\n') => self.text += "- ",
            "footnoteReference" | "endnoteReference" => {
                self.text += &format!("[^{}]", value("id").unwrap_or_default());
            }
            "footnote" | "endnote" if value("type").is_none() => {
                self.text += &format!("[^{}]:", value("id").unwrap_or_default());
            }
            "comment" => self.text.extend(value("ref").map(|cell| format!("\n{cell}: "))),
            "checkBox" => self.checkbox = Some(false),
            "default" | "checked" if self.checkbox.is_some() => self.checkbox = Some(is_on()),
            "ddList" => self.entries_to_pass = Some(0),
            "result" if self.entries_to_pass.is_some() => self.entries_to_pass = number("val"),
            "listEntry" => {
                if self.entries_to_pass == Some(0) {
                    self.text += &value("val").unwrap_or_default();
                }
                self.entries_to_pass = self.entries_to_pass.and_then(|it| it.checked_sub(1));
            }
            // The parts of a formula.
            "num" if element.name().as_ref() == "m:num" => self.text.push('('),
            "den" => self.text += "/(",
            "sup" => self.text += "^(",
            "sub" => self.text += "_(",
            "rad" => self.text += "√(",
            "pic" | "imagedata" => self.text += "[picture]\n",
            "chart" => self.text += "[a chart is left out]\n",
            "altChunk" | "OLEObject" | "oleObj" => self.text += "[an embedded file is left out]\n",
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "t" | "text" => self.end_text(),
            name if is_margin(name) => {
                self.end_text();
                self.break_line();
            }
            "checkBox" => {
                let is_ticked = self.checkbox.take() == Some(true);
                self.text += if is_ticked { "[checkbox][ticked]" } else { "[checkbox]" };
            }
            "p" | "cm" => self.break_line(),
            "tc" => {
                self.cells = self.cells.saturating_sub(1);
                self.text += &"| ".repeat(1 + std::mem::take(&mut self.further_columns));
            }
            "tr" => self.text.push('\n'),
            "num" | "den" | "sup" | "sub" | "rad" => self.text.push(')'),
            _ => {}
        }
    }

    fn begin_text(&mut self) {
        // Otherwise 10³ would read as 103.
        if self.is_raised && !self.was_raised && self.text.ends_with(|it: char| it.is_ascii_digit())
        {
            self.text.push('^');
        }
        self.was_raised = self.is_raised;
        self.is_in_text = true;
        if self.is_struck {
            self.text += "~~";
        }
    }

    fn add(&mut self, text: &str) {
        if !self.is_in_symbol_font {
            return self.text += text;
        }
        for letter in text.chars() {
            // Word keeps some at their place in the font, and others 0xf000 higher.
            let place = u32::from(letter);
            let place = if (0xf000..0xf100).contains(&place) { place & 0xff } else { place };
            self.text.push(in_symbol_font(place).unwrap_or(letter));
        }
    }

    fn end_text(&mut self) {
        if std::mem::take(&mut self.is_in_text) && self.is_struck {
            self.text += "~~";
        }
    }

    fn break_line(&mut self) {
        self.text.push(if self.cells > 0 { ' ' } else { '\n' });
    }
}

/// A sign that Word holds as a place in a font, such as the μ of μg.
fn symbol(font: Option<String>, code: Option<String>) -> String {
    let font = font.unwrap_or_default();
    let code = code.unwrap_or_default();
    let place = u32::from_str_radix(&code, 16).unwrap_or(0) & 0xff;
    match in_symbol_font(place) {
        Some(sign) if font == "Symbol" => sign.to_string(),
        _ => format!("[symbol {code} of {font}]"),
    }
}

fn in_symbol_font(place: u32) -> Option<char> {
    let letter =
        place.checked_sub('a'.into()).and_then(|it| SYMBOL_LETTERS.chars().nth(it as usize));
    let sign = SYMBOL_SIGNS.iter().find(|(known, _)| *known == place).map(|(_, sign)| *sign);
    letter.or(sign)
}

/// Whether an element is a header or a footer of a sheet.
fn is_margin(name: &str) -> bool {
    let pages = name.strip_suffix("Header").or(name.strip_suffix("Footer"));
    matches!(pages, Some("odd" | "even" | "first"))
}

/// Markdown's mark for a paragraph's style.
fn lead(style: &str) -> String {
    match style.strip_prefix("Heading").map(str::parse::<usize>) {
        Some(Ok(level @ 1..=6)) => "#".repeat(level) + " ",
        _ if style == "Title" => "# ".to_owned(),
        _ if style.starts_with("List") => "- ".to_owned(),
        _ => String::new(),
    }
}

pub(super) fn attribute(
    element: &BytesStart<'_>,
    is_wanted: impl Fn(&str) -> bool,
) -> Option<String> {
    let found = element.attributes().flatten().find(|it| is_wanted(it.key.as_ref()))?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}
