//! Takes one task under one arm from its first file to its grade, from wherever it had got to.

use std::fs;

use super::files::empty;
use super::grading::{Grade, grade};
use super::rubric::Judge;
use super::set_up::SetUp;
use super::task::Stage;
use super::{StageGrade, Trial};
use crate::files::{read_json, write_json};
use crate::{
    Budget, Command, ContextStore, Error, Event, Report, Result, Resume, RunId, State, Status,
    excerpt,
};

const MAX_ERROR_BYTES: usize = 1000;

pub(super) struct Attempt<'a> {
    set_up: SetUp<'a>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(set_up: SetUp<'a>) -> Self {
        Self { set_up }
    }

    pub(super) async fn complete(&self) -> Result<Trial> {
        let SetUp { arm, site, folder, home, .. } = &self.set_up;
        let file = folder.join("trial.json");
        if let Some(trial) = read_json::<Trial>(&file)?.filter(|it| it.error.is_none()) {
            return Ok(Trial { arm: arm.name.clone(), ..trial });
        }
        // An audit that ended with no verdict cannot go on, so it is made again.
        if site.task.planted.is_some() && file.exists() {
            fs::remove_dir_all(folder)?;
        }
        let named = format!("task `{}` under `{}`", site.task.name(), arm.name);
        let trial = self.take_stages().await.map_err(|error| error.context(named))?;
        // Agents may read these copies, and a resume would make them again.
        let _ = fs::remove_dir_all(home.history_folder().join(trial.run.as_str()));
        write_json(&file, &trial).map(|()| trial)
    }

    async fn take_stages(&self) -> Result<Trial> {
        let SetUp { arm, site, folder, home, repeat, .. } = &self.set_up;
        let task = &site.task;
        let store = home.store().await?;
        // A stage's files are gone once the next has begun, so its grade is kept.
        let file = folder.join("stages.json");
        let mut graded: Vec<(Status, Grade)> = read_json(&file)?.unwrap_or_default();
        let mut error = None;
        for (number, stage) in task.stages.iter().enumerate() {
            if number == graded.len() {
                let report = self.run_stage(number, stage).await?;
                if is_cut_short(report.status()) {
                    error = Some(format!("the run ended {}: {}", report.status(), report.reason()));
                    break;
                }
                if task.planted.is_some() {
                    break;
                }
                match grade(site, stage, &self.judge(number, &report)).await {
                    Ok(grade) => graded.push((report.status(), grade)),
                    Err(fault) => {
                        error = Some(fault.to_string());
                        break;
                    }
                }
                write_json(&file, &graded)?;
            }
            let score = graded.get(number).map(|(_, grade)| grade.score);
            if score < stage.least_score {
                break;
            }
        }

        let run = self.run()?.ok_or_else(|| Error::other("its run is not on record"))?;
        let mut trial = Trial::of(&store, &run, &arm.name, task, *repeat).await?;
        if let Some(error) = error {
            trial.error = Some(excerpt(&error, MAX_ERROR_BYTES).into_owned());
        } else if task.planted.is_none() {
            self.add_grades(&mut trial, graded);
        }
        Ok(trial)
    }

    fn add_grades(&self, trial: &mut Trial, graded: Vec<(Status, Grade)>) {
        let task = &self.set_up.site.task;
        let is_staged = task.stages.len() > 1;
        let total: f64 = graded.iter().map(|(_, grade)| grade.score).sum();
        let score = match graded.get(task.stages.len() - 1) {
            Some((_, last)) if task.is_graded_at_end => last.score,
            None if task.is_graded_at_end => 0.0,
            // A stage that was never reached earns nothing.
            _ => total / task.stages.len() as f64,
        };
        trial.solved = score >= 1.0;
        for (stage, (status, grade)) in task.stages.iter().zip(graded) {
            if is_staged {
                trial.stages.push(StageGrade {
                    name: stage.name.clone(),
                    status,
                    solved: grade.is_solved(),
                    score: grade.score,
                    grader_output: grade.output.clone(),
                });
            }
            if is_staged || grade.has_partial_credit {
                trial.score = Some(score);
            }
            trial.grader_output = grade.output;
            trial.points = grade.points;
        }
    }

    fn judge(&self, stage: usize, report: &Report) -> Judge<'_> {
        let goals = self.set_up.site.task.stages.iter().take(stage + 1).map(|it| it.goal.trim());
        Judge {
            settings: self.set_up.judge.as_ref(),
            home: &self.set_up.home,
            goal: goals.collect::<Vec<_>>().join("\n\n"),
            reply: report.reply().to_owned(),
        }
    }

    fn run(&self) -> Result<Option<RunId>> {
        read_json(&self.set_up.folder.join("run.json"))
    }

    /// Starts the run, gives it the stage as a follow-up, or goes on with what was cut short.
    async fn run_stage(&self, number: usize, stage: &Stage) -> Result<Report> {
        let SetUp { site, folder, .. } = &self.set_up;
        let settings = self.set_up.settings_for(stage);
        let goal = site.task.relocation(&site.workspace)?.apply(&stage.goal);
        let Some(run) = self.run()? else {
            empty(&site.workspace)?;
            self.lay_out(stage).await?;
            let harness = self.set_up.harness(stage).await?;
            let handle = harness.start(settings.goal(goal, &site.workspace)?).await?;
            write_json(&folder.join("run.json"), handle.run())?;
            return handle.finish().await;
        };
        let harness = self.set_up.harness(stage).await?;
        let state = State::load(harness.store(), &run).await?;
        let mut request = Resume::new(run.clone());
        if follow_ups(harness.store(), &state).await? < number {
            self.lay_out(stage).await?;
            request = request.with_message(goal).with_budget(renewed(settings.budget(), &state));
        } else if state.ending().is_some_and(|(status, _)| !is_cut_short(status)) {
            return Ok(Report::new(&state));
        }
        harness.resume(request).await?.finish().await
    }

    async fn lay_out(&self, stage: &Stage) -> Result<()> {
        let site = &self.set_up.site;
        let paths = site.task.relocation(&site.workspace)?;
        for file in &stage.files {
            file.copy_into(&site.workspace, &paths)?;
        }
        if stage.has_setup {
            site.require("setup.sh", Command::new("bash").with_args(["setup.sh"])).await?;
        }
        Ok(())
    }
}

/// How many later stages the run has been given.
async fn follow_ups(store: &impl ContextStore, state: &State) -> Result<usize> {
    let records = store.read(state.setup().run(), 0, state.position() as usize).await?;
    Ok(records.iter().filter(|record| matches!(record.event(), Event::Message { .. })).count())
}

/// A run's budget is a total, and each stage gets `each` on top of what is spent.
fn renewed(each: Budget, state: &State) -> Budget {
    let spent = state.usage();
    let budget = each
        .with_rounds(each.rounds().saturating_add(state.rounds()))
        .with_time(each.time().saturating_add(state.elapsed()))
        .with_tokens(each.tokens().map(|tokens| tokens.saturating_add(spent.uncached_tokens())));
    match each.cost_usd() {
        Some(usd) => budget.with_cost_usd(usd + spent.cost_usd().unwrap_or_default()),
        None => budget,
    }
}

/// Such an ending is about the provider or the machine, and says nothing of the arm.
fn is_cut_short(status: Status) -> bool {
    matches!(status, Status::Failed | Status::Paused | Status::Interrupted)
}
