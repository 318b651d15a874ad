//! The overlay in which an auditor's commands write to the workspace and leave it as it is.

mod builds;
mod compare;
pub(super) mod layers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::{GitRepository, OverlayChanges, PathSet, RunId};

use super::files::is_tagged_cache;
use super::route::resolve;
use super::{Local, cargo, repository, shared_temp};
use layers::Layers;

/// A workspace, and all else that its commands write to and that could bear on a later check.
pub(super) struct Overlay {
    /// The workspace's is the first.
    pub(super) layers: Arc<Layers>,
    workspace: PathBuf,
    build_caches: Vec<PathBuf>,
    head: Option<String>,
}

impl Local {
    /// Mounts an overlay of `workspace`, which is free of links, or says why there can be none.
    pub(super) fn mount_overlay(
        &self,
        workspace: &Path,
        run: Option<&RunId>,
    ) -> Result<Overlay, String> {
        let mut real = vec![workspace.to_owned()];
        real.extend(self.written_beside(workspace));
        let temp = shared_temp::folder();
        let is_given = self.paths.writable.iter().any(|folder| temp.starts_with(folder));
        // With something mounted in it, the real `/tmp` serves.
        if self.opens_shared_temp(workspace) && !is_given && !layers::has_mount_inside(temp) {
            real.push(temp.to_owned());
        }
        let head = GitRepository::around(workspace).and_then(|repository| repository.head());
        let layers = self.mount_layers(&real, workspace, run)?;
        let mut build_caches = self.paths.build_caches.clone();
        let target = cargo::outside_target(workspace, &self.variables.inherited());
        // Keeping a build writes to the real folder, which must be one that a check could write to.
        build_caches.extend(
            target.filter(|it| self.paths.writable.iter().any(|open| it.starts_with(open))),
        );
        let shared = repository::shared_build_folders(workspace).into_iter();
        build_caches
            .extend(shared.filter(|it| is_tagged_cache(it) && !it.join("pyvenv.cfg").exists()));
        Ok(Overlay { layers: layers.into(), workspace: workspace.to_owned(), build_caches, head })
    }

    /// The folders outside `workspace` that are as much its own as what is inside: its git folders
    /// and build caches. None is inside another.
    pub(super) fn written_beside(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut folders = self.paths.of_repository(workspace);
        for cache in self.paths.build_caches.iter().filter(|cache| resolve(cache) == **cache) {
            if !cache.starts_with(workspace) && std::fs::create_dir_all(cache).is_ok() {
                folders.push(cache.clone());
            }
        }
        // It may be open to commands in another way, such as by lying in a writable folder.
        let target = cargo::outside_target(workspace, &self.variables.inherited());
        folders.extend(target.filter(|target| target.is_dir() && self.paths.may_open(target)));
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        folders
    }

    pub(super) fn mount_layers(
        &self,
        real: &[PathBuf],
        workspace: &Path,
        run: Option<&RunId>,
    ) -> Result<Layers, String> {
        // A build can be large, and `/tmp` is often in memory.
        let parent = self.paths.state.clone().unwrap_or_else(|| resolve(&std::env::temp_dir()));
        let folder = self.noted_folder(&parent, Some(workspace), run);
        Layers::mount(real, folder.map_err(|error| error.to_string())?)
    }
}

impl Overlay {
    pub(super) fn changes(&self) -> OverlayChanges {
        let Some(workspace) = self.layers.list.first() else { return OverlayChanges::default() };
        let mut changes = compare::compare(&self.layers, workspace, Path::new(""));
        if let Some(repository) = GitRepository::around(&self.workspace) {
            let seen = repository.relocated(|folder| self.as_seen(&resolve(folder))).head();
            // A person's commit shows through the overlay, and is not the auditor's.
            changes.moved_head = seen != self.head && seen != repository.head();
        }
        changes
    }

    pub(super) fn keep_builds(&self, protected: &PathSet) {
        for layer in &self.layers.list {
            let caches = if layer.real == self.workspace {
                builds::tagged_folders(&self.layers, layer, protected)
            } else if self.build_caches.contains(&layer.real) {
                vec![PathBuf::new()]
            } else {
                continue;
            };
            for cache in caches {
                if let Err(error) = builds::keep(&self.layers, layer, &cache) {
                    let folder = layer.real.join(cache);
                    tracing::warn!(folder = %folder.display(), %error, "a build was not kept");
                }
            }
        }
    }

    /// Where this process reads what the overlay's commands see at `path`.
    fn as_seen(&self, path: &Path) -> PathBuf {
        for layer in &self.layers.list {
            if let Ok(inside) = path.strip_prefix(&layer.real) {
                return self.layers.view_of(layer).join(inside);
            }
        }
        path.to_owned()
    }
}
