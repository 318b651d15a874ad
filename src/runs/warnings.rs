//! Settings that are valid, and probably do not do what the user means.

use std::collections::{BTreeSet, VecDeque};
use std::fs::FileType;
use std::path::{Path, PathBuf};

use crate::{AgentSpec, Goal, Notice, PathSet, Role, Settings, SettingsFile};

pub(super) fn about(settings: &Settings, folder: &Path) -> Vec<Notice> {
    let root = folder.canonicalize().unwrap_or_default();
    let mut warnings = unused_agent_settings(settings);
    warnings.extend(unused_roles(settings));
    warnings.extend(keys_that_pay(settings));
    if settings.keep_going
        && settings.remedies.parallel > Some(1)
        && (settings.lessons || !settings.hook.is_empty())
    {
        warnings.push(Notice::TasksInTurn);
    }
    if settings.keep_going && settings.has_no_auditor() {
        let plan = settings.clone().with_plan_read().ok().and_then(|it| it.workflow);
        if plan.is_some_and(|plan| plan.steps().iter().any(|step| step.check().is_none())) {
            warnings.push(Notice::TasksUnjudged);
        }
    }
    warnings.extend(
        settings.score_command().map(|command| protected_scripts(settings, command, &root)),
    );
    warnings.extend(settings.unknown_mcp_keys(&root));
    warnings.extend(idle_globs(&settings.protect, &root));
    warnings.extend(unprotected_targets(&settings.protect, &root));
    warnings
}

fn protected_scripts(settings: &Settings, command: &str, root: &Path) -> Notice {
    let mut scripts = crate::score_scripts(command, root);
    if let Ok(goal) = settings.goal("", root)
        && let Ok(protected) = PathSet::protecting(goal.protected())
    {
        scripts.retain(|script| protected.contains(script, false));
    }
    Notice::ScoreScripts(scripts)
}

/// What would have the checks of a run in a worktree test the user's own files.
pub(super) fn about_origin(goal: &Goal, origin: &Path) -> Vec<Notice> {
    let mut warnings = Vec::new();
    let names_origin = |command: &str| origin.to_str().is_some_and(|path| command.contains(path));
    if goal.objective().and_then(|it| it.command()).is_some_and(names_origin) {
        warnings.push(Notice::LeadsToOrigin("the score's command".to_owned()));
    }
    for check in goal.checks().iter().filter(|check| names_origin(check)) {
        warnings.push(Notice::LeadsToOrigin(format!("the check `{check}`")));
    }
    for variable in ["VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"] {
        let value = std::env::var_os(variable).unwrap_or_default();
        if std::env::split_paths(&value).any(|path| path.starts_with(origin)) {
            warnings.push(Notice::LeadsToOrigin(format!("${variable}")));
        }
    }
    warnings
}

/// A table for an agent that is not in use is normal, unless one of its kind goes without.
fn unused_agent_settings(settings: &Settings) -> Vec<Notice> {
    let kind = |spec: &AgentSpec| spec.to_string().split(':').next().map(str::to_owned);
    let used: BTreeSet<_> = settings.agents_in_use().into_iter().map(|(_, spec)| spec).collect();
    let mut warnings = Vec::new();
    for &bare in used.iter().filter(|spec| !settings.agents.contains_key(spec)) {
        let mut unused = settings.agents.keys().filter(|spec| !used.contains(spec));
        if let Some(near) = unused.find(|spec| kind(spec) == kind(bare)) {
            warnings.push(Notice::UnusedAgentSettings {
                written_for: near.clone(),
                in_use: bare.clone(),
            });
        }
    }
    warnings
}

/// Someone with a subscription may not expect a night's work on their key.
fn keys_that_pay(settings: &Settings) -> Vec<Notice> {
    let used: BTreeSet<_> = settings.agents_in_use().into_iter().map(|(_, spec)| spec).collect();
    let mut notices = Vec::new();
    for agent in used {
        if !settings.has_base_url(agent)
            && let Some(variable) = settings.key_that_outranks_login(agent)
        {
            notices.push(Notice::KeyPays { agent: agent.clone(), variable });
        }
    }
    notices
}

fn unused_roles(settings: &Settings) -> Vec<Notice> {
    let preset = settings.preset;
    let mut warnings = Vec::new();
    if settings.planner.is_some() && !preset.has(Role::Planner) {
        warnings.push(Notice::UnusedRole { preset, role: Role::Planner });
    }
    // An empty list is `none`, which asks for no auditor.
    let names_auditor =
        settings.auditor.iter().chain(&settings.extra_auditors).any(|it| !it.is_empty());
    if names_auditor && !preset.has(Role::Auditor) {
        warnings.push(Notice::UnusedRole { preset, role: Role::Auditor });
    }
    warnings
}

/// A misspelt glob protects nothing, and nothing else would ever say so.
fn idle_globs(globs: &[String], root: &Path) -> Vec<Notice> {
    let mut warnings = Vec::new();
    for glob in globs {
        let is_exception = glob.starts_with('!');
        let is_full_path = Path::new(glob).starts_with(root);
        // We add this one ourselves, even where there is no such file yet.
        let is_ours = glob.strip_prefix('/') == Some(SettingsFile::NAME);
        if is_exception || is_full_path || is_ours {
            continue;
        }
        let Ok(paths) = PathSet::protecting([glob]) else { continue };
        // On a file system that ignores case, the name as the user wrote it leads there too.
        let opens = |path: &Path| {
            let name = path.to_string_lossy();
            [name.to_uppercase(), name.to_lowercase()].iter().all(|it| root.join(it).exists())
        };
        let any_case = paths.clone().ignoring_case(true);
        let matches = |path: &Path, is_folder| {
            paths.contains(path, is_folder) || (any_case.contains(path, is_folder) && opens(path))
        };
        if !walk(root).any(|(path, kind)| matches(&path, kind.is_dir())) {
            warnings.push(Notice::IdleGlob(glob.clone()));
        }
    }
    warnings
}

/// Writing through a protected link changes only its target, which must be protected too.
fn unprotected_targets(globs: &[String], root: &Path) -> Vec<Notice> {
    if globs.is_empty() {
        return Vec::new();
    }
    let Ok(paths) = PathSet::protecting(globs) else { return Vec::new() };
    let mut warnings = Vec::new();
    for (link, kind) in walk(root) {
        if kind.is_symlink()
            && paths.contains(&link, false)
            && let Ok(target) = root.join(&link).canonicalize()
            && let Ok(inside) = target.strip_prefix(root)
            && !paths.contains(inside, target.is_dir())
        {
            warnings.push(Notice::UnprotectedTarget { link, target: inside.to_owned() });
        }
    }
    warnings
}

/// Every path below `root` but what is in a `.git`, shallowest first.
fn walk(root: &Path) -> impl Iterator<Item = (PathBuf, FileType)> {
    let children = |folder: &Path| -> VecDeque<_> {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(|it| Some((folder.join(it.file_name()), it.file_type().ok()?))).collect()
    };
    let mut waiting = children(Path::new(""));
    std::iter::from_fn(move || {
        let (path, kind) = waiting.pop_front()?;
        if kind.is_dir() && !path.ends_with(".git") {
            waiting.extend(children(&path));
        }
        Some((path, kind))
    })
}
