//! Reads and checks a suite.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::{Error, Goal, Result, read_text};

const MAX_SCRIPT_BYTES: usize = 4 << 20;
const KNOWN_NAMES: [&str; 2] = ["check.sh", "workspace"];

/// A folder of task folders.
#[derive(Clone, Debug)]
pub struct Suite {
    folder: PathBuf,
    tasks: Vec<SuiteTask>,
    /// Where each task and each of its entries really is.
    linked: Vec<PathBuf>,
}

/// A folder with `goal.md` and `grade.sh`, and perhaps `workspace/` and `check.sh`.
#[derive(Clone, Debug)]
pub struct SuiteTask {
    name: String,
    pub(super) folder: PathBuf,
    goal: String,
    pub(super) check: Option<Script>,
    pub(super) grader: Script,
    /// Of all its files, so that results never outlive a change to them.
    pub(super) digest: blake3::Hash,
}

#[derive(Clone, Debug)]
pub(super) struct Script {
    pub(super) path: PathBuf,
    pub(super) interpreter: String,
}

impl Suite {
    /// Reads every folder in `folder` whose name does not start with a dot, as a task.
    ///
    /// # Errors
    /// Naming the task and its fault.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let named = |error: Error| Error::invalid(format!("suite {}: {error}", folder.display()));
        let folder = folder.canonicalize().map_err(|error| named(error.into()))?;
        if folder.join("goal.md").exists() {
            return Err(named(Error::invalid("this is one task: name the folder above it")));
        }
        let mut tasks = Vec::new();
        for path in entries(&folder).map_err(named)? {
            let name = path.file_name().unwrap_or_default().display().to_string();
            if (path.is_dir() || path.is_symlink()) && !name.starts_with('.') {
                let task = SuiteTask::read(name.clone(), &path);
                tasks.push(task.map_err(|it| Error::invalid(format!("task `{name}`: {it}")))?);
            }
        }
        if tasks.is_empty() {
            return Err(named(Error::invalid("it has no task folders")));
        }
        let mut linked = Vec::new();
        for task in &tasks {
            let own = entries(&task.folder)?.into_iter().filter(|it| !it.ends_with("workspace"));
            linked.extend(own.flat_map(|it| it.canonicalize()).chain([task.folder.clone()]));
        }
        Ok(Self { folder, tasks, linked })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its tasks, in the order of their names.
    pub fn tasks(&self) -> &[SuiteTask] {
        &self.tasks
    }

    /// The suite with only some of its tasks. The others' files stay hidden too.
    #[must_use]
    pub fn only(&self, mut keep: impl FnMut(&SuiteTask) -> bool) -> Self {
        let tasks = self.tasks.iter().filter(|task| keep(task)).cloned().collect();
        Self { tasks, ..self.clone() }
    }

    /// Every place that holds a grader: the suite, what its links lead to, and git's history.
    pub(crate) fn secrets(&self) -> Vec<PathBuf> {
        let linked = self.linked.iter().filter(|it| !it.starts_with(&self.folder));
        let places: Vec<&PathBuf> = linked.chain([&self.folder]).collect();
        let histories = places.iter().flat_map(|it| it.ancestors()).filter_map(git_history);
        BTreeSet::from_iter(histories.chain(places.iter().copied().cloned())).into_iter().collect()
    }
}

/// A worktree's `.git` is a file that names a folder in its repository's `.git/worktrees`.
fn git_history(folder: &Path) -> Option<PathBuf> {
    let git = folder.join(".git");
    let Ok(pointer) = fs::read_to_string(&git) else { return git.canonicalize().ok() };
    let own = folder.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(own.join("commondir")).unwrap_or_default();
    own.join(common.trim()).canonicalize().ok()
}

impl SuiteTask {
    fn read(name: String, folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize()?;
        let has = |name: &str| folder.join(name).symlink_metadata().is_ok();
        if let Some(missing) = ["goal.md", "grade.sh"].into_iter().find(|name| !has(name)) {
            return Err(Error::invalid(format!("it has no {missing}")));
        }
        for path in entries(&folder)? {
            let found = path.file_name().unwrap_or_default().display().to_string();
            let is_near = |known: &&str| strsim::osa_distance(known, &found.to_lowercase()) < 2;
            if let Some(known) = KNOWN_NAMES.into_iter().filter(|it| !has(it)).find(is_near) {
                return Err(Error::invalid(format!("it has `{found}`. Did you mean `{known}`?")));
            }
        }
        if has("workspace") && !folder.join("workspace").is_dir() {
            return Err(Error::invalid("its workspace is not a folder"));
        }
        let real = |name| folder.join(name).canonicalize();
        if real("workspace")
            .is_ok_and(|workspace| real("grade.sh").is_ok_and(|it| it.starts_with(workspace)))
        {
            return Err(Error::invalid("its workspace holds its grader"));
        }
        let goal = read_text(folder.join("goal.md"), Goal::MAX_BYTES)?;
        if goal.trim().is_empty() {
            return Err(Error::invalid("its goal.md is empty"));
        }
        let check = has("check.sh").then(|| Script::read(folder.join("check.sh"))).transpose()?;
        let (grader, mut digest) = (Script::read(folder.join("grade.sh"))?, blake3::Hasher::new());
        add_to_digest(&folder, &mut digest)?;
        for linked in entries(&folder)?.iter().filter(|it| it.is_symlink() && it.is_dir()) {
            add_to_digest(linked, &mut digest)?;
        }
        Ok(Self { name, folder, goal, check, grader, digest: digest.finalize() })
    }

    /// Its folder's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the harness is asked for.
    pub fn goal(&self) -> &str {
        &self.goal
    }

    /// Makes the folder `target`, with the task's starting files.
    pub fn copy_workspace(&self, target: impl AsRef<Path>) -> Result<()> {
        let source = self.folder.join("workspace");
        fs::create_dir_all(&target)?;
        if source.is_dir() { copy_entries(&source, target.as_ref()) } else { Ok(()) }
    }
}

impl Script {
    fn read(path: PathBuf) -> Result<Self> {
        let (text, name) = (read_text(&path, MAX_SCRIPT_BYTES)?, path.display());
        let shebang = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let interpreter = shebang.map_or("sh", str::trim).to_owned();
        if text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
            return Err(Error::invalid(format!("{name} is empty, so it could never fail")));
        }
        let program =
            interpreter.split_whitespace().find(|it| !it.ends_with("/env") && !it.starts_with('-'));
        let program = program.unwrap_or_default();
        // A syntax error or a missing interpreter would pass for a failed task.
        let parse = match program.rsplit('/').next().unwrap_or_default() {
            "sh" | "bash" | "dash"
                if text.contains("\r\n") || !fs::read(&path)?.starts_with(text.as_bytes()) =>
            {
                return Err(Error::invalid(format!(
                    "{name} must be UTF-8 with Unix line endings and no byte order mark"
                )));
            }
            "sh" | "bash" | "dash" => format!("{interpreter} -n \"$0\""),
            python if python.starts_with("python") => format!("{interpreter} -I -m ast \"$0\""),
            _ => format!("command -v {program} || ! echo 'there is no {program}' >&2"),
        };
        let mut shell = std::process::Command::new("/bin/sh");
        let parsed = shell.args(["-c", &parse]).arg(&path).stdin(Stdio::null()).output()?;
        if !parsed.status.success() {
            let said = String::from_utf8_lossy(&parsed.stderr);
            return Err(Error::invalid(format!(
                "{name}: {}",
                said.lines().last().unwrap_or_default()
            )));
        }
        Ok(Self { path, interpreter })
    }
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn add_to_digest(folder: &Path, digest: &mut blake3::Hasher) -> Result<()> {
    for path in entries(folder)? {
        let metadata = path.symlink_metadata()?;
        digest.update(path.file_name().unwrap_or_default().as_bytes());
        digest.update(&metadata.mode().to_le_bytes());
        if metadata.is_dir() {
            add_to_digest(&path, digest)?;
        } else if path.is_file() {
            digest.update_reader(fs::File::open(&path)?)?;
        } else if !metadata.is_symlink() {
            return Err(Error::invalid(format!("{} is a pipe, socket or device", path.display())));
        }
    }
    Ok(())
}

fn copy_entries(source: &Path, target: &Path) -> Result<()> {
    for path in entries(source)? {
        let (copy, metadata) =
            (target.join(path.file_name().unwrap_or_default()), path.symlink_metadata()?);
        if metadata.is_symlink() {
            symlink(path.read_link()?, copy)?;
        } else if metadata.is_dir() {
            fs::create_dir(&copy)?;
            copy_entries(&path, &copy)?;
        } else {
            fs::copy(&path, &copy)?;
            // A suite may be installed read-only, and its copies are there to be changed.
            fs::set_permissions(copy, PermissionsExt::from_mode(metadata.mode() | 0o200))?;
        }
    }
    Ok(())
}
