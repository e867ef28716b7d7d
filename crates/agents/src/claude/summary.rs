//! This module unwraps a compaction's summary, which reaches us as the model's raw reply or as the
//! transcript's copy.

use handoff_base::redact::redact;

const TRANSCRIPT_OPENING: &str = "This session is being continued from";
const TRANSCRIPT_CLOSINGS: &[&str] = &[
    "\nIf you need specific details from before compaction",
    "\nPlease continue the conversation from where",
    "\nContinue the conversation from where",
];

/// Claude Code asks that the reply open with one of these blocks.
pub fn has_form(reply: &str) -> bool {
    ["<analysis>", "<summary>"].iter().any(|tag| reply.trim_start().starts_with(tag))
}

/// Returns what the model will see of a summary in either wrapping, redacted.
pub fn body(raw: &str) -> String {
    let mut text = raw.to_owned();
    if let Some((before, rest)) = raw.split_once("<analysis>")
        && let Some((_, after)) = rest.split_once("</analysis>")
    {
        text = [before, after].concat();
    }
    text = text.replacen("<summary>", "", 1);
    if let Some((inside, after)) = text.rsplit_once("</summary>") {
        text = format!("{inside}\n{after}");
    }
    let mut text = text.trim();
    if text.starts_with(TRANSCRIPT_OPENING) {
        text = text.split_once('\n').map_or(text, |(_, rest)| rest.trim_start());
        while text.starts_with("<system-reminder>")
            && let Some((_, rest)) = text.split_once("</system-reminder>")
        {
            text = rest.trim_start();
        }
        let end = TRANSCRIPT_CLOSINGS.iter().filter_map(|closing| text.rfind(closing)).min();
        text = &text[..end.unwrap_or(text.len())];
    }
    redact(text.strip_prefix("Summary:").unwrap_or(text).trim()).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_wrappings_give_the_same_text() {
        let reply =
            "<analysis>Not shown.</analysis>\n<summary>\nWe built it.\nNEXT: ship\n</summary>";
        let copy = "This session is being continued from an earlier one.\n\n\
                    <system-reminder>Tools used: Bash</system-reminder>\nSummary:\nWe built it.\nNEXT: ship\n\n\
                    If you need specific details from before compaction, read t.jsonl";
        assert_eq!(super::body(reply), "We built it.\nNEXT: ship");
        assert_eq!(super::body(copy), super::body(reply));
    }
}
