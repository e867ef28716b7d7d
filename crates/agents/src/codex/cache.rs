//! This module tells whether a fork of a session would be read from the prompt cache.
//!
//! For most models Codex 0.177.3 declares the tools as items of the conversation, and adds each
//! change at its end. So a fork can go without tools and still repeat the session's request. For the
//! other models the tools come before the conversation, and all of it would be paid for again.

use std::path::Path;

use anyhow::Result;
use handoff_base::Tokens;
use handoff_session::Session;

use super::hooks::with_users_limit;
use super::{files, tail};
use crate::time_of;

/// From this release on, a fork is known to keep the session's `prompt_cache_key`.
const FIRST_RELEASE: (u32, u32) = (0, 177);
/// OpenAI keeps a prefix for at least this long after its last use.
const WARM_SECONDS: i64 = 300;
/// A fork adds the latest tool output and our prompt, and must not have to compact for those.
const ADDED_TOKENS: Tokens = Tokens(12_000);

pub fn is_warm(session: &Session<'_>) -> Result<bool> {
    let Some(path) = session.state.transcript.as_deref() else { return Ok(false) };
    // This line is written when a reply arrives, and `token_count` only after its tools have run.
    let markers = [r#""token_usage_record""#, tail::COMPACTED];
    let is_wanted = |kind: &str| kind == "token_usage_record" || kind == "compacted";
    let found =
        tail::find(path, &markers, tail::LINES_BACK, |it| is_wanted(&it.kind).then_some(it))?;
    let Some(reply) = found else { return Ok(false) };
    let count = |key: &str| Tokens(reply.payload["usage"][key].as_u64().unwrap_or(0));
    let is_recent = time_of(&reply.timestamp).is_some_and(|at| session.env.now - at < WARM_SECONDS);
    // Not every provider has a cache.
    if !is_recent || count("cached_input_tokens") == Tokens(0) {
        return Ok(false);
    }
    let Some((_, window)) = tail::usage(path)? else { return Ok(false) };
    let used = count("total_tokens");
    let limit = with_users_limit(session.env, session.state.host.launch, window).compacts_at;
    // Past the user's limit, the session compacts before any reply could come.
    if used >= limit || used.plus(ADDED_TOKENS) >= window.compacts_at {
        return Ok(false);
    }
    Ok(is_known_release(path)
        && tail::settings(path)?.is_some_and(|it| it["model"] == reply.payload["model"])
        && has_tools_in_conversation(path)?)
}

fn is_known_release(path: &Path) -> bool {
    let release = || {
        let version = files::header(path)?.cli_version?;
        let mut numbers = version.split('.').map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    release().is_some_and(|release| release >= FIRST_RELEASE)
}

/// A `world_state` line has either the whole state, or what has changed in it.
fn has_tools_in_conversation(path: &Path) -> Result<bool> {
    let found = tail::find(path, &[r#""world_state""#], usize::MAX, |line| {
        if line.kind != "world_state" {
            return None;
        }
        match line.payload["state"].get("top_level_tools") {
            Some(tools) => Some(tools.is_object()),
            None => (line.payload["full"] == true).then_some(false),
        }
    })?;
    Ok(found == Some(true))
}

#[cfg(test)]
mod tests {
    use handoff_base::text::time;
    use serde_json::{Value, json};

    use super::*;
    use crate::codex::testing::{event, file_name, header, jsonl, stored};
    use crate::testing::Home;

    #[test]
    fn it_is_warm_only_if_nothing_would_be_paid_for_again() {
        let usage = json!({ "total_tokens": 150_000, "cached_input_tokens": 140_000 });
        let warm = json!([
            header(json!({ "cli_version": "0.177.3" })),
            { "type": "world_state", "payload": { "full": true, "state": { "top_level_tools": {} } } },
            { "type": "world_state", "payload": { "full": false, "state": {} } },
            event(json!({ "type": "thread_settings_applied", "thread_settings": { "model": "m" } })),
            event(json!({ "type": "token_count", "info": { "last_token_usage": usage } })),
            { "timestamp": time::iso(-299), "type": "token_usage_record", "payload": { "model": "m", "usage": usage } },
            {},
        ]);
        let is_warm_with = |place: &str, value: Value| {
            let mut lines = warm.clone();
            *lines.pointer_mut(place).unwrap() = value;
            let home = Home::new();
            home.write(".codex/config.toml", "model_auto_compact_token_limit = 240_000");
            let path = home.write(&file_name(".jsonl"), jsonl(lines.as_array().unwrap()));
            is_warm(&stored(&home, &path)).unwrap()
        };
        assert!(is_warm_with("/0/payload/cli_version", json!("1.2.0-alpha.1")));
        for (place, value) in [
            ("/0/payload/cli_version", json!("0.99.0")),
            ("/1/payload/state", json!({})),
            ("/2/payload/state", json!({ "top_level_tools": null })),
            ("/3/payload/thread_settings/model", json!("another")),
            ("/5/timestamp", json!(time::iso(-300))),
            ("/5/payload/usage/cached_input_tokens", json!(0)),
            ("/5/payload/usage/total_tokens", json!(235_000)),
            ("/6", json!({ "type": "compacted" })),
        ] {
            assert!(!is_warm_with(place, value), "{place}");
        }
    }
}
