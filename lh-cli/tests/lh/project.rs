//! A temporary project, and `lh` run in it with a cleared environment.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use longhorizon::local::Local;
use longhorizon::{ContextStore, Home, Record, Status};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::skip::skip;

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
requires() { printf '{"requirements":[%s]}\n' "$(printf '{"text":"%s"},' "$@" | sed 's/,$//')"; }
req() { printf '{"number":%s,"verdict":"%s","evidence":"%s","check":"%s"},' "$1" "$2" "$3" "${4-}"; }
itemised() { printf '{"verdict":"%s","evidence":"looked at it all","requirements":[%s]}\n' "$1" "${2%,}"; }
once() { mkdir "$NOTES/once-$1" 2>/dev/null; }
step() { sed -n '/^# Your step/,$p' "$NOTES/$call.prompt"; }
hang() { touch "$NOTES/hanging"; sleep 600; }
hold() { touch "$NOTES/holding"; until [ -e "$NOTES/released" ]; do sleep 0.05; done; }
"#;

const DEFAULTS: &str = r#"
contract-*) echo '{"requirements":[]}' ;;
planner-1) work "Do the work" ;;
planner-*) say_done ;;
executor-*) echo "All done." ;;
auditor-*) verdict pass ;;
reply-*) echo "The written reply." ;;
"#;

/// The flags for working with overlays, where the machine has them, and without.
pub(crate) const BOTH_WAYS: [&[&str]; 2] = [&[], &["--no-overlay"]];

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_mins(2);

pub(crate) struct Project {
    root: TempDir,
    program: PathBuf,
}

/// What one `lh` command gave.
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// An `lh` in the background. Dropping it kills it.
pub(crate) struct Running(Option<Child>);

impl Project {
    /// A project whose agent is the arms of a shell `case` on `ROLE[-SCOPE]-ROUND`.
    pub(crate) fn new(arms: &str) -> Self {
        Self::inside(TempDir::new().unwrap(), arms)
    }

    pub(crate) fn inside(root: TempDir, arms: &str) -> Self {
        let project = Self { root, program: env!("CARGO_BIN_EXE_lh").into() };
        for folder in ["work", "notes", "user"] {
            fs::create_dir(project.beside(folder)).unwrap();
        }
        project.script(arms);
        project
    }

    /// Runs another `lh` than the one that was built with these tests.
    pub(crate) fn with_program(self, program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..self }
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
        let mut command = Command::new(&self.program);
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

    /// `lh` with a PATH that holds only the test's own `programs`, for when it may detect an agent.
    pub(crate) fn detecting(&self, args: &[&str]) -> Command {
        let mut command = self.command(args);
        command.env("PATH", self.beside("programs"));
        command
    }

    pub(crate) fn lh(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.run_command("Build the thing", args))
    }

    /// Runs with these settings in a trusted file.
    pub(crate) fn run_with(&self, settings: &str, args: &[&str]) -> Ran {
        fs::write(self.beside("lh.toml"), settings).unwrap();
        self.run(&[&["--config", "../lh.toml"], args].concat())
    }

    /// Runs a plan that is saved under `name`, beside the workspace.
    pub(crate) fn run_plan(&self, name: &str, plan: impl AsRef<[u8]>, args: &[&str]) -> Ran {
        fs::write(self.beside(name), plan).unwrap();
        self.run(&[&["--plan", &format!("../{name}")], args].concat())
    }

    /// Runs the goal as its one step, with no planner or auditor, until `checks` pass.
    pub(crate) fn retry(&self, rounds: &str, checks: &[&str]) -> Ran {
        let mut args = vec!["--preset", "retry", "--max-rounds", rounds];
        args.extend(checks.iter().flat_map(|check| ["--check", check]));
        self.run(&args)
    }

    pub(crate) fn resume(&self, args: &[&str]) -> Ran {
        self.lh(&[&["resume", "--json"], args].concat())
    }

    /// Starts a run, and returns once the agent has left the note `marker`.
    #[track_caller]
    pub(crate) fn run_until(&self, marker: &str, args: &[&str]) -> Running {
        let mut running = Running::of(&mut self.run_command("Build the thing", args));
        let is_marked = || self.note(marker).is_some();
        wait_until(marker, || is_marked() || running.has_exited());
        assert!(is_marked(), "lh ended before {marker}: {}", running.finish().stderr);
        running
    }

    /// Lets an agent that called `hold` go on.
    pub(crate) fn release(&self) {
        fs::write(self.beside("notes/released"), "").unwrap();
    }

    /// A file that the agent or a check left in `$NOTES`.
    pub(crate) fn note(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.beside("notes").join(name)).ok()
    }

    /// Whether any process whose id is listed in a note is alive.
    pub(crate) fn is_alive(&self, note: &str) -> bool {
        let exists = |id: &str| test_kill_process(Pid::from_raw(id.parse().unwrap()).unwrap());
        self.note(note).unwrap().lines().any(|id| exists(id).is_ok())
    }

    /// Whether this machine keeps judges out of the workspace. A test that needs it says so if not.
    pub(crate) fn is_confined(&self) -> bool {
        let confined = longhorizon::Environment::confines(&Local::new(), &self.beside("work"));
        if !confined {
            skip("this machine cannot confine judges");
        }
        confined
    }

    /// Whether auditors get an overlay on this machine. A test that needs one says so if not.
    pub(crate) fn has_overlay(&self) -> bool {
        let why_not = Local::new().why_no_overlay(&self.beside("work"));
        if let Some(why) = &why_not {
            skip(why);
        }
        why_not.is_none()
    }

    /// Runs a script as the project's owner would, in the workspace, and gives what it printed.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let identity =
            "[user]\nname = Test\nemail = test@localhost\n[protocol \"file\"]\nallow = always\n";
        fs::write(self.beside("user/.gitconfig"), identity).unwrap();
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(self.beside("work")).env_clear();
        let ran = Ran::of(shell.env("PATH", "/usr/bin:/bin").env("HOME", self.beside("user")));
        assert_eq!(ran.code, Some(0), "{script}: {}", ran.stderr);
        ran.stdout
    }

    /// Makes the workspace a repository, with all that it holds in one commit on `main`.
    pub(crate) fn commit_all(&self) -> &Self {
        self.sh("git init -q -b main; git add -A; git commit -q --allow-empty -m Start");
        self
    }

    /// The subjects of the commits that `branch` has and `main` lacks, oldest first.
    pub(crate) fn subjects(&self, branch: &str) -> Vec<String> {
        self.sh(&format!("git log --reverse --format=%s main..{branch}"))
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// The paths in a commit, with a space after each but the last.
    pub(crate) fn files_in(&self, commit: &str) -> String {
        self.sh(&format!("git ls-tree -r --name-only {commit}")).trim().replace('\n', " ")
    }

    /// The folder that the latest run works in.
    pub(crate) fn worktree(&self) -> PathBuf {
        self.lh(&["show", "--json"]).report()["folder"].as_str().unwrap().into()
    }

    /// The status and ledger of each run, as a host would read them.
    pub(crate) fn runs(&self) -> Vec<(Option<Status>, Vec<Record>)> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let store = Home::at(self.beside("state")).unwrap().store().await.unwrap();
            let mut runs = Vec::new();
            for entry in store.list().await.unwrap() {
                runs.push((entry.status(), store.read(entry.run(), 0, 100_000).await.unwrap()));
            }
            runs
        })
    }

    /// Every path in the workspace, in order: `folder/`, or `file=content` without its last newline.
    pub(crate) fn tree(&self) -> Vec<String> {
        let (root, mut tree) = (self.beside("work"), Vec::new());
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let name = path.strip_prefix(&root).unwrap().display().to_string();
                if path.is_dir() {
                    tree.push(format!("{name}/"));
                    folders.push(path);
                } else {
                    let content = fs::read(path).unwrap();
                    tree.push(format!("{name}={}", String::from_utf8_lossy(&content).trim_end()));
                }
            }
        }
        tree.sort();
        tree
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

impl Running {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::holding(command.spawn().unwrap())
    }

    pub(crate) fn holding(child: Child) -> Self {
        Self(Some(child))
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_some()
    }

    pub(crate) fn freeze(&self) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::STOP).unwrap();
    }

    pub(crate) fn thaw(&self) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::CONT).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(300));
    }

    pub(crate) fn press_ctrl_c(&self) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::INT).unwrap();
    }

    pub(crate) fn hang_up(&self) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), Signal::HUP).unwrap();
    }

    /// Sends SIGKILL. The exit code is `None` unless `lh` had exited by then.
    pub(crate) fn kill(mut self) -> Ran {
        self.0.as_mut().unwrap().kill().unwrap();
        self.finish()
    }

    pub(crate) fn finish(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = (child.kill(), child.wait());
        }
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

    /// The report's tasks, each as `name=status`.
    #[track_caller]
    pub(crate) fn tasks(&self) -> Vec<String> {
        let report = self.report();
        let tasks = report["tasks"].as_array().unwrap().iter();
        tasks
            .map(|it| {
                format!("{}={}", it["name"].as_str().unwrap(), it["status"].as_str().unwrap())
            })
            .collect()
    }

    /// The texts of the report's caveats of one kind, a line for each.
    #[track_caller]
    pub(crate) fn caveats(&self, kind: &str) -> String {
        let report = self.report();
        let all = report["caveats"].as_array().unwrap().iter();
        let texts = all.filter(|it| it["kind"] == kind).map(|it| it["text"].as_str().unwrap());
        texts.collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    pub(crate) fn assert_says(&self, part: &str) -> &Self {
        assert_contains(&self.stderr, part);
        self
    }

    #[track_caller]
    pub(crate) fn assert_never_says(&self, part: &str) -> &Self {
        assert!(!self.stderr.contains(part), "{part:?} is in:\n{}", self.stderr);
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

/// `lh` as the arguments of a shell script, which `launcher` starts.
pub(crate) fn scripted(launcher: &[&str], script: &str, lh: &Command) -> Command {
    let mut command = Command::new("env");
    command.args(launcher).args(["sh", "-c", script, "sh"]).arg(lh.get_program());
    command.args(lh.get_args()).current_dir(lh.get_current_dir().unwrap()).env_clear();
    command.envs(lh.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting for: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
