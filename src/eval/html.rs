//! A report as one self-contained page.

use std::collections::BTreeSet;

use super::{ArmReport, Estimate, EvalReport, Trial};

const STYLE: &str = "\
:root{color-scheme:light dark}
body{font:15px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}
h2{font-size:1.1rem;margin:2rem 0 .5rem}section{overflow-x:auto}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}
td,th{padding:.3rem 1.2rem .3rem 0;text-align:left;border-bottom:1px solid #8884}
svg{display:block;width:100%;min-width:30rem;max-width:44rem;fill:currentColor;font-size:13px}
rect{fill:#4f7fd9}path{stroke:currentColor;fill:none}";
const PLOT_WIDTH: f64 = 620.0;
const BAR_PITCH: usize = 44;

struct Bar {
    label: String,
    value: f64,
    interval: Option<Estimate>,
}

impl EvalReport {
    /// The report as a web page with charts, which loads nothing and runs no script.
    pub fn to_html(&self) -> String {
        let success = self.arms.iter().filter(|arm| arm.runs > 0).map(|arm| Bar {
            label: format!("{}: {:.0}%", arm.name, arm.success.value * 100.0),
            value: arm.success.value,
            interval: Some(arm.success),
        });
        let findings: String =
            self.findings().map(|it| format!("<p>{}</p>", escape(&it))).collect();
        let sections = [
            ("Success, with 95% intervals", chart(success.collect(), 1.0) + &findings),
            ("Figures", table(&self.rows())),
            ("False completions", self.chart_of(|arm| Some(arm.false_completions as f64), 0)),
            ("Rounds to converge", self.chart_of(|arm| arm.rounds_to_converge, 1)),
            ("Tokens per success", self.chart_of(|arm| arm.tokens_per_success, 0)),
            ("Tasks", table(&self.rows_by_task())),
        ];
        let sections =
            sections.map(|(title, body)| format!("<section><h2>{title}</h2>{body}</section>"));
        format!(
            "<!doctype html><html lang=en><meta charset=utf-8><title>Evaluation</title>\
             <meta name=viewport content='width=device-width'><style>{STYLE}</style>\
             <h1>Evaluation</h1>{}</html>\n",
            sections.concat()
        )
    }

    fn chart_of(&self, figure: fn(&ArmReport) -> Option<f64>, decimals: usize) -> String {
        let bar = |arm: &ArmReport| {
            let value = figure(arm)?;
            Some(Bar { label: format!("{}: {value:.decimals$}", arm.name), value, interval: None })
        };
        let most = self.arms.iter().filter_map(figure).fold(1.0, f64::max);
        chart(self.arms.iter().filter_map(bar).collect(), most)
    }

    fn rows_by_task(&self) -> Vec<Vec<String>> {
        let row = |task: Option<&String>| {
            let cell = |arm: &ArmReport| {
                let own =
                    self.trials.iter().filter(|it| Some(&it.task) == task && it.arm == arm.name);
                task.map_or_else(
                    || arm.name.clone(),
                    |_| Vec::from_iter(own.map(Trial::grade)).join(", "),
                )
            };
            [task.cloned().unwrap_or_default()]
                .into_iter()
                .chain(self.arms.iter().map(cell))
                .collect()
        };
        let tasks: BTreeSet<_> = self.trials.iter().map(|trial| Some(&trial.task)).collect();
        [None].into_iter().chain(tasks).map(row).collect()
    }
}

fn chart(bars: Vec<Bar>, most: f64) -> String {
    let x = |value: f64| value / most * PLOT_WIDTH;
    let drawn = bars.iter().enumerate().map(|(row, Bar { label, value, interval })| {
        let (top, label) = (row * BAR_PITCH, escape(label));
        let whisker = interval.map_or_else(String::new, |it| {
            format!("<path d='M{:.1} {}v10m0 -5H{:.1}m0 -5v10'/>", x(it.low), top + 23, x(it.high))
        });
        format!(
            "<text y='{}'>{label}</text><rect y='{}' width='{:.1}' height='16' rx='2'/>{whisker}",
            top + 14,
            top + 20,
            x(*value).max(1.0)
        )
    });
    format!(
        "<svg viewBox='-1 0 622 {}'>{}</svg>",
        bars.len() * BAR_PITCH,
        drawn.collect::<String>()
    )
}

fn table(rows: &[Vec<String>]) -> String {
    let row = |(number, cells): (usize, &Vec<String>)| {
        let tag = if number == 0 { "th" } else { "td" };
        let cells = cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell)));
        format!("<tr>{}</tr>", cells.collect::<String>())
    };
    format!("<table>{}</table>", rows.iter().enumerate().map(row).collect::<String>())
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
