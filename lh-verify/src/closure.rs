use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::{BoxFuture, ready};
use lh_core::{Result, Verdict, Verifier, VerifyContext};

/// A verifier of the goal, from a plain closure.
///
/// The closure runs on the async runtime, so slow work belongs in [`from_async_fn`].
///
/// ```
/// use lh_core::Verdict;
///
/// let verifier = lh_verify::from_fn(|cx| {
///     let notes = std::fs::read_to_string(cx.folder()?.join("notes.md"))?;
///     Ok(match notes.find("TODO") {
///         Some(offset) => Verdict::fail(format!("notes.md has a TODO at byte {offset}")),
///         None => Verdict::pass("notes.md has no TODO"),
///     })
/// });
/// ```
pub fn from_fn(
    judge: impl Fn(VerifyContext<'_>) -> Result<Verdict> + Send + Sync + 'static,
) -> FnVerifier {
    FnVerifier { judge: Arc::new(move |cx| Box::pin(ready(judge(cx)))) }
}

/// A verifier of the goal, from an async closure.
///
/// The closure is cloned for each verdict, so put large or shared state in an [`Arc`]. Its future
/// must be `Send`.
///
/// ```
/// use lh_core::Verdict;
///
/// let allowed = std::sync::Arc::new(vec!["src", "docs"]);
/// let verifier = lh_verify::from_async_fn(async move |cx| {
///     for change in cx.diff().await?.changes() {
///         if !allowed.iter().any(|folder| change.path().starts_with(folder)) {
///             return Ok(Verdict::fail(format!("{change} is out of bounds")));
///         }
///     }
///     Ok(Verdict::pass(format!("round {} changed only {allowed:?}", cx.round())))
/// });
/// ```
pub fn from_async_fn<F>(judge: F) -> FnVerifier
where
    F: AsyncFnOnce(VerifyContext<'_>) -> Result<Verdict> + Clone + Send + Sync + 'static,
    F: for<'a> HasSendFuture<'a>,
{
    FnVerifier { judge: Arc::new(move |cx| judge.clone().start(cx)) }
}

/// Says that an async closure's future is `Send`, which `AsyncFnOnce` alone cannot.
pub trait HasSendFuture<'a> {
    /// Calls the closure.
    fn start(self, cx: VerifyContext<'a>) -> BoxFuture<'a, Result<Verdict>>;
}

impl<'a, F, Judging> HasSendFuture<'a> for F
where
    F: FnOnce(VerifyContext<'a>) -> Judging,
    Judging: Future<Output = Result<Verdict>> + Send + 'a,
{
    fn start(self, cx: VerifyContext<'a>) -> BoxFuture<'a, Result<Verdict>> {
        Box::pin(self(cx))
    }
}

type Judge = dyn for<'a> Fn(VerifyContext<'a>) -> BoxFuture<'a, Result<Verdict>> + Send + Sync;

/// The verifier that [`from_fn`] and [`from_async_fn`] make.
#[derive(Clone)]
pub struct FnVerifier {
    judge: Arc<Judge>,
}

#[async_trait]
impl Verifier for FnVerifier {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        (self.judge)(*cx).await
    }
}

impl fmt::Debug for FnVerifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FnVerifier").finish_non_exhaustive()
    }
}
