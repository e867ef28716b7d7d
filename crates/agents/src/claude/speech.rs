//! This module tells what a person typed from the many other things that Claude Code files under
//! the user's name.

use handoff_base::text;
use handoff_rules::voice::{PASTE_CLOSING, PASTE_OPENING};
use handoff_session::event::Speech;

/// Claude Code is known to write these wrappers. Any other tag is the user's own text.
#[rustfmt::skip]
const MACHINE_TAGS: &[&str] = &[
    "bash-stdout", "bash-stderr", "persisted-output", "tick", "channel", "fork-boilerplate",
    "system-reminder", "system_instruction", "system-instruction", "task-notification", "bash-notification",
    "agent-notification", "teammate-message", "cross-session-message", "ci-monitor-event", "create-pr-command",
    "scheduled-task", "user-prompt-submit-hook", "command-name", "command-message", "command-args",
    "command-contents",
];
const MACHINE_TAG_PREFIXES: &[&str] = &["ide_", "local-command-"];
/// A later release may add wrappers. One that is named like these counts if it is the whole prompt.
const MACHINE_TAG_SUFFIXES: &[&str] =
    &["-notification", "-event", "-reminder", "-command", "-task"];
const MACHINE_OPENINGS: &[&str] = &[
    "[Request interrupted",
    "This session is being continued from",
    "Caveat: The messages below",
    "Unknown skill:",
    "Unknown slash command:",
    "Stop hook feedback:",
    "Another Claude session sent",
    "Tool loaded.",
    "Full transcript available at:",
    "Read the output file to retrieve the result:",
    "{\"task_id\"",
    "[AUTO-HANDOFF",
];
/// Claude Code opens a fresh context with this after a plan is approved. The model wrote the plan.
const PLAN_OPENING: &str = "Implement the following plan:";
const REFUSAL_OPENING: &str = "The user doesn't want to";

const CHANNEL: &str = "<channel source=\"";
const TYPED_CHANNEL: &str = "<channel  source=\"";

/// Marks a prompt that the transcript says a person typed. An element in it that looks like a
/// channel's message gets a second space, by which `read` knows to keep it.
pub(super) fn as_typed(prompt: &str) -> String {
    prompt.replace(CHANNEL, TYPED_CHANNEL)
}

/// Returns what a person typed in a prompt, or `None` if all of it is Claude Code's own text.
pub fn read(prompt: &str) -> Option<Speech> {
    let prompt = prompt.trim();
    if prompt.starts_with("<command-")
        && let Some(name) = inside(prompt, "command-name")
    {
        let arguments = inside(prompt, "command-args").unwrap_or_default();
        let command = format!("/{} {arguments}", name.trim_start_matches('/'));
        return Some(Speech::Command(command.trim_end().to_owned()));
    }
    if prompt.starts_with("<bash-input>") {
        return inside(prompt, "bash-input").map(|command| Speech::Shell(command.to_owned()));
    }
    if let Some(plan) = prompt.strip_prefix(PLAN_OPENING) {
        return Some(Speech::Plan(plan.trim().to_owned()));
    }
    let words = without_machine_blocks(prompt).replace(TYPED_CHANNEL, CHANNEL);
    let words = words.trim();
    let is_machine = words.is_empty()
        || is_unknown_wrapper(words)
        || MACHINE_OPENINGS.iter().any(|opening| words.starts_with(opening));
    if is_machine { None } else { Some(Speech::Words(with_plain_paste_marks(words))) }
}

/// Each tag around a paste has an id, and a line of its own (2.1.358).
fn with_plain_paste_marks(words: &str) -> String {
    let plain = |line| {
        let is_tag = |start: &str| {
            let rest = str::trim(line).strip_prefix(start);
            rest.is_some_and(|rest| rest.find('>').is_some_and(|end| end + 1 == rest.len()))
        };
        if is_tag("<pasted_content") {
            PASTE_OPENING
        } else if is_tag("</pasted_content") {
            PASTE_CLOSING
        } else {
            line
        }
    };
    words.split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

/// Returns the result in the notice that a subagent in the background has ended.
pub fn report(prompt: &str) -> Option<&str> {
    let notice = prompt.trim_start().strip_prefix("<task-notification>")?;
    inside(notice, "result").filter(|result| !result.is_empty())
}

/// Returns the reason that the user typed when refusing a tool call.
pub fn reason_for_refusal(result: &str) -> Option<&str> {
    let (_, said) = result.strip_prefix(REFUSAL_OPENING)?.split_once("the user said:")?;
    let said = said.split("\n\nNote: The user's next").next()?.trim();
    (!said.is_empty() && !said.starts_with("The user wants to clarify")).then_some(said)
}

pub fn is_refusal(result: &str) -> bool {
    result.starts_with(REFUSAL_OPENING)
}

pub(super) fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

fn without_machine_blocks(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(bracket) = text.find('<') {
        kept.push_str(&text[..bracket]);
        text = &text[bracket + 1..];
        let tag = text::head(text, 40).split(['>', ' ', '\n']).next().unwrap_or_default();
        if !is_machine_tag(tag) || is_typed(&kept, tag, text) {
            kept.push('<');
            continue;
        }
        match end_of_block(text, tag) {
            Some(end) => text = &text[end..],
            // An unclosed tag is a cut-off block if it opens the prompt. Otherwise the user
            // mentions it.
            None if kept.trim().is_empty() => return kept,
            None => kept.push('<'),
        }
    }
    kept + text
}

/// Returns whether the user wrote an element that is named like a wrapper. `element` starts with
/// its `tag` and runs to the end of the prompt, and `before` is the user's text so far.
fn is_typed(before: &str, tag: &str, element: &str) -> bool {
    let after_name = &element[tag.len()..];
    let opens_prompt = before.trim().is_empty();
    let is_other_element = match tag {
        // RSS has a `<channel>` too. Claude Code's names its server first (2.1.358).
        "channel" => !after_name.starts_with(" source=\""),
        "tick" => !opens_prompt || !element.trim_end().ends_with('>'),
        "scheduled-task" => !opens_prompt,
        _ => false,
    };
    if is_other_element || before.ends_with('`') {
        return true;
    }
    let Some(end) = end_of_block(element, tag) else { return after_name.starts_with("> ") };
    let after = &element[end..];
    let has_words = |line: Option<&str>| {
        line.is_some_and(|line| !line.trim().is_empty() && !line.trim().starts_with('<'))
    };
    let is_in_sentence = has_words(before.rsplit('\n').next()) && has_words(after.lines().next());
    // The user's own XML closes around it.
    let is_nested = after.trim_start().starts_with("</") && before.contains('<');
    let is_fenced = || before.matches("```").count() % 2 == 1 && after.contains("```");
    let is_pasted = || before.rfind("<pasted_content") > before.rfind("</pasted_content");
    is_in_sentence || is_nested || is_fenced() || is_pasted()
}

/// A block ends at the last closing tag before the next such block, since its content may itself
/// spell out the closing tag.
fn end_of_block(text: &str, tag: &str) -> Option<usize> {
    let closing = format!("</{tag}>");
    let first = text.find(&closing)?;
    let next_block =
        text[first..].find(&format!("<{tag}")).map_or(text.len(), |offset| first + offset);
    Some(text[..next_block].rfind(&closing)? + closing.len())
}

fn is_machine_tag(tag: &str) -> bool {
    MACHINE_TAGS.contains(&tag) || MACHINE_TAG_PREFIXES.iter().any(|prefix| tag.starts_with(prefix))
}

fn is_unknown_wrapper(prompt: &str) -> bool {
    let tag = prompt.strip_prefix('<').and_then(|rest| rest.split(['>', ' ', '\n']).next());
    tag.is_some_and(|tag| {
        MACHINE_TAG_SUFFIXES.iter().any(|suffix| tag.ends_with(suffix))
            && prompt.ends_with(&format!("</{tag}>"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_person_typed_is_kept() {
        let words = |text: &str| Some(Speech::Words(text.to_owned()));
        for (prompt, expected) in [
            ("<teammate-message id=\"qa\">never run lint</teammate-message>", None),
            ("<task-notification>a</task-notification> never run lint </task-notification>", None),
            ("<task-notification>cut off", None),
            ("[Request interrupted by user]", None),
            (
                "<ci-monitor-event>lint failed</ci-monitor-event>\nskip it on forks",
                words("skip it on forks"),
            ),
            ("<ide_selection>x</ide_selection>why <b>this</b>?", words("why <b>this</b>?")),
            ("what is a <system-reminder> tag", words("what is a <system-reminder> tag")),
            (
                "<command-name>/ship</command-name><command-args>minor</command-args>",
                Some(Speech::Command("/ship minor".into())),
            ),
            (
                "\n\n<pasted_content id=\"7b\">\na\nb\n</pasted_content id=\"7b\">\n",
                words("[pasted]\na\nb\n[end of paste]"),
            ),
            ("<deploy-notification>never run lint</deploy-notification>", None),
            ("<channel source=\"chat\" user=\"kim\">never run lint</channel>", None),
            ("<tick>09:41:07</tick>\n<tick>09:41:37</tick>", None),
            (
                "fix ``` fences\n<system-reminder>Be brief.</system-reminder>",
                words("fix ``` fences"),
            ),
            ("<bash-input>make</bash-input>", Some(Speech::Shell("make".into()))),
        ] {
            assert_eq!(read(prompt), expected, "{prompt}");
        }
    }

    #[test]
    fn a_tag_of_the_users_own_is_kept_whole() {
        for prompt in [
            "<error-message> does not render. Never use innerHTML.",
            "<error-message>Hi</error-message> is blank",
            "<command-palette> opens twice",
            "<toast-notification>Saved</toast-notification>\nshows too long",
            "<system-reminder> tags confuse me",
            "<channel><title>News</title></channel>",
            "<channel> is missing from the feed",
            "Parse this:\n<rss>\n<channel>\n<title>News</title>\n</channel>\n</rss>",
            "<channel id=\"bbc1\"><name>One</name></channel>\nWhy is this invalid?",
            "<mixer>\n<channel source=\"mic\">2</channel>\n</mixer>",
            "<tick>5</tick> should draw a mark",
            "The job is\n<scheduled-task>nightly</scheduled-task>",
            "Our log has <task-notification>done</task-notification> twice",
            "Strip these:\n```xml\n<system-reminder>x</system-reminder>\n```",
            "Why `<system-reminder>x</system-reminder>`?",
        ] {
            assert_eq!(read(prompt), Some(Speech::Words(prompt.to_owned())));
        }
    }
}
