//! Where nothing can be mounted, makes what names the workspace name its copy instead.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Component, Path};

use memchr::memmem;

use crate::local::cargo;
use crate::local::variables::VariableMap;

const MAX_SCRIPT_BYTES: u64 = 1 << 20;
const PYTHON_HOOK: &str = include_str!("sitecustomize.py");

/// Whether a build tool has written the full path of the sources into this folder.
pub(super) fn is_configured_build(folder: &Path) -> bool {
    ["CMakeCache.txt", "meson-info"].iter().any(|name| folder.join(name).exists())
}

/// Mends one file or link that was just copied from a dependency folder.
pub(super) fn installed_file(
    file: &Path,
    metadata: &Metadata,
    original: &Path,
    copy: &Path,
) -> io::Result<()> {
    if metadata.is_symlink() {
        let target = file.read_link()?;
        let folder = file.parent().unwrap_or(copy);
        let mut mended = target.strip_prefix(original).ok().map(|inside| copy.join(inside));
        // A relative link that leads out of the workspace would lead nowhere from the copy.
        if is_leaving(&target, folder, copy) {
            mended =
                folder.strip_prefix(copy).ok().map(|inside| original.join(inside).join(&target));
        }
        if let Some(target) = mended {
            fs::remove_file(file)?;
            symlink(target, file)?;
        }
        return Ok(());
    }
    if metadata.len() > MAX_SCRIPT_BYTES || !(is_launcher(file) || is_editable_install(file)) {
        return Ok(());
    }
    let text = fs::read(file)?;
    // In a program, a path of another length would move all that follows it.
    if !text.contains(&0)
        && let Some(text) = replace_path(&text, original, copy)
    {
        fs::remove_file(file)?;
        fs::write(file, text)?;
        fs::set_permissions(file, metadata.permissions())?;
    }
    Ok(())
}

/// Whether a link in `folder` to `target` climbs above `top`.
fn is_leaving(target: &Path, folder: &Path, top: &Path) -> bool {
    let climbs = target.components().take_while(|part| *part == Component::ParentDir).count();
    climbs + top.components().count() > folder.components().count()
}

fn is_launcher(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"))
}

/// Every installer records an editable install in a file at the top of `site-packages`.
pub(super) fn is_editable_install(file: &Path) -> bool {
    let is_at_top = file.parent().is_some_and(|folder| folder.ends_with("site-packages"));
    let kinds = ["pth", "egg-link", "py"];
    (is_at_top && file.extension().is_some_and(|kind| kinds.iter().any(|it| kind == *it)))
        || file.ends_with("direct_url.json")
}

/// Points a command's variables at the copy. `temp` is the temporary folder of the copy's commands.
pub(super) fn variables(
    variables: &mut VariableMap,
    original: &Path,
    copy: &Path,
    temp: &Path,
) -> io::Result<()> {
    if cargo::outside_target(original, variables).is_some() {
        variables.insert("CARGO_TARGET_DIR".into(), temp.join("cargo-target").into());
    }
    for value in variables.values_mut() {
        if let Some(replaced) = replace_path(value.as_bytes(), original, copy) {
            *value = OsString::from_vec(replaced);
        }
    }
    // An environment outside the workspace cannot be changed, so Python itself is told at its start.
    let hook = temp.join("python-hook");
    if !hook.exists() {
        fs::create_dir(&hook)?;
        fs::write(hook.join("sitecustomize.py"), PYTHON_HOOK)?;
    }
    let mut path = hook.into_os_string();
    if let Some(own) = variables.get(OsStr::new("PYTHONPATH")).filter(|own| !own.is_empty()) {
        path.push(":");
        path.push(own);
    }
    variables.insert("PYTHONPATH".into(), path);
    variables.insert("LH_ORIGINAL".into(), original.into());
    variables.insert("LH_COPY".into(), copy.into());
    Ok(())
}

/// `text` with `to` wherever it names `from` or something inside it, or `None` if it never does.
pub(super) fn replace_path(text: &[u8], from: &Path, to: &Path) -> Option<Vec<u8>> {
    let from = from.as_os_str().as_bytes();
    let is_in_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || *byte > 127;
    let mut replaced = Vec::new();
    let mut done = 0;
    for start in memmem::find_iter(text, from) {
        let end = start + from.len();
        // `/src/app` is no part of `/src/app-old` or of `/home/src/app`.
        if text[..start].last().is_some_and(is_in_name) || text.get(end).is_some_and(is_in_name) {
            continue;
        }
        replaced.extend(&text[done..start]);
        replaced.extend(to.as_os_str().as_bytes());
        done = end;
    }
    if done == 0 {
        return None;
    }
    replaced.extend(&text[done..]);
    Some(replaced)
}
