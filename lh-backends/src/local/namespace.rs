//! Linux's mount namespaces, in which a command sees other files at a path than the host does.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

/// One thing to mount.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux mounts"))]
pub(super) enum Mount {
    /// In `folder`, joins `lower` and `upper` as `merged`, with `work` as the kernel's own.
    Overlay { folder: PathBuf },
    /// Shows at `target` what `source` was before any of the mounts.
    Bind { source: PathBuf, target: PathBuf, is_read_only: bool },
}

/// A set of mounts, which lasts as long as this or a process in it does.
pub(super) struct Namespace {
    /// An ordinary user may mount only in a user namespace of their own.
    user: Option<OwnedFd>,
    mounts: OwnedFd,
    root: OwnedFd,
}

impl Namespace {
    /// Makes `mounts`, in order, on top of those of `parent`.
    pub(super) fn create(parent: Option<&Self>, mounts: &[Mount]) -> io::Result<Self> {
        system::create(parent, mounts)
    }

    /// What a process must [`enter`], in order.
    pub(super) fn doors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.user.iter().chain([&self.mounts]).map(AsFd::as_fd)
    }

    /// Whether only the user's own id and group have a meaning in it.
    pub(super) fn maps_one_user(&self) -> bool {
        self.user.is_some()
    }

    /// A path by which this process reaches what is at the absolute `path` in the namespace.
    pub(super) fn reach(&self, path: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/self/fd/{}", self.root.as_raw_fd()));
        root.join(path.strip_prefix("/").unwrap_or(path))
    }
}

pub(super) use system::enter;

#[cfg(target_os = "linux")]
mod system {
    #![expect(unsafe_code, reason = "mounting happens in a child that shares our memory")]

    use std::ffi::{CStr, CString};
    use std::mem::{self, MaybeUninit};
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::Path;
    use std::{io, ptr};

    use rustix::fs::{CWD, Mode, OFlags, fstat, open, stat};
    use rustix::io::retry_on_intr;
    use rustix::mount::{
        MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change,
        move_mount, open_tree,
    };
    use rustix::process::{Pid, WaitOptions, chdir, getegid, geteuid, waitpid};
    use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

    use super::{Mount, Namespace};

    /// The names are relative, so that no comma or colon in a path can be taken for syntax.
    /// Without `volatile`, the unmount would wait for the whole disk to be flushed.
    const OVERLAY_OPTIONS: &CStr = c"lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile";
    const STACK_BYTES: usize = 128 << 10;

    /// All that the child needs, made beforehand, because it may not allocate.
    struct Script {
        parent: Vec<OwnedFd>,
        user_map: String,
        group_map: String,
        steps: Vec<Step>,
        outcome: Option<io::Result<Namespace>>,
    }

    enum Step {
        Overlay { folder: CString },
        Bind { source: CString, target: CString, is_read_only: bool, tree: Option<OwnedFd> },
    }

    /// A threaded process cannot leave its user namespace, so a child makes the mounts. It borrows
    /// our memory and descriptors, and this thread sleeps meanwhile: nothing of the host is copied.
    pub(super) fn create(parent: Option<&Namespace>, mounts: &[Mount]) -> io::Result<Namespace> {
        extern "C" fn enter(script: *mut libc::c_void) -> libc::c_int {
            // SAFETY: it is the `Script` below, whose owner is suspended until we exit.
            let script = unsafe { &mut *script.cast::<Script>() };
            script.outcome = Some(script.play().and_then(|()| hold()));
            0
        }

        let mut script = Script::new(parent, mounts)?;
        let mut stack = vec![MaybeUninit::<u128>::uninit(); STACK_BYTES / size_of::<u128>()];
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::CLONE_FILES | libc::SIGCHLD;
        // SAFETY: the child has that stack to itself, makes only system calls, and with every signal
        // blocked runs none of the host's handlers.
        let child = unsafe {
            let mut all = mem::zeroed();
            let mut before = mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let top = stack.as_mut_ptr_range().end.cast();
            let child = libc::clone(enter, top, flags, (&raw mut script).cast());
            let child = if child > 0 { Ok(child) } else { Err(io::Error::last_os_error()) };
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            child?
        };
        let _ = retry_on_intr(|| waitpid(Pid::from_raw(child), WaitOptions::empty()));
        let killed = || io::Error::other("the process that mounts was killed");
        let mut namespace = script.outcome.ok_or_else(killed)??;
        let ours = stat("/proc/self/ns/user")?.st_ino;
        namespace.user.take_if(|user| fstat(user).is_ok_and(|it| it.st_ino == ours));
        Ok(namespace)
    }

    /// The namespaces that this process is in.
    fn hold() -> io::Result<Namespace> {
        let door = |path: &CStr| open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        Ok(Namespace {
            user: Some(door(c"/proc/self/ns/user")?),
            mounts: door(c"/proc/self/ns/mnt")?,
            root: open(c"/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
        })
    }

    /// Moves this process, which has one thread, into a namespace. It is async-signal-safe.
    pub(crate) fn enter(door: BorrowedFd<'_>) -> io::Result<()> {
        Ok(move_into_link_name_space(door, None)?)
    }

    impl Script {
        fn new(parent: Option<&Namespace>, mounts: &[Mount]) -> io::Result<Self> {
            let c_string = |path: &Path| CString::new(path.as_os_str().as_bytes());
            let mut steps = Vec::new();
            for mount in mounts {
                steps.push(match mount {
                    Mount::Overlay { folder } => Step::Overlay { folder: c_string(folder)? },
                    Mount::Bind { source, target, is_read_only } => Step::Bind {
                        source: c_string(source)?,
                        target: c_string(target)?,
                        is_read_only: *is_read_only,
                        tree: None,
                    },
                });
            }
            let doors = parent.into_iter().flat_map(Namespace::doors);
            Ok(Self {
                parent: doors.map(|door| door.try_clone_to_owned()).collect::<io::Result<_>>()?,
                // The user stays who they are, so a command gains no rights and `id` does not change.
                user_map: format!("{0} {0} 1", geteuid().as_raw()),
                group_map: format!("{0} {0} 1", getegid().as_raw()),
                steps,
                outcome: None,
            })
        }

        fn play(&mut self) -> io::Result<()> {
            for door in &self.parent {
                enter(door.as_fd())?;
            }
            self.unshare()?;
            // Nothing mounted from here on may show outside.
            mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
            // Every source is taken first, since one mount may cover the source of the next.
            for step in &mut self.steps {
                if let Step::Bind { source, is_read_only, tree, .. } = step {
                    *tree = Some(copy_mounts(source, *is_read_only)?);
                }
            }
            for step in &self.steps {
                match step {
                    Step::Overlay { folder } => {
                        chdir(folder)?;
                        let flags = MountFlags::empty();
                        mount(c"overlay", c"merged", c"overlay", flags, OVERLAY_OPTIONS)?;
                    }
                    Step::Bind { target, tree: Some(tree), .. } => {
                        let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
                        move_mount(tree, c"", CWD, target, flags)?;
                    }
                    Step::Bind { tree: None, .. } => {}
                }
            }
            Ok(())
        }

        fn unshare(&self) -> io::Result<()> {
            // Root needs no user namespace, and in one would lose its rights over others' files.
            // SAFETY: the table of descriptors is not unshared.
            if unsafe { unshare_unsafe(UnshareFlags::NEWNS) }.is_ok() {
                return Ok(());
            }
            // SAFETY: as above.
            unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &self.user_map)?;
            write(c"/proc/self/gid_map", &self.group_map)
        }
    }

    fn write(path: &CStr, text: &str) -> io::Result<()> {
        let file = open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::write(file, text.as_bytes())?;
        Ok(())
    }

    /// `source` and all that is mounted under it, not yet attached anywhere.
    fn copy_mounts(source: &CStr, is_read_only: bool) -> io::Result<OwnedFd> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE;
        let tree = open_tree(CWD, source, flags)?;
        if !is_read_only {
            return Ok(tree);
        }
        let change = libc::mount_attr {
            attr_set: libc::MOUNT_ATTR_RDONLY,
            attr_clr: 0,
            propagation: 0,
            userns_fd: 0,
        };
        // SAFETY: the descriptor is open, the path is a C string, and the size is that of `change`.
        let result = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                tree.as_raw_fd(),
                c"".as_ptr(),
                libc::AT_EMPTY_PATH | libc::AT_RECURSIVE,
                &raw const change,
                size_of::<libc::mount_attr>(),
            )
        };
        if result == 0 { Ok(tree) } else { Err(io::Error::last_os_error()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::os::fd::BorrowedFd;

    use super::{Mount, Namespace};

    pub(super) fn create(_parent: Option<&Namespace>, _mounts: &[Mount]) -> io::Result<Namespace> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn enter(_door: BorrowedFd<'_>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
