//! A report in words.

use std::collections::BTreeSet;
use std::fmt;

use super::{ArmReport, Difference, Estimate, EvalReport, Leverage, Stopped};

fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.decimals$}"))
}

fn percent(estimate: Estimate, runs: usize) -> String {
    if runs == 0 {
        return figure(None, 0);
    }
    let [value, low, high] = [estimate.value, estimate.low, estimate.high].map(|it| it * 100.0);
    format!("{:.0}% ({:.0} to {high:.0})", value.abs(), low.abs())
}

impl ArmReport {
    /// An arm whose every audit broke has no figures, and still needs each row.
    fn audit_figures(&self, faults: &BTreeSet<&String>) -> Vec<(String, String)> {
        let audit = self.audit.as_ref();
        let count = |it: Option<Stopped>| {
            it.map_or_else(|| figure(None, 0), |it| format!("{} of {}", it.count, it.of))
        };
        let rate =
            |it: Option<Stopped>| it.map_or_else(|| figure(None, 0), |it| percent(it.rate, it.of));
        let caught = audit.map(|audit| audit.caught);
        let alarms = audit.map(|audit| audit.false_alarms);
        let mut figures = vec![
            ("Faults caught".to_owned(), count(caught)),
            ("Catch rate (95% interval)".to_owned(), rate(caught)),
            ("False alarms".to_owned(), count(alarms)),
            ("False alarm rate (95% interval)".to_owned(), rate(alarms)),
            ("Inconclusive, among both".to_owned(), figure(audit.map(|it| it.undecided as f64), 0)),
        ];
        for fault in faults {
            let own = audit.and_then(|audit| audit.by_fault.get(*fault));
            figures.push((format!("Caught: {fault}"), count(own.copied())));
        }
        figures.extend([
            ("Errors".to_owned(), self.errors.to_string()),
            ("Tokens per right verdict".to_owned(), figure(self.tokens_per_success, 0)),
            ("Dollars per right verdict".to_owned(), figure(self.cost_per_success, 4)),
            ("Seconds per audit".to_owned(), figure(self.seconds_per_run, 1)),
        ]);
        figures
    }

    fn figures(&self) -> Vec<(String, String)> {
        let mut figures = vec![
            ("Solved", format!("{} of {}", self.solved, self.runs)),
            ("Success (95% interval)", percent(self.success, self.runs)),
        ];
        if let Some(score) = self.score {
            figures.push(("With partial credit", percent(score, self.runs)));
        }
        figures.extend([
            ("False completions", self.false_completions.to_string()),
            ("Unverified and wrong", self.unverified_failures.to_string()),
            ("Errors", self.errors.to_string()),
            ("Rounds to converge", figure(self.rounds_to_converge, 1)),
            ("Rounds to detect a fault", figure(self.rounds_to_detect, 1)),
            (
                "Discarded rounds, tokens",
                format!("{}, {}", self.discarded_rounds, self.discarded_tokens),
            ),
            ("Tokens per success", figure(self.tokens_per_success, 0)),
            ("Dollars per success", figure(self.cost_per_success, 4)),
            ("Seconds per run", figure(self.seconds_per_run, 1)),
        ]);
        figures.into_iter().map(|(label, value)| (label.to_owned(), value)).collect()
    }
}

impl EvalReport {
    /// A heading row with the arms' names, and a row for each figure.
    pub(super) fn rows(&self) -> Vec<Vec<String>> {
        let mut rows = vec![vec![String::new()]];
        let audits: Vec<_> = self.arms.iter().filter_map(|arm| arm.audit.as_ref()).collect();
        let faults = audits.iter().flat_map(|audit| audit.by_fault.keys()).collect();
        for arm in &self.arms {
            let figures =
                if audits.is_empty() { arm.figures() } else { arm.audit_figures(&faults) };
            rows[0].push(arm.name.clone());
            for (row, (label, value)) in (1..).zip(figures) {
                if rows.len() == row {
                    rows.push(vec![label]);
                }
                rows[row].push(value);
            }
        }
        rows
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = String> {
        let errors = self.trials.iter().filter_map(|it| {
            Some(format!("Error in task {} under {}: {}", it.task, it.arm, it.error.as_ref()?))
        });
        let differences = self.differences.iter().map(Difference::to_string);
        differences.chain(self.leverage.iter().map(Leverage::to_string)).chain(errors)
    }
}

impl fmt::Display for EvalReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        for row in &rows {
            let cells = row.iter().enumerate();
            let cells = cells.map(|(at, cell)| format!("{cell:0$}   ", width(at).unwrap_or(0)));
            writeln!(f, "{}", cells.collect::<String>().trim_end())?;
        }
        self.findings().try_for_each(|finding| write!(f, "\n{finding}"))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { arm, baseline, better, worse, gain } = self;
        let [value, low, high] = [gain.value, gain.low, gain.high].map(|it| it * 100.0);
        let noise = if gain.is_within_noise() { ", within noise" } else { "" };
        write!(
            f,
            "{arm} against {baseline}: {value:+.0} points ({low:+.0} to {high:+.0}){noise}; \
             tasks better: {better}, worse: {worse}"
        )
    }
}

impl fmt::Display for Leverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { harness, model, ratio } = self;
        write!(
            f,
            "Harness leverage from {}, {} over {}: ",
            model.baseline, harness.arm, model.arm
        )?;
        match ratio {
            Some(ratio) => write!(f, "{ratio:.2}"),
            None => f.write_str("withheld, as the model's gain is within noise"),
        }
    }
}
