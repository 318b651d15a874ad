//! `lh completions`.

use longhorizon::Result;

use crate::output::terminal;

pub(crate) fn completions(shell: clap_complete::Shell, mut lh: clap::Command) -> Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut lh, "lh", &mut script);
    terminal::result(&String::from_utf8_lossy(&script))?;
    Ok(0)
}
