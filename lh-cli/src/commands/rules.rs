//! `lh rules`, and the offer of a rule after a denial.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use longhorizon::guard::{StandingRules, reasons_for_denials};
use longhorizon::{ContextStore, Home, Result, RunId, runs};

use crate::output::terminal::{self, note};

#[derive(Args)]
pub(crate) struct RulesArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// The project
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    folder: PathBuf,
    /// Print a list of texts
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the project's rules, which is the default
    List,
    /// Add a rule, for every run that starts here from now on
    Add {
        /// The rule, in plain words
        rule: String,
    },
    /// Add the reasons that you gave for denying steps of a run
    Adopt {
        /// The run's id, or the start of it
        run: String,
    },
    /// Remove a rule
    Remove {
        /// Its number
        number: usize,
    },
}

pub(crate) async fn rules(args: RulesArgs, home: &Home) -> Result<u8> {
    let mut rules = StandingRules::of(home, &args.folder)?;
    match args.action.unwrap_or(Action::List) {
        Action::List => {}
        Action::Add { rule } => rules.add(&rule)?,
        Action::Remove { number } => rules.remove(number)?,
        Action::Adopt { run } => {
            let run = runs::find(&home.store().await?, &run).await?;
            let offered;
            (rules, offered) = on_offer(home, &run).await?;
            if offered.is_empty() {
                note(format_args!("Run {run} has no denial with a reason that is not a rule yet."));
            }
            for rule in offered {
                rules.add(&rule)?;
            }
        }
    }
    let rules = rules.list()?;
    let shown = if args.json {
        serde_json::to_string(&rules)?
    } else if rules.is_empty() {
        "This project has no standing rules.".to_owned()
    } else {
        (1..).zip(rules).map(|(number, rule)| format!("{number}. {rule}\n")).collect()
    };
    terminal::result(&shown)?;
    Ok(0)
}

/// Says which reasons for denials could be rules. It adopts none.
pub(super) async fn offer(home: &Home, run: &RunId) {
    // A run's ending matters more than this does.
    let Ok((_, offered)) = on_offer(home, run).await else { return };
    for reason in &offered {
        note(format_args!("You denied a step with the reason: {reason}"));
    }
    if !offered.is_empty() {
        note(format_args!("To make that a standing rule for this project: lh rules adopt {run}"));
    }
}

/// The rules of a run's project, and the reasons of its denials that are not among them.
async fn on_offer(home: &Home, run: &RunId) -> Result<(StandingRules, Vec<String>)> {
    let store = home.store().await?;
    let entry = store.entry(run).await?;
    let setup = entry.setup()?;
    let project = match setup.branch() {
        Some(branch) => branch.origin(),
        None => runs::workspace_of(setup)?,
    };
    let rules = StandingRules::of(home, project)?;
    let known = rules.list()?;
    let mut offered = reasons_for_denials(&store, run).await?;
    offered.retain(|reason| !known.contains(reason));
    Ok((rules, offered))
}
