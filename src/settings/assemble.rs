//! Checks settings, and makes their goal, environment and harness.

use std::path::{Path, PathBuf};

use super::Settings;
use super::agents::Each;
use crate::lessons::Learner;
use crate::local::{Local, Sandbox};
use crate::own_logs::exact_glob;
use crate::{AgentSpec, Error, Goal, Home, Preset, PresetHarness, Result, Role};

/// With these, a role could rewrite its own ledger.
const FLEET_SECRETS: [&str; 2] = ["LH_STORE", "TEMPORAL_API_KEY"];

impl Settings {
    /// A goal with these settings' checks, and their protected and included paths.
    ///
    /// It also protects the `mcp` files in `folder`, since a resume reads them again.
    ///
    /// # Errors
    /// If there is a plan that cannot be read.
    pub fn goal(&self, text: impl Into<String>, folder: impl AsRef<Path>) -> Result<Goal> {
        let workflow = self.clone().with_plan_read()?.workflow.unwrap_or_default();
        let root = folder.as_ref().canonicalize().unwrap_or_default();
        let inside =
            |file: &PathBuf| exact_glob(file.canonicalize().ok()?.strip_prefix(&root).ok()?);
        Ok(Goal::new(text)
            .each(self.check.iter().chain(workflow.checks()), Goal::check)
            .each(&self.protect, Goal::protect)
            .each(self.mcp.iter().chain(&self.gui.mcp).filter_map(inside), Goal::protect)
            .each(&self.include, Goal::include)
            .each(
                self.attach.iter().filter_map(|path| std::path::absolute(path).ok()),
                Goal::attach,
            ))
    }

    /// Where commands will run. A `CARGO_TARGET_DIR` outside `workspace` counts as a build cache.
    pub fn environment(&self, workspace: impl AsRef<Path>) -> Local {
        let workspace = workspace.as_ref();
        let cargo_target = std::env::var_os("CARGO_TARGET_DIR").map(|path| workspace.join(path));
        let caches = self.build_cache.iter().cloned();
        let caches = caches.chain(cargo_target.filter(|path| is_apart(path, workspace)));
        // Snapshots may hold a cache in the workspace, and then a judge's writes must be undone.
        let (outside, inside): (Vec<_>, Vec<_>) = caches.partition(|it| is_apart(it, workspace));
        let local = Local::new()
            .each(self.writable.iter().chain(&inside), Local::with_writable)
            .each(&outside, Local::with_build_cache)
            .each(&self.hidden, Local::with_hidden);
        let display = self.gui.display.iter().map(|display| ("DISPLAY", display));
        let local = local.each(display, |local, (name, value)| local.with_variable(name, value));
        let local = local.each(&self.check_script, |local, it| local.with_variable("LH_CHECK", it));
        let fleet_secrets =
            FLEET_SECRETS.into_iter().filter(|name| std::env::var_os(name).is_some());
        let local = local.each(fleet_secrets, |local, name| local.with_variable(name, ""));
        let local = if self.no_overlay { local.without_overlay() } else { local };
        if self.no_sandbox { local.without_sandbox() } else { local }
    }

    /// The harness for working in `folder`, with its state in `home`.
    ///
    /// # Errors
    /// If a role has no agent, a program, key or price is missing, or a folder is missing or
    /// unsafe. Nothing is spent.
    pub async fn harness(&self, folder: impl AsRef<Path>, home: &Home) -> Result<PresetHarness> {
        let settings = self.clone().with_plan_read()?.checked()?;
        let lessons = if settings.lessons { Some(home.lessons(&folder).await?) } else { None };
        let builder = (settings.parts(home, lessons.clone())?)
            .policy(settings.policy())
            .budget(settings.budget())
            .settings(serde_json::json!({ "longhorizon": serde_json::to_value(&settings)? }));
        let builder = home.equip(builder, &folder, settings.environment(&folder)).await?;
        Ok(match lessons {
            Some(lessons) => builder.hook(Learner::new(home.store().await?, lessons)).build(),
            None => builder.build(),
        })
    }

    fn check_everyday(&self) -> Result<()> {
        for path in &self.attach {
            let missing =
                |error| format!("the attachment {} cannot be used: {error}", path.display());
            path.metadata().map_err(|error| Error::invalid(missing(error)))?;
        }
        let fault = if self.decompose.no_verify && self.preset != Preset::Decompose {
            "--no-verify is a switch of the decompose preset: use that, or --preset direct"
        } else if self.decompose.max_subtasks.is_some_and(|count| count > 12) {
            "max_subtasks may be at most 12"
        } else if self.memory.compact_at.is_some_and(|share| !(0.3..=1.0).contains(&share)) {
            "compact_at must be from 0.3 to 1"
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }

    fn check_hidden(&self) -> Result<()> {
        let real = |path: &PathBuf| path.canonicalize().ok();
        for hidden in self.hidden.iter().filter_map(real) {
            let mut shown = self.attach.iter().chain(&self.skills).filter_map(real);
            let why = if shown.any(|path| hidden.starts_with(&path) || path.starts_with(&hidden)) {
                "it overlaps an attachment or a skill"
            } else if !self.no_sandbox && Local::new().sandbox() != Sandbox::Enforced {
                "this system has no Landlock. --no-sandbox goes on with it readable"
            } else {
                continue;
            };
            return Err(Error::invalid(format!("{} cannot be hidden: {why}", hidden.display())));
        }
        Ok(())
    }

    /// The settings as they can be stored: free of secrets, and meaning the same from any folder.
    fn checked(&self) -> Result<Self> {
        if let Some(role) = self.unfilled_role() {
            return Err(missing_agent(role));
        }
        let own_urls = self.agents.values().flat_map(|agent| &agent.base_url);
        if self
            .base_url
            .iter()
            .chain(own_urls)
            .chain(&self.web.search)
            .chain(&self.telemetry.otlp)
            .any(|url| holds_credentials(url))
        {
            return Err(Error::invalid(
                "the base URL holds a password or key, and settings are stored with the run: put it in the provider's key variable",
            ));
        }
        for (name, server) in self.mcp_servers.iter().chain(&self.gui.mcp_servers) {
            if let Some(secret) = server.literal_secret() {
                return Err(Error::invalid(format!(
                    "{secret} of the MCP server `{name}` looks like a key, and settings are stored with the run: write \"${{VARIABLE}}\", or move the server to an --mcp file"
                )));
            }
        }
        if self.idle_timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(Error::invalid("an idle timeout of zero would end every agent at once"));
        }
        let is_acp = |spec: &AgentSpec| matches!(spec, AgentSpec::Acp(_));
        if let Some((spec, _)) =
            self.agents.iter().find(|(it, own)| own.model.is_some() && !is_acp(it))
        {
            return Err(Error::invalid(format!(
                "`model` is for ACP agents: name the model of {spec} in its SPEC"
            )));
        }
        if self.max_cost.is_some_and(|usd| !(usd.is_finite() && usd > 0.0)) {
            return Err(Error::invalid("the cost budget must be above zero"));
        }
        self.check_everyday()?;
        self.check_hidden()?;
        self.telemetry
            .otlp
            .iter()
            .try_for_each(|url| crate::telemetry::traces_url(url).map(drop))?;
        self.remedies.check()?;
        let resolve = |folder: &PathBuf| {
            let unusable = |error| {
                Error::invalid(format!(
                    "the writable folder {} cannot be used: {error}. Create it first",
                    folder.display()
                ))
            };
            folder.canonicalize().map_err(unusable)
        };
        let absolute =
            |paths: &[PathBuf]| paths.iter().map(std::path::absolute).collect::<Result<_, _>>();
        Ok(Self {
            writable: self.writable.iter().map(resolve).collect::<Result<_>>()?,
            build_cache: absolute(&self.build_cache)?,
            hidden: absolute(&self.hidden)?,
            mcp: absolute(&self.mcp)?,
            skills: absolute(&self.skills)?,
            attach: absolute(&self.attach)?,
            gui: super::GuiSettings { mcp: absolute(&self.gui.mcp)?, ..self.gui.clone() },
            ..self.clone()
        })
    }
}

/// Whether `folder`, which need not exist yet, is neither in the workspace nor above it.
fn is_apart(folder: &Path, workspace: &Path) -> bool {
    let nearest = folder.ancestors().find_map(|folder| folder.canonicalize().ok());
    nearest.zip(workspace.canonicalize().ok()).is_some_and(|(nearest, workspace)| {
        let is_above = folder.exists() && workspace.starts_with(&nearest);
        !is_above && !nearest.starts_with(&workspace)
    })
}

pub(super) fn missing_agent(role: Role) -> Error {
    Error::invalid(format!(
        "no agent is set for the {role}: pass --agent SPEC, such as claude, openai:MODEL or command:COMMAND"
    ))
}

fn holds_credentials(url: &str) -> bool {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let authority = address.rsplit("://").next().and_then(|rest| rest.split('/').next());
    let query = query.to_lowercase();
    authority.is_some_and(|authority| authority.contains('@'))
        || ["key=", "token=", "secret="].iter().any(|name| query.contains(name))
}
