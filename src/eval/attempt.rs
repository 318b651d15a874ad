//! Takes one task under one arm from its first file to its grade, from wherever it had got to.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Arm, Suite, SuiteTask, Trial};
use crate::files::{read_json, write_json};
use crate::{
    Access, Command, Environment, Exit, Home, Result, RunId, Settings, State, Status, excerpt,
};

/// From here up, a shell's exit code says that a program was missing or killed.
const FIRST_CRASH_CODE: i32 = 126;
const MAX_OUTPUT_BYTES: usize = 600;

pub(super) struct Attempt<'a> {
    task: &'a SuiteTask,
    arm: &'a Arm,
    repeat: u32,
    settings: Settings,
    home: Home,
    folder: PathBuf,
}

impl<'a> Attempt<'a> {
    /// `twins` counts the earlier arms that have the same settings.
    pub(super) fn new(
        suite: &Suite,
        task: &'a SuiteTask,
        arm: &'a Arm,
        (twins, repeat): (usize, u32),
        results: &Path,
    ) -> Result<Self> {
        let (trials, checks) = (results.join("trials"), results.join("checks"));
        let mut settings = arm.settings.clone();
        let key = serde_json::json!([task.digest.to_hex().as_str(), twins, settings]).to_string();
        let name =
            format!("{}-{:.12}-{repeat}", task.name(), blake3::hash(key.as_bytes()).to_hex());
        settings.hidden.extend(suite.secrets().into_iter().chain(others_work(results)));
        if !settings.verifies() {
            settings.check.clear();
            settings.hidden.push(checks);
        } else if let Some(check) = &task.check {
            let copy = checks.join(format!("{:.12}.sh", task.digest.to_hex()));
            fs::create_dir_all(&checks)?;
            fs::write(&copy, fs::read(&check.path)?)?;
            // A small model takes a path in its brief for the file that it should write.
            settings.check.push(format!("{} \"$LH_CHECK\"", check.interpreter));
            settings.check_script = Some(copy);
        }
        // These are for the user's own work. A trial has a scratch folder, and nobody waits for it.
        settings.branch = None;
        settings.tick = false;
        settings.notify = None;
        let home = Home::at(results.join("state"))?;
        Ok(Self { task, arm, repeat, settings, home, folder: trials.join(name) })
    }

    fn workspace(&self) -> PathBuf {
        self.folder.join("workspace")
    }

    /// Finds a missing key or program before any arm has spent anything.
    pub(super) async fn check_settings(&self) -> Result<()> {
        fs::create_dir_all(self.workspace())?;
        let harness = self.settings.harness(self.workspace(), &self.home).await;
        harness.map(drop).map_err(|error| error.context(format!("arm `{}`", self.arm.name)))
    }

    pub(super) async fn complete(&self) -> Result<Trial> {
        let file = self.folder.join("trial.json");
        if let Some(trial) = read_json::<Trial>(&file)?.filter(|it| it.error.is_none()) {
            return Ok(Trial { arm: self.arm.name.clone(), ..trial });
        }
        let named = format!("task `{}` under `{}`", self.task.name(), self.arm.name);
        let run = self.run().await.map_err(|error| error.context(named))?;
        let store = self.home.store().await?;
        let mut trial =
            Trial::of(&store, &run, &self.arm.name, self.task.name(), self.repeat).await?;
        let grade = match is_cut_short(trial.status) {
            true => Err(format!("the run ended {}: {}", trial.status, trial.reason)),
            false => self.grade().await,
        };
        match grade {
            Ok(grade) => (trial.solved, trial.grader_output) = grade,
            Err(error) => trial.error = Some(error),
        }
        // Agents may read these copies, and a resume would make them again.
        let _ = fs::remove_dir_all(self.home.history_folder().join(run.as_str()));
        write_json(&file, &trial).map(|()| trial)
    }

    async fn run(&self) -> Result<RunId> {
        let (marker, workspace) = (self.folder.join("run.json"), self.workspace());
        let begun = read_json::<RunId>(&marker)?;
        if begun.is_none() {
            if workspace.exists() {
                fs::remove_dir_all(&workspace)?;
            }
            self.task.copy_workspace(&workspace)?;
        }
        let harness = self.settings.harness(&workspace, &self.home).await?;
        let handle = match begun {
            None => harness.start(self.settings.goal(self.task.goal(), &workspace)?).await?,
            Some(run) => match State::load(harness.store(), &run).await?.ending() {
                Some((status, _)) if !is_cut_short(status) => return Ok(run),
                _ => harness.resume(run).await?,
            },
        };
        write_json(&marker, handle.run())?;
        Ok(handle.finish().await?.run().clone())
    }

    /// Whether the task is solved and what the grader printed, or why it could not say.
    async fn grade(&self) -> Result<(bool, String), String> {
        let (grader, settings) = (&self.task.grader, &self.arm.settings);
        let command = Command::new("/bin/sh")
            .with_args(["-c", &format!("{} \"$0\"", grader.interpreter)])
            .with_args([&grader.path])
            .with_folder(self.workspace())
            .with_access(Access::ReadWrite)
            .with_timeout(settings.budget().check_timeout());
        let output = settings.environment(self.workspace()).run(command).await;
        let output = output.map_err(|error| format!("the grader did not start: {error}"))?;
        let said = [output.stdout(), output.stderr()].concat();
        let shown = excerpt(said.trim(), MAX_OUTPUT_BYTES).into_owned();
        match output.exit() {
            Exit::Code(0) => Ok((true, shown)),
            Exit::Code(code) if code < FIRST_CRASH_CODE && !self.lacks_own_file(&said) => {
                Ok((false, shown))
            }
            exit => Err(format!("the grader crashed ({exit}): {shown}")),
        }
    }

    /// Shells and interpreters give a missing file the same exit code as a failed test.
    fn lacks_own_file(&self, said: &str) -> bool {
        let own = format!("{}/", self.task.folder.display());
        let is_missing = |line: &str| {
            let mut named =
                line.split(&own).skip(1).flat_map(|it| it.split([':', '\'', '"', ' ']).next());
            line.contains("No such file") && named.any(|name| !self.task.folder.join(name).exists())
        };
        said.lines().any(is_missing)
    }
}

/// Where other runs' solutions are: in these results, and in those that are kept beside them.
pub(crate) fn others_work(results: &Path) -> impl Iterator<Item = PathBuf> {
    let state = ["runs.db", "runs.db-wal", "runs.db-shm", "snapshots", "transcripts"]
        .map(|it| results.join("state").join(it));
    let beside = results.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let is_other = move |it: &PathBuf| {
        it != results && it.join("trials").is_dir() && it.join("state/runs.db").exists()
    };
    beside.map(|it| it.path()).filter(is_other).chain(state).chain([results.join("trials")])
}

/// Such an ending is about the provider or the machine, and says nothing of the arm.
fn is_cut_short(status: Status) -> bool {
    matches!(status, Status::Failed | Status::Paused | Status::Interrupted)
}
