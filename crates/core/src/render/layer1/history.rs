//! The latest exchange, and the user's messages that still matter and that neither the summary nor
//! the rules already give.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::sections::from_both_ends;
use super::{Digest, MOST_OFFERED};
use crate::render::compose::Item;
use crate::session::record::exchange::{Message, MessageKind};
use crate::session::record::notes::Statement;
use crate::session::rules::{Rule, Rules};
use crate::text::terms::Terms;
use crate::{text, tr};

const LATEST: usize = 8;
/// Of the messages that matter only by their form, so many of the latest are given.
const MOST_REMARKS: usize = 6;
/// They are looked for among so many of the latest messages.
const REMARK_REACH: usize = 200;
/// A longer message is a brief or a pasted log, and not a remark.
const REMARK_UNITS: usize = 500;
/// The summary tells what was chosen if it has so many percent of the option's terms.
const KNOWN_SHARE: usize = 80;

/// A long message opens with its subject and often ends with the request.
const EXCERPT_UNITS: (usize, usize) = (320, 80);
const FULLER_UNITS: (usize, usize) = (2_000, 600);

/// What the rules have made of one message.
#[derive(Default)]
struct Uses<'a> {
    /// Those that it laid down.
    rules: Vec<&'a Rule>,
    /// Its sentences that are shown with the rules.
    quotes: Vec<&'a str>,
}

fn uses_by_message(rules: &Rules) -> HashMap<u32, Uses<'_>> {
    let mut uses = HashMap::<u32, Uses<'_>>::new();
    for rule in rules.iter() {
        let uses = uses.entry(rule.quote.message).or_default();
        uses.rules.push(rule);
        uses.quotes.extend(rule.is_settled_by_user().then(|| rule.as_typed()));
    }
    let quotes = rules.iter().flat_map(|rule| {
        let sequels = rule.sequels.iter().filter(|_| !rule.is_retired);
        std::iter::once(&rule.quote).chain(sequels.map(|sequel| &sequel.quote))
    });
    for quote in quotes.chain(rules.loose_changes()) {
        uses.entry(quote.message).or_default().quotes.push(&quote.text);
    }
    uses
}

impl Digest<'_> {
    /// The request in hand, and the model's last words.
    pub(super) fn latest_exchange(&self) -> Vec<Item> {
        let language = self.say.language;
        let uses = uses_by_message(&self.record.conversation.rules);
        let unused = Uses::default();
        let request = self.request_in_hand().and_then(|message| {
            let uses = uses.get(&message.number).unwrap_or(&unused);
            let item = self.is_news(message, uses).then(|| self.history_item(message, uses))?;
            let lead = language.pick("The latest request:\n", "最近的请求：\n");
            let led = |text: String| format!("{lead}{text}");
            Some(Item { text: led(item.text), fuller: item.fuller.map(led), ..item })
        });
        // The reply to `/handoff` is its notes, which are shown under their own headings.
        let is_notes = |reply: &str| self.record.is_reply_with_notes(reply);
        let reply = self.record.conversation.last_reply.iter();
        let reply = reply.filter(|reply| !self.known.says(&reply.text) && !is_notes(&reply.text));
        let last_words = reply.map(|reply| {
            let (after, words) = (reply.after, last_words(&reply.text));
            let line = match after {
                // A session that began with a trip may have no message.
                0 => tr!(language, "Your last words: \"{words}\"", "你最后说的话：\"{words}\""),
                _ => tr!(
                    language,
                    "Your last words, after #{after}: \"{words}\"",
                    "你在 #{after} 之后最后说的话：\"{words}\""
                ),
            };
            Item::new(after as usize, line)
        });
        request.into_iter().chain(last_words).collect()
    }

    /// The first and the latest are wanted most.
    pub(super) fn inherited_messages(&self) -> Vec<Item> {
        let messages = self.record.inherited_messages.iter().enumerate();
        let missing = messages.filter(|(_, it)| it.is_choice() || !self.known.says(&it.text));
        let item = |(order, message): (usize, &Message)| {
            let occasion = self.say.occasion(message, 160);
            let line = |(head, tail): (usize, usize)| {
                format!("-{occasion} \"{}\"", excerpt(&message.text, head, tail))
            };
            let (text, fuller) = (line(EXCERPT_UNITS), line(FULLER_UNITS));
            Item { fuller: (fuller != text).then_some(fuller), ..Item::new(order, text) }
        };
        from_both_ends(missing.collect()).into_iter().map(item).collect()
    }

    /// A bare "go on" only renews the request before it.
    fn request_in_hand(&self) -> Option<&Message> {
        self.record.conversation.history().rfind(|message| {
            message.kind != MessageKind::Command
                && (message.answers.is_some() || !message.is_acknowledgement())
        })
    }

    /// Also gives how many were not looked at.
    pub(super) fn history(&self) -> (Vec<Item>, usize) {
        let uses = uses_by_message(&self.record.conversation.rules);
        let unused = Uses::default();
        let uses_of = |message: &Message| uses.get(&message.number).unwrap_or(&unused);
        let in_hand = self.request_in_hand().map(|message| message.number);
        let (wanted, out_of_reach) = match self.known.is_summary {
            true => (self.messages_that_matter(&uses), 0),
            false => (self.all_messages(), self.record.conversation.history_out_of_reach()),
        };
        let mut wanted = wanted.into_iter().filter(|message| Some(message.number) != in_hand);
        let mut shown: Vec<&Message> = Vec::new();
        while let Some(message) = (shown.len() < MOST_OFFERED).then(|| wanted.next()).flatten() {
            let is_repeat = shown.iter().any(|other| {
                (&other.text, &other.kind, &other.answers)
                    == (&message.text, &message.kind, &message.answers)
            });
            if !is_repeat && self.is_news(message, uses_of(message)) && !self.is_overturned(message)
            {
                shown.push(message);
            }
        }
        (
            shown.into_iter().map(|message| self.history_item(message, uses_of(message))).collect(),
            wanted.count() + out_of_reach,
        )
    }

    /// The first message says what the session is for, and the latest what is being done. Then come
    /// choices and those that may hold a rule, and then the rest from the newest back.
    fn all_messages(&self) -> Vec<&Message> {
        let mut messages = self.record.conversation.history();
        let first = messages.next();
        let latest: Vec<_> = messages.by_ref().rev().take(LATEST).collect();
        let (telling, rest): (Vec<_>, Vec<_>) = messages.partition(self.is_telling());
        let others = from_both_ends(telling).into_iter().chain(rest.into_iter().rev());
        first.into_iter().chain(latest).chain(others).collect()
    }

    /// A finished request, a question and a pasted log are spent. A choice, a wish, a correction and
    /// a plain statement are not, nor is a message that has had no answer yet.
    fn messages_that_matter(&self, uses: &HashMap<u32, Uses<'_>>) -> Vec<&Message> {
        let conversation = &self.record.conversation;
        let answered = conversation.last_reply.as_ref().map_or(0, |reply| reply.after);
        let is_waiting = |message: &&Message| message.number > answered && !message.was_acted_on;
        let mut messages = conversation.history().rev().peekable();
        let mut wanted: Vec<_> =
            std::iter::from_fn(|| messages.next_if(is_waiting)).take(LATEST).collect();
        let (telling, rest): (Vec<_>, Vec<_>) = messages.partition(self.is_telling());
        wanted.extend(from_both_ends(telling));
        // What outlasts a message with a rule in it is the rule.
        let has_rule =
            |message: &Message| uses.get(&message.number).is_some_and(|it| !it.rules.is_empty());
        let remarks = rest
            .into_iter()
            .take(REMARK_REACH)
            .filter(|message| is_remark(message) && !(message.was_acted_on && has_rule(message)));
        wanted.extend(
            remarks.filter(|message| !self.known.has_message(&message.text)).take(MOST_REMARKS),
        );
        wanted
    }

    fn is_telling(&self) -> impl Fn(&&Message) -> bool {
        let hinted: HashSet<u32> = self.record.conversation.rules.hinted_messages().collect();
        move |message| message.is_choice() || hinted.contains(&message.number)
    }

    /// Whether it says what a note said that was retired later.
    fn is_overturned(&self, message: &Message) -> bool {
        let retired = self.record.notes.iter().filter(|note| message.number <= note.after);
        let mut retired = retired.flat_map(|note| note.void_wordings());
        let picked = message.answers.iter().flat_map(|question| &question.picked);
        let said = LazyCell::new(|| {
            let words = picked.fold(message.text.clone(), |words, option| words + " " + option);
            Statement::new(text::head(&words, 2 * REMARK_UNITS))
        });
        self.known.is_summary && retired.any(|words| said.touches(&Statement::new(words)))
    }

    fn is_news(&self, message: &Message, uses: &Uses<'_>) -> bool {
        if let MessageKind::Answer(question) = &message.kind {
            return !(self.known.says(&message.text)
                && (text::words(&message.text).nth(3).is_some() || self.known.says(question)));
        }
        if let Some(question) = message.answers.as_deref() {
            let is_known =
                |words: &String| Terms::of(words).is_covered_by(self.known.terms(), KNOWN_SHARE);
            if !question.picked.iter().all(is_known)
                || (message.is_acknowledgement() && !is_known(&question.asked))
            {
                return true;
            }
        }
        let without = |rest: String, quote: &&str| rest.replacen(quote, "", 1);
        let beyond_rules = uses.quotes.iter().fold(text::one_line(&message.text), without);
        !message.is_acknowledgement()
            && text::words(&beyond_rules).next().is_some()
            && !self.known.has_message(&message.text)
    }

    fn history_item(&self, message: &Message, uses: &Uses<'_>) -> Item {
        let sequels = self.say.sequels_of_all(uses.rules.iter().copied());
        let closed =
            self.say.language.pick(" (since resolved or replaced)", "（此后已解决或被取代）");
        let sequels = if self.record.recalled.has_closed(&message.text) {
            format!("{closed}{sequels}")
        } else {
            sequels
        };
        let struck = self.say.language.pick("[since changed by the user]", "[用户此后已更改]");
        let settled = uses.rules.iter().filter(|rule| rule.is_settled_by_user());
        let said = settled.fold(text::one_line(&message.text), |said, rule| {
            said.replace(&text::one_line(rule.as_typed()), struck)
        });
        let line = |(head, tail): (usize, usize)| {
            let (occasion, words) = (self.say.occasion(message, 160), excerpt(&said, head, tail));
            format!("- #{}{occasion} \"{words}\"{sequels}", message.number)
        };
        let (text, fuller) = (line(EXCERPT_UNITS), line(FULLER_UNITS));
        Item {
            fuller: (fuller != text).then_some(fuller),
            ..Item::new(message.number as usize, text)
        }
    }
}

/// Whether a message states something, and is no question, pasted text or request that was carried
/// out. One that says what not to do outlasts the work that it set off.
fn is_remark(message: &Message) -> bool {
    let is_statement = matches!(message.kind, MessageKind::Words | MessageKind::Refusal(_))
        && text::units(&message.text) <= REMARK_UNITS
        && !message.text.contains(['?', '？']);
    is_statement && (!message.was_acted_on || Statement::new(&message.text).is_negated())
}

pub(super) fn last_words(reply: &str) -> String {
    excerpt(&prose(reply), 120, 280)
}

/// Without tables, code and ruled lines, which make no sense once they are cut and run together.
fn prose(reply: &str) -> String {
    let outside_code = reply.split("```").step_by(2).flat_map(str::lines);
    outside_code
        .filter(|line| !line.starts_with('|') && !line.contains("───"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Both ends of a long text, on one line.
fn excerpt(text: &str, head_units: usize, tail_units: usize) -> String {
    let line = text::one_line(text);
    let (head, tail) = (text::head(&line, head_units), text::tail(&line, tail_units));
    if head.len() + tail.len() + 40 >= line.len() {
        line
    } else {
        format!("{} […] {}", head.trim_end(), tail.trim_start())
    }
}
