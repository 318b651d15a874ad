//! Confines a command's writes with Landlock.

pub(super) use system::{Rules, enforce, on_this_machine, stops_every_write};

/// Whether a [`Local`](super::Local) confines writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sandbox {
    /// Landlock confines them. Before Linux 6.2 it cannot stop a file being truncated.
    Enforced,
    /// The host switched confinement off.
    Off,
    /// Confinement needs Linux 5.19 or later, with Landlock enabled.
    Unavailable,
}

#[cfg(target_os = "linux")]
mod system {
    use std::io;
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
    use std::path::PathBuf;
    use std::sync::LazyLock;

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        RulesetError, path_beneath_rules,
    };

    use super::Sandbox;

    // The first version of Landlock is no use: it refuses every rename from one folder to another.
    static HAS_RENAMES: LazyLock<bool> = LazyLock::new(|| handles(AccessFs::Refer));
    static HAS_TRUNCATION: LazyLock<bool> = LazyLock::new(|| handles(AccessFs::Truncate));

    fn handles(access: AccessFs) -> bool {
        let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        strict.handle_access(access).and_then(Ruleset::create).is_ok()
    }

    pub(crate) fn on_this_machine() -> Sandbox {
        if *HAS_RENAMES { Sandbox::Enforced } else { Sandbox::Unavailable }
    }

    pub(crate) fn stops_every_write() -> bool {
        *HAS_TRUNCATION
    }

    /// A set of writable paths, held by the kernel.
    pub(crate) struct Rules(OwnedFd);

    impl Rules {
        /// Paths that do not exist are left out. With no list of them, all files are readable.
        pub(crate) fn allowing(
            paths: &[PathBuf],
            readable: Option<&[PathBuf]>,
        ) -> io::Result<Self> {
            let writes = AccessFs::from_write(ABI::V3);
            // With a device node of its own, root could write to a whole disk.
            let allowed = writes & !(AccessFs::MakeChar | AccessFs::MakeBlock);
            let create = || -> Result<_, RulesetError> {
                let handled = if readable.is_some() { writes | AccessFs::ReadFile } else { writes };
                let reads = path_beneath_rules(readable.unwrap_or_default(), AccessFs::ReadFile);
                let rules = Ruleset::default().handle_access(handled)?.create()?;
                rules.add_rules(path_beneath_rules(paths, allowed))?.add_rules(reads)
            };
            let rules: Option<OwnedFd> = create().map_err(io::Error::other)?.into();
            rules.map(Self).ok_or_else(|| io::ErrorKind::Unsupported.into())
        }

        pub(crate) fn as_fd(&self) -> BorrowedFd<'_> {
            self.0.as_fd()
        }
    }

    /// Confines this process for good. It is async-signal-safe.
    #[expect(unsafe_code, reason = "the crate's own call may allocate, which a fork forbids")]
    pub(crate) fn enforce(rules: BorrowedFd<'_>) -> io::Result<()> {
        let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
        // SAFETY: both calls take only integers, and the descriptor is open.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0
        };
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::os::fd::BorrowedFd;
    use std::path::PathBuf;

    use super::Sandbox;

    pub(crate) fn on_this_machine() -> Sandbox {
        Sandbox::Unavailable
    }

    pub(crate) fn stops_every_write() -> bool {
        false
    }

    pub(crate) enum Rules {}

    impl Rules {
        pub(crate) fn allowing(
            _paths: &[PathBuf],
            _readable: Option<&[PathBuf]>,
        ) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(crate) fn as_fd(&self) -> BorrowedFd<'_> {
            match *self {}
        }
    }

    pub(crate) fn enforce(_rules: BorrowedFd<'_>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
