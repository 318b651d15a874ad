//! Tests of the stores, in one binary to keep builds quick.
#![cfg(test)]

#[cfg(feature = "postgres")]
mod real_postgres;
mod snapshots;
#[cfg(feature = "sqlite")]
mod sqlite;
mod transcripts;
