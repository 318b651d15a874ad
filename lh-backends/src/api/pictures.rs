//! Leaves out the pictures that a server refuses. Each would otherwise fail every later request of
//! its conversation.

use std::collections::HashSet;

use lh_core::{Author, Image, Message, Part};

const NOTE: &str = "(The model's server refused a picture, so it is left out. It may be too large, \
                    or the model may take no pictures. Try a smaller one, or do without.)";
const MAX_REMEMBERED: usize = 10_000;

/// A set of pictures, by their content.
#[derive(Clone, Default)]
pub(super) struct Refused(HashSet<blake3::Hash>);

impl Refused {
    /// Adds the pictures since the model's last turn or, if it has those, all. Tells whether it grew.
    pub(super) fn widen(&mut self, messages: &[Message]) -> bool {
        let last_turn = messages.iter().rposition(|it| it.author() == Author::Assistant);
        self.add(&messages[last_turn.unwrap_or(0)..]) || self.add(messages)
    }

    fn add(&mut self, messages: &[Message]) -> bool {
        let before = self.0.len();
        for part in messages.iter().flat_map(Message::parts) {
            let parts = match part {
                Part::ToolResult(result) => result.parts(),
                other => std::slice::from_ref(other),
            };
            for part in parts {
                if let Part::Image(image) = part {
                    self.0.insert(digest(image));
                }
            }
        }
        self.0.len() > before
    }

    pub(super) fn remember(&mut self, more: Self) {
        // Forgetting one costs only another refusal.
        if self.0.len() > MAX_REMEMBERED {
            self.0.clear();
        }
        self.0.extend(more.0);
    }

    /// `messages` with a note in place of each of these pictures, unless there are none.
    pub(super) fn leave_out_of(&self, messages: &[Message]) -> Option<Vec<Message>> {
        let plain = |message: &Message| {
            Message::new(message.author(), message.parts().iter().map(|part| self.shown(part)))
        };
        (!self.0.is_empty()).then(|| messages.iter().map(plain).collect())
    }

    fn shown(&self, part: &Part) -> Part {
        match part {
            Part::Image(image) if self.0.contains(&digest(image)) => Part::Text(NOTE.to_owned()),
            Part::ToolResult(result) => {
                let parts = result.parts().iter().map(|part| self.shown(part));
                Part::ToolResult(result.clone().with_parts(parts))
            }
            other => other.clone(),
        }
    }
}

fn digest(image: &Image) -> blake3::Hash {
    blake3::hash(image.bytes())
}
