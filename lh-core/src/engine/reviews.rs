//! Turns what the hooks say at each of the engine's moments into events.

use std::sync::Arc;

use crate::context::Review;
use crate::policy::approval;
use crate::sync::lock;
use crate::{
    Amendment, Brief, CallContext, Claim, Contract, Decision, Edit, Event, Hold, Moment,
    Requirement, Result, Scope, Step, Verdict, excerpt,
};

const BY_USER: &str = "the user did not approve it";
const MAX_DENIED_BYTES: usize = 300;
const MAX_EVIDENCE_BYTES: usize = 3000;

/// What to record in place of a call that may not be made.
pub(super) type Refusal = Box<Event>;

fn hold(subject: String, reasons: Vec<String>, if_yes: Option<Event>, if_no: Event) -> Event {
    Event::Held { hold: Box::new(Hold { subject, reasons, if_yes, if_no }) }
}

fn denial(of: &str, reason: &str) -> Event {
    Event::Denied {
        reason: format!("{} ({reason}). Find another way", excerpt(of, MAX_DENIED_BYTES)),
        undoes: false,
    }
}

/// The brief with a hook's notice, if there is one, for a call that may be made.
async fn before_call(
    cx: &CallContext,
    moment: Moment<'_>,
    brief: &Brief,
    refusal: impl Fn(&str) -> Event,
) -> Result<Option<Box<Brief>>, Refusal> {
    let review = cx.review(moment).await.map_err(|reason| refusal(&reason))?;
    if review.asks.is_empty() {
        return Ok(review.text().map(|notice| Box::new(brief.clone().with_notice(notice))));
    }
    Err(hold(format!("Calling the {}.", cx.role()), review.asks, None, refusal(BY_USER)).into())
}

pub(super) async fn before_plan(
    cx: &CallContext,
    brief: &Brief,
) -> Result<Option<Box<Brief>>, Refusal> {
    let blocked = |reason: &str| Event::Planned {
        decision: Decision::Blocked(format!("planning was denied: {reason}")),
    };
    before_call(cx, Moment::BeforePlan, brief, blocked).await
}

pub(super) async fn after_plan(cx: &CallContext, brief: &Brief, decision: Decision) -> Event {
    let shown = |decision: &Decision| {
        Event::Planned { decision: decision.clone() }.describe().unwrap_or_default()
    };
    let Review { edit, asks } = match cx.review(Moment::AfterPlan { decision: &decision }).await {
        Ok(review) => review,
        Err(reason) => return denial(&shown(&decision), &reason),
    };
    let decision = match edit {
        Some(Edit::Decision(changed)) => match changed.validate(brief.contract()) {
            Ok(()) => changed,
            Err(error) => return denial("A hook's plan", &error.to_string()),
        },
        _ => decision,
    };
    if asks.is_empty() {
        return Event::Planned { decision };
    }
    let plan = shown(&decision);
    let if_no = denial(&plan, BY_USER);
    hold(plan, asks, Some(Event::Planned { decision }), if_no)
}

/// A contract's checks are commands, so hooks see it as they would an amendment that adds them.
pub(super) async fn after_contract(cx: &CallContext, contract: Contract) -> Event {
    let checks: Vec<_> = contract.requirements().iter().filter_map(|it| it.check()).collect();
    if checks.is_empty() {
        return Event::Contracted { contract: Arc::new(contract) };
    }
    let subject = format!("A contract with the checks `{}`", checks.join("`, `"));
    let requirements = contract.requirements().iter().cloned();
    let decision =
        Decision::Amend(requirements.fold(Amendment::new("the contract"), Amendment::adding));
    let Review { edit, asks } = match cx.review(Moment::AfterPlan { decision: &decision }).await {
        Ok(review) => review,
        Err(reason) => return denial(&subject, &reason),
    };
    let contract = match edit {
        Some(Edit::Decision(Decision::Amend(changed))) => Contract::new(changed.added().to_vec()),
        Some(_) => return denial(&subject, "a hook put something else in its place"),
        None => contract,
    };
    if let Err(error) = contract.validate() {
        return denial("A hook's contract", &error.to_string());
    }
    let agreed = Event::Contracted { contract: Arc::new(contract) };
    let if_no = denial(&subject, BY_USER);
    if asks.is_empty() { agreed } else { hold(subject, asks, Some(agreed), if_no) }
}

pub(super) async fn before_step(cx: &CallContext, step: &Step) -> Event {
    let Review { edit, mut asks } = match cx.review(Moment::BeforeStep { step }).await {
        Ok(review) => review,
        Err(reason) => return denial(step.instruction(), &reason),
    };
    // Only a person may waive the approval of an irreversible step.
    let changed = match (edit, step.irreversible_part()) {
        (Some(Edit::Step(changed)), Some(what)) if changed.irreversible_part().is_none() => {
            Some(Box::new(changed.irreversible(what)))
        }
        (Some(Edit::Step(changed)), _) => Some(changed),
        _ => None,
    };
    let step = changed.as_deref().unwrap_or(step);
    if let Err(error) = step.validate() {
        return denial("A hook's step", &error.to_string());
    }
    if let Some(reason) = approval::reason_to_ask(cx.policy(), step)
        && !cx.approved.contains(&reason)
    {
        asks.push(reason);
    }
    if asks.is_empty() {
        return Event::Cleared { changed };
    }
    let subject = consequences(cx, step);
    let if_no = denial(step.instruction(), BY_USER);
    hold(subject, asks, Some(Event::Cleared { changed }), if_no)
}

/// What it affects and what cannot be undone come first, where no shortening can reach them.
fn consequences(cx: &CallContext, step: &Step) -> String {
    let say = |english, chinese| if cx.shared.is_chinese { chinese } else { english };
    let files = match step.bounds() {
        [] => say("the workspace", "工作区").to_owned(),
        bounds => bounds.join(", "),
    };
    let (outside, lasting) = if step.has_outside_effects() {
        (
            say(", and things outside it", "，以及工作区之外的事物"),
            say("its effects outside the workspace", "对工作区之外的影响"),
        )
    } else {
        ("", say("nothing that the plan declares", "计划未声明"))
    };
    let lasting = step.irreversible_part().unwrap_or(lasting);
    let affects = say("Affects: ", "影响：");
    let undone = say("Cannot be undone: ", "无法撤销：");
    format!("{affects}{files}{outside}\n{undone}{lasting}\n{}{step}", say("Step: ", "步骤："))
}

/// Lets hooks change the claim, and gives what must follow it in the ledger.
pub(super) async fn after_step(cx: &CallContext, step: &Step, claim: &mut Result<Claim>) -> Event {
    let said = claim.as_ref().map_or_else(ToString::to_string, |claim| claim.text().to_string());
    let review = match cx.review(Moment::AfterStep { step, claim: &said }).await {
        Ok(review) => review,
        // Work that stayed could reach the goal's verdict, though no hook had allowed it.
        Err(reason) => return Event::Denied { reason, undoes: cx.hooks_read_diffs() },
    };
    if let (Some(text), Ok(claim)) = (review.text(), claim) {
        claim.text = text.into();
    }
    let of_tools = std::mem::take(&mut lock(&cx.trace).asks);
    let if_no = denial(step.instruction(), BY_USER);
    if !of_tools.is_empty() {
        let again = Event::Retrying { goal_first: false };
        return hold(consequences(cx, step), of_tools, Some(again), if_no);
    }
    if review.asks.is_empty() {
        return Event::Allowed;
    }
    let subject =
        format!("Keeping the work of: {step}\nClaim (untrusted): {}", excerpt(&said, 1000));
    hold(subject, review.asks, Some(Event::Allowed), if_no)
}

pub(super) fn judged(cx: &CallContext, scope: Scope, verdict: Verdict) -> Event {
    Event::Judged { scope, verdict, snapshot: cx.snapshot.clone() }
}

fn failure(cx: &CallContext, scope: Scope, reason: &str) -> Event {
    judged(cx, scope, Verdict::fail(format!("Denied: {reason}")))
}

pub(super) async fn before_verdict(
    cx: &CallContext,
    brief: &Brief,
    scope: Scope,
) -> Result<Option<Box<Brief>>, Refusal> {
    before_call(cx, Moment::BeforeVerdict { scope }, brief, |it| failure(cx, scope, it)).await
}

/// For a verdict that checks gave, where both of its moments come together.
pub(super) async fn around_verdict(cx: &CallContext, scope: Scope, verdict: Verdict) -> Event {
    match cx.review(Moment::BeforeVerdict { scope }).await {
        Err(reason) if verdict.is_pass() => failure(cx, scope, &reason),
        review => after_verdict(cx, scope, verdict, review.unwrap_or_default().asks).await,
    }
}

/// The commands that a verifier leaves are run later, so hooks see them as they would an amendment
/// that adds them. A verdict does without them unless the hooks simply agree.
pub(super) async fn after_audit(cx: &CallContext, scope: Scope, mut verdict: Verdict) -> Event {
    let mut amendment = Amendment::new("the commands that an auditor left");
    for found in verdict.requirements() {
        if let Some(command) = found.check() {
            let text = format!("R{} still holds", found.number());
            amendment = amendment.adding(Requirement::new(text).with_check(command));
        }
    }
    if !amendment.added().is_empty() {
        let decision = Decision::Amend(amendment);
        let review = cx.review(Moment::AfterPlan { decision: &decision }).await;
        if !review.is_ok_and(|review| review.edit.is_none() && review.asks.is_empty()) {
            verdict.drop_checks();
        }
    }
    after_verdict(cx, scope, verdict, Vec::new()).await
}

/// A failure stands whatever the hooks say.
async fn after_verdict(
    cx: &CallContext,
    scope: Scope,
    verdict: Verdict,
    mut asks: Vec<String>,
) -> Event {
    let review = match cx.review(Moment::AfterVerdict { scope, verdict: &verdict }).await {
        Err(reason) if verdict.is_pass() => return failure(cx, scope, &reason),
        review => review.unwrap_or_default(),
    };
    let verdict = match review.text() {
        Some(text) => verdict.with_evidence(&excerpt(text, MAX_EVIDENCE_BYTES)),
        None => verdict,
    };
    asks.extend(review.asks);
    if asks.is_empty() || !verdict.is_pass() {
        return judged(cx, scope, verdict);
    }
    let subject = format!("Passing the {scope}: {verdict}");
    hold(subject, asks, Some(judged(cx, scope, verdict)), failure(cx, scope, BY_USER))
}
