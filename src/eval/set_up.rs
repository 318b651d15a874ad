//! Gives one task under one arm its folder, its settings and its harness.

use std::fs;
use std::path::{Path, PathBuf};

use super::arm::{Manner, no_agent};
use super::site::Site;
use super::stand_ins::{BlindChecks, Scripted};
use super::task::{Solution, Stage};
use super::{Arm, Eval, SuiteTask};
use crate::presets::Planning;
use crate::verify::VerifierExt;
use crate::{
    Command, Executor, Home, Preset, PresetBuilder, PresetHarness, Result, Scope, Settings,
    Verifier,
};

pub(super) struct SetUp<'a> {
    pub(super) arm: &'a Arm,
    pub(super) repeat: u32,
    pub(super) folder: PathBuf,
    pub(super) home: Home,
    pub(super) site: Site,
    pub(super) judge: Option<Settings>,
    /// The arm's, with the suite hidden.
    settings: Settings,
}

impl<'a> SetUp<'a> {
    pub(super) fn new(
        eval: &Eval,
        task: &SuiteTask,
        arm: &'a Arm,
        repeat: u32,
        results: &Path,
    ) -> Result<Self> {
        let folder = results.join("trials").join(folder_name(eval, task, arm, repeat));
        let checks = results.join("checks");
        let secrets: Vec<PathBuf> =
            eval.suite.secrets().into_iter().chain(others_work(results)).collect();
        let mut settings = arm.settings.clone();
        settings.hidden.extend(secrets.iter().cloned());
        if task.planted.is_some() {
            // The auditor is measured alone.
            settings.check.clear();
            settings.planner = Some(vec![no_agent()]);
            settings.executor = Some(vec![no_agent()]);
        } else if !settings.verifies() || arm.manner == Manner::Blind {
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

        let mut judge = eval.judge.clone();
        if let Some(judge) = &mut judge {
            judge.hidden.extend(secrets);
        }
        let site = Site::new(task, &arm.settings, &folder, results);
        // A path that the task's scripts cannot hold is refused before anything is spent.
        task.relocation(&site.workspace)?;
        let home = Home::at(results.join("state"))?;
        Ok(Self { arm, repeat, folder, home, site, judge, settings })
    }

    /// Finds a missing key or program before any arm has spent anything.
    pub(super) async fn check(&self) -> Result<()> {
        fs::create_dir_all(&self.site.workspace)?;
        if let Some(judge) = &self.judge {
            judge.thinker(&self.home).map_err(|error| error.context("the judge"))?;
        }
        let harness = self.settings.harness(&self.site.workspace, &self.home).await;
        harness.map(drop).map_err(|error| error.context(format!("arm `{}`", self.arm.name)))
    }

    /// A task's time limit holds unless the arm has its own, and one step may take all of it.
    pub(super) fn settings_for(&self, stage: &Stage) -> Settings {
        let mut settings = self.settings.clone();
        settings.max_time = settings.max_time.or(stage.time_limit);
        settings.step_timeout = settings.step_timeout.or(stage.time_limit);
        settings
    }

    pub(super) async fn harness(&self, stage: &Stage) -> Result<PresetHarness> {
        let settings = self.settings_for(stage);
        let alter = |builder| self.with_stand_ins(builder, &settings, stage);
        settings.altered_harness(&self.site.workspace, &self.home, None, alter).await
    }

    fn with_stand_ins(
        &self,
        builder: PresetBuilder,
        settings: &Settings,
        stage: &Stage,
    ) -> Result<PresetBuilder> {
        let site = self.site.clone();
        let scripted = |solution: Solution| -> Box<dyn Executor> {
            Box::new(Scripted { site: site.clone(), solution })
        };
        if let Some(planted) = &site.task.planted {
            let auditors = settings.auditors_alone(&site.workspace, &self.home)?;
            let auditors: Box<dyn Verifier> = Box::new(auditors.for_scopes([Scope::Goal]));
            return Ok(builder
                .planner(Preset::Direct.planner(None, Planning::default()))
                .executor(scripted(Solution::Script(planted.change.clone())))
                .verifier(auditors));
        }
        Ok(match (self.arm.manner, &stage.solution) {
            (Manner::Reference, Some(solution)) => builder.executor(scripted(solution.clone())),
            (Manner::Blind, _) => {
                let shell = |check: &String| Command::new("/bin/sh").with_args(["-c", check]);
                let mut checks: Vec<Command> = self.arm.settings.check.iter().map(shell).collect();
                checks.extend(site.task.check.iter().map(|script| script.command()));
                let verifier: Box<dyn Verifier> =
                    Box::new(BlindChecks { site: site.clone(), checks });
                builder.verifier(verifier)
            }
            _ => builder,
        })
    }
}

/// It changes with anything that bears on the result, so that only the same work is taken up.
fn folder_name(eval: &Eval, task: &SuiteTask, arm: &Arm, repeat: u32) -> String {
    let earlier = eval.arms.iter().take_while(|other| other.name != arm.name);
    let twins = earlier.filter(|it| it.settings == arm.settings && it.manner == arm.manner).count();
    let mut key =
        serde_json::json!([task.digest.to_hex().as_str(), twins, arm.settings]).to_string();
    if arm.manner != Manner::Plain {
        key += &format!("{:?}", arm.manner);
    }
    if task.needs_judge() {
        key += &serde_json::json!(eval.judge).to_string();
    }
    // An auditor sees its folder's name, which must not give the label away.
    let (name, label) = task.name().split_once('/').unwrap_or((task.name(), ""));
    key += label;
    format!("{name}-{:.12}-{repeat}", blake3::hash(key.as_bytes()).to_hex())
}

/// Where other runs' solutions are: in these results, and in those that are kept beside them.
pub(crate) fn others_work(results: &Path) -> impl Iterator<Item = PathBuf> {
    let state = ["runs.db", "runs.db-wal", "runs.db-shm", "snapshots", "transcripts"]
        .map(|it| results.join("state").join(it));
    let beside = results.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let is_other = move |it: &PathBuf| {
        it != results && it.join("trials").is_dir() && it.join("state/runs.db").exists()
    };
    // An earlier report has the labels, and what the graders and the checks printed.
    let own = ["trials", "report.json", "report.html"].map(|it| results.join(it));
    beside.map(|it| it.path()).filter(is_other).chain(state).chain(own)
}
