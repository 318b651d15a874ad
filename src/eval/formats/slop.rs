//! SlopCodeBench's problems, whose specification grows at each checkpoint.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{inside, read_instruction};
use crate::eval::SuiteTask;
use crate::eval::files::Placement;
use crate::eval::script::{MAX_SCRIPT_BYTES, Recipe};
use crate::eval::task::{Grader, Solution, Stage};
use crate::{Error, Result, read_text};

const OPENING: &str = "Write a Python program that meets the specification below. List the packages that it needs in `requirements.txt`.";
const FOLLOW_UP: &str = "The specification has grown, as below. All that it does not change must keep working. Keep `requirements.txt` up to date.";

#[derive(Deserialize)]
struct Config {
    entry_file: String,
    checkpoints: BTreeMap<String, Checkpoint>,
    /// The seconds for one test.
    timeout: Option<f64>,
    #[serde(default)]
    static_assets: BTreeMap<String, Asset>,
    #[serde(default)]
    test_dependencies: Vec<String>,
}

#[derive(Deserialize)]
struct Checkpoint {
    order: u32,
    timeout: Option<f64>,
    /// It is false where the new specification contradicts earlier tests.
    include_prior_tests: Option<bool>,
}

#[derive(Deserialize)]
struct Asset {
    path: String,
}

pub(super) fn is_task(folder: &Path) -> bool {
    folder.join("config.yaml").is_file() && folder.join("checkpoint_1.md").is_file()
}

pub(super) fn read(name: &str, folder: &Path) -> Result<SuiteTask> {
    let config = read_text(folder.join("config.yaml"), MAX_SCRIPT_BYTES)?;
    let config: Config = serde_saphyr::from_str(&config)
        .map_err(|error| Error::invalid(format!("config.yaml: {error}")))?;
    let program = format!("{}.py", config.entry_file);
    let mut checkpoints = Vec::from_iter(&config.checkpoints);
    checkpoints.sort_by_key(|(_, checkpoint)| checkpoint.order);

    let mut files = Vec::new();
    let mut assets = Vec::new();
    for (name, asset) in &config.static_assets {
        let place = inside(&asset.path)?;
        files.push(Placement { source: folder.join(&place), place });
        assets.push(format!("{} {}", inside(name)?.display(), asset.path));
    }

    let mut stages = Vec::new();
    let mut all_tests = Vec::new();
    for (name, checkpoint) in checkpoints {
        let own_tests = format!("tests/test_{}.py", inside(name)?.display());
        if !folder.join(&own_tests).is_file() {
            return Err(Error::invalid(format!("it has no {own_tests}")));
        }
        all_tests.push(own_tests.clone());
        let keeps_earlier = checkpoint.include_prior_tests.unwrap_or(true);
        let tests = if keeps_earlier { all_tests.join("\n") } else { own_tests };
        let seconds = checkpoint.timeout.or(config.timeout).unwrap_or(0.0);
        let recipe = Recipe {
            text: include_str!("slop.sh"),
            variables: vec![
                ("LH_PROGRAM", program.as_str().into()),
                ("LH_CHECKPOINT", name.into()),
                ("LH_TEST_FILES", tests.into()),
                ("LH_TEST_SECONDS", seconds.to_string().into()),
                ("LH_TEST_PACKAGES", config.test_dependencies.join("\n").into()),
                ("LH_ASSETS", assets.join("\n").into()),
            ],
        };
        let specification = read_instruction(&folder.join(format!("{name}.md")))?
            .replace("%%%ENTRYPOINT:entry_file%%%", &program)
            .replace("%%%ENTRYPOINT:entry_command%%%", &format!("python3 {program}"));
        let request = if stages.is_empty() { OPENING } else { FOLLOW_UP };
        let has_solution = folder.join("solutions").join(name).is_dir();
        stages.push(Stage {
            name: name.clone(),
            goal: format!("{request} It is run as `python3 {program}`.\n\n{specification}"),
            files: std::mem::take(&mut files),
            graders: vec![Grader::Tests { recipe: recipe.clone(), time_limit: None }],
            solution: has_solution.then_some(Solution::Recipe(recipe)),
            ..Stage::default()
        });
    }
    SuiteTask::new(name, folder, stages)
}
