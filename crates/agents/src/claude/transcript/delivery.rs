//! `Delivery` says whether a hook's text reached the model, as far as the transcript shows.

use std::path::Path;

use anyhow::Result;
use handoff_base::store::{json, lines};
use serde_json::Value;

use crate::calls::values::items;

#[derive(Debug, PartialEq)]
pub enum Delivery {
    Arrived,
    /// The model has not been called since.
    Pending,
    Missed,
}

/// Looks from `offset` on for added context that starts with `opening`, up to the first reply after
/// a compaction.
pub fn delivery(transcript: &Path, offset: u64, opening: &str) -> Result<Delivery> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(Delivery::Pending) };
    let mut reader = lines::Forward::new(file, offset..length)?;
    let mut is_compacted = false;
    while let Some(line) = reader.next_line()? {
        let line: Value = json::decode(line).unwrap_or_default();
        let added = &line["attachment"];
        let mut texts = items(&added["content"]).iter().filter_map(Value::as_str);
        if added["type"] == "hook_additional_context" && texts.any(|text| text.starts_with(opening))
        {
            return Ok(Delivery::Arrived);
        }
        is_compacted |= line["subtype"] == "compact_boundary";
        if is_compacted && line["type"] == "assistant" && line["message"]["model"] != "<synthetic>"
        {
            return Ok(Delivery::Missed);
        }
    }
    Ok(Delivery::Pending)
}
