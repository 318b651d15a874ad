use async_trait::async_trait;

use crate::{Report, Result, State};

/// Is told of each ending of a run, once that is durable. A question is an ending too: `waiting`.
///
/// It has a minute. Its failure is reported to whoever watches the run, and changes nothing.
///
/// ```
/// use lh_core::{Notifier, Report, Result, State, async_trait};
///
/// struct Print;
///
/// #[async_trait]
/// impl Notifier for Print {
///     async fn notify(&self, report: &Report, state: &State) -> Result<()> {
///         println!("{}: {}", report.status(), state.goal().text());
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait Notifier: Send + Sync {
    /// Passes the ending on.
    async fn notify(&self, report: &Report, state: &State) -> Result<()>;
}

for_box_and_arc!(impl Notifier {
    async fn notify(&self, report: &Report, state: &State) -> Result<()> {
        (**self).notify(report, state).await
    }
});
