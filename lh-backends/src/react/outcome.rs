//! What a tool call came to, cut to a size that a conversation can bear.

use std::hash::{Hash, Hasher};

use lh_core::{Image, Part, ToolCall, ToolError, ToolOutput, ToolResult, excerpt};

/// Above a page of the standard tools, so that their pages arrive whole.
const MAX_TEXT_BYTES: usize = crate::tools::PAGE_BYTES + 8000;
const MAX_HINT_BYTES: usize = 2000;
const MAX_IMAGES: usize = 8;
const MAX_IMAGE_BYTES: usize = 5_000_000;

pub(super) enum Outcome {
    Output { text: String, images: Vec<Image> },
    Error(ToolError),
}

impl Outcome {
    pub(super) fn bounded(result: Result<ToolOutput, ToolError>) -> Self {
        match result {
            Ok(output) => Self::of_output(output),
            Err(error) => {
                let short =
                    ToolError::new(error.kind(), excerpt(&error.to_string(), MAX_TEXT_BYTES));
                Self::Error(match error.hint() {
                    Some(hint) => short.with_hint(excerpt(hint, MAX_HINT_BYTES)),
                    None => short,
                })
            }
        }
    }

    fn of_output(output: ToolOutput) -> Self {
        let mut text = excerpt(&output.text(), MAX_TEXT_BYTES).into_owned();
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
        if let Self::Output { images, .. } = self {
            images.iter().for_each(|image| image.bytes().hash(hasher));
        }
    }
}
