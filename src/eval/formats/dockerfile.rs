//! Reads a Dockerfile that does no more than place files and install packages.

use std::path::{Path, PathBuf};

use super::inside;
use crate::eval::files::Placement;

/// Commands that prepare a machine and leave nothing that is the task's own.
const INSTALLERS: [&str; 10] = [
    "apk add",
    "apt-get clean",
    "apt-get install",
    "apt-get update",
    "pip install",
    "pip3 install",
    "python -m pip install",
    "python3 -m pip install",
    "rm -rf /var/lib/apt/lists",
    "uv pip install",
];
/// The starts of variables that only quieten a tool.
const HARMLESS_VARIABLES: [&str; 4] =
    ["DEBIAN_FRONTEND", "PIP_", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"];

/// What an image would hold.
#[derive(Default)]
pub(super) struct Image {
    /// The last `WORKDIR`.
    pub(super) folder: Option<PathBuf>,
    /// Each place is an absolute path in the container.
    pub(super) files: Vec<Placement>,
    /// The commands that install packages, which nobody will run.
    pub(super) installs: Vec<String>,
}

/// What the Dockerfile in `context` builds, or the first line that only a container can follow.
pub(super) fn read(text: &str, context: &Path) -> Result<Image, String> {
    let mut image = Image::default();
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    while let Some(first) = lines.next() {
        let mut line = first.to_owned();
        while line.ends_with('\\') {
            line.pop();
            line += lines.next().unwrap_or_default();
        }
        if !line.is_empty() && image.follow(&line, context).is_none() {
            return Err(line);
        }
    }
    Ok(image)
}

impl Image {
    fn follow(&mut self, line: &str, context: &Path) -> Option<()> {
        let (verb, rest) = line.split_once(char::is_whitespace)?;
        let rest = rest.trim();
        match verb.to_uppercase().as_str() {
            "FROM" | "LABEL" | "CMD" | "EXPOSE" => {}
            "WORKDIR" => self.folder = Some(self.resolve(rest.trim_matches('"'))?),
            "COPY" => self.copy(rest, context)?,
            "ENV" => {
                let is_harmless =
                    |it: &str| HARMLESS_VARIABLES.iter().any(|own| it.starts_with(own));
                let mut settings = rest.split_whitespace().filter(|word| word.contains('='));
                (is_harmless(rest) && settings.all(is_harmless)).then_some(())?;
            }
            "RUN" => {
                let is_installer =
                    |it: &str| INSTALLERS.iter().any(|own| it.trim().starts_with(own));
                // A `>` within a word is part of a version, as in `pytest>=8`.
                let does_more =
                    rest.contains(['|', '`']) || rest.contains("$(") || rest.contains(" >");
                let mut commands = rest.split("&&").flat_map(|it| it.split(';'));
                (!does_more && commands.all(is_installer)).then_some(())?;
                self.installs.push(rest.split_whitespace().collect::<Vec<_>>().join(" "));
            }
            _ => return None,
        }
        Some(())
    }

    fn resolve(&self, path: &str) -> Option<PathBuf> {
        if path.contains('$') {
            return None;
        }
        inside(path.trim_start_matches('/')).ok()?;
        let whole = self.folder.as_deref().unwrap_or(Path::new("/")).join(path);
        Some(whole.components().collect())
    }

    fn copy(&mut self, words: &str, context: &Path) -> Option<()> {
        let words =
            serde_json::from_str::<Vec<String>>(words).ok().or_else(|| shlex::split(words))?;
        let (target, sources) = words.split_last().filter(|(_, sources)| !sources.is_empty())?;
        let place = self.resolve(target)?;
        let is_into_folder = target.ends_with(['/', '.'])
            || sources.len() > 1
            || Some(&place) == self.folder.as_ref();
        for source in sources {
            // A flag or a glob names no file, and so ends here too.
            let source = context.join(inside(source).ok()?);
            let mut place = place.clone();
            if !source.metadata().ok()?.is_dir() && is_into_folder {
                place.push(source.file_name()?);
            }
            self.files.push(Placement { source, place });
        }
        Some(())
    }
}
