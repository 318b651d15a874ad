//! A simulated workspace that can be copied, and whose command `score` prints its file `score`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lh_core::*;

use crate::support::{Cast, Engine};
use crate::world::World;

/// Turns a true score into a measured one.
type Instrument = dyn FnMut(f64) -> f64 + Send;

#[derive(Clone)]
pub(crate) struct Lab {
    world: World,
    root: PathBuf,
    can_copy: bool,
    copies: Arc<Mutex<HashMap<PathBuf, World>>>,
    instrument: Arc<Mutex<Box<Instrument>>>,
    /// The true score behind each measurement.
    pub(crate) measured: Arc<Mutex<Vec<String>>>,
}

impl Lab {
    /// A lab whose start scores 100.
    pub(crate) fn new(cast: &Cast) -> Self {
        cast.world.write("score", 100);
        Self {
            world: cast.world.clone(),
            root: cast.world.root().to_owned(),
            can_copy: true,
            copies: Arc::default(),
            instrument: Arc::new(Mutex::new(Box::new(|score| score))),
            measured: Arc::default(),
        }
    }

    pub(crate) fn measuring_with(
        self,
        instrument: impl FnMut(f64) -> f64 + Send + 'static,
    ) -> Self {
        Self { instrument: Arc::new(Mutex::new(Box::new(instrument))), ..self }
    }

    pub(crate) fn without_copies(self) -> Self {
        Self { can_copy: false, ..self }
    }

    pub(crate) fn builder(&self, cast: &Cast) -> HarnessBuilder<Cast, Cast, Cast> {
        cast.without_files().workspace(self.clone()).environment(self.clone())
    }

    pub(crate) fn engine(&self, cast: &Cast) -> Engine {
        self.builder(cast).build()
    }
}

#[async_trait]
impl Workspace for Lab {
    fn root(&self) -> &Path {
        &self.root
    }

    async fn acquire(&self, tenancy: &Tenancy<'_>) -> Result<Guard> {
        self.world.acquire(tenancy).await
    }

    async fn snapshot(&self, request: &ScanRequest<'_>) -> Result<Scan> {
        self.world.snapshot(request).await
    }

    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        self.world.diff(from, to).await
    }

    async fn patch(&self, _: &SnapshotId, _: &SnapshotId, _: usize) -> Result<String> {
        Ok(String::new())
    }

    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
        self.world.restore(request).await
    }

    async fn branch(&self, from: &SnapshotId) -> Result<Box<dyn Workspace>> {
        if !self.can_copy {
            return Err(Error::invalid("this workspace cannot be copied"));
        }
        let world = self.world.elsewhere();
        self.world.stored(from).iter().for_each(|(name, content)| world.write(name, content));
        let mut copies = self.copies.lock().unwrap();
        let root = PathBuf::from(format!("/copy-{}", copies.len()));
        copies.insert(root.clone(), world.clone());
        Ok(Box::new(Self { world, root, ..self.clone() }))
    }
}

#[async_trait]
impl Environment for Lab {
    async fn run(&self, command: Command) -> Result<Output> {
        if command.args()[1] != "score" {
            return self.world.run(command).await;
        }
        let copy = self.copies.lock().unwrap().get(command.folder().unwrap()).cloned();
        let Some(text) = copy.as_ref().unwrap_or(&self.world).files().remove("score") else {
            return Ok(Output::new(Exit::Code(1), "7", "no such file"));
        };
        self.measured.lock().unwrap().push(text.clone());
        let printed =
            text.parse().map_or(text, |it| self.instrument.lock().unwrap()(it).to_string());
        Ok(Output::new(Exit::Code(0), printed, ""))
    }
}

pub(crate) fn lower(patience: u32) -> Objective {
    Objective::minimize().measured_by("score").with_patience(patience)
}

/// A cast whose executor leaves these scores in turn, and the last one from then on.
pub(crate) fn scoring(scores: &'static [&'static str]) -> Cast {
    Cast::new().plans(|_, _| Ok(Decision::step("try"))).executes(|cx, world| {
        world.write("score", scores.get(cx.round() as usize - 1).or(scores.last()).unwrap());
        world.write("round", cx.round());
        Ok(Claim::new("It is faster."))
    })
}
