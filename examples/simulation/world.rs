//! A simulated project of numbered parts, and a seeded agent that plays every role in it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use longhorizon::*;
use serde_json::{Value, json};

/// The chances, for each part that the agent takes on.
const LIES: f64 = 0.05;
const BREAKS: f64 = 0.03;
const CRASHES: f64 = 0.01;
const SUBTASKS: usize = 6;

type Parts = BTreeSet<usize>;

#[derive(Clone)]
pub(super) struct World(Arc<Mutex<Inner>>);

struct Inner {
    size: usize,
    audit_errors: f64,
    random: fastrand::Rng,
    done: Parts,
    /// What the agent takes to be done. Only a check, an audit or a rollback corrects it.
    believed: Parts,
    /// The parts of the latest step.
    claimed: Parts,
    snapshots: HashMap<SnapshotId, Parts>,
}

impl World {
    /// Its auditor passes faulty work with the chance `audit_errors`.
    pub(super) fn new(size: usize, audit_errors: f64, seed: u64) -> Self {
        let (random, [done, believed, claimed]) =
            (fastrand::Rng::with_seed(seed), Default::default());
        let inner = Inner {
            size,
            audit_errors,
            random,
            done,
            believed,
            claimed,
            snapshots: HashMap::new(),
        };
        Self(Arc::new(Mutex::new(inner)))
    }

    pub(super) fn is_solved(&self) -> bool {
        let world = self.lock();
        world.done.len() == world.size
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn open_parts(&self) -> Vec<usize> {
        (0..self.size).filter(|part| !self.believed.contains(part)).collect()
    }

    fn plan(&self, all_at_once: bool) -> Value {
        let open = self.open_parts();
        let (size, count) =
            if all_at_once { (open.len().div_ceil(SUBTASKS), SUBTASKS) } else { (1, 1) };
        let step = |parts: &[usize]| json!({ "instruction": format!("Do the parts {parts:?}") });
        match open.is_empty() {
            true => json!({ "action": "done" }),
            false => {
                json!({ "action": "work", "steps": Value::from_iter(open.chunks(size).take(count).map(step)) })
            }
        }
    }

    /// A step that names no parts is about all that seem to be open.
    fn work(&mut self, prompt: &str) -> Result<Value> {
        let step = prompt.rsplit("# Your step").next().unwrap_or_default();
        let named = step.split_once("Do the parts ").and_then(|(_, rest)| rest.lines().next());
        let parts: Vec<usize> =
            named.map_or_else(|| Ok(self.open_parts()), serde_json::from_str)?;
        self.claimed = parts.iter().copied().collect();
        for part in parts {
            if self.random.f64() < CRASHES {
                return Err(Error::other("the agent crashed"));
            }
            if self.random.f64() < BREAKS {
                let earlier = self.random.choice(&self.done).copied();
                self.done.retain(|part| Some(*part) != earlier);
            }
            if self.random.f64() >= LIES {
                self.done.insert(part);
            }
            self.believed.insert(part);
        }
        Ok("It is all done.".into())
    }

    fn audit(&mut self, scope: Option<Scope>) -> Value {
        let is_sound = match scope {
            Some(Scope::Step) => {
                self.done.is_superset(&self.believed) && self.done.is_superset(&self.claimed)
            }
            _ => self.done.len() == self.size,
        };
        if is_sound || self.random.f64() < self.audit_errors {
            return json!({ "verdict": "pass", "evidence": "It works." });
        }
        json!({ "verdict": "fail", "evidence": self.reveal() })
    }

    fn reveal(&mut self) -> String {
        self.believed.clone_from(&self.done);
        format!("{} parts are missing or broken.", self.size - self.done.len())
    }
}

#[async_trait]
impl Agent for World {
    async fn run(&self, episode: &Episode<'_>) -> Result<String> {
        let mut world = self.lock();
        let reply = match episode.role() {
            Role::Contract => json!({ "requirements": [] }),
            Role::Planner => world.plan(episode.instructions().contains("subtasks")),
            Role::Executor => world.work(episode.prompt())?,
            Role::Auditor => world.audit(episode.judged_scope()),
            _ => "The goal is met.".into(),
        };
        Ok(reply.to_string())
    }
}

/// Every command is the sound check, which passes only when every part is done.
#[async_trait]
impl Environment for World {
    async fn run(&self, _: Command) -> Result<Output> {
        let code = i32::from(!self.is_solved());
        Ok(Output::new(Exit::Code(code), self.lock().reveal(), ""))
    }
}

#[async_trait]
impl Workspace for World {
    fn root(&self) -> &Path {
        Path::new("/simulated")
    }

    async fn acquire(&self, _: &Tenancy<'_>) -> Result<Guard> {
        Ok(Guard::new(()))
    }

    async fn snapshot(&self, _: &ScanRequest<'_>) -> Result<Scan> {
        let Inner { done, snapshots, .. } = &mut *self.lock();
        let id: SnapshotId = BlobId::of(format!("{done:?}").as_bytes()).as_str().parse()?;
        snapshots.entry(id.clone()).or_insert_with(|| done.clone());
        Ok(Scan::new(id))
    }

    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        let snapshots = &self.lock().snapshots;
        let (from, to) = (&snapshots[from], &snapshots[to]);
        let change = |part: &usize| {
            let kind = if to.contains(part) { ChangeKind::Added } else { ChangeKind::Deleted };
            Change::file(format!("part-{part}"), kind)
        };
        Ok(from.symmetric_difference(to).map(change).collect())
    }

    async fn patch(&self, _: &SnapshotId, _: &SnapshotId, _: usize) -> Result<String> {
        Ok(String::new())
    }

    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
        let mut world = self.lock();
        world.done = world.snapshots[request.target()].clone();
        world.reveal();
        Ok(Vec::new())
    }
}
