//! The tools' files in a step's `$TMPDIR`.
//!
//! Everything goes through the step's own commands. So it is where the executor sees it, and no
//! link of the executor's can lead to a file that the executor could not read.

use std::time::Duration;

use super::MadeTool;
use crate::{Access, Command, Error, Result, StepContext, excerpt};

const MAX_NEW_TOOLS: usize = 3;
const MAX_NAME_BYTES: usize = 40;
const MAX_FILE_BYTES: usize = 16 << 10;
const MAX_DESCRIPTION_BYTES: usize = 300;
const MAX_FAULT_BYTES: usize = 300;
const TEST_TIME: Duration = Duration::from_secs(30);
/// It does nothing, so a test that passes it tests nothing.
const IDLE_SCRIPT: &str = "#!/bin/sh\n";

pub(super) struct Bench<'a> {
    cx: &'a StepContext<'a>,
    folder: String,
    /// Where the tools on offer are.
    pub(super) ready: String,
    /// Where the executor puts new ones.
    pub(super) new: String,
}

impl<'a> Bench<'a> {
    pub(super) async fn clear(cx: &'a StepContext<'a>) -> Result<Self> {
        let script = r#"set -e; cd "$(mktemp -d "${TMPDIR:-/tmp}/tools-XXXXXX")"; mkdir new ready scripts used; pwd"#;
        let folder = require(cx, cx.shell(script)).await?.trim_end().to_owned();
        Ok(Self { cx, ready: format!("{folder}/ready"), new: format!("{folder}/new"), folder })
    }

    /// A command that has the bench as `$0`, and `name` as `$1`.
    fn shell(&self, script: &str, name: &str) -> Command {
        self.cx.shell(script).with_args([&self.folder, name])
    }

    /// Puts the script behind a launcher that leaves a mark when it is used.
    pub(super) async fn put_out(&self, tool: &MadeTool) -> Result<()> {
        let script = r#"set -e; cd "$0"; cat > "scripts/$1"
            printf '#!/bin/sh\nhere=$(dirname "$0")/..\n: > "$here/used/%s"\nexec "$here/scripts/%s" "$@"\n' "$1" "$1" > "ready/$1"
            chmod +x "scripts/$1" "ready/$1""#;
        require(self.cx, self.shell(script, &tool.name).with_stdin(tool.script.clone())).await?;
        Ok(())
    }

    /// The names of the tools that were run.
    pub(super) async fn used(&self) -> Result<Vec<String>> {
        self.names_in("used").await
    }

    pub(super) async fn new_names(&self) -> Result<Vec<String>> {
        let mut names = self.names_in("new").await?;
        if names.len() > MAX_NEW_TOOLS {
            self.cx.note_for_roles(&format!("A step may save only {MAX_NEW_TOOLS} tools."));
            names.truncate(MAX_NEW_TOOLS);
        }
        Ok(names)
    }

    async fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let listed = require(self.cx, self.shell(r#"ls "$0/$1""#, folder)).await?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The tool that the executor has left under `name`.
    pub(super) async fn read(&self, name: &str) -> Result<MadeTool> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
        if name.len() > MAX_NAME_BYTES || name.starts_with('-') || !name.chars().all(is_plain) {
            return Err(Error::invalid(format!(
                "a name has up to {MAX_NAME_BYTES} ASCII letters, digits, `-` and `_`"
            )));
        }
        let about = self.read_file(name, "about").await?;
        let about = about.split_whitespace().collect::<Vec<_>>().join(" ");
        let script = self.read_file(name, "run").await?;
        if !script.starts_with("#!") {
            return Err(Error::invalid("its `run` has no `#!` line"));
        }
        let test = self.read_file(name, "test").await?;
        let description = excerpt(&about, MAX_DESCRIPTION_BYTES).into_owned();
        Ok(MadeTool::new(name, description, script, test, self.cx))
    }

    async fn read_file(&self, name: &str, file: &str) -> Result<String> {
        let script =
            format!(r#"test -f "$0/new/$1" && head -c {} "$0/new/$1""#, MAX_FILE_BYTES + 1);
        let text = require(self.cx, self.shell(&script, &format!("{name}/{file}"))).await;
        match text {
            Ok(text) if !text.trim().is_empty() && text.len() <= MAX_FILE_BYTES => Ok(text),
            _ => Err(Error::invalid(format!(
                "it needs a file `{file}`, with up to {MAX_FILE_BYTES} bytes"
            ))),
        }
    }

    /// Why the tool fails its test, if it does. It is the saved texts that are tested.
    pub(super) async fn fault_of(&self, tool: &MadeTool) -> Result<Option<String>> {
        self.test(&tool.test, &tool.script).await
    }

    /// The same, and a test that cannot fail is a fault too.
    pub(super) async fn fault_of_new(&self, tool: &MadeTool) -> Result<Option<String>> {
        if let Some(fault) = self.fault_of(tool).await? {
            return Ok(Some(fault));
        }
        let catches_idleness = self.test(&tool.test, IDLE_SCRIPT).await?.is_some();
        Ok((!catches_idleness)
            .then(|| "its test also passes a script that does nothing".to_owned()))
    }

    async fn test(&self, test: &str, script: &str) -> Result<Option<String>> {
        let shell = r#"set -e; TMPDIR=$(mktemp -d "$0/test-XXXXXX"); TOOL=$TMPDIR/run; export TMPDIR TOOL
            cat > "$TOOL"; chmod +x "$TOOL"; printf %s "$1" > "$TMPDIR/test"; chmod +x "$TMPDIR/test"
            exec "$TMPDIR/test" </dev/null"#;
        // A test must not add to the step's work.
        let command = self.shell(shell, test).with_access(Access::ReadOnly);
        let command = command.with_stdin(script).with_timeout(TEST_TIME);
        let output = self.cx.environment()?.run(command).await?;
        if output.is_success() {
            return Ok(None);
        }
        let said = [output.stdout(), output.stderr()].concat();
        Ok(Some(format!(
            "its test failed ({}) {}",
            output.exit(),
            excerpt(said.trim(), MAX_FAULT_BYTES)
        )))
    }
}

/// What a command that must succeed prints.
async fn require(cx: &StepContext<'_>, command: Command) -> Result<String> {
    let output = cx.environment()?.run(command.with_timeout(TEST_TIME)).await?;
    if !output.is_success() {
        return Err(Error::other(excerpt(&output.to_string(), MAX_FAULT_BYTES)));
    }
    Ok(output.stdout().to_owned())
}
