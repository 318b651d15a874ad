//! The secrets that let a client in.

use std::fs::{self, File};
use std::io::Read;

use longhorizon::{Home, Result};

pub(crate) fn random() -> Result<String> {
    let mut bytes = [0; 32];
    File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(blake3::Hash::from_bytes(bytes).to_hex()[..32].to_owned())
}

/// It is kept, so that an open page goes on working after a restart.
/// The token that is kept in the home under `name`.
pub(crate) fn token(home: &Home, name: &str, renew: bool) -> Result<String> {
    let path = home.root().join(name);
    if let Some(kept) = fs::read_to_string(&path).ok().filter(|kept| !renew && kept.len() == 32) {
        return Ok(kept);
    }
    // Only its owner can read a temporary file.
    let token = random()?;
    let draft = tempfile::NamedTempFile::new_in(home.root())?;
    fs::write(&draft, &token)?;
    draft.persist(path).map_err(|error| error.error)?;
    Ok(token)
}
