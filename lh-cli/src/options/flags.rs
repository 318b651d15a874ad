//! The flags that override settings.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum, value_parser};
use longhorizon::react::ToolMode;
use longhorizon::{AgentSpec, Budget, Effort, Preset, Result, Settings, parse_duration};

use super::overnight::Overnight;
use super::score::Score;

#[derive(Args)]
pub(crate) struct Flags {
    /// A settings file to use in place of the workspace's lh.toml
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// audit, decompose, retry or direct [default: audit]
    #[arg(long, value_name = "NAME")]
    preset: Option<Preset>,
    /// The agent for every role: claude, codex, gemini-cli, qwen-code, opencode, dsh, PROVIDER:MODEL,
    /// acp:COMMAND, a2a:URL or command:COMMAND. Repeat it to name fallbacks [default: the first usable one]
    #[arg(long, value_name = "SPEC")]
    agent: Vec<String>,
    /// Send a trace, without content, to this OTLP/HTTP collector
    #[arg(long, value_name = "URL")]
    otlp: Option<String>,
    #[command(flatten)]
    shared: SharedFlags,
    #[command(flatten)]
    overnight: Overnight,
    #[command(flatten)]
    score: Score,
}

/// Those that mean the same to `lh run` and `lh eval`.
#[derive(Args)]
pub(crate) struct SharedFlags {
    /// A fixed plan, in place of the planner: TOML, or a Markdown checklist
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Show the contract and the first plan, and pause
    #[arg(long)]
    plan_only: bool,
    /// Independent steps that may run at once
    #[arg(long, value_name = "N")]
    parallel: Option<usize>,
    /// Attempts that each step gets at once, of which a passing one is kept
    #[arg(long, value_name = "N")]
    best_of: Option<usize>,
    /// A command that must exit 0 before the run is complete
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,
    /// Paths that no step may create, change or delete, in gitignore syntax
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Ignored paths that snapshots should hold all the same
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Learn from repaired failures, and use what earlier runs here have learnt
    #[arg(long)]
    lessons: bool,
    /// Let executors save tested scripts as tools for later steps and, with --lessons, later runs
    #[arg(long)]
    make_tools: bool,
    #[command(flatten)]
    agents: Agents,
    #[command(flatten)]
    everyday: Everyday,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    confinement: Confinement,
}

#[derive(Args)]
#[command(next_help_heading = "Agents")]
struct Agents {
    /// The planner's agent
    #[arg(long, value_name = "SPEC")]
    planner: Vec<String>,
    /// The executor's agent. Repeat it, cheapest first, to escalate as rounds fail
    #[arg(long, value_name = "SPEC")]
    executor: Vec<String>,
    /// The auditor's agent, or `none` to let the checks decide
    #[arg(long, value_name = "SPEC|none")]
    auditor: Vec<String>,
    /// Failed rounds in a row before the executor's next agent is used; 0 is never [default: 2]
    #[arg(long, value_name = "N")]
    escalate_after: Option<u32>,
    /// How hard models reason: minimal, low, medium, high or max
    #[arg(long, value_name = "LEVEL")]
    effort: Option<Effort>,
    /// Where every role's model is served
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Have an agent CLI use its login, though a key is set that it would otherwise bill
    #[arg(long)]
    use_login: bool,
    /// A file of MCP servers, as Claude, Cursor or VS Code writes it
    #[arg(long, value_name = "FILE")]
    mcp: Vec<PathBuf>,
    /// How a model API uses tools [default: native]
    #[arg(long, value_name = "MODE")]
    tool_mode: Option<Mode>,
    /// Model calls in one episode on a model API [default: 200]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// End an agent that is silent for this long
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    idle_timeout: Option<Duration>,
    /// The longest wait for a usage limit to reset, or `off` to pause at once [default: 12h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    limit_wait: Option<Duration>,
    /// How long to keep retrying through one provider outage [default: 4h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    outage_wait: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Everyday tasks")]
struct Everyday {
    /// A file or folder that comes with the goal
    #[arg(long, value_name = "PATH")]
    attach: Vec<PathBuf>,
    /// A skill, or a folder of skills
    #[arg(long, value_name = "DIR")]
    skills: Vec<PathBuf>,
    /// The search engine: a SearXNG server's URL, or `brave`
    #[arg(long, value_name = "URL|brave")]
    search: Option<String>,
    /// A private address that the web tools may fetch
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<String>,
    /// Give GUI steps a browser
    #[arg(long)]
    browser: bool,
    /// Give GUI steps this X11 display
    #[arg(long, value_name = "DISPLAY")]
    display: Option<String>,
    /// The model API that summarizes long episodes
    #[arg(long, value_name = "SPEC")]
    summarizer: Option<AgentSpec>,
    /// With the decompose preset: do the whole goal as one step
    #[arg(long)]
    no_decompose: bool,
    /// With the decompose preset: give no verdict and make no repair
    #[arg(long)]
    no_verify: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Mode {
    /// Native tool calls
    Native,
    /// Schema-constrained actions, for models that have no tool calls
    Actions,
}

/// Totals for the whole run, across resumes.
#[derive(Args)]
#[command(next_help_heading = "Budget")]
pub(crate) struct Limits {
    /// Rounds in all [default: 50]
    #[arg(long, value_name = "N")]
    max_rounds: Option<u32>,
    /// US dollars in all. Every agent's price must be known
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Uncached tokens in all [default: 5000000 on a model API]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Running time in all, without pauses and limit waits [default: 8h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    max_time: Option<Duration>,
    /// Time for one call to a planner, executor or auditor [default: 30m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    step_timeout: Option<Duration>,
    /// Time for one check [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    check_timeout: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Confinement")]
struct Confinement {
    /// One more folder that every role may write to
    #[arg(long, value_name = "DIR")]
    writable: Vec<PathBuf>,
    /// A folder of build output, which planners and auditors may write to as well
    #[arg(long, value_name = "DIR")]
    build_cache: Vec<PathBuf>,
    /// Do not confine commands
    #[arg(long)]
    no_sandbox: bool,
    /// Use no overlays: undo the auditor's writes afterwards, and give copies their own dependencies
    #[arg(long)]
    no_overlay: bool,
    /// Keep the auditor's commands read-only. Most test tools then fail
    #[arg(long)]
    read_only_auditor: bool,
    /// Let irreversible steps run without asking. Hooks still ask
    #[arg(long)]
    no_approvals: bool,
}

impl Flags {
    pub(crate) fn apply(&self, settings: &mut Settings) -> Result<()> {
        set(&mut settings.telemetry.otlp, self.otlp.clone());
        self.overnight.apply(settings)?;
        self.score.apply(settings);
        self.shared.apply(settings, self.preset, list(&self.agent)?)
    }
}

impl SharedFlags {
    /// Checks and paths are added to those of the files. Any other flag replaces its key.
    pub(crate) fn apply(
        &self,
        settings: &mut Settings,
        preset: Option<Preset>,
        agent: Option<Vec<AgentSpec>>,
    ) -> Result<()> {
        if agent.is_some() {
            // The flag is for every role, so it beats a file's choice for one. `none` is no agent.
            settings.auditor.take_if(|agents| !agents.is_empty());
            settings.planner = None;
            settings.executor = None;
            settings.agent = agent;
        }
        settings.preset = preset.unwrap_or(settings.preset);
        set(&mut settings.plan, self.plan.clone());
        settings.lessons |= self.lessons;
        settings.make_tools |= self.make_tools;
        settings.plan_only |= self.plan_only;
        set(&mut settings.remedies.parallel, self.parallel);
        set(&mut settings.remedies.best_of, self.best_of);
        add(&mut settings.check, &self.check);
        add(&mut settings.protect, &self.protect);
        add(&mut settings.include, &self.include);
        add(&mut settings.writable, &self.confinement.writable);
        add(&mut settings.build_cache, &self.confinement.build_cache);
        settings.no_sandbox |= self.confinement.no_sandbox;
        settings.no_overlay |= self.confinement.no_overlay;
        settings.read_only_auditor |= self.confinement.read_only_auditor;
        settings.no_approvals |= self.confinement.no_approvals;
        self.everyday.apply(settings);
        self.limits.apply(settings);
        self.agents.apply(settings)
    }
}

impl Agents {
    fn apply(&self, settings: &mut Settings) -> Result<()> {
        set(&mut settings.planner, list(&self.planner)?);
        set(&mut settings.executor, list(&self.executor)?);
        set(&mut settings.auditor, list(&self.auditor)?);
        let tool_mode = self.tool_mode.map(|mode| match mode {
            Mode::Native => ToolMode::Native,
            Mode::Actions => ToolMode::Actions,
        });
        for own in settings.agents.values_mut() {
            set(&mut own.effort, self.effort);
            set(&mut own.base_url, self.base_url.clone());
            set(&mut own.tool_mode, tool_mode);
        }
        set(&mut settings.effort, self.effort);
        set(&mut settings.base_url, self.base_url.clone());
        settings.use_login |= self.use_login;
        set(&mut settings.tool_mode, tool_mode);
        set(&mut settings.escalate_after, self.escalate_after);
        set(&mut settings.max_turns, self.max_turns);
        set(&mut settings.idle_timeout, self.idle_timeout);
        set(&mut settings.limit_wait, self.limit_wait);
        set(&mut settings.outage_wait, self.outage_wait);
        add(&mut settings.mcp, &self.mcp);
        Ok(())
    }
}

impl Everyday {
    fn apply(&self, settings: &mut Settings) {
        add(&mut settings.attach, &self.attach);
        add(&mut settings.skills, &self.skills);
        add(&mut settings.web.allow, &self.allow_host);
        set(&mut settings.web.search, self.search.clone());
        set(&mut settings.gui.display, self.display.clone());
        set(&mut settings.memory.summarizer, self.summarizer.clone());
        set(&mut settings.decompose.max_subtasks, self.no_decompose.then_some(0));
        settings.gui.browser |= self.browser;
        settings.decompose.no_verify |= self.no_verify;
    }
}

impl Limits {
    /// `budget`, with the limits that are given in place of its own.
    pub(crate) fn over(&self, budget: Budget) -> Budget {
        let mut given = Settings::default();
        self.apply(&mut given);
        given.limits_over(budget)
    }

    fn apply(&self, settings: &mut Settings) {
        set(&mut settings.max_rounds, self.max_rounds);
        set(&mut settings.max_cost, self.max_cost);
        set(&mut settings.max_tokens, self.max_tokens);
        set(&mut settings.max_time, self.max_time);
        set(&mut settings.step_timeout, self.step_timeout);
        set(&mut settings.check_timeout, self.check_timeout);
    }
}

fn list(specs: &[String]) -> Result<Option<Vec<AgentSpec>>> {
    if specs.is_empty() {
        return Ok(None);
    }
    AgentSpec::list(specs).map(Some)
}

fn set<T>(setting: &mut Option<T>, flag: Option<T>) {
    if flag.is_some() {
        *setting = flag;
    }
}

fn add<T: Clone + PartialEq>(setting: &mut Vec<T>, flags: &[T]) {
    // Order matters among globs, so a repeat moves to the end.
    setting.retain(|known| !flags.contains(known));
    setting.extend_from_slice(flags);
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let usd = text.trim().trim_start_matches('$').parse::<f64>().ok();
    usd.filter(|usd| usd.is_finite() && *usd > 0.0).ok_or("write dollars above zero, such as 2.50")
}
