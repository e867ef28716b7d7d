//! How full the context is, against the points at which we save and the host compacts.

use anyhow::Result;

use super::State;
use crate::config::Threshold;
use crate::internal::host::claude::settings::CompactionSettings;
use crate::internal::host::claude::transcript::{Usage, UsageMark};
use crate::internal::host::claude::window::Window;
use crate::internal::host::claude::{Payload, transcript};
use crate::store::problems;
use crate::{Environment, Tokens};

/// One large tool result must not carry the context from below the save point into a compaction.
const LATEST_SAVE_PERCENT: u64 = 90;
const NEAR_POINTS: u64 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauge {
    pub usage: Usage,
    pub window: Window,
    pub threshold: Threshold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Fine,
    NearSavePoint,
    Saved,
    OverThreshold,
}

/// What one event shows of the context, to be applied to the session's state.
pub struct Reading<'a> {
    env: &'a Environment,
    payload: &'a Payload,
    pub usage: Usage,
    mark: Option<(UsageMark, UsageMark)>,
    launch: CompactionSettings,
    pub settings: CompactionSettings,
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
        let launch = match env.var("CLAUDE_PID") {
            Some(pid) if pid != state.host.pid => {
                CompactionSettings::of_launch(pid, &state.project, model)
            }
            _ => state.host.launch,
        };
        let settings = CompactionSettings::load(env, &state.project, model, launch);
        Self {
            env,
            payload,
            usage,
            mark: (mark != state.usage).then_some((state.usage, mark)),
            launch,
            settings,
        }
    }

    pub fn apply(&self, state: &mut State, threshold: Threshold) -> Gauge {
        if let Some(pid) = self.env.var("CLAUDE_PID") {
            pid.clone_into(&mut state.host.pid);
            state.host.launch = self.launch;
        }
        // A compaction may have moved the mark since it was read.
        if let Some((_, moved)) = self.mark.filter(|(read, _)| *read == state.usage) {
            state.usage = moved;
        }
        state.host.note_model(self.payload.model(), self.payload.context_size());
        if !self.usage.is_estimate {
            state.host.note_usage(self.usage.tokens, self.env, self.settings);
        }
        if let Some((used, percent)) = self.payload.stated_share() {
            state.host.note_share(used, percent, self.env, self.settings);
        }
        let window = state.host.window(self.env, self.settings);
        state.window = Some(window);
        Gauge { usage: self.usage, window, threshold }
    }
}

impl Gauge {
    /// For a reader outside the hooks, who has the transcript but no payload.
    pub fn of_state(env: &Environment, state: &State, threshold: Threshold) -> Result<Self> {
        let read = state
            .transcript
            .as_ref()
            .map(|path| transcript::current_usage(path, &mut { state.usage }));
        Ok(Self {
            usage: read.transpose()?.unwrap_or(state.usage.usage),
            window: state.window(env),
            threshold,
        })
    }

    pub fn limit(&self) -> Tokens {
        self.threshold.tokens(self.window.tokens)
    }

    pub fn save_point(&self) -> Tokens {
        self.threshold
            .save_point(self.window.tokens)
            .min(self.window.compacts_at.share(LATEST_SAVE_PERCENT))
    }

    pub fn is_past_save_point(&self) -> bool {
        self.usage.tokens >= self.save_point()
    }

    pub fn percent(&self) -> u64 {
        self.usage.tokens.percent_of(self.window.tokens).min(100)
    }

    pub fn level(&self, is_saved: bool) -> Level {
        match self.usage.tokens {
            used if used > self.limit() => Level::OverThreshold,
            _ if is_saved && self.is_past_save_point() => Level::Saved,
            used if used.0 > 0
                && used >= self.save_point().minus(self.window.tokens.share(NEAR_POINTS)) =>
            {
                Level::NearSavePoint
            }
            _ => Level::Fine,
        }
    }
}
