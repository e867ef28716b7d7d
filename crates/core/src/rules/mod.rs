//! Implements `handoff rules`, which lists, adds, keeps, drops, tries and suggests rules.

mod candidates;
pub mod wording;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use handoff_base::config::{Config, GuardMode};
use handoff_base::id::{self, MIN_ID_PREFIX};
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_base::{Environment, text};
use handoff_memory::outcome::Effect;
use handoff_memory::{KEPT_RULE, Kind};
use handoff_rules::check::{Attempt, CallLocation, Intent};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::NOTE_UNITS;
use handoff_session::stops::StopOutcome;
use handoff_session::{Session, stops};

use crate::guard::active::{self, ActiveRule, Scope};
use crate::memories::{MemoryCommands, NewMemory};
use crate::notes::NoteCommands;
use crate::rules::wording::{DryRun, ListedRule};
use crate::sessions::SessionInfo;
use crate::{guard, memories, sessions};

pub struct RuleCommands<'a> {
    env: &'a Environment,
    project: &'a Path,
    language: Language,
    /// The rules that this session has stated count too.
    session: Option<&'a Session<'a>>,
    deadline: Instant,
}

impl<'a> RuleCommands<'a> {
    pub fn new(
        env: &'a Environment,
        (project, language): (&'a Path, Language),
        session: Option<&'a Session<'a>>,
        deadline: Instant,
    ) -> Self {
        Self { env, project, language, session, deadline }
    }

    pub fn list(&self) -> Result<Vec<ListedRule>> {
        let (_, rules) = self.record_and_rules()?;
        let here = self.sessions_here();
        let searched = if rules.iter().any(|rule| rule.scope == Scope::Global) {
            &sessions::list(self.env, self.project, sessions::Scope::Everywhere)
        } else {
            &here
        };
        let mut listed =
            Vec::from_iter(rules.iter().map(|rule| ListedRule::of(rule, self.language)));
        let with_stops = searched.iter().filter(|info| info.has_stopped_calls);
        for session in with_stops.filter_map(|info| info.open(self.env)) {
            let mut stops = stops::read(&session)?;
            stops.retain(|stop| stop.outcome != StopOutcome::Repeated);
            for rule in &mut listed {
                let applies = match rule.scope {
                    Scope::Session => self.session.is_some_and(|own| own.id == session.id),
                    Scope::Project => here.iter().any(|info| info.id == session.id),
                    Scope::Global => true,
                };
                if applies {
                    rule.stopped += stops.iter().filter(|stop| stop.rule == rule.text).count();
                }
            }
        }
        Ok(listed)
    }

    pub fn add(&self, words: &str, is_global: bool) -> Result<ListedRule> {
        let words = text::one_line(words);
        ensure!(
            text::words(&words).next().is_some(),
            "give the rule, as in `handoff rules add \"Never push to main\"`"
        );
        ensure!(
            text::units(&words) <= NOTE_UNITS,
            "a rule holds at most {NOTE_UNITS} characters; add it in parts"
        );
        let name = Project::at(self.project).name;
        let tags = [KEPT_RULE.to_owned()];
        let mut new = NewMemory::new(&words);
        new.kind = Some(Kind::Preference);
        new.tags = &tags;
        new.scope = if is_global {
            memories::MemoryScope::Global
        } else {
            memories::MemoryScope::Project(&name)
        };
        let Effect::Remembered { saved, .. } = self.memory().remember(&new)?.effect else {
            bail!("the rule was not saved; run `handoff doctor`");
        };
        Ok(ListedRule::of(&active::rules(&Record::default(), &[saved.memory])[0], self.language))
    }

    /// Makes one of the session's rules a kept one.
    pub fn keep(&self, id: &str, is_global: bool) -> Result<ListedRule> {
        let rule = self.find(id)?;
        let Some(session) = self.session_of(&rule) else {
            return self.add(&rule.text, is_global);
        };
        NoteCommands::new(session.clone(), self.deadline)?.keep_for(&rule.id, is_global)?;
        self.find(id)
    }

    /// Ends a rule in the session and, if it is kept, in later ones.
    pub fn drop(&self, id: &str) -> Result<ListedRule> {
        let rule = self.find(id)?;
        if let Some(session) = self.session_of(&rule) {
            NoteCommands::new(session.clone(), self.deadline)?.drop(&rule.id)?;
        }
        if let Some(memory) = rule.memory.as_ref().filter(|id| self.memory().is_active(id)) {
            self.memory().archive(memory, None)?;
        }
        Ok(rule)
    }

    /// Returns what would happen if the model ran `command` in `folder`. Nothing is run or logged.
    pub fn try_command(&self, command: &str, folder: &Path) -> Result<DryRun> {
        let (record, rules) = self.record_and_rules()?;
        let location = CallLocation { project: self.project, folder, home: &self.env.home };
        let attempt = Attempt::new(&Intent::Command(command.to_owned()), location);
        let config = Config::load(self.env)?;
        let mode = if config.is_on_in(self.project) { config.guard } else { GuardMode::Off };
        let describer = Describer { language: self.language, project: self.project };
        Ok(DryRun::of(&guard::breaches(&rules, &attempt, &record), &rules, mode, describer))
    }

    /// Returns the session if it has stated `rule`. Only such a rule has an id like `R1`.
    fn session_of(&self, rule: &ListedRule) -> Option<&Session<'a>> {
        if rule.id.starts_with('R') { self.session } else { None }
    }

    fn find(&self, id: &str) -> Result<ListedRule> {
        let bare = id.trim_matches(['[', ']']);
        let bare = bare.strip_prefix("R-").unwrap_or(bare);
        let mut rules = self.list()?;
        let index = rules.iter().position(|rule| rule.id.eq_ignore_ascii_case(bare));
        let memories = rules.iter().filter_map(|rule| rule.memory.as_deref());
        let memory = if index.is_none() && bare.len() >= MIN_ID_PREFIX {
            id::by_prefix(bare, memories)?
        } else {
            None
        };
        let of_memory =
            || rules.iter().position(|rule| memory.is_some() && rule.memory.as_deref() == memory);
        index.or_else(of_memory).map(|index| rules.swap_remove(index)).with_context(|| {
            format!("there is no rule {:?}; `handoff rules` lists them", text::clip(id, 60))
        })
    }

    fn record_and_rules(&self) -> Result<(Record, Vec<ActiveRule>)> {
        let record = self.session.map(|session| sessions::read(session, self.deadline));
        let record = record.transpose()?.unwrap_or_default();
        let rules = active::rules(&record, &active::kept(self.env, self.project)?);
        Ok((record, rules))
    }

    fn sessions_here(&self) -> Vec<SessionInfo> {
        sessions::list(self.env, self.project, sessions::Scope::Repository)
    }

    fn memory(&self) -> MemoryCommands<'_> {
        MemoryCommands::new(self.env, self.project, self.language).approved()
    }
}
