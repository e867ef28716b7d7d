//! The rules' part in a session: at a tool call, in a subagent, and when one is typed.

use anyhow::Result;
use handoff_agents::hook_input::{Hold, HookInput, Response};
use handoff_base::config::GuardMode;
use handoff_base::store::problems;
use handoff_base::text::phrase;
use handoff_base::{Environment, text};
use handoff_rules::check;
use handoff_rules::check::{CallLocation, Intent};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::stops::StopOutcome;

use crate::guard::held::{self, RulesInForce, Scope};
use crate::guard::{self, Watch, dead_ends, subagent, wording};
use crate::hook::Call;
use crate::sessions;

/// A rule is offered for keeping if it has one of these.
const LASTING_WORDS: &str = "always|never|ever|from_now|going_forward|in_future|in_the_future|\
    every_time|以后|今后|往后|从现在|从今|永远|始终|一律|每次";
const OFFERED_UNITS: usize = 4_000;

/// `open` is called only if the quick look is not enough.
pub(crate) fn call_intended<'a>(
    env: &Environment,
    input: &dyn HookInput,
    intent: &Intent,
    scene: CallLocation<'_>,
    open: impl Fn() -> Result<Call<'a>>,
) -> Result<Response> {
    let watch = match Session::find(env, input.session_id()?)?
        .as_ref()
        .map(Watch::load)
        .transpose()?
        .flatten()
    {
        Some(watch) => watch,
        None => open().and_then(|call| Watch::renew(&call.session, call.deadline))?,
    };
    let Some(attempt) = watch.suspect(intent, scene) else { return Ok(Response::default()) };
    let call = open()?;
    let (record, in_force) = call.in_force()?;
    let breaches = guard::breaches(&in_force, &attempt, &record);
    // What is still unread may lift the rule.
    let breach = breaches.first().filter(|breach| !breach.is_asked_for && !record.is_incomplete);
    let Some(breach) = breach else { return Ok(Response::default()) };
    let made = (intent, input.subagent());
    let asks_user = call.config.guard == GuardMode::Ask && input.abilities().asks_user;
    let outcome = guard::decide(&call.session, &record, made, breach, asks_user)?;
    let (say, session) = (call.describer(), &call.session);
    let notice = session.without_private(wording::notice(breach, outcome, say));
    let reason = || session.without_private(wording::reason(breach, outcome, say));
    let hold = match outcome {
        StopOutcome::Stopped => Hold::Deny,
        StopOutcome::Asked => Hold::Ask,
        StopOutcome::Repeated => return Ok(Response::tell_user(notice)),
    };
    Ok(Response { hold: Some(hold), ..Response::tell_both(reason(), notice) })
}

/// For after the prompt is logged.
pub(crate) fn note_prompt(call: &Call<'_>, words: &str) {
    if check::may_be_in(words) {
        problems::or_log(call.session.env, call.session.note_rule_change());
    }
}

/// A rule that is said again keeps its first message, and so is offered once.
pub(crate) fn offer_to_keep(call: &Call<'_>, words: &str) -> Result<Response> {
    let lasts = |text: &str| phrase::matches(LASTING_WORDS, &phrase::normalize(text));
    let words = text::head(words, OFFERED_UNITS);
    if !lasts(words) || !handoff_rules::instructions(words).any(|it| lasts(&it)) {
        return Ok(Response::default());
    }
    let (record, in_force) = call.in_force()?;
    let conversation = &record.conversation;
    let new = conversation.rules.in_force().filter(|rule| {
        rule.quote.message == conversation.count() && rule.is_lasting && !rule.is_pasted()
    });
    let ids: Vec<String> =
        new.filter(|rule| lasts(&rule.quote.text)).map(|rule| rule.id()).collect();
    let unkept =
        in_force.rules.iter().filter(|it| it.scope == Scope::Session && ids.contains(&it.id));
    let offer = wording::offer(&unkept.collect::<Vec<_>>(), call.describer().language);
    Ok(offer.map(Response::tell_user).unwrap_or_default())
}

/// At a subagent's start, and after its own compaction, which drops what it was told.
pub(crate) fn brief_subagent(call: &Call<'_>) -> Result<Response> {
    let (record, in_force) = call.in_force()?;
    let repeated = dead_ends::repeated(call.session.env, &call.session.state.project);
    Ok(Response::tell_model(subagent::brief(&in_force, &record, &repeated, call.describer())))
}

impl Call<'_> {
    fn in_force(&self) -> Result<(Record, RulesInForce)> {
        let record = sessions::read(&self.session, self.deadline)?;
        let kept = held::kept(self.session.env, &self.session.state.project)?;
        let in_force = RulesInForce::of(&record, &kept);
        Ok((record, in_force))
    }

    pub(crate) fn describer(&self) -> Describer<'_> {
        let language = self.config.language(self.session.env);
        Describer { language, project: &self.session.state.project }
    }
}
