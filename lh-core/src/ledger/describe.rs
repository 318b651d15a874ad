use super::{Actor, Destination, Event, Observation, RestoreCause};
use crate::{Commit, Decision, LeftOut, UnheldChange, and_more};

const MAX_LISTED: usize = 10;

impl Event {
    /// The event in words, for history and logs. Bookkeeping has none.
    ///
    /// An executor's claim is marked untrusted, and its trace is never included.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Message { text, .. } => format!("The user said: {text}"),
            Self::Observed { by, observation } => return describe_look(*by, observation),
            Self::PuttingBack { saved, changes, .. } => format!(
                "Putting back what changed during a check, before another runs: {changes}. It is saved as snapshot {saved}."
            ),
            Self::UnheldRestored { undone } => undone.to_string(),
            Self::Adopted { changes, .. } => {
                format!("Found changed, and adopted as unverified: {changes}.")
            }
            Self::Contracted { contract } if !contract.requirements().is_empty() => {
                let lines = contract
                    .requirements()
                    .iter()
                    .map(|item| format!("\n{}. {item}", item.number()));
                format!("Contract:{}", lines.collect::<String>())
            }
            Self::Planned { decision } => describe_decision(decision),
            Self::Executed { claim: Ok(claim), .. } => {
                format!("Claim (untrusted): {}", claim.text())
            }
            Self::Executed { claim: Err(error), .. } => {
                format!("The executor did not finish: {error}")
            }
            Self::Checked { checks, .. } => {
                checks.all().map(|check| format!("Check {check}")).collect::<Vec<_>>().join("\n")
            }
            Self::Rechecked { results, .. } => {
                let lines = results.iter().map(|result| format!("An auditor's check {result}"));
                lines.collect::<Vec<_>>().join("\n")
            }
            Self::Judged { scope, verdict, .. } => {
                let mut text = format!("Verdict on the {scope}: {}. {verdict}", verdict.outcome());
                // A verdict shows only its first few that are not met, and the history has all.
                for found in verdict.requirements() {
                    let line = format!("\n- {found}");
                    if found.is_pass() || !text.contains(&line) {
                        text += &line;
                    }
                }
                text
            }
            Self::Scored { measurement, .. } => measurement.to_string(),
            Self::GoingBack { round } => format!("Going back to the state of round {round}."),
            Self::TryDropped => "The try in hand was given up before its verdict.".to_owned(),
            Self::SearchGoesOn => {
                "The search for a better score is not over. Saying done counts as a try without a gain.".to_owned()
            }
            Self::SearchEnded { reason } => format!("The search is over: {reason}."),
            Self::Learnt { role, text } => {
                format!("The {role}'s note on the project (untrusted): {text}")
            }
            Self::Pictured { role, pictures } => {
                format!("Pictures that the {role} saw, kept as evidence: {}.", pictures.len())
            }
            Self::Noted { text, .. } => text.clone(),
            Self::Branched { time_saved, discarded } => format!(
                "Branches saved {:.1} s, and their discarded work took {discarded}.",
                time_saved.as_secs_f64()
            ),
            Self::LeftToGoal => "The verdict on the goal will cover this step.".to_owned(),
            Self::Unjudged => "Nobody judged the step: its work is kept, unverified.".to_owned(),
            Self::Retrying { .. } => {
                "The step was cut short and may be partly done. It will be tried again.".to_owned()
            }
            Self::Faulted { role, error } => format!("The {role} call failed: {error}"),
            Self::Awaiting { awaited } => format!("Waiting for {awaited}."),
            Self::WaitEnded { ending, output } if output.is_empty() => {
                format!("The wait is over: {ending}.")
            }
            Self::WaitEnded { ending, output } => {
                format!("The wait is over: {ending}. Its command's last output: {output}")
            }
            Self::Delivered { name, data } if data.is_empty() => format!("The event `{name}` came."),
            Self::Delivered { name, data } => {
                format!("The event `{name}` came. Its data (untrusted): {data}")
            }
            Self::Asked { question, .. } => format!("Question: {question}"),
            Self::Held { hold } => format!("Waiting for approval: {}", hold.reasons.join("; ")),
            Self::Answered { approved: true } => "The user approved.".to_owned(),
            Self::Cleared { changed: Some(step) } => format!("A hook changed the step to: {step}"),
            Self::Denied { reason, .. } => format!("Denied: {reason}"),
            Self::Amended { agreed: true } => "The amendment was agreed.".to_owned(),
            Self::Amended { agreed: false } => {
                "The amendment was not agreed: the contract stands.".to_owned()
            }
            Self::RestoreOrdered { reason, .. } => reason.clone(),
            Self::RestoreRequested { destination, .. } => match destination {
                Destination::Round(round) => format!(
                    "The user took the workspace back to the end of round {round}. Later work is gone from it; effects outside it are not undone."
                ),
                Destination::Latest => "The user undid their restore.".to_owned(),
                Destination::Files => "The user restored files from a snapshot.".to_owned(),
            },
            Self::HandedOver { to } => format!("Waiting for a worker of `{to}`."),
            Self::Moved { away: true, .. } => "A worker took the run.".to_owned(),
            Self::Moved {
                saved: Some(saved), changes, kept, replaced_edits, other_edits, ..
            } if !(changes.is_empty() && kept.is_empty()) => {
                let mut text = format!(
                    "Brought the work back: {changes}. What this replaced is saved as snapshot {saved}."
                );
                if !kept.is_empty() {
                    text += &format!(" Not brought back: {}.", LeftOut::list(kept));
                }
                if !replaced_edits.is_empty() {
                    text += &format!(" It replaced changes made here meanwhile: {replaced_edits}.");
                }
                if !other_edits.is_empty() {
                    text += &format!(
                        " It was not verified with these changes, which stay: {other_edits}."
                    );
                }
                text
            }
            Self::Moved { .. } => return None,
            Self::Forked { parent } => format!("Forked from run {parent}."),
            Self::Restored { cause, saved, changes, kept } => {
                let what = match cause {
                    RestoreCause::Rollback => "Rolled back",
                    RestoreCause::Judge => "Undid what a planner, check or verifier left",
                    RestoreCause::Unconfirmed => "Restored the protected files",
                    RestoreCause::Requested => "Restored, at the user's request",
                    RestoreCause::GoingBack => "Went back",
                };
                let kept = if kept.is_empty() {
                    String::new()
                } else {
                    format!(" Not restored: {}.", LeftOut::list(kept))
                };
                format!("{what}: {changes}. What this replaced is saved as snapshot {saved}.{kept}")
            }
            Self::GaveUp { name, reason, .. } => format!("Gave up on the task “{name}”: {reason}"),
            Self::Ticked { failure: Some(why), .. } => format!("The plan was not ticked: {why}"),
            Self::Committed { commit: Commit::Made(id) } => format!("Committed as {id}."),
            Self::Committed { commit: Commit::Impossible(why) } => format!("Not committed: {why}"),
            Self::BranchMoved { refusal: Some(why), .. } => {
                format!("The branch was not moved: {why}")
            }
            Self::TriedOut { verdict } if verdict.is_pass() && !verdict.evidence().is_empty() => {
                verdict.evidence().to_string()
            }
            Self::Ended { status, reason } => format!("The run ended {status}: {reason}"),
            Self::Created { .. }
            | Self::Resumed { .. }
            | Self::Started { .. }
            | Self::Spent { .. }
            | Self::Alive
            | Self::Ticked { .. }
            | Self::Committed { .. }
            | Self::BranchMoved { .. }
            | Self::TriedOut { .. }
            | Self::Abstained
            | Self::Allowed
            | Self::Answered { .. }
            | Self::Cleared { .. }
            | Self::HaltReceived { .. }
            | Self::Abandoned
            | Self::Broke { .. }
            | Self::Unseen
            | Self::Returned { .. }
            | Self::Contracted { .. }
            | Self::Waited { .. }
            | Self::Saved { .. }
            | Self::Replied { .. }
            | Self::Halting { .. } => return None,
        })
    }
}

fn describe_look(by: Actor, seen: &Observation) -> Option<String> {
    let mut sentences = Vec::new();
    if by == Actor::Executor && !seen.changes.is_empty() {
        sentences.push(format!("The executor changed {}.", seen.changes));
    }
    if !seen.unheld.is_empty() {
        let paths: Vec<LeftOut> = seen.unheld.iter().map(UnheldChange::to_left_out).collect();
        sentences.push(format!("Changed outside the snapshots: {}.", LeftOut::list(&paths)));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn describe_decision(decision: &Decision) -> String {
    match decision {
        Decision::Work(steps) => {
            steps.iter().map(|step| format!("Step: {step}")).collect::<Vec<_>>().join("\n")
        }
        Decision::Done => "The planner says done.".to_owned(),
        Decision::Ask(question) => format!("Question: {question}"),
        Decision::Amend(amendment) => format!("Proposed amendment: {amendment}"),
        Decision::Blocked(reason) => format!("The planner is blocked: {reason}"),
        Decision::Wait(wait) => format!("The planner will wait for {wait}."),
    }
}

impl LeftOut {
    /// The first few of `paths` on one line, and how many more there are.
    pub fn list(paths: &[Self]) -> String {
        let shown: Vec<String> = paths.iter().take(MAX_LISTED).map(Self::to_string).collect();
        and_more(&shown, paths.len() - shown.len())
    }
}
