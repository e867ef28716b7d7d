//! One program is `handoff`, `handoff-hook` and `handoff-statusline`, since each needs most of the
//! library. This module serves the last two.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::bail;
use handoff_agents::codex::{HOOK_ARGUMENT, UNCAPPED_ARGUMENT};

use crate::Hook;

pub const HOOK_PROGRAM: &str = "handoff-hook";
pub const STATUS_LINE_PROGRAM: &str = "handoff-statusline";

/// This is under the shortest timeout in `hooks/hooks.json`.
const UNKNOWN_EVENT_TIME_LIMIT: Duration = Duration::from_secs(2);

/// Returns false if the program was started under neither name. A script cannot choose the name
/// that it starts a program under, so the first argument may give it too.
pub fn serve_if_named() -> bool {
    let words = Vec::from_iter(std::env::args_os());
    for (place, word) in words.iter().enumerate().take(2) {
        let name = if place == 0 { Path::new(word).file_stem().unwrap_or_default() } else { word };
        let arguments = &words[place + 1..];
        if name.eq_ignore_ascii_case(HOOK_PROGRAM) {
            hook(arguments);
            return true;
        }
        if name.eq_ignore_ascii_case(STATUS_LINE_PROGRAM) {
            status_line(arguments);
            return true;
        }
    }
    false
}

/// Prints the status line, below the user's own if `--after` names one.
fn status_line(arguments: &[OsString]) {
    let previous = arguments.iter().skip_while(|argument| *argument != "--after").nth(1);
    crate::run_status_line(previous.and_then(|command| command.to_str()));
}

fn hook(arguments: &[OsString]) {
    let mut arguments = arguments.iter().map(|argument| argument.to_string_lossy());
    let event = arguments.next().unwrap_or_default();
    let place = arguments.next().and_then(|place| place.parse().ok());
    let hook = match &*event {
        "session-start" => place.map_or(Hook::SessionStart, Hook::Restore),
        "user-prompt-submit" => Hook::UserPromptSubmit,
        "pre-tool-use" => Hook::PreToolUse,
        "post-tool-use" => Hook::PostToolUse,
        "pre-compact" => Hook::PreCompact,
        "subagent-start" => Hook::SubagentStart,
        "subagent-stop" => Hook::SubagentStop,
        "post-compact" => Hook::PostCompact,
        "stop" => Hook::Stop,
        HOOK_ARGUMENT => return crate::codex::serve(false),
        UNCAPPED_ARGUMENT => return crate::codex::serve(true),
        "" if std::env::var_os("PLUGIN_ROOT").is_some() => return crate::codex::serve_as_plugin(),
        _ => {
            return crate::serve(HOOK_PROGRAM, UNKNOWN_EVENT_TIME_LIMIT, |_, _| {
                bail!("{event:?} is not an event of this version; install the plugin again")
            });
        }
    };
    crate::run(hook);
}
