//! What `lh` prints, and its exit codes.

pub(crate) mod advice;
pub(crate) mod changes;
mod countdown;
pub(crate) mod ending;
pub(crate) mod exit;
pub(crate) mod opening;
pub(crate) mod overview;
pub(crate) mod progress;
pub(crate) mod terminal;
pub(crate) mod views;
