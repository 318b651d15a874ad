use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use lh_core::{Error, Result, excerpt};

const FILE_NAME: &str = "SKILL.md";
const MAX_SKILLS: usize = 200;
const MAX_HEAD_BYTES: u64 = 16 * 1024;
const MAX_DESCRIPTION_BYTES: usize = 1024;
const LEAD: &str = "\nSkills. If one fits your step, read its file first and follow it:\n";

/// Folders that each hold a `SKILL.md`. An executor is shown only their descriptions and paths.
///
/// The file begins with front matter, in which `name` is optional:
///
/// ```markdown
/// ---
/// name: slides
/// description: Edit PowerPoint decks with python-pptx.
/// ---
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skills {
    pub(super) listing: String,
    pub(super) folders: Vec<PathBuf>,
}

impl Skills {
    /// Reads each folder, which is a skill or a folder of skills.
    ///
    /// # Errors
    /// If a folder holds no skill, or a skill has no description.
    pub fn load(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut skills = Self::default();
        for folder in folders {
            let folder = folder.as_ref();
            let named = |error: Error| Error::invalid(format!("{}: {error}", folder.display()));
            for skill in skills_in(folder).map_err(named)? {
                if !skills.folders.contains(&skill) {
                    skills.listing += &entry(&skill)?;
                    skills.folders.push(skill);
                }
            }
        }
        match skills.folders.len() {
            0 => {}
            1..=MAX_SKILLS => skills.listing.insert_str(0, LEAD),
            _ => return Err(Error::invalid(format!("there are over {MAX_SKILLS} skills"))),
        }
        Ok(skills)
    }
}

fn skills_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = vec![folder.to_owned()];
    if !folder.join(FILE_NAME).is_file() {
        found = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        found.retain(|inner| inner.join(FILE_NAME).is_file());
        found.sort();
    }
    if found.is_empty() {
        return Err(Error::invalid(format!("there is no {FILE_NAME} in it, or one folder down")));
    }
    found.iter().map(|skill| Ok(skill.canonicalize()?)).collect()
}

fn entry(skill: &Path) -> Result<String> {
    let (file, mut head) = (skill.join(FILE_NAME), Vec::new());
    let fault = |why: &dyn std::fmt::Display| Error::invalid(format!("{}: {why}", file.display()));
    let read = fs::File::open(&file).and_then(|it| it.take(MAX_HEAD_BYTES).read_to_end(&mut head));
    read.map_err(|error| fault(&error))?;
    let head = String::from_utf8_lossy(&head);
    let description = field(&head, "description").ok_or_else(|| {
        fault(&"it must be UTF-8, and begin with `description: …` between two lines of `---`")
    })?;
    let name = field(&head, "name").or_else(|| Some(skill.file_name()?.display().to_string()));
    let description = excerpt(&description, MAX_DESCRIPTION_BYTES);
    Ok(format!("- {} ({}): {description}\n", name.unwrap_or_default(), file.display()))
}

/// A value in the front matter: plain, quoted, or on indented lines.
fn field(text: &str, key: &str) -> Option<String> {
    let mut lines = text.trim_start_matches('\u{feff}').trim_start().lines().map(str::trim_end);
    lines.next().filter(|line| *line == "---")?;
    let mut lines = lines.take_while(|line| *line != "---");
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
    let first = Some(first).filter(|first| !first.starts_with(['|', '>']));
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let words: Vec<_> = first.into_iter().chain(rest).flat_map(str::split_whitespace).collect();
    let value = words.join(" ");
    let unquoted = ['"', '\''].iter().find_map(|it| value.strip_prefix(*it)?.strip_suffix(*it));
    Some(unquoted.unwrap_or(&value).to_owned()).filter(|value| !value.is_empty())
}
