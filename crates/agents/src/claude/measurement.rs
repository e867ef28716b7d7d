//! A `UsageReading` is what one payload shows of how full the context is, and of when Claude Code
//! will compact.

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::config::Threshold;
use handoff_base::store::problems;
use handoff_session::State;
use handoff_session::gauge::{CompactionSettings, Gauge, Usage, UsageMark};

use super::launch::Launch;
use super::window::{self, WindowRules};
use super::{Payload, compaction_settings, transcript};
use crate::hook_input::Measurement;

/// The prompt cache lasts at least this long, and no session is compacted for idleness sooner.
const IDLE_SECONDS: i64 = 240;

/// It is taken without a lock, and then applied to the session's state.
pub struct UsageReading<'a> {
    payload: &'a Payload,
    usage: Usage,
    /// This is the mark as it was read from the state.
    mark_before: UsageMark,
    /// This is the mark as the search of the transcript left it.
    mark_after: UsageMark,
    launch: CompactionSettings,
    scopes: Option<String>,
    rules: WindowRules<'a>,
    /// It is true if Claude Code is compacting of its own accord, which shows where it does so.
    is_at_compaction: bool,
}

impl<'a> UsageReading<'a> {
    pub fn take(
        env: &'a Environment,
        payload: &'a Payload,
        state: &State,
        is_at_compaction: bool,
    ) -> Self {
        let mut mark = state.usage;
        let from_transcript = || {
            let path = payload.transcript_path.as_ref().or(state.transcript.as_ref())?;
            problems::or_log(env, transcript::current_usage(path, &mut mark))
        };
        let stated = payload.used_tokens().map(|tokens| Usage { tokens, is_estimate: false });
        let usage = stated.or_else(from_transcript).unwrap_or(state.usage.usage);
        // Claude Code also compacts a session that is idle, at any size past a minimum.
        let is_at_work = || {
            let replied = state.transcript.as_ref().and_then(|it| transcript::last_reply_time(it));
            replied.is_none_or(|time| env.is_recent(time, IDLE_SECONDS))
        };
        let is_at_compaction = is_at_compaction && is_at_work();
        let model = payload.model().unwrap_or(&state.host.model);
        let (launch, scopes) = match env.var("CLAUDE_PID") {
            Some(pid) if pid != state.host.pid => {
                let launch = Launch::of(pid);
                let scopes = launch.value("--setting-sources").map(str::to_owned);
                (compaction_settings::of_launch(&launch, &state.project, model), scopes)
            }
            _ => (state.host.launch, state.host.setting_scopes.clone()),
        };
        let settings =
            compaction_settings::load(env, &state.project, model, launch, scopes.as_deref());
        Self {
            payload,
            usage,
            mark_before: state.usage,
            mark_after: mark,
            launch,
            scopes,
            rules: WindowRules { env, settings },
            is_at_compaction,
        }
    }
}

impl Measurement for UsageReading<'_> {
    fn apply(&self, state: &mut State, threshold: Threshold) -> Gauge {
        if let Some(pid) = self.rules.env.var("CLAUDE_PID") {
            pid.clone_into(&mut state.host.pid);
            state.host.launch = self.launch;
            state.host.setting_scopes.clone_from(&self.scopes);
        }
        // A compaction may have moved the mark since it was read.
        if state.usage == self.mark_before {
            state.usage = self.mark_after;
        }
        let facts = &mut state.host;
        window::note_model(facts, self.payload.model(), self.payload.context_size());
        if !self.usage.is_estimate {
            self.rules.note_usage(facts, self.usage.tokens);
        }
        if let Some((used, percent)) = self.payload.stated_share() {
            self.rules.note_share(facts, used, percent);
        }
        let inferred = self.rules.infer(facts);
        if self.is_at_compaction && !self.usage.is_estimate {
            self.rules.note_compaction(facts, self.usage.tokens);
        }
        // The status line may hear of a new window before the mod does, and is not run again for it.
        let is_outdated = |window| {
            let share = self.payload.stated_share();
            share.is_some_and(|(used, percent)| window::is_contradicted(window, used, percent))
        };
        let reported = state.live_mod().and_then(|it| it.window);
        let window = reported.filter(|&window| !is_outdated(window)).unwrap_or(inferred);
        state.window = Some(window);
        Gauge { usage: self.usage, window, threshold }
    }
}

/// Measures for a reader outside the hooks, which has the transcript but no payload.
pub fn gauge_of(env: &Environment, state: &State, threshold: Threshold) -> Result<Gauge> {
    let mut mark = state.usage;
    let usage = match &state.transcript {
        Some(path) => transcript::current_usage(path, &mut mark)?,
        None => mark.usage,
    };
    Ok(Gauge { usage, window: window::of_state(env, state), threshold })
}
