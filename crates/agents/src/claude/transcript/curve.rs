//! This module reads how full the context was at each reply of a whole session.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use handoff_base::store::json;
use handoff_base::text;
use memchr::memmem;

use super::is_request_log;
use super::usage::UsageLine;
use crate::blocks::files::for_each_line;
use crate::{UsageHistory, UsagePoint, time_of};

pub fn curve(transcript: &Path) -> Result<UsageHistory> {
    let mut curve = UsageHistory::default();
    let mut seen = HashSet::new();
    let mut compactions = 0;
    let markers = ["\"input_tokens\"", "\"isCompactSummary\""].map(memmem::Finder::new);
    for_each_line(transcript, u64::MAX, |bytes| {
        if is_request_log(bytes) || !markers.iter().any(|marker| marker.find(bytes).is_some()) {
            return;
        }
        let Ok(line) = json::decode::<UsageLine>(bytes) else { return };
        if line.is_sidechain == Some(true)
            || line.uuid.is_some_and(|id| !seen.insert(text::fingerprint(id)))
        {
            return;
        }
        compactions += usize::from(line.is_compact_summary == Some(true));
        if line.kind == "assistant"
            && let Some(tokens) = line.message.usage.and_then(|usage| usage.context_tokens())
        {
            let at = time_of(&line.timestamp).or(curve.points.last().map(|last| last.at));
            curve.points.push(UsagePoint { at: at.unwrap_or_default(), tokens, compactions });
            curve.model = line.message.model.or(curve.model.take());
        }
    })?;
    Ok(curve)
}
