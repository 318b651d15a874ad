//! The model itself: a dialect on a transport.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use lh_core::{
    Activity, Author, Completion, ErrorKind, Message, Model, ModelRequest, Part, Result,
    StopReason, Usage,
};
use serde_json::{Value, json};

use super::dialect::{Dialect, Options};
use super::failure::Failure;
use super::history::{FRESH_START, has_reasoning};
use super::loaded_window::LoadedWindow;
use super::pictures::Refused;
use super::rates::Rates;
use super::reply::Reply;
use super::server_error::ServerError;
use super::transport::Transport;

const MAX_BOTCHED_TURNS: u32 = 3;

/// A [`Model`] that streams its replies from a [`Provider`](super::Provider)'s API.
///
/// A call is one attempt: the caller waits and retries, guided by the error's kind. A request is
/// sent again only if it was refused, unbilled, for an option, earlier reasoning or a picture that
/// it can do without, or up to twice if the server could not read the model's own tool call. Clones share their connections and what they have learnt of the server.
///
/// A reply is asked to follow a request's schema as firmly as the server allows, and is not
/// validated here. Redirects are never followed, and a server on this machine is never reached
/// through the environment's proxy. An event may hold 16 MiB and a stream 128 MiB. An attempt may
/// last an hour, or twice the idle limit if that is longer.
#[derive(Clone)]
pub struct ApiModel(Arc<Shared>);

struct Shared {
    model: String,
    dialect: Box<dyn Dialect>,
    transport: Transport,
    options: Mutex<Options>,
    rates: Rates,
    loaded_window: Option<LoadedWindow>,
    refused_pictures: Mutex<Refused>,
}

impl ApiModel {
    pub(super) fn new(
        model: String,
        dialect: Box<dyn Dialect>,
        transport: Transport,
        options: Options,
        rates: Rates,
    ) -> Self {
        Self(Arc::new(Shared {
            model,
            dialect,
            loaded_window: LoadedWindow::of(transport.endpoint.provider),
            transport,
            options: Mutex::new(options),
            rates,
            refused_pictures: Mutex::default(),
        }))
    }

    /// The variable that holds the key which pays for its calls, unless it has none or was given one.
    pub fn key_variable(&self) -> Option<&'static str> {
        self.0.transport.endpoint.key()?.1
    }

    /// Sends the request, and sends it again for as long as a change to it may mend a refusal.
    async fn send_adapting(
        &self,
        request: ModelRequest<'_>,
        options: &mut Options,
    ) -> Result<Completion, Failure> {
        let provider = self.0.transport.endpoint.provider;
        let mut refused = self.refused_pictures().clone();
        let mut refusal_of_pictures = None;
        let mut botched_turns = 0;
        loop {
            let plain = refused.leave_out_of(request.messages());
            let sent = request.with_messages(plain.as_deref().unwrap_or(request.messages()));
            let mut reported = match self.send(sent, *options).await {
                Err(Failure::Server(reported)) => reported,
                Err(failure) => return Err(failure),
                Ok(turn) => {
                    if let Some(reported) = refusal_of_pictures {
                        self.refused_pictures().remember(refused);
                        self.tell(request, "A picture is left out", reported);
                    }
                    return Ok(turn);
                }
            };
            if request.messages().iter().any(|it| it.author() == Author::Assistant) {
                reported.excuse_key();
            }
            if reported.is_filtered(provider) {
                self.tell(request, "A filter declined the request", reported);
                return Ok(Completion::new(Message::assistant("")).with_stop(StopReason::Refused));
            } else if reported.is_botched_turn() {
                botched_turns += 1;
                if botched_turns == MAX_BOTCHED_TURNS {
                    return as_malformed_call(request).ok_or(Failure::Server(reported));
                }
            } else if let Some(plainer) = self.adapt(request, *options, &reported) {
                tracing::debug!(model = self.0.model, "the server refused an option; changing it");
                *options = plainer;
            } else if reported.may_object_to_pictures(provider) && refused.widen(request.messages())
            {
                refusal_of_pictures = Some(reported);
            } else {
                return Err(Failure::Server(reported));
            }
        }
    }

    fn tell(&self, request: ModelRequest<'_>, what: &str, reported: Box<ServerError>) {
        if let Some(call) = request.call() {
            let why = Failure::Server(reported).explain(&self.0.transport.endpoint);
            call.report(Activity::Notice(format!("{what}: {why}")));
        }
    }

    fn refused_pictures(&self) -> MutexGuard<'_, Refused> {
        self.0.refused_pictures.lock().unwrap_or_else(PoisonError::into_inner)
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
        if let Some(window) = &self.0.loaded_window {
            window.learn(&self.0.model, &self.0.transport, *request).await;
            window.admit(*request)?;
            options.pins_task = window.may_be_cut(*request);
        }
        let outcome = self.send_adapting(*request, &mut options).await;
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
        let loaded = self.0.loaded_window.as_ref().and_then(LoadedWindow::tokens);
        self.0.rates.window().into_iter().chain(loaded).min()
    }

    fn priced(&self, usage: Usage) -> Usage {
        self.0.rates.price().map_or(usage, |price| price.of_call(usage))
    }
}

/// A turn whose call the model can be told was broken, if it had tools to call.
fn as_malformed_call(request: ModelRequest<'_>) -> Option<Completion> {
    request.tools().first()?;
    let mut reply = Reply::new(request, "", false);
    let id = reply.unique_id(None);
    reply.call(id, None, None, Value::Null);
    reply.finish(StopReason::Finished, None).ok()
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
