//! Who may append to a run.
//!
//! Each store keeps one advisory lock, its *pulse*, on a connection of its own, and its leases hold
//! while that does. The server frees the lock when the process dies, or falls silent for too long.
//! Safety rests on the fencing token alone.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lh_core::{Error, ErrorKind, Guard, Lease, Result, RunId};
use tokio::sync::{Notify, RwLock};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Client;

use super::database::{Database, Fallible, RETRY_DELAY, column};

/// A lease that was just dropped elsewhere takes a moment to be freed.
const GRACE: Duration = Duration::from_secs(1);
const GRACE_POLL: Duration = Duration::from_millis(20);

const ACQUIRE: &str = "
    INSERT INTO longhorizon.runs (run, token, owner) VALUES ($1, 1, $2)
    ON CONFLICT (run) DO UPDATE SET token = runs.token + 1, owner = $2
    WHERE runs.owner IS NULL OR runs.owner = $2 OR pg_try_advisory_xact_lock_shared(runs.owner)
    RETURNING token";
const RELEASE: &str = "UPDATE longhorizon.runs SET owner = NULL WHERE run = ANY($1) AND owner = $2";

/// The pulse goes on until this and every lease are dropped.
#[derive(Clone)]
pub(super) struct Leases {
    keeper: Arc<Keeper>,
    _pulse: Arc<JoinSet<()>>,
}

struct Keeper {
    database: Arc<Database>,
    owner: i64,
    silence: Duration,
    runs: Mutex<Runs>,
    /// Keeps a release from overtaking the next grant of its run.
    order: RwLock<()>,
    bell: Notify,
}

#[derive(Default)]
struct Runs {
    held: HashSet<RunId>,
    /// Dropped here, and still ours in the database.
    released: HashSet<RunId>,
}

impl Leases {
    pub(super) async fn start(
        database: Arc<Database>,
        client: Client,
        silence: Duration,
    ) -> Fallible<Self> {
        let owner = RandomState::new().hash_one(std::process::id()).cast_signed();
        let (runs, order, bell) = Default::default();
        let keeper = Arc::new(Keeper { database, owner, silence, runs, order, bell });
        keeper.lock_on(&client).await?;
        let mut pulse = JoinSet::new();
        pulse.spawn(keeper.clone().keep_pulse(client));
        pulse.spawn(keeper.clone().keep_releasing());
        Ok(Self { keeper, _pulse: Arc::new(pulse) })
    }

    pub(super) async fn acquire(&self, run: &RunId) -> Result<Lease> {
        let Keeper { database, owner, order, .. } = &*self.keeper;
        let busy = || {
            let message = format!("run {run} is already running: wait for it to end, or stop it");
            Error::new(ErrorKind::Busy, message)
        };
        if !self.keeper.runs().held.insert(run.clone()) {
            return Err(busy());
        }
        // Made first, so that a dropped call frees whatever it was granted.
        let (held, start) = (Held { leases: self.clone(), run: run.clone() }, Instant::now());
        while start.elapsed() < GRACE {
            let turn = order.read().await;
            if let Some(row) = database.query(ACQUIRE, &[&run.as_str(), owner]).await?.first() {
                let token = column::<i64>(row, 0)?.cast_unsigned();
                return Ok(Lease::new(run.clone(), token, Guard::new(held)));
            }
            drop(turn);
            sleep(GRACE_POLL).await;
        }
        Err(busy())
    }

    /// Tells the database of the leases that were dropped.
    pub(super) async fn release(&self) -> Result<()> {
        self.keeper.release().await
    }
}

impl Keeper {
    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn release(&self) -> Result<()> {
        let _turn = self.order.write().await;
        let free: Vec<RunId> = {
            let runs = self.runs();
            runs.released.difference(&runs.held).cloned().collect()
        };
        if !free.is_empty() {
            let names: Vec<&str> = free.iter().map(RunId::as_str).collect();
            self.database.query(RELEASE, &[&names, &self.owner]).await?;
            self.runs().released.retain(|run| !free.contains(run));
        }
        Ok(())
    }

    async fn keep_releasing(self: Arc<Self>) {
        loop {
            self.bell.notified().await;
            while let Err(error) = self.release().await {
                tracing::warn!(%error, "a lease could not be freed yet");
                sleep(GRACE).await;
            }
        }
    }

    async fn lock_on(&self, client: &Client) -> Fallible<()> {
        let (silence, owner) = (self.silence.as_millis(), self.owner);
        let sql = format!(
            "SET idle_session_timeout = {silence}; SELECT pg_advisory_lock('{owner}'::bigint)"
        );
        Ok(client.batch_execute(&sql).await?)
    }

    async fn keep_pulse(self: Arc<Self>, mut client: Client) {
        loop {
            sleep((self.silence / 4).min(GRACE)).await;
            if !matches!(timeout(self.silence, client.batch_execute("")).await, Ok(Ok(()))) {
                drop(client);
                client = self.reconnect().await;
            }
        }
    }

    async fn reconnect(&self) -> Client {
        loop {
            if let Ok(client) = self.database.connect().await
                && self.lock_on(&client).await.is_ok()
            {
                return client;
            }
            sleep(RETRY_DELAY).await;
        }
    }
}

struct Held {
    leases: Leases,
    run: RunId,
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut runs = self.leases.keeper.runs();
        runs.held.remove(&self.run);
        runs.released.insert(self.run.clone());
        self.leases.keeper.bell.notify_one();
    }
}
