//! The model itself: a dialect on a transport.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lh_core::{Completion, ErrorKind, Model, ModelRequest, Result};

use super::dialect::{Dialect, Options};
use super::failure::Failure;
use super::transport::Transport;
use super::{ApiModelBuilder, Provider};

/// A [`Model`] that streams its replies from a Chat Completions server.
///
/// A call is one attempt: the caller waits and retries, guided by the error's kind. The only
/// request that is sent again is one refused, unbilled, for an option that it can do without.
/// Clones share their connections and what they have learnt of the server.
///
/// A reply is asked to follow a request's schema as firmly as the server allows, and is not
/// validated here. Redirects are never followed, and a server on this machine is never reached
/// through a proxy. An event may hold 16 MiB and a stream 128 MiB. An attempt may last an hour,
/// or twice the idle limit if that is longer.
#[derive(Clone)]
pub struct ApiModel(Arc<Shared>);

struct Shared {
    model: String,
    dialect: Box<dyn Dialect>,
    transport: Transport,
    options: Mutex<Options>,
}

impl ApiModel {
    /// Starts the settings for the model that `provider` knows as `model`.
    pub fn builder(provider: Provider, model: impl Into<String>) -> ApiModelBuilder {
        ApiModelBuilder::new(provider, model.into())
    }

    pub(super) fn new(
        model: String,
        dialect: Box<dyn Dialect>,
        transport: Transport,
        options: Options,
    ) -> Self {
        Self(Arc::new(Shared { model, dialect, transport, options: Mutex::new(options) }))
    }

    async fn send(
        &self,
        request: ModelRequest<'_>,
        options: Options,
    ) -> Result<Completion, Failure> {
        let (body, mut fold) = self.0.dialect.prepare(request, options);
        self.0.transport.exchange(body, &mut *fold).await?;
        fold.finish()
    }

    fn options(&self) -> MutexGuard<'_, Options> {
        self.0.options.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps what the server refuses. The cap is not that: it depends on each request's size.
    fn remember(&self, accepted: Options) {
        let mut known = self.options();
        known.ask_for_usage &= accepted.ask_for_usage;
        known.format = known.format.min(accepted.format);
    }
}

#[async_trait]
impl Model for ApiModel {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        let mut options = *self.options();
        let outcome = loop {
            let outcome = self.send(*request, options).await;
            let Err(Failure::Fault(fault)) = &outcome else { break outcome };
            let Some(plainer) = self.0.dialect.adapt(*request, options, fault) else {
                break outcome;
            };
            tracing::debug!(model = self.0.model, "the server refused an option; leaving it out");
            options = plainer;
        };
        let outcome = outcome.map_err(|failure| failure.explain(&self.0.transport.endpoint));
        // If the plainer request is refused too, the options were not the cause.
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Invalid) {
            self.remember(options);
        }
        outcome
    }
}

impl fmt::Debug for ApiModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let endpoint = &self.0.transport.endpoint;
        f.debug_struct("ApiModel")
            .field("provider", &endpoint.provider)
            .field("model", &self.0.model)
            .field("url", &endpoint.to_string())
            .finish_non_exhaustive()
    }
}
