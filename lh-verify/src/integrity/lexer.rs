//! Tells code from strings and comments, in a piece of a file.

use super::paths::Language;

/// One line, taken apart.
#[derive(Default)]
pub(super) struct Parts {
    /// Without comments.
    pub(super) text: String,
    /// Without comments, and with every string emptied.
    pub(super) code: String,
    pub(super) comment: String,
}

pub(super) struct Lexer {
    language: Language,
    open: Option<Span>,
    /// Whether the code so far could be followed by a string.
    expects_value: bool,
}

#[derive(Clone, Copy)]
struct Span {
    end: &'static str,
    escapes: bool,
    multiline: bool,
}

const COMMENT: Span = Span { end: "*/", escapes: false, multiline: true };

impl Lexer {
    pub(super) fn new(language: Language, starts_file: bool) -> Self {
        Self { language, open: None, expects_value: starts_file }
    }

    pub(super) fn line(&mut self, line: &str) -> Parts {
        let mut parts = Parts::default();
        let mut rest = line.trim();
        while let Some(next) = rest.chars().next() {
            let length = if let Some(span) = self.open {
                self.inside(span, rest, &mut parts)
            } else if let Some(comment) = self.line_comment(rest, &parts.code) {
                parts.comment.push_str(comment);
                break;
            } else if let Some((length, span)) = self.opening(rest) {
                if span.end != COMMENT.end {
                    parts.text.push_str(&rest[..length]);
                    parts.code.push_str("\"\"");
                }
                // A hunk can start inside a string, so a lone quote may well be a closing one.
                let sure = self.expects_value || span.end == COMMENT.end || length < rest.len();
                self.open = sure.then_some(span);
                length
            } else {
                parts.text.push(next);
                parts.code.push(next);
                if !next.is_whitespace() {
                    self.expects_value =
                        "([{=,:+".contains(next) || self.expects_value && "rbf".contains(next);
                }
                next.len_utf8()
            };
            rest = &rest[length..];
        }
        self.open = self.open.filter(|it| it.multiline);
        parts
    }

    /// Takes the text up to the end of the span, and returns its length.
    fn inside(&mut self, span: Span, rest: &str, parts: &mut Parts) -> usize {
        let mut escaped = false;
        let end = rest.char_indices().find_map(|(at, c)| {
            let found = !escaped && rest[at..].starts_with(span.end);
            escaped = span.escapes && !escaped && c == '\\';
            found.then_some(at)
        });
        let length = end.map_or(rest.len(), |at| at + span.end.len());
        if span.end == COMMENT.end {
            parts.comment.push_str(&rest[..end.unwrap_or(length)]);
        } else {
            parts.text.push_str(&rest[..length]);
            self.expects_value = false;
        }
        self.open = end.is_none().then_some(span);
        length
    }

    fn line_comment<'a>(&self, rest: &'a str, code: &str) -> Option<&'a str> {
        match self.language {
            Language::Python | Language::Shell => rest.strip_prefix('#'),
            // The middle of a block comment that began above the hunk.
            _ if code.is_empty() && rest.starts_with("* ") => Some(rest),
            _ => rest.strip_prefix("//"),
        }
    }

    fn opening(&self, rest: &str) -> Option<(usize, Span)> {
        use Language::{Go, Java, JavaScript, Python, Rust};
        let span =
            |length, end, escapes, multiline| Some((length, Span { end, escapes, multiline }));
        match (self.language, rest.as_bytes()) {
            (Rust | JavaScript | Go | Java, [b'/', b'*', ..]) => Some((2, COMMENT)),
            (Python | Java, [b'"', b'"', b'"', ..]) => span(3, "\"\"\"", true, true),
            (Python, [b'\'', b'\'', b'\'', ..]) => span(3, "'''", true, true),
            (Rust, [b'r', b'#', b'#', b'"', ..]) => span(4, "\"##", false, true),
            (Rust, [b'r', b'#', b'"', ..]) => span(3, "\"#", false, true),
            (Rust, [b'r', b'"', ..]) => span(2, "\"", false, self.expects_value),
            (Rust, [b'"', ..]) => span(1, "\"", true, self.expects_value),
            (Rust, [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..]) => span(1, "'", true, false),
            (Rust, _) => None,
            (JavaScript | Go, [b'`', ..]) => span(1, "`", self.language != Go, self.expects_value),
            // A regular expression, which may hold quotes or `/*`.
            (JavaScript, [b'/', ..]) if self.expects_value => span(1, "/", true, false),
            (_, [b'"', ..]) => span(1, "\"", true, false),
            (_, [b'\'', ..]) => span(1, "'", true, false),
            _ => None,
        }
    }
}
