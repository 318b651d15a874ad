//! What this process holds, read from Linux's `/proc`.

use longhorizon::{Error, Result};

/// Its resident memory.
pub(crate) fn resident_bytes() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    let kibibytes: Option<u64> = line.and_then(|number| number.trim().parse().ok());
    Ok(kibibytes.ok_or_else(|| Error::other("/proc gives no resident size"))? * 1024)
}
