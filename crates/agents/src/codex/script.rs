//! From 0.144 on, the model calls tools by writing JavaScript. A plan, and in the older format a
//! command too, is then stored only as that script. It cannot be run here, so only arguments that
//! are written out as strings are read.

use serde::Deserialize;

/// Returns the text that follows each call of `tool`, up to the next call of any tool.
pub fn calls_of<'a>(script: &'a str, tool: &'a str) -> impl Iterator<Item = &'a str> {
    script
        .split("tools.")
        .skip(1)
        .filter_map(move |call| call.strip_prefix(tool)?.strip_prefix('('))
}

/// Returns each string that stands as the value of `key`, in order.
pub fn strings_under<'a>(script: &'a str, key: &'a str) -> impl Iterator<Item = String> {
    script.match_indices(key).filter_map(move |(start, _)| {
        let before = script[..start].trim_end_matches('"').trim_end();
        let after = script[start + key.len()..].trim_start_matches('"').trim_start();
        if !before.ends_with(['{', ',']) {
            return None;
        }
        let value = after.strip_prefix(':')?;
        // JavaScript's strings in double quotes are JSON's, and this reads no further than one.
        String::deserialize(&mut serde_json::Deserializer::from_str(value)).ok()
    })
}
