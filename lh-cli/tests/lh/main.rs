//! Tests of the `lh` program, with scripted `command:` agents and real files and processes.
#![cfg(test)]

mod bad_input;
mod false_completion;
mod gc;
mod model_api;
mod outside_contract;
mod project;
mod time_travel;
