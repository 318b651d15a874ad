use std::fmt;

use serde::{Deserialize, Serialize};

use super::number::Number;
use super::printed::{self, Printed};
use super::wait::validate_command;
use crate::{Error, Output, Result, excerpt};

const DEFAULT_PATIENCE: u32 = 5;
const MAX_SHOWN_BYTES: usize = 200;
const MAX_OUTPUT_BYTES: usize = 1000;

/// A number that a run is to improve: its score.
///
/// A step is kept only if it beats the best score so far, and passes its checks and its verdict.
/// Any other is rolled back, so the workspace ends in its best state.
///
/// The score comes from [a command](Self::measured_by), or else from the
/// [verdicts](crate::Verdict::with_score) of a verifier that judges steps.
///
/// ```
/// use lh_core::{Goal, Objective};
///
/// let speed = Objective::minimize().measured_by("./bench.sh").with_target(50.0);
/// let goal = Goal::new("Make the parser faster").check("make test").protect("/bench.sh").optimizing(speed);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Objective {
    maximizes: bool,
    command: Option<String>,
    target: Option<Number>,
    start: Option<Number>,
    patience: u32,
}

impl Objective {
    /// A lower score is better.
    pub fn minimize() -> Self {
        Self {
            maximizes: false,
            command: None,
            target: None,
            start: None,
            patience: DEFAULT_PATIENCE,
        }
    }

    /// A higher score is better.
    pub fn maximize() -> Self {
        Self { maximizes: true, ..Self::minimize() }
    }

    /// Takes the score from a shell command, which runs as a check does: it is the last number on
    /// the last line of its stdout. If that varies, a gain must be shown to be more than noise.
    ///
    /// [Protect](crate::Goal::protect) the command's own files, or a step could rewrite them.
    #[must_use]
    pub fn measured_by(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }

    /// Ends the search once the score is this good. A run that never gets there is not complete.
    #[must_use]
    pub fn with_target(self, target: f64) -> Self {
        Self { target: Some(Number(target)), ..self }
    }

    /// For scores that come from verdicts: the score before any work. With none, the first step
    /// that passes with a score is a gain.
    #[must_use]
    pub fn with_start(self, start: f64) -> Self {
        Self { start: Some(Number(start)), ..self }
    }

    /// Sets how many tries in a row may bring no gain before the search ends. The default is 5.
    #[must_use]
    pub fn with_patience(self, patience: u32) -> Self {
        Self { patience, ..self }
    }

    /// Whether a higher score is better.
    pub fn maximizes(&self) -> bool {
        self.maximizes
    }

    /// The command that gives the score.
    pub fn command(&self) -> Option<&str> {
        self.command.as_deref()
    }

    /// The score that ends the search.
    pub fn target(&self) -> Option<f64> {
        self.target.map(|target| target.0)
    }

    /// How many tries in a row may bring no gain.
    pub fn patience(&self) -> u32 {
        self.patience
    }

    /// Whether `score` is better than `other`.
    pub fn prefers(&self, score: f64, other: f64) -> bool {
        self.gain(score, other) > 0.0
    }

    /// The score in what its command printed.
    ///
    /// # Errors
    /// With the cause, if the command failed, or its last line has no plain and finite number.
    pub fn read(output: &Output) -> Result<f64> {
        Ok(Self::read_printed(output)?.value)
    }

    pub(crate) fn read_printed(output: &Output) -> Result<Printed> {
        if !output.is_success() {
            let output = output.to_string();
            return Err(Error::other(format!("it failed: {}", excerpt(&output, MAX_OUTPUT_BYTES))));
        }
        printed::read_last(output.stdout()).map_err(Error::other)
    }

    /// By how much `score` is better than `other`. It is negative if it is worse.
    pub(crate) fn gain(&self, score: f64, other: f64) -> f64 {
        if self.maximizes { score - other } else { other - score }
    }

    pub(crate) fn start(&self) -> Option<Number> {
        self.start
    }

    pub(super) fn validate(&self) -> Result<()> {
        if self.target.iter().chain(&self.start).any(|number| !number.0.is_finite()) {
            return Err(Error::invalid("a score's target and start must be finite numbers"));
        }
        if self.patience == 0 {
            return Err(Error::invalid("the patience must be at least one try"));
        }
        match &self.command {
            Some(_) if self.start.is_some() => {
                Err(Error::invalid("a score's command measures the start, so give it no other"))
            }
            Some(command) => validate_command("the score's command", command),
            None => Ok(()),
        }
    }
}

/// As in: minimize the number that `./bench.sh` prints last, down to 50.
impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, way) = if self.maximizes { ("maximize", "up") } else { ("minimize", "down") };
        match &self.command {
            Some(command) => {
                let command = excerpt(command, MAX_SHOWN_BYTES);
                write!(f, "{verb} the number that `{command}` prints last")?;
            }
            None => write!(f, "{verb} the verifier's score")?,
        }
        self.target.map_or(Ok(()), |target| write!(f, ", {way} to {target}"))
    }
}
