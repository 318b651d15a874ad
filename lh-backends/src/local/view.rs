//! Works out which files one command sees where, and which of them it may write to.

use std::fs;
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::namespace::{Mount, Namespace};
use super::overlay::layers::Layers;
use super::shared_temp;

/// What a command is to see in place of the real files.
#[derive(Default)]
pub(super) struct View {
    /// Overlays, each shown at its real folder's path.
    pub(super) layers: Option<Arc<Layers>>,
    /// A folder to show read-only, but for what is writable inside it.
    pub(super) guarded: Option<PathBuf>,
    /// Further things to show: each source, and where.
    pub(super) stand_ins: Vec<(PathBuf, PathBuf)>,
    /// Files to show read-only: each source, and where.
    pub(super) lent_files: Vec<(PathBuf, PathBuf)>,
}

impl View {
    /// The folders whose writes go to an overlay.
    pub(super) fn overlaid(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers.iter().flat_map(|layers| &layers.list).map(|layer| &layer.real)
    }

    /// The namespace for a command that may write to `writable`, unless it sees the real files.
    pub(super) fn mount(&self, writable: &[PathBuf]) -> io::Result<Option<Namespace>> {
        let mut binds = Vec::new();
        let mut bind = |source: &Path, target: &Path, is_read_only| {
            binds.push((source.to_owned(), target.to_owned(), is_read_only));
        };
        if let Some(guarded) = &self.guarded {
            bind(guarded, guarded, true);
        }
        for path in writable.iter().filter(|path| self.would_lose(path) && path.exists()) {
            bind(path, path, false);
        }
        for layer in self.layers.iter().flat_map(|layers| &layers.list) {
            bind(&layer.merged(), &layer.real, false);
        }
        for (source, target) in &self.stand_ins {
            bind(source, target, false);
        }
        for (source, target) in &self.lent_files {
            bind(source, target, true);
        }
        for socket in self.covered_sockets() {
            bind(&socket, &socket, false);
        }
        if binds.is_empty() {
            return Ok(None);
        }
        // An outer folder comes first, or it would cover what is mounted inside it.
        binds.sort_by_key(|(_, target, _)| target.components().count());
        let mounts: Vec<Mount> = binds
            .into_iter()
            .map(|(source, target, is_read_only)| Mount::Bind { source, target, is_read_only })
            .collect();
        let parent = self.layers.as_ref().map(|layers| &layers.namespace);
        Namespace::create(parent, &mounts).map(Some)
    }

    /// Whether writes to `path` would be refused or thrown away only because it lies in `/tmp`.
    fn would_lose(&self, path: &Path) -> bool {
        let temp = shared_temp::folder();
        // What lies in a copy's original is the copy's own, even if the user named it as writable.
        let stood_in_for = self.stand_ins.iter().map(|(_, target)| target);
        if self
            .overlaid()
            .chain(stood_in_for)
            .any(|folder| folder != temp && path.starts_with(folder))
        {
            return false;
        }
        let is_guarded = self.guarded.as_ref().is_some_and(|guarded| path.starts_with(guarded));
        let is_overlaid = self.overlaid().any(|folder| path != folder && path.starts_with(folder));
        is_guarded || is_overlaid
    }

    /// The sockets that a database, a display or the like listens on under an overlay. Through an
    /// overlay, nobody can connect to them.
    fn covered_sockets(&self) -> Vec<PathBuf> {
        let Some(layers) = &self.layers else { return Vec::new() };
        let table = fs::read("/proc/net/unix").unwrap_or_default();
        let table = String::from_utf8_lossy(&table);
        let paths = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..]));
        let mut sockets: Vec<PathBuf> = paths.map(PathBuf::from).collect();
        sockets.sort();
        sockets.dedup();
        let is_socket =
            |path: &Path| path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket());
        sockets.retain(|socket| {
            let innermost = layers.list.iter().find(|layer| socket.starts_with(&layer.real));
            innermost.is_some_and(|layer| {
                let inside = socket.strip_prefix(&layer.real).unwrap_or(socket);
                is_socket(socket) && is_socket(&layers.view_of(layer).join(inside))
            })
        });
        sockets
    }
}
