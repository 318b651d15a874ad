//! The Temporal driver on real servers, which `scripts/test-real.sh temporal` starts.
#![cfg(test)]

mod real_temporal;
mod script;
#[expect(dead_code, reason = "the example's own `main` is not called")]
#[path = "../../examples/worker.rs"]
mod worker;
