use std::borrow::Cow;

use async_trait::async_trait;
use lh_core::{Agent, Claim, Episode, Executor, Result, StepContext, without_colour};

use super::Skills;
use crate::local::denial;

const NOTE_MARK: &str = "Project note:";

/// An [`Executor`] that gives each step to an [`Agent`], as one episode.
///
/// The agent's final text, even an empty one, is the claim. Its lines that start with
/// `Project note:` are taken out, and [handed on](lh_core::CallContext::learn).
#[derive(Clone, Debug)]
pub struct AgentExecutor<A> {
    agent: A,
    instructions: Cow<'static, str>,
    skills: Skills,
}

impl<A: Agent> AgentExecutor<A> {
    /// An executor with the built-in instructions.
    pub fn new(agent: A) -> Self {
        Self {
            agent,
            instructions: include_str!("prompts/executor.md").into(),
            skills: Skills::default(),
        }
    }

    /// Replaces the instructions that come before the brief and the step.
    #[must_use]
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: instructions.into().into(), ..self }
    }

    /// Adds to the instructions.
    #[must_use]
    pub fn with_advice(self, advice: &str) -> Self {
        Self { instructions: format!("{}\n{advice}\n", self.instructions).into(), ..self }
    }

    /// Lists these skills after the instructions, for the agent to read when it needs one.
    #[must_use]
    pub fn with_skills(self, skills: Skills) -> Self {
        Self { skills, ..self }
    }
}

#[async_trait]
impl<A: Agent> Executor for AgentExecutor<A> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let mut instructions = format!("{}{}", self.instructions, self.skills.listing);
        if self.agent.has_own_tools() {
            instructions.push_str(denial::forewarning(cx));
        }
        let mut step = String::new();
        if let Some(background) = cx.step().background() {
            step = format!("\n# Background (do only your step)\n\n{background}\n");
        }
        step += &format!("\n# Your step\n\n{}\n", cx.step());
        let prompt = format!("{}{step}", cx.brief().beside(instructions.len() + step.len()));
        let episode = Episode::new(cx, &instructions, &prompt).with_readable(&self.skills.folders);
        let episode = cx.step().role().into_iter().fold(episode, Episode::with_role_name);
        let said = episode.play(&self.agent).await?;
        Ok(Claim::new(take_notes(cx, &without_colour(&said))))
    }
}

/// Hands on the notes in an executor's final text, and gives the rest.
fn take_notes(cx: &StepContext<'_>, said: &str) -> String {
    let mut rest = String::new();
    for line in said.split_inclusive('\n') {
        // A model may well make it an item of a list, or bold.
        match line.trim_start_matches(['-', '*', ' ']).strip_prefix(NOTE_MARK) {
            Some(note) => cx.learn(note.trim_start_matches('*')),
            None => rest.push_str(line),
        }
    }
    rest
}
