//! `lh doctor`: what works on this machine, and how to mend what does not.

use std::path::{Path, PathBuf};

use clap::Args;
use longhorizon::local::{Local, Sandbox};
use longhorizon::{Backend, Detector, Environment, Home, Probe, Readiness, Result, Settings};
use serde::Serialize;

use crate::options::config;
use crate::output::advice::{HOW_TO_TRUST, with_flags};
use crate::output::{opening, terminal};

#[derive(Args)]
pub(crate) struct DoctorArgs {
    /// The workspace whose settings are checked
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// A settings file to use in place of the workspace's lh.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Send each role's agent one small real request, with a tool call. This spends a little
    #[arg(long)]
    probe: bool,
    /// Print one object with every finding
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    name: String,
    status: Health,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Health {
    Ok,
    Absent,
    Warning,
    /// `lh run` would be refused.
    Fault,
}

/// Exits 1 if `lh run` would be refused here.
pub(crate) async fn doctor(args: DoctorArgs, home: &Home) -> Result<u8> {
    let backends = Detector::new().all().await;
    let mut findings: Vec<Finding> = backends.iter().map(of_backend).collect();
    findings.push(confinement(&args.folder));
    findings.push(match home.store().await {
        Ok(_) => finding("state", Health::Ok, home.root().display().to_string()),
        Err(error) => {
            finding("state", Health::Fault, format!("{error}. Set LH_HOME to a folder of yours"))
        }
    });
    if let Err(error) = check_settings(&args, home, &backends, &mut findings).await {
        findings.push(finding("settings", Health::Fault, error.to_string()));
    }
    let is_ready = findings.iter().all(|finding| finding.status != Health::Fault);
    terminal::result(&if args.json {
        let version = env!("CARGO_PKG_VERSION");
        serde_json::json!({ "version": version, "ready": is_ready, "findings": findings })
            .to_string()
    } else {
        as_text(&findings, args.probe)
    })?;
    Ok(if is_ready { 0 } else { 1 })
}

fn of_backend(backend: &Backend) -> Finding {
    let health = match backend.readiness() {
        Readiness::Usable(_) => Health::Ok,
        Readiness::Absent => Health::Absent,
        _ => Health::Warning,
    };
    finding(backend.name(), health, backend.detail().to_owned())
}

fn confinement(folder: &Path) -> Finding {
    let local = Local::new();
    let (health, detail) = match local.sandbox() {
        Sandbox::Enforced if local.confines(folder) => (Health::Ok, "Landlock confines every role"),
        Sandbox::Enforced => (
            Health::Warning,
            "Landlock cannot fully confine judges here, so their edits are undone afterwards. That needs Linux 6.2",
        ),
        _ => (
            Health::Warning,
            "there is no Landlock, so only snapshots and an agent CLI's own sandbox guard your files. Use Linux 6.2 or later with Landlock enabled, or a container",
        ),
    };
    finding("confinement", health, detail.to_owned())
}

async fn check_settings(
    args: &DoctorArgs,
    home: &Home,
    backends: &[Backend],
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let layers = config::sources(args.config.as_deref()).load(&args.folder, home)?;
    for file in layers.files() {
        findings.push(finding("settings", Health::Ok, file.path().display().to_string()));
    }
    let mut settings = layers.of_files()?;
    findings.push(finding("auditor", Health::Ok, settings.auditor_confinement(&args.folder, home)));
    for warning in settings.sandbox_warnings(&args.folder, home) {
        findings.push(finding("sandbox", Health::Warning, warning));
    }
    if let Some(withheld) = layers.withheld() {
        let health =
            if layers.check_trust(&settings).is_ok() { Health::Warning } else { Health::Fault };
        findings.push(finding("trust", health, format!("{withheld}. {HOW_TO_TRUST}")));
    }
    // What `Detector::fill` would choose, without asking every CLI for its version again.
    if settings.unfilled_role().is_some() && settings.agent.is_none() {
        settings.agent = backends.iter().find_map(Backend::agent).map(|agent| vec![agent.clone()]);
    }
    // To look at a branch would be to make its worktree.
    settings.branch = None;
    settings.harness(&args.folder, home).await?;
    settings.check_copies(&args.folder, home)?;
    findings.push(finding("run", Health::Ok, summary(&settings)));
    if args.probe {
        findings.extend(settings.probe(home).await.iter().flat_map(of_probe));
    }
    Ok(())
}

/// A finding for each of the agent's roles.
fn of_probe(probe: &Probe) -> Vec<Finding> {
    let window = probe.window().map_or("unknown".to_owned(), |tokens| format!("{tokens} tokens"));
    let price = probe.price().map_or("unknown".to_owned(), |(input, output)| {
        format!("${} in and ${} out for a million tokens", dollars(input), dollars(output))
    });
    let terms = format!("Paid by {}. Window: {window}. Price: {price}", probe.payer());
    let (health, outcome) = match probe.outcome() {
        Some(Ok(())) => (Health::Ok, format!("answered. {terms}")),
        Some(Err(error)) => (Health::Fault, format!("failed: {error}. {terms}")),
        None => (Health::Absent, "is a program of yours, and was not run".to_owned()),
    };
    let of_role = |role| finding("probe", health, format!("{role}: {} {outcome}", probe.agent()));
    probe.roles().iter().map(of_role).collect()
}

fn dollars(amount: f64) -> f64 {
    (amount * 1e4).round() / 1e4
}

fn summary(settings: &Settings) -> String {
    let roles = opening::cast(settings);
    format!("preset {}; {}; {}", settings.preset, roles.join("; "), settings.budget())
}

fn finding(name: &str, status: Health, detail: String) -> Finding {
    Finding { name: name.to_owned(), status, detail: with_flags(&detail) }
}

fn as_text(findings: &[Finding], has_probed: bool) -> String {
    let line = |Finding { name, status, detail }: &Finding| {
        let mark = match status {
            Health::Ok => "ok",
            Health::Absent => "-",
            Health::Warning => "warning",
            Health::Fault => "FAULT",
        };
        format!("{mark:8}{name:13}{detail}\n")
    };
    let lines: String = findings.iter().map(line).collect();
    let version = env!("CARGO_PKG_VERSION");
    if has_probed {
        return format!("lh {version}\n{}", lines.trim_end());
    }
    format!(
        "lh {version}\n{lines}No request was sent, so logins and keys are not tested. --probe tests them."
    )
}
