//! This module reads how full the context is from the end of the transcript.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::store::{json, lines};
use handoff_base::{Tokens, tr_error};
use handoff_session::gauge::{UNSEEN_PREFIX, Usage, UsageMark};
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use super::is_request_log;

/// A line says what it is within its first bytes.
const LINE_HEAD_BYTES: u64 = 4_096;
/// No context holds more text than this, so an older figure would be of no use.
const MAX_SEARCH_BYTES: u64 = 32 << 20;
/// A search that went further back than this is worth remembering.
const LONG_SEARCH_BYTES: u64 = 128 << 10;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ApiUsage {
    #[serde(rename = "type")]
    kind: Option<String>,
    input_tokens: Option<Tokens>,
    cache_creation_input_tokens: Option<Tokens>,
    cache_read_input_tokens: Option<Tokens>,
    output_tokens: Option<Tokens>,
    iterations: Option<Vec<ApiUsage>>,
}

impl ApiUsage {
    pub fn input(&self) -> Tokens {
        let parts =
            [self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens];
        parts.into_iter().flatten().fold(Tokens(0), Tokens::plus)
    }

    /// With `iterations`, the outer figures are their sum, and only the last message was in the
    /// context.
    pub fn context_tokens(&self) -> Option<Tokens> {
        let last = self
            .iterations
            .iter()
            .flatten()
            .rfind(|iteration| iteration.kind.as_deref() == Some("message"));
        let usage = last.unwrap_or(self);
        (usage.input().0 > 0).then(|| usage.input().plus(usage.output_tokens.unwrap_or_default()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct UsageLine {
    #[serde(rename = "type")]
    pub kind: String,
    subtype: Option<String>,
    pub uuid: Option<String>,
    pub timestamp: Value,
    pub is_sidechain: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub message: UsageMessage,
    compact_metadata: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct UsageMessage {
    pub model: Option<String>,
    pub usage: Option<ApiUsage>,
}

/// Returns the present usage. `mark` is moved forward when that will spare the next call a long
/// search.
pub fn current_usage(transcript: &Path, mark: &mut UsageMark) -> Result<Usage> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(mark.usage) };
    if mark.offset > length {
        *mark = UsageMark::default();
    }
    search(&file, length, mark)
        .with_context(|| tr_error!("cannot read {}", "无法读取 {}", transcript.display()))
}

fn search(file: &File, length: u64, mark: &mut UsageMark) -> Result<Usage> {
    let mut backward = lines::Backward::new(
        file,
        mark.offset.max(length.saturating_sub(MAX_SEARCH_BYTES))..length,
    )?;
    let end = backward.end;
    let mut unmeasured = Vec::new();
    let mut has_unmeasured_reply = false;
    let (base, is_measured) = loop {
        let Some(range) = backward.next_line()? else {
            break (mark.usage, mark.usage.tokens.0 > 0 && !mark.usage.is_estimate);
        };
        let head =
            lines::read_range(file, range.start..range.end.min(range.start + LINE_HEAD_BYTES))?;
        let mentions = |word: &str| memmem::find(&head, word.as_bytes()).is_some();
        if is_request_log(&head) {
            continue;
        }
        if mentions("\"assistant\"") || mentions("\"compact_boundary\"") {
            let line: UsageLine = decode(file, &range)?;
            if line.is_sidechain == Some(true)
                || line.message.model.as_deref() == Some("<synthetic>")
            {
                continue;
            } else if line.subtype.as_deref() == Some("compact_boundary") {
                let Some(after @ 1..) = line.compact_metadata["postTokens"].as_u64() else {
                    break (Usage::estimate(0), false);
                };
                // Claude Code's figure counts the messages alone.
                let tokens = UNSEEN_PREFIX.plus(Tokens(after));
                break (Usage { tokens, is_estimate: true }, !has_unmeasured_reply);
            } else if line.kind == "assistant" {
                match line.message.usage.and_then(|usage| usage.context_tokens()) {
                    Some(tokens) => break (Usage { tokens, is_estimate: false }, true),
                    None => has_unmeasured_reply = true,
                }
            }
        }
        if mentions("\"role\"") {
            unmeasured.push(range);
        }
    };
    let mut usage = base;
    if !is_measured && !unmeasured.is_empty() {
        let mut bytes = 0;
        for range in &unmeasured {
            bytes += text_bytes(&decode::<MessageLine>(file, range)?.message["content"]);
        }
        let tokens = base.tokens.max(UNSEEN_PREFIX).plus(Tokens::estimate(bytes));
        usage = Usage { tokens, is_estimate: true };
    }
    if end - backward.end > LONG_SEARCH_BYTES {
        *mark = UsageMark { offset: end, usage };
    }
    Ok(usage)
}

/// A line that cannot be decoded counts as an empty one.
fn decode<T: Default + serde::de::DeserializeOwned>(file: &File, range: &Range<u64>) -> Result<T> {
    if range.end - range.start > lines::MAX_LINE {
        return Ok(T::default());
    }
    Ok(json::decode(&lines::read_range(file, range.clone())?).unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MessageLine {
    message: Value,
}

/// Images and signatures are long in the file and short in the context.
fn text_bytes(content: &Value) -> u64 {
    match content {
        Value::String(text) => text.len() as u64,
        Value::Array(blocks) => blocks.iter().map(text_bytes).sum(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "source" | "signature"))
            .map(|(_, value)| text_bytes(value))
            .sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    fn reply(usage: Value) -> Value {
        json!({ "type": "assistant", "message": { "role": "assistant", "content": "Done.", "usage": usage } })
    }

    fn measured(tokens: u64) -> Usage {
        Usage { tokens: Tokens(tokens), is_estimate: false }
    }

    fn usage_of(lines: &[Value]) -> Usage {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
        current_usage(file.path(), &mut UsageMark::default()).unwrap()
    }

    #[test]
    fn after_a_boundary_it_is_neither_the_old_figure_nor_zero() {
        let with_prefix = Usage { tokens: Tokens(39_000), is_estimate: true };
        for (metadata, expected) in
            [(json!({ "postTokens": 24_000 }), with_prefix), (json!({}), Usage::estimate(0))]
        {
            let boundary = json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": metadata });
            assert_eq!(usage_of(&[reply(json!({ "input_tokens": 360_000 })), boundary]), expected);
        }
    }

    #[test]
    fn zero_usage_and_summed_iterations_are_seen_through() {
        let iterations = json!([
            { "type": "message", "input_tokens": 90_000 },
            { "type": "message", "input_tokens": 100_000 },
            { "type": "advisor_message", "input_tokens": 7 },
        ]);
        let lines = [
            reply(json!({ "input_tokens": 190_007, "iterations": iterations })),
            reply(json!({ "input_tokens": 0, "output_tokens": 0 })),
            json!({ "type": "assistant", "message": { "model": "<synthetic>", "usage": { "input_tokens": 0 } } }),
        ];
        assert_eq!(usage_of(&lines[..1]), measured(100_000));
        assert_eq!(usage_of(&lines), measured(100_000));
    }
}
