//! `lh`: a host app that uses only Longhorizon's public API. It parses, calls the library, and prints.
//!
//! Imports go one way: `commands` uses all the rest; `web` uses `launch`, `tokens`, `options` and
//! `output`; `launch` uses those last two; and `options` uses `output`.

mod commands;
mod launch;
mod options;
mod output;
mod tokens;
mod web;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use tokio::runtime::Runtime;

use commands::Cli;
use options::store;
use output::{exit, terminal};

/// How long to wait at the end for a thread that is stuck, as one is on a hung mount.
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(2);

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_name_services();
    let outcome = match Cli::try_parse() {
        Ok(cli) => run(cli),
        Err(usage) if store::holds_url(&usage.to_string()) => Err(store::misplaced_url()),
        Err(usage) => usage.exit(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        let error =
            if store::holds_url(&error.to_string()) { store::misplaced_url() } else { error };
        terminal::advise(format_args!("error: {error}"));
        exit::for_error(&error)
    }))
}

/// A static glibc crashes in the plug-ins that `/etc/nsswitch.conf` may name, such as systemd's.
#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "no safe call chooses glibc's name services")]
fn use_built_in_name_services() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings that live for ever, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

fn run(cli: Cli) -> longhorizon::Result<u8> {
    let runtime = Runtime::new()?;
    let outcome = runtime.block_on(commands::dispatch(cli));
    runtime.shutdown_timeout(SHUTDOWN_PATIENCE);
    outcome
}
