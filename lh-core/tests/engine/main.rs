//! Tests of the engine, with scripted plugins and a simulated workspace and clock.
//!
//! The `lh-cli` tests hold the same engine to real files and processes.
#![cfg(test)]

mod briefs;
mod budgets;
mod chaos;
mod completion;
mod contract;
mod cost;
mod crashes;
mod footprint;
mod hooks;
mod json;
mod lab;
mod ledger;
mod moving;
mod noise;
mod protection;
mod rounds;
mod rulings;
mod scores;
mod stalls;
mod steering;
mod support;
mod syncs;
mod waiting;
mod watched;
mod world;
