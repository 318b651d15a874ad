//! Aider's polyglot benchmark: Exercism's exercises, with their tests hidden.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::{inside, name_of, read_instruction};
use crate::eval::SuiteTask;
use crate::eval::files::{Placement, entries};
use crate::eval::script::{MAX_SCRIPT_BYTES, Recipe};
use crate::eval::task::{Grader, Solution, Stage};
use crate::{Error, Result, read_text};

/// Aider allows the tests as long.
const TIME_LIMIT: Duration = Duration::from_mins(3);
/// Solutions, discussions of them, and the text that becomes the goal.
const HIDDEN: [&str; 4] = [".meta", ".approaches", ".articles", ".docs"];
const LANGUAGES: [(&str, &str); 6] = [
    (".cpp", "cpp"),
    (".go", "go"),
    (".java", "java"),
    (".js", "javascript"),
    (".py", "python"),
    (".rs", "rust"),
];

#[derive(Deserialize)]
struct Config {
    files: Files,
}

#[derive(Deserialize)]
struct Files {
    solution: Vec<String>,
    test: Vec<String>,
    #[serde(default)]
    example: Vec<String>,
}

pub(super) fn is_task(folder: &Path) -> bool {
    folder.join(".meta/config.json").is_file()
}

pub(super) fn read(name: &str, folder: &Path) -> Result<SuiteTask> {
    let config = read_text(folder.join(".meta/config.json"), MAX_SCRIPT_BYTES)?;
    let Config { files } = serde_json::from_str(&config)
        .map_err(|error| Error::invalid(format!(".meta/config.json: {error}")))?;
    for file in files.solution.iter().chain(&files.test).chain(&files.example) {
        inside(file)?;
    }
    let is_tested_in =
        |(ending, _): &(&str, &str)| files.test.iter().any(|it| it.ends_with(ending));
    let Some((_, language)) = LANGUAGES.into_iter().find(is_tested_in) else {
        return Err(Error::invalid("its tests are in none of the benchmark's six languages"));
    };

    let recipe = Recipe {
        text: include_str!("polyglot.sh"),
        variables: vec![
            ("LH_LANGUAGE", language.into()),
            ("LH_SOLUTION_FILES", files.solution.join("\n").into()),
            ("LH_TEST_FILES", files.test.join("\n").into()),
            ("LH_EXAMPLE_FILES", files.example.join("\n").into()),
        ],
    };
    let mut stage = Stage {
        name: name.to_owned(),
        goal: goal(folder, &files.solution)?,
        graders: vec![Grader::Tests { recipe: recipe.clone(), time_limit: Some(TIME_LIMIT) }],
        solution: (!files.example.is_empty()).then_some(Solution::Recipe(recipe)),
        ..Stage::default()
    };
    add_visible(folder, Path::new(""), &files.test, &mut stage.files)?;
    SuiteTask::new(&format!("{language}-{name}"), folder, vec![stage])
}

fn goal(folder: &Path, solution: &[String]) -> Result<String> {
    let mut goal = String::new();
    for name in ["introduction.md", "instructions.md", "instructions.append.md"] {
        let path = folder.join(".docs").join(name);
        if name == "instructions.md" || path.exists() {
            goal += read_instruction(&path)?.trim_end();
            goal += "\n\n";
        }
    }
    Ok(format!(
        "{goal}# What to deliver\n\nWrite the solution in `{}`. Hidden tests will use that and no other file of yours, so keep the names that it defines. Use only the standard library, and what the project depends on already.\n",
        solution.join("`, `")
    ))
}

/// Lists the files under `within` that give neither the tests nor the answer away.
fn add_visible(
    exercise: &Path,
    within: &Path,
    tests: &[String],
    visible: &mut Vec<Placement>,
) -> Result<()> {
    for source in entries(&exercise.join(within))? {
        let name = name_of(&source);
        let place = within.join(&name);
        // Go keeps its cases in a second file, and Rust may have tests that the list lacks.
        let is_test = tests.iter().any(|test| place == Path::new(test))
            || name.ends_with("_test.go")
            || place == Path::new("tests");
        if is_test || HIDDEN.contains(&name.as_str()) {
            continue;
        }
        if source.is_dir() && !source.is_symlink() {
            add_visible(exercise, &place, tests, visible)?;
        } else {
            visible.push(Placement { source, place });
        }
    }
    Ok(())
}
