//! Where made tools are kept, and when each is offered.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{file_of_project, read_json, update_json};
use crate::{CallContext, Error, ErrorKind, Home, Outcome, Result, RunId, Status, Timeline};

/// Each costs a line of every prompt, and a run of its test before every step.
const MAX_OFFERED: usize = 20;
const MAX_IDLE_STEPS: u32 = 20;
const MAX_RETIRED: usize = 50;

/// A script that an executor has saved, with its test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MadeTool {
    /// What it is run as.
    pub name: String,
    /// What it does, in its maker's words.
    pub description: String,
    /// Its text.
    pub script: String,
    /// The text of its test, which knows it as `$TOOL`.
    pub test: String,
    /// The run that made it.
    pub run: RunId,
    /// The round that did.
    pub round: u32,
    /// The steps that have used it.
    pub uses: u32,
    /// The latest steps in a row that were offered it, and did not use it.
    pub idle_steps: u32,
    /// Whether it is offered.
    pub standing: ToolStanding,
}

/// Whether a [`MadeTool`] is offered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolStanding {
    /// Its test has passed, and its step has yet to.
    Waiting,
    /// Both have.
    Offered,
    /// It is offered no more, for this reason.
    Retired(String),
}

impl MadeTool {
    pub(super) fn new(
        name: &str,
        description: String,
        script: String,
        test: String,
        made_in: &CallContext,
    ) -> Self {
        Self {
            name: name.to_owned(),
            description,
            script,
            test,
            run: made_in.run().clone(),
            round: made_in.round(),
            uses: 0,
            idle_steps: 0,
            standing: ToolStanding::Waiting,
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name && self.run == other.run && self.round == other.round
    }
}

/// The made tools of one project, or of each run by itself. No role can write here.
#[derive(Clone, Debug)]
pub struct ToolShelf {
    home: Home,
    shared_file: Option<PathBuf>,
}

impl ToolShelf {
    /// The shelf that the runs in `folder` share.
    ///
    /// # Errors
    /// If the folder is missing.
    pub fn of_project(home: &Home, folder: impl AsRef<Path>) -> Result<Self> {
        let file = file_of_project(&home.root().join("made-tools"), folder.as_ref())?;
        Ok(Self { home: home.clone(), shared_file: Some(file) })
    }

    /// A shelf on which each run finds only its own tools. They are freed with its transcripts.
    pub fn for_each_run(home: &Home) -> Self {
        Self { home: home.clone(), shared_file: None }
    }

    /// The project's tools, oldest first. There are none on a shelf [for each run](Self::for_each_run).
    pub async fn list(&self) -> Result<Vec<MadeTool>> {
        match &self.shared_file {
            Some(file) => self.settled(file).await,
            None => Ok(Vec::new()),
        }
    }

    /// Removes the project's tools of this name.
    pub fn remove(&self, name: &str) -> Result<()> {
        let missing =
            || Error::new(ErrorKind::NotFound, format!("this project has no tool `{name}`"));
        update_json(self.shared_file.as_ref().ok_or_else(missing)?, |tools: &mut Vec<MadeTool>| {
            if !tools.iter().any(|tool| tool.name == name) {
                return Err(missing());
            }
            tools.retain(|tool| tool.name != name);
            Ok(())
        })
    }

    fn file(&self, run: &RunId) -> PathBuf {
        let own = || self.home.transcripts().folder_of(run).join("made-tools.json");
        self.shared_file.clone().unwrap_or_else(own)
    }

    fn change(&self, run: &RunId, change: impl FnOnce(&mut Vec<MadeTool>)) -> Result<()> {
        update_json(&self.file(run), |tools| {
            change(tools);
            Ok(())
        })
    }

    /// The tools to offer in a round.
    pub(super) async fn ready_for(&self, run: &RunId, round: u32) -> Result<Vec<MadeTool>> {
        let mut tools = self.settled(&self.file(run)).await?;
        // An earlier try at this round was cut short, and its verdict will be of other work.
        let is_left_over = |tool: &MadeTool| tool.run == *run && tool.round == round;
        if tools.iter().any(is_left_over) {
            self.change(run, |tools| tools.retain(|tool| !is_left_over(tool)))?;
        }
        tools.retain(|tool| tool.standing == ToolStanding::Offered && !is_left_over(tool));
        Ok(tools)
    }

    /// The file's tools, once those whose steps have had their verdicts are offered or dropped.
    async fn settled(&self, file: &Path) -> Result<Vec<MadeTool>> {
        let tools: Vec<MadeTool> = read_json(file)?.unwrap_or_default();
        let waiting: Vec<_> =
            tools.iter().filter(|it| it.standing == ToolStanding::Waiting).collect();
        let mut verdicts = Vec::new();
        for of_run in waiting.chunk_by(|one, next| one.run == next.run) {
            let timeline = match Timeline::load(&self.home.store().await?, &of_run[0].run).await {
                Ok(timeline) => Some(timeline),
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                Err(error) => return Err(error),
            };
            for tool in of_run {
                let passed = timeline.as_ref().map_or(Some(false), |it| has_passed(it, tool.round));
                verdicts.extend(passed.map(|passed| (*tool, passed)));
            }
        }
        if verdicts.is_empty() {
            return Ok(tools);
        }
        update_json(file, |tools: &mut Vec<MadeTool>| {
            for (tool, passed) in verdicts {
                settle(tools, tool, passed);
            }
            Ok(tools.clone())
        })
    }

    pub(super) fn add(&self, run: &RunId, tool: MadeTool) -> Result<()> {
        self.change(run, |tools| tools.push(tool))
    }

    pub(super) fn retire(&self, run: &RunId, tool: &MadeTool, why: &str) -> Result<()> {
        self.change(run, |tools| {
            for known in tools.iter_mut().filter(|known| known.is_same_as(tool)) {
                known.standing = ToolStanding::Retired(why.to_owned());
            }
        })
    }

    /// Counts a step for each tool that it was offered.
    pub(super) fn count_step(
        &self,
        run: &RunId,
        offered: &[MadeTool],
        used: &[String],
    ) -> Result<()> {
        if offered.is_empty() {
            return Ok(());
        }
        self.change(run, |tools| {
            for tool in tools.iter_mut().filter(|it| offered.iter().any(|own| own.is_same_as(it))) {
                if used.contains(&tool.name) {
                    tool.uses += 1;
                    tool.idle_steps = 0;
                } else {
                    tool.idle_steps += 1;
                }
                if tool.idle_steps >= MAX_IDLE_STEPS {
                    tool.standing =
                        ToolStanding::Retired(format!("unused for {MAX_IDLE_STEPS} steps"));
                }
            }
        })
    }
}

/// Whether a round's work has passed, or `None` while that is open.
fn has_passed(timeline: &Timeline, round: u32) -> Option<bool> {
    let summary = timeline.rounds().iter().find(|summary| summary.number() == round);
    let ending = timeline.state().ending().map(|(status, _)| status);
    let Some(summary) = summary else { return ending.map(|_| false) };
    if summary.is_discarded() {
        return Some(false);
    }
    match summary.step_verdict().or(summary.goal_verdict()).map(|verdict| verdict.outcome()) {
        Some(outcome) => Some(outcome == Outcome::Pass),
        // The goal's verdict covers a step that had none of its own.
        None if ending == Some(Status::Complete) => Some(true),
        None if ending == Some(Status::Unverified) => Some(false),
        None => None,
    }
}

/// A tool that passes takes the place of any other of its name.
fn settle(tools: &mut Vec<MadeTool>, tool: &MadeTool, passed: bool) {
    let is_waiting = |it: &MadeTool| it.standing == ToolStanding::Waiting;
    // Another process may have settled it, or the user removed it.
    let Some(place) = tools.iter().position(|it| it.is_same_as(tool) && is_waiting(it)) else {
        return;
    };
    let tool = tools.remove(place);
    if !passed {
        return;
    }
    tools.retain(|known| known.name != tool.name || is_waiting(known));
    let mut offered: Vec<_> =
        tools.iter_mut().filter(|it| it.standing == ToolStanding::Offered).collect();
    if offered.len() >= MAX_OFFERED
        && let Some(idlest) = offered.iter_mut().rev().max_by_key(|it| it.idle_steps)
    {
        idlest.standing = ToolStanding::Retired("it made way for a newer tool".to_owned());
    }
    tools.push(MadeTool { standing: ToolStanding::Offered, ..tool });

    let is_retired = |it: &MadeTool| matches!(it.standing, ToolStanding::Retired(_));
    if tools.iter().filter(|it| is_retired(it)).count() > MAX_RETIRED
        && let Some(oldest) = tools.iter().position(is_retired)
    {
        tools.remove(oldest);
    }
}
