//! Tests of the backends, in one binary to keep builds quick.
#![cfg(test)]

#[cfg(feature = "api")]
mod api;
mod cli;
mod local;
mod mcp;
mod react;
mod roles;
mod skip;
mod tools;
