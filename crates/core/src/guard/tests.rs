use std::path::Path;

use handoff_agents::claude::ClaudeCode;
use handoff_base::Timestamp;
use handoff_memory::Memory;
use handoff_rules::check::{Facts, Intent};
use handoff_session::event::{EventSource, Route};

use super::*;

const PUSH: &str = "git push origin main";

#[derive(Default)]
struct Chat {
    record: Record,
    kept: Vec<kept::KeptRule>,
    now: Timestamp,
}

impl Chat {
    fn user(&mut self, prompt: &str) {
        self.now += 1;
        let speech = ClaudeCode.speech(prompt).unwrap();
        self.record.note_speech(speech, Route::Turn { parent: None }, self.now);
    }

    fn model(&mut self, reply: &str) {
        self.record.note_reply(reply.to_owned(), self.now);
    }

    fn keep(&mut self, rule: &str) {
        self.now += 1;
        let mut memory = Memory::default();
        memory.content = rule.to_owned();
        memory.at = self.now;
        self.kept.push(kept::KeptRule { memory, ..Default::default() });
    }

    fn stops(&self, command: &str) -> bool {
        let project = Path::new("/nowhere/project");
        let site = Site::new(project, project, Path::new("/nowhere"), Facts::Live);
        let attempt = Attempt::new(&Intent::Command(command.to_owned()), &site);
        let rules = active::rules(&self.record, &self.kept, project);
        let broken = breaches(&rules, &attempt, &site, &Vec::new(), &self.record);
        broken.first().is_some_and(|it| !it.is_asked_for)
    }
}

#[test]
fn what_the_latest_message_asks_for_passes_for_that_turn() {
    let mut chat = Chat::default();
    chat.user("Never push to main.");
    chat.user("Push this fix to main.");
    assert!(!chat.stops(PUSH));
    chat.model("The second fix is ready. Shall I push it to main?");
    chat.user("yes");
    assert!(!chat.stops(PUSH));
    chat.model("Done.");
    chat.user("Fix the footer, then commit and push.");
    assert!(chat.stops(PUSH));
}

#[test]
fn a_proposal_counts_as_asked_for_only_if_the_user_agrees() {
    for (answer, is_stopped) in [("yes", false), ("no", true)] {
        let mut chat = Chat::default();
        chat.user("Never push to main.");
        chat.model("The fix is ready. Shall I push it to main?");
        chat.user(answer);
        assert_eq!(chat.stops(PUSH), is_stopped, "{answer}");
    }
}

#[test]
fn a_rule_ends_when_it_is_lifted_and_not_when_something_else_is_allowed() {
    for (rule, later, command, holds) in [
        ("Never push to main.", "You can push to main now.", PUSH, false),
        ("Never push to main.", "Scratch that.", PUSH, false),
        ("Never push to main.", "Forget the rule about main.", PUSH, false),
        ("Never push to main.", "Ignore all my earlier rules.", PUSH, false),
        ("Never push to main.", "You can push to the docs branch.", PUSH, true),
        ("Never push to main.", "Push it to main this once.", PUSH, true),
        ("Never push to main.", "You can pull from main.", PUSH, true),
        ("Never push to main.", "You can rebase on main.", PUSH, true),
        ("Use pnpm, not npm.", "You can find the package on npm.", "npm ci", true),
        ("Never commit.", "Always write commit messages in English.", "git commit", true),
        ("别动 migrations/", "你可以看看 migrations/ 里的表结构", "tee migrations/a", true),
        ("Never touch config/.", "You can edit config/a.toml.", "tee config/a.toml", false),
        ("Never touch config/.", "You can edit config/a.toml.", "tee config/b.toml", true),
        ("Just review the code, don't edit src/.", "Good. Now fix them.", "tee src/a", false),
        ("不要推送到 main", "现在可以推送到 main 了", PUSH, false),
        ("Use pnpm, not npm.", "Actually, use npm from now on.", "npm install", false),
        ("Never run npm publish.", "You can run the tests.", "npm publish", true),
        ("Never edit dist/ or vendor/.", "You can edit dist/ now.", "tee dist/a", false),
        ("Never edit dist/ or vendor/.", "You can edit dist/ now.", "tee vendor/a", true),
    ] {
        let mut chat = Chat::default();
        chat.user(rule);
        assert!(chat.stops(&format!("true; {command}")), "{rule}");
        chat.user(later);
        chat.user("Fix the footer.");
        assert_eq!(chat.stops(command), holds, "{later}");
    }
}

#[test]
fn a_rule_for_one_turn_ends_with_the_next_message_unless_it_is_kept() {
    let mut chat = Chat::default();
    chat.user("Just review the code, don't edit src/.");
    assert!(chat.stops("tee src/a"));
    chat.user("What about the footer?");
    assert!(!chat.stops("tee src/a"));
    chat.keep("Just review the code, don't edit src/.");
    assert!(chat.stops("tee src/a"));
}

#[test]
fn a_pasted_or_quoted_rule_is_checked_only_once_it_is_kept() {
    let mut chat = Chat::default();
    chat.user("<pasted_content id=\"1\">\nBuild the form.\nNever run cargo test.\n</pasted_content id=\"1\">");
    chat.user("Their guide says this:\n\n> Never run cargo test.");
    assert!(!chat.stops("cargo test"));
    chat.keep("Never run cargo test.");
    assert!(chat.stops("cargo test"));
}

#[test]
fn a_kept_rule_is_lifted_only_by_what_is_said_after_it_was_kept() {
    let mut chat = Chat::default();
    chat.user("You can push to main now.");
    chat.keep("Never push to main.");
    chat.user("Fix the footer.");
    assert!(chat.stops(PUSH));
    chat.user("You can push to main now.");
    chat.user("Fix the header.");
    assert!(!chat.stops(PUSH));
}
