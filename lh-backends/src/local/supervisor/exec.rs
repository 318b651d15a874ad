//! Takes an [order](super::order) and starts its command, in the supervisor: nothing here allocates,
//! locks or panics.
#![expect(unsafe_code, reason = "only bare system calls are allowed after a fork")]

use std::ffi::{c_char, c_int};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{ptr, slice};

use libc::pid_t;
use rustix::io::{FdFlags, fcntl_setfd, read, write};
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recv, recvmsg};

use super::Tracking;
use super::order::{Header, MAX_DESCRIPTORS};
use crate::local::{namespace, sandbox};

/// What stays open for as long as the command has a process.
pub(super) struct Started {
    pub(super) control: OwnedFd,
    pub(super) lock: Option<OwnedFd>,
    /// `None` if it could not be started.
    pub(super) command: Option<pid_t>,
}

/// Starts the next command, and writes to its control socket 0, or else the error's number.
/// Gives `None` once the host has closed `orders`.
pub(super) fn start_next(orders: BorrowedFd<'_>, tracking: Tracking) -> Option<Started> {
    let mut header = Header::default();
    let mut descriptors = [const { None }; MAX_DESCRIPTORS];
    receive(orders, header.as_flattened_mut(), &mut descriptors)?;
    let [bytes, arguments, variables, locks, namespaces] = header.map(usize::from_ne_bytes);
    let mut descriptors = descriptors.into_iter().flatten();
    let mut next = || descriptors.next();
    let control = next()?;
    let pipes = [next()?, next()?, next()?];
    let lock = if locks > 0 { next() } else { None };
    let mut doors = [None, None];
    for door in doors.iter_mut().take(namespaces) {
        *door = Some(next()?);
    }
    let rules = next();

    let mut strings = Strings::new(bytes, 2 + arguments + 1 + variables + 1)?;
    let (pointers, mut text) = strings.parts();
    fill(orders, text)?;
    // The arguments and the variables each end with a null pointer, which a new mapping has.
    let (words, rest) = pointers.split_at_mut_checked(2 + arguments)?;
    for pointer in words.iter_mut().chain(rest.get_mut(1..=variables)?) {
        let string;
        (string, text) = text.split_at_mut_checked(memchr::memchr(0, text)? + 1)?;
        *pointer = string.as_ptr().cast();
    }

    let mut child = Child { pointers, arguments, pipes, doors, rules, control: control.as_fd() };
    let command = child.spawn(tracking);
    drop(child);
    // A child that failed has written first.
    let _ = write(&control, &command.as_ref().err().map_or(0, number).to_ne_bytes());
    Some(Started { control, lock, command: command.ok() })
}

fn receive(orders: BorrowedFd<'_>, header: &mut [u8], into: &mut [Option<OwnedFd>]) -> Option<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let got =
        recvmsg(orders, &mut [IoSliceMut::new(header)], &mut attached, RecvFlags::empty()).ok()?;
    // With some descriptors lost, the command might start without its rules.
    if got.flags.contains(rustix::net::ReturnFlags::CTRUNC) {
        return None;
    }
    let RecvAncillaryMessage::ScmRights(descriptors) = attached.drain().next()? else {
        return None;
    };
    for (slot, descriptor) in into.iter_mut().zip(descriptors) {
        fcntl_setfd(&descriptor, FdFlags::CLOEXEC).ok()?;
        *slot = Some(descriptor);
    }
    fill(orders, header.get_mut(got.bytes..)?)
}

fn fill(orders: BorrowedFd<'_>, mut buffer: &mut [u8]) -> Option<()> {
    while !buffer.is_empty() {
        let (count, _) =
            recv(orders, &mut *buffer, RecvFlags::empty()).ok().filter(|it| it.0 > 0)?;
        buffer = buffer.get_mut(count..)?;
    }
    Some(())
}

fn number(error: &io::Error) -> c_int {
    error.raw_os_error().unwrap_or(libc::EINVAL)
}

/// Zeroed memory for some pointers, and then the strings that they point to.
struct Strings {
    start: *mut *const c_char,
    pointers: usize,
    bytes: usize,
}

impl Strings {
    fn new(bytes: usize, pointers: usize) -> Option<Self> {
        let size = Self::size(bytes, pointers);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the place.
        let start = unsafe { mmap_anonymous(ptr::null_mut(), size, access, MapFlags::PRIVATE) };
        Some(Self { start: start.ok()?.cast(), pointers, bytes })
    }

    fn size(bytes: usize, pointers: usize) -> usize {
        pointers * size_of::<*const c_char>() + bytes
    }

    fn parts(&mut self) -> (&mut [*const c_char], &mut [u8]) {
        // SAFETY: the two lie apart in the mapping, and zeroes are valid for both.
        unsafe {
            let text = slice::from_raw_parts_mut(self.start.add(self.pointers).cast(), self.bytes);
            (slice::from_raw_parts_mut(self.start, self.pointers), text)
        }
    }
}

impl Drop for Strings {
    fn drop(&mut self) {
        // SAFETY: it is the whole mapping, and nothing borrows it any more.
        let _ = unsafe { munmap(self.start.cast(), Self::size(self.bytes, self.pointers)) };
    }
}

struct Child<'a> {
    /// The folder, the program's path, the arguments, null, the variables and null.
    pointers: &'a mut [*const c_char],
    arguments: usize,
    pipes: [OwnedFd; 3],
    /// The namespaces to enter, in order.
    doors: [Option<OwnedFd>; 2],
    rules: Option<OwnedFd>,
    control: BorrowedFd<'a>,
}

impl Child<'_> {
    /// Returns once the child has become the command, or has failed to.
    fn spawn(&mut self, tracking: Tracking) -> io::Result<pid_t> {
        match tracking {
            #[cfg(target_os = "linux")]
            Tracking::Adoption => self.spawn_in_our_memory(),
            Tracking::Portable => self.fork(),
        }
    }

    /// As `posix_spawn` does, which cannot apply the rules. Copying memory is most of a fork's cost.
    #[cfg(target_os = "linux")]
    fn spawn_in_our_memory(&mut self) -> io::Result<pid_t> {
        extern "C" fn enter(child: *mut libc::c_void) -> c_int {
            // SAFETY: it is the `Child` below, whose owner is suspended until we exec or exit.
            unsafe { &mut *child.cast::<Child<'_>>() }.become_command()
        }

        let mut stack = [MaybeUninit::<u128>::uninit(); 2048];
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: the child has that stack to itself, and no handler of the host's is left to run.
        super::forked::checked(unsafe {
            libc::clone(
                enter,
                stack.as_mut_ptr_range().end.cast(),
                flags,
                ptr::from_mut(self).cast(),
            )
        })
    }

    fn fork(&mut self) -> io::Result<pid_t> {
        let (closed_at_exec, writer) = io::pipe()?;
        // SAFETY: this process has one thread.
        let command = super::forked::checked(unsafe { libc::fork() })?;
        if command == 0 {
            self.become_command();
        }
        drop(writer);
        let _ = read(closed_at_exec, &mut [0]);
        Ok(command)
    }

    fn become_command(&mut self) -> ! {
        let _ = write(self.control, &self.exec().as_ref().err().map_or(0, number).to_ne_bytes());
        // SAFETY: it takes an integer, and runs none of the host's destructors.
        unsafe { libc::_exit(127) }
    }

    fn exec(&mut self) -> io::Result<std::convert::Infallible> {
        use super::forked::{checked, signals};

        let pointers = self.pointers.as_mut_ptr();
        // SAFETY: each call is async-signal-safe, and the pointers are laid out as `pointers` says.
        unsafe {
            checked(libc::setpgid(0, 0))?;
            for (target, pipe) in (0..).zip(&self.pipes) {
                checked(libc::dup2(pipe.as_raw_fd(), target))?;
            }
            // Entering one resets the working folder, and Landlock would forbid it.
            for door in self.doors.iter().flatten() {
                namespace::enter(door.as_fd())?;
            }
            checked(libc::chdir(*pointers))?;
            self.rules.as_ref().map_or(Ok(()), |rules| sandbox::enforce(rules.as_fd()))?;
            libc::sigprocmask(libc::SIG_SETMASK, &signals(libc::sigemptyset), ptr::null_mut());
            let path = pointers.add(1);
            let variables = pointers.add(2 + self.arguments + 1);
            libc::execve(*path, path.add(1), variables);
            if io::Error::last_os_error().raw_os_error() == Some(libc::ENOEXEC) {
                // A script with no `#!` line is the shell's.
                *path.add(1) = path.replace(c"/bin/sh".as_ptr());
                libc::execve(*path, path, variables);
            }
        }
        Err(io::Error::last_os_error())
    }
}
