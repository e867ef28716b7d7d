//! How full the context was at each reply of a whole session.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use handoff_base::store::{json, lines};
use handoff_base::text;
use memchr::memmem;

use super::is_request_log;
use super::usage::Line;
use crate::{Curve, Point};

pub fn curve(transcript: &Path) -> Result<Curve> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(Curve::default()) };
    let (mut reader, mut curve, mut seen, mut compactions) =
        (lines::Forward::new(file, 0..length)?, Curve::default(), HashSet::new(), 0);
    let telling = ["\"input_tokens\"", "\"isCompactSummary\""].map(memmem::Finder::new);
    while let Some(bytes) = reader.next_line()? {
        let is_wanted =
            !is_request_log(bytes) && telling.iter().any(|word| word.find(bytes).is_some());
        let Some(Ok(line)) = is_wanted.then(|| json::decode::<Line>(bytes)) else { continue };
        if line.is_sidechain == Some(true)
            || line.uuid.is_some_and(|id| !seen.insert(text::fingerprint(id)))
        {
            continue;
        }
        compactions += usize::from(line.is_compact_summary == Some(true));
        if let Some(tokens) = line
            .message
            .usage
            .and_then(|usage| usage.context_tokens())
            .filter(|_| line.kind == "assistant")
        {
            let at = super::time_of(&line.timestamp)
                .or(curve.points.last().map(|last| last.at))
                .unwrap_or_default();
            curve.points.push(Point { at, tokens, compactions });
            curve.model = line.message.model.or(curve.model);
        }
    }
    Ok(curve)
}
