//! What an untrusted file may do to the settings beneath it: add to them, and tighten them.

use toml::{Table, Value};

use super::file::{AGENT_KEYS, settings_of};
use crate::api::Provider;
use crate::{AgentSpec, Budget, Cadence, Preset, Price, Result, Settings};

/// An untrusted file's globs are added to those beneath it.
const PROTECT: &str = "protect";

/// The keys of `table` that would loosen the settings in `base`, or overrule them.
pub(super) fn loosening_keys(base: &Table, table: &Table) -> Result<Vec<String>> {
    let before = settings_of(base.clone())?;
    let asked = settings_of(table.clone())?;
    let mut keys = Vec::new();
    for (key, value) in table {
        // A role's own agent would take the place of the one that the user chose for all.
        let mut chosen = base.get(key);
        if AGENT_KEYS.contains(&key.as_str()) {
            chosen = chosen.or(base.get("agent"));
        }
        let is_loose = match is_looser(key, &before, &asked) {
            Some(is_looser) => is_looser,
            None => chosen.is_some_and(|chosen| overrules(value, chosen)),
        };
        if is_loose {
            keys.push(key.clone());
        }
    }
    Ok(keys)
}

/// `table`, as it may be laid over `base`.
pub(super) fn tighten(base: &Table, mut table: Table) -> Result<Table> {
    let loosening = loosening_keys(base, &table)?;
    if let Some(own) = table.remove(PROTECT) {
        let mut globs = base.get(PROTECT).cloned().map(items).unwrap_or_default();
        globs.extend(items(own).into_iter().filter(|it| !it.as_str().is_some_and(is_exception)));
        table.insert(PROTECT.to_owned(), globs.into());
    }
    table.retain(|key, _| key == PROTECT || !loosening.iter().any(|it| it == key));
    Ok(table)
}

/// `None` where one value is as strict as another.
fn is_looser(key: &str, before: &Settings, asked: &Settings) -> Option<bool> {
    let limits = before.limits_over(Budget::default());
    let is_looser = match key {
        "hook" => false,
        PROTECT => asked.protect.iter().any(|glob| is_exception(glob)),
        // It would put ignored files, such as `.env`, into diffs and prompts.
        "include" => asked.include != before.include,
        "preset" => strictness(asked.preset) < strictness(before.preset),
        "plan_only" => before.plan_only && !asked.plan_only,
        "max_rounds" => asked.max_rounds > Some(limits.rounds()),
        "max_time" => asked.max_time > Some(limits.time()),
        "max_tokens" => limits.tokens().is_some() && asked.max_tokens > limits.tokens(),
        "max_cost" => before.max_cost.is_some() && asked.max_cost > before.max_cost,
        "step_timeout" => asked.step_timeout > Some(limits.step_timeout()),
        "check_timeout" => asked.check_timeout > Some(limits.check_timeout()),
        "auditor" if asked.auditor.as_ref().is_some_and(Vec::is_empty) => {
            asked.auditor != before.auditor
        }
        // With fewer votes than auditors, one that the file names could outvote the user's.
        "audit_votes" => asked.audit_votes != before.audit_votes,
        "extra_auditors" if before.audit_votes.is_some() => {
            asked.extra_auditors != before.extra_auditors
        }
        "decompose" if asked.decompose.no_verify && !before.decompose.no_verify => true,
        "remedies"
            if asked.remedies.cadence != Cadence::Step
                && asked.remedies.cadence != before.remedies.cadence =>
        {
            true
        }
        "agents" if may_lift_cost_cap(before, asked) => true,
        _ => return None,
    };
    Some(is_looser)
}

/// A low price would lift a cap on dollars. An agent that no table lists has to be given one.
fn may_lift_cost_cap(before: &Settings, asked: &Settings) -> bool {
    let is_listed = |spec: &AgentSpec| match spec {
        AgentSpec::Cli(..) => true,
        AgentSpec::Api(Provider::Compat, model) => Price::listed_anywhere(model).is_some(),
        AgentSpec::Api(..) => true,
        AgentSpec::A2a(_) | AgentSpec::Acp(_) | AgentSpec::Command(_) => false,
    };
    let mut priced = asked.agents.iter().filter(|(_, agent)| agent.price.is_some());
    priced.any(|(spec, _)| before.max_cost.is_some() || is_listed(spec))
}

fn strictness(preset: Preset) -> u8 {
    match preset {
        Preset::Direct => 0,
        Preset::Retry => 1,
        Preset::Decompose => 2,
        Preset::Audit => 3,
    }
}

fn overrules(value: &Value, chosen: &Value) -> bool {
    match (value, chosen) {
        (Value::Table(values), Value::Table(chosen)) => values
            .iter()
            .any(|(key, value)| chosen.get(key).is_some_and(|chosen| overrules(value, chosen))),
        _ => items(value.clone()) != items(chosen.clone()),
    }
}

fn is_exception(glob: &str) -> bool {
    glob.trim_start().starts_with('!')
}

/// A list's items, or the one value that is written in place of a list.
fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        one => vec![one],
    }
}
