//! Asks the host's hooks.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use crate::sync::lock;
use crate::{CallContext, Edit, HookContext, Moment, Role, Ruling, ToolCall, excerpt};

const MAX_REASON_BYTES: usize = 1000;
const AWAITING: &str = "This needs a person's approval. Do not work around it: finish now, and the \
    step is done again once they agree";

/// What all the hooks came to, short of a denial.
#[derive(Default)]
pub(crate) struct Review {
    pub(crate) edit: Option<Edit>,
    /// The reasons for asking a person that no approval covers yet.
    pub(crate) asks: Vec<String>,
}

impl Review {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Some(Edit::Text(text)) = &self.edit { Some(text) } else { None }
    }
}

impl CallContext {
    /// Asks the hooks about a tool call that is about to be made, and gives it as they changed it.
    ///
    /// # Errors
    /// The reason, for the model, if it must not be made.
    pub async fn review_call(&self, call: &ToolCall) -> Result<Option<ToolCall>, String> {
        let edit = self.review_tool(Moment::BeforeTool { call }).await?;
        Ok(if let Some(Edit::Call(call)) = edit { Some(call) } else { None })
    }

    /// Asks the hooks about a tool's output, and gives it as they changed it.
    ///
    /// # Errors
    /// The reason, for the model, if it must not be shown.
    pub async fn review_output(
        &self,
        call: &ToolCall,
        output: &str,
    ) -> Result<Option<String>, String> {
        let edit = self.review_tool(Moment::AfterTool { call, output }).await?;
        Ok(if let Some(Edit::Text(text)) = edit { Some(text) } else { None })
    }

    async fn review_tool(&self, moment: Moment<'_>) -> Result<Option<Edit>, String> {
        let Review { edit, asks } = self.review(moment).await?;
        if asks.is_empty() {
            return Ok(edit);
        }
        if self.role != Role::Executor {
            return Err(format!("only an approved step may do this: {}", asks.join("; ")));
        }
        let reason = format!("{AWAITING}: {}", asks.join("; "));
        let open = &mut lock(&self.trace).asks;
        open.retain(|known| !asks.contains(known));
        open.extend(asks);
        Err(reason)
    }

    pub(crate) fn has_hooks(&self) -> bool {
        !self.shared.hooks.is_empty()
    }

    pub(crate) fn hooks_read_diffs(&self) -> bool {
        self.shared.hooks.iter().any(|hook| hook.reads_diffs())
    }

    /// An error is a denial.
    pub(crate) async fn review(&self, moment: Moment<'_>) -> Result<Review, String> {
        if !self.has_hooks() {
            return Ok(Review::default());
        }
        Box::pin(self.ask_hooks(moment)).await
    }

    async fn ask_hooks(&self, moment: Moment<'_>) -> Result<Review, String> {
        let mut review = Review::default();
        let limit = self.policy().hook_timeout;
        let short = |reason: &str| excerpt(reason, MAX_REASON_BYTES).into_owned();
        for hook in self.shared.hooks.iter() {
            let edited = review.edit.as_ref().and_then(|edit| moment.edited(edit));
            let cx = HookContext { call: self, moment: edited.unwrap_or(moment) };
            let ruling = AssertUnwindSafe(hook.review(&cx)).catch_unwind();
            let denial = match tokio::time::timeout(limit, ruling).await {
                Ok(Ok(Ok(Ruling::Allow))) => continue,
                Ok(Ok(Ok(Ruling::Change(edit)))) if moment.edited(&edit).is_some() => {
                    review.edit = Some(edit);
                    continue;
                }
                Ok(Ok(Ok(Ruling::Ask(reason)))) => {
                    review
                        .asks
                        .extend(Some(short(&reason)).filter(|it| !self.approved.contains(it)));
                    continue;
                }
                Ok(Ok(Ok(Ruling::Deny(reason)))) => short(&reason),
                Ok(Ok(Ok(Ruling::Change(_)))) => {
                    "a guard made a change that does not fit".to_owned()
                }
                Ok(Ok(Err(error))) => short(&format!("a guard failed: {error}")),
                Ok(Err(_)) => "a guard panicked".to_owned(),
                Err(_) => {
                    format!("a guard did not answer in {}", humantime::format_duration(limit))
                }
            };
            // Every hook hears of an ending, whatever became of the others.
            if !matches!(moment, Moment::Ending { .. }) {
                return Err(denial);
            }
        }
        Ok(review)
    }
}
