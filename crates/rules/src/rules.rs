//! Keeps a session's `Rules`, as its messages lay them down and lift them.

use handoff_base::text;
use handoff_base::text::WordIndex;
use handoff_base::text::topic::Topic;
use serde::{Deserialize, Serialize};

use crate::check::StoredChecks;
use crate::memory_request::{self, Request};
use crate::reading::{Effect, Lasts, Ruling};
use crate::remark::{Reach, Remark, remarks};
use crate::{EARLIER_SESSION, Quote, Rule, lifts};

const REMEMBERED_UNITS: usize = 2_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// They are in the order of their messages.
    pub(crate) all: Vec<Rule>,
    /// This is the number of the newest rule. A number is never given twice.
    issued: u32,
    /// The latest message asked long-term memory to keep this.
    #[serde(skip_serializing_if = "Option::is_none")]
    just_remembered: Option<Quote>,
    /// These were to be remembered, and then undone. No summary makes a rule of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) undone: Vec<Quote>,
    /// A model found these in later messages, the oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) rulings: Vec<Ruling>,
    /// These belong to the session's own rules, and to kept ones as the session has narrowed them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) checks: Vec<StoredChecks>,
}

impl Rules {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.all.iter()
    }

    pub fn in_force(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.all.iter().filter(|rule| !rule.is_retired)
    }

    /// Returns the rules of a message that no longer hold as they were typed.
    pub fn changed_in(&self, message: u32) -> impl Iterator<Item = &Rule> {
        let own = self.all.iter().filter(move |rule| rule.quote.message == message);
        own.filter(|rule| rule.is_retired || rule.is_settled_by_user())
    }

    /// Takes in one message that the user typed.
    pub fn hear(&mut self, message: u32, text: &str) {
        for remark in remarks(message, text) {
            // "Remember that" would tell a later session nothing.
            if memory_request::read(&remark.quote.text) != Some(Request::RememberMeant) {
                self.hear_remark(remark);
            }
        }
        match (memory_request::read(text), self.just_remembered.take()) {
            (Some(Request::Remember(words)), _) => {
                let text = text::clip(words, REMEMBERED_UNITS);
                self.just_remembered = Some(Quote { message, text });
            }
            (Some(Request::Undo), Some(remembered)) => self.undo(remembered),
            _ => {}
        }
    }

    /// Takes over an earlier session's rules. `said` are this session's messages, which may have
    /// lifted them.
    pub fn inherit<'a>(&mut self, earlier: &Self, said: impl Iterator<Item = (u32, &'a str)>) {
        let mut inherited = Vec::new();
        let own_numbers = 1..=self.issued;
        self.issued = self.issued.max(earlier.issued);
        for rule in earlier.in_force() {
            let is_known = |own: &Rule| {
                text::is_same(&own.quote.text, &rule.quote.text)
                    || own.as_typed() == rule.as_typed()
            };
            if self.all.iter().any(is_known) {
                continue;
            }
            // A rule keeps its id for life, unless this session has given that to another.
            let is_taken = own_numbers.contains(&rule.number);
            let number = if is_taken { self.next_number() } else { rule.number };
            let mut rule = Rule { number, ..rule.clone() };
            rule.quote.message = EARLIER_SESSION;
            for follow_up in &mut rule.sequels {
                follow_up.quote.message = EARLIER_SESSION;
            }
            inherited.push(rule);
        }
        self.add_from_the_past(inherited, said);
        let lasting = earlier.rulings.iter().filter(|ruling| ruling.effect != Effect::Allows);
        for mut ruling in lasting.cloned() {
            ruling.quote.message = EARLIER_SESSION;
            if !self.rulings.iter().any(|own| own.rule == ruling.rule && own.quote == ruling.quote)
            {
                self.rulings.push(ruling);
            }
        }
        for checks in &earlier.checks {
            if !self.checks.iter().any(|own| own.are_for_same_words(checks)) {
                self.checks.push(checks.clone());
            }
        }
    }

    /// Returns what goes on to the next job after a `/clear`, if anything does. `is_for_one_job`
    /// judges a rule that no model has read.
    pub fn for_next_job(mut self, is_for_one_job: impl Fn(&Rule) -> bool) -> Option<Self> {
        self.all.retain(|rule| match rule.lasts {
            _ if rule.memory.is_some() || rule.is_settled_by_user() => true,
            Some(lasts) => lasts > Lasts::Request,
            None => !is_for_one_job(rule),
        });
        // A kept rule was lifted only for the session that ends here.
        let is_own = |words: &String| {
            self.all.iter().any(|it| it.memory.is_none() && it.quote.text == *words)
        };
        self.rulings.retain(|ruling| is_own(&ruling.rule));
        self.all
            .iter_mut()
            .filter(|rule| rule.memory.is_some())
            .for_each(|rule| rule.sequels.clear());
        let has_rules = self.in_force().next().is_some();
        has_rules.then_some(self)
    }

    /// Returns each of `texts` as a rule from before the session, with what `said` lifts of it.
    pub fn as_heard_before<'a>(
        texts: &[String],
        said: impl Iterator<Item = (u32, &'a str)>,
    ) -> Vec<Rule> {
        let rule = |(number, text): (u32, &String)| {
            Rule::new(number, Quote { message: EARLIER_SESSION, text: text.clone() })
        };
        let mut rules = Self::default();
        rules.add_from_the_past((1..).zip(texts).map(rule).collect(), said);
        rules.all
    }

    /// Ends a rule on a model's word. Only the user ends one that they have kept or asked to be
    /// remembered.
    pub fn retire(&mut self, id: &str) {
        if let Some(rule) = self.get_mut(id)
            && rule.memory.is_none()
            && memory_request::read(&rule.quote.text).is_none()
        {
            rule.is_retired = true;
        }
    }

    /// Ends a rule at the user's own command. Only the user can lay it down again, by typing it.
    /// Returns whether there is such a rule, as the next two do.
    pub fn drop_for_good(&mut self, id: &str) -> bool {
        self.get_mut(id).map(Rule::drop_for_good).is_some()
    }

    /// Gives a rule the user's new words, which settle whatever was said of it before.
    pub fn reword(&mut self, id: &str, text: &str) -> bool {
        let Some(rule) = self.get_mut(id) else { return false };
        let quote = Quote { message: rule.quote.message, text: text.to_owned() };
        let first_wording = Some(rule.as_typed().to_owned());
        *rule = Rule { first_wording, memory: rule.memory.take(), ..Rule::new(rule.number, quote) };
        true
    }

    pub fn link_to_memory(&mut self, id: &str, memory: &str) -> bool {
        let Some(rule) = self.get_mut(id) else { return false };
        rule.memory = Some(memory.to_owned());
        true
    }

    /// Undoes what the messages for which `is_gone` holds laid down or lifted.
    pub fn forget(&mut self, is_gone: impl Fn(u32) -> bool) {
        self.all.retain(|rule| !is_gone(rule.quote.message));
        self.just_remembered.take_if(|remembered| is_gone(remembered.message));
        self.undone.retain(|undone| !is_gone(undone.message));
        for ruling in Vec::from_iter(self.rulings.extract_if(.., |it| is_gone(it.quote.message))) {
            let is_ended = |rule: &&mut Rule| rule.quote.text == ruling.rule && !rule.is_dropped;
            self.all
                .iter_mut()
                .filter(is_ended)
                .for_each(|it| it.is_retired &= ruling.effect != Effect::Ends);
        }
        for rule in &mut self.all {
            rule.sequels.retain(|follow_up| !is_gone(follow_up.quote.message));
        }
    }

    /// Works out every topic again, for a record that was stored by a release with other stems.
    pub fn refresh_topics(&mut self) {
        for rule in &mut self.all {
            rule.topic = Topic::of(&rule.quote.text);
        }
    }

    pub fn change_words(&mut self, change: impl Fn(&mut String)) {
        self.all.iter_mut().for_each(|rule| change(&mut rule.quote.text));
        self.rulings.iter_mut().for_each(|ruling| change(&mut ruling.quote.text));
    }

    fn get_mut(&mut self, id: &str) -> Option<&mut Rule> {
        let number: u32 = id.strip_prefix(['R', 'r'])?.parse().ok()?;
        self.all.iter_mut().find(|rule| rule.number == number)
    }

    /// Drops the rules that were only stated as part of a memory.
    fn undo(&mut self, remembered: Quote) {
        let wording = WordIndex::new(&remembered.text);
        let is_remembered = |rule: &&mut Rule| {
            let saved = match memory_request::read(&rule.quote.text) {
                Some(Request::Remember(words)) => words,
                _ => &rule.quote.text,
            };
            rule.quote.message == remembered.message && wording.quotes(saved)
        };
        self.all.iter_mut().filter(is_remembered).for_each(Rule::drop_for_good);
        self.undone.push(remembered);
    }

    fn hear_remark(&mut self, remark: Remark) {
        // A rule that is said again is set aside first, so that it does not lift itself.
        // Comparing the topics is much quicker than comparing the texts.
        let is_same = |rule: &Rule| {
            rule.topic == remark.topic && text::is_same(&rule.quote.text, &remark.quote.text)
        };
        let repeated = self.all.iter().rposition(is_same).map(|index| self.all.remove(index));
        let only_lifts = lifts::attach(&mut self.all, &remark) && remark.lifts;
        match (repeated, remark.rule) {
            (Some(rule), _)
                if rule.sequels.is_empty()
                    && !rule.is_retired
                    && rule.lasts != Some(Lasts::Request) =>
            {
                self.insert(Rule { is_pasted: rule.is_pasted && remark.is_pasted, ..rule });
            }
            // It was lifted or ended in between, so it starts afresh, and last in line.
            (Some(rule), _) => self.add(remark, rule.is_lasting),
            (None, Some(Reach::Lasting)) => self.add(remark, true),
            (None, Some(Reach::Unstated)) if !only_lifts => self.add(remark, false),
            (None, _) => {}
        }
    }

    fn add(&mut self, remark: Remark, is_lasting: bool) {
        let rule = Rule::new(self.next_number(), remark.quote);
        self.insert(Rule { is_lasting, is_pasted: remark.is_pasted, ..rule });
    }

    pub(crate) fn insert(&mut self, rule: Rule) {
        let place = |rule: &Rule| (rule.quote.message, rule.number);
        let index = self.all.partition_point(|known| place(known) < place(&rule));
        self.all.insert(index, rule);
    }

    /// Adds rules that were not here when the `later` messages were heard, with what those lift.
    pub(crate) fn add_from_the_past<'a>(
        &mut self,
        mut rules: Vec<Rule>,
        later: impl Iterator<Item = (u32, &'a str)>,
    ) {
        if rules.is_empty() {
            return;
        }
        rules.sort_by_key(|rule| rule.quote.message);
        for remark in later.flat_map(|(message, text)| remarks(message, text)) {
            lifts::attach(&mut rules, &remark);
        }
        for rule in rules {
            self.insert(rule);
        }
    }

    pub(crate) fn next_number(&mut self) -> u32 {
        self.issued += 1;
        self.issued
    }
}
