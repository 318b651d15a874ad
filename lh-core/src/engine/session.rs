use std::any::Any;
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::poll_immediate;
use tokio::sync::watch;
use tokio::time::Instant;

use super::harness::Options;
use super::orienting::Bearings;
use super::recorder::Recorder;
use super::services::Services;
use crate::context::{Meter, Publisher, Recent, Rights, RunContext};
use crate::patience::patiently;
use crate::policy::Action;
use crate::policy::authorship::Habits;
use crate::sync::lock;
use crate::{
    CallContext, ContextStore, Environment, Error, ErrorKind, Event, Goal, Guard, PathSet, Picture,
    Result, Role, RunId, Scope, Setup, Sweep, Tenancy,
};

const MAX_ERROR_BYTES: usize = 2000;
const MAX_SWEEP: Duration = Duration::from_mins(5);
/// How soon a clock that stood still is read again, so that a long wait does not spin.
const PAUSED_RECHECK: Duration = Duration::from_secs(1);

/// What one owner holds while it works on a run: the workspace's reservation, and its services.
pub(super) struct Session {
    pub(super) shared: Arc<RunContext>,
    pub(super) services: Services,
    /// An overlay has been in a verifier's way, so verifiers get the real files.
    pub(super) overlay_has_failed: AtomicBool,
    /// What each check, by its command, has been seen to change.
    pub(super) habits: Mutex<HashMap<String, Habits>>,
    pub(super) bearings: OnceLock<Box<Bearings>>,
    pub(super) recorder: Box<Recorder>,
    cancelled: watch::Sender<bool>,
    _reservation: Option<Guard>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Opening<'a> {
    /// Whether a control could subscribe to the session's updates.
    pub(super) is_watched: bool,
    pub(super) parent: Option<&'a RunId>,
}

impl Session {
    pub(super) async fn open(
        store: Arc<dyn ContextStore>,
        options: &Options,
        setup: &Setup,
        goal: &Goal,
        opening: Opening<'_>,
    ) -> Result<Self> {
        let workspace = options.workspace.clone();
        let ignores_case = workspace.as_ref().is_some_and(|workspace| workspace.ignores_case());
        let shared = RunContext {
            run: setup.run.clone(),
            policy: setup.policy,
            is_chinese: goal.is_chinese(),
            folder: workspace.as_ref().map(|workspace| workspace.root().to_owned()),
            protected: PathSet::protecting(goal.protected())?.ignoring_case(ignores_case).into(),
            workspace: workspace.clone(),
            attachments: goal.attachments().to_vec(),
            metadata: goal.metadata.clone(),
            kept: Mutex::default(),
            store,
            environment: options.environment.clone(),
            hooks: options.hooks.clone().into(),
            scribe: options.scribe.clone(),
            meter: Meter::default(),
            updates: opening.is_watched.then(Publisher::default),
            recent: Recent::default(),
        };
        let held = [
            (*shared.protected).clone(),
            PathSet::new(goal.included())?.ignoring_case(ignores_case),
        ];
        let mut tenancy = Tenancy::new(&setup.run, &held);
        if let Some(parent) = opening.parent {
            tenancy = tenancy.with_parent(parent);
        }
        let reservation = match &workspace {
            Some(workspace) => Some(workspace.acquire(&tenancy).await?),
            None => None,
        };
        if let Some(environment) = &shared.environment {
            sweep(&**environment, &Sweep::at_start(&shared.run, shared.folder.as_deref())).await?;
        }
        Ok(Self {
            shared: Arc::new(shared),
            services: Services::default(),
            overlay_has_failed: AtomicBool::new(false),
            habits: Mutex::default(),
            bearings: OnceLock::new(),
            recorder: Box::default(),
            cancelled: watch::Sender::new(false),
            _reservation: reservation,
        })
    }

    /// Cuts short the role call, checks or wait under way, and any later one.
    ///
    /// The action still looks at the workspace and returns its events.
    pub(super) fn cancel(&self) {
        self.cancelled.send_replace(true);
    }

    pub(super) async fn stop_background_work(&self) {
        lock(&self.shared.kept).clear();
        self.services.stop().await;
    }

    /// What a call put on record, with the pictures that it reported.
    pub(super) async fn take_notes(&self, cx: &CallContext) -> Result<Vec<Event>> {
        let (mut events, images) = lock(&cx.trace).take_notes();
        let mut pictures = Vec::new();
        for image in images {
            let blob = Box::pin(self.shared.keep_blob(image.bytes())).await?;
            pictures.push(Picture { blob, media_type: image.media_type().to_owned() });
        }
        events
            .extend((!pictures.is_empty()).then_some(Event::Pictured { role: cx.role, pictures }));
        Ok(events)
    }

    pub(super) fn call(&self, action: &Action, role: Role, scope: Option<Scope>) -> CallContext {
        self.shared.meter.begin_call(action.left);
        CallContext {
            shared: self.shared.clone(),
            role,
            scope,
            round: action.round,
            position: action.id,
            left: action.left,
            escalation: action.escalation,
            protected: self.protected(action),
            approved: action.approved.clone(),
            start: action.start.clone(),
            snapshot: action.snapshot.clone(),
            branch: None,
            trace: Arc::default(),
            rights: Rights::OfRole,
            commands: OnceLock::new(),
        }
    }

    /// The user's protected paths, and those that accepted steps have added.
    pub(super) fn protected(&self, action: &Action) -> Arc<PathSet> {
        if action.locked.is_empty() {
            return self.shared.protected.clone();
        }
        // The user's globs come last, where they win. Each glob was checked when it was given.
        let all = PathSet::protecting(action.locked.iter().chain(self.shared.protected.globs()));
        match all {
            Ok(all) => Arc::new(all.ignoring_case(self.shared.protected.ignores_case())),
            Err(_) => self.shared.protected.clone(),
        }
    }

    /// Runs plugin code so that a panic, a hang or a stop becomes an error like any other.
    ///
    /// The call is dropped on return, which ends its commands. Unboxed, it would take its room twice.
    pub(super) async fn contain<T>(
        &self,
        cx: &CallContext,
        limit: Duration,
        call: Pin<Box<impl Future<Output = Result<T>>>>,
    ) -> Result<T> {
        let mut call = catching(call);
        let result = match poll_immediate(&mut call).await {
            Some(result) => result,
            None => tokio::select! {
                biased;
                result = call => result,
                error = Box::pin(self.interruption(cx, limit)) => Err(error),
            },
        };
        result.map_err(|error| error.shortened(MAX_ERROR_BYTES))
    }

    /// As [`contain`](Self::contain), for a call whose answer counts only if it comes in time. A
    /// plugin that blocks its thread cannot be cut short, and may answer long after.
    pub(super) async fn contain_strictly<T>(
        &self,
        cx: &CallContext,
        limit: Duration,
        call: Pin<Box<impl Future<Output = Result<T>>>>,
    ) -> Result<T> {
        let started = Instant::now();
        let (waited_before, _) = self.shared.meter.paused();
        let answer = self.contain(cx, limit, call).await?;
        let (waited, _) = self.shared.meter.paused();
        if started.elapsed().saturating_sub(waited - waited_before) > limit {
            return Err(timed_out(cx, limit));
        }
        Ok(answer)
    }

    /// What a review comes to, unless a stop or the run's deadline cuts it short.
    pub(super) fn review(
        &self,
        cx: &CallContext,
        review: impl Future<Output = Event>,
    ) -> impl Future<Output = Event> {
        let contained = self.contain(cx, Duration::MAX, Box::pin(review.map(Ok)));
        contained.map(|event| event.unwrap_or(Event::Abandoned))
    }

    async fn interruption(&self, cx: &CallContext, limit: Duration) -> Error {
        let mut cancelled = self.cancelled.subscribe();
        tokio::select! {
            biased;
            _ = cancelled.wait_for(|cancelled| *cancelled) => Error::new(ErrorKind::Cancelled, "the run was stopped"),
            error = self.deadline(cx, limit) => error,
        }
    }

    /// Ends when the call has used its own time or the run's. Waits for a provider stop the clocks.
    async fn deadline(&self, cx: &CallContext, limit: Duration) -> Error {
        let started = Instant::now();
        let (waited_before, excused_before) = self.shared.meter.paused();
        loop {
            let (waited, excused) = self.shared.meter.paused();
            let of_run = cx
                .left
                .time()
                .saturating_sub(started.elapsed().saturating_sub(excused - excused_before));
            let of_call =
                limit.saturating_sub(started.elapsed().saturating_sub(waited - waited_before));
            if of_run.is_zero() {
                return Error::new(ErrorKind::Exhausted, "the time budget is spent");
            }
            if of_call.is_zero() {
                return timed_out(cx, limit);
            }
            let shortest =
                if self.shared.meter.is_paused() { PAUSED_RECHECK } else { Duration::ZERO };
            tokio::time::sleep(of_run.min(of_call).max(shortest)).await;
        }
    }
}

/// Waits until nothing is left of a run's commands.
pub(super) async fn sweep(environment: &dyn Environment, sweep: &Sweep<'_>) -> Result<()> {
    let sweeping = patiently(|| environment.sweep(sweep));
    Box::pin(tokio::time::timeout(MAX_SWEEP, sweeping)).await.unwrap_or_else(|_| {
        Err(Error::new(
            ErrorKind::Timeout,
            "the environment did not finish ending the run's commands",
        ))
    })
}

fn timed_out(cx: &CallContext, limit: Duration) -> Error {
    let last = lock(&cx.trace).last_event().map(|event| format!("; its last event was: {event}"));
    let limit = humantime::format_duration(limit);
    let why = format!("it timed out after {limit}{}", last.unwrap_or_default());
    Error::new(ErrorKind::Timeout, why)
}

pub(super) fn catching<T>(
    call: impl Future<Output = Result<T>> + Unpin,
) -> impl Future<Output = Result<T>> + Unpin {
    AssertUnwindSafe(call).catch_unwind().map(|outcome| outcome.map_err(panicked)?)
}

fn panicked(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    Error::new(ErrorKind::Panic, format!("a plugin panicked: {text}"))
}
