use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use lh_core::{Result, Verdict, Verifier, VerifyContext};
use tokio::fs;

use crate::content::{Content, DEFAULT_MAX_BYTES, is_missing, locate, quote, unreadable};

/// Enough to show what follows the expected text in a file that is too long.
const SURPLUS_BYTES: usize = 100;

/// Judges one path, which is relative to the workspace unless it is absolute. Links are followed.
///
/// A missing or wrong file is a failing verdict that says what was expected.
#[derive(Clone, Debug)]
pub struct FileVerifier {
    path: PathBuf,
    expectation: Expectation,
    max_bytes: usize,
}

#[derive(Clone, Debug)]
enum Expectation {
    Exists,
    Absent,
    NotEmpty,
    Contains(String),
    Equals(String),
}

impl FileVerifier {
    /// Passes if there is a file or a folder at `path`.
    pub fn exists(path: impl Into<PathBuf>) -> Self {
        Self::new(path.into(), Expectation::Exists)
    }

    /// Passes if there is nothing at `path`, not even a broken link.
    pub fn absent(path: impl Into<PathBuf>) -> Self {
        Self::new(path.into(), Expectation::Absent)
    }

    /// Passes if `path` is a file of at least one byte.
    pub fn not_empty(path: impl Into<PathBuf>) -> Self {
        Self::new(path.into(), Expectation::NotEmpty)
    }

    /// Passes if the file contains `text`.
    pub fn contains(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self::new(path.into(), Expectation::Contains(text.into()))
    }

    /// Passes if the file is `text`, byte for byte.
    pub fn equals(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self::new(path.into(), Expectation::Equals(text.into()))
    }

    /// Sets how much of a file [`contains`](Self::contains) searches. The default is 16 MiB.
    /// Not finding the text in the start of a longer file is inconclusive.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    fn new(path: PathBuf, expectation: Expectation) -> Self {
        Self { path, expectation, max_bytes: DEFAULT_MAX_BYTES }
    }

    async fn judge(&self, path: &Path, name: &str, expected: &str) -> io::Result<Verdict> {
        let fail = |found: &str| Verdict::fail(format!("expected {expected}, but it {found}"));
        Ok(match &self.expectation {
            Expectation::Exists => {
                fs::metadata(path).await?;
                Verdict::pass(format!("{name} exists"))
            }
            Expectation::Absent => match fs::symlink_metadata(path).await {
                Ok(_) => fail("exists"),
                Err(error) if is_missing(&error) => Verdict::pass(format!("{name} is absent")),
                Err(error) => return Err(error),
            },
            Expectation::NotEmpty if Content::of_file(path, 1).await?.bytes.is_empty() => {
                fail("is empty")
            }
            Expectation::NotEmpty => Verdict::pass(format!("{name} is not empty")),
            Expectation::Contains(text) => {
                Content::of_file(path, self.max_bytes).await?.judge_contains(name, text)
            }
            Expectation::Equals(text) => {
                let Content { bytes, is_whole } =
                    Content::of_file(path, text.len() + SURPLUS_BYTES).await?;
                if bytes == text.as_bytes() {
                    return Ok(Verdict::pass(format!("{name} is exactly {}", quote(&bytes))));
                }
                let same = bytes.iter().zip(text.bytes()).take_while(|(a, b)| *a == b).count();
                let verb = if is_whole { "holds" } else { "begins" };
                fail(&format!("differs after {same} bytes: it {verb} {}", quote(&bytes)))
            }
        })
    }
}

#[async_trait]
impl Verifier for FileVerifier {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let name = format!("`{}`", self.path.display());
        let expected = match &self.expectation {
            Expectation::Exists => format!("{name} to exist"),
            Expectation::Absent => format!("{name} to be absent"),
            Expectation::NotEmpty => format!("{name} to have content"),
            Expectation::Contains(text) => format!("{name} to contain {}", quote(text.as_bytes())),
            Expectation::Equals(text) => format!("{name} to be exactly {}", quote(text.as_bytes())),
        };
        let verdict = self.judge(&locate(cx, &self.path)?, &name, &expected).await;
        Ok(verdict.unwrap_or_else(|error| unreadable(&expected, &error)))
    }

    fn respects_access(&self) -> bool {
        true
    }
}
