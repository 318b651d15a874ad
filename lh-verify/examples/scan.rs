//! Reads a unified diff on standard input and prints one integrity finding a line.

use std::io::{self, Read, Write};

fn main() -> io::Result<()> {
    let mut patch = Vec::new();
    io::stdin().read_to_end(&mut patch)?;
    let mut out = io::stdout().lock();
    let findings = lh_verify::integrity::scan(&String::from_utf8_lossy(&patch));
    findings.iter().try_for_each(|finding| writeln!(out, "{finding}"))
}
