//! The flags that name a Temporal server.

use clap::Args;
use lh_temporal::{Fleet, FleetBuilder};
use longhorizon::{Error, Result};

use super::store::StoreArgs;

#[derive(Args)]
#[command(next_help_heading = "Fleet")]
pub(crate) struct FleetArgs {
    /// Temporal's server, whose workers do the run: HOST:PORT, or https://HOST:PORT. It needs --store
    #[arg(long, value_name = "ADDRESS")]
    temporal: Option<String>,
    /// Temporal's namespace [default: default]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    namespace: Option<String>,
    /// The task queue that the workers share [default: longhorizon]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    queue: Option<String>,
}

impl FleetArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.temporal.is_some()
    }

    /// These flags, as they would be typed again.
    pub(crate) fn flags(&self) -> String {
        let flags =
            [("temporal", &self.temporal), ("namespace", &self.namespace), ("queue", &self.queue)];
        flags
            .iter()
            .filter_map(|(flag, value)| Some(format!(" --{flag} {}", value.as_ref()?)))
            .collect()
    }

    pub(crate) fn builder(&self, store: &StoreArgs) -> Result<Option<FleetBuilder>> {
        let Some(address) = &self.temporal else { return Ok(None) };
        if store.url().is_none() {
            return Err(Error::invalid(
                "workers need a store that they all reach: add --store URL",
            ));
        }
        let mut builder = Fleet::builder(address);
        if let Ok(key) = std::env::var("TEMPORAL_API_KEY")
            && !key.is_empty()
        {
            builder = builder.api_key(key);
        }
        if let Some(namespace) = &self.namespace {
            builder = builder.namespace(namespace);
        }
        if let Some(queue) = &self.queue {
            builder = builder.queue(queue);
        }
        Ok(Some(builder))
    }
}
