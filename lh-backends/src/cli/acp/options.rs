//! Finds our model and effort among the options that a session offers.

use agent_client_protocol::v1::schema::{
    SessionConfigId, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelectOption, SessionConfigSelectOptions, SessionConfigValueId,
};
use lh_core::{Error, Result, excerpt};

use crate::Effort;

const MAX_LISTED_BYTES: usize = 1000;
/// The names that agents give their levels, from the lowest.
const LEVELS: [&str; 8] = ["none", "off", "minimal", "low", "medium", "high", "xhigh", "max"];

pub(super) type Choice = (SessionConfigId, SessionConfigValueId);

/// `None` if the agent offers no choice of model.
pub(super) fn model(options: &[SessionConfigOption], wanted: &str) -> Result<Option<Choice>> {
    let Some((id, values)) = offered(options, &SessionConfigOptionCategory::Model, "model") else {
        return Ok(None);
    };
    let exact = values.iter().find(|it| &*it.value.0 == wanted);
    let suffix = format!("/{wanted}");
    let similar: Vec<_> =
        values.iter().filter(|it| it.name == wanted || it.value.0.ends_with(&suffix)).collect();
    match (exact, &similar[..]) {
        (Some(found), _) | (None, &[found]) => Ok(Some((id.clone(), found.value.clone()))),
        _ => {
            let listed = if similar.is_empty() { values.iter().collect() } else { similar };
            let names: Vec<_> = listed.iter().map(|it| &*it.value.0).collect();
            Err(Error::invalid(format!(
                "the agent has no model `{wanted}`: use one of {}",
                excerpt(&names.join(", "), MAX_LISTED_BYTES)
            )))
        }
    }
}

/// The nearest level, or the higher of two. `None` if the agent offers none that we know.
pub(super) fn effort(options: &[SessionConfigOption], wanted: Effort) -> Option<Choice> {
    let rank = |name: &str| LEVELS.iter().position(|level| level.eq_ignore_ascii_case(name));
    let wanted = rank(wanted.name())?;
    let (id, values) = offered(options, &SessionConfigOptionCategory::ThoughtLevel, "effort")?;
    let ranked = values.into_iter().filter_map(|it| Some((rank(&it.value.0)?, it)));
    let (_, nearest) = ranked.min_by_key(|(rank, _)| (rank.abs_diff(wanted), *rank < wanted))?;
    Some((id.clone(), nearest.value.clone()))
}

/// The values of the option in `category` or, since categories are optional, with the usual id.
fn offered<'a>(
    options: &'a [SessionConfigOption],
    category: &SessionConfigOptionCategory,
    usual_id: &str,
) -> Option<(&'a SessionConfigId, Vec<&'a SessionConfigSelectOption>)> {
    let option = (options.iter().find(|it| it.category.as_ref() == Some(category)))
        .or_else(|| options.iter().find(|it| &*it.id.0 == usual_id))?;
    let SessionConfigKind::Select(select) = &option.kind else { return None };
    let values = match &select.options {
        SessionConfigSelectOptions::Ungrouped(values) => values.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).collect()
        }
        _ => return None,
    };
    Some((&option.id, values))
}
