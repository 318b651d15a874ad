//! Small JSON files that a crash leaves either old or new.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    serde_json::from_slice(&bytes).map_err(|error| {
        Error::new(crate::ErrorKind::Corrupt, format!("{} is damaged: {error}", path.display()))
    })
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = path.with_extension("draft");
    let mut file = std::fs::File::create(&draft)?;
    file.write_all(&serde_json::to_vec_pretty(value)?)?;
    file.sync_data()?;
    Ok(std::fs::rename(draft, path)?)
}

/// Changes a file that several processes share. It need not exist yet.
pub(crate) fn update_json<T, R>(path: &Path, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R>
where
    T: Default + DeserializeOwned + Serialize,
{
    let folder = path.parent().unwrap_or(path);
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let lock = std::fs::File::create(path.with_extension("lock"))?;
    lock.lock()?;
    let mut value = read_json(path)?.unwrap_or_default();
    let result = change(&mut value)?;
    write_json(path, &value).map(|()| result)
}

/// The file in `folder` that belongs to the project in `project`.
pub(crate) fn file_of_project(folder: &Path, project: &Path) -> Result<PathBuf> {
    let project = crate::runs::resolve_folder(project)?;
    let key = blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex();
    Ok(folder.join(format!("{key:.32}.json")))
}
