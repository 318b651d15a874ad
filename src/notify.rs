use std::time::Duration;

use crate::local::Local;
use crate::{Access, Command, Environment, Error, Notifier, Report, Result, State, async_trait};

/// Less than the engine allows, so that the command's output can be shown.
const TIMEOUT: Duration = Duration::from_secs(50);

/// A [`Notifier`] that is a shell command. It gets the [`Report`] on stdin as one line of JSON,
/// with `goal` and `folder`.
///
/// It is the user's own, so it runs unconfined, in the folder in which they started the run.
#[derive(Clone, Debug)]
pub struct CommandNotifier {
    script: String,
}

impl CommandNotifier {
    /// Runs `script` through `sh -c`.
    pub fn new(script: impl Into<String>) -> Self {
        Self { script: script.into() }
    }
}

#[async_trait]
impl Notifier for CommandNotifier {
    async fn notify(&self, report: &Report, state: &State) -> Result<()> {
        let setup = state.setup();
        let mut input = serde_json::to_value(report)?;
        input["goal"] = state.goal().text().into();
        input["folder"] = serde_json::to_value(setup.folder())?;
        let folder = setup.branch().map(|branch| branch.origin()).or(setup.folder());
        // A workspace that is gone is well worth hearing of.
        let folder = folder.filter(|folder| folder.is_dir()).unwrap_or("/".as_ref());
        let command = Command::new("sh").with_args(["-c", &self.script]).with_folder(folder);
        let command = command.with_access(Access::ReadWrite).with_stdin(format!("{input}\n"));
        let output = Local::new().without_sandbox().run(command.with_timeout(TIMEOUT)).await?;
        if output.is_success() { Ok(()) } else { Err(Error::other(output.to_string())) }
    }
}
