//! The local environment, with real processes and files.

#[cfg(target_os = "linux")]
mod confinement;
mod crashes;
mod descendants;
mod running;
mod supervisors;
mod workers;

use std::path::Path;

use lh_backends::local::Local;
use lh_core::{Access, Command, Environment, Output};

/// An environment that passes on nothing of this machine's but its PATH.
pub(crate) fn local() -> Local {
    local_with(&[])
}

pub(crate) fn local_with(variables: &[(&str, &str)]) -> Local {
    let path = std::env::var("PATH").unwrap();
    Local::new().with_variables([("PATH", &*path)].iter().chain(variables).copied())
}

fn shell(script: &str) -> Command {
    Command::new("sh").with_args(["-c", script])
}

fn executor(folder: &Path, script: &str) -> Command {
    shell(script).with_folder(folder).with_access(Access::ReadWrite)
}

async fn run(command: Command) -> Output {
    local().run(command).await.unwrap()
}
