//! What later runs gain from earlier ones.

#[cfg(feature = "settings")]
pub mod evolve;
pub mod lessons;
#[cfg(feature = "settings")]
pub mod made_tools;
