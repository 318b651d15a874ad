//! Small parts that wrap a [`Planner`](lh_core::Planner) or an [`Executor`](lh_core::Executor),
//! each against one of the ways in which agents fail or waste.
//!
//! | Against | Wrap the planner in | Wrap the executor in |
//! |---|---|---|
//! | Starting without context | [`Preflight`] | |
//! | The quick design | [`Candidates`] | |
//! | Shrinking from a large step | [`Splitting`] | |
//! | Loose tests | [`AcceptanceTests`] | |
//! | A mess left behind | [`Cleanup`] | |
//! | Tokens spent on what a command can do | | [`Routines`] |
//! | Waiting for steps that could run at once | [`Parallel`] | [`Branches`] |
//! | The same, where each needs its own verdict | | [`WorkAhead`] |
//! | One unlucky attempt | | [`BestOf`] |

/// Passes a wrapping planner's other methods on to its `planner`.
macro_rules! wrap_planner {
    (impl[$($generics:tt)*] $wrapper:ty $(, asking $agent:ident)? $(, contract $contract:ident)?) => {
        #[async_trait::async_trait]
        impl<$($generics)*> lh_core::Planner for $wrapper {
            async fn plan(&self, cx: &lh_core::PlanContext<'_>) -> lh_core::Result<lh_core::Decision> {
                self.decide(cx).await
            }

            async fn contract(&self, cx: &lh_core::PlanContext<'_>) -> lh_core::Result<lh_core::Contract> {
                let contract = self.planner.contract(cx).await;
                $(let contract = self.$contract(cx, contract?).await;)?
                contract
            }

            async fn reply(&self, cx: &lh_core::PlanContext<'_>) -> lh_core::Result<String> {
                self.planner.reply(cx).await
            }

            fn respects_access(&self) -> bool {
                self.planner.respects_access() $(&& self.$agent.respects_access())?
            }
        }
    };
}

mod acceptance;
mod ahead;
mod best_of;
mod branches;
mod candidates;
mod cleanup;
mod preflight;
mod routines;
mod splitting;

use lh_core::{Agent, CallContext, Episode, Result, Step, read_json_reply, schema_for};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use acceptance::AcceptanceTests;
pub use ahead::WorkAhead;
pub use best_of::BestOf;
pub use branches::{Branches, Parallel};
pub use candidates::Candidates;
pub use cleanup::Cleanup;
pub use preflight::Preflight;
pub use routines::Routines;
pub use splitting::Splitting;

/// One episode in a special role, with a JSON reply.
async fn ask<T: JsonSchema + DeserializeOwned>(
    agent: &impl Agent,
    cx: &CallContext,
    (role, instructions): (&str, &str),
    prompt: &str,
) -> Result<T> {
    let schema = schema_for::<T>();
    let episode = Episode::new(cx, instructions, prompt).with_schema(&schema).with_role_name(role);
    read_json_reply(&episode.play(agent).await?)
}

fn numbered(steps: &[Step]) -> String {
    let line = |(number, step): (u32, &Step)| {
        format!("{number}. {}\n", step.to_string().replace('\n', "\n   "))
    };
    (1..).zip(steps).map(line).collect()
}
