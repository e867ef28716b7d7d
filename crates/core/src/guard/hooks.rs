//! Handles the guard's hooks: a tool call, the end of a turn, a subagent's start, and a prompt that
//! states a rule.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_agents::hook_input::{HookInput, Response};
use handoff_base::config::{Config, GuardMode};
use handoff_base::store::problems;
use handoff_base::text::phrase;
use handoff_base::{Environment, text};
use handoff_rules::check::{Attempt, Facts, Intent, Site};
use handoff_rules::{Rule, grammar};
use handoff_session::Session;
use handoff_session::record::Record;

use super::active::{self, ActiveRule, Scope};
use super::check_cache::CheckCache;
use super::past::LoggedPast;
use super::verdict::Case;
use super::{breaches, briefing, dead_ends, kept, wording};
use crate::hook::HookCall;
use crate::sessions;

/// A rule is offered for keeping if it has one of these.
const LASTING_WORDS: &str = "always|never|ever|from_now|going_forward|in_future|in_the_future|\
    every_time|以后|今后|往后|从现在|从今|永远|始终|一律|每次";
const MAX_SCANNED_UNITS: usize = 4_000;
/// The cached checks get this long, which leaves the hook time to say that they did not finish.
const SCREENING_TIMEOUT: Duration = Duration::from_millis(1_800);

/// This is a call that is about to be made, or a turn that is about to end.
pub(crate) struct Intended<'a> {
    pub intent: &'a Intent,
    pub project: &'a Path,
    /// The shell is in this folder.
    pub folder: &'a Path,
    pub was_prolonged: bool,
}

/// Opening the call is slow, so `open` is used only if the cached checks cannot clear the call. If
/// the guard itself fails, the call runs and the user is told.
pub(crate) fn judge<'a>(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    intended: &Intended<'_>,
    open: impl Fn() -> Result<HookCall<'a>>,
) -> Response {
    if config.guard == GuardMode::Off {
        return Response::default();
    }
    try_to_judge(env, input, config, intended, open).unwrap_or_else(|error| {
        problems::log(env, &error);
        Response::tell_user(wording::unchecked(&error, config.language(env)))
    })
}

fn try_to_judge<'a>(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    intended: &Intended<'_>,
    open: impl Fn() -> Result<HookCall<'a>>,
) -> Result<Response> {
    let Intended { intent, project, folder, was_prolonged } = *intended;
    let site = &Site::new(project, folder, &env.home, Facts::Live);
    let mut session = Session::find(env, input.session_id()?)?;
    if let Some(session) = &mut session {
        problems::or_log(env, input.notice_unhooked_words(session));
    }
    let cache = match session.as_ref().and_then(CheckCache::load) {
        Some(cache) => cache,
        None => open().and_then(|call| CheckCache::rebuild(&call.session, site, call.deadline))?,
    };
    let damaged =
        cache.faults.iter().map(|(id, fault)| wording::damaged(id, fault, config.language(env)));
    let response = damaged.map(Response::tell_user).fold(Response::default(), Response::and);
    if cache.checks.is_empty() {
        return Ok(response);
    }
    let attempt = &Attempt::new(intent, site);
    let past = &LoggedPast::new(session.as_ref(), site);
    let deadline = Instant::now() + SCREENING_TIMEOUT;
    let mut in_time = cache.checks.iter().take_while(|_| Instant::now() < deadline);
    if in_time.any(|check| check.breach(attempt, site, past).is_some()) {
        let call = &open()?;
        let (record, rules) = &call.record_and_rules()?;
        let mut broken = breaches(rules, attempt, site, past, record);
        broken.retain(|broken| !broken.is_asked_for);
        // What is still unread may lift the rule.
        ensure!(
            broken.is_empty() || !record.is_incomplete,
            "the transcript is not read to its end yet"
        );
        if !broken.is_empty() {
            return Ok(response.and(Case { call, record, intent, was_prolonged }.decide(&broken)));
        }
    }
    ensure!(!site.is_git_late(), "git did not answer in time");
    ensure!(Instant::now() < deadline, "the checks took too long");
    Ok(response)
}

/// Marks the cached checks as stale if a prompt may state a rule. The prompt must be logged first.
pub(crate) fn note_prompt(call: &HookCall<'_>, words: &str) {
    if grammar::may_have_bans(words) {
        problems::or_log(call.session.env, call.session.note_rule_change());
    }
}

/// Where no model says how long a rule lasts, the user is offered to keep it. A rule that is said
/// again keeps its first message, and so is offered once.
pub(crate) fn offer_to_keep(call: &HookCall<'_>, words: &str) -> Result<Response> {
    let lasts = |text: &str| phrase::matches(LASTING_WORDS, &phrase::normalize(text));
    let words = text::head(words, MAX_SCANNED_UNITS);
    if !lasts(words) || !handoff_rules::instructions(words).any(|it| lasts(&it)) {
        return Ok(Response::default());
    }
    let (record, mut rules) = call.record_and_rules()?;
    let conversation = &record.conversation;
    let is_new_and_lasting = |rule: &&Rule| {
        let is_new = rule.quote.message == conversation.latest_number();
        is_new && rule.is_lasting && !rule.is_pasted() && lasts(&rule.quote.text)
    };
    let ids =
        Vec::from_iter(conversation.rules.in_force().filter(is_new_and_lasting).map(Rule::id));
    rules.retain(|rule| rule.scope == Scope::Session && ids.contains(&rule.id));
    let offer = wording::offer(&rules, call.describer().language);
    Ok(offer.map(Response::tell_user).unwrap_or_default())
}

/// Runs at a subagent's start, and after its own compaction, which drops what it was told.
pub(crate) fn brief_subagent(call: &HookCall<'_>) -> Result<Response> {
    let (record, rules) = call.record_and_rules()?;
    let repeated = dead_ends::repeated(call.session.env, &call.session.state.project);
    Ok(Response::tell_model(briefing::subagent_brief(&rules, &record, &repeated, call.describer())))
}

impl HookCall<'_> {
    fn record_and_rules(&self) -> Result<(Record, Vec<ActiveRule>)> {
        let record = sessions::read(&self.session, self.deadline)?;
        let project = &self.session.state.project;
        let rules = active::rules(&record, &kept::load(self.session.env, project)?, project);
        Ok((record, rules))
    }
}
