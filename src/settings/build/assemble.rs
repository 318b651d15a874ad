//! Makes the goal, the environment and the harness that settings describe.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::git::Worktree;
use crate::lessons::Learner;
use crate::local::Local;
use crate::made_tools::ToolShelf;
use crate::own_logs::exact_glob;
use crate::{
    CommandNotifier, Committer, Error, Goal, Home, PresetBuilder, PresetHarness, Result, Settings,
    score_scripts,
};

/// With these, a role could rewrite its own ledger.
const FLEET_SECRETS: [&str; 2] = ["LH_STORE", "TEMPORAL_API_KEY"];
const PLAIN_VARIABLES: [&str; 6] = ["HOME", "HOSTNAME", "LOGNAME", "PATH", "PWD", "USER"];

impl Settings {
    /// A goal with these settings' checks and score, and their protected and included paths.
    ///
    /// It also protects the `mcp` files in `folder`, since a resume reads them again, and the scripts
    /// there that `notify` names or that [give the score](score_scripts).
    ///
    /// # Errors
    /// If there is a plan that cannot be read.
    pub fn goal(&self, text: impl Into<String>, folder: impl AsRef<Path>) -> Result<Goal> {
        let workflow = self.clone().with_plan_read()?.workflow.unwrap_or_default();
        let root = folder.as_ref().canonicalize().unwrap_or_default();
        let inside =
            |file: &PathBuf| exact_glob(file.canonicalize().ok()?.strip_prefix(&root).ok()?);
        let mut goal = Goal::new(text);
        for command in self.check.iter().chain(workflow.checks()) {
            goal = goal.check(command);
        }
        if let Some(objective) = self.objective() {
            // First, so that an exception of the user's outranks them.
            let scripts = score_scripts(objective.command().unwrap_or_default(), &root);
            for glob in scripts.iter().filter_map(|script| exact_glob(script)) {
                goal = goal.protect(glob);
            }
            goal = goal.optimizing(objective);
        }
        for glob in &self.protect {
            goal = goal.protect(glob);
        }
        for glob in self.mcp.iter().chain(&self.gui.mcp).filter_map(inside) {
            goal = goal.protect(glob);
        }
        // It runs unconfined, in the user's own folder.
        if self.branch.is_none() {
            let words = self
                .notify
                .iter()
                .flat_map(|command| command.split([' ', ';', '|', '&', '\'', '"']));
            let programs = words.map(|word| root.join(word)).filter(|file| is_script(file));
            for glob in programs.filter_map(|file| inside(&file)) {
                goal = goal.protect(glob);
            }
        }
        for glob in &self.include {
            goal = goal.include(glob);
        }
        for path in self.attach.iter().filter_map(|path| std::path::absolute(path).ok()) {
            goal = goal.attach(path);
        }
        for text in &self.caveats {
            goal = goal.caveat(text);
        }
        Ok(goal)
    }

    /// Where commands will run. A `CARGO_TARGET_DIR` outside `workspace` counts as a build cache.
    pub fn environment(&self, workspace: impl AsRef<Path>) -> Local {
        let workspace = workspace.as_ref();
        let mut caches = self.build_cache.clone();
        if let Some(target) = std::env::var_os("CARGO_TARGET_DIR") {
            let target = workspace.join(target);
            if is_apart(&target, workspace) {
                caches.push(target);
            }
        }
        let mut local = Local::new();
        for folder in &self.writable {
            local = local.with_writable(folder);
        }
        for cache in caches {
            // Snapshots may hold a cache in the workspace, and then a judge's writes must be undone.
            local = if is_apart(&cache, workspace) {
                local.with_build_cache(cache)
            } else {
                local.with_writable(cache)
            };
        }
        for path in &self.hidden {
            local = local.with_hidden(path);
        }
        if let Some(display) = &self.gui.display {
            local = local.with_variable("DISPLAY", display);
        }
        if let Some(script) = &self.check_script {
            local = local.with_variable("LH_CHECK", script);
        }
        let headers = self.agents.values().flat_map(|agent| agent.headers.values());
        for name in headers.flat_map(|value| lh_backends::variables_named_in(value)) {
            // A header may also name the likes of USER, which commands need.
            if !PLAIN_VARIABLES.contains(&name.as_str()) {
                local = local.with_secret_variable(name);
            }
        }
        // A check may need the same token as a server, so it is not withheld.
        for name in self.mcp_key_variables(workspace) {
            if !PLAIN_VARIABLES.contains(&name.as_str()) {
                local = local.with_redacted_variable(name);
            }
        }
        for name in FLEET_SECRETS {
            if std::env::var_os(name).is_some() {
                local = local.with_variable(name, "");
            }
        }
        if self.branch.is_some() {
            local = local.protecting_shared_git();
        }
        if self.no_overlay {
            local = local.without_overlay();
        }
        if self.no_sandbox {
            local = local.without_sandbox();
        }
        local
    }

    /// The harness for working in `folder`, with its state in `home`.
    ///
    /// # Errors
    /// If a role has no agent, a program, key or price is missing, or a folder is missing or
    /// unsafe. Nothing is spent. A [branch](Self::branch) is refused: [`NewRun`](crate::runs::NewRun) makes its worktree.
    pub async fn harness(&self, folder: impl AsRef<Path>, home: &Home) -> Result<PresetHarness> {
        if self.branch.is_some() {
            return Err(Error::invalid(
                "a run on a branch needs its worktree made first: start it with `NewRun`",
            ));
        }
        self.harness_with(folder.as_ref(), home, None).await
    }

    pub(crate) async fn harness_with(
        &self,
        folder: &Path,
        home: &Home,
        worktree: Option<&Worktree>,
    ) -> Result<PresetHarness> {
        self.altered_harness(folder, home, worktree, Ok).await
    }

    /// `alter` may put other parts in the place of those that the settings describe.
    pub(crate) async fn altered_harness(
        &self,
        folder: &Path,
        home: &Home,
        worktree: Option<&Worktree>,
        alter: impl FnOnce(PresetBuilder) -> Result<PresetBuilder>,
    ) -> Result<PresetHarness> {
        let mut settings = self.clone().with_plan_read()?.checked()?;
        if let (Some(workflow), Ok(root)) = (&mut settings.workflow, folder.canonicalize()) {
            workflow.place_in(&root);
        }
        // Lessons are the project's, and outlast a worktree.
        let project = worktree.map_or(folder, |worktree| worktree.branch().origin());
        let lessons = if settings.lessons { Some(home.lessons(project).await?) } else { None };
        let tools = match (settings.make_tools, settings.lessons) {
            (true, true) => Some(ToolShelf::of_project(home, project)?),
            (true, false) => Some(ToolShelf::for_each_run(home)),
            (false, _) => None,
        };
        let builder = alter(settings.parts(folder, home, lessons.clone(), tools)?)?
            .policy(settings.policy())
            .budget(settings.budget())
            .settings(serde_json::json!({ "longhorizon": serde_json::to_value(&settings)? }));
        let mut builder = home.equip(builder, folder, settings.environment(folder)).await?;
        if let Some(worktree) = worktree {
            builder = builder.committer(worktree.clone().with_local(settings.environment(folder)));
        }
        if let Some(backlog) = settings.backlog() {
            builder = builder.backlog(backlog);
        }
        if let Some(ticker) = settings.ticker(folder)? {
            builder = builder.ticker(ticker);
        }
        if let Some(command) = &settings.notify {
            builder = builder.notifier(CommandNotifier::new(command));
        }
        Ok(match lessons {
            Some(lessons) => builder.hook(Learner::new(home.store().await?, lessons)).build(),
            None => builder.build(),
        })
    }
}

fn is_script(file: &Path) -> bool {
    let is_runnable = |it: std::fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
    let kind = file.extension().and_then(|kind| kind.to_str());
    file.metadata().is_ok_and(is_runnable)
        || matches!(kind, Some("sh" | "py" | "js" | "mjs" | "rb"))
}

/// Whether `folder`, which need not exist yet, is neither in the workspace nor above it.
fn is_apart(folder: &Path, workspace: &Path) -> bool {
    let nearest = folder.ancestors().find_map(|folder| folder.canonicalize().ok());
    nearest.zip(workspace.canonicalize().ok()).is_some_and(|(nearest, workspace)| {
        let is_above = folder.exists() && workspace.starts_with(&nearest);
        !is_above && !nearest.starts_with(&workspace)
    })
}
