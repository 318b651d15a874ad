//! How full a model's window is.

use lh_core::ToolContext;

/// Until a call has been measured. It errs towards compacting early.
const BYTES_PER_TOKEN: f64 = 3.0;
const MAX_REPLY_TOKENS: f64 = 32_000.0;
/// A reply that ends this near the window's size was ended by it.
const FULL: f64 = 0.99;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pressure {
    Low,
    High,
    Critical,
}

pub(super) struct Window {
    /// Infinite if unknown.
    tokens: f64,
    share: f64,
    bytes_per_token: f64,
    /// The bytes and tokens of the latest measured request, which later ones extend.
    measured: (usize, f64),
}

impl Window {
    pub(super) fn new(tokens: Option<u64>, share: f64) -> Self {
        Self {
            tokens: size_or_infinity(tokens),
            share,
            bytes_per_token: BYTES_PER_TOKEN,
            measured: (0, 0.0),
        }
    }

    /// A model may learn its window only from its first call.
    pub(super) fn resize(&mut self, tokens: Option<u64>) {
        self.tokens = size_or_infinity(tokens);
    }

    /// A page takes up to an eighth of the window.
    pub(super) fn page_bytes(&self) -> usize {
        ((self.tokens / 8.0 * BYTES_PER_TOKEN) as usize).min(ToolContext::PAGE_BYTES)
    }

    pub(super) fn measure(&mut self, bytes: usize, tokens: u64) {
        if tokens > 0 {
            self.measured = (bytes, tokens as f64);
            self.bytes_per_token = (bytes as f64 / tokens as f64).clamp(1.0, BYTES_PER_TOKEN);
        }
    }

    pub(super) fn is_filled_by(&self, tokens: u64) -> bool {
        tokens as f64 >= self.tokens * FULL
    }

    pub(super) fn pressure(&self, bytes: usize) -> Pressure {
        let (known_bytes, known_tokens) =
            Some(self.measured).filter(|(known, _)| *known <= bytes).unwrap_or_default();
        match known_tokens + (bytes - known_bytes) as f64 / self.bytes_per_token {
            tokens if tokens > self.tokens - self.reply_room() / 2.0 => Pressure::Critical,
            tokens if tokens > self.threshold() => Pressure::High,
            _ => Pressure::Low,
        }
    }

    /// What a request of `bytes` should come down to, of which `fixed` cannot be cut: half of the
    /// rest, so that the next compaction is far off.
    pub(super) fn target(&mut self, bytes: usize, fixed: usize) -> usize {
        self.measured = (0, 0.0);
        let limit = ((self.threshold() * self.bytes_per_token) as usize).min(bytes);
        // With no room even for the latest result, the model could never get on.
        let least = self.page_bytes().min(bytes.saturating_sub(fixed) / 2);
        fixed + (limit.saturating_sub(fixed) / 2).max(least)
    }

    fn threshold(&self) -> f64 {
        self.tokens * self.share - self.reply_room()
    }

    fn reply_room(&self) -> f64 {
        (self.tokens / 8.0).min(MAX_REPLY_TOKENS)
    }
}

fn size_or_infinity(tokens: Option<u64>) -> f64 {
    tokens.filter(|tokens| *tokens > 0).map_or(f64::INFINITY, |tokens| tokens as f64)
}
