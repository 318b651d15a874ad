//! Reads a document in a process of its own, with limits on memory and time. A few kilobytes can
//! unpack to gigabytes, or nest until a stack overflows, and no parser is proof against them all.
//!
//! The helper prints the text as it goes, then a nul, and then what went wrong, if anything did.

use std::fs::File;
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{DocumentError, MAX_FILE_BYTES, Text, write_text};
use crate::helper;
use crate::tools::path_policy::PathPolicy;

pub(crate) const JOB: &str = "read-document";
const MAX_MEMORY_BYTES: u64 = 3 << 29;
/// Seconds of CPU: for any file, for each megabyte of it, and at most.
const BASE_SECONDS: u64 = 20;
const SECONDS_PER_MEGABYTE: u64 = 120;
const MAX_SECONDS: u64 = 600;
const POLL: Duration = Duration::from_millis(50);

/// The text of `file`, as far as it could be read, and why it could be read no further.
pub(super) fn read(
    file: File,
    extension: &str,
    policy: &PathPolicy,
) -> io::Result<(String, Option<String>)> {
    let mut printed = Vec::new();
    match helper::command(JOB, extension) {
        Some(mut command) => {
            let mut child = command.stdin(file).stdout(Stdio::piped()).spawn()?;
            printed = output_of(&mut child, policy)?;
        }
        None => print(&content_of(file)?, extension, &mut printed),
    }
    let printed = String::from_utf8_lossy(&printed);
    Ok(match printed.split_once('\0') {
        Some((text, "")) => (text.to_owned(), None),
        Some((text, fault)) => (text.to_owned(), Some(fault.to_owned())),
        None => (printed.into_owned(), Some(DocumentError::Exhausting.to_string())),
    })
}

/// The helper's job. The document is its standard input.
pub(crate) fn read_for_host(extension: &str) {
    lower(Resource::Core, 0);
    lower(Resource::Data, MAX_MEMORY_BYTES);
    let Ok(bytes) = content_of(io::stdin()) else { return };
    let for_size = SECONDS_PER_MEGABYTE * bytes.len() as u64 / 1_000_000;
    lower(Resource::Cpu, MAX_SECONDS.min(BASE_SECONDS + for_size));
    print(&bytes, extension, &mut io::stdout());
}

fn content_of(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn lower(resource: Resource, limit: u64) {
    let limit = Some(getrlimit(resource).current.map_or(limit, |known| known.min(limit)));
    // Any process may lower its limits.
    let _ = setrlimit(resource, Rlimit { current: limit, maximum: limit });
}

fn print(bytes: &[u8], extension: &str, out: &mut dyn Write) {
    let reading = AssertUnwindSafe(|| write_text(bytes, extension, &mut Text::new(out)));
    let outcome = catch_unwind(reading)
        .unwrap_or_else(|_| Err(DocumentError::Corrupt("its structure cannot be followed".into())));
    let fault = outcome.err().map(|error| error.to_string()).unwrap_or_default();
    // If the host has gone, nobody is left to tell.
    let _ = write!(out, "\0{fault}").and_then(|()| out.flush());
}

/// All that the helper prints. It is ended once the call is dropped.
fn output_of(child: &mut Child, policy: &PathPolicy) -> io::Result<Vec<u8>> {
    let mut stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, printed) = mpsc::channel();
    let reading = std::thread::Builder::new().name("lh-document".into()).spawn(move || {
        let mut bytes = Vec::new();
        let _ = sender.send(stdout.read_to_end(&mut bytes).map(|_| bytes));
    });
    let outcome = reading.and_then(|_| {
        loop {
            match printed.recv_timeout(POLL) {
                Ok(bytes) => return bytes,
                Err(RecvTimeoutError::Timeout) => policy.check_wanted()?,
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            }
            #[cfg(target_os = "macos")]
            if memory_of(child) > MAX_MEMORY_BYTES {
                child.kill()?;
            }
        }
    });
    let _ = child.kill();
    let _ = child.wait();
    outcome
}

/// macOS does not hold a process to its limit on memory, so the host has to.
#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "only a system call tells a process's memory")]
fn memory_of(child: &Child) -> u64 {
    // SAFETY: zeroes are a valid `rusage_info_v0`, which is what this flavour fills.
    unsafe {
        let mut usage: libc::rusage_info_v0 = std::mem::zeroed();
        let place = std::ptr::from_mut(&mut usage).cast();
        libc::proc_pid_rusage(child.id().cast_signed(), libc::RUSAGE_INFO_V0, place);
        usage.ri_phys_footprint
    }
}
