//! A temporary project, and `lh` run in it with a cleared environment.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Each call is logged and its prompt kept. A role that the test does not script gets a default:
/// no requirements, one step and then done, an idle executor, and an auditor that passes anything.
const PRELUDE: &str = r#"
call=$LH_ROLE${LH_SCOPE:+-$LH_SCOPE}-$LH_ROUND
echo "$call" >> "$NOTES/calls"
cat > "$NOTES/$call.prompt"
work() { printf '{"action":"work","steps":[{"instruction":"%s","check":"%s"}]}\n' "$1" "${2-}"; }
say_done() { echo '{"action":"done"}'; }
blocked() { echo '{"action":"blocked","reason":"the script ends here"}'; }
verdict() { printf '{"verdict":"%s","evidence":"%s"}\n' "$1" "${2-seen}"; }
once() { mkdir "$NOTES/once-$1" 2>/dev/null; }
hang() { touch "$NOTES/hanging"; sleep 600; }
"#;

const DEFAULTS: &str = r#"
contract-*) echo '{"requirements":[]}' ;;
planner-1) work "Do the work" ;;
planner-*) say_done ;;
executor-*) echo "All done." ;;
auditor-*) verdict pass ;;
reply-*) echo "The written reply." ;;
"#;

pub(crate) struct Project {
    root: TempDir,
}

/// What one `lh` command gave.
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    /// A project whose agent is the arms of a shell `case` on `ROLE[-SCOPE]-ROUND`.
    pub(crate) fn new(arms: &str) -> Self {
        let project = Self { root: TempDir::new().unwrap() };
        for folder in ["work", "notes", "user"] {
            fs::create_dir(project.beside(folder)).unwrap();
        }
        project.script(arms);
        project
    }

    pub(crate) fn script(&self, arms: &str) {
        fs::write(
            self.beside("agent.sh"),
            format!("{PRELUDE}case $call in\n{arms}\n{DEFAULTS}esac\n"),
        )
        .unwrap();
    }

    /// A path next to the workspace.
    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.beside("work").join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    /// `lh` with these arguments and nothing else.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lh"));
        command.args(args).current_dir(self.beside("work")).stdin(Stdio::null()).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("HOME", self.beside("user"));
        command.env("LH_HOME", self.beside("state")).env("NOTES", self.beside("notes"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `lh run --json` with the scripted agent.
    pub(crate) fn run_command(&self, goal: &str, args: &[&str]) -> Command {
        let mut command = self.command(&["run", goal, "--json", "--writable"]);
        command
            .arg(self.beside("notes"))
            .arg("--agent")
            .arg(format!("command:. '{}'", self.beside("agent.sh").display()));
        command.args(args);
        command
    }

    pub(crate) fn lh(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.run_command("Build the thing", args))
    }

    pub(crate) fn resume(&self, args: &[&str]) -> Ran {
        self.lh(&[&["resume", "--json"], args].concat())
    }

    /// The calls so far whose names start with `prefix`.
    pub(crate) fn calls(&self, prefix: &str) -> Vec<String> {
        let calls = fs::read_to_string(self.beside("notes/calls")).unwrap_or_default();
        calls.lines().filter(|call| call.starts_with(prefix)).map(str::to_owned).collect()
    }

    /// The latest prompt of a call.
    pub(crate) fn prompt(&self, call: &str) -> String {
        fs::read_to_string(self.beside(&format!("notes/{call}.prompt"))).unwrap()
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no report: {}", self.stderr))
    }

    #[track_caller]
    pub(crate) fn assert_ended(&self, status: &str, code: i32) -> &Self {
        assert_eq!(
            (self.report()["status"].as_str(), self.code),
            (Some(status), Some(code)),
            "{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn assert_says(&self, part: &str) -> &Self {
        assert_contains(&self.stderr, part);
        self
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, cause: &str) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(2), ""), "{}", self.stderr);
        self.assert_says(cause);
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}
