use std::path::Path;

use crate::{Budget, Error, Goal, PathSet, Result, RunId, State};

/// Which run to take up, and what the user changes on the way. A bare [`RunId`] converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resume {
    pub(super) run: RunId,
    pub(super) message: Option<String>,
    pub(super) budget: Option<Budget>,
    pub(super) checks: Vec<String>,
    pub(super) may_have_moved: bool,
    protect: Vec<String>,
    unprotect: Vec<String>,
}

impl Resume {
    /// Takes up a run unchanged.
    pub fn new(run: RunId) -> Self {
        Self {
            run,
            message: None,
            budget: None,
            checks: Vec::new(),
            may_have_moved: false,
            protect: Vec::new(),
            unprotect: Vec::new(),
        }
    }

    /// The run.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// Answers the run's question, steers it or, if it has finished, gives it a follow-up.
    pub fn with_message(self, text: impl Into<String>) -> Self {
        Self { message: Some(text.into()), ..self }
    }

    /// Sets a new total budget. What was spent still counts.
    pub fn with_budget(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Adds a user check.
    pub fn with_check(mut self, command: impl Into<String>) -> Self {
        self.checks.push(command.into());
        self
    }

    /// [Protects](Goal::protect) more paths from now on.
    pub fn protecting(mut self, glob: impl Into<String>) -> Self {
        self.protect.push(glob.into());
        self
    }

    /// Lets steps change protected paths: those of a glob that was given before, or some of them.
    /// The resume is refused if none of them is protected.
    pub fn unprotecting(mut self, glob: impl Into<String>) -> Self {
        self.unprotect.push(glob.into());
        self
    }

    /// Says that the run's workspace has moved to this harness's folder. What differs there is
    /// adopted, like a person's edits.
    pub fn in_moved_workspace(self) -> Self {
        Self { may_have_moved: true, ..self }
    }

    /// The run's protected globs from now on, if this changes them.
    pub(super) fn protected_after(
        &self,
        state: &State,
        root: Option<&Path>,
    ) -> Result<Option<Vec<String>>> {
        if self.protect.is_empty() && self.unprotect.is_empty() {
            return Ok(None);
        }
        let from_root = |glob: &String| match root {
            Some(root) => Goal::glob_from_root(glob, root),
            None => glob.clone(),
        };
        let locked: Vec<String> = state.established().locked().collect();
        let mut globs = state.goal().protected().to_vec();
        for glob in self.unprotect.iter().map(from_root) {
            unprotect(&mut globs, &locked, &glob)?;
        }
        globs.extend(self.protect.iter().map(from_root));
        Ok(Some(globs))
    }
}

/// Takes `glob` out of `globs`, and adds an exception if the others still cover it.
fn unprotect(globs: &mut Vec<String>, locked: &[String], glob: &str) -> Result<()> {
    let as_line = PathSet::new([glob])?.globs().concat();
    let was_given = globs.iter().any(|given| given == glob);
    globs.retain(|given| given != glob);

    let rest = PathSet::new(locked.iter().chain(&*globs))?;
    let pattern = as_line.trim_end_matches('/');
    let path = Path::new(pattern.trim_start_matches('/'));
    let is_covered = rest.contains(path, true) || rest.contains(&path.join("any"), false);
    if !is_covered && !was_given {
        let known: Vec<&str> = rest.globs().iter().map(String::as_str).collect();
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        return Err(Error::invalid(format!(
            "`{glob}` is not protected, so it cannot be unprotected. The protected globs are: {known}"
        )));
    }
    if is_covered {
        // An exception for a folder does not reach its files if another glob matches those too.
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        globs.push(format!("!{pattern}"));
        globs.push(format!("!{anywhere}{pattern}/**"));
    }
    Ok(())
}

impl From<RunId> for Resume {
    fn from(run: RunId) -> Self {
        Self::new(run)
    }
}

impl From<&RunId> for Resume {
    fn from(run: &RunId) -> Self {
        Self::new(run.clone())
    }
}
