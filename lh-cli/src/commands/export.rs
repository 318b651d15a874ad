//! `lh export`: all that is known of a run, in one document.

use std::path::PathBuf;

use clap::Args;
use longhorizon::telemetry::{Otlp, atif, trajectories};
use longhorizon::{ContextStore, Event, Home, Record, Result, RunId, State, git};
use serde_json::{Map, Value};

use crate::options::WhichRun;
use crate::output::overview::{log_line, overview};
use crate::output::{terminal, views};
use crate::web;

#[derive(Args)]
pub(crate) struct ExportArgs {
    #[command(flatten)]
    which: WhichRun,
    /// Print one object, with every record and the whole of each long text
    #[arg(long)]
    json: bool,
    /// Print one self-contained, read-only web page
    #[arg(long, conflicts_with = "json")]
    html: bool,
    /// Print a line of JSON for each episode, labelled with its verdict, for fine-tuning
    #[arg(long, conflicts_with_all = ["json", "html"])]
    jsonl: bool,
    /// Send the run as a trace to this OTLP/HTTP collector
    #[arg(long, value_name = "URL", conflicts_with_all = ["json", "html", "jsonl"])]
    otlp: Option<String>,
    /// Put prompts, replies and evidence in that trace
    #[arg(long, requires = "otlp")]
    content: bool,
    /// Print a pull request's description, with each requirement and its evidence
    #[arg(long, conflicts_with_all = ["json", "html", "jsonl", "otlp"])]
    pr: bool,
    /// Commit the checkpoints of a run that was made in place to this new git branch
    #[arg(long, value_name = "NAME", conflicts_with_all = ["html", "jsonl", "otlp", "pr", "pictures"])]
    branch: Option<String>,
    /// Print the run as an ATIF trajectory, which Harbor reads
    #[arg(long, conflicts_with_all = ["json", "html", "jsonl", "otlp", "pr", "branch"])]
    atif: bool,
    /// Print the run's patch as a line of a SWE-bench predictions file, for this instance
    #[arg(long, value_name = "INSTANCE", conflicts_with_all = ["json", "html", "jsonl", "otlp", "pr", "branch", "atif"])]
    swe_bench: Option<String>,
    /// Also write the run's screenshots into this folder
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
}

pub(crate) async fn export(args: ExportArgs, home: &Home) -> Result<u8> {
    let store = home.store().await?;
    let run = args.which.find(&store).await?;
    if let Some(name) = &args.branch {
        return export_branch(home, &run, name, args.json).await;
    }
    let entry = store.entry(&run).await?;
    let state = State::load(&store, &run).await?;
    let records = store.read(&run, 0, state.position() as usize).await?;
    if let Some(folder) = &args.pictures {
        write_pictures(&store, &records, folder).await?;
    }
    terminal::result(&if args.html {
        web::report(home, &run).await?
    } else if let Some(collector) = &args.otlp {
        Otlp::new(collector, home, &run).await?.with_content(args.content).send().await?;
        format!("Sent the trace of run {run}.")
    } else if args.atif {
        atif(home, &run).await?.to_string()
    } else if let Some(instance) = &args.swe_bench {
        serde_json::to_string(&git::Prediction::of_run(home, &run, instance).await?)?
    } else if args.pr {
        git::pull_request(&state)
    } else if args.jsonl {
        trajectories(home, &run).await?.iter().map(|it| format!("{it}\n")).collect()
    } else if args.json {
        let mut view = views::shown(&entry, &state)?;
        view["records"] = records.iter().map(views::logged).collect();
        view["texts"] = long_texts(&store, &records).await?.into();
        view.to_string()
    } else {
        let overview = overview(&entry, &state, None, usize::MAX).into_iter();
        let overview =
            overview.map(|(_, line)| format!("{}\n", line.strip_suffix('\n').unwrap_or(&line)));
        let log = records.iter().filter_map(log_line).map(|(_, line)| format!("- {line}\n"));
        overview.chain(["\n## Log\n\n".to_owned()]).chain(log).collect()
    })?;
    Ok(0)
}

async fn export_branch(home: &Home, run: &RunId, name: &str, json: bool) -> Result<u8> {
    let branch = git::branch_from_run(home, run, name).await?;
    let earlier = branch.uncommitted_at_start();
    if !earlier.is_empty() {
        terminal::warn(format_args!(
            "the first commit also has what was uncommitted when the run began, since that was verified with the work: {}",
            earlier.join(", ")
        ));
    }
    let count = branch.commits().len();
    let plural = if count == 1 { "" } else { "s" };
    let plain = format!("Made the branch {name}, with {count} commit{plural}.");
    terminal::result(&if json { serde_json::to_string(&branch)? } else { plain })?;
    Ok(0)
}

async fn long_texts(store: &impl ContextStore, records: &[Record]) -> Result<Map<String, Value>> {
    let events = records.iter().map(Record::event);
    let mut texts = Map::new();
    for blob in events.filter(|it| !matches!(it, Event::Pictured { .. })).flat_map(Event::blobs) {
        texts.insert(blob.to_string(), String::from_utf8_lossy(&store.blob(blob).await?).into());
    }
    Ok(texts)
}

async fn write_pictures(
    store: &impl ContextStore,
    records: &[Record],
    folder: &std::path::Path,
) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for record in records {
        let Event::Pictured { role, pictures, .. } = record.event() else { continue };
        for (number, picture) in (1..).zip(pictures) {
            let kind = picture
                .media_type()
                .replace("image/", "")
                .replace(|it: char| !it.is_alphanumeric(), "");
            let name =
                format!("round-{}-{role}-{}-{number}.{kind}", record.round(), record.position());
            std::fs::write(folder.join(name), store.blob(picture.blob()).await?)?;
        }
    }
    Ok(())
}
