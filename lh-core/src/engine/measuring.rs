//! Runs a score's command, as often as `policy::noise` needs to tell a gain from noise.
//!
//! In the workspace it runs as a check does. Two states are compared in copies, since they must
//! take turns, and neither may have the advantage of being the real one.

use std::sync::Arc;
use std::time::Duration;

use super::Session;
use super::checks::{self, Pass};
use crate::policy::noise::{self, Estimate};
use crate::policy::{self, Action, ScoreOrder};
use crate::state::Scored;
use crate::{
    Branch, CallContext, Comparison, Error, Event, Measurement, Number, Objective, Output, Printed,
    Result, Role, varies,
};

pub(super) async fn perform(
    session: &Session,
    action: &Action,
    order: &ScoreOrder,
    events: &mut Vec<Event>,
) -> Result<()> {
    session.services.stop_outdated(action).await;
    let cx = session.call(action, Role::Executor, None);
    let pass = Pass::new(session, action, &cx);
    let mut bench = Bench { pass, cx: &cx, action, order, samples: Vec::new(), first: None };
    let found = session.contain(&cx, Duration::MAX, Box::pin(bench.find())).await;
    let observed = bench.pass.settle(matches!(found, Ok(Some(_)))).await?;

    events.push(match found {
        Ok(Some(found)) if found.score.is_none() && !order.is_of_try => {
            Event::Broke { error: policy::lack_of_score(&found) }
        }
        Ok(Some(found)) => {
            Event::Scored { is_of_try: order.is_of_try, measurement: Arc::new(found) }
        }
        Ok(None) => Event::Abandoned,
        Err(error) => checks::event_for(error),
    });
    events.extend(observed);
    Ok(())
}

/// Why a measurement ends early.
enum Stop {
    NoScore(String),
    /// Someone's edit has overtaken it.
    Overtaken,
    Fault(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

struct Bench<'a> {
    pass: Pass<'a>,
    cx: &'a CallContext,
    action: &'a Action,
    order: &'a ScoreOrder,
    /// The runs in the workspace itself.
    samples: Vec<Number>,
    first: Option<Printed>,
}

/// The last estimate of a comparison, and whether that is a gain.
struct Finding {
    estimate: Estimate,
    is_gain: bool,
    /// What the runs in turn make of the state's score, if there were any.
    score: Option<Number>,
}

impl Bench<'_> {
    fn command(&self) -> &str {
        self.order.objective.command().unwrap_or_default()
    }

    async fn find(&mut self) -> Result<Option<Measurement>> {
        match self.measure().await {
            Ok(found) => Ok(Some(found)),
            Err(Stop::NoScore(why)) => {
                Ok(Some(Measurement { failure: Some(why), ..Measurement::default() }))
            }
            Err(Stop::Overtaken) => Ok(None),
            Err(Stop::Fault(error)) => Err(error),
        }
    }

    async fn measure(&mut self) -> Result<Measurement, Stop> {
        let order = self.order;
        self.sample_up_to(1).await?;
        let mut found = Measurement::default();
        if let Some(rival) = &order.rival {
            found = self.compare_with(rival).await?;
        }
        if order.is_kept_anyway {
            self.sample_up_to(noise::RUNS_IF_EXACT).await?;
        }
        // A target is met only by runs in the workspace too, and they serve where there are no copies.
        if (found.is_gain || order.is_kept_anyway) && (order.varies || varies(&self.samples)) {
            self.sample_up_to(noise::RUNS_IF_VARYING).await?;
        }
        let Some(score) = found.score.or_else(|| noise::score_of(&self.samples)) else {
            return Err(Stop::NoScore("its numbers are too large to average".to_owned()));
        };
        if let Some(first) = self.first.take() {
            found.line = first.line;
            found.unit = first.unit.to_owned();
        }
        Ok(Measurement { score: Some(score), samples: std::mem::take(&mut self.samples), ..found })
    }

    async fn compare_with(&mut self, rival: &Scored) -> Result<Measurement, Stop> {
        let objective = &self.order.objective;
        let mut found = Measurement { rival: rival.score, ..Measurement::default() };
        if !self.order.varies {
            let both = self.samples.first().copied().zip(rival.score);
            if !both.is_some_and(|(own, rival)| objective.prefers(own.0, rival.0)) {
                return Ok(found);
            }
            self.sample_up_to(noise::RUNS_OF_EXACT_GAIN).await?;
            if !varies(&self.samples) {
                return Ok(Measurement { is_gain: true, ..found });
            }
        }
        let mut obstacle = None;
        let finding = match self.copies(rival).await {
            Ok(copies) => self.compare_in_turn(&copies, rival.score).await?,
            Err(why) => {
                obstacle = Some(why);
                self.compare_apart(rival).await?
            }
        };
        found.is_gain = finding.is_gain;
        found.score = finding.score;
        let runs = finding.estimate.runs();
        found.comparison =
            finding.estimate.interval().map(|interval| Comparison { interval, runs, obstacle });
        Ok(found)
    }

    /// A copy of this state and one of the rival, each warmed up by a run. Otherwise, why not.
    async fn copies(&self, rival: &Scored) -> Result<[Branch; 2], String> {
        if rival.snapshot == self.action.snapshot {
            return Err("no snapshot holds what differs between them".to_owned());
        }
        if !self.action.services.is_empty() {
            return Err("a service works on the real files".to_owned());
        }
        let warm_copy = async |snapshot| {
            let copy = Branch::of(self.cx, snapshot).await.map_err(|error| error.to_string())?;
            match self.run_in(&copy).await {
                Ok(_) => Ok(copy),
                Err(Stop::NoScore(why)) => Err(format!("in a copy of the workspace, {why}")),
                Err(_) => Err("the command could not run in a copy".to_owned()),
            }
        };
        Ok([
            warm_copy(self.action.snapshot.as_ref()).await?,
            warm_copy(rival.snapshot.as_ref()).await?,
        ])
    }

    async fn compare_in_turn(
        &self,
        [own, rival]: &[Branch; 2],
        scale: Option<Number>,
    ) -> Result<Finding, Stop> {
        let mut gains = Vec::new();
        let mut own_runs = Vec::new();
        let mut rival_runs = Vec::new();
        loop {
            // Going first may itself help or hurt, so that takes turns too.
            let mut of_rival = None;
            if gains.len() % 2 == 1 {
                of_rival = Some(self.run_in(rival).await?);
            }
            let of_own = self.run_in(own).await?;
            let of_rival = match of_rival {
                Some(score) => score,
                None => self.run_in(rival).await?,
            };
            own_runs.push(of_own);
            rival_runs.push(of_rival);
            gains.push(self.order.objective.gain(of_own, of_rival));
            let estimate = Estimate::of_pairs(&gains);
            if let Some(is_gain) = estimate.decide() {
                let score = scale.and_then(|it| noise::on_scale_of(it, &own_runs, &rival_runs));
                return Ok(Finding { estimate, is_gain, score });
            }
        }
    }

    async fn compare_apart(&mut self, rival: &Scored) -> Result<Finding, Stop> {
        let values = |samples: &[Number]| samples.iter().map(|it| it.0).collect::<Vec<f64>>();
        loop {
            let objective = &self.order.objective;
            let estimate =
                Estimate::apart(objective, &values(&self.samples), &values(&rival.samples));
            if let Some(is_gain) = estimate.decide() {
                return Ok(Finding { estimate, is_gain, score: None });
            }
            self.sample_up_to(self.samples.len() + 1).await?;
        }
    }

    async fn sample_up_to(&mut self, count: usize) -> Result<(), Stop> {
        let command = self.order.objective.command().unwrap_or_default();
        while self.samples.len() < count {
            // Like a check's, each run must be true of the files as they are delivered.
            self.pass.start_afresh().await?;
            let ran = self.pass.run_until_known(command, false).await?;
            let (result, output) = ran.ok_or(Stop::Overtaken)?;
            let printed = self.read(&output)?;
            if !result.is_pass() {
                return Err(Stop::NoScore(format!("of its own changes. {}", result.output())));
            }
            self.samples.push(Number(printed.value));
            self.first.get_or_insert(printed);
        }
        Ok(())
    }

    async fn run_in(&self, copy: &Branch) -> Result<f64, Stop> {
        copy.reset().await?;
        let output = checks::run(copy, &copy.redirect(self.command())).await?;
        Ok(self.read(&output)?.value)
    }

    fn read(&self, output: &Output) -> Result<Printed, Stop> {
        let printed =
            Objective::read_printed(output).map_err(|why| Stop::NoScore(why.to_string()))?;
        let unit = self.order.unit.as_deref().or(self.first.as_ref().map(|first| first.unit));
        if unit.is_some_and(|unit| unit != printed.unit) {
            return Err(Stop::NoScore(format!(
                "“{}” is not in the unit of the first score: the command must always print the same one",
                printed.line
            )));
        }
        Ok(printed)
    }
}
