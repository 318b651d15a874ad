/// Something that a planner can say about a step, and is told of only if the harness can use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepOption {
    /// `"gui"`: it needs a browser or a desktop program.
    Gui,
    /// `"command"`: a shell command does it, without an agent.
    Command,
    /// `"files"`: the paths that it should keep to.
    Files,
    /// `"milestone"`: the work so far should be audited after it.
    Milestone,
    /// `"parallel"`: it may run at once with the step before it.
    Parallel,
}

impl StepOption {
    pub(super) fn explanation(self) -> &'static str {
        match self {
            Self::Gui => {
                r#"A step that needs a browser or a desktop program must add "gui": true. Only such a step has those tools. Give it a desktop program as its "service", and have it save its result."#
            }
            Self::Command => {
                r#"If one shell command does a step, add it as "command": it then needs no agent."#
            }
            Self::Files => r#"Add "files": [<glob>] to each step: the paths that it may change."#,
            Self::Milestone => {
                r#"Add "milestone": true to a step that completes something worth an audit. Other steps have only their checks."#
            }
            Self::Parallel => {
                r#"Add "parallel": true to a step that needs nothing from the one before it and changes other files: the two then run at once."#
            }
        }
    }
}
