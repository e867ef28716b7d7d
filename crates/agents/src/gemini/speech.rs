//! This module tells what a person typed from all else that Gemini CLI files under the user's name.

use handoff_session::event::{Speech, is_slash_command};
use handoff_session::trip;
use serde_json::Value;

use crate::calls::values::one_or_many;

/// Gemini CLI makes up this answer for the model after a summary.
pub const THANKS: &str = "Got it. Thanks for the additional context!";
const MADE_UP_REPLIES: [&str; 4] = [
    THANKS,
    "Got it. Thanks for the context!",
    "[The previous response was interrupted before it completed.]",
    "Binary content received. Proceeding with analysis.",
];
const NUDGES: [&str; 2] = ["Please continue.", "System: Please continue."];
const MACHINE_OPENINGS: [&str; 11] = [
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Potential loop detected",
    "[System: You ",
    "### [System Note:",
    "Background execution update:",
    "User has manually exited Plan Mode.",
    "Binary content of type ",
    "Binary content provided",
];
/// The files that a message names with `@` follow this.
const REFERENCES: &str = "--- Content from referenced files ---";
const SHELL_OPENING: &str = "I ran the following shell command:\n```sh\n";
const STEERING_OPENINGS: [&str; 2] = ["User steering update:", "User hints:"];
const PART_KINDS: [&str; 8] = [
    "text",
    "functionCall",
    "functionResponse",
    "inlineData",
    "fileData",
    "thought",
    "thoughtSignature",
    "executableCode",
];

/// This is a prompt, and whether it came while the model worked.
pub struct TypedPrompt {
    pub text: String,
    pub is_mid_turn: bool,
}

/// Content is a string, a part, or a list of either.
pub fn is_content(content: &Value) -> bool {
    let is_known =
        |part: &Value| part.is_string() || PART_KINDS.iter().any(|kind| part.get(kind).is_some());
    let parts = one_or_many(content);
    parts.is_empty() || parts.iter().any(is_known)
}

/// Returns the texts in a message's content, without the model's thoughts.
pub fn texts(content: &Value) -> Vec<&str> {
    let spoken = one_or_many(content).iter().filter(|part| part["thought"] != true);
    spoken.filter_map(|part| part.as_str().or(part["text"].as_str())).collect()
}

pub fn is_snapshot(text: &str) -> bool {
    let text = text.trim();
    ["<state_snapshot>", "<scratchpad>"].iter().any(|opening| text.starts_with(opening))
        && text.ends_with("</state_snapshot>")
}

pub fn is_made_up_reply(text: &str) -> bool {
    MADE_UP_REPLIES.contains(&text.trim())
}

/// Returns what the user typed in a message, if anything. `previous` is the prompt before it.
pub fn typed(message: &Value, previous: &str) -> Option<TypedPrompt> {
    let content = &message["content"];
    if let Some(hint) = texts(content).into_iter().find_map(steering_hint) {
        return Some(TypedPrompt { text: hint.to_owned(), is_mid_turn: true });
    }
    if one_or_many(content).iter().any(|part| part.get("functionResponse").is_some()) {
        return None;
    }
    let sent = own_words(content)?;
    let text = match own_words(&message["displayContent"]) {
        // A hook that makes the model go on is shown as the prompt that began the turn.
        Some(shown) if shown == previous && sent != shown && !is_expanded(&shown) => return None,
        Some(shown) => shown,
        None => sent,
    };
    Some(TypedPrompt { text, is_mid_turn: false })
}

/// Returns whether the model is sent other words than were typed.
fn is_expanded(typed: &str) -> bool {
    is_slash_command(typed) || typed.contains('@')
}

fn steering_hint(text: &str) -> Option<&str> {
    let rest = STEERING_OPENINGS.iter().find_map(|opening| text.strip_prefix(opening))?;
    Some(rest.trim_start().strip_prefix("<user_input>")?.rsplit_once("</user_input>")?.0.trim())
}

fn own_words(content: &Value) -> Option<String> {
    let mut words = String::new();
    for text in texts(content) {
        let (before, references) = text.split_once(REFERENCES).unzip();
        let text = without_hook_context(before.unwrap_or(text));
        let opening = text.trim();
        let is_machine = MACHINE_OPENINGS.iter().any(|prefix| opening.starts_with(prefix));
        if !is_machine && !NUDGES.contains(&opening) {
            words.extend([if words.is_empty() { "" } else { "\n" }, text]);
        }
        if references.is_some() {
            break;
        }
    }
    let words = match words.split_once("\n```\n\nThis produced the following result:") {
        Some((command, _)) if command.starts_with(SHELL_OPENING) => command,
        _ => words.trim(),
    };
    (!words.is_empty()).then(|| words.to_owned())
}

/// A hook's text stands before or after the words, and has its angle brackets escaped.
pub fn without_hook_context(mut text: &str) -> &str {
    let opening = "<hook_context>";
    let closing = "</hook_context>";
    while let Some((_, rest)) =
        text.trim_start().strip_prefix(opening).and_then(|rest| rest.split_once(closing))
    {
        text = rest;
    }
    while let Some((rest, _)) =
        text.trim_end().strip_suffix(closing).and_then(|rest| rest.rsplit_once(opening))
    {
        text = rest;
    }
    text
}

/// Says what kind of speech a prompt from `typed` is.
pub fn read(prompt: &str) -> Option<Speech> {
    let prompt = prompt.trim();
    match prompt.strip_prefix(SHELL_OPENING) {
        Some(command) => Some(Speech::Shell(command.to_owned())),
        None if trip::is_prompt(prompt) => None,
        None if is_slash_command(prompt) => Some(Speech::Command(prompt.to_owned())),
        None => (!prompt.is_empty()).then(|| Speech::Words(prompt.to_owned())),
    }
}
