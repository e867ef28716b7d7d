//! Reads and writes the JSON of `.checkpoint`. Each field has one line, so that a merge which keeps
//! the lines of both sides still gives JSON, with some names twice.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

/// This field is written last, and so has no comma. Its line is the same on both sides of a merge.
const LAST: &str = "format";

/// Holds an object's fields in order, and keeps both values of a name that is there twice.
#[derive(Default)]
pub struct Fields(pub Vec<(String, Value)>);

pub fn write(fields: &Map<String, Value>) -> String {
    let (last, others): (Vec<_>, Vec<_>) = fields.iter().partition(|(name, _)| *name == LAST);
    let lines: Vec<String> = others
        .into_iter()
        .chain(last)
        .map(|(name, value)| format!("  {}", field(name, value)))
        .collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

fn field(name: &str, value: &Value) -> String {
    format!("{}: {}", Value::from(name), on_one_line(value))
}

fn on_one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(on_one_line).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let fields: Vec<String> =
                fields.iter().map(|(name, value)| field(name, value)).collect();
            format!("{{{}}}", fields.join(", "))
        }
        plain => plain.to_string(),
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(field) = fields.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
