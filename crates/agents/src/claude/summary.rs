//! The text of a compaction summary, which reaches us in two wrappings.

use handoff_base::redact::redact;

const TRANSCRIPT_OPENING: &str = "This session is being continued from";
const TRANSCRIPT_CLOSINGS: &[&str] = &[
    "\nIf you need specific details from before compaction",
    "\nPlease continue the conversation from where",
    "\nContinue the conversation from where",
];

/// What the model will see of a summary, given the raw reply or the transcript's copy. Redacted.
pub fn body(raw: &str) -> String {
    let text = match raw
        .split_once("<analysis>")
        .and_then(|(before, rest)| Some((before, rest.split_once("</analysis>")?.1)))
    {
        Some((before, after)) => [before, after].concat(),
        None => raw.to_owned(),
    };
    let text = text.replacen("<summary>", "", 1);
    let text = text
        .rsplit_once("</summary>")
        .map_or_else(|| text.clone(), |(inside, after)| format!("{inside}\n{after}"));
    let mut text = text.trim();
    if text.starts_with(TRANSCRIPT_OPENING) {
        text = text.split_once('\n').map_or(text, |(_, rest)| rest.trim_start());
        while let Some((_, rest)) =
            text.split_once("</system-reminder>").filter(|_| text.starts_with("<system-reminder>"))
        {
            text = rest.trim_start();
        }
        text = &text[..TRANSCRIPT_CLOSINGS
            .iter()
            .filter_map(|closing| text.rfind(closing))
            .min()
            .unwrap_or(text.len())];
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
