//! Models, agents, tools and the local environment for Longhorizon.

#[cfg(feature = "api")]
pub mod api;
pub mod cli;
mod effort;
pub mod hooks;
mod json;
pub mod local;
pub mod mcp;
mod price;
pub mod react;
pub mod remedies;
pub mod roles;
mod text;
pub mod tools;

pub use effort::Effort;
pub use price::Price;
