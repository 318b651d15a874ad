//! The connection to Temporal, and the ways to give it a run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use lh_core::{
    ContextStore, Driver, Error, ErrorKind, Executor, Goal, Harness, Planner, Result, Resume,
    RunId, State, Verifier,
};
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, TlsOptions, Url,
    WorkflowIdConflictPolicy, WorkflowSignalOptions, WorkflowStartOptions,
};

use crate::RemoteRun;
use crate::workflow::{Course, RunWorkflow};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Says how to reach a [`Fleet`].
#[derive(Clone)]
#[must_use]
pub struct FleetBuilder {
    address: String,
    namespace: String,
    queue: String,
    api_key: Option<String>,
    silence: Duration,
    steps_per_history: u32,
}

impl FleetBuilder {
    /// Sets Temporal's namespace. The default is `default`.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    /// Sets the task queue that the fleet's workers share. The default is `longhorizon`.
    pub fn queue(self, queue: impl Into<String>) -> Self {
        Self { queue: queue.into(), ..self }
    }

    /// Sets the key that the server asks for.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Sets how long this worker may be silent before its runs move: at least a second, and by default
    /// 30. The store must let go of a silent worker's leases about as soon.
    pub fn silence(self, silence: Duration) -> Self {
        Self { silence: silence.max(Duration::from_secs(1)), ..self }
    }

    /// Sets how many steps a workflow takes before it continues as new. The default is 200.
    pub fn steps_per_history(self, steps: u32) -> Self {
        Self { steps_per_history: steps.max(1), ..self }
    }

    /// Connects. `store` holds the fleet's ledgers, and every worker must reach it.
    ///
    /// # Errors
    /// If the address is malformed or the server cannot be reached.
    pub async fn connect(self, store: impl ContextStore + 'static) -> Result<Fleet> {
        let Self { address, namespace, queue, api_key, silence, steps_per_history } = self;
        let url = parse(&address)?;
        let tls = (url.scheme() == "https").then(TlsOptions::default);
        let options = ConnectionOptions::new(url).maybe_tls_options(tls).maybe_api_key(api_key);
        let unreachable = |why: String| {
            Error::new(
                ErrorKind::Unreachable,
                format!("Temporal at {address} cannot be reached: {why}"),
            )
        };
        let connection =
            tokio::time::timeout(CONNECT_TIMEOUT, Connection::connect(options.build()))
                .await
                .map_err(|_| unreachable("it did not answer in time".to_owned()))?
                .map_err(|error| match root_cause(&error) {
                    // The SDK dumps the whole gRPC status.
                    cause if cause.contains("code: Unknown") => {
                        unreachable("something else answers there".to_owned())
                    }
                    cause => unreachable(cause),
                })?;
        let client =
            Client::new(connection, ClientOptions::new(namespace).build()).map_err(refused)?;
        Ok(Fleet { client, store: Arc::new(store), queue, silence, steps_per_history })
    }
}

/// A password has no place in the address, so one that may hold any is refused and never shown.
fn parse(address: &str) -> Result<Url> {
    let whole =
        if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.path() == "/"
            && !address.contains(['@', '?', '#'])
    };
    Url::parse(&whole).ok().filter(is_plain).ok_or_else(|| {
        Error::invalid(
            "Temporal's address is not valid: write HOST:PORT, or https://HOST:PORT for TLS",
        )
    })
}

/// The workers behind one Temporal task queue, and the store that they share. Clones are cheap.
#[derive(Clone)]
pub struct Fleet {
    pub(crate) client: Client,
    pub(crate) store: Arc<dyn ContextStore>,
    pub(crate) queue: String,
    pub(crate) silence: Duration,
    steps_per_history: u32,
}

impl Fleet {
    /// A fleet whose Temporal server is at `HOST:PORT`, or at `https://HOST:PORT` for TLS.
    pub fn builder(address: impl Into<String>) -> FleetBuilder {
        FleetBuilder {
            address: address.into(),
            namespace: "default".to_owned(),
            queue: "longhorizon".to_owned(),
            api_key: None,
            silence: Duration::from_secs(30),
            steps_per_history: 200,
        }
    }

    /// Gives a goal to the fleet. `harness` writes the run's setup and takes its first snapshot, and
    /// calls no role.
    ///
    /// # Errors
    /// As for [`Harness::start`], and if Temporal refuses. The run can then be resumed.
    pub async fn start<P, E, V, S>(
        &self,
        harness: &Harness<P, E, V, S>,
        goal: impl Into<Goal>,
    ) -> Result<RemoteRun>
    where
        P: Planner + 'static,
        E: Executor + 'static,
        V: Verifier + 'static,
        S: ContextStore + 'static,
    {
        self.submit(harness.open(goal).await?, None).await
    }

    /// Gives the fleet a run that is not running, with any edits in `harness`'s workspace.
    ///
    /// # Errors
    /// As for [`Harness::resume`], and if Temporal refuses.
    pub async fn resume<P, E, V, S>(
        &self,
        harness: &Harness<P, E, V, S>,
        resume: impl Into<Resume>,
    ) -> Result<RemoteRun>
    where
        P: Planner + 'static,
        E: Executor + 'static,
        V: Verifier + 'static,
        S: ContextStore + 'static,
    {
        let resume = resume.into();
        let before = State::load(&*self.store, resume.run()).await?;
        self.submit(harness.reopen(resume).await?, Some(before)).await
    }

    /// A run that the fleet has already, to follow from now on.
    ///
    /// # Errors
    /// If the store has no such run.
    pub async fn attach(&self, run: &RunId) -> Result<RemoteRun> {
        let next = self.store.entry(run).await?.last()?.position() + 1;
        Ok(RemoteRun::new(self.clone(), run.clone(), next))
    }

    async fn submit<P: Planner, E: Executor, V: Verifier, S: ContextStore>(
        &self,
        driver: Driver<P, E, V, S>,
        before: Option<State>,
    ) -> Result<RemoteRun> {
        let run = driver.state().setup().run().clone();
        driver.hand_over(&self.queue).await?;
        let course = Course::new(run.clone(), self.silence, self.steps_per_history);
        // A workflow that is still open is woken, unless it waits on another queue.
        let if_open = match before.as_ref().and_then(State::handed_to) == Some(&self.queue) {
            true => WorkflowIdConflictPolicy::UseExisting,
            false => WorkflowIdConflictPolicy::TerminateExisting,
        };
        let options = WorkflowStartOptions::new(self.queue.clone(), workflow_id(&run));
        let options = options.id_conflict_policy(if_open).build();
        let start = self.client.signal_with_start_workflow(
            RunWorkflow::run,
            course,
            RunWorkflow::mail,
            (),
            options,
        );
        start
            .await
            .map_err(|error| refused(error).context(format_args!("run {run} did not start")))?;
        Ok(RemoteRun::new(self.clone(), run, before.map_or(0, |state| state.position())))
    }

    /// Wakes the run's workflow, if it has one.
    pub(crate) async fn signal(&self, run: &RunId) -> Result<()> {
        let workflow = self.client.get_workflow_handle::<RunWorkflow>(workflow_id(run));
        match workflow.signal(RunWorkflow::mail, (), WorkflowSignalOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(refused(error)),
        }
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fleet").field("queue", &self.queue).finish_non_exhaustive()
    }
}

pub(crate) fn workflow_id(run: &RunId) -> String {
    format!("longhorizon-{run}")
}

pub(crate) fn refused(error: impl std::error::Error) -> Error {
    Error::other(format!("Temporal: {}", root_cause(&error)))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
