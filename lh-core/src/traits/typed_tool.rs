use std::marker::PhantomData;
use std::ops::Deref;
use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{CallContext, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};

/// A [`Tool`] made from an async closure. Its schema comes from the type of its arguments.
///
/// ```
/// use lh_core::{Tool, TypedTool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Sum {
///     numbers: Vec<f64>,
/// }
///
/// let tool = TypedTool::new("sum", "Adds numbers", async |Sum { numbers }| {
///     Ok(numbers.iter().sum::<f64>().to_string().into())
/// });
/// assert_eq!(tool.spec().schema()["properties"]["numbers"]["type"], "array");
/// ```
pub struct TypedTool<A, F> {
    spec: ToolSpec,
    run: F,
    arguments: PhantomData<fn(A)>,
}

impl<A, F, Fut> TypedTool<A, F>
where
    A: JsonSchema,
    F: Fn(A) -> Fut,
    Fut: Future<Output = Result<ToolOutput, ToolError>>,
{
    /// A tool that calls `run` with the parsed arguments.
    pub fn new(name: impl Into<String>, description: impl Into<String>, run: F) -> Self {
        Self { spec: ToolSpec::new::<A>(name, description), run, arguments: PhantomData }
    }
}

#[async_trait]
impl<A, F, Fut> Tool for TypedTool<A, F>
where
    A: DeserializeOwned,
    F: Fn(A) -> Fut + Send + Sync,
    Fut: Future<Output = Result<ToolOutput, ToolError>> + Send,
{
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, _cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let running = (self.run)(self.spec().read_arguments(args)?);
        running.await
    }
}

/// The closure of a tool that is made [with its context](TypedTool::with_context).
pub struct WithContext<F>(F);

impl<A, F, Fut> TypedTool<A, WithContext<F>>
where
    A: JsonSchema,
    F: Fn(A, OwnedToolContext) -> Fut,
    Fut: Future<Output = Result<ToolOutput, ToolError>>,
{
    /// A tool that calls `run` with the parsed arguments, and the context of the call.
    ///
    /// ```
    /// use lh_core::TypedTool;
    ///
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Order {
    ///     number: u32,
    /// }
    ///
    /// let tool = TypedTool::with_context("order", "Looks up an order", async |Order { number }, cx| {
    ///     Ok(format!("order {number} of {}", cx.metadata()["tenant"]).into())
    /// });
    /// ```
    pub fn with_context(name: impl Into<String>, description: impl Into<String>, run: F) -> Self {
        let spec = ToolSpec::new::<A>(name, description);
        Self { spec, run: WithContext(run), arguments: PhantomData }
    }
}

#[async_trait]
impl<A, F, Fut> Tool for TypedTool<A, WithContext<F>>
where
    A: DeserializeOwned,
    F: Fn(A, OwnedToolContext) -> Fut + Send + Sync,
    Fut: Future<Output = Result<ToolOutput, ToolError>> + Send,
{
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let owned = OwnedToolContext {
            call: CallContext::to_owned(cx),
            readable: cx.readable.to_vec(),
            writable: cx.writable().to_vec(),
            page_bytes: cx.page_bytes(),
        };
        let running = (self.run.0)(self.spec().read_arguments(args)?, owned);
        running.await
    }
}

/// A [`ToolContext`] that a closure's future can hold. It dereferences to the [`CallContext`].
///
/// Do not keep it past the tool's call: the run's streams end only once it is dropped.
pub struct OwnedToolContext {
    call: CallContext,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    page_bytes: usize,
}

impl OwnedToolContext {
    /// The context as other tools take it.
    pub fn borrowed(&self) -> ToolContext<'_> {
        ToolContext::new(&self.call)
            .with_readable(&self.readable)
            .with_writable(&self.writable)
            .with_page_bytes(self.page_bytes)
    }
}

impl Deref for OwnedToolContext {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        &self.call
    }
}
