//! Overlays of real folders: each shows its folder's files, and keeps all writes to itself.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

use crate::local::files::change_time;
use crate::local::group::NotedFolder;
use crate::local::namespace::{Mount, Namespace};
use crate::local::shared_temp;

/// The overlay of one folder.
pub(crate) struct Layer {
    pub(crate) real: PathBuf,
    folder: PathBuf,
}

impl Layer {
    /// Where its writes land.
    pub(crate) fn upper(&self) -> PathBuf {
        self.folder.join("upper")
    }

    /// Where it is mounted, in the namespace of its [`Layers`].
    pub(crate) fn merged(&self) -> PathBuf {
        self.folder.join("merged")
    }

    fn prepare(real: &Path, folder: PathBuf) -> io::Result<Self> {
        let layer = Self { real: real.to_owned(), folder };
        for name in ["upper", "work", "merged"] {
            fs::create_dir_all(layer.folder.join(name))?;
        }
        symlink(real, layer.folder.join("lower"))?;
        // The top of an overlay shows the upper folder's mode and owner, and git checks the owner.
        let metadata = real.metadata()?;
        fs::set_permissions(layer.upper(), metadata.permissions())?;
        let _ = chown(layer.upper(), Some(metadata.uid()), Some(metadata.gid()));
        Ok(layer)
    }
}

/// Overlays that are mounted once, off to the side. Each command then has them put in place, so
/// that commands which run at the same time agree on what the files are.
pub(crate) struct Layers {
    /// Dropped before the folder, which then has nothing mounted in it.
    pub(crate) namespace: Namespace,
    pub(crate) list: Vec<Layer>,
    folder: NotedFolder,
}

impl Layers {
    /// Overlays each of the `real` folders, none of which is inside another but for `/tmp`.
    pub(crate) fn mount(real: &[PathBuf], folder: NotedFolder) -> Result<Self, String> {
        if let Some(point) = mount_points().find(|point| lies_inside_any(point, real)) {
            return Err(format!("an overlay would hide what is mounted at {}", point.display()));
        }
        let mut list = Vec::new();
        for (number, real) in real.iter().enumerate() {
            let layer = Layer::prepare(real, folder.path().join(number.to_string()));
            list.push(layer.map_err(|error| format!("{}: {error}", real.display()))?);
        }
        let mounts: Vec<Mount> =
            list.iter().map(|layer| Mount::Overlay { folder: layer.folder.clone() }).collect();
        let namespace = Namespace::create(None, &mounts)
            .map_err(|error| format!("this system does not let you mount one: {error}"))?;
        if namespace.maps_one_user() {
            let mut own = real.iter().filter(|real| **real != shared_temp::folder());
            if let Some(path) = own.find_map(|real| foreign_entry(real)) {
                let path = path.display();
                return Err(format!(
                    "{path} has another owner or group, so it could not be written"
                ));
            }
        }
        Ok(Self { namespace, list, folder })
    }

    /// A path by which this process reads what the layer's commands see.
    pub(crate) fn view_of(&self, layer: &Layer) -> PathBuf {
        self.namespace.reach(&layer.merged())
    }

    /// Whether a real file has changed since the overlays were mounted.
    pub(crate) fn is_older_than(&self, file: &Metadata) -> bool {
        self.folder.path().metadata().is_ok_and(|made| change_time(&made) < change_time(file))
    }
}

pub(crate) fn has_mount_inside(folder: &Path) -> bool {
    mount_points().any(|point| point != folder && point.starts_with(folder))
}

fn lies_inside_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path != folder && path.starts_with(folder))
}

/// A file that the kernel would refuse to copy into the overlay, among those at the top. One that
/// lies deeper shows when a command fails on it.
fn foreign_entry(folder: &Path) -> Option<PathBuf> {
    let is_foreign = |path: &PathBuf| {
        let Ok(metadata) = path.symlink_metadata() else { return false };
        metadata.uid() != geteuid().as_raw() || metadata.gid() != getegid().as_raw()
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    [folder.to_owned()].into_iter().chain(entries).find(is_foreign)
}

fn mount_points() -> impl Iterator<Item = PathBuf> {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    let lines = table.split(|byte| *byte == b'\n');
    let fields = lines.filter_map(|line| line.split(|byte| *byte == b' ').nth(1));
    fields.map(unescape).collect::<Vec<_>>().into_iter()
}

/// The table writes a space, tab, newline or backslash as a backslash and three octal digits.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut path = Vec::new();
    loop {
        match field {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                path.push((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'));
                field = rest;
            }
            [byte, rest @ ..] => {
                path.push(*byte);
                field = rest;
            }
            [] => return OsString::from_vec(path).into(),
        }
    }
}
