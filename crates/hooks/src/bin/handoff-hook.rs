//! `handoff-hook EVENT`. One program serves every event, because each needs most of the library.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use handoff_core::internal::hook::Occasion;
use handoff_core::internal::host::codex::HOOK_ARGUMENT;
use handoff_hooks::Hook;

/// Under the shortest timeout in `hooks/hooks.json`.
const UNKNOWN_EVENT_TIME_LIMIT: Duration = Duration::from_secs(2);

fn main() {
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    let program = program.file_stem().unwrap_or_default().to_string_lossy();
    let argument = words.next().unwrap_or_default();
    let argument = argument.to_string_lossy();

    // Each event once had a program of its own, such as `handoff-stop`. A session that was started
    // before an update still calls those names.
    let named_by_program = program.strip_prefix("handoff-").and_then(hook_named);
    match named_by_program.map(Occasion::Hook).or_else(|| occasion_named(&argument)) {
        Some(occasion) => {
            handoff_hooks::serve(occasion.name(), occasion.time_limit(), |env, payload| {
                occasion.run(env, payload)
            })
        }
        None if argument == HOOK_ARGUMENT => handoff_hooks::codex::serve(),
        None if argument.is_empty() && std::env::var_os("PLUGIN_ROOT").is_some() => {
            handoff_hooks::codex::serve_as_plugin();
        }
        None => handoff_hooks::serve("handoff-hook", UNKNOWN_EVENT_TIME_LIMIT, |_, _| {
            bail!("{argument:?} is not an event of this version; run install.sh again")
        }),
    }
}

fn occasion_named(name: &str) -> Option<Occasion> {
    match name {
        "pre-tool-use" => Some(Occasion::PreToolUse),
        "subagent-start" => Some(Occasion::SubagentStart),
        _ => hook_named(name).map(Occasion::Hook),
    }
}

fn hook_named(name: &str) -> Option<Hook> {
    match name {
        "session-start" => Some(Hook::SessionStart),
        "user-prompt-submit" => Some(Hook::UserPromptSubmit),
        "post-tool-use" => Some(Hook::PostToolUse),
        "pre-compact" => Some(Hook::PreCompact),
        "subagent-stop" => Some(Hook::SubagentStop),
        "post-compact" => Some(Hook::PostCompact),
        "stop" => Some(Hook::Stop),
        _ => None,
    }
}
