use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Access, Error, Result, Verdict, Verifier, VerifyContext};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Passes when a shell command exits 0 in the workspace. A timeout is inconclusive.
///
/// The command runs in the harness's environment. Unlike a [check](lh_core::Goal::check), it is
/// not part of the ratchet, roles are not shown it in advance, and it can be combined.
#[derive(Clone, Debug)]
pub struct CommandVerifier {
    script: String,
    timeout: Duration,
    access: Access,
}

impl CommandVerifier {
    /// A verifier that runs `script` through `sh -c`.
    pub fn new(script: impl Into<String>) -> Self {
        Self { script: script.into(), timeout: DEFAULT_TIMEOUT, access: Access::ReadWrite }
    }

    /// Sets how long the command may take. The default is 15 minutes.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets what the command may do to the workspace. By default it may write, as builds must;
    /// like any verifier, it loses its verdict if it alters or deletes a file that snapshots hold.
    #[must_use]
    pub fn with_access(self, access: Access) -> Self {
        Self { access, ..self }
    }
}

#[async_trait]
impl Verifier for CommandVerifier {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        if self.script.trim().is_empty() {
            // The shell would exit 0, and so pass anything.
            return Err(Error::invalid("a command verifier's command is empty: give it one"));
        }
        let command = cx.shell(&self.script).with_access(self.access).with_timeout(self.timeout);
        let output = cx.environment()?.run(command).await?;
        Ok(Verdict::new(output.outcome(), format!("$ {}\n{output}", self.script)))
    }

    fn respects_access(&self) -> bool {
        self.access == Access::ReadOnly
    }
}
