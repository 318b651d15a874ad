//! `lh schema`.

use longhorizon::{Result, Settings};

use crate::output::terminal;

pub(crate) fn schema() -> Result<u8> {
    terminal::result(&format!("{:#}", Settings::schema()))?;
    Ok(0)
}
