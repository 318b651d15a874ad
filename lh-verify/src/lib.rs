//! Verifiers for Longhorizon.
