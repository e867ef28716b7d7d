//! Defines the one language of `Check`s, which a model writes and the `grammar` compiles to.
//!
//! A call becomes an `Attempt`, made at a `Site`. `trigger` finds the part of it that a check is
//! about, and `duty` looks through the `Past` for what had to be done first. `Proposal` tries a
//! model's check on its own examples, and `StoredChecks` is what is kept with a rule.

mod attempt;
mod branch;
mod command;
mod duty;
pub(crate) mod globs;
mod past;
mod pattern;
mod proposal;
mod site;
mod stored;
pub(crate) mod template;
#[cfg(test)]
mod tests;
mod trigger;

pub use attempt::{Attempt, FileChange, FileEdit, Intent};
pub use duty::Debt;
use handoff_base::text;
pub use past::{Deed, Past};
pub(crate) use pattern::Pattern;
pub use proposal::Proposal;
use serde::{Deserialize, Deserializer, Serialize};
pub use site::{Facts, Site};
pub use stored::{MAX_OVERRIDES, StoredChecks, WrittenCheck};
use template::Template;
pub use trigger::Subject;

pub const MAX_CHECKS: usize = 24;
const MAX_LIST_LEN: usize = 100;
const MAX_ITEM_BYTES: usize = 300;

/// A check describes one thing that must not be done. A call breaks it if every field holds.
///
/// An unknown field is refused, since it may have been meant to narrow the check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    #[serde(deserialize_with = "one_or_many")]
    pub(crate) on: Vec<Moment>,
    /// The call runs one of these commands, with its flags in any order and spelling.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) command: Vec<Template>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) except: Vec<Template>,
    /// This matches one simple command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cmd: Option<Pattern>,
    /// This matches the whole command line, with its pipes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<Pattern>,
    /// This matches the command with its variables, or the folder that it runs in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<Pattern>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) branch: Vec<String>,
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) path: Vec<String>,
    /// This matches text that is added to a file, a message, or the model's last words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) text: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unless: Option<Pattern>,
    /// The check is due only once such a file has changed.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changed_text: Option<Pattern>,
    /// The check is due only once such a command has run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) after: Option<Pattern>,
    /// Such a command must have run since the check fell due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ran: Option<Pattern>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) pass: bool,
    /// One such file must have changed too.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) also: Vec<String>,
    /// Each of these files must have been read.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub(crate) read: Vec<String>,
    /// The check holds only for work on these files, as the `paths:` of its rule's file say.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Run,
    Commit,
    /// A file is written, whether it is new or not.
    Edit,
    Create,
    Modify,
    Delete,
    Read,
    /// The turn ends.
    Stop,
}

/// This says how a call breaks a check.
#[derive(Clone, Debug, PartialEq)]
pub struct Breach {
    pub subject: Subject,
    /// A duty has here what was left undone.
    pub debt: Option<Debt>,
    /// This tells the change that made a duty due from a later one.
    pub cause: u64,
}

impl Breach {
    /// Returns all that it quotes of the call and of earlier ones.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let of_subject = match &mut self.subject {
            Subject::Line { path, line } => vec![path, line],
            Subject::Command(text)
            | Subject::File(text)
            | Subject::Read(text)
            | Subject::Message(text) => vec![text],
            Subject::TurnEnd => Vec::new(),
        };
        of_subject.into_iter().chain(match &mut self.debt {
            Some(Debt::NotRun { since: Some(text) } | Debt::NotPassed(text)) => Some(text),
            _ => None,
        })
    }
}

impl Check {
    pub fn breach(&self, attempt: &Attempt, site: &Site, past: &dyn Past) -> Option<Breach> {
        self.triggers(attempt, site).find_map(|trigger| self.judge(trigger, attempt, site, past))
    }

    /// Returns a hash by which the check is turned off, and its overrides are counted.
    pub fn key(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{:08x}", text::fingerprint(json) as u32)
    }

    /// Returns whether it judges nothing but written text, which old commits show too.
    pub fn is_about_text(&self) -> bool {
        let is_about_command = self.on.contains(&Moment::Run) || self.names_command();
        (self.text.is_some() || self.unless.is_some()) && !is_about_command && !self.has_duty()
    }

    /// Adds the real path of each named file or folder that is a link, so that both are covered.
    pub fn follow_links(&mut self, site: &Site) {
        let targets = self.path.iter().filter_map(|glob| site.target_of(glob));
        self.path.extend(Vec::from_iter(targets));
    }

    pub fn is_on(&self, moment: Moment) -> bool {
        self.on.contains(&moment)
    }

    fn names_command(&self) -> bool {
        !self.command.is_empty() || self.cmd.is_some() || self.line.is_some()
    }

    fn has_duty(&self) -> bool {
        self.ran.is_some() || !self.also.is_empty() || !self.read.is_empty()
    }

    fn has_cause(&self) -> bool {
        !self.changed.is_empty() || self.changed_text.is_some() || self.after.is_some()
    }

    /// Says what is wrong with it, in words that the model who wrote it can act on.
    pub fn validate(&self) -> Result<(), String> {
        let patterns = [
            &self.cmd,
            &self.line,
            &self.place,
            &self.text,
            &self.unless,
            &self.changed_text,
            &self.after,
            &self.ran,
        ];
        patterns.into_iter().flatten().try_for_each(Pattern::validate)?;
        let lists = [&self.branch, &self.path, &self.changed, &self.also, &self.read, &self.within];
        let is_too_long = |list: &&Vec<String>| {
            list.len() > MAX_LIST_LEN || list.iter().any(|item| item.len() > MAX_ITEM_BYTES)
        };
        let is_about_command = self.is_on(Moment::Run) || self.is_on(Moment::Commit);
        let names_a_call = self.names_command() || self.text.is_some() || !self.path.is_empty();
        let fault = if self.on.is_empty() {
            "`on` is missing"
        } else if lists.iter().any(is_too_long)
            || self.command.len() + self.except.len() > MAX_LIST_LEN
        {
            "a list or one of its items is too long"
        } else if self.is_on(Moment::Run) && !names_a_call {
            "`run` needs `command`, `cmd`, `line`, `path` or `text`"
        } else if (self.names_command() || self.place.is_some()) && !is_about_command {
            "`command`, `cmd`, `line` and `place` need `run` or `commit`"
        } else if self.is_on(Moment::Stop) && !self.has_cause() && self.text.is_none() {
            "`stop` needs `changed`, `after` or `text`, or it would interrupt every turn"
        } else if self.pass && self.ran.is_none() {
            "`pass` needs `ran`"
        } else {
            return Ok(());
        };
        Err(fault.to_owned())
    }
}

/// A model, or a person, often writes a list of one without its brackets.
fn one_or_many<'d, D: Deserializer<'d>, T: Deserialize<'d>>(given: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a string or a list of strings")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    let texts = match Texts::deserialize(given)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    };
    let read = |text| T::deserialize(serde::de::value::StringDeserializer::new(text));
    texts.into_iter().map(read).collect()
}
