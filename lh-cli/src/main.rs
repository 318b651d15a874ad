//! The `lh` program.

fn main() {}
