//! What the user can do with the rules: list, state, try, import and find them.

mod candidates;
pub mod wording;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use handoff_base::config::{Config, GuardMode};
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

use crate::guard::held::{self, HeldRule, RulesInForce, Scope};
use crate::guard::{self};
use crate::memories::{MemoryCommands, NewMemory};
use crate::notes::NoteCommands;
use crate::rules::wording::{Listed, Trial};
use crate::sessions::SessionInfo;
use crate::{memories, sessions};

pub struct RuleCommands<'a> {
    env: &'a Environment,
    say: Describer<'a>,
    /// The one whose own rules are meant.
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
        Self { env, say: Describer { language, project }, session, deadline }
    }

    pub fn list(&self) -> Result<Vec<Listed>> {
        let (_, in_force) = self.in_force()?;
        let mut stops = Vec::new();
        let has_global = in_force.rules.iter().any(|rule| rule.scope == Scope::Global);
        let here = self.sessions_here();
        let everywhere = if has_global {
            sessions::list(self.env, self.say.project, sessions::Scope::Everywhere)
        } else {
            here.clone()
        };
        for session in everywhere
            .iter()
            .filter(|info| info.has_stopped_calls)
            .filter_map(|info| info.open(self.env))
        {
            let own =
                stops::read(&session)?.into_iter().filter(|it| it.outcome != StopOutcome::Repeated);
            stops.extend(own.map(|stop| (session.id.clone(), stop.rule)));
        }
        let listed = |rule: &HeldRule| {
            let counts = |(session, words): &&(String, String)| {
                *words == rule.text
                    && match rule.scope {
                        Scope::Session => self.session.is_some_and(|own| own.id == *session),
                        Scope::Project => here.iter().any(|info| info.id == *session),
                        Scope::Global => true,
                    }
            };
            Listed::of(rule, stops.iter().filter(counts).count(), self.say.language)
        };
        Ok(in_force.rules.iter().map(listed).collect())
    }

    pub fn add(&self, words: &str, is_global: bool) -> Result<Listed> {
        let words = text::one_line(words);
        ensure!(
            text::words(&words).next().is_some(),
            "give the rule, as in `handoff rules add \"Never push to main\"`"
        );
        ensure!(
            text::units(&words) <= NOTE_UNITS,
            "a rule holds at most {NOTE_UNITS} characters; add it in parts"
        );
        let (name, tags) = (Project::at(self.say.project).name, [KEPT_RULE.to_owned()]);
        let mut new = NewMemory::new(&words);
        (new.kind, new.tags) = (Some(Kind::Preference), &tags);
        new.scope =
            if is_global { memories::Scope::Global } else { memories::Scope::Project(&name) };
        let Effect::Remembered { saved, .. } = self.memory().remember(&new)?.effect else {
            bail!("the rule was not saved; run `handoff doctor`");
        };
        let in_force = RulesInForce::of(&Record::default(), &[saved.memory]);
        Ok(Listed::of(&in_force.rules[0], 0, self.say.language))
    }

    /// Makes one of the session's rules a kept one.
    pub fn keep(&self, id: &str, is_global: bool) -> Result<Listed> {
        let rule = self.find(id)?;
        let Some(session) = self.session.filter(|_| rule.id.starts_with('R')) else {
            return self.add(&rule.text, is_global);
        };
        NoteCommands::new(session.clone(), self.deadline)?.keep_for(&rule.id, is_global)?;
        self.find(id)
    }

    /// Ends it in the session and, if it is kept, in later ones.
    pub fn drop(&self, id: &str) -> Result<Listed> {
        let rule = self.find(id)?;
        if let Some(session) = self.session.filter(|_| rule.id.starts_with('R')) {
            NoteCommands::new(session.clone(), self.deadline)?.drop(&rule.id)?;
        }
        if let Some(memory) = rule.memory.as_ref().filter(|id| self.memory().is_active(id)) {
            self.memory().archive(memory, None)?;
        }
        Ok(rule)
    }

    /// What would become of a command that the model ran in `folder` now. Nothing is run or logged.
    pub fn try_command(&self, command: &str, folder: &Path) -> Result<Trial> {
        let (record, in_force) = self.in_force()?;
        let scene = CallLocation { project: self.say.project, folder, home: &self.env.home };
        let attempt = Attempt::new(&Intent::Command(command.to_owned()), scene);
        let config = Config::load(self.env)?;
        let mode = if config.is_on_in(self.say.project) { config.guard } else { GuardMode::Off };
        Ok(Trial::of(&guard::breaches(&in_force, &attempt, &record), &in_force, mode, self.say))
    }

    fn find(&self, id: &str) -> Result<Listed> {
        let bare = id.trim_matches(['[', ']']);
        let bare = bare.strip_prefix("R-").unwrap_or(bare);
        let is_it = |rule: &Listed| {
            let is_its_memory = |memory: &String| bare.len() >= 4 && memory.starts_with(bare);
            rule.id.eq_ignore_ascii_case(bare) || rule.memory.as_ref().is_some_and(is_its_memory)
        };
        let Some(rule) = self.list()?.into_iter().find(is_it) else {
            bail!("there is no rule {:?}; `handoff rules` lists them", text::clip(id, 60));
        };
        Ok(rule)
    }

    fn in_force(&self) -> Result<(Record, RulesInForce)> {
        let record = self.session.map(|session| sessions::read(session, self.deadline));
        let record = record.transpose()?.unwrap_or_default();
        let in_force = RulesInForce::of(&record, &held::kept(self.env, self.say.project)?);
        Ok((record, in_force))
    }

    fn sessions_here(&self) -> Vec<SessionInfo> {
        sessions::list(self.env, self.say.project, sessions::Scope::Repository)
    }

    fn memory(&self) -> MemoryCommands<'_> {
        MemoryCommands::new(self.env, self.say.project, self.say.language).approved()
    }
}
