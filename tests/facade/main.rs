//! Tests of the facade, in one binary to keep builds quick.
#![cfg(test)]

mod branches;
mod compaction;
mod cost;
mod detection;
mod examples;
mod hosts;
mod layers;
mod long_briefs;
mod overnight;
mod pausing;
mod runs;
mod suite;
mod untrusted;
