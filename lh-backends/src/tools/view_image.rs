use lh_core::{Image, Part, ToolError, ToolOutput};
use schemars::JsonSchema;
use serde::Deserialize;

use super::failed;
use super::path_policy::PathPolicy;

const MAX_MEGABYTES: u64 = 5;

file_tool! {
    /// `view_image {path}`: shows the model a PNG, JPEG, GIF or WebP file of up to 5 MB.
    ViewImage(Arguments),
    "view_image",
    "Look at a PNG, JPEG, GIF or WebP file.",
    with_untrusted_results
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// Relative to the workspace.
    path: String,
}

impl Arguments {
    fn run(self, policy: &PathPolicy) -> Result<ToolOutput, ToolError> {
        let image = image(policy.readable(&self.path)?.read(MAX_MEGABYTES)?).ok_or_else(|| {
            failed(format!("`{}` is not a whole PNG, JPEG, GIF or WebP file", self.path))
                .with_hint("convert it with a command, or fetch it again")
        })?;
        Ok(ToolOutput::new([Part::Text(self.path), Part::Image(image)]))
    }
}

/// A provider refuses every later request of a conversation that holds a broken picture.
pub(crate) fn image(bytes: Vec<u8>) -> Option<Image> {
    let holds = |end: &[u8]| memchr::memmem::rfind(&bytes, end).is_some();
    let media_type = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] if holds(b"IEND") => "image/png",
        [0xff, 0xd8, 0xff, ..] if holds(b"\xff\xd9") => "image/jpeg",
        [b'G', b'I', b'F', b'8', .., b';'] => "image/gif",
        [b'R', b'I', b'F', b'F', a, b, c, d, b'W', b'E', b'B', b'P', ..]
            if u32::from_le_bytes([a, b, c, d]) as usize <= bytes.len() =>
        {
            "image/webp"
        }
        _ => return None,
    };
    Some(Image::new(media_type, bytes))
}
