//! Turns the library's advice into `lh`'s.
//!
//! The library names a setting or a concept, since its host may have no command line. A person at
//! `lh` wants the flag. This works on text, because an error often reaches `lh` as part of a
//! stored sentence, such as the reason why a run ended.

pub(crate) const HOW_TO_TRUST: &str = "Read the file, then run `lh init` or pass --config lh.toml";

/// What the library says, and what `lh` says in its place. `{}` stands for any text within a line.
///
/// No wording on the right may hold the one on its left, since a text can come through here twice.
pub(crate) const WORDINGS: &[(&str, &str)] = &[
    ("Read the file, then trust the folder", HOW_TO_TRUST),
    ("name one, or start a new one", "name one, or start one with `lh run`"),
    ("never chosen by itself. Set `agent` to", "never chosen by itself. Pass --agent"),
    (
        "or set `agent` to a SPEC, such as ollama:MODEL or command:COMMAND.",
        "or pass --agent SPEC, such as ollama:MODEL or command:COMMAND.\n`lh doctor` lists every backend",
    ),
    ("the protected glob {} matches nothing", "--protect {} matches nothing"),
    ("which a step may change: protect /", "which a step may change: add --protect /"),
];

/// `text`, with `lh`'s flags and commands in any advice of the library's.
pub(crate) fn with_flags(text: &str) -> String {
    let mut text = text.to_owned();
    for (theirs, ours) in WORDINGS {
        text = reword(&text, theirs, ours);
    }
    text
}

fn reword(text: &str, theirs: &str, ours: &str) -> String {
    let Some((opening, closing)) = theirs.split_once("{}") else {
        return text.replace(theirs, ours);
    };
    let mut reworded = String::new();
    let mut rest = text;
    while let Some((before, after_opening)) = rest.split_once(opening) {
        reworded += before;
        match after_opening.split_once(closing) {
            Some((value, after)) if !value.contains('\n') => {
                reworded += &ours.replace("{}", value);
                rest = after;
            }
            _ => {
                reworded += opening;
                rest = after_opening;
            }
        }
    }
    reworded + rest
}
