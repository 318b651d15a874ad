use std::io::Seek;
use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::access::{Body, WebAccess};
use crate::tools::path_policy::PathPolicy;

const DEFAULT_MAX_BYTES: u64 = 200_000_000;
const TIMEOUT: Duration = Duration::from_mins(10);

/// `download {url, path}`: saves a file of up to 200 MB, whole or not at all. Only executors get it.
#[derive(Clone, Debug)]
pub struct Download {
    spec: ToolSpec,
    access: WebAccess,
    max_bytes: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    url: String,
    /// Where to save it, relative to the workspace.
    path: String,
}

impl Download {
    /// The tool, for the addresses that `access` allows.
    pub fn new(access: WebAccess) -> Self {
        let spec = ToolSpec::new::<Arguments>("download", "Save a file from the web.");
        let spec = spec.for_executors().with_untrusted_results();
        Self { spec, access, max_bytes: DEFAULT_MAX_BYTES }
    }

    /// Sets the size of the largest file.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    async fn receive(&self, url: &str) -> Result<std::fs::File, ToolError> {
        let mut body = Body::of(self.access.get(url).await?, self.max_bytes);
        let mut file = tokio::fs::File::from_std(tempfile::tempfile()?);
        while let Some(piece) = body.next().await? {
            file.write_all(&piece).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
    }
}

#[async_trait]
impl Tool for Download {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let Arguments { url, path } = self.spec().read_arguments(args)?;
        let asked = path.clone();
        let target = PathPolicy::enter(cx, move |policy| policy.writable(&asked)).await?;
        let mut file = self.access.in_time(TIMEOUT, self.receive(&url)).await?;
        PathPolicy::enter(cx, move |policy| {
            let size = file.stream_position()?;
            file.rewind()?;
            target.replace(file, policy)?;
            Ok(format!("saved {size} bytes as {path}").into())
        })
        .await
    }
}
