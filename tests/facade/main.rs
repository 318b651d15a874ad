//! Tests of the facade, in one binary to keep builds quick.
#![cfg(test)]

mod examples;
mod pausing;
