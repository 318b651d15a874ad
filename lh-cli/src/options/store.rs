//! Where `lh` keeps runs: in its home folder, or with `--store` in Postgres.

use std::time::Duration;

use clap::Args;
use longhorizon::{Error, Home, Result};

pub(crate) const VARIABLE: &str = "LH_STORE";

#[derive(Args)]
pub(crate) struct StoreArgs {
    /// Keep runs at postgres://USER:PASSWORD@HOST/DATABASE. $LH_STORE does the same, unseen by `ps`
    #[arg(long, global = true, value_name = "URL")]
    store: Option<String>,
}

impl StoreArgs {
    pub(crate) fn url(&self) -> Option<String> {
        self.store.clone().or_else(|| std::env::var(VARIABLE).ok().filter(|url| !url.is_empty()))
    }

    pub(crate) async fn home(&self) -> Result<Home> {
        self.home_with(None).await
    }

    /// A home whose leases outlast this much silence.
    pub(crate) async fn home_with(&self, silence: Option<Duration>) -> Result<Home> {
        let home = Home::locate()?;
        match self.url() {
            Some(url) => share(home, &url, silence).await,
            None => Ok(home),
        }
    }
}

#[cfg(feature = "postgres")]
async fn share(home: Home, url: &str, silence: Option<Duration>) -> Result<Home> {
    use longhorizon::postgres::PostgresStore;

    Ok(home.with_shared(match silence {
        Some(silence) => PostgresStore::connect_with_silence(url, silence).await?,
        None => PostgresStore::connect(url).await?,
    }))
}

#[cfg(not(feature = "postgres"))]
async fn share(_: Home, _: &str, _: Option<Duration>) -> Result<Home> {
    Err(longhorizon::Error::invalid(
        "this lh cannot use a store's URL: install it with `--features postgres`",
    ))
}

/// Whether `text` repeats a database's URL from the command line, where it may hold a password.
pub(crate) fn holds_url(text: &str) -> bool {
    let is_url =
        |word: &str| ["postgres://", "postgresql://"].iter().any(|it| word.starts_with(it));
    let is_repeated = |word: &str| is_url(word) && word.contains(['@', '=']) && text.contains(word);
    std::env::args_os().any(|word| word.to_str().is_some_and(is_repeated))
}

pub(crate) fn misplaced_url() -> Error {
    Error::invalid("a database's URL is out of place: put it after --store, or in $LH_STORE")
}
