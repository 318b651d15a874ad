//! Guards that are written in plain words, and judged by an agent.
//!
//! ```
//! use longhorizon::cli::{Cli, CliAgent};
//! use longhorizon::{Preset, guard::PolicyGuard};
//!
//! let guard = PolicyGuard::new("Never touch billing or send mail", CliAgent::new(Cli::Codex))?;
//! let policy = Preset::Audit.policy().with_hook_timeout(std::time::Duration::from_mins(10));
//! let builder = Preset::Audit.builder(CliAgent::new(Cli::Codex)).hook(guard).policy(policy);
//! # Ok::<(), longhorizon::Error>(())
//! ```

mod rules;

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use rules::{StandingRules, reasons_for_denials};

use crate::{
    Agent, Decision, Diff, Episode, Error, Hook, HookContext, Moment, Requirement, Result, Ruling,
    Scope, Step, async_trait, excerpt, read_json_reply, schema_for, untrusted,
};

const MAX_POLICY_BYTES: usize = 16 << 10;
const MAX_QUOTED_BYTES: usize = 200;
const MAX_CLAIM_BYTES: usize = 2000;
const MAX_LIST_BYTES: usize = 16 << 10;

/// A [`Hook`] that has an agent judge each step before it runs, and its diff afterwards.
///
/// Doubt asks the user. An agent that fails, or gives no readable ruling, denies. Work that is
/// denied afterwards is rolled back.
#[derive(Clone, Debug)]
pub struct PolicyGuard<A> {
    policy: String,
    judge: A,
}

#[derive(Deserialize, JsonSchema)]
struct Reply {
    ruling: Answer,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Allow,
    Deny,
    Ask,
}

impl<A: Agent> PolicyGuard<A> {
    /// A guard for `policy`, which is one rule or several.
    ///
    /// # Errors
    /// If the policy is empty, or over 16 KiB.
    pub fn new(policy: impl Into<String>, judge: A) -> Result<Self> {
        let policy = policy.into();
        check_policy(&policy)?;
        Ok(Self { policy: policy.trim().to_owned(), judge })
    }

    /// No denial has rolled back what a crash left, which may be a person's work, or a change to a
    /// file that snapshots do not hold.
    async fn rule_on_leftovers(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        let diff = cx.diff()?;
        if diff.changes().is_empty() && diff.left_out().is_empty() {
            return Ok(Ruling::Allow);
        }
        let work = format!("# To judge: work that is about to be delivered\n\n{}", changes(&diff));
        match self.rule_on(cx, &work).await? {
            Ruling::Allow => return Ok(Ruling::Allow),
            // A step can undo these. For an ignored file there is no telling, so a person decides.
            denial @ Ruling::Deny(_) if !diff.changes().is_empty() => return Ok(denial),
            _ => {}
        }
        // After a yes it is judged again, and the yes stands only for the same words.
        let policy = excerpt(&self.policy, MAX_QUOTED_BYTES);
        let paths = diff.changes().iter().map(|change| change.path().display().to_string());
        let paths: Vec<_> =
            paths.chain(diff.left_out().iter().map(|it| it.path().to_owned())).collect();
        Ok(Ruling::Ask(format!(
            "changes that were not rolled back may break the policy \"{policy}\": {}",
            excerpt(&paths.join(", "), MAX_QUOTED_BYTES)
        )))
    }

    async fn rule_on(&self, cx: &HookContext<'_>, work: &str) -> Result<Ruling> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(schema_for::<Reply>);
        let instructions =
            format!("{}\n# The policy\n\n{}\n", include_str!("judge.md"), self.policy);
        let call = cx.read_only();
        let episode = Episode::new(&call, &instructions, work).with_schema(&SCHEMA);
        let said = episode.with_role_name("guard").play(&self.judge).await?;
        let Reply { ruling, reason } = read_json_reply(&said)?;
        let policy = excerpt(&self.policy, MAX_QUOTED_BYTES);
        Ok(match ruling {
            Answer::Allow => Ruling::Allow,
            Answer::Deny => Ruling::Deny(format!("it breaks the policy \"{policy}\": {reason}")),
            Answer::Ask => Ruling::Ask(format!("it may break the policy \"{policy}\": {reason}")),
        })
    }
}

#[async_trait]
impl<A: Agent> Hook for PolicyGuard<A> {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        let work = match cx.moment() {
            Moment::BeforeStep { step, .. } => {
                format!("# To judge: a step that has not run yet\n\n{}\n", whole(step)?)
            }
            // A contract's checks, and those that an auditor leaves, come as an amendment.
            Moment::AfterPlan { decision: Decision::Amend(amendment), .. } => {
                let checks: Vec<&str> =
                    amendment.added().iter().filter_map(Requirement::check).collect();
                if checks.is_empty() {
                    return Ok(Ruling::Allow);
                }
                format!(
                    "# To judge: commands that will be run as checks\n\n{}\n",
                    untrusted(&checks.join("\n"))
                )
            }
            Moment::AfterStep { step, claim, .. } => format!(
                "# To judge: what this step has done\n\n{}\n\n# Its executor's claim\n\n{}\n\n{}",
                whole(step)?,
                untrusted(&excerpt(claim, MAX_CLAIM_BYTES)),
                changes(&cx.diff()?)
            ),
            Moment::BeforeVerdict { scope: Scope::Goal, .. } => {
                return self.rule_on_leftovers(cx).await;
            }
            _ => return Ok(Ruling::Allow),
        };
        self.rule_on(cx, &work).await
    }

    fn reads_diffs(&self) -> bool {
        true
    }
}

fn check_policy(policy: &str) -> Result<()> {
    if policy.trim().is_empty() || policy.len() > MAX_POLICY_BYTES {
        return Err(Error::invalid(format!(
            "a policy must have from 1 to {MAX_POLICY_BYTES} bytes"
        )));
    }
    Ok(())
}

/// As JSON, which has every command that the step would run: its check, its job and its service.
fn whole(step: &Step) -> Result<String> {
    let mut fields = serde_json::to_value(step)?;
    if let Value::Object(fields) = &mut fields {
        let is_unset =
            |it: &Value| it.is_null() || *it == false || it.as_array().is_some_and(Vec::is_empty);
        fields.retain(|_, value| !is_unset(value));
    }
    Ok(untrusted(&serde_json::to_string_pretty(&fields)?))
}

fn changes(diff: &Diff) -> String {
    let mut paths: Vec<String> = diff.changes().iter().map(ToString::to_string).collect();
    paths.extend(diff.left_out().iter().map(|path| format!("{path}, not shown below")));
    if paths.is_empty() {
        return "# Changed paths\n\nNone.\n".to_owned();
    }
    format!(
        "# Changed paths\n\n{}\n\n# The diff. Where it is cut, open the file\n\n{}\n",
        untrusted(&excerpt(&paths.join("\n"), MAX_LIST_BYTES)),
        untrusted(diff.patch())
    )
}
