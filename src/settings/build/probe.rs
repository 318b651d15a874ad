//! Tries each agent with one small real request, so that a wrong key or model shows before a run.

use std::time::Duration;

use serde_json::json;

use super::agents::Casting;
use crate::api::ApiModel;
use crate::local::Local;
use crate::react::ToolMode;
use crate::{
    AgentSpec, Budget, Error, Home, Message, Model, ModelRequest, Policy, Preset, Price, Result,
    Role, Settings, Status, ToolSpec, Usage, excerpt,
};

const TIMEOUT: Duration = Duration::from_mins(3);
const MAX_REPLY_BYTES: usize = 200;
/// A call of this size stays under every tier of a price.
const PRICED_TOKENS: u64 = 1000;

/// What [`Settings::probe`] found of one agent.
#[derive(Clone, Debug)]
pub struct Probe {
    agent: AgentSpec,
    roles: Vec<Role>,
    outcome: Option<Result<()>>,
    payer: String,
    window: Option<u64>,
    price: Option<(f64, f64)>,
}

impl Probe {
    /// The agent.
    pub fn agent(&self) -> &AgentSpec {
        &self.agent
    }

    /// The roles that it may play.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// Whether it answered with a tool call. There is none for a `command:` agent, which is not run.
    pub fn outcome(&self) -> Option<&Result<()>> {
        self.outcome.as_ref()
    }

    /// The key or login that pays for it, in words.
    pub fn payer(&self) -> &str {
        &self.payer
    }

    /// The tokens that its window holds, if that is known. An outside agent keeps to its own.
    pub fn window(&self) -> Option<u64> {
        self.window
    }

    /// The dollars for a million tokens of input and of output, if they are known.
    pub fn price(&self) -> Option<(f64, f64)> {
        self.price
    }
}

impl Settings {
    /// Sends each role's agents one small request that needs a tool call. This spends a little.
    ///
    /// An agent that plays several roles is asked once. An outside agent works in an empty
    /// temporary folder, and no run is stored.
    pub async fn probe(&self, home: &Home) -> Vec<Probe> {
        let casting =
            Casting { settings: self, home, servers: Default::default(), gui_servers: None };
        let mut probes: Vec<Probe> = Vec::new();
        for (role, spec) in self.agents_in_use() {
            match probes.iter_mut().find(|probe| probe.agent == *spec) {
                Some(known) if known.roles.contains(&role) => {}
                Some(known) => known.roles.push(role),
                None => probes.push(probe(&casting, spec, role).await),
            }
        }
        probes
    }
}

async fn probe(casting: &Casting<'_>, spec: &AgentSpec, role: Role) -> Probe {
    let mut probe = Probe {
        agent: spec.clone(),
        roles: vec![role],
        outcome: None,
        payer: "its own login or key".to_owned(),
        window: None,
        price: None,
    };
    if matches!(spec, AgentSpec::Command(_)) {
        return probe;
    }
    let trying = async {
        match spec {
            AgentSpec::Api(..) => ask_model(casting, &mut probe).await,
            _ => ask_program(casting, &mut probe).await,
        }
    };
    let late = |_| Err(Error::other(format!("it did not answer in {TIMEOUT:?}")));
    probe.outcome = Some(tokio::time::timeout(TIMEOUT, trying).await.unwrap_or_else(late));
    probe
}

async fn ask_model(casting: &Casting<'_>, probe: &mut Probe) -> Result<()> {
    let model = casting.model(&probe.agent)?;
    probe.payer = model.key_variable().map_or("no key".to_owned(), |it| format!("the key in {it}"));
    probe.price = per_million(|usage| model.priced(usage));
    let (own, _) = casting.settings_of(&probe.agent)?;
    let outcome = call_tool(&model, own.tool_mode).await;
    // Some servers tell it only once they are asked for a reply.
    probe.window = model.context_window();
    outcome
}

async fn call_tool(model: &ApiModel, mode: Option<ToolMode>) -> Result<()> {
    if mode == Some(ToolMode::Actions) {
        let messages = [Message::user(r#"Reply with this JSON: {"tool":"ping"}"#)];
        return model.complete(&ModelRequest::new("", &messages)).await.map(drop);
    }
    let tools = [ToolSpec::from_schema(
        "ping",
        "Shows that tools work.",
        json!({ "type": "object", "properties": {} }),
    )];
    let messages = [Message::user("Call the tool `ping`.")];
    let turn = model.complete(&ModelRequest::new("", &messages).with_tools(&tools)).await?;
    if turn.message().tool_calls().any(|call| call.name() == "ping" && call.arguments().is_some()) {
        return Ok(());
    }
    Err(Error::other(format!(
        "it answered, but with no tool call: {:?}. If the model has none, set `tool_mode` to actions",
        excerpt(&turn.message().text(), MAX_REPLY_BYTES)
    )))
}

async fn ask_program(casting: &Casting<'_>, probe: &mut Probe) -> Result<()> {
    let settings = casting.settings;
    let (_, given_price) = casting.settings_of(&probe.agent)?;
    let listed_price = match &probe.agent {
        AgentSpec::Cli(_, Some(model)) => Price::listed_anywhere(model),
        _ => None,
    };
    probe.price =
        given_price.or(listed_price).and_then(|price| per_million(|it| price.of_call(it)));
    if let Some(variable) = settings.key_that_outranks_login(&probe.agent) {
        probe.payer = format!("the key in {variable}, even if it has a login");
    }

    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("work");
    std::fs::create_dir(&folder)?;
    let word = format!("probe-{:08x}", fastrand::u32(..));
    std::fs::write(folder.join("word.txt"), &word)?;
    let home = Home::at(scratch.path().join("state"))?;
    let agent = Casting { home: &home, servers: Default::default(), gui_servers: None, settings }
        .agent(&probe.agent, Role::Executor)?;
    // A fault is to be reported, and not waited out.
    let policy = Policy::default()
        .without_verification()
        .with_outage_wait(Duration::ZERO)
        .with_limit_wait(Duration::ZERO);
    let builder =
        Preset::Direct.builder(agent).policy(policy).budget(Budget::default().with_time(TIMEOUT));
    let local: Local = settings.environment(&folder);
    let harness = home.equip(builder, &folder, local).await?.build();
    let report = harness.run("Read the file word.txt, and reply with what it holds.").await?;
    if report.reply().contains(&word) {
        return Ok(());
    }
    if report.status() != Status::Unverified {
        return Err(Error::other(report.reason()));
    }
    let reply = excerpt(report.reply(), MAX_REPLY_BYTES);
    Err(Error::other(format!("it answered, but did not read a file with a tool: {reply:?}")))
}

fn per_million(priced: impl Fn(Usage) -> Usage) -> Option<(f64, f64)> {
    let rate = |usage| Some(priced(usage).cost_usd()? * 1e6 / PRICED_TOKENS as f64);
    rate(Usage::measured(PRICED_TOKENS, 0)).zip(rate(Usage::measured(0, PRICED_TOKENS)))
}
