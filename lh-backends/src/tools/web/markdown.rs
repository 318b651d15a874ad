//! HTML as Markdown.

use std::sync::LazyLock;

use htmd::HtmlToMarkdown;
use lh_core::ToolError;
use regex::{Captures, Regex};
use reqwest::Url;

use crate::tools::failed;

const SKIPPED: [&str; 6] = ["script", "style", "svg", "template", "noscript", "iframe"];
/// Elements that the next of their kind closes, or that hold nothing.
const UNNESTED: &str = "p li dt dd tr td th option br hr img input meta link source wbr col area";
const MAX_DEPTH: usize = 2000;
/// The converter recurses into each element. A stack's pages cost nothing until they are used.
const STACK_BYTES: usize = 256 << 20;

type Pattern = LazyLock<Result<Regex, regex::Error>>;
static TAG: Pattern = LazyLock::new(|| Regex::new("<(/?)([A-Za-z][A-Za-z0-9-]*)"));
static LINK: Pattern = LazyLock::new(|| {
    Regex::new(r#"(?i)(<(?:a|img)\s(?:[^<>]*?\s)?(?:href|src)=)("[^"]*"|'[^']*'|[^\s>]+)"#)
});
/// The first row of a table, if that has no header cells.
static BARE_ROW: Pattern = LazyLock::new(|| {
    Regex::new(r"(?is)<table[^>]*>\s*(?:<tbody[^>]*>\s*)?<tr[^>]*>\s*<td.*?</tr>")
});

/// Converts a page, with its links made absolute. It blocks.
pub(super) fn markdown(html: &str, url: &Url) -> Result<String, ToolError> {
    let (tag, link) = (TAG.as_ref().map_err(failed)?, LINK.as_ref().map_err(failed)?);
    if is_too_deep(html, tag) {
        return Err(failed("the page's elements nest too deeply").with_hint("download it instead"));
    }
    let absolute = |found: &Captures<'_>| match url.join(found[2].trim_matches(['"', '\''])) {
        Ok(target) if target.scheme() == "data" => format!("{}\"data:\"", &found[1]),
        Ok(target) => format!("{}\"{target}\"", &found[1]),
        Err(_) => found[0].to_owned(),
    };
    // Markdown has no table without a header, and the converter would run its cells together.
    let as_header = |row: &Captures<'_>| row[0].replace("<td", "<th").replace("</td", "</th");
    let html = link.replace_all(html, absolute);
    let html = BARE_ROW.as_ref().map_err(failed)?.replace_all(&html, as_header);
    let convert = || HtmlToMarkdown::builder().skip_tags(SKIPPED.into()).build().convert(&*html);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let joined = thread.spawn_scoped(scope, convert)?.join();
        Ok(joined.map_err(|_| failed("the page cannot be converted"))??)
    })
}

/// It errs on the deep side: only the innermost few elements can be closed.
fn is_too_deep(html: &str, tag: &Regex) -> bool {
    let mut open: Vec<&str> = Vec::new();
    for (_, [slash, name]) in tag.captures_iter(html).map(|found| found.extract()) {
        let is_same = |other: &str| other.eq_ignore_ascii_case(name);
        if UNNESTED.split(' ').any(is_same) {
            continue;
        }
        if slash.is_empty() {
            open.push(name);
        } else if let Some(back) = open.iter().rev().take(50).position(|it| is_same(it)) {
            // The end of an inline element does not end the blocks inside it.
            let is_block = ["div", "svg", "script", "table", "section"].into_iter().any(is_same);
            let index = open.len() - back - 1;
            open.drain(index..if is_block { open.len() } else { index + 1 });
        }
        if open.len() > MAX_DEPTH {
            return true;
        }
    }
    false
}
