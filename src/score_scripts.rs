//! Finds the scripts that a score's command runs, so that no step can rewrite its own marks.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Programs that run the rest of their line, and words of the shell that come before a command.
const LAUNCHERS: &[&str] = &[
    "!", "bundle", "command", "do", "else", "env", "exec", "if", "nice", "nohup", "npx", "pipenv",
    "poetry", "run", "stdbuf", "taskset", "then", "time", "timeout", "uv", "{",
];
/// Those of launchers, as in `time -f %e` and `timeout -s KILL`.
const FLAGS_WITH_VALUES: &[&str] = &["-f", "-o", "-s", "-u", "--format", "--signal", "--with"];
const SHELLS: &[&str] = &["bash", "dash", "sh", "zsh"];
/// Programs whose first plain argument is a script. A version may follow the name.
const INTERPRETERS: &[&str] = &[
    ".", "Rscript", "awk", "bun", "deno", "go", "java", "julia", "lua", "node", "perl", "php",
    "pypy", "pytest", "python", "ruby", "source", "ts-node", "tsx",
];
const SNIFFED_BYTES: u64 = 1024;

/// The scripts in `workspace` that a shell `command` runs, from the top of the workspace.
///
/// That is the program of each of its commands, if that is a text file, or the script that it gives
/// to an interpreter. Other arguments are what is being measured. What a script runs in turn, or
/// `make` does, is not looked into. [`Settings::goal`](crate::Settings::goal) protects these.
///
/// ```no_run
/// // Gives `bench.py`, and not `sort.py`.
/// let scripts = longhorizon::score_scripts("python3 bench.py sort.py | tail -1", "./app");
/// ```
pub fn score_scripts(command: &str, workspace: impl AsRef<Path>) -> Vec<PathBuf> {
    let Ok(root) = workspace.as_ref().canonicalize() else { return Vec::new() };
    let mut folder = root.clone();
    let mut scripts = Vec::new();
    // Quotes are passed over here, since `"$(./bench.sh)"` and `sh -c 'a; b'` hold commands too.
    for piece in command.split([';', '&', '|', '(', ')', '`', '\n']) {
        let words = words_of(piece);
        if let [first, target] = &words[..]
            && first == "cd"
        {
            folder = folder.join(target);
        }
        let Some(script) = script_of(&words, &folder) else { continue };
        // A link is protected as well as what it leads to.
        let beside = script.parent().and_then(|parent| parent.canonicalize().ok());
        let link = beside.zip(script.file_name()).map(|(parent, name)| parent.join(name));
        for path in link.into_iter().chain(script.canonicalize()) {
            if let Ok(inside) = path.strip_prefix(&root)
                && !scripts.iter().any(|known| known == inside)
            {
                scripts.push(inside.to_owned());
            }
        }
    }
    scripts
}

fn words_of(piece: &str) -> Vec<String> {
    let unquoted = || shlex::split(&piece.replace(['\'', '"'], ""));
    shlex::split(piece).or_else(unquoted).unwrap_or_default()
}

fn script_of(words: &[String], folder: &Path) -> Option<PathBuf> {
    let start = words.iter().position(|word| !comes_before_program(word))?;
    let (before, line) = words.split_at(start);
    if before.last().is_some_and(|word| FLAGS_WITH_VALUES.contains(&word.as_str())) {
        return script_of(&line[1..], folder);
    }
    script_of_line(line, folder)
}

/// `line` begins with its program.
fn script_of_line(line: &[String], folder: &Path) -> Option<PathBuf> {
    let mut words = line.iter().map(|word| without_current_folder(word));
    let program = words.next()?;
    let name = name_of(program);
    if !SHELLS.contains(&name) && !INTERPRETERS.contains(&name) {
        // `uv run bench.py` needs no `./`, while a bare name is otherwise looked up in the PATH.
        let path = folder.join(program);
        return ((program.contains('/') || program.contains('.')) && is_text(&path))
            .then_some(path);
    }
    let mut follows_flag = false;
    while let Some(word) = words.next() {
        match word {
            _ if SHELLS.contains(&name) && is_flag_with_command(word) => {
                return script_of(&words_of(&words.collect::<Vec<_>>().join(" ")), folder);
            }
            "-c" | "-e" if !SHELLS.contains(&name) => return None,
            "-m" if name == "python" => return module_file(words.next()?, words.next(), folder),
            "run" => {}
            _ if word.starts_with('-') => follows_flag = name != "awk",
            _ if is_text(&folder.join(word)) => return Some(folder.join(word)),
            // It may be that flag's value.
            _ if follows_flag => follows_flag = false,
            _ => return None,
        }
    }
    None
}

fn without_current_folder(word: &str) -> &str {
    let rest = word.strip_prefix("$PWD").or_else(|| word.strip_prefix("${PWD}"));
    rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(word)
}

/// A shell's `-c`, alone or as in `-euc`.
fn is_flag_with_command(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--") && word.ends_with('c')
}

fn comes_before_program(word: &str) -> bool {
    let is_flag_or_amount =
        word.starts_with(|letter: char| letter == '-' || letter.is_ascii_digit());
    let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    let is_launcher = LAUNCHERS.contains(&word.trim_start_matches("/usr/bin/"));
    is_flag_or_amount || is_assignment || is_launcher
}

/// `python` for `.venv/bin/python3.12`.
fn name_of(program: &str) -> &str {
    let name = program.rsplit('/').next().unwrap_or(program);
    match name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') {
        "" => name,
        bare => bare,
    }
}

fn module_file(module: &str, argument: Option<&str>, folder: &Path) -> Option<PathBuf> {
    let path = module.replace('.', "/");
    let mut files = vec![format!("{path}.py"), format!("{path}/__main__.py")];
    if module == "pytest" {
        files.extend(argument.map(str::to_owned));
    }
    files.into_iter().map(|file| folder.join(file)).find(|file| is_text(file))
}

/// A compiled program is rebuilt by the steps, so it cannot be protected from them.
fn is_text(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path)
            .and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start))
            .is_ok()
        && !start.contains(&0)
}
