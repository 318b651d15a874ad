//! Where a path leads, and through which links.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// The way along a path, which need not exist yet.
#[derive(Default)]
pub(super) struct Route {
    /// Absolute, and free of links.
    pub(super) end: PathBuf,
    links: Vec<PathBuf>,
}

impl Route {
    pub(super) fn to(path: &Path) -> Self {
        let mut route = Self::default();
        if path.is_relative() {
            route.end = std::env::current_dir().unwrap_or_default();
        }
        route.follow(path);
        route
    }

    /// Whether whoever writes to `folder` could make the path lead somewhere else.
    pub(super) fn has_link_in(&self, folder: &Path) -> bool {
        self.links.iter().any(|link| link.starts_with(folder))
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                _ => self.end.push(component),
            }
            if self.links.len() < MAX_LINKS
                && let Ok(target) = self.end.read_link()
            {
                self.links.push(self.end.clone());
                self.end.pop();
                self.follow(&target);
            }
        }
    }
}

/// Where `path` leads.
pub(super) fn resolve(path: &Path) -> PathBuf {
    Route::to(path).end
}
