//! Starts one command, with its folders, variables, sandbox and supervisor.

use std::io;
use std::path::{Path, PathBuf};

use lh_core::{Command, Error, ErrorKind, Result};

use super::marker::Marker;
use super::notes::{Entry, Note};
use super::process::{Belongings, LocalProcess};
use super::route::resolve;
use super::sandbox::Rules;
use super::scratch::Scratch;
use super::supervisor::Order;
use super::variables::VariableMap;
use super::{Local, Sandbox};

impl Local {
    pub(super) fn launch(&self, command: &Command) -> Result<LocalProcess> {
        let folder = command.folder().map(existing_folder).transpose()?;
        let inherited = self.variables.inherited();
        let redactor = self.variables.redactor(&inherited, command);
        let (supervisor, used_note, watcher) = self
            .spares
            .take_or_fork(self.tracking)
            .map_err(|error| not_started(command, &error))?;
        let belongings = self.belongings(command, folder.as_deref(), used_note)?;
        let scratch = belongings.scratch.path();
        let rules = self.rules(command, folder.as_deref(), &inherited, scratch)?;

        let mut variables =
            self.variables.for_command(inherited, command, folder.as_deref(), scratch);
        let (marker, value) = belongings.marker.variable();
        variables.insert(marker.into(), value.into());
        let start = || {
            let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
            let order = Order {
                program: command.program(),
                args: command.args(),
                variables,
                folder: folder.map_or_else(std::env::current_dir, Ok)?,
                pipes: (stdin.0, stdout.1, stderr.1),
                lock: belongings.note.as_ref().and_then(Note::supervisor_lock),
                rules,
            };
            let started = supervisor.start(order)?;
            let pipes = (stdin.1, stdout.0, stderr.0);
            LocalProcess::watch(self, command.run(), started, pipes, watcher, belongings, redactor)
        };
        start().map_err(|error| not_started(command, &error))
    }

    fn belongings(
        &self,
        command: &Command,
        folder: Option<&Path>,
        used_note: Option<Note>,
    ) -> Result<Belongings> {
        let temporary = resolve(&std::env::temp_dir());
        let entry = Entry {
            marker: Marker::random(),
            run: command.run().cloned(),
            workspace: folder.map(Into::into),
            scratch_parent: temporary.clone().into(),
        };
        let noted = self.state.as_deref().map(|state| {
            Note::write(state, &entry, used_note)
                .map_err(|error| cannot_write("state", state, &error))
        });
        let note = noted.transpose()?;
        let scratch = Scratch::create(&entry.marker, &temporary)
            .map_err(|error| cannot_write("temporary", &temporary, &error))?;
        Ok(Belongings { marker: entry.marker, scratch, note })
    }

    fn rules(
        &self,
        command: &Command,
        folder: Option<&Path>,
        variables: &VariableMap,
        scratch: &Path,
    ) -> Result<Option<Rules>> {
        if self.sandbox() != Sandbox::Enforced {
            return Ok(None);
        }
        let mut paths = self.reach.of(command, folder, variables)?;
        paths.push(scratch.to_owned());
        let own = paths.iter().cloned().chain(folder.map(Path::to_owned));
        Rules::allowing(&paths, self.reach.readable(own).as_deref()).map(Some).map_err(|error| {
            Error::other(format!("cannot set up the sandbox: {error}. `--no-sandbox` runs without"))
        })
    }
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

fn cannot_write(kind: &str, folder: &Path, error: &io::Error) -> Error {
    let folder = folder.display();
    Error::other(format!("cannot write to the {kind} folder {folder}: {error}"))
}

fn not_started(command: &Command, error: &io::Error) -> Error {
    let (kind, advice) = match error.kind() {
        io::ErrorKind::NotFound => (ErrorKind::Invalid, ". Install it, or put it on the PATH"),
        io::ErrorKind::PermissionDenied => (ErrorKind::Invalid, ". Make it executable"),
        io::ErrorKind::ArgumentListTooLong => (ErrorKind::Other, ". Put long text in a file"),
        _ => (ErrorKind::Other, ""),
    };
    Error::new(kind, format!("cannot start `{}`: {error}{advice}", command.program().display()))
}
