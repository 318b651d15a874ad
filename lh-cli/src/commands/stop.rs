//! `lh stop`.

use longhorizon::{Home, Result};

use super::pause::{Halt, HaltArgs, halt};

pub(crate) async fn stop(args: HaltArgs, home: &Home) -> Result<u8> {
    halt(args, home, Halt::AtOnce).await
}
