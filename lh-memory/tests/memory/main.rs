//! Tests of the stores, in one binary to keep builds quick.
#![cfg(test)]

mod snapshots;
#[cfg(feature = "sqlite")]
mod sqlite;
