//! What differs between wire formats. The transport does the rest.

use lh_core::{Completion, ModelRequest};
use serde_json::Value;

use super::failure::Failure;
use super::fault::Fault;
use super::schema::Format;

/// The parts of a request that a server may refuse and that a call can do without.
#[derive(Clone, Copy)]
pub(super) struct Options {
    pub(super) ask_for_usage: bool,
    pub(super) format: Format,
    pub(super) cap: Option<u32>,
}

/// The header that carries the key.
pub(super) struct KeyHeader {
    pub(super) name: &'static str,
    pub(super) prefix: &'static str,
}

/// One wire format, set up for one model.
pub(super) trait Dialect: Send + Sync {
    /// What follows the base URL.
    fn path(&self) -> &str;

    fn key_header(&self) -> KeyHeader {
        KeyHeader { name: "authorization", prefix: "Bearer " }
    }

    /// The body to send, and the reader of its reply.
    fn prepare<'a>(
        &'a self,
        request: ModelRequest<'a>,
        options: Options,
    ) -> (Value, Box<dyn Fold + 'a>);

    /// Options without the one that `fault` objects to. They always ask for less, so that
    /// adapting ends.
    fn adapt(&self, request: ModelRequest<'_>, options: Options, fault: &Fault) -> Option<Options>;
}

/// Gathers one reply into a completion.
pub(super) trait Fold: Send {
    /// The data of the event after which nothing more is read, if the dialect has one.
    fn sentinel(&self) -> Option<&'static str>;

    /// Takes one event of a stream.
    fn event(&mut self, event: &Value) -> Result<(), Failure>;

    /// Takes a reply that came as one JSON document.
    fn document(&mut self, document: &Value) -> Result<(), Failure>;

    /// Whether the turn has ended, so that losing the rest of the stream loses none of it.
    fn is_whole(&self) -> bool;

    fn finish(self: Box<Self>) -> Result<Completion, Failure>;
}

/// The text in `value`. Servers write "nothing" as an absent field, as null and as `""`.
pub(super) fn text_of(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The items in `value`, which has none unless it is an array.
pub(super) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
