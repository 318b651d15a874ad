//! A simulated workspace and environment.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lh_core::*;

pub(crate) type Files = BTreeMap<String, String>;

/// Its commands are `has FILE`, `lacks FILE`, `touch FILE`, `flaky`, `hang`, `true` and `false`.
#[derive(Clone, Default)]
pub(crate) struct World {
    files: Arc<Mutex<Files>>,
    snapshots: Arc<Mutex<HashMap<SnapshotId, Files>>>,
    commands: Arc<Mutex<Vec<String>>>,
}

impl World {
    /// An empty workspace on another machine, which can reach the same snapshots.
    pub(crate) fn elsewhere(&self) -> Self {
        Self { snapshots: self.snapshots.clone(), ..Self::default() }
    }

    pub(crate) fn write(&self, name: &str, content: impl ToString) {
        self.files.lock().unwrap().insert(name.to_owned(), content.to_string());
    }

    pub(crate) fn remove(&self, name: &str) {
        self.files.lock().unwrap().remove(name);
    }

    pub(crate) fn files(&self) -> Files {
        self.files.lock().unwrap().clone()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.files().contains_key(name)
    }

    pub(crate) fn runs_of(&self, command: &str) -> usize {
        self.commands.lock().unwrap().iter().filter(|ran| *ran == command).count()
    }

    pub(crate) fn id(&self) -> SnapshotId {
        BlobId::of(format!("{:?}", self.files()).as_bytes()).as_str().parse().unwrap()
    }

    pub(crate) fn stored(&self, id: &SnapshotId) -> Files {
        self.snapshots.lock().unwrap()[id].clone()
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
        self.snapshots.lock().unwrap().insert(self.id(), self.files());
        Ok(Scan::new(self.id()))
    }

    async fn diff(&self, from: &SnapshotId, to: &SnapshotId) -> Result<Vec<Change>> {
        let (from, to) = (self.stored(from), self.stored(to));
        let names: BTreeSet<&String> = from.keys().chain(to.keys()).collect();
        let kind = |name: &String| match (from.get(name), to.get(name)) {
            (None, _) => Some(ChangeKind::Added),
            (_, None) => Some(ChangeKind::Deleted),
            (old, new) => (old != new).then_some(ChangeKind::Modified),
        };
        Ok(names.into_iter().filter_map(|name| Some(Change::file(name, kind(name)?))).collect())
    }

    async fn patch(&self, _: &SnapshotId, _: &SnapshotId, _: usize) -> Result<String> {
        Ok(String::new())
    }

    async fn restore(&self, request: &RestoreRequest<'_>) -> Result<Vec<LeftOut>> {
        assert_eq!(
            self.stored(request.saved()),
            self.files(),
            "what a restore replaces was saved first"
        );
        let target = self.stored(request.target());
        for change in self.diff(request.saved(), request.target()).await? {
            let name = change.path().to_str().unwrap();
            if request.only().is_none_or(|only| only.contains(&PathBuf::from(name))) {
                target
                    .get(name)
                    .map_or_else(|| self.remove(name), |content| self.write(name, content));
            }
        }
        Ok(Vec::new())
    }
}

#[async_trait]
impl Environment for World {
    async fn run(&self, command: Command) -> Result<Output> {
        let script = command.args()[1].to_str().unwrap();
        self.commands.lock().unwrap().push(script.to_owned());
        let passes = match script.split_once(' ').unwrap_or((script, "")) {
            ("has", name) => self.has(name),
            ("lacks", name) => !self.has(name),
            ("touch", name) => {
                self.write(name, "left by a check");
                true
            }
            ("flaky", _) => self.runs_of("flaky") != 2,
            ("hang", _) => {
                tokio::time::sleep(command.timeout().unwrap()).await;
                return Ok(Output::new(Exit::TimedOut, "", ""));
            }
            (word, _) => word == "true",
        };
        Ok(Output::new(Exit::Code(i32::from(!passes)), format!("output of {script}"), ""))
    }
}
