//! Makes what settings describe: agents, the parts around them, and the harness.

mod agents;
mod assemble;
mod backlog;
mod confinement;
mod detect;
mod everyday;
mod hooks;
mod parts;
mod probe;
mod programs;
mod remedies;
mod score;
mod servers;
mod validate;

pub use detect::{Backend, Detector, Readiness, usual_check};
pub use probe::Probe;
pub use programs::find_program;
