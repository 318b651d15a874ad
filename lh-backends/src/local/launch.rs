//! Starts one command, with its folders, variables, sandbox and supervisor.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lh_core::descriptors::{self, Loan};
use lh_core::{Access, Command, Error, ErrorKind, Result};

use super::copies::Fittings;
use super::group::{NotedFolder, Shared};
use super::marker::Marker;
use super::namespace::Namespace;
use super::notes::{Entry, Note};
use super::process::{Belongings, LocalProcess};
use super::route::resolve;
use super::sandbox::Rules;
use super::supervisor::Order;
use super::variables::VariableMap;
use super::view::View;
use super::{Local, Sandbox, shared_temp};

/// About how many the host holds for a running command, and how many must be free to start one.
/// That is more than a snapshot waits for, so that commands cannot starve snapshots.
const DESCRIPTORS_IN_USE: u64 = 6;
const SPARE_DESCRIPTORS: u64 = 128;

/// Where one command works.
struct Site<'a> {
    /// Its workspace, free of links.
    folder: Option<PathBuf>,
    /// Set if that is a copy.
    fittings: Option<&'a Fittings>,
}

impl Site<'_> {
    /// The workspace that the user knows, even if the command works in a copy of it.
    fn workspace(&self) -> Option<&Path> {
        self.fittings.map(|fittings| &*fittings.original).or(self.folder.as_deref())
    }

    fn working_folder(&self) -> Option<&Path> {
        self.fittings.map(Fittings::working_folder).or(self.folder.as_deref())
    }
}

impl Local {
    /// Waits first, if the process is short of descriptors.
    pub(super) async fn launch_when_able(&self, command: &Command) -> Result<LocalProcess> {
        let loan = Loan::take(DESCRIPTORS_IN_USE, SPARE_DESCRIPTORS).await;
        self.launch(command, loan)
    }

    fn launch(&self, command: &Command, loan: Loan) -> Result<LocalProcess> {
        let shared = Shared::of(command);
        let folder = command.folder().map(existing_folder).transpose()?;
        let fittings = shared.fittings.get().filter(|it| Some(&it.copy) == folder.as_ref());
        let site = Site { folder, fittings };
        let inherited = self.variables.inherited();
        let redactor = self.variables.redactor(&inherited, command);
        let (supervisor, used_note, watcher) = self
            .spares
            .take_or_make(self.tracking)
            .map_err(|error| not_started(command, &error))?;
        let temp_parent = resolve(&std::env::temp_dir());
        let (marker, note) = self.note(command, site.workspace(), &temp_parent, used_note)?;
        let temp = match command.group() {
            Some(_) => shared.temp(self, &temp_parent, site.workspace(), command.run())?,
            None => Arc::new(NotedFolder::of_command(&marker, &temp_parent)?),
        };

        let is_confined = self.sandbox() == Sandbox::Enforced;
        let wants_tmp = is_confined && command.access() == Access::ReadWrite;
        let opens_tmp = wants_tmp && site.workspace().is_some_and(|it| self.opens_shared_temp(it));
        let view = self.view(command, &site, &shared, opens_tmp)?;
        let mut writable = vec![temp.path().to_owned()];
        if is_confined {
            writable.extend(self.paths.of(command, site.folder.as_deref(), &inherited)?);
        }
        let namespace =
            view.mount(&writable).map_err(|error| shared.cannot_mount(&error.to_string()))?;
        let mut rules = None;
        if is_confined {
            if command.access() == Access::ReadWrite {
                writable.extend(view.overlaid().cloned());
            }
            if opens_tmp {
                writable.push(shared_temp::folder().to_owned());
            }
            rules = Some(self.rules(writable, &site, namespace.as_ref())?);
        }

        let mut variables =
            self.variables.for_command(inherited, command, site.working_folder(), temp.path());
        if let Some(fittings) = site.fittings {
            fittings.redirect(&mut variables, temp.path())?;
        }
        if view.layers.is_some() {
            // From a subfolder, git would stop looking for its repository at the overlay's edge.
            variables.insert("GIT_DISCOVERY_ACROSS_FILESYSTEM".into(), "1".into());
        }
        if wants_tmp && !opens_tmp {
            point_java_at(temp.path(), &mut variables);
        }

        let (name, value) = marker.variable();
        variables.insert(name.into(), value.into());
        let belongings = Belongings { marker, temp, layers: view.layers, note, loan };
        let start = || {
            let stdin = io::pipe()?;
            let stdout = io::pipe()?;
            let stderr = io::pipe()?;
            let order = Order {
                program: command.program(),
                args: command.args(),
                variables,
                folder: site
                    .working_folder()
                    .map_or_else(std::env::current_dir, |it| Ok(it.into()))?,
                pipes: (stdin.0, stdout.1, stderr.1),
                lock: belongings.note.as_ref().and_then(Note::supervisor_lock),
                namespace,
                rules,
            };
            let started = supervisor.start(order)?;
            let pipes = (stdin.1, stdout.0, stderr.0);
            LocalProcess::watch(self, command.run(), started, pipes, watcher, belongings, redactor)
        };
        start().map_err(|error| not_started(command, &error))
    }

    fn view(
        &self,
        command: &Command,
        site: &Site<'_>,
        shared: &Shared,
        opens_tmp: bool,
    ) -> Result<View> {
        let mut view = View::default();
        if opens_tmp {
            view.guarded = self.guarded_in_temp();
        }
        if let Some(fittings) = site.fittings {
            fittings.add_to(&mut view);
        } else if let (true, Some(workspace)) = (command.is_throwaway(), &site.folder) {
            view.layers = Some(shared.overlay(self, workspace, command.run())?.layers.clone());
        }
        Ok(view)
    }

    /// Names the command, and notes it where a sweep after a crash will look.
    fn note(
        &self,
        command: &Command,
        workspace: Option<&Path>,
        temp_parent: &Path,
        used: Option<Note>,
    ) -> Result<(Marker, Option<Note>)> {
        let marker = Marker::random();
        let Some(state) = &self.paths.state else { return Ok((marker, None)) };
        let entry = Entry {
            marker: marker.clone(),
            run: command.run().cloned(),
            workspace: workspace.map(Into::into),
            scratch_parent: temp_parent.into(),
        };
        match Note::write(state, &entry, used) {
            Ok(note) => Ok((marker, Some(note))),
            Err(error) => Err(cannot_write("state", state, &error)),
        }
    }

    fn rules(
        &self,
        mut writable: Vec<PathBuf>,
        site: &Site<'_>,
        namespace: Option<&Namespace>,
    ) -> Result<Rules> {
        let own = writable.iter().cloned().chain(site.folder.clone());
        let mut readable = self.paths.readable(own);
        // A rule is tied to a file and not to its path, so it must name the one that the command sees.
        if let Some(namespace) = namespace {
            for path in writable.iter_mut().chain(readable.iter_mut().flatten()) {
                *path = namespace.reach(path);
            }
        }
        Rules::allowing(&writable, readable.as_deref()).map_err(|error| {
            Error::other(format!("cannot set up the sandbox: {error}. Turn it off to run without"))
        })
    }
}

/// Java takes no notice of `TMPDIR`, and has no temporary folder while `/tmp` is closed.
fn point_java_at(temp: &Path, variables: &mut VariableMap) {
    let options = variables.entry("JAVA_TOOL_OPTIONS".into()).or_default();
    // The user's own options come later, and so win.
    let own = std::mem::replace(options, format!("'-Djava.io.tmpdir={}' ", temp.display()).into());
    options.push(own);
}

fn existing_folder(folder: &Path) -> Result<PathBuf> {
    // A folder that was deleted while in use can still be opened, but has no path.
    folder
        .is_dir()
        .then(|| resolve(folder))
        .filter(|path| path.is_absolute() && path.is_dir())
        .ok_or_else(|| {
            let folder = folder.display();
            Error::invalid(format!("cannot run a command in {folder}: there is no such folder"))
        })
}

pub(super) fn cannot_write(kind: &str, folder: &Path, error: &io::Error) -> Error {
    let folder = folder.display();
    Error::other(format!("cannot write to the {kind} folder {folder}: {error}"))
}

fn not_started(command: &Command, error: &io::Error) -> Error {
    let (kind, advice) = match error.kind() {
        io::ErrorKind::NotFound => (ErrorKind::Invalid, ". Install it, or put it on the PATH"),
        io::ErrorKind::PermissionDenied => (ErrorKind::Invalid, ". Make it executable"),
        io::ErrorKind::ArgumentListTooLong => (ErrorKind::Other, ". Put long text in a file"),
        _ if descriptors::ran_out(error) => (ErrorKind::Transient, ""),
        _ => (ErrorKind::Other, ""),
    };
    Error::new(kind, format!("cannot start `{}`: {error}{advice}", command.program().display()))
}
