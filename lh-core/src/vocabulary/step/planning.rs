//! What planners, and the parts that wrap them, say about a step beyond its work.

use super::{Routine, Step};
use crate::excerpt;

const MAX_PART_BYTES: usize = 200;

impl Step {
    /// A step that is this shell command.
    pub fn command(command: impl Into<String>) -> Self {
        let command = command.into();
        Self::new(&command).with_routine(Routine::Command(command))
    }

    /// Says how to do it without an agent, for an executor that knows routines.
    #[must_use]
    pub fn with_routine(self, routine: Routine) -> Self {
        Self { routine: Some(routine), ..self }
    }

    /// Gives it a name, under which a brief [tells](crate::Brief::finished_in) that it is finished.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Names the part that its executor plays, such as `cleaner`.
    #[must_use]
    pub fn for_role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// Adds a glob of the paths that it should keep to.
    #[must_use]
    pub fn within(mut self, glob: impl Into<String>) -> Self {
        self.bounds.push(glob.into());
        self
    }

    /// Protects these paths from every later step, once this one is accepted.
    #[must_use]
    pub fn then_protect(mut self, glob: impl Into<String>) -> Self {
        self.locks.push(glob.into());
        self
    }

    /// In a run that has a [score](crate::Objective): starts it from the state that an earlier
    /// [try](crate::ScoreTable::tries) left, and not from the best. Round 0 is the start.
    #[must_use]
    pub fn from_round(self, round: u32) -> Self {
        Self { from_round: Some(round), ..self }
    }

    /// The round that it [starts from](Self::from_round).
    pub fn starting_round(&self) -> Option<u32> {
        self.from_round
    }

    /// Marks it as a point at which the work so far should be audited.
    #[must_use]
    pub fn into_milestone(self) -> Self {
        Self { milestone: true, ..self }
    }

    /// Says that it does not depend on the step before it, so that the two may run at once.
    #[must_use]
    pub fn alongside_previous(self) -> Self {
        Self { alongside: true, ..self }
    }

    /// Takes back [`alongside_previous`](Self::alongside_previous).
    #[must_use]
    pub fn after_previous(self) -> Self {
        Self { alongside: false, ..self }
    }

    /// The same step as the repair of a failed try: an agent does it, in the workspace itself.
    /// A [job](Self::with_job) runs again instead, once the user has agreed.
    #[must_use]
    pub fn into_repair(self) -> Self {
        Self { repair: true, alongside: false, ..self }
    }

    /// Takes back [`then_done`](Self::then_done), so that another step can follow.
    #[must_use]
    pub fn then_more(self) -> Self {
        Self { then_done: false, ..self }
    }

    /// One step made of independent ones. It has one round and one verdict, with all their checks.
    pub fn together(parts: Vec<Self>) -> Self {
        let short = parts.iter().map(|part| excerpt(&part.instruction, MAX_PART_BYTES));
        let checks = parts.iter().filter_map(|part| part.check.as_ref());
        let checks: Vec<_> = checks.map(|check| format!("(\n{check}\n)")).collect();
        // A part that may change anything leaves the whole without bounds.
        let mut bounds = Vec::new();
        if parts.iter().all(|part| !part.bounds.is_empty()) {
            bounds.extend(parts.iter().flat_map(|part| part.bounds.clone()));
        }
        Self {
            instruction: short.collect::<Vec<_>>().join("; "),
            check: (!checks.is_empty()).then(|| checks.join(" && ")),
            bounds,
            locks: parts.iter().flat_map(|part| part.locks.clone()).collect(),
            then_done: parts.iter().any(|part| part.then_done),
            subtask: parts.iter().any(|part| part.subtask),
            milestone: parts.iter().any(|part| part.milestone),
            parts,
            ..Self::default()
        }
    }

    /// Smaller steps in its place. The last keeps its name, criteria and check.
    pub fn split(self, instructions: Vec<String>) -> Vec<Self> {
        // Each part would be a try of its own, and only the last would start from the right state.
        if self.is_done_by_engine() || self.from_round.is_some() {
            return vec![self];
        }
        let Self { bounds, role, service, outside_effects, gui, subtask, .. } = self.clone();
        let like = Self { bounds, role, service, outside_effects, gui, subtask, ..Self::default() };
        let irreversible = self.irreversible.clone();
        let background = self.background.clone();
        let like = Self { irreversible, background, expects_failure: self.expects_failure, ..like };
        let whole = excerpt(&self.instruction, 5 * MAX_PART_BYTES).into_owned();
        let of_whole = |part| format!("{part}\n(This is one part of: {whole})");
        let mut instructions: Vec<String> = instructions.into_iter().map(of_whole).collect();
        let last = match instructions.pop() {
            Some(instruction) => Self { instruction, routine: None, alongside: false, ..self },
            None => self,
        };
        let earlier =
            instructions.into_iter().map(|instruction| Self { instruction, ..like.clone() });
        earlier.chain([last]).collect()
    }

    /// How to do it without an agent, unless it is a repair that something else can judge.
    pub fn routine(&self) -> Option<&Routine> {
        if self.repair && !self.gates_on_routine() {
            return None;
        }
        self.routine.as_ref()
    }

    /// Whether only its routine's success can show that it is done: it has no check, and no effects
    /// outside the workspace that would forbid a second run.
    pub fn gates_on_routine(&self) -> bool {
        self.routine.is_some() && self.check.is_none() && !self.has_outside_effects()
    }

    /// Its name, and those of its parts.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().chain([self]).filter_map(|step| step.name.as_deref())
    }

    /// The part that its executor plays, if that is a special one.
    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// The globs of the paths that it should keep to. With none, it may change any.
    pub fn bounds(&self) -> &[String] {
        &self.bounds
    }

    /// The steps that it is [made of](Self::together).
    pub fn parts(&self) -> &[Self] {
        &self.parts
    }

    /// Whether the work so far should be audited after it.
    pub fn is_milestone(&self) -> bool {
        self.milestone
    }

    /// Whether it may run at once with the step before it.
    pub fn is_alongside_previous(&self) -> bool {
        self.alongside
    }

    /// Whether it may be done in a copy of the workspace.
    pub fn can_branch(&self) -> bool {
        let needs_the_real_one = self.gui || self.repair || self.service.is_some();
        !(self.has_outside_effects() || needs_the_real_one || self.is_done_by_engine())
    }

    pub(crate) fn locks(&self) -> &[String] {
        &self.locks
    }
}
