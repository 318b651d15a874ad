//! Execution memory: [`Compactor`](lh_core::Compactor)s that keep one episode within its window.
//!
//! Each keeps the request word for word, and cuts only between a turn's results and the next turn.
//! What stands in for the earlier turns is marked as data, since it may quote a web page.

mod prune;
mod summarize;
mod turns;

pub use prune::Pruner;
pub use summarize::Summarizer;
