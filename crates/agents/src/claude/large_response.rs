//! This module decodes a tool's response without building a tree of all its rows, which would take
//! thirty times their size.
//!
//! Only the text of such rows is ever used, so a large list or object is kept as that text.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::tool_output;

const MAX_TREE_BYTES: usize = 128 << 10;
/// No response has its text deeper than this.
const MAX_DEPTH: usize = 4;

/// These fields show an object to be one of Claude Code's own forms, and not a tool's data.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OwnFormFields<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    #[serde(borrow)]
    stdout: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    plan: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_patch: Option<&'a RawValue>,
    #[serde(borrow)]
    file: Option<&'a RawValue>,
}

pub(super) fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    let response = Box::<RawValue>::deserialize(deserializer)?;
    decode_lean(&response, 0).map_err(D::Error::custom)
}

fn decode_lean(json: &RawValue, depth: usize) -> serde_json::Result<Value> {
    let text = json.get();
    if text.len() <= MAX_TREE_BYTES || !text.starts_with(['[', '{']) {
        return serde_json::from_str(text);
    }
    if depth < MAX_DEPTH && text.starts_with('[') {
        return serde_json::Deserializer::from_str(text).deserialize_seq(RowsVisitor { depth });
    }
    if depth >= MAX_DEPTH || !is_own_form(text) {
        return Ok(text.into());
    }
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    let field = |(name, value): (String, &RawValue)| {
        // Only the line at which a patch starts is used.
        let value = match &*name {
            "structuredPatch" => without_lines(value),
            _ => decode_lean(value, depth + 1)?,
        };
        Ok((name, value))
    };
    fields.into_iter().map(field).collect::<serde_json::Result<_>>().map(Value::Object)
}

fn is_own_form(object: &str) -> bool {
    let Ok(fields) = serde_json::from_str::<OwnFormFields<'_>>(object) else { return false };
    let is_block = |kind: &RawValue| {
        ["text", "image", "pdf", "document"].contains(&kind.get().trim_matches('"'))
    };
    let has_content = |file: &RawValue| {
        serde_json::from_str::<OwnFormFields<'_>>(file.get())
            .is_ok_and(|file| file.content.is_some())
    };
    fields.stdout.or(fields.content).or(fields.plan).or(fields.structured_patch).is_some()
        || fields.kind.is_some_and(is_block)
        || fields.file.is_some_and(has_content)
}

fn without_lines(patch: &RawValue) -> Value {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Hunk {
        new_start: Option<u64>,
    }
    let hunks: Vec<Hunk> = serde_json::from_str(patch.get()).unwrap_or_default();
    hunks.iter().take(1).map(|hunk| serde_json::json!({ "newStart": hunk.new_start })).collect()
}

/// This visitor returns a list's text, holding one row at a time.
struct RowsVisitor {
    depth: usize,
}

impl<'de> Visitor<'de> for RowsVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<Value, A::Error> {
        let mut text: Option<String> = None;
        while let Some(row) = rows.next_element::<&RawValue>()? {
            let row = decode_lean(row, self.depth + 1).map_err(A::Error::custom)?;
            match (tool_output::of_block(&row), &mut text) {
                (Some(line), Some(text)) => text.extend(["\n", &line]),
                // The first is not copied, since it may be all of the response.
                (line, None) => text = line,
                (None, Some(_)) => {}
            }
        }
        Ok(text.unwrap_or_default().into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn decoded(response: &Value) -> Value {
        decode(&mut serde_json::Deserializer::from_str(&response.to_string())).unwrap()
    }

    fn nodes(value: &Value) -> usize {
        let items = value.as_array().into_iter().flatten();
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        1 + items.chain(fields).map(nodes).sum::<usize>()
    }

    #[test]
    fn a_large_response_of_any_shape_keeps_its_text_and_builds_no_tree() {
        let rows: Value = (0..9_000).map(|id| json!({ "id": id, "name": "窑 \"a\"" })).collect();
        let long = "x".repeat(MAX_TREE_BYTES);
        for response in [
            rows.clone(),
            json!([rows]),
            json!({ "type": "table", "file": "a.csv", "rows": rows }),
            json!({ "content": rows }),
            json!({ "content": [{ "type": "text", "text": long }], "structuredContent": { "rows": rows } }),
            json!([{ "type": "image", "source": { "data": long } }, { "type": "text", "text": "a" }]),
            json!({ "type": "text", "file": { "content": long } }),
            json!({ "stdout": long, "stderr": "b" }),
        ] {
            let lean = decoded(&response);
            assert!(nodes(&lean) < 10);
            assert!(
                tool_output::of_response(&lean, None) == tool_output::of_response(&response, None)
            );
        }
    }

    #[test]
    fn a_large_edit_keeps_its_line() {
        let lines = vec!["+a"; MAX_TREE_BYTES];
        let response = json!({ "structuredPatch": [{ "newStart": 7, "lines": lines }] });
        assert_eq!(decoded(&response)["structuredPatch"][0]["newStart"], 7);
    }
}
