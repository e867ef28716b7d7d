//! `ToolResponse` decodes the few fields of a tool's structured response that the record uses. The
//! rest repeats whole files and outputs.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const USED: [&str; 13] = [
    "interrupted",
    "backgroundTaskId",
    "isAsync",
    "agentId",
    "description",
    "task",
    "plan",
    "filePath",
    "planFilePath",
    "structuredPatch",
    "questions",
    "answers",
    "annotations",
];

/// It holds null unless the response is an object.
#[derive(Default)]
pub struct ToolResponse(pub Value);

impl<'de> Deserialize<'de> for ToolResponse {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for ToolResponse {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a tool's response")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut used = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            // A subagent's `content` is its report, and that of other tools is a whole file.
            if USED.contains(&&*key) || (key == "content" && used.contains_key("agentId")) {
                used.insert(key, fields.next_value()?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Self(used.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }
}
