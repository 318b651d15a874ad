//! Tools for the web: [`Fetch`], [`Download`] and [`WebSearch`]. What they give is marked as data.

mod access;
mod download;
mod fetch;
mod markdown;
mod search;

pub use access::{WebAccess, is_public};
pub use download::Download;
pub use fetch::Fetch;
pub use search::{Brave, Hit, SearchEngine, Searxng, WebSearch};
