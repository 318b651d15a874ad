use std::fmt;
use std::path::PathBuf;

use crate::{AgentSpec, Preset, Role, Withheld};

/// Something that the user should hear before a run, and that does not stop it.
///
/// The library prints nothing. Show each one as it displays, or match on it to word it yourself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// Some of the project's settings are not used, since its folder is not trusted.
    Untrusted(Withheld),
    /// A role had no agent, so one was looked for.
    #[non_exhaustive]
    AgentDetected {
        /// The first role that had none.
        role: Role,
        /// The agent that now plays every such role.
        agent: AgentSpec,
        /// Its version, or where its key is.
        found: String,
    },
    /// The evolved version of this number serves the run.
    VersionServed(u32),
    /// An evolved version made runs worse, and has just been taken out of service.
    #[non_exhaustive]
    VersionRolledBack {
        /// Its number.
        number: u32,
        /// The figures that decided it.
        why: String,
    },
    /// There are settings for an agent that is not in use, and none for one of its kind that is.
    #[non_exhaustive]
    UnusedAgentSettings {
        /// The agent that has settings.
        written_for: AgentSpec,
        /// The agent in use.
        in_use: AgentSpec,
    },
    /// An agent is named for a role that the preset lacks.
    #[non_exhaustive]
    UnusedRole {
        /// The preset.
        preset: Preset,
        /// The role.
        role: Role,
    },
    /// This protected glob matches nothing, so it may be misspelt.
    IdleGlob(String),
    /// A protected link leads to a path that is not protected.
    #[non_exhaustive]
    UnprotectedTarget {
        /// The link, from the top of the workspace.
        link: PathBuf,
        /// Where it leads, likewise.
        target: PathBuf,
    },
    /// These paths have changes that are not committed, which a new worktree lacks.
    Uncommitted(Vec<PathBuf>),
    /// This glob to copy matches no untracked file, so it may be misspelt.
    NothingToCopy(String),
    /// A check, a variable or the score's command names the user's own folder, while the run works
    /// in a worktree. This says which, in words.
    LeadsToOrigin(String),
    /// Hooks or lessons keep the tasks of a backlog that keeps going from running at once.
    TasksInTurn,
    /// A backlog keeps going, and some of its tasks have neither a check nor an auditor.
    TasksUnjudged,
    /// The scripts of the score's command that are protected. There may be none.
    ScoreScripts(Vec<PathBuf>),
    /// An MCP file has a key that no known editor writes, and it is passed over.
    #[non_exhaustive]
    UnknownMcpKey {
        /// The server's name.
        server: String,
        /// The key.
        key: String,
    },
    /// An agent CLI will bill a key, though it may have a login.
    #[non_exhaustive]
    KeyPays {
        /// The agent.
        agent: AgentSpec,
        /// The variable that holds the key.
        variable: &'static str,
    },
}

impl Notice {
    /// Whether the settings probably do not do what the user means. The others only inform.
    pub fn is_warning(&self) -> bool {
        !matches!(
            self,
            Self::AgentDetected { .. }
                | Self::VersionServed(_)
                | Self::VersionRolledBack { .. }
                | Self::ScoreScripts(_)
                | Self::KeyPays { .. }
        )
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Untrusted(withheld) => {
                write!(f, "those settings are not used: {}", withheld.refusal())
            }
            Self::AgentDetected { role, agent, found } => {
                write!(f, "No agent is set for the {role}, so using {agent}: {found}")
            }
            Self::VersionServed(number) => write!(f, "Using evolved version {number}"),
            Self::VersionRolledBack { number, why } => {
                write!(f, "Evolved version {number} is rolled back: {why}")
            }
            Self::UnusedAgentSettings { written_for, in_use } => {
                write!(f, "the settings for {written_for} do not apply to {in_use}")
            }
            Self::UnusedRole { preset, role } => {
                write!(f, "the preset {preset} has no {role}, so its agent is not used")
            }
            Self::Uncommitted(paths) => {
                let shown: Vec<_> =
                    paths.iter().take(5).map(|path| path.to_string_lossy()).collect();
                write!(
                    f,
                    "the branch starts from HEAD, without your uncommitted changes: {}",
                    shown.join(", ")
                )?;
                if paths.len() > shown.len() {
                    write!(f, " and {} more", paths.len() - shown.len())?;
                }
                Ok(())
            }
            Self::NothingToCopy(glob) => {
                write!(f, "no untracked file matches {glob}, so nothing was copied for it")
            }
            Self::LeadsToOrigin(what) => write!(
                f,
                "{what} names your own folder, so checks may test your files in place of the run's. \
                 Use relative paths, and give the worktree its own dependencies with a setup command"
            ),
            Self::TasksUnjudged => write!(
                f,
                "with no auditor, a task that has no check of its own fails only if it breaks one of yours: give each a check"
            ),
            Self::ScoreScripts(scripts) if scripts.is_empty() => write!(
                f,
                "The score's command runs no script that is protected for it. Protect any files that do the measuring"
            ),
            Self::ScoreScripts(scripts) => {
                let names: Vec<_> = scripts.iter().map(|path| path.to_string_lossy()).collect();
                write!(
                    f,
                    "No step may change what gives the score: {}. To let steps change one, protect its path with a ! in front",
                    names.join(", ")
                )
            }
            Self::UnknownMcpKey { server, key } => {
                write!(
                    f,
                    "the MCP server `{server}` has the unknown key `{key}`, which is passed over"
                )
            }
            Self::KeyPays { agent, variable } => write!(
                f,
                "The key in {variable} pays for {agent}, even if that has a login. To use the login, set `use_login`"
            ),
            Self::TasksInTurn => {
                write!(f, "with hooks or lessons, tasks that keep going run one at a time")
            }
            Self::IdleGlob(glob) => write!(
                f,
                "the protected glob {glob} matches nothing in the workspace, so it only forbids \
                 creating such a path"
            ),
            Self::UnprotectedTarget { link, target } => write!(
                f,
                "the protected link {} leads to {1}, which a step may change: protect /{1}",
                link.display(),
                target.display()
            ),
        }
    }
}
