//! The names of files and folders that tools make, which protection passes over.

use std::ffi::OsStr;

/// What file managers leave in any folder that they show.
const LITTER: &[&str] = &[".DS_Store", ".directory", "desktop.ini", "ehthumbs.db", "Thumbs.db"];

/// Folders that tools write beside the code that they read.
const CACHES: &[&str] = &[
    "__pycache__",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nyc_output",
    ".parcel-cache",
    ".pytest_cache",
    ".pytype",
    ".ruff_cache",
    ".sass-cache",
    ".turbo",
    ".vite",
    ".vite-temp",
];

/// Folders that only a package manager fills.
const DEPENDENCIES: &[&str] = &[
    "__pypackages__",
    ".eggs",
    ".nox",
    ".pixi",
    ".pnpm-store",
    ".tox",
    ".venv",
    "bower_components",
    "dist-packages",
    "jspm_packages",
    "node_modules",
    "site-packages",
];

/// Folders that a build or a package manager fills in some projects, and people in others.
const OUTPUTS: &[&str] = &[
    "_build",
    ".build",
    ".bundle",
    ".dart_tool",
    ".gradle",
    ".next",
    ".nuxt",
    ".output",
    ".svelte-kit",
    ".terraform",
    ".yarn",
    "build",
    "coverage",
    "deps",
    "dist",
    "obj",
    "out",
    "Pods",
    "target",
    "vendor",
    "venv",
];

/// What a tool keeps in a folder, going by the folder's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolFolder {
    /// A cache, such as `__pycache__`.
    Cache,
    /// Installed packages, such as `node_modules`.
    Dependencies,
    /// Build output, such as `target`. People use these names too, so it counts only if ignored.
    Output,
}

impl ToolFolder {
    /// What a folder of this name is known to hold.
    pub fn named(name: &OsStr) -> Option<Self> {
        let name = name.to_str()?;
        if is_cache(name) {
            return Some(Self::Cache);
        }
        if is_dependencies(name) {
            return Some(Self::Dependencies);
        }
        is_output(name).then_some(Self::Output)
    }
}

pub(super) fn is_litter(name: &str) -> bool {
    // macOS keeps a file's attributes in `._NAME` on disks that have no place for them.
    name.starts_with("._") || LITTER.iter().any(|litter| litter.eq_ignore_ascii_case(name))
}

/// Showing a folder is enough to change these.
pub(super) fn is_rewritten_litter(name: &str) -> bool {
    name == ".DS_Store" || name.eq_ignore_ascii_case("Thumbs.db")
}

pub(super) fn is_cache(name: &str) -> bool {
    CACHES.contains(&name)
}

pub(super) fn is_dependencies(name: &str) -> bool {
    DEPENDENCIES.contains(&name)
}

pub(super) fn is_output(name: &str) -> bool {
    OUTPUTS.contains(&name)
}
