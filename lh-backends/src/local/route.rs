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
        if is_free_of_links(path) {
            path.components().for_each(|component| route.step(component));
        } else {
            route.follow(path);
        }
        route
    }

    /// Whether whoever writes to `folder` could make the path lead somewhere else.
    pub(super) fn has_link_in(&self, folder: &Path) -> bool {
        self.links.iter().any(|link| link.starts_with(folder))
    }

    fn step(&mut self, component: Component<'_>) {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = self.end.pop(),
            _ => self.end.push(component),
        }
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            self.step(component);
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

/// Asks once for the whole path, rather than for each part. Any doubt is a no.
#[cfg(target_os = "linux")]
fn is_free_of_links(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
        .is_ok()
}

#[cfg(not(target_os = "linux"))]
fn is_free_of_links(_path: &Path) -> bool {
    false
}

/// Where `path` leads.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    Route::to(path).end
}
