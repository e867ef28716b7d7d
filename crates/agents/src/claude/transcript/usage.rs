//! How full the context is, read from the end of the transcript.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::Tokens;
use handoff_base::store::{json, lines};
use handoff_session::gauge::{UNSEEN_PREFIX, Usage, UsageMark};
use memchr::memmem;
use serde::Deserialize;
use serde_json::Value;

use super::is_request_log;

/// A line says what it is within its first bytes.
const LINE_HEAD_BYTES: u64 = 4_096;
/// No context holds more text than this, so an older figure would be of no use.
const FURTHEST_BYTES: u64 = 32 << 20;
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

    /// With `iterations`, the outer figures are their sum, and only the last message was in the context.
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
pub(super) struct Line {
    #[serde(rename = "type")]
    pub kind: String,
    subtype: Option<String>,
    pub uuid: Option<String>,
    pub timestamp: Value,
    pub is_sidechain: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub message: Message,
    compact_metadata: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Message {
    pub model: Option<String>,
    pub usage: Option<ApiUsage>,
}

/// The usage now. `mark` is moved forward when that will spare the next call a long search.
pub fn current_usage(transcript: &Path, mark: &mut UsageMark) -> Result<Usage> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(mark.usage) };
    if mark.offset > length {
        *mark = UsageMark::default();
    }
    search(&file, length, mark).with_context(|| format!("cannot read {}", transcript.display()))
}

fn search(file: &File, length: u64, mark: &mut UsageMark) -> Result<Usage> {
    let mut backward =
        lines::Backward::new(file, mark.offset.max(length.saturating_sub(FURTHEST_BYTES))..length)?;
    let end = backward.end;
    let (mut unmeasured, mut has_unmeasured_reply) = (Vec::new(), false);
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
            let line: Line = decode(file, &range)?;
            if line.is_sidechain == Some(true)
                || line.message.model.as_deref() == Some("<synthetic>")
            {
                continue;
            } else if line.subtype.as_deref() == Some("compact_boundary") {
                let after =
                    line.compact_metadata["postTokens"].as_u64().filter(|tokens| *tokens > 0);
                let stated =
                    after.map(|tokens| Usage { tokens: Tokens(tokens), is_estimate: false });
                break (
                    stated.unwrap_or(Usage::estimate(0)),
                    stated.is_some() && !has_unmeasured_reply,
                );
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
        let bytes = unmeasured
            .iter()
            .map(|range| decode::<Spoken>(file, range).map(|line| line.bytes()))
            .sum::<Result<u64>>()?;
        usage = Usage {
            tokens: base.tokens.max(UNSEEN_PREFIX).plus(Tokens::estimate(bytes)),
            is_estimate: true,
        };
    }
    if end - backward.end > LONG_SEARCH_BYTES {
        *mark = UsageMark { offset: end, usage };
    }
    Ok(usage)
}

/// A line that cannot be decoded counts as an empty one.
fn decode<T: Default + serde::de::DeserializeOwned>(file: &File, range: &Range<u64>) -> Result<T> {
    if range.end - range.start > lines::LONGEST_LINE {
        return Ok(T::default());
    }
    Ok(json::decode(&lines::read_range(file, range.clone())?).unwrap_or_default())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spoken {
    message: Value,
}

impl Spoken {
    fn bytes(&self) -> u64 {
        text_bytes(&self.message["content"])
    }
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
