use std::fmt;

use async_trait::async_trait;
use lh_core::{Edit, Error, Hook, HookContext, Moment, Result, Ruling, ToolCall};
use regex::{NoExpand, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::On;

/// A [`Hook`] that acts at some moments, if a regular expression matches any of their texts.
///
/// Those are the texts of the plan, step, claim, tool call, output or verdict, and an ending's
/// status and reason.
///
/// ```
/// use lh_backends::hooks::{On, Rule};
///
/// let rule = Rule::ask("it publishes").on([On::BeforeStep, On::BeforeTool]).matching("git push")?;
/// # Ok::<(), lh_core::Error>(())
/// ```
pub struct Rule {
    action: Action,
    on: Vec<On>,
    pattern: Option<Regex>,
    tool: Option<String>,
}

enum Action {
    Rule(Ruling),
    Replace(String),
    Consult(Box<dyn Hook>),
}

impl Rule {
    /// Denies, for this reason.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::new(Action::Rule(Ruling::Deny(reason.into())))
    }

    /// Asks a person, for this reason.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::new(Action::Rule(Ruling::Ask(reason.into())))
    }

    /// Puts this text in place of each match. Before a plan or a verdict, it is a notice.
    pub fn replace(text: impl Into<String>) -> Self {
        Self::new(Action::Replace(text.into()))
    }

    /// Leaves the ruling to another hook.
    pub fn consult(hook: impl Hook + 'static) -> Self {
        Self::new(Action::Consult(Box::new(hook)))
    }

    fn new(action: Action) -> Self {
        Self { action, on: vec![On::BeforeStep], pattern: None, tool: None }
    }

    /// Sets the moments. By default it acts before each step.
    #[must_use]
    pub fn on(self, moments: impl IntoIterator<Item = On>) -> Self {
        Self { on: moments.into_iter().collect(), ..self }
    }

    /// Acts only if this matches.
    ///
    /// # Errors
    /// If it is not a regular expression.
    pub fn matching(self, pattern: &str) -> Result<Self> {
        let pattern = Regex::new(pattern).map_err(|error| Error::invalid(error.to_string()))?;
        Ok(Self { pattern: Some(pattern), ..self })
    }

    /// Among tool calls, acts only on those of this tool.
    #[must_use]
    pub fn for_tool(self, name: impl Into<String>) -> Self {
        Self { tool: Some(name.into()), ..self }
    }

    fn applies(&self, moment: Moment<'_>) -> Result<bool> {
        let is_other_tool = match (moment, &self.tool) {
            (Moment::BeforeTool { call, .. } | Moment::AfterTool { call, .. }, Some(tool)) => {
                call.name() != tool
            }
            _ => false,
        };
        if is_other_tool || !On::of(moment).is_some_and(|on| self.on.contains(&on)) {
            return Ok(false);
        }
        let Some(pattern) = &self.pattern else { return Ok(true) };
        let (mut texts, mut is_match) = (serde_json::to_value(moment)?, false);
        texts["on"].take();
        each_text(&mut texts, &mut |text| is_match |= pattern.is_match(text));
        Ok(is_match)
    }

    fn replaced<T: Serialize + DeserializeOwned>(&self, old: &T, with: &str) -> Result<T> {
        let mut value = serde_json::to_value(old)?;
        each_text(&mut value, &mut |text| match &self.pattern {
            Some(pattern) => *text = pattern.replace_all(text, NoExpand(with)).into_owned(),
            None => with.clone_into(text),
        });
        Ok(serde_json::from_value(value)?)
    }

    fn change(&self, moment: Moment<'_>, with: &str) -> Result<Edit> {
        let in_text = |text: &str| self.replaced(&text.to_owned(), with).map(Edit::Text);
        match moment {
            Moment::AfterPlan { decision, .. } => self.replaced(decision, with).map(Edit::Decision),
            Moment::BeforeStep { step, .. } => Ok(Edit::Step(self.replaced(step, with)?.into())),
            Moment::BeforeTool { call, .. } => {
                let arguments = self.replaced(call.arguments().unwrap_or(&Value::Null), with)?;
                Ok(Edit::Call(ToolCall::new(call.id(), call.name(), arguments)))
            }
            Moment::AfterStep { claim: text, .. } | Moment::AfterTool { output: text, .. } => {
                in_text(text)
            }
            Moment::AfterVerdict { verdict, .. } => in_text(verdict.evidence()),
            _ => Ok(Edit::Text(with.to_owned())),
        }
    }
}

fn each_text(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}

#[async_trait]
impl Hook for Rule {
    async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
        match &self.action {
            _ if !self.applies(cx.moment())? => Ok(Ruling::Allow),
            Action::Rule(ruling) => Ok(ruling.clone()),
            Action::Replace(text) => self.change(cx.moment(), text).map(Ruling::Change),
            Action::Consult(hook) => hook.review(cx).await,
        }
    }

    fn reads_diffs(&self) -> bool {
        let is_after_steps = self.on.contains(&On::AfterStep);
        matches!(&self.action, Action::Consult(hook) if is_after_steps && hook.reads_diffs())
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { on, pattern, .. } = self;
        f.debug_struct("Rule").field("on", on).field("pattern", pattern).finish_non_exhaustive()
    }
}
