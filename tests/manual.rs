//! Compiles the programs that the manual shows, as doc tests.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct FrontPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/guides/embedding.md")]
struct Embedding;

#[cfg(doctest)]
#[doc = include_str!("../docs/guides/verifier.md")]
struct Verifier;
