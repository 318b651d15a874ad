//! What the host sends a supervisor to have a command started.
//!
//! A [`Header`], with the descriptors attached, and then C strings: the folder, the program's path,
//! the arguments and the variables.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IoSlice, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::retry_on_intr;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, send, sendmsg};

use crate::local::namespace::Namespace;
use crate::local::sandbox::Rules;
use crate::local::variables::VariableMap;

/// The control socket, the three pipes, the lock, two namespaces and the rules.
pub(super) const MAX_DESCRIPTORS: usize = 8;
const DEFAULT_PATH: &str = "/bin:/usr/bin";
/// A host need not ignore SIGPIPE.
#[cfg(target_os = "linux")]
const QUIETLY: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
const QUIETLY: SendFlags = SendFlags::empty();

/// How many there are of the strings' bytes, the arguments, the variables, locks and namespaces.
pub(super) type Header = [[u8; size_of::<usize>()]; 5];

pub(crate) struct Order<'a> {
    pub(crate) program: &'a OsStr,
    pub(crate) args: &'a [OsString],
    pub(crate) variables: VariableMap,
    pub(crate) folder: PathBuf,
    pub(crate) pipes: (PipeReader, PipeWriter, PipeWriter),
    /// Kept open until nothing is left of the command.
    pub(crate) lock: Option<&'a File>,
    pub(crate) namespace: Option<Namespace>,
    pub(crate) rules: Option<Rules>,
}

impl Order<'_> {
    pub(super) fn encode(&self) -> io::Result<Vec<u8>> {
        let path = self.find_program()?;
        let words = [self.folder.as_os_str(), path.as_os_str(), self.program].into_iter();
        let words =
            words.chain(self.args.iter().map(AsRef::as_ref)).map(|word| word.as_bytes().into());
        let variables = self.variables.iter();
        let variables =
            variables.map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'='));
        let mut strings = Vec::new();
        for string in words.chain(variables) {
            let string = std::ffi::CString::new(string).map_err(|_| {
                io::Error::new(io::ErrorKind::InvalidInput, "a word or variable holds a nul byte")
            })?;
            strings.extend(string.as_bytes_with_nul());
        }
        let counts = [
            strings.len(),
            1 + self.args.len(),
            self.variables.len(),
            self.lock.is_some().into(),
            self.namespace.iter().flat_map(Namespace::doors).count(),
        ];
        let header: Header = counts.map(usize::to_ne_bytes);
        Ok([header.as_flattened(), &strings].concat())
    }

    pub(super) fn send(
        &self,
        encoded: &[u8],
        control: &UnixStream,
        to: &UnixStream,
    ) -> io::Result<()> {
        let (stdin, stdout, stderr) = &self.pipes;
        let mut descriptors: Vec<BorrowedFd<'_>> =
            vec![control.as_fd(), stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
        descriptors.extend(self.lock.map(File::as_fd));
        descriptors.extend(self.namespace.iter().flat_map(Namespace::doors));
        descriptors.extend(self.rules.as_ref().map(Rules::as_fd));
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        let mut sent =
            retry_on_intr(|| sendmsg(to, &[IoSlice::new(encoded)], &mut attached, QUIETLY))?;
        while sent < encoded.len() {
            sent += retry_on_intr(|| send(to, &encoded[sent..], QUIETLY))?;
        }
        Ok(())
    }

    /// As `execvp` would, on the command's own `PATH`.
    fn find_program(&self) -> io::Result<PathBuf> {
        if self.program.as_bytes().contains(&b'/') {
            return Ok(self.program.into());
        }
        let path = self
            .variables
            .get(OsStr::new("PATH"))
            .map_or(DEFAULT_PATH.as_ref(), OsString::as_os_str);
        let places = std::env::split_paths(path).map(|place| self.folder.join(place));
        let seen = |file: &Path| match &self.namespace {
            Some(namespace) => namespace.reach(file),
            None => file.to_owned(),
        };
        let mut files =
            places.map(|place| place.join(self.program)).filter(|file| seen(file).is_file());
        let first = files.next().ok_or(io::Error::from_raw_os_error(libc::ENOENT))?;
        let can_run = |file: &Path| access(seen(file), Access::EXEC_OK).is_ok();
        Ok(if can_run(&first) { first } else { files.find(|it| can_run(it)).unwrap_or(first) })
    }
}
