//! A report in words.

use std::fmt;

use super::{ArmReport, Difference, EvalReport, Leverage};

fn figure(value: Option<f64>, decimals: usize) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.decimals$}"))
}

impl ArmReport {
    pub(super) fn figures(&self) -> [(&'static str, String); 11] {
        let [value, low, high] =
            [self.success.value, self.success.low, self.success.high].map(|it| it * 100.0);
        let success = format!("{value:.0}% ({low:.0} to {high:.0})");
        [
            ("Solved", format!("{} of {}", self.solved, self.runs)),
            ("Success (95% interval)", if self.runs > 0 { success } else { figure(None, 0) }),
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
        ]
    }
}

impl EvalReport {
    /// A heading row with the arms' names, and a row for each figure.
    pub(super) fn rows(&self) -> Vec<Vec<String>> {
        let mut rows = vec![vec![String::new()]];
        for arm in &self.arms {
            rows[0].push(arm.name.clone());
            for (row, (label, value)) in (1..).zip(arm.figures()) {
                if rows.len() == row {
                    rows.push(vec![label.to_owned()]);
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
