//! Ticks the plan, makes commits, moves the git branch, and tells the notifier.

use std::time::Duration;

use super::harness::Options;
use super::session::catching;
use super::{Ledger, Report, Session};
use crate::policy::{self, Action, Work};
use crate::{
    Activity, Actor, CommitContext, Committer, Error, ErrorKind, Event, Result, Role, State,
    excerpt,
};

const NOTIFYING_TIME: Duration = Duration::from_mins(1);
const MAX_EVIDENCE_BYTES: usize = 4000;

/// Does a tick, a commit, a move or a try-out.
///
/// A stop lets the first three finish, as it does a snapshot: they keep what has already passed.
pub(super) async fn perform(
    options: &Options,
    session: &Session,
    action: &Action,
    events: &mut Vec<Event>,
) -> Result<()> {
    let call = session.call(action, Role::Executor, None);
    match &action.work {
        Work::Tick { done, undone, is_surveyed } => {
            let ticker = options.ticker.as_ref().ok_or_else(|| missing("ticker"))?;
            let failure = ticker.tick(done, undone).await.err().map(|error| error.to_string());
            let file =
                call.folder().ok().and_then(|folder| ticker.file().strip_prefix(folder).ok());
            let mut observation = None;
            let mut of_outsider = None;
            if let Some(file) = file
                && let Some(look) = session.look(action).await?
            {
                if look.is_only_of(file) {
                    observation = Some(look.into_observation());
                } else if *is_surveyed {
                    // Otherwise the survey is still to come, and finds the same.
                    of_outsider = look.event(Actor::Outsider);
                }
            }
            events.push(Event::Ticked { observation, failure });
            events.extend(of_outsider);
        }
        Work::Commit(order, checkpoint) => {
            let cx = CommitContext { call: &call, order };
            events.push(Event::Committed {
                commit: committer(options)?.commit(&cx, checkpoint).await?,
            });
        }
        Work::MoveBranch(to) => {
            let refusal = committer(options)?.move_branch(&call, to).await?;
            events.push(Event::BranchMoved { refusal, moved_head: to.moves_head() });
        }
        Work::TryOut(order) => {
            let cx = CommitContext { call: &call, order };
            let snapshot = action.snapshot.as_ref().ok_or_else(|| missing("workspace"))?;
            let trying = committer(options)?.try_out(&cx, snapshot, &order.checks);
            match session.contain(&call, Duration::MAX, Box::pin(trying)).await {
                Ok(verdict) => {
                    let evidence = excerpt(verdict.evidence(), MAX_EVIDENCE_BYTES).into_owned();
                    events.push(Event::TriedOut { verdict: verdict.with_evidence(&evidence) });
                }
                Err(error)
                    if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Exhausted) =>
                {
                    events.push(Event::Abandoned);
                }
                Err(error) => return Err(error),
            }
            if let Some(look) = session.look(action).await? {
                let author = look.author(session.confines());
                events.extend(look.event(author));
            }
        }
        _ => {}
    }
    Ok(())
}

/// Brings the git branch to where a restore or a fork has taken the run.
pub(super) async fn follow_restore(
    options: &Options,
    ledger: &mut Ledger,
    session: &Session,
) -> Result<()> {
    while let Some(work @ (Work::Tick { .. } | Work::MoveBranch(_))) =
        policy::deliver(ledger.state())
    {
        let has_part = match work {
            Work::Tick { .. } => options.ticker.is_some(),
            _ => options.committer.is_some(),
        };
        // The next resume does it then.
        if !has_part {
            break;
        }
        let action = Action::new(ledger.state(), work);
        ledger.begin(&action).await?;
        let mut events = Vec::new();
        perform(options, session, &action, &mut events).await?;
        ledger.finish(&action, events)?;
    }
    Ok(())
}

/// Tells the notifier, if there is one, how the run has ended.
pub(super) async fn notify(options: &Options, session: &Session, report: &Report, state: &State) {
    let Some(notifier) = &options.notifier else { return };
    let notifying = tokio::time::timeout(NOTIFYING_TIME, catching(notifier.notify(report, state)));
    let outcome = notifying.await.unwrap_or_else(|_| Err(Error::other("it took over a minute")));
    if let Err(error) = outcome {
        let action = Action::new(state, Work::Survey { after_audit: false });
        let notice = Activity::Notice(format!("warning: the notification failed: {error}"));
        session.call(&action, Role::Reply, None).report(notice);
    }
}

fn committer(options: &Options) -> Result<&dyn Committer> {
    options.committer.as_deref().ok_or_else(|| missing("committer"))
}

fn missing(part: &str) -> Error {
    Error::invalid(format!("this harness has no {part}"))
}
