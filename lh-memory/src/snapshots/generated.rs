//! Knows the files that a tool writes, and that nobody reads line by line.

use std::path::Path;

/// Lockfiles whose names do not end as the others' do.
const LOCKFILES: [&str; 10] = [
    "go.sum",
    "go.work.sum",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "Package.resolved",
    "packages.lock.json",
    "pnpm-lock.yaml",
    "pylock.toml",
    "conda-lock.yml",
    ".terraform.lock.hcl",
];
const LOCKFILE_ENDINGS: [&str; 3] = [".lock", ".lockb", ".lockfile"];
const GENERATED_ENDINGS: [&str; 10] = [
    ".css.map",
    ".g.dart",
    ".js.map",
    ".min.css",
    ".min.js",
    ".pb.cc",
    ".pb.go",
    ".pb.h",
    "_pb2.py",
    "_pb2_grpc.py",
];
/// A generator says so in a file's first lines.
const HEADER_LINES: usize = 5;
const MAX_HEADER_LINE_BYTES: usize = 300;

/// What the file is, if its name says that a tool writes it.
pub(super) fn by_name(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?;
    if LOCKFILES.contains(&name) || LOCKFILE_ENDINGS.iter().any(|end| name.ends_with(end)) {
        return Some("lockfile");
    }
    GENERATED_ENDINGS.iter().any(|end| name.ends_with(end)).then_some("generated file")
}

/// Whether the text begins as generated files do.
pub(super) fn has_header(text: &str) -> bool {
    let header = text.lines().take(HEADER_LINES);
    header.filter(|line| line.len() <= MAX_HEADER_LINE_BYTES).any(|line| {
        let line = line.to_lowercase();
        line.contains("@generated") || (line.contains("generated") && line.contains("do not edit"))
    })
}
