//! `lh answer`.

use longhorizon::{Home, Result};

use super::tell::{SayArgs, say};

pub(crate) async fn answer(args: SayArgs, home: &Home) -> Result<u8> {
    say(args, home, async |mailbox, text| mailbox.answer(text).await).await
}
