//! `lh lessons`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use longhorizon::lessons::{Lesson, skill_of};
use longhorizon::made_tools::{MadeTool, ToolShelf, ToolStanding};
use longhorizon::{Error, Home, Result};

use crate::options::WhichRun;
use crate::output::terminal;

#[derive(Args)]
pub(crate) struct LessonsArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// The project
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    folder: PathBuf,
    /// Print a list of objects
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List the project's lessons, which is the default
    List,
    /// Remove lessons
    Remove {
        /// Their numbers
        #[arg(required = true)]
        ids: Vec<i64>,
    },
    /// List only the tools that runs here have made
    Tools,
    /// Remove made tools
    RemoveTool {
        /// Their names
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Save a complete run's procedure as a skill, for --skills
    SaveSkill {
        /// The skill's new folder
        into: PathBuf,
        /// The run's id, or the start of it [default: the project's latest run]
        run: Option<String>,
    },
}

pub(crate) async fn lessons(args: LessonsArgs, home: &Home) -> Result<u8> {
    let LessonsArgs { action, folder, json } = args;
    let lessons = home.lessons(&folder).await?;
    let shelf = ToolShelf::of_project(home, &folder)?;
    match action.unwrap_or(Action::List) {
        Action::List => {}
        Action::Tools => return list_tools(&shelf, json).await,
        Action::RemoveTool { names } => {
            for name in names {
                shelf.remove(&name)?;
            }
            return list_tools(&shelf, json).await;
        }
        Action::Remove { ids } => {
            for id in ids {
                lessons.remove(id).await?;
            }
        }
        Action::SaveSkill { into, run } => {
            return save_skill(home, &WhichRun { run, folder }, &into).await;
        }
    }
    let lessons = lessons.list().await?;
    let tools = shelf.list().await?;
    let shown = if json {
        serde_json::to_string(&lessons)?
    } else if lessons.is_empty() && tools.is_empty() {
        "This project has no lessons. Runs with --lessons learn them.".to_owned()
    } else {
        lessons.iter().map(show_lesson).chain(tools.iter().map(show_tool)).collect()
    };
    terminal::result(&shown)?;
    Ok(0)
}

async fn list_tools(shelf: &ToolShelf, json: bool) -> Result<u8> {
    let tools = shelf.list().await?;
    let shown = if json {
        serde_json::to_string(&tools)?
    } else if tools.is_empty() {
        "This project has no made tools. Runs with --make-tools and --lessons keep them.".to_owned()
    } else {
        tools.iter().map(show_tool).collect()
    };
    terminal::result(&shown)?;
    Ok(0)
}

fn show_tool(MadeTool { name, description, run, round, uses, standing, .. }: &MadeTool) -> String {
    let standing = match standing {
        ToolStanding::Waiting => "; its step has not passed yet".to_owned(),
        ToolStanding::Retired(why) => format!("; retired: {why}"),
        _ => String::new(),
    };
    format!("Tool {name}: {description}\n   From run {run}, round {round}; uses {uses}{standing}\n")
}

fn show_lesson(
    Lesson { id, text, run, round, seen, tried, helped, retired, .. }: &Lesson,
) -> String {
    let retired = if *retired { "; retired" } else { "" };
    format!(
        "{id}. {text}\n   From run {run}, round {round}; seen {seen}; helped in {helped} of {tried}{retired}\n"
    )
}

async fn save_skill(home: &Home, which: &WhichRun, into: &Path) -> Result<u8> {
    let store = home.store().await?;
    let text = skill_of(&store, &which.find(&store).await?).await?;
    let path = into.join("SKILL.md");
    let file = std::fs::create_dir_all(into).and_then(|()| std::fs::File::create_new(&path));
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
    written.map_err(|error| Error::invalid(format!("{}: {error}", path.display())))?;
    terminal::result(&format!("Saved {}. Use it with --skills {}", path.display(), into.display()))
        .map(|()| 0)
}
