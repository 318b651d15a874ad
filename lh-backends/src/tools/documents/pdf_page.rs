//! The text that a page draws, in the order of drawing. Spaces and line breaks are told from where
//! the letters are put.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::{self, Dict};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, InterpreterWarning, SoftMask, interpret_page,
};

use super::pdf::decode;
use super::pdf_damage;

/// A font's size, in the units of its glyphs.
const EM: f64 = 1000.0;
/// The narrowest gap that parts words, and the least rise or drop that begins a line.
const WORD_GAP: f64 = 0.12 * EM;
const LINE_GAP: f64 = 0.7 * EM;
/// A smaller rise is no superscript.
const RAISE: f64 = 0.3 * EM;

pub(super) fn text_of<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> String {
    let has_lost_font = Arc::new(AtomicBool::new(false));
    let flag = has_lost_font.clone();
    let warning_sink = Arc::new(move |warning| {
        flag.fetch_or(matches!(warning, InterpreterWarning::UnsupportedFont), Ordering::Relaxed);
    });
    let settings = InterpreterSettings { warning_sink, ..InterpreterSettings::default() };
    let everywhere = Rect::new(-1e6, -1e6, 1e6, 1e6);
    let mut context = Context::new(Affine::IDENTITY, everywhere, cache, page.xref(), settings);
    let mut typist = Typist::default();
    interpret_page(page, &mut context, &mut typist);

    let mut lines = vec![typist.text.trim()];
    if page.raw().contains_key("Contents") && page.page_stream().is_none() {
        lines.push("[its content is damaged, and is left out]");
    } else if pdf_damage::is_damaged(page) {
        lines.push("[its content is damaged, so some text may be left out]");
    } else if typist.text.trim().is_empty() {
        lines.push("[no text: it may be a scan]");
    } else if typist.has_pictures {
        lines.push("[its pictures are left out]");
    }
    if typist.text.contains('\u{fffd}') || has_lost_font.load(Ordering::Relaxed) {
        lines.push(
            "[some text is missing or wrong, as its font does not say which letters it draws]",
        );
    }
    lines.join("\n").trim_start().to_owned()
}

#[derive(Default)]
struct Typist {
    text: String,
    /// Where the last letter ended, on the page.
    pen: Option<Point>,
    /// Where the last run began, and its letters.
    last_run: Option<(Point, Vec<String>)>,
    /// How many marked parts are open.
    depth: usize,
    /// The depth of a part whose file says what it reads as, and that text until it has been put.
    stand_in: Option<(usize, String)>,
    has_pictures: bool,
}

impl Typist {
    /// Moves to a letter that `place` puts on the page, and tells whether it is raised.
    fn move_to(&mut self, place: Affine, mode: WritingMode) -> bool {
        let Some(pen) = self.pen else { return false };
        // The pen as the letter sees it, so that turned text is read alike.
        let Point { x, y } = place.inverse() * pen;
        let is_vertical = mode == WritingMode::Vertical;
        let is_new_line =
            if is_vertical { x.abs() > 2.0 * EM || y < -EM } else { y.abs() > LINE_GAP };
        if is_new_line {
            self.text.truncate(self.text.trim_end_matches(' ').len());
            self.text.push('\n');
        } else if !is_vertical && !(-WORD_GAP..2.0 * EM).contains(&x) && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
        !is_new_line && !is_vertical && y < -RAISE
    }
}

fn letters_of(glyph: &Glyph<'_>) -> String {
    match glyph.as_unicode() {
        Some(BfString::Char(letter)) => letter.to_string(),
        Some(BfString::String(letters)) => letters,
        None => '\u{fffd}'.to_string(),
    }
}

impl<'a> Device<'a> for Typist {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let glyphs = run.glyphs();
        let Some(first) = glyphs.first() else { return };
        // Outlined text comes twice.
        let drawn: Vec<String> = glyphs.iter().map(|glyph| letters_of(glyph)).collect();
        let this_run = (props.transform * first.transform() * Point::ZERO, drawn.clone());
        if self.last_run.replace(this_run) == self.last_run {
            return;
        }
        for (glyph, own_letters) in glyphs.iter().zip(drawn) {
            let place = props.transform * glyph.transform();
            let letters = match &mut self.stand_in {
                Some((_, text)) => std::mem::take(text),
                None => own_letters,
            };
            let is_raised = !letters.is_empty() && self.move_to(place, run.writing_mode());
            // Otherwise 10³ would read as 103.
            if is_raised && self.text.ends_with(|it: char| it.is_ascii_digit()) {
                self.text.push('^');
            }
            if letters != " " || !self.text.ends_with([' ', '\n']) {
                self.text += &letters;
            }
            let width = match &**glyph {
                Glyph::Outline(outline) => outline.advance_width(),
                Glyph::Type3(drawn) => drawn.advance_width(),
            };
            self.pen = Some(place * Point::new(width.map_or(EM / 2.0, f64::from), 0.0));
        }
    }

    fn begin_marked_content(&mut self, _tag: &[u8], properties: Option<&Dict<'_>>) {
        self.depth += 1;
        let text = properties.and_then(|it| it.get::<object::String<'_>>("ActualText"));
        if let (None, Some(text)) = (&self.stand_in, text) {
            self.stand_in = Some((self.depth, decode(text.as_bytes())));
        }
    }

    fn end_marked_content(&mut self) {
        if let Some((_, unput)) = self.stand_in.take_if(|(depth, _)| *depth == self.depth) {
            self.text += &unput;
        }
        self.depth = self.depth.saturating_sub(1);
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_pictures = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'a>, _: &DrawMode) {}

    fn push_clip_path(&mut self, _: &ClipPath) {}

    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'a>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }

    fn pop_clip(&mut self) {}

    fn pop_transparency_group(&mut self) {}
}
