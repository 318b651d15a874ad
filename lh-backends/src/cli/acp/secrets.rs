//! Redacts keys from decoded text. An environment sees only the encoded stream, in which an
//! agent's words come a few letters at a time.

use lh_core::Command;

use crate::local::filter::Filter;
use crate::local::variables::Variables;

#[derive(Clone)]
pub(super) struct Secrets {
    providers: Filter,
    servers: Filter,
}

impl Secrets {
    pub(super) fn new(command: &Command, of_servers: Vec<&str>) -> Self {
        let variables = Variables::default();
        Self {
            providers: variables.redactor(&variables.inherited(), command),
            servers: Filter::new(of_servers.into_iter().map(str::as_bytes), "[redacted]"),
        }
    }

    /// Redacts a whole text, apart from the stream.
    pub(super) fn redact(&self, text: &str) -> String {
        let mut copy = self.clone();
        copy.finish();
        copy.push(text) + &copy.finish()
    }

    /// Takes the stream's next piece, and gives what cannot be the beginning of a key.
    pub(super) fn push(&mut self, piece: &str) -> String {
        let settled = self.servers.push(&self.providers.push(piece.as_bytes()));
        String::from_utf8_lossy(&settled).into_owned()
    }

    /// Ends the stream, and gives what was held back.
    pub(super) fn finish(&mut self) -> String {
        let held = [self.servers.push(&self.providers.finish()), self.servers.finish()].concat();
        String::from_utf8_lossy(&held).into_owned()
    }
}
