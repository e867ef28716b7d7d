//! What one payload shows of how full the context is, and of when Claude Code will compact.

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::config::Threshold;
use handoff_base::store::problems;
use handoff_session::State;
use handoff_session::gauge::{CompactionSettings, Gauge, Usage, UsageMark};

use super::launch::Launch;
use super::{Payload, transcript, window};
use crate::hook_input::Measurement;

/// What one event shows of the context, to be applied to the session's state.
pub struct Reading<'a> {
    env: &'a Environment,
    payload: &'a Payload,
    pub usage: Usage,
    /// The mark as it was read, and as the search of the transcript left it.
    mark_before: UsageMark,
    mark_after: UsageMark,
    launch: CompactionSettings,
    scopes: Option<String>,
    pub settings: CompactionSettings,
    /// Whether Claude Code is compacting of its own accord, which shows where it does so.
    pub(super) is_at_compaction: bool,
}

impl<'a> Reading<'a> {
    pub fn take(env: &'a Environment, payload: &'a Payload, state: &State) -> Self {
        let mut mark = state.usage;
        let from_transcript = || {
            let path = payload.transcript_path.as_ref().or(state.transcript.as_ref())?;
            problems::or_log(env, transcript::current_usage(path, &mut mark))
        };
        let stated = payload.used_tokens().map(|tokens| Usage { tokens, is_estimate: false });
        let usage = stated.or_else(from_transcript).unwrap_or(state.usage.usage);
        let model = payload.model().unwrap_or(&state.host.model);
        let (launch, scopes) = match env.var("CLAUDE_PID") {
            Some(pid) if pid != state.host.pid => (
                super::settings::compaction_of_launch(pid, &state.project, model),
                Launch::of(pid).value("--setting-sources").map(str::to_owned),
            ),
            _ => (state.host.launch, state.host.setting_scopes.clone()),
        };
        let settings =
            super::settings::load_compaction(env, &state.project, model, launch, scopes.as_deref());
        Self {
            env,
            payload,
            usage,
            mark_before: state.usage,
            mark_after: mark,
            launch,
            scopes,
            settings,
            is_at_compaction: false,
        }
    }

    pub fn apply(&self, state: &mut State, threshold: Threshold) -> Gauge {
        if let Some(pid) = self.env.var("CLAUDE_PID") {
            pid.clone_into(&mut state.host.pid);
            state.host.launch = self.launch;
            state.host.setting_scopes.clone_from(&self.scopes);
        }
        // A compaction may have moved the mark since it was read.
        if state.usage == self.mark_before {
            state.usage = self.mark_after;
        }
        crate::claude::window::note_model(
            &mut state.host,
            self.payload.model(),
            self.payload.context_size(),
        );
        if !self.usage.is_estimate {
            crate::claude::window::note_usage(
                &mut state.host,
                self.usage.tokens,
                self.env,
                self.settings,
            );
        }
        if let Some((used, percent)) = self.payload.stated_share() {
            crate::claude::window::note_share(
                &mut state.host,
                used,
                percent,
                self.env,
                self.settings,
            );
        }
        let window = crate::claude::window::infer(&state.host, self.env, self.settings);
        state.window = Some(window);
        if self.is_at_compaction && !self.usage.is_estimate {
            crate::claude::window::note_compaction(
                &mut state.host,
                self.usage.tokens,
                self.env,
                self.settings,
            );
        }
        Gauge { usage: self.usage, window, threshold }
    }
}

impl Measurement for Reading<'_> {
    fn apply(&self, state: &mut State, threshold: Threshold) -> Gauge {
        Reading::apply(self, state, threshold)
    }
}

/// For a reader outside the hooks, who has the transcript but no payload.
pub fn gauge_of(env: &Environment, state: &State, threshold: Threshold) -> Result<Gauge> {
    let mut mark = state.usage;
    let usage = match &state.transcript {
        Some(path) => transcript::current_usage(path, &mut mark)?,
        None => mark.usage,
    };
    Ok(Gauge { usage, window: window::of_state(env, state), threshold })
}
