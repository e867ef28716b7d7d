//! Works out the `Subject` of a prompt: the terms to look for, and the `Form` in which it asks.
//!
//! The form only says how strong a match must be. Most questions in a session are about the work in
//! hand, and an old passage with the same words is of no help to those.

use handoff_base::Timestamp;
use handoff_base::text::{self, phrase};
use handoff_rules::voice::OwnWords;

use crate::query::{Filters, Query};
use crate::term::{MAX_TERMS, terms_of};
use crate::wanted::{self, IndexedTerm};

const MAX_PROMPT_UNITS: usize = 2_000;
const MAX_SHORT_BYTES: usize = 120;
const EVERYDAY_WEIGHT: f32 = 0.4;
/// These ask for a piece of knowledge, with a question mark or without.
const OPEN_WORDS: &[&str] = &[
    "^what|whats|which|where|wheres|who|whos|whose|why|how|when_is|when_was|when_does|when_did",
    "^in|on|at|to|for|from|by|with|under what|which",
    "remind_me|you_remember|you_recall",
    "什么|哪|多少|谁|为啥|怎么|如何|几点|几号|还记得",
];
/// These ask for work or for an opinion in the form of a question.
const REQUEST_WORDS: &[&str] = &[
    "^can|could|would|will you !remind|tell|remember|recall",
    "^can|could|should|shall we|i",
    "what|how about",
    "you_think|thoughts|how_would|what_next|whats_next|what_if|why_not|帮我|能不能|要不要|怎么样",
];
/// These tie any question to what has just been said.
const POINTING_WORDS: &[&str] = &["these|those", "this|that $"];
/// A question for yes or no is also tied to it by these, and by lacking its verb.
const FOLLOWING_WORDS: &[&str] = &["this|that|it|they|them|you|now|这|那"];
const CLOSED_WORDS: &[&str] = &[
    "^is|are|was|were|do|does|did|has|have|can|could|should|must|may|will",
    "吗|是不是|有没有|是否",
];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Form {
    /// It gives work or information.
    Statement,
    /// It has a question among other things, or one that leans on the conversation.
    Aside,
    /// It is a question to be answered with yes or no, and is whole in itself.
    Closed,
    /// It asks what, where, why or how, and little else.
    Open,
}

pub struct Subject {
    pub terms: Vec<IndexedTerm>,
    pub form: Form,
}

impl Subject {
    /// Takes the message's questions, or else all of it. Returns `None` if the terms name no
    /// subject, or are too many to mean one thing.
    pub fn of(prompt: &str) -> Option<Self> {
        let OwnWords { typed, pasted } = OwnWords::of(text::head(prompt, MAX_PROMPT_UNITS));
        let (questions, form) = questions_in(&typed);
        let form = if pasted.trim().is_empty() { form } else { Form::Aside };
        // In "The export fails again. Why?", the question is about the sentence before it.
        let asks_of_all = pasted.trim().is_empty()
            && typed.len() <= MAX_SHORT_BYTES
            && phrase::any(OPEN_WORDS, &phrase::normalize(&questions));
        let form_of_all = if asks_of_all { Form::Open } else { Form::Statement };
        Self::with_terms(&questions, form)
            .or_else(|| Self::with_terms(&(typed + &pasted), form_of_all))
    }

    fn with_terms(text: &str, form: Form) -> Option<Self> {
        let words = terms_of(text, false);
        let mut terms = wanted::of_terms(&words, text);
        for term in terms.iter_mut().filter(|term| term.specificity == 0.0) {
            term.weight *= EVERYDAY_WEIGHT;
        }
        let specificity: f32 = terms.iter().map(|term| term.specificity).sum();
        (specificity >= 1.0 && words.len() < MAX_TERMS).then_some(Self { terms, form })
    }
}

/// Returns the query of a prompt that only asks what was decided.
pub fn asks_for_decisions(prompt: &str, now: Timestamp) -> Option<Query> {
    if prompt.len() > MAX_SHORT_BYTES || form_of(prompt) != Form::Open {
        return None;
    }
    Query::read(prompt, &Filters::default(), &[], now).ok().filter(Query::lists_decisions)
}

fn questions_in(message: &str) -> (String, Form) {
    let sentences = message
        .split_inclusive(['\n', '。', '？', '?', '！'])
        .flat_map(|it| it.split_inclusive(". "));
    let questions = Vec::from_iter(sentences.filter(|it| form_of(it) != Form::Statement));
    let form = match questions[..] {
        [] => Form::Statement,
        [one] if form_of(one) == Form::Open && one.len() * 3 >= message.len() * 2 => Form::Open,
        [one] if one.trim() == message.trim() => form_of(one),
        _ => Form::Aside,
    };
    (questions.concat(), form)
}

fn form_of(sentence: &str) -> Form {
    let words = phrase::normalize(sentence);
    let has = |phrases| phrase::any(phrases, &words);
    if has(REQUEST_WORDS) {
        Form::Statement
    } else if has(OPEN_WORDS) {
        if has(POINTING_WORDS) { Form::Aside } else { Form::Open }
    } else if !sentence.trim_end().ends_with(['?', '？', '吗']) {
        Form::Statement
    } else if has(POINTING_WORDS) || has(FOLLOWING_WORDS) || !has(CLOSED_WORDS) {
        Form::Aside
    } else {
        Form::Closed
    }
}

#[cfg(test)]
mod tests {
    use super::{Form, questions_in};

    #[test]
    fn a_question_is_told_from_a_request_and_from_a_turn_of_the_conversation() {
        for (message, expected) in [
            ("Which port does staging use?", Form::Open),
            ("Morning. whats the address of the staging server", Form::Open),
            ("Can you remind me of the staging port?", Form::Open),
            ("测试环境的地址是什么", Form::Open),
            ("Is staging behind the VPN?", Form::Closed),
            ("but does it work on staging?", Form::Aside),
            ("Move the worker to its own queue and rerun the suite. Is staging up?", Form::Aside),
            ("Can you add a staging port?", Form::Statement),
            ("能不能改一下端口？", Form::Statement),
            ("Move staging to another port.", Form::Statement),
        ] {
            assert_eq!(questions_in(message).1, expected, "{message}");
        }
    }
}
