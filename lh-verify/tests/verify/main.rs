//! Tests of the verifiers, in one binary to keep builds quick.
#![cfg(test)]

mod auditor;
mod closure;
mod combine;
mod command;
mod file;
#[cfg(feature = "http")]
mod http;
mod scan;
#[cfg(feature = "schema")]
mod schema;

use lh_core::testing::Fixture;
use lh_core::{Outcome, Result, Verdict, Verifier};
use tempfile::TempDir;

fn goal() -> Fixture {
    Fixture::new("Write the report")
}

async fn judge(verifier: impl Verifier, fixture: &Fixture) -> Result<Verdict> {
    verifier.verify(&fixture.verify_context()).await
}

fn workspace(files: &[(&str, &str)]) -> (TempDir, Fixture) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let fixture = goal().folder(folder.path());
    (folder, fixture)
}

#[track_caller]
fn assert_says(verdict: Result<Verdict>, outcome: Outcome, words: &str) {
    let verdict = verdict.unwrap();
    assert!(verdict.outcome() == outcome && verdict.evidence().contains(words), "{verdict:?}");
}
