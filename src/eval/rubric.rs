//! Grades point by point, with partial credit.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::grading::{Grade, by_exit};
use super::script::MAX_SCRIPT_BYTES;
use super::site::Site;
use crate::one_call::OneCall;
use crate::{
    Command, Error, ErrorKind, Home, Result, Settings, excerpt, read_json_reply, read_text,
    toml_text, untrusted,
};

const MAX_POINTS: usize = 200;
const MAX_REPLY_BYTES: usize = 16 << 10;
const MAX_EVIDENCE_BYTES: usize = 600;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rubric {
    #[serde(rename = "point")]
    points: Vec<Point>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Point {
    text: String,
    /// Below zero, it is a penalty.
    #[serde(default = "one")]
    worth: f64,
    /// A command that exits 0 if the point is met. With none, the judge decides.
    check: Option<String>,
}

fn one() -> f64 {
    1.0
}

/// How one point of a rubric came out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PointGrade {
    /// What it states.
    pub text: String,
    /// What it adds when that is true. A penalty is below zero.
    pub worth: f64,
    /// Whether it is true of the work.
    pub met: bool,
    /// What its command printed, or what the judge saw.
    pub evidence: String,
}

/// The agent for points that have no command, and what it is told of the run.
pub(super) struct Judge<'a> {
    pub(super) settings: Option<&'a Settings>,
    pub(super) home: &'a Home,
    pub(super) goal: String,
    pub(super) reply: String,
}

#[derive(Deserialize)]
struct Reply {
    points: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    number: usize,
    met: bool,
    #[serde(default)]
    evidence: String,
}

impl Rubric {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let rubric: Self = toml_text::parse(&read_text(path, MAX_SCRIPT_BYTES)?)
            .map_err(|problem| problem.in_file(path))?;
        let refuse = |why: String| Err(Error::invalid(format!("{}: {why}", path.display())));
        if rubric.points.len() > MAX_POINTS {
            return refuse(format!("it has over {MAX_POINTS} points"));
        }
        for (number, point) in (1..).zip(&rubric.points) {
            let texts = [Some(&point.text), point.check.as_ref()];
            if texts.into_iter().flatten().any(|text| text.trim().is_empty()) {
                return refuse(format!("point {number} has an empty `text` or `check`"));
            }
            if let Some(fault) = point.check.as_deref().map(syntax_fault).transpose()?.flatten() {
                return refuse(format!("the check of point {number} cannot be run: {fault}"));
            }
            if !point.worth.is_normal() {
                return refuse(format!("point {number} must be worth a number other than 0"));
            }
        }
        if !rubric.points.iter().any(|point| point.worth > 0.0) {
            return refuse("no point is worth more than 0, so nothing could be earned".to_owned());
        }
        Ok(rubric)
    }

    pub(super) fn needs_judge(&self) -> bool {
        self.points.iter().any(|point| point.check.is_none())
    }

    /// The worth of the points that are met, as a share of all that can be earned.
    pub(super) async fn grade(&self, site: &Site, judge: &Judge<'_>) -> Result<Grade> {
        // The judge goes first, since a command may leave files of its own.
        let mut judged = self.ask(site, judge).await?.into_iter();
        let mut points = Vec::new();
        for Point { text, worth, check } in &self.points {
            let (met, evidence) = match check {
                Some(check) => {
                    let command = Command::new("/bin/sh").with_args(["-c", check]);
                    let grade = by_exit(site, command).await?;
                    (grade.is_solved(), grade.output)
                }
                None => judged.next().unwrap_or_default(),
            };
            points.push(PointGrade { text: text.clone(), worth: *worth, met, evidence });
        }
        let most: f64 = points.iter().map(|point| point.worth.max(0.0)).sum();
        let met = points.iter().filter(|point| point.met);
        let earned = met.fold(0.0, |sum, point| sum + point.worth);
        Ok(Grade {
            score: (earned / most).clamp(0.0, 1.0),
            has_partial_credit: true,
            output: format!("{earned} of {most} points"),
            points,
        })
    }

    /// The judge's finding on each point that has no command, in order.
    async fn ask(&self, site: &Site, judge: &Judge<'_>) -> Result<Vec<(bool, String)>> {
        let open: Vec<&Point> = self.points.iter().filter(|point| point.check.is_none()).collect();
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let settings = judge.settings.ok_or_else(|| Error::invalid("the rubric needs a judge"))?;
        let mut prompt = format!(
            "# The goal\n\n{}\n\n# The closing reply\n\n{}\n\n# Points\n\n",
            judge.goal.trim(),
            untrusted(&excerpt(&judge.reply, MAX_REPLY_BYTES))
        );
        for (number, point) in (1..).zip(&open) {
            prompt += &format!("{number}. {}\n", point.text.trim());
        }
        let count = open.len();
        let call = OneCall {
            role: "judge",
            purpose: "Grade the work",
            instructions: include_str!("rubric.md"),
            prompt,
        };
        let asking = call.ask(settings, judge.home, &site.workspace, move |it| findings(it, count));
        let reply = asking.await.map_err(|error| error.context("the judge gave no grade"))?;
        findings(&reply, count)
    }
}

/// A syntax error would pass for a point that is not met, and so would lift a penalty.
fn syntax_fault(check: &str) -> Result<Option<String>> {
    let parsed = std::process::Command::new("/bin/sh").args(["-n", "-c", check]).output()?;
    Ok((!parsed.status.success())
        .then(|| String::from_utf8_lossy(&parsed.stderr).trim().to_owned()))
}

/// A point that the judge passed over is a fault of the judge, and no failure of the work.
fn findings(reply: &str, count: usize) -> Result<Vec<(bool, String)>> {
    let Reply { points } = read_json_reply(reply)?;
    let mut findings = Vec::new();
    for number in 1..=count {
        let mut own = points.iter().filter(|point| point.number == number);
        let (Some(finding), None) = (own.next(), own.next()) else {
            let why = format!("point {number} must have exactly one entry");
            return Err(Error::new(ErrorKind::Unreadable, why));
        };
        findings.push((finding.met, excerpt(&finding.evidence, MAX_EVIDENCE_BYTES).into_owned()));
    }
    Ok(findings)
}
