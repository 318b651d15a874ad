//! An ordinary user's checkout of a project, with a bug committed, and commands run as that user.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::upstream::Upstream;
use crate::project::{Ran, assert_contains};

/// Where the script puts programs. They come before the machine's own.
const PROGRAMS: [&str; 5] = [
    "clis/node_modules/.bin",
    "node/node_modules/.bin",
    "npm/node_modules/.bin",
    "rust/bin",
    "tools",
];

/// The limit is set in a namespace of our own, so it binds only what is started from here.
const REFUSE_NAMESPACES: &str = r#"echo 0 > /proc/sys/user/max_user_namespaces &&
exec setpriv --inh-caps=-all --ambient-caps=-all "$@""#;

/// What the kernel lets `lh` do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Machine {
    WithOverlay,
    WithoutOverlay,
}

/// How the workspace lies in its git repository.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Whole,
    LinkedWorktree,
    MonorepoSubfolder,
}

pub(super) struct Checkout {
    pub(super) upstream: &'static Upstream,
    machine: Machine,
    workspace: PathBuf,
    root: TempDir,
}

impl Checkout {
    pub(super) fn new(upstream: &'static Upstream, layout: Layout, machine: Machine) -> Self {
        // Not /tmp, which a sandbox may treat differently from a user's own folders.
        let root = TempDir::with_prefix_in("lh-project-", "/var/tmp").unwrap();
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        let workspace = match layout {
            Layout::Whole => root.path().join("repository"),
            Layout::LinkedWorktree => root.path().join("worktree"),
            Layout::MonorepoSubfolder => root.path().join("repository/packages/one"),
        };
        let checkout = Self { upstream, machine, workspace, root };
        checkout.make_account();
        checkout.make_repository(layout);

        let tested = checkout.shell(upstream.test);
        assert_ne!(tested.code, Some(0), "the tests pass with the bug");
        assert_contains(&(tested.stdout + &tested.stderr), upstream.bug.symptom);
        // The run starts as from a fresh clone: nothing is built, and the crate has no lockfile.
        checkout.succeed(&format!("rm -rf {}", upstream.output));
        assert_eq!(checkout.succeed("git status --porcelain"), "");
        checkout
    }

    /// A home whose package managers work offline, and an `lh` that its user can run.
    fn make_account(&self) {
        let wheels = cache().join("wheels").display().to_string();
        let vendor = cache().join("semver/vendor").display().to_string();
        let settings = [
            (".gitconfig", "[user]\nname = A User\nemail = user@example.com\n".to_owned()),
            (".config/pip/pip.conf", format!("[global]\nno-index = true\nfind-links = {wheels}\n")),
            (".config/uv/uv.toml", format!("no-index = true\nfind-links = [{wheels:?}]\n")),
            (".npmrc", "offline = true\nupdate-notifier = false\n".to_owned()),
            (
                ".cargo/config.toml",
                format!("[source]\ncrates-io.replace-with = 'own'\nown.directory = {vendor:?}\n"),
            ),
            (".codex/config.toml", "analytics.enabled = false\nfeedback.enabled = false\n".into()),
        ];
        for (name, content) in settings {
            let path = self.beside("home").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        fs::create_dir_all(&self.workspace).unwrap();
        if is_root() {
            succeed(Command::new("chown").args(["-R", "nobody:nogroup"]).arg(self.root.path()));
        }
        // After the change of owner, which a hard link would share. `cp` makes the copy, because a
        // file that this process writes while another test forks is too busy to be run.
        let built = env!("CARGO_BIN_EXE_lh");
        if fs::hard_link(built, self.beside("lh")).is_err() {
            succeed(Command::new("cp").arg(built).arg(self.beside("lh")));
        }
    }

    fn make_repository(&self, layout: Layout) {
        let Upstream { name, ignored, install, bug, .. } = self.upstream;
        let repository = self.beside("repository").display().to_string();
        self.succeed(&format!("git init -q {repository}"));
        if layout == Layout::LinkedWorktree {
            self.succeed(&format!("git -C {repository} commit -q --allow-empty -m Start"));
            self.succeed(&format!("git -C {repository} worktree add -q \"$PWD\""));
        }
        self.succeed(&format!("cp -R '{}'/. .", cache().join(name).join("source").display()));
        // A monorepo keeps its ignore rules at the top, outside the workspace.
        self.succeed(&format!("printf '{ignored}' >> $(git rev-parse --show-toplevel)/.gitignore"));

        let right = fs::read_to_string(self.workspace.join(bug.file)).unwrap();
        assert_eq!(right.matches(bug.right).count(), 1, "{}", bug.right);
        let wrong = right.replace(bug.right, bug.wrong);
        fs::write(self.workspace.join(bug.file), &wrong).unwrap();
        self.write_beside("right", &right);
        self.write_beside("wrong", &wrong);

        self.succeed(install);
        self.succeed("git add --all && git commit -qm 'Add the project'");
    }

    /// A path outside the workspace.
    pub(super) fn beside(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(super) fn write_beside(&self, name: &str, content: &str) {
        fs::write(self.beside(name), content).unwrap();
        fs::set_permissions(self.beside(name), fs::Permissions::from_mode(0o644)).unwrap();
    }

    /// A shell command that makes the file with the bug `right` or `wrong`.
    pub(super) fn make(&self, version: &str) -> String {
        format!("cat {} > {}", self.beside(version).display(), self.upstream.bug.file)
    }

    /// The words as a command of the user's, in the workspace.
    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new("/usr/bin/setpriv");
        if is_root() {
            command.args(["--reuid=nobody", "--regid=nogroup", "--clear-groups"]);
        }
        command.arg("--").args(words).current_dir(&self.workspace).stdin(Stdio::null());
        let mut path = PROGRAMS.map(|folder| cache().join(folder)).to_vec();
        path.extend(["/usr/bin", "/bin"].map(PathBuf::from));
        command.env_clear().env("PATH", std::env::join_paths(path).unwrap());
        command.env("HOME", self.beside("home")).env("LH_HOME", self.beside("state"));
        command.env("LANG", "C.UTF-8");
        command
    }

    pub(super) fn shell(&self, script: &str) -> Ran {
        Ran::of(&mut self.command(&["sh", "-c", script]))
    }

    /// The output of a script that must exit 0.
    #[track_caller]
    pub(super) fn succeed(&self, script: &str) -> String {
        succeed(&mut self.command(&["sh", "-c", script]))
    }

    pub(super) fn lh(&self, args: &[&str]) -> Command {
        let mut command = self.command(&[]);
        if self.machine == Machine::WithoutOverlay {
            command.args(["unshare", "--map-current-user", "--keep-caps"]);
            command.args(["sh", "-c", REFUSE_NAMESPACES, "sh"]);
        }
        command.arg(self.beside("lh")).args(args);
        command
    }

    /// The run's events of one kind, in order.
    pub(super) fn events(&self, kind: &str) -> Vec<Value> {
        let log = succeed(&mut self.lh(&["log", "--json"]));
        let records = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter_map(|record| record["event"].get(kind).cloned()).collect()
    }

    /// The run ended `complete`, by the way that this machine allows, and left only the fix.
    #[track_caller]
    pub(super) fn assert_fixed(&self, ran: &Ran) {
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        assert_eq!(self.events("ended")[0]["status"], "complete", "{}", ran.stderr);

        let file = self.upstream.bug.file;
        let prefix = self.succeed("git rev-parse --show-prefix");
        let status = self.succeed("git status --porcelain");
        assert_eq!(status, format!(" M {}{file}\n", prefix.trim()));
        self.succeed(&format!("cmp {file} {}", self.beside("right").display()));

        let (overlay, undoing) = ("in a throwaway overlay", "undone afterwards");
        match self.machine {
            Machine::WithOverlay => ran.assert_says(overlay).assert_never_says(undoing),
            Machine::WithoutOverlay => ran.assert_says(undoing).assert_never_says(overlay),
        };
    }
}

/// Where the script has put the projects and their tools.
pub(super) fn cache() -> PathBuf {
    std::env::var_os("LH_TEST_PROJECTS").expect("run scripts/test-real.sh projects").into()
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let ran = Ran::of(command);
    assert_eq!(ran.code, Some(0), "{command:?}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}
