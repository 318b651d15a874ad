//! Flags that are valid, and probably do not do what the user means.

use std::collections::{BTreeSet, VecDeque};
use std::fs::FileType;
use std::path::{Path, PathBuf};

use longhorizon::{AgentSpec, PathSet, Role, Settings};

use crate::terminal::note;

pub(crate) fn about_unused_agents(settings: &Settings) {
    // A table for an agent that is not in use is normal, unless one of its kind goes without.
    let kind = |spec: &AgentSpec| spec.to_string().split(':').next().map(str::to_owned);
    let roles = [Role::Planner, Role::Executor, Role::Auditor];
    let used: BTreeSet<_> = roles.iter().flat_map(|role| settings.agents_for(*role)).collect();
    for bare in used.iter().filter(|spec| !settings.agents.contains_key(spec)) {
        let mut tables = settings.agents.keys().filter(|spec| !used.contains(spec));
        if let Some(near) = tables.find(|spec| kind(spec) == kind(bare)) {
            note(format_args!("warning: the settings for {near} do not apply to {bare}"));
        }
    }
    let named = [
        (Role::Planner, settings.planner.is_some()),
        (Role::Auditor, settings.auditor.as_ref().is_some_and(|agents| !agents.is_empty())),
    ];
    for (role, _) in
        named.into_iter().filter(|(role, is_named)| *is_named && !settings.preset.has(*role))
    {
        note(format_args!(
            "warning: the preset {} has no {role}, so its agent is not used",
            settings.preset
        ));
    }
}

/// A misspelt `--protect` protects nothing, and nothing else would ever say so.
pub(crate) fn about_idle_globs(globs: &[String], folder: &Path) {
    let root = folder.canonicalize().unwrap_or_default();
    let is_own = |glob: &str| glob.strip_prefix('/') == Some(crate::config::FILE_NAME);
    let is_plain = |glob: &&String| !glob.starts_with('!') && !Path::new(glob).starts_with(&root);
    for glob in globs.iter().filter(is_plain).filter(|glob| !is_own(glob)) {
        if PathSet::protecting([glob]).is_ok_and(|paths| {
            !walk(&root).any(|(path, kind)| paths.contains(&path, kind.is_dir()))
        }) {
            note(format_args!(
                "warning: --protect {glob} matches nothing in the workspace, so it only forbids creating such a path"
            ));
        }
    }
}

/// Writing through a protected link changes only its target, which must be protected too.
pub(crate) fn about_protected_links(globs: &[String], folder: &Path) {
    let root = folder.canonicalize().unwrap_or_default();
    let Some(paths) = PathSet::protecting(globs).ok().filter(|_| !globs.is_empty()) else { return };
    for (link, _) in
        walk(&root).filter(|(path, kind)| kind.is_symlink() && paths.contains(path, false))
    {
        if let Ok(target) = root.join(&link).canonicalize()
            && let Ok(inside) = target.strip_prefix(&root)
            && !paths.contains(inside, target.is_dir())
        {
            note(format_args!(
                "warning: the protected link {} leads to {1}, which a step may change: add --protect /{1}",
                link.display(),
                inside.display()
            ));
        }
    }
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
