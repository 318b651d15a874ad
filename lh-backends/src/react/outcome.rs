//! What a tool call came to, cut to a size that a conversation can bear.

use std::hash::{Hash, Hasher};

use lh_core::{Image, Part, ToolCall, ToolError, ToolOutput, ToolResult, excerpt, untrusted};

use super::spill::Spill;

const MAX_HINT_BYTES: usize = 2000;
const MAX_IMAGES: usize = 8;
const MAX_IMAGE_BYTES: usize = 5_000_000;

pub(super) enum Outcome {
    Output { text: String, images: Vec<Image> },
    Error(ToolError),
}

/// How a result's text is shown.
pub(super) struct Bound<'a> {
    pub(super) page_bytes: usize,
    pub(super) is_untrusted: bool,
    pub(super) spill: &'a mut Spill,
}

impl Bound<'_> {
    fn apply(self, text: &str) -> String {
        // A third over, so that a tool's own pages arrive whole.
        let is_whole = text.len() <= self.page_bytes + self.page_bytes / 3;
        let shown = excerpt(text, if is_whole { usize::MAX } else { self.page_bytes });
        let shown = if self.is_untrusted { untrusted(&shown) } else { shown.into_owned() };
        match (!is_whole).then(|| self.spill.save(text)) {
            None => shown,
            Some(Ok(path)) => {
                format!("{shown}\n[read or search the whole result in {}]", path.display())
            }
            Some(Err(error)) => format!("{shown}\n[the whole result could not be saved: {error}]"),
        }
    }
}

impl Outcome {
    pub(super) fn bounded(result: Result<ToolOutput, ToolError>, bound: Bound<'_>) -> Self {
        match result {
            Ok(output) => Self::of_output(output, bound),
            Err(error) => {
                let short = ToolError::new(error.kind(), bound.apply(&error.to_string()));
                Self::Error(match error.hint() {
                    Some(hint) => short.with_hint(excerpt(hint, MAX_HINT_BYTES)),
                    None => short,
                })
            }
        }
    }

    fn of_output(output: ToolOutput, bound: Bound<'_>) -> Self {
        let mut text = bound.apply(&output.text());
        let (mut images, mut left_out) = (Vec::new(), 0);
        for part in output.into_parts() {
            let Part::Image(image) = part else { continue };
            if images.len() < MAX_IMAGES && image.bytes().len() <= MAX_IMAGE_BYTES {
                images.push(image);
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            text += &format!("\n[images left out, as too large or too many: {left_out}]");
        }
        // Some providers refuse empty text.
        if text.trim().is_empty() {
            text = "[no text]".to_owned();
        }
        Self::Output { text, images }
    }

    pub(super) fn images(&self) -> &[Image] {
        match self {
            Self::Output { images, .. } => images,
            Self::Error(_) => &[],
        }
    }

    pub(super) fn is_ok(&self) -> bool {
        matches!(self, Self::Output { .. })
    }

    pub(super) fn text(&self) -> String {
        match self {
            Self::Output { text, .. } => text.clone(),
            Self::Error(error) => error.to_string(),
        }
    }

    pub(super) fn warn(&mut self, warning: &str) {
        match self {
            Self::Output { text, .. } => *text += &format!("\n[{warning}]"),
            Self::Error(error) => {
                let hint = error.hint().map_or(warning.into(), |hint| format!("{hint}. {warning}"));
                *error = error.clone().with_hint(hint);
            }
        }
    }

    pub(super) fn into_result(self, call: &ToolCall) -> ToolResult {
        let result = match self {
            Self::Output { text, images } => {
                let images = images.into_iter().map(Part::Image);
                Ok(ToolOutput::new([Part::Text(text)].into_iter().chain(images)))
            }
            Self::Error(error) => Err(error),
        };
        ToolResult::new(call, result)
    }
}

impl Hash for Outcome {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.text().hash(hasher);
        self.images().iter().for_each(|image| image.bytes().hash(hasher));
    }
}
