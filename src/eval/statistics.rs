//! Intervals for shares, and for differences between them.

use serde::Serialize;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.959_964;

/// A figure with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The figure as measured.
    pub value: f64,
    /// The interval's lower end.
    pub low: f64,
    /// The interval's upper end.
    pub high: f64,
}

impl Estimate {
    /// The share of successes among `count` independent tries, with Wilson's interval.
    pub fn of_share(successes: f64, count: usize) -> Self {
        if count == 0 {
            return Self { value: 0.0, low: 0.0, high: 1.0 };
        }
        let count = count as f64;
        let (value, widened) = (successes / count, count + Z * Z);
        let middle = (successes + Z * Z / 2.0) / widened;
        let reach = Z * (count * value * (1.0 - value) + Z * Z / 4.0).sqrt() / widened;
        Self { value, low: (middle - reach).max(0.0), high: (middle + reach).min(1.0) }
    }

    /// The mean of differences from -1 to 1, with the interval of Agresti and Min.
    ///
    /// Its two made-up pairs keep a few tasks that all agree from looking certain.
    pub(crate) fn of_pairs(differences: &[f64]) -> Self {
        let (sum, count) = (differences.iter().sum::<f64>() + 0.0, differences.len() as f64);
        let squares: f64 = differences.iter().map(|it| it * it).sum();
        let middle = sum / (count + 2.0);
        let reach =
            Z * (((squares + 1.0) / (count + 2.0) - middle * middle) / (count + 2.0)).sqrt();
        let (low, high) = ((middle - reach).max(-1.0), (middle + reach).min(1.0));
        let value = sum / count.max(1.0);
        Self { value, low: low.min(value), high: high.max(value) }
    }

    /// Whether a difference could be chance: its interval includes zero.
    pub fn is_within_noise(&self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }
}
