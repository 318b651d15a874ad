//! Models, agents, tools and the local environment for Longhorizon.

#[cfg(feature = "api")]
pub mod api;
pub mod cli;
mod effort;
mod helper;
pub mod hooks;
#[cfg(any(feature = "a2a", feature = "api", feature = "mcp", feature = "web"))]
mod http;
mod json;
pub mod local;
pub mod mcp;
mod price;
pub mod react;
pub mod remedies;
pub mod roles;
mod text;
pub mod tools;
mod variables;

pub use effort::Effort;
pub use price::Price;
pub use variables::{expand_variables, is_literal_secret, variables_named_in};
