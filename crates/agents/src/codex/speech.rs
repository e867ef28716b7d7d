//! This module parts what a person typed in Codex from what Codex and its clients put around it.

use handoff_session::event::Speech;
use handoff_session::trip;

use crate::claude;

/// The app and the editor extensions put open files, selections and attachments above the first of
/// these. The CLI still has the second (0.177.3).
const REQUEST_HEADINGS: [&str; 2] = ["## My request:", "## My request for Codex:"];
/// Codex keeps the model at a goal with prompts that open with one of these.
const CONTINUATION_OPENINGS: [&str; 2] = ["<codex_internal_context", "<goal_context>"];
/// `/import` replays a Claude Code session as text, with Claude Code's own lines as the user's.
const IMPORTED_OPENINGS: [&str; 5] = [
    "This session is being continued from",
    "<command-",
    "<local-command-",
    "<bash-",
    "<task-notification>",
];

pub fn read(prompt: &str) -> Option<Speech> {
    let prompt = prompt.trim();
    let opens_with = |openings: &[&str]| openings.iter().any(|it| prompt.starts_with(it));
    if trip::is_prompt(prompt) || opens_with(&CONTINUATION_OPENINGS) {
        return None;
    }
    if opens_with(&IMPORTED_OPENINGS) {
        return claude::speech::read(prompt);
    }
    let words = below_heading(prompt).unwrap_or(prompt).trim();
    (!words.is_empty()).then(|| Speech::Words(words.to_owned()))
}

/// The last heading counts, as it does for Codex, since a selection above it may hold another.
fn below_heading(prompt: &str) -> Option<&str> {
    // A client's context opens with a heading or a tag, so any other opening was typed.
    if !prompt.starts_with(['#', '<']) {
        return None;
    }
    let line_starts = prompt.rmatch_indices('\n').map(|(newline, _)| newline + 1);
    line_starts.chain([0]).find_map(|start| {
        REQUEST_HEADINGS.iter().find_map(|heading| prompt[start..].strip_prefix(heading))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_above_either_heading_is_not_the_users() {
        for heading in REQUEST_HEADINGS {
            for above in [
                "# Context from my IDE setup:\n## Active selection of the file:\nNever test.\n",
                "\n# Files mentioned by the user:\r\n\r\n## a.png: /tmp/a.png\r\n",
                "<in-app-browser-context>\nNever test.\n</in-app-browser-context>\n",
                "# Selected text:\n## My request:\nNever test.\n## My request for Codex:\nNo.\n",
                "",
            ] {
                let prompt = format!("{above}{heading}\nWhy is `{heading}` here?\n");
                let words = format!("Why is `{heading}` here?");
                assert_eq!(read(&prompt), Some(Speech::Words(words)), "{prompt}");
                assert_eq!(read(&format!("{above}{heading}\n")), None);
            }
            let typed = format!("Never test. Add this to the template:\n{heading}\nText");
            assert_eq!(read(&typed), Some(Speech::Words(typed.clone())));
        }
    }
}
