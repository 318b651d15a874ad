//! Sends a live run's trace to the collector that its settings name.

use std::time::Duration;

use longhorizon::telemetry::Otlp;
use longhorizon::{Home, Result, RunId, Settings};

use crate::output::terminal::warn;

const INTERVAL: Duration = Duration::from_secs(5);

pub(crate) async fn exporter(
    settings: &Settings,
    home: &Home,
    run: &RunId,
) -> Result<Option<Otlp>> {
    let Some(collector) = &settings.telemetry.otlp else { return Ok(None) };
    Ok(Some(Otlp::new(collector, home, run).await?.with_content(settings.telemetry.content)))
}

/// A collector that is down never holds up or fails the run.
pub(crate) async fn during<T>(exporter: Option<Otlp>, run: impl Future<Output = T>) -> T {
    let Some(mut exporter) = exporter else { return run.await };
    let sending = async {
        loop {
            tokio::time::sleep(INTERVAL).await;
            let _ = exporter.send().await;
        }
    };
    let ending = tokio::select! {
        ending = run => ending,
        never = sending => never,
    };
    if let Err(error) = exporter.send().await {
        warn(format_args!("{error}. `lh export --otlp URL` sends it again"));
    }
    ending
}
