//! Models, agents, tools and the local environment for Longhorizon.

#[cfg(feature = "api")]
pub mod api;
pub mod cli;
pub mod local;
pub mod react;
pub mod roles;
pub mod tools;
