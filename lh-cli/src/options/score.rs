//! The flags for a run that improves a number.

use clap::{Args, value_parser};
use longhorizon::Settings;

#[derive(Args)]
#[command(next_help_heading = "Scores")]
pub(crate) struct Score {
    /// Keep only the steps that lower the last number on the last line that this command prints
    #[arg(long, value_name = "CMD", conflicts_with = "maximize")]
    minimize: Option<String>,
    /// The same, for a number that is to rise
    #[arg(long, value_name = "CMD")]
    maximize: Option<String>,
    /// End once the score is this good
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    target: Option<f64>,
    /// End after this many tries in a row without a gain [default: 5]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    patience: Option<u32>,
}

impl Score {
    pub(crate) fn apply(&self, settings: &mut Settings) {
        let is_given = self.minimize.is_some() || self.maximize.is_some();
        if is_given && (self.minimize != settings.minimize || self.maximize != settings.maximize) {
            // A file's target is about the file's own score.
            if settings.objective().is_some() {
                settings.target = None;
            }
            settings.minimize.clone_from(&self.minimize);
            settings.maximize.clone_from(&self.maximize);
        }
        settings.target = self.target.or(settings.target);
        settings.patience = self.patience.or(settings.patience);
    }
}
