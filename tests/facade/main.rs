//! Tests of the facade, in one binary to keep builds quick.
#![cfg(test)]

mod branches;
mod compaction;
mod cost;
mod examples;
mod pausing;
mod suite;
mod untrusted;
