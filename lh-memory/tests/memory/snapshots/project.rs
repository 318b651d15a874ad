//! A temporary workspace with a run that holds it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use lh_core::{
    Guard, PathSet, RestoreRequest, RunId, Scan, ScanRequest, SnapshotId, Tenancy, Workspace,
};
use lh_memory::snapshots::{Directory, SnapshotStore};
use tempfile::TempDir;

pub(super) const NOTHING: [&str; 0] = [];
pub(super) const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
/// The size cap of a [`Project`].
pub(super) const CAP: usize = 2_000_000;

/// The workspace is `repo/app` in a temporary folder, and the store is `store`.
pub(super) struct Project {
    pub(super) guard: Option<Guard>,
    pub(super) workspace: Directory,
    pub(super) top: TempDir,
}

impl Project {
    pub(super) async fn with(files: &[(&str, &str)]) -> Self {
        Self::holding(&[], files).await
    }

    pub(super) async fn holding(globs: &[&str], files: &[(&str, &str)]) -> Self {
        Self::holding_set(set(globs), files).await
    }

    pub(super) async fn holding_set(held: PathSet, files: &[(&str, &str)]) -> Self {
        let top = TempDir::new().unwrap();
        fs::create_dir_all(top.path().join("repo/app")).unwrap();
        let workspace = open(top.path());
        let guard = workspace.acquire(&Tenancy::new(&run("first"), &[held])).await.unwrap();
        let project = Self { guard: Some(guard), workspace, top };
        project.write_all(files);
        project
    }

    /// Lets go, and takes the workspace again with nothing in memory.
    pub(super) async fn reopen(&mut self, tenancy: Tenancy<'_>) {
        self.guard = None;
        self.workspace = open(self.top.path());
        self.guard = Some(self.workspace.acquire(&tenancy).await.unwrap());
    }

    pub(super) async fn resume(&mut self) {
        self.reopen(Tenancy::new(&run("first"), &[])).await;
    }

    pub(super) fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace.root().join(path)
    }

    pub(super) fn store(&self) -> PathBuf {
        self.top.path().join("store")
    }

    pub(super) fn snapshots(&self) -> SnapshotStore {
        SnapshotStore::open(self.store()).unwrap()
    }

    /// The size of the store's objects.
    pub(super) fn stored_bytes(&self) -> u64 {
        let list = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let objects = list(self.store().join("objects")).flat_map(list);
        objects.map(|object| object.metadata().unwrap().len()).sum()
    }

    /// What a snapshot holds, by way of a scratch copy.
    pub(super) async fn exported(&self, snapshot: &SnapshotId) -> lh_core::Result<Contents> {
        let copy = TempDir::new().unwrap();
        self.snapshots().export(snapshot, &copy).await.map(|()| contents(copy.path()))
    }

    pub(super) fn object(&self, content: &str) -> PathBuf {
        let hex = blake3::hash(content.as_bytes()).to_hex();
        self.store().join("objects").join(&hex[..2]).join(&hex[2..])
    }

    pub(super) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(super) fn write_all(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, content)| self.write(path, content));
    }

    pub(super) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(super) fn remove(&self, path: &str) {
        let path = self.path(path);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    pub(super) fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    pub(super) fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
    }

    /// Runs real git in a folder of the workspace, and returns what it prints.
    pub(super) fn git(&self, folder: &str, args: &[&str]) -> String {
        let output = Command::new("git")
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.top.path())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"])
            .args(args)
            .current_dir(self.path(folder))
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes a repository that takes no ignore rules from whoever runs the tests.
    pub(super) fn init(&self, folder: &str) {
        fs::create_dir_all(self.path(folder)).unwrap();
        self.git(folder, &["init", "--quiet"]);
        let excludes = self.top.path().join("excludes");
        self.git(folder, &["config", "core.excludesFile", excludes.to_str().unwrap()]);
        self.git(folder, &["config", "core.ignoreCase", "false"]);
    }

    /// The files that a snapshot taken now holds.
    pub(super) async fn held_files(&self) -> Vec<String> {
        let held = self.exported(&self.save().await).await.unwrap();
        let files = held.into_iter().filter(|(_, (mode, _))| mode & 0o170000 != 0o040000);
        let mut names: Vec<_> = files.map(|(path, _)| path.display().to_string()).collect();
        names.sort();
        names
    }

    pub(super) fn contents(&self) -> Contents {
        contents(self.workspace.root())
    }

    pub(super) async fn scan(&self) -> Scan {
        self.workspace.snapshot(&ScanRequest::default()).await.unwrap()
    }

    pub(super) async fn save(&self) -> SnapshotId {
        self.scan().await.snapshot().clone()
    }

    pub(super) async fn newly_left_out(&self) -> Vec<String> {
        shown(self.scan().await.left_out())
    }

    pub(super) async fn changes_since(&self, from: &SnapshotId) -> Vec<String> {
        shown(&self.workspace.diff(from, &self.save().await).await.unwrap())
    }

    pub(super) async fn restore(&self, saved: &SnapshotId, target: &SnapshotId) -> Vec<String> {
        shown(&self.workspace.restore(&RestoreRequest::new(saved, target)).await.unwrap())
    }

    /// Saves and restores, and returns what had to stay.
    pub(super) async fn roll_back(&self, target: &SnapshotId) -> Vec<String> {
        self.restore(&self.save().await, target).await
    }
}

pub(super) fn open(top: &Path) -> Directory {
    let workspace = Directory::open(top.join("repo/app"), top.join("store")).unwrap();
    workspace.with_max_file_bytes(CAP as u64)
}

pub(super) fn run(name: &str) -> RunId {
    name.parse().unwrap()
}

pub(super) fn set(globs: &[&str]) -> PathSet {
    PathSet::new(globs).unwrap()
}

pub(super) fn shown(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

/// Each path's type and mode, with its bytes or its link's target.
pub(super) type Contents = BTreeMap<PathBuf, (u32, String)>;

/// Reads a folder without the code under test.
pub(super) fn contents(root: &Path) -> Contents {
    let mut all = Contents::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let status = path.symlink_metadata().unwrap();
            let content = if status.is_file() {
                fs::read(&path).unwrap().escape_ascii().to_string()
            } else {
                path.read_link().map(|target| format!("{target:?}")).unwrap_or_default()
            };
            all.insert(path.strip_prefix(root).unwrap().to_owned(), (status.mode(), content));
            folders.extend(status.is_dir().then_some(path));
        }
    }
    all
}

/// Waits until files written so far are old enough for a scan to trust their status.
pub(super) fn let_files_settle() {
    std::thread::sleep(std::time::Duration::from_millis(150));
}
