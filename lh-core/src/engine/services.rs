//! Keeps the services that steps declare running until the run ends.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::policy::Action;
use crate::sync::lock;
use crate::{Access, Activity, CallContext, Process, Result, Service, SnapshotId};

const READY_TIMEOUT: Duration = Duration::from_secs(60);
const READY_POLL: Duration = Duration::from_millis(100);
/// How long a service that names no readiness command is given to come up.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const KEPT_OUTPUT_BYTES: usize = 1000;

#[derive(Default)]
pub(super) struct Services {
    running: tokio::sync::Mutex<HashMap<String, Running>>,
}

/// Dropping it aborts its task, which drops the process and so ends it.
struct Running {
    task: JoinSet<()>,
    stop: oneshot::Sender<()>,
    output: Arc<Mutex<Vec<u8>>>,
    /// The files that it started from: the snapshot, and the mark for those that it leaves out.
    files: (Option<SnapshotId>, u64),
}

impl Running {
    async fn end(self) {
        drop(self.stop);
        self.task.join_all().await;
    }
}

impl Services {
    /// Starts each wanted service that is not running, and stops any other.
    ///
    /// A service that does not come up is reported and left to the checks: it may well need the
    /// very step that is about to run.
    pub(super) async fn ensure(&self, cx: &CallContext, action: &Action) {
        // A run's services are only ever replaced, so none is running while none is wanted.
        if !action.services.is_empty() {
            Box::pin(self.reconcile(cx, action)).await;
        }
    }

    async fn reconcile(&self, cx: &CallContext, action: &Action) {
        let wanted = &action.services;
        let mut running = self.running.lock().await;
        running.retain(|command, service| {
            !service.stop.is_closed() && wanted.iter().any(|wanted| wanted.command() == command)
        });
        for service in wanted {
            if running.contains_key(service.command()) {
                continue;
            }
            let trouble = match start(cx, service, action).await {
                Ok(started) => {
                    running
                        .entry(service.command().to_owned())
                        .or_insert(started)
                        .come_up(cx, service)
                        .await
                }
                Err(error) => Some(error.to_string()),
            };
            if let Some(trouble) = trouble {
                cx.report(Activity::Notice(format!(
                    "The service `{}` did not come up: {trouble}",
                    service.command()
                )));
            }
        }
    }

    /// Ends every service. The next call that needs them starts them again.
    pub(super) async fn stop(&self) {
        for (_, service) in self.running.lock().await.drain() {
            service.end().await;
        }
    }

    /// Ends each service whose files have changed since it started. It may still be serving the old
    /// ones, and the goal must be judged on those that are delivered.
    pub(super) async fn stop_outdated(&self, action: &Action) {
        let mut running = self.running.lock().await;
        let now = (action.snapshot.clone(), action.mark);
        let outdated: Vec<_> = running.extract_if(|_, service| service.files != now).collect();
        for (_, service) in outdated {
            service.end().await;
        }
    }
}

async fn start(cx: &CallContext, service: &Service, action: &Action) -> Result<Running> {
    let process =
        cx.environment()?.spawn(cx.shell(service.command()).with_access(Access::ReadWrite)).await?;
    let (stop, stopped) = oneshot::channel();
    let output = Arc::default();
    let mut task = JoinSet::new();
    task.spawn(tend(process, stopped, Arc::clone(&output)));
    Ok(Running { task, stop, output, files: (action.snapshot.clone(), action.mark) })
}

async fn tend(
    mut process: Box<dyn Process>,
    mut stopped: oneshot::Receiver<()>,
    output: Arc<Mutex<Vec<u8>>>,
) {
    let stdout = drain(process.take_stdout(), &output);
    let stderr = drain(process.take_stderr(), &output);
    let life = async {
        tokio::select! {
            _ = process.wait() => {}
            _ = &mut stopped => drop(process.stop().await),
        }
    };
    tokio::join!(stdout, stderr, life);
}

/// Reads a pipe to its end, so that the service never blocks on it, and keeps the last of it.
async fn drain(pipe: Option<Box<dyn AsyncRead + Send + Unpin>>, kept: &Mutex<Vec<u8>>) {
    let Some(mut pipe) = pipe else { return };
    let mut chunk = Vec::with_capacity(8192);
    while pipe.read_buf(&mut chunk).await.is_ok_and(|read| read > 0) {
        let mut kept = lock(kept);
        kept.append(&mut chunk);
        let excess = kept.len().saturating_sub(KEPT_OUTPUT_BYTES);
        kept.drain(..excess);
    }
}

impl Running {
    /// Waits until the service is ready, or says what kept it from that.
    async fn come_up(&mut self, cx: &CallContext, service: &Service) -> Option<String> {
        let ready = async {
            let (Some(probe), Ok(environment)) = (service.ready(), cx.environment()) else {
                return tokio::time::sleep(SETTLING_TIME).await;
            };
            while !environment.run(cx.shell(probe)).await.is_ok_and(|output| output.is_success()) {
                tokio::time::sleep(READY_POLL).await;
            }
        };
        let trouble = tokio::select! {
            () = ready => return None,
            () = self.stop.closed() => "it exited",
            () = tokio::time::sleep(READY_TIMEOUT) => "it was not ready in time",
        };
        Some(format!("{trouble}. {}", String::from_utf8_lossy(&lock(&self.output)).trim()))
    }
}
