//! Finds out which backends this machine can use, and how a project is tested.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::programs::find_on;
use crate::api::{ApiModel, Provider};
use crate::cli::Cli;
use crate::local::Local;
use crate::{
    AgentSpec, Command, Environment, Error, Notice, Result, Settings, SettingsFile, excerpt,
    read_text,
};

const VERSION_TIMEOUT: Duration = Duration::from_mins(1);
const MAX_VERSION_BYTES: usize = 200;

/// A file that marks a kind of project, and the usual command that tests it.
const TEST_COMMANDS: [(&str, &str); 6] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("pyproject.toml", "python3 -m pytest"),
    ("pytest.ini", "python3 -m pytest"),
    ("package.json", "npm test"),
    ("pom.xml", "mvn test"),
];

/// Looks for agents: agent CLIs on PATH, and then model APIs whose keys are set.
///
/// It asks each CLI for its version. It starts no episode and sends no request, so logins and keys
/// are not tested.
///
/// ```
/// use longhorizon::{Detector, Settings};
///
/// # #[tokio::main] async fn main() -> longhorizon::Result<()> {
/// let detector = Detector::with_variables([("DEEPSEEK_API_KEY", "made-up")]);
/// let mut settings = Settings::default();
/// detector.fill(&mut settings).await?;
/// assert_eq!(settings.unfilled_role(), None);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Detector {
    variables: BTreeMap<OsString, OsString>,
}

/// An agent CLI or a model API, as a [`Detector`] found it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backend {
    name: String,
    readiness: Readiness,
    detail: String,
}

/// Whether a [`Backend`] can be used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Readiness {
    /// It can, as this agent.
    Usable(AgentSpec),
    /// It is not set up.
    Absent,
    /// It is set up, and does not work.
    Broken,
}

impl Backend {
    fn new(name: impl ToString, readiness: Readiness, detail: String) -> Self {
        Self { name: name.to_string(), readiness, detail }
    }

    /// The CLI's or the provider's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it can be used.
    pub fn readiness(&self) -> &Readiness {
        &self.readiness
    }

    /// Its agent, if it is usable.
    pub fn agent(&self) -> Option<&AgentSpec> {
        match &self.readiness {
            Readiness::Usable(agent) => Some(agent),
            _ => None,
        }
    }

    /// Its version or where its key is, if it is usable. Otherwise, what to do about it.
    pub fn detail(&self) -> &str {
        &self.detail
    }
}

impl Default for Detector {
    fn default() -> Self {
        Self::new()
    }
}

impl Detector {
    /// Looks at this process's PATH and variables, as they are now.
    pub fn new() -> Self {
        Self::with_variables(std::env::vars_os())
    }

    /// Looks at these variables alone. Without a `PATH` among them, it finds no CLI.
    pub fn with_variables(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: variables.collect() }
    }

    /// Every agent CLI and model API, in the order of preference.
    pub async fn all(&self) -> Vec<Backend> {
        let mut backends = Vec::new();
        for candidate in candidates() {
            backends.push(self.look_at(candidate).await);
        }
        backends
    }

    /// The first usable backend. No CLI after it is run.
    pub async fn first(&self) -> Option<Backend> {
        for candidate in candidates() {
            let backend = self.look_at(candidate).await;
            if backend.agent().is_some() {
                return Some(backend);
            }
        }
        None
    }

    async fn look_at(&self, candidate: Candidate) -> Backend {
        match candidate {
            Candidate::Cli(cli) => self.probe_cli(cli).await,
            Candidate::Api(provider) => self.probe_api(provider),
        }
    }

    /// Gives the roles that have no agent the first usable one, and says so. If every role has an
    /// agent, it looks at nothing.
    ///
    /// # Errors
    /// If an agent is needed, and none is found.
    pub async fn fill(&self, settings: &mut Settings) -> Result<Option<Notice>> {
        let Some(role) = settings.unfilled_role() else { return Ok(None) };
        // An `agent` of `none` is the user's choice, which the harness will refuse.
        if settings.agent.is_some() {
            return Ok(None);
        }
        let Some(Backend { readiness: Readiness::Usable(agent), detail, .. }) = self.first().await
        else {
            return Err(none_found());
        };
        settings.agent = Some(vec![agent.clone()]);
        Ok(Some(Notice::AgentDetected { role, agent, found: detail }))
    }

    async fn probe_cli(&self, cli: Cli) -> Backend {
        let install = cli.install_hint();
        let search_path = self.variables.get(OsStr::new("PATH"));
        let Some(program) = search_path.and_then(|path| find_on(path, cli.program())) else {
            return Backend::new(cli, Readiness::Absent, format!("not on PATH. Run `{install}`"));
        };
        let command = Command::new(&program).with_args(["--version"]).with_timeout(VERSION_TIMEOUT);
        // Some write to their state folders even for this.
        let local = Local::new().without_sandbox().with_variables(&self.variables);
        let program = program.display();
        let why = match local.run(command).await {
            Ok(output) if output.is_success() => {
                let found = format!("{} at {program}", one_line(output.stdout()));
                return Backend::new(cli, Readiness::Usable(AgentSpec::Cli(cli, None)), found);
            }
            Ok(output) => one_line(&output.to_string()),
            Err(error) => one_line(&error.to_string()),
        };
        let advice = format!("`{program} --version` failed: {why}. Run `{install}`");
        Backend::new(cli, Readiness::Broken, advice)
    }

    fn probe_api(&self, provider: Provider) -> Backend {
        let names = provider.key_variables();
        let Some(model) = provider.default_model() else {
            let mut advice = format!("never chosen by itself. Set `agent` to {provider}:MODEL");
            if let Some(name) = names.first() {
                advice += &format!(", with any key in {name}");
            }
            return Backend::new(provider, Readiness::Absent, advice);
        };
        let is_set = |name: &str| self.text_of(name).is_some_and(|key| !key.trim().is_empty());
        let Some(name) = names.iter().find(|name| is_set(name)) else {
            let advice = format!("no key. Set {}", names.join(" or "));
            return Backend::new(provider, Readiness::Absent, advice);
        };
        if let Err(error) =
            ApiModel::builder(provider, model).variables(|it| self.text_of(it)).build()
        {
            return Backend::new(provider, Readiness::Broken, error.to_string());
        }
        let agent = AgentSpec::Api(provider, model.to_owned());
        Backend::new(provider, Readiness::Usable(agent), format!("{name} is set"))
    }

    fn text_of(&self, variable: &str) -> Option<String> {
        Some(self.variables.get(OsStr::new(variable))?.to_str()?.to_owned())
    }
}

/// Leaves out the variables, which hold keys.
impl fmt::Debug for Detector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Detector").finish_non_exhaustive()
    }
}

enum Candidate {
    Cli(Cli),
    Api(Provider),
}

/// In the order of preference. A machine on which a key was chosen must not change its agent with
/// an upgrade, so the CLIs that were added later come last.
fn candidates() -> impl Iterator<Item = Candidate> {
    const LAST: [Cli; 2] = [Cli::Gemini, Cli::Qwen];
    let first = Cli::ALL.iter().copied().filter(|cli| !LAST.contains(cli)).map(Candidate::Cli);
    let providers = Provider::ALL.iter().copied().map(Candidate::Api);
    first.chain(providers).chain(LAST.map(Candidate::Cli))
}

fn one_line(text: &str) -> String {
    excerpt(text.trim(), MAX_VERSION_BYTES).replace('\n', " ")
}

fn none_found() -> Error {
    Error::invalid(format!(
        "no agent is set, and none was found. Either:\n  \
         install an agent CLI, such as `{}`;\n  \
         set a key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY;\n  \
         or set `agent` to a SPEC, such as ollama:MODEL or command:COMMAND.",
        Cli::Claude.install_hint()
    ))
}

/// The command that usually tests a project like the one in `folder`, such as `cargo test`.
///
/// It is a guess from the files at the top, to suggest to the user. Nothing is run.
pub fn usual_check(folder: impl AsRef<Path>) -> Option<&'static str> {
    let has_tests = |marker: &str| {
        let text = read_text(folder.as_ref().join(marker), SettingsFile::MAX_BYTES);
        text.is_ok_and(|text| match marker {
            // `npm init` writes a test script that only fails.
            "package.json" => text.contains("\"test\":") && !text.contains("no test specified"),
            "pyproject.toml" => text.contains("pytest"),
            _ => true,
        })
    };
    TEST_COMMANDS.iter().find(|(marker, _)| has_tests(marker)).map(|(_, command)| *command)
}
