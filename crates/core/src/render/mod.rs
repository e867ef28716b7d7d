//! Every text that a person or a model reads, and the composer that fits it into a budget.

pub mod board;
pub mod compose;
pub mod conversation;
pub mod describe;
pub mod document;
pub mod found;
pub mod guard;
pub mod layer1;
pub mod layer2;
pub mod memories;
pub(crate) mod news;
mod note;
pub(crate) mod notices;
pub mod plans;
pub mod questions;
pub(crate) mod quoted;
pub(crate) mod recalled;
pub mod receipts;
pub(crate) mod recovery;
pub mod restore;
pub mod resume;
pub mod review;
pub mod rules;
pub(crate) mod session_summary;
pub mod sessions;
pub(crate) mod start;
pub mod status_line;
pub mod steering;
pub mod subagent;
pub(crate) mod trip;
mod work;
pub(crate) mod writer_prompt;

/// What `--json` prints: the fields of `result`, and then its wording under `text`.
pub fn json_with_text(
    result: &impl serde::Serialize,
    text: &str,
) -> anyhow::Result<serde_json::Value> {
    let mut json = serde_json::to_value(result)?;
    if let Some(fields) = json.as_object_mut() {
        fields.insert("text".to_owned(), text.into());
    }
    Ok(json)
}
