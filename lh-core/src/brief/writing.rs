//! The Markdown that briefs are written in.

use std::fmt::{self, Write};

use crate::{untrusted, without_colour};

/// A section with a line for each item, if there are any.
pub(super) fn list(
    out: &mut dyn Write,
    title: &str,
    items: impl IntoIterator<Item = impl AsRef<str>>,
) -> fmt::Result {
    items_under(out, format_args!("\n# {title}\n"), items)
}

/// Indents each item's later lines, so that text from an agent cannot pass for a heading.
pub(super) fn items_under(
    out: &mut dyn Write,
    heading: fmt::Arguments<'_>,
    items: impl IntoIterator<Item = impl AsRef<str>>,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        if index == 0 {
            writeln!(out, "{heading}")?;
        }
        writeln!(out, "- {}", without_colour(item.as_ref()).replace('\n', "\n  "))?;
    }
    Ok(())
}

/// A section of untrusted text, if there is any.
pub(super) fn fenced(out: &mut dyn Write, title: &str, text: &str) -> fmt::Result {
    if text.trim().is_empty() {
        return Ok(());
    }
    writeln!(out, "\n# {title}\n\n{}", untrusted(&without_colour(text)))
}
