//! The model itself: a dialect on a transport.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lh_core::{Author, Completion, ErrorKind, Message, Model, ModelRequest, Part, Result, Usage};
use serde_json::json;

use super::dialect::{Dialect, Options};
use super::failure::Failure;
use super::history::{FRESH_START, has_reasoning};
use super::rates::Rates;
use super::server_error::ServerError;
use super::transport::Transport;

/// A [`Model`] that streams its replies from a [`Provider`](super::Provider)'s API.
///
/// A call is one attempt: the caller waits and retries, guided by the error's kind. The only
/// request that is sent again is one refused, unbilled, for an option or for earlier reasoning
/// that it can do without. Clones share their connections and what they have learnt of the server.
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
    rates: Rates,
}

impl ApiModel {
    pub(super) fn new(
        model: String,
        dialect: Box<dyn Dialect>,
        transport: Transport,
        options: Options,
        rates: Rates,
    ) -> Self {
        Self(Arc::new(Shared { model, dialect, transport, options: Mutex::new(options), rates }))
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

    fn adapt(
        &self,
        request: ModelRequest<'_>,
        options: Options,
        reported: &ServerError,
    ) -> Option<Options> {
        let dialect = &self.0.dialect;
        if options.replay
            && reported.objects_to_reasoning()
            && has_reasoning(request.messages(), dialect.origin())
        {
            return Some(Options { replay: false, ..options });
        }
        dialect.adapt(request, options, reported)
    }

    /// Notes in a turn that the reasoning before it was refused, so that no later request of this
    /// conversation sends it again.
    fn mark_fresh_start(&self, turn: Completion) -> Completion {
        let parts = turn.message().parts();
        if parts.is_empty() {
            return turn;
        }
        let origin = self.0.dialect.origin().to_owned();
        let mark = Part::opaque(origin, json!({ FRESH_START: true }));
        let message = Message::new(Author::Assistant, [mark].into_iter().chain(parts.to_vec()));
        let marked = Completion::new(message).with_stop(turn.stop());
        match turn.usage() {
            Some(usage) => marked.with_usage(usage),
            None => marked,
        }
    }
}

#[async_trait]
impl Model for ApiModel {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        let mut options = *self.options();
        let outcome = loop {
            let outcome = self.send(*request, options).await;
            let Err(Failure::Server(reported)) = &outcome else { break outcome };
            let Some(plainer) = self.adapt(*request, options, reported) else {
                break outcome;
            };
            tracing::debug!(model = self.0.model, "the server refused an option; leaving it out");
            options = plainer;
        };
        let outcome = outcome.map_err(|failure| failure.explain(&self.0.transport.endpoint));
        // If the plainer request is refused too, the options were not the cause.
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Invalid) {
            self.options().learn(options);
        }
        let turn = if options.replay { outcome? } else { self.mark_fresh_start(outcome?) };
        // Priced here too, so that the cost passes through a wrapper that forwards only this call.
        Ok(match turn.usage() {
            Some(usage) => turn.with_usage(self.priced(usage)),
            None => turn,
        })
    }

    fn context_window(&self) -> Option<u64> {
        self.0.rates.window()
    }

    fn priced(&self, usage: Usage) -> Usage {
        self.0.rates.price().map_or(usage, |price| price.of_call(usage))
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
