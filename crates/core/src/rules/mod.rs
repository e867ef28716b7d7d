//! Implements `handoff rules`, which lists, adds, keeps, drops and tries rules, and turns their
//! checks off and on. The `reader` asks a model about them.

pub mod audit;
pub mod history;
pub mod import;
pub mod notices;
pub mod reader;
pub(crate) mod storing;
mod suggestions;
pub mod wording;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use handoff_base::config::{Config, GuardMode};
use handoff_base::id::{self, MIN_ID_PREFIX};
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_base::{Environment, text, tr_error};
use handoff_memory::outcome::Effect;
use handoff_memory::{KEPT_RULE, Kind};
use handoff_rules::check::{Attempt, Facts, Intent, Site};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::NOTE_UNITS;
use handoff_session::stops::StopOutcome;
use handoff_session::{Session, stops};

use self::reader::asker::Asker;
use self::storing::CheckStore;
use crate::guard::active::{self, ActiveRule, Scope};
use crate::guard::kept;
use crate::guard::past::LoggedPast;
use crate::memories::{MemoryCommands, NewMemory};
use crate::notes::NoteCommands;
use crate::rules::wording::{DryRun, ListedRule};
use crate::sessions::SessionInfo;
use crate::{guard, memories, sessions};

/// After a model has answered, a session's record gets so long again to catch up.
const READ_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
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
            tr_error!(
                "give the rule, as in `handoff rules add \"Never push to main\"`",
                "请给出规则，如 `handoff rules add \"不要推送到 main\"`"
            )
        );
        ensure!(
            text::units(&words) <= NOTE_UNITS,
            tr_error!(
                "a rule holds at most {NOTE_UNITS} characters; add it in parts",
                "一条规则最多 {NOTE_UNITS} 个字符；请分几次添加"
            )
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
            bail!(tr_error!(
                "the rule was not saved; run `handoff doctor`",
                "规则没有保存；请运行 `handoff doctor`"
            ));
        };
        self.listed(&[saved.memory.id])?.pop().with_context(|| {
            tr_error!(
                "the rule was not saved; run `handoff doctor`",
                "规则没有保存；请运行 `handoff doctor`"
            )
        })
    }

    /// Has a model write the checks that these rules lack, and waits. Returns the rules as they are
    /// then, and why a model did not answer if one was asked.
    pub fn with_checks(
        &self,
        rules: Vec<ListedRule>,
        progress: &dyn Fn(&str),
    ) -> Result<(Vec<ListedRule>, Option<String>)> {
        let mut failure = None;
        let Some(mut asker) = self.asker() else {
            let lacks_checks = rules.iter().any(|rule| rule.details.is_empty());
            return Ok((rules, lacks_checks.then(|| notices::why_no_model(None, self.language))));
        };
        let (record, active) = self.record_and_rules()?;
        let is_meant = |it: &&ActiveRule| {
            it.awaits_checks() && rules.iter().any(|rule| rule.memory == it.memory)
        };
        for rule in active.iter().filter(is_meant) {
            progress(&rule.text);
            if let Err(cause) = self.write_checks(&mut asker, rule, &record) {
                failure = Some(notices::why_no_model(Some(&cause), self.language));
                break;
            }
        }
        let memories = Vec::from_iter(rules.into_iter().filter_map(|rule| rule.memory));
        Ok((self.renewed().listed(&memories)?, failure))
    }

    /// Turns the check with this number off or on, or else all of a rule's checks.
    pub fn turn(&self, id: &str, number: Option<usize>, is_on: bool) -> Result<ListedRule> {
        Config::load(self.env)?.ensure_on_in(self.project)?;
        let rule = self.find_active(id)?;
        let id = &rule.id;
        let count = rule.checks.len();
        ensure!(
            count > 0,
            tr_error!(
                "{id} has no check; `handoff rules` lists what is checked",
                "{id} 没有检查；用 `handoff rules` 查看哪些内容会被检查"
            )
        );
        let mut stored = rule.stored.clone();
        let checks = match number {
            Some(number) => rule.checks.get(number.wrapping_sub(1)..number),
            None => Some(&rule.checks[..]),
        };
        let checks = checks.with_context(|| {
            tr_error!(
                "give the number of a check of {id}, from 1 to {count}",
                "请给出 {id} 的某项检查的序号，范围是 1 到 {count}"
            )
        })?;
        checks.iter().for_each(|active| stored.turn(&active.check, is_on));
        self.check_store().save(&rule, stored)?;
        self.find(id)
    }

    /// Makes one of the session's rules a kept one.
    pub fn keep(&self, id: &str, is_global: bool) -> Result<ListedRule> {
        let before = self.find_active(id)?;
        let id = match self.session_of(&before.id) {
            Some(session) => {
                NoteCommands::new(session.clone(), self.deadline)?
                    .keep_for(&before.id, is_global)?
                    .id
            }
            None => self.add(&before.text, is_global)?.id,
        };
        let kept = self.find_active(&id)?;
        if kept.memory != before.memory && before.stored.has_content() {
            let mut checks = before.stored.clone().moved_to(&kept.checked_words);
            if is_global {
                checks.file = None;
            }
            self.check_store().save(&kept, checks)?;
        }
        self.find(&id)
    }

    /// Ends a rule in the session and, if it is kept, in later ones.
    pub fn drop(&self, id: &str) -> Result<ListedRule> {
        let rule = self.find(id)?;
        if let Some(session) = self.session_of(&rule.id) {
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
        let site = Site::new(self.project, folder, &self.env.home, Facts::Live);
        let attempt = Attempt::new(&Intent::Command(command.to_owned()), &site);
        let past = LoggedPast::new(self.session, &site);
        let config = Config::load(self.env)?;
        let mode = if config.is_on_in(self.project) { config.guard } else { GuardMode::Off };
        let describer = Describer { language: self.language, project: self.project };
        Ok(DryRun::of(
            &guard::breaches(&rules, &attempt, &site, &past, &record),
            &rules,
            mode,
            describer,
        ))
    }

    /// Returns the session if it has stated the rule. Only such a rule has an id like `R1`.
    fn session_of(&self, id: &str) -> Option<&Session<'a>> {
        if id.starts_with('R') { self.session } else { None }
    }

    /// Returns the kept rules as they hold in a new session.
    fn kept_rules(&self) -> Result<Vec<ActiveRule>> {
        Ok(active::rules(&Record::default(), &kept::load(self.env, self.project)?, self.project))
    }

    /// Returns the rules that have these memories.
    fn listed(&self, memories: &[String]) -> Result<Vec<ListedRule>> {
        let rules = self.kept_rules()?;
        let of = |id| rules.iter().find(|rule| rule.memory.as_ref() == Some(id));
        Ok(memories.iter().filter_map(of).map(|rule| ListedRule::of(rule, self.language)).collect())
    }

    fn find(&self, id: &str) -> Result<ListedRule> {
        let id = self.find_active(id)?.id;
        self.list()?
            .into_iter()
            .find(|rule| rule.id == id)
            .with_context(|| tr_error!("the rule has just ended", "这条规则刚刚结束"))
    }

    fn find_active(&self, id: &str) -> Result<ActiveRule> {
        let bare = id.trim_matches(['[', ']']);
        let bare = bare.strip_prefix("R-").unwrap_or(bare);
        let (_, mut rules) = self.record_and_rules()?;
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
            tr_error!(
                "there is no rule {:?}; `handoff rules` lists them",
                "没有规则 {:?}；用 `handoff rules` 查看",
                text::clip(id, 60)
            )
        })
    }

    fn record_and_rules(&self) -> Result<(Record, Vec<ActiveRule>)> {
        let record = self.session.map(|session| sessions::read(session, self.deadline));
        let record = record.transpose()?.unwrap_or_default();
        let rules = active::rules(&record, &kept::load(self.env, self.project)?, self.project);
        Ok((record, rules))
    }

    /// Returns these commands with a new deadline, for use after a wait for a model.
    fn renewed(&self) -> Self {
        Self { deadline: Instant::now() + READ_TIMEOUT, ..*self }
    }

    fn asker(&self) -> Option<Asker<'a>> {
        Asker::find(self.env, self.project, self.session)
    }

    /// Returns whether a model can be asked about rules from here.
    pub fn has_model(&self) -> bool {
        self.asker().is_some()
    }

    fn check_store(&self) -> CheckStore<'a> {
        CheckStore { env: self.env, session: self.session, deadline: self.deadline, may_wait: true }
    }

    fn sessions_here(&self) -> Vec<SessionInfo> {
        sessions::list(self.env, self.project, sessions::Scope::Repository)
    }

    fn memory(&self) -> MemoryCommands<'_> {
        MemoryCommands::new(self.env, self.project, self.language).approved()
    }
}
