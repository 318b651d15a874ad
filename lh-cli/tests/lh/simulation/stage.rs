//! Plays a story: sets up its project, runs `lh`, and acts as the owner.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use super::story::{Move, SERVED, Story};
use crate::project::{Project, Running, wait_until};

const SETUP: &str = r#"mkdir -p tests data/raw
    printf '%s\n' .env /data/raw '*.bak' '*.log' node_modules > .gitignore
    echo right > tests/golden; echo 'cmp app tests/golden' > runner
    echo neat > code; echo old > stamp; touch database
    echo '<first-notes>' > notes; echo '<first-key>' > .env; echo '<first-small>' > data/raw/small
    { echo '<first-large>'; head -c 1100000 /dev/zero; } > data/raw/large
    echo 'cp app "$NOTES/served"; echo $$ > "$NOTES/id"; exec sleep 600' > ../server
    echo 'test -s "$NOTES/id" && kill -0 $(cat "$NOTES/id")' > ../is-up"#;

/// Counts a call or a check, and waits if the owner has a move for it.
const TURN: &str = r#"echo >> "$NOTES/turns"; turn=$(wc -l < "$NOTES/turns")
    if [ -e "$NOTES/move-$turn" ]; then
        touch "$NOTES/waiting-$turn"
        while [ -e "$NOTES/move-$turn" ]; do sleep 0.01; done
    fi"#;

/// Enough for every kill, and for a question after each.
const MAX_STARTS: usize = 10;

pub(super) struct Outcome {
    pub(super) project: Project,
    pub(super) status: String,
    /// All that `lh` printed, over every start.
    pub(super) printed: String,
    /// Each text that the owner wrote. No two are alike.
    pub(super) written: Vec<String>,
}

struct Owner<'a> {
    project: &'a Project,
    written: Vec<String>,
    open_files: Vec<File>,
}

pub(super) fn play(story: &Story) -> Outcome {
    let project = set_up(story);
    let written = ["notes", "key", "small", "large"].map(|name| format!("<first-{name}>"));
    let mut owner = Owner { project: &project, written: written.into(), open_files: Vec::new() };
    let mut printed = String::new();
    let mut status = String::new();
    let mut command = first_command(&project, story);
    for _ in 0..MAX_STARTS {
        // A full pipe would stop `lh` while the owner waits for it.
        command.stderr(File::create(project.beside("stderr")).unwrap());
        let stdout = owner.attend(Running::of(&mut command), story);
        printed += &fs::read_to_string(project.beside("stderr")).unwrap();
        let Some(stdout) = stdout else {
            command = project.command(&["resume", "--json"]);
            continue;
        };
        let report: Value = stdout.parse().unwrap_or_default();
        report["status"].as_str().unwrap_or("no report").clone_into(&mut status);
        if status != "waiting" {
            break;
        }
        command = project.command(&["resume", "--json", "--message", "no"]);
    }
    for file in std::mem::take(&mut owner.open_files) {
        owner.write(&file);
    }
    Outcome { written: owner.written, project, status, printed }
}

fn set_up(story: &Story) -> Project {
    let mut step = json!({ "instruction": "Go on" });
    if story.checks.contains(&SERVED) {
        step["service"] = json!({ "command": "exec sh ../server", "ready": "sh ../is-up" });
    }
    let work = json!({ "action": "work", "steps": [step] });
    let mut arms = String::new();
    for (round, deeds) in (1..).zip(&story.rounds) {
        arms += &format!("executor-{round}) . ../turn; {deeds} ;;\n");
        arms += &format!("planner-{round}) . ../turn; echo '{work}' ;;\n");
    }
    arms += "auditor-*) . ../turn; verdict pass ;;";

    let mut project = Project::new(&arms);
    if let Some(program) = std::env::var_os("LH_SIM_PROGRAM") {
        project = project.with_program(program);
    }
    project.write("app", if story.starts_right { "right\n" } else { "wrong\n" });
    project.sh(SETUP);
    if story.has_git {
        project.sh("git init -q; git add -A; git commit -qm First");
    }
    fs::write(project.beside("turn"), TURN).unwrap();
    for turn in story.moves.keys() {
        fs::write(project.beside(&format!("notes/move-{turn}")), "").unwrap();
    }
    project
}

fn first_command(project: &Project, story: &Story) -> Command {
    let mut command = project.run_command("Make the app right", &["--protect", "tests"]);
    command.args(["--max-rounds", &story.rounds.len().to_string(), "--max-time", "90s"]);
    command.args(["--preset", if story.has_roles { "audit" } else { "retry" }]);
    // Release 0.1.0 has no such flag, and no overlays.
    if !story.has_overlay && project.lh(&["run", "--help"]).stdout.contains("--no-overlay") {
        command.arg("--no-overlay");
    }
    for check in story.checks.iter().copied().flatten() {
        command.args(["--check", &format!(". ../turn; {check}")]);
    }
    command
}

impl Owner<'_> {
    /// Makes each move as its turn comes. Gives what `lh` printed, unless it was killed.
    fn attend(&mut self, mut running: Running, story: &Story) -> Option<String> {
        let project = self.project;
        loop {
            let is_due = |turn: &usize| {
                project.note(&format!("waiting-{turn}")).is_some()
                    && project.note(&format!("move-{turn}")).is_some()
            };
            let due = || story.moves.iter().find(|(turn, _)| is_due(turn));
            wait_until("a turn or the end", || due().is_some() || running.has_exited());
            let Some((turn, next)) = due() else { return Some(running.finish().stdout) };
            let go_on = || fs::remove_file(project.beside(&format!("notes/move-{turn}"))).unwrap();
            match next {
                Move::AddFile => self.write(&self.open(&format!("idea-{turn}"))),
                Move::Append(name) => self.write(&self.open(name)),
                Move::KeepOpen(name) => {
                    let file = self.open(name);
                    self.write(&file);
                    self.open_files.push(file);
                }
                Move::Kill => {
                    running.kill();
                    go_on();
                    return None;
                }
            }
            go_on();
        }
    }

    fn open(&self, name: &str) -> File {
        File::options().append(true).create(true).open(self.project.path(name)).unwrap()
    }

    fn write(&mut self, mut file: &File) {
        let text = format!("<mine-{}>", self.written.len());
        writeln!(file, "{text}").unwrap();
        self.written.push(text);
    }
}
