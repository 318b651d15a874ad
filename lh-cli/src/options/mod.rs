//! Arguments that several commands share, and what each group stands for.

pub(crate) mod batch;
pub(crate) mod config;
pub(crate) mod flags;
#[cfg(feature = "temporal")]
pub(crate) mod fleet;
pub(crate) mod overnight;
mod score;
pub(crate) mod store;
mod which_run;

pub(crate) use which_run::WhichRun;
