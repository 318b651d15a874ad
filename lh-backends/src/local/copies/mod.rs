//! Makes a copy of a workspace work: its commands find the dependencies, and test the copy's code.
//!
//! Installed packages, scripts and build folders name the workspace by its full path. Where mounts
//! are allowed, the copy is shown at that path. Elsewhere those names are changed to the copy's.

mod lending;
mod limits;
mod redirect;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::{Error, Result};

use super::Local;
use super::files::{ChangeTime, latest_change};
use super::overlay::layers::Layers;
use super::route::resolve;
use super::variables::VariableMap;
use super::view::View;
use lending::{Lender, Way};

/// What the commands in one copy are given.
pub(super) struct Fittings {
    pub(super) copy: PathBuf,
    pub(super) original: PathBuf,
    /// The ignored paths that were copied, and when the last of them was.
    copied: (Vec<PathBuf>, ChangeTime),
    /// `None` where the copy cannot be shown at the workspace's path.
    mounted: Option<Mounted>,
}

struct Mounted {
    layers: Arc<Layers>,
    large_files: Vec<PathBuf>,
}

impl Local {
    pub(super) fn fit_out(
        &self,
        copy: &Path,
        original: &Path,
        left_out: &[PathBuf],
    ) -> Result<Fittings> {
        let copy = resolve(copy);
        let original = resolve(original);
        let way = if self.why_no_mounts(&original).is_none() { Way::Mounts } else { Way::Copies };
        let mut lender = Lender::new(&original, &copy, way);
        lender.lend_all(left_out).map_err(|error| {
            let original = original.display();
            Error::other(format!("cannot give a copy the ignored files of {original}: {error}"))
        })?;
        let latest = lender.copied.iter().map(|path| latest_change(&copy.join(path))).max();
        let copied = (std::mem::take(&mut lender.copied), latest.unwrap_or_default());
        if way == Way::Copies {
            return Ok(Fittings { copy, original, copied, mounted: None });
        }
        let mut real: Vec<PathBuf> = lender.folders.iter().map(|it| original.join(it)).collect();
        real.extend(self.written_beside(&original));
        let large_files = lender.files;
        let layers = self.mount_layers(&real, &original, None).map_err(|why| {
            Error::invalid(format!("cannot give a copy the workspace's dependencies: {why}"))
        })?;
        Ok(Fittings {
            copy,
            original,
            copied,
            mounted: Some(Mounted { layers: layers.into(), large_files }),
        })
    }

    /// Checks that these shell commands would test a copy of `workspace`, and not the original.
    ///
    /// # Errors
    /// With [`Invalid`](lh_core::ErrorKind::Invalid), saying what stands in the way.
    pub fn check_copies(&self, workspace: &Path, commands: &[String]) -> Result<()> {
        let real = resolve(workspace);
        let Some(why_not) = self.why_no_mounts(&real) else { return Ok(()) };
        let variables = self.variables.inherited();
        let of_all = limits::of_workspace(&real, &self.paths.build_caches, &variables);
        for command in commands {
            let fault = limits::of_command(command, workspace, &real, &variables);
            if let Some(why) = fault.or_else(|| of_all.clone()) {
                return Err(Error::invalid(format!(
                    "`{command}` cannot test a copy of the workspace: {why} (no overlay: {why_not})"
                )));
            }
        }
        if let Some(why) = of_all {
            return Err(Error::invalid(format!(
                "no check could test a copy of the workspace: {why} (no overlay: {why_not})"
            )));
        }
        Ok(())
    }
}

impl Fittings {
    /// Where the copy's commands start.
    pub(super) fn working_folder(&self) -> &Path {
        if self.mounted.is_some() { &self.original } else { &self.copy }
    }

    pub(super) fn add_to(&self, view: &mut View) {
        let Some(Mounted { layers, large_files }) = &self.mounted else { return };
        view.layers = Some(layers.clone());
        view.stand_ins.push((self.copy.clone(), self.original.clone()));
        // An agent that was told the copy's own path finds the same files there.
        for layer in &layers.list {
            if let Ok(inside) = layer.real.strip_prefix(&self.original) {
                view.stand_ins.push((layer.merged(), self.copy.join(inside)));
            }
        }
        for file in large_files {
            for place in [&self.original, &self.copy] {
                view.lent_files.push((self.original.join(file), place.join(file)));
            }
        }
    }

    /// The borrowed paths that the copy's commands have written to.
    pub(super) fn changed(&self) -> Vec<PathBuf> {
        let (copied, when) = &self.copied;
        let mut changed = copied.clone();
        changed.retain(|path| latest_change(&self.copy.join(path)) > *when);
        for layer in self.mounted.iter().flat_map(|mounted| &mounted.layers.list) {
            let is_written = layer.upper().read_dir().is_ok_and(|mut it| it.next().is_some());
            if is_written && let Ok(inside) = layer.real.strip_prefix(&self.original) {
                changed.push(inside.to_owned());
            }
        }
        // Even `git status` writes there.
        changed.retain(|path| path != Path::new(".git"));
        changed.sort();
        changed
    }

    /// Where nothing is mounted, points the variables at the copy. `temp` lasts as long as it does.
    pub(super) fn redirect(&self, variables: &mut VariableMap, temp: &Path) -> Result<()> {
        if self.mounted.is_none() {
            redirect::variables(variables, &self.original, &self.copy, temp)?;
        }
        Ok(())
    }
}
