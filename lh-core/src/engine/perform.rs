//! Does one action: calls the plugin, contains it, and looks at what it left behind.

use std::pin::pin;
use std::time::Duration;

use tracing::Instrument;

use super::session::catching;
use super::{Harness, Report, Session, checks, delivering, measuring, reviews};
use crate::policy::{Action, Work};
use crate::sync::lock;
use crate::{
    Actor, Brief, CallContext, Claim, ContextStore, Contract, Error, ErrorKind, Event, Executor,
    Moment, PlanContext, Planner, Result, Role, Scope, State, Step, StepContext, Text, Verdict,
    Verifier, typed_result,
};

const MAX_CLAIM_BYTES: usize = 2000;
const MAX_TRACE_BYTES: usize = 4000;
/// A verified result is not kept waiting long for its wording.
const REPLY_TIMEOUT: Duration = Duration::from_mins(3);

impl<P: Planner, E: Executor, V: Verifier, S: ContextStore> Harness<P, E, V, S> {
    /// Does one action whose opening is stored, and returns the events to record.
    ///
    /// It cannot fail: whatever goes wrong is one of the events.
    pub(super) async fn perform(&self, session: &Session, action: &Action) -> Vec<Event> {
        let span = tracing::info_span!(
            "action",
            id = action.id,
            round = action.round,
            task = action.task().map(tracing::field::debug)
        );
        let mut events = Vec::new();
        let outcome =
            catching(pin!(self.dispatch(session, action, &mut events))).instrument(span).await;
        if let Err(error) = outcome {
            events.push(Event::Broke { error });
        }
        events
    }

    /// Tells the hooks and the notifier that the run has ended, once that is durable.
    pub(super) async fn announce_ending(&self, session: &Session, state: &State) {
        if let (Some((status, reason)), true) = (state.ending(), state.setup().has_hooks) {
            let cx = session.call(
                &Action::new(state, Work::Survey { after_audit: false }),
                Role::Reply,
                None,
            );
            // No ruling can change an ending.
            let _ = cx.review(Moment::Ending { status, reason }).await;
        }
        if self.parts.options.notifier.is_some() {
            delivering::notify(&self.parts.options, session, &Report::new(state), state).await;
        }
    }

    async fn dispatch(
        &self,
        session: &Session,
        action: &Action,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        match &action.work {
            Work::Decide(_) | Work::Wait(..) | Work::Await(_) => {}
            Work::Survey { after_audit } => {
                let look = Box::pin(session.survey(action, *after_audit)).await?;
                events.extend(look.map(|look| look.event_anyway(Actor::Outsider)));
            }
            Work::Contract(brief) => {
                self.plan(session, action, Role::Contract, brief, events).await?
            }
            Work::Plan(brief) => self.plan(session, action, Role::Planner, brief, events).await?,
            Work::Reply(brief) => {
                // The look that follows the reply is the run's last, so nothing may write after it.
                session.stop_background_work().await;
                self.plan(session, action, Role::Reply, brief, events).await?;
            }
            // Boxed, so that a run with no hooks does not carry their state.
            Work::ReviewStep(step) => {
                events.push(Box::pin(review_next_step(session, action, step)).await);
            }
            Work::ReviewAttempt(step, claim) => {
                events.push(Box::pin(review_attempt(session, action, step, claim.clone())).await);
            }
            Work::ReviewVerdict(scope, verdict) => {
                events.push(Box::pin(review_verdict(session, action, *scope, verdict)).await);
            }
            Work::Execute(brief, step) => {
                self.execute(session, action, brief, step, events).await?
            }
            Work::Check(order) => Box::pin(checks::perform(session, action, order, events)).await?,
            Work::Score(order) => {
                Box::pin(measuring::perform(session, action, order, events)).await?
            }
            Work::Verify(brief, subject) => {
                self.verify(session, action, brief, subject, events).await?
            }
            Work::Save(undo) => events.push(Box::pin(session.save_for_undo(action, undo)).await?),
            Work::Restore(undo) => Box::pin(session.undo(action, undo, events)).await?,
            Work::Tick { .. } | Work::Commit(..) | Work::MoveBranch(_) | Work::TryOut(_) => {
                Box::pin(delivering::perform(&self.parts.options, session, action, events)).await?
            }
        }
        Ok(())
    }

    async fn plan(
        &self,
        session: &Session,
        action: &Action,
        role: Role,
        brief: &Brief,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let planner = &self.parts.planner;
        let call = session.call(action, role, None);
        let unusable = |error: Error| Error::new(ErrorKind::Unreadable, error.to_string());
        let answer = Box::pin(async {
            let oriented = session.orient(&call, action, brief).await;
            let brief = oriented.as_deref().unwrap_or(brief);
            let cx = PlanContext { call: &call, brief };
            Ok(match role {
                Role::Contract => {
                    let contract =
                        Contract::new(planner.contract(&cx).await?.requirements().iter().cloned());
                    contract.validate().map_err(unusable)?;
                    Box::pin(reviews::after_contract(&call, contract)).await
                }
                Role::Reply => Event::Replied { text: planner.reply(&cx).await? },
                _ => {
                    let noticed = match reviews::before_plan(&call, brief).await {
                        Ok(noticed) => noticed,
                        Err(refusal) => return Ok(*refusal),
                    };
                    let decision =
                        planner.plan(&cx.with_brief(noticed.as_deref().unwrap_or(brief))).await?;
                    decision.validate(brief.contract()).map_err(unusable)?;
                    reviews::after_plan(&call, brief, decision).await
                }
            })
        });
        let limit = action.left.step_timeout().min(if role == Role::Reply {
            REPLY_TIMEOUT
        } else {
            Duration::MAX
        });
        let answer = session.contain(&call, limit, answer).await;
        events.push(answer.unwrap_or_else(|error| Event::Faulted { role, error }));
        events.extend(session.take_notes(&call).await?);
        let is_confined = planner.respects_access() && session.confines();
        if let Some(look) = session.glance(action, is_confined && role != Role::Reply).await? {
            let author = look.author(is_confined);
            events.extend(look.event(author));
        }
        Ok(())
    }

    async fn execute(
        &self,
        session: &Session,
        action: &Action,
        brief: &Brief,
        step: &Step,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let call = session.call(action, Role::Executor, None);
        let (mut claim, mut trace) = if let Some(job) = step.job() {
            Box::pin(session.run_job(&call, action, job, &self.parts.options.clock)).await?
        } else {
            let work = Box::pin(async {
                let oriented = session.orient(&call, action, brief).await;
                let brief = oriented.as_deref().unwrap_or(brief);
                session.services.ensure(&call, action).await;
                self.parts.executor.execute(&StepContext { call: &call, brief, step }).await
            });
            let claim = session.contain(&call, action.left.step_timeout(), work).await;
            (claim, Text::from(lock(&call.trace).text()))
        };
        let ruling = if call.has_hooks() {
            Some(Box::pin(review_work(session, action, &call, step, &mut claim)).await)
        } else {
            None
        };
        trace.fold(MAX_TRACE_BYTES, &session.shared).await?;
        let mut result = None;
        if let Ok(claim) = &mut claim {
            if let (Some(schema), None) = (brief.goal().result_schema(), step.role()) {
                result = Some(typed_result::read(schema, brief.goal().type_check, claim.text()));
            }
            claim.text.fold(MAX_CLAIM_BYTES, &session.shared).await?;
        }
        events.push(Event::Executed { claim, trace });
        if let Some(result) = result {
            events.push(Event::Returned { result });
        }
        events.extend(session.take_notes(&call).await?.into_iter().chain(ruling));
        let look = session.look(action).await.inspect_err(|_| events.push(Event::Unseen))?;
        events.extend(look.and_then(|look| look.event(Actor::Executor)));
        Ok(())
    }
}

async fn review_next_step(session: &Session, action: &Action, step: &Step) -> Event {
    let cx = session.call(action, Role::Planner, None);
    session.review(&cx, reviews::before_step(&cx, step)).await
}

async fn review_work(
    session: &Session,
    action: &Action,
    cx: &CallContext,
    step: &Step,
    claim: &mut Result<Claim>,
) -> Event {
    session.show_steps_diff(action, cx).await;
    session.review(cx, reviews::after_step(cx, step, claim)).await
}

/// For a step that a crash or a stop has kept from its hooks.
async fn review_attempt(
    session: &Session,
    action: &Action,
    step: &Step,
    mut claim: Result<Claim>,
) -> Event {
    let cx = session.call(action, Role::Executor, None);
    review_work(session, action, &cx, step, &mut claim).await
}

async fn review_verdict(
    session: &Session,
    action: &Action,
    scope: Scope,
    verdict: &Verdict,
) -> Event {
    let cx = session.call(action, Role::Auditor, Some(scope));
    session.show_goals_diff(action, &cx).await;
    session.review(&cx, reviews::around_verdict(&cx, scope, verdict.clone())).await
}
