//! `handoff-hook EVENT` serves every event in one program, because each needs most of the library.

use std::time::Duration;

use anyhow::bail;
use handoff_agents::codex::{HOOK_ARGUMENT, UNCAPPED_ARGUMENT};
use handoff_hooks::Hook;

/// This is under the shortest timeout in `hooks/hooks.json`.
const UNKNOWN_EVENT_TIME_LIMIT: Duration = Duration::from_secs(2);

fn main() {
    let argument = std::env::args_os().nth(1).unwrap_or_default();
    let argument = argument.to_string_lossy();
    match hook_named(&argument) {
        Some(hook) => handoff_hooks::run(hook),
        None if argument == HOOK_ARGUMENT => handoff_hooks::codex::serve(false),
        None if argument == UNCAPPED_ARGUMENT => handoff_hooks::codex::serve(true),
        None if argument.is_empty() && std::env::var_os("PLUGIN_ROOT").is_some() => {
            handoff_hooks::codex::serve_as_plugin();
        }
        None => handoff_hooks::serve("handoff-hook", UNKNOWN_EVENT_TIME_LIMIT, |_, _| {
            bail!("{argument:?} is not an event of this version; run install.sh again")
        }),
    }
}

fn hook_named(name: &str) -> Option<Hook> {
    match name {
        "session-start" => {
            let place = std::env::args_os().nth(2).and_then(|place| place.to_str()?.parse().ok());
            Some(place.map_or(Hook::SessionStart, Hook::Restore))
        }
        "user-prompt-submit" => Some(Hook::UserPromptSubmit),
        "pre-tool-use" => Some(Hook::PreToolUse),
        "post-tool-use" => Some(Hook::PostToolUse),
        "pre-compact" => Some(Hook::PreCompact),
        "subagent-start" => Some(Hook::SubagentStart),
        "subagent-stop" => Some(Hook::SubagentStop),
        "post-compact" => Some(Hook::PostCompact),
        "stop" => Some(Hook::Stop),
        _ => None,
    }
}
