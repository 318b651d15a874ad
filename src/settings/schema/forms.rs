//! How values are written in a settings file.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use crate::{Error, Result};

/// Reads a time such as `90s`, `30m` or `1h 30m`. `off` is zero.
pub fn parse_duration(text: &str) -> Result<Duration> {
    // Lowered, since the parser would read `30M` as thirty months.
    match text.trim().to_lowercase().as_str() {
        "off" => Ok(Duration::ZERO),
        text => humantime::parse_duration(text).map_err(|_| Error::invalid(TIME_ADVICE)),
    }
}

const TIME_ADVICE: &str = "write a number and a unit, such as 90s, 30m or 8h";

/// One text, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) enum Names {
    One(String),
    More(Vec<String>),
}

pub(crate) fn one_or_more<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Ok(input.deserialize_any(Texts("a text in quotes, or a list of them"))?.unwrap_or_default())
}

/// Reads nothing, one text or several. It holds what to say of anything else.
struct Texts(&'static str);

impl<'de> Visitor<'de> for Texts {
    type Value = Option<Vec<String>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, texts: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(texts)).map(Some)
    }
}

pub(super) mod agents {
    use super::{Deserializer, Serialize, Serializer, Texts, de};
    use crate::AgentSpec;

    type Agents = Option<Vec<AgentSpec>>;

    pub(crate) fn serialize<S: Serializer>(agents: &Agents, output: S) -> Result<S::Ok, S::Error> {
        agents.serialize(output)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Agents, D::Error> {
        let specs = input.deserialize_any(Texts("an agent's SPEC in quotes, or a list of them"))?;
        specs.map(AgentSpec::list).transpose().map_err(de::Error::custom)
    }
}

pub(super) mod time {
    use super::{Deserializer, Duration, Serialize, Serializer, TIME_ADVICE, Texts, de};

    type Time = Option<Duration>;

    pub(crate) fn serialize<S: Serializer>(time: &Time, output: S) -> Result<S::Ok, S::Error> {
        // Seconds and less, as the formatter's `months` and `days` would not read back exactly.
        time.map(|time| format!("{}s {}ns", time.as_secs(), time.subsec_nanos())).serialize(output)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Time, D::Error> {
        match input.deserialize_any(Texts("a time in quotes, such as \"30m\""))?.as_deref() {
            None => Ok(None),
            Some([text]) => super::parse_duration(text).map(Some).map_err(de::Error::custom),
            Some(_) => Err(de::Error::custom(TIME_ADVICE)),
        }
    }
}
