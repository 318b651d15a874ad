//! Turns the library's advice into `lh`'s.
//!
//! The library names a setting or a concept, since its host may have no command line. A person at
//! `lh` wants the flag. This works on text, because an error often reaches `lh` as part of a
//! stored sentence, such as the reason why a run ended.

pub(crate) const HOW_TO_TRUST: &str = "Read the file, then run `lh init` or pass --config lh.toml";

/// The engine adds this to a planner's question, whose own words stay as they are.
pub(crate) const UNPROTECT: (&str, &str) = (
    "To let a protected path change, unprotect it as you resume.",
    "To let a protected path change: lh resume --unprotect GLOB",
);

/// What the library says, and what `lh` says in its place. `{}` stands for any text within a line.
///
/// No wording on the right may hold the one on its left, since a text can come through here twice.
pub(crate) const WORDINGS: &[(&str, &str)] = &[
    // Finding settings, runs and agents
    ("Read the file, then trust the folder", HOW_TO_TRUST),
    ("name one, or start a new one", "name one, or start one with `lh run`"),
    ("never chosen by itself. Set `agent` to", "never chosen by itself. Pass --agent"),
    (
        "or set `agent` to a SPEC, such as ollama:MODEL or command:COMMAND.",
        "or pass --agent SPEC, such as ollama:MODEL or command:COMMAND.\n`lh doctor` lists every backend",
    ),
    ("the protected glob {} matches nothing", "--protect {} matches nothing"),
    ("which a step may change: protect /", "which a step may change: add --protect /"),
    // Agents
    ("To use the login, set `use_login`", "To use the login, add --use-login"),
    (": set `agent` to a SPEC, such as claude", ": pass --agent SPEC, such as claude"),
    ("this remedy needs an agent: set `agent`", "this remedy needs an agent: pass --agent SPEC"),
    ("has no default server: give a base URL", "has no default server: pass --base-url"),
    ("`max_cost` needs every agent's price", "--max-cost needs every agent's price"),
    ("move the server to a file named in `mcp`", "move the server to an --mcp file"),
    ("name a judge for them", "pass --judge SPEC"),
    // Verification
    ("add a check (`Goal::check`)", "add a check (`--check CMD`, or `Goal::check`)"),
    (
        "`no_verify` is a switch of the decompose preset: use that, or the direct preset",
        "--no-verify is a switch of the decompose preset: use that, or --preset direct",
    ),
    ("`best_of` and `parallel` cannot work here", "--best-of and --parallel cannot work here"),
    UNPROTECT,
    // Branches and backlogs
    (
        "`keep_going` needs a plan, whose steps are the tasks: set `plan`",
        "--keep-going needs a plan, whose steps are the tasks: add --plan FILE",
    ),
    ("`tick` needs a plan that is", "--tick needs a --plan that is"),
    (
        "mend it, or copy the local files that it needs",
        "mend it, or name the local files that it needs with --copy",
    ),
    ("its own dependencies with a setup command", "its own dependencies with --setup"),
    // Scores
    (
        "Protect any files that do the measuring",
        "Name any files that do the measuring with --protect",
    ),
    ("protect its path with a ! in front", "add --protect '!/PATH'"),
    (
        "`target` and `patience` are about a score: set `minimize` or `maximize`",
        "--target and --patience are about a score: add --minimize CMD or --maximize CMD",
    ),
    // The sandbox
    (
        "will be denied: adding {} to `writable` allows it",
        "will be denied: `--writable {}` allows it",
    ),
    (
        "make the folders of its own state writable",
        "name the folders of its own state with `--writable DIR`",
    ),
    (
        "drop any writable folder that overlaps the workspace, or turn the sandbox off",
        "drop any `--writable` that overlaps the workspace, or pass `--no-sandbox`",
    ),
    (". Turn it off to run without", ". `--no-sandbox` runs without"),
    ("`no_sandbox` goes on with it readable", "--no-sandbox goes on with it readable"),
    // Snapshots
    ("or raise the check timeout, then", "or raise --check-timeout, then"),
    (
        "nothing can be freed before run {} is collected",
        "nothing can be freed before `lh gc --run {}`",
    ),
    ("were freed by garbage collection", "were freed by `lh gc`"),
    ("garbage collection may have freed it", "`lh gc` may have freed it"),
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
