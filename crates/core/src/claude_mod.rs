//! Answers what our mod reports from inside Claude Code: the exact window, a rewind, a compaction
//! that is about to begin. The command hooks do everything else, and all of it where no mod loads.

use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_agents::claude::{self, Hook, Payload, transcript};
use handoff_agents::hook_input::{HookInput, open_session};
use handoff_base::text::visible;
use handoff_base::{Environment, Timestamp};
use handoff_session::claude_mod::{ModState, Span};
use handoff_session::gauge::Window;
use handoff_session::{Session, State};
use serde::Serialize;

use crate::compaction::save_point;
use crate::compaction::steering::{self, Brevity};
use crate::hook::{HookCall, config_if_on};
use crate::notes::news;
use crate::sessions::{self, Update};
use crate::status_line::{self, bar};
use crate::writer::Activity;
use crate::{search_hooks, writer};

/// This is under the time that `hooks/mod/binary.ts` waits for an answer.
const READ_TIMEOUT: Duration = Duration::from_secs(3);
/// The mod reports an idle session so long before the prompt cache is taken to have lapsed.
const IDLE_LEAD_SECONDS: i64 = 30;

pub struct Report {
    /// It is `None` before the first turn, when Claude Code has not settled it.
    pub window: Option<Window>,
    /// This says whether the user's settings name our status line.
    pub has_status_line: bool,
    pub is_idle: bool,
}

/// This is what the mod is to show and do after a report.
#[derive(Default, Serialize)]
pub struct View {
    bar: Option<Span>,
    /// This follows the bar.
    hint: Option<Span>,
    notice: Option<String>,
    /// The session's state is in this file, in which the hooks change the bar.
    state_file: Option<String>,
    /// If nothing has happened by this time, the mod reports that the session is idle.
    idle_at: Option<Timestamp>,
}

/// One event of the mod. Its payload has the fields of the status line's.
pub struct ModCall<'a> {
    env: &'a Environment,
    input: claude::Input<'a>,
}

impl<'a> ModCall<'a> {
    pub fn new(env: &'a Environment, payload: &'a Payload) -> Self {
        Self { env, input: claude::Input::new(env, Hook::StatusLine, payload) }
    }

    pub fn is_on(&self) -> Result<bool> {
        Ok(config_if_on(self.env, &self.input)?.is_some())
    }

    pub fn is_off_the_record(&self) -> bool {
        self.input.is_off_the_record()
    }

    /// Does for a slash command what the prompt's hook would have done, which may not run for it.
    pub fn begin_command(&self) -> Result<()> {
        let Some((config, project)) = config_if_on(self.env, &self.input)? else { return Ok(()) };
        let session = open_session(self.env, &self.input, &project)?;
        let deadline = Instant::now();
        news::begin_listening(&mut HookCall { input: &self.input, config, session, deadline });
        Ok(())
    }

    pub fn report(&self, report: &Report) -> Result<View> {
        let Some(mut call) = self.recorded()? else { return self.before_first_prompt(report) };
        call.session.change(|state| take_in(report, self.input.process(), state));
        let cache_expiry = call.session.state.transcript.as_deref().map(transcript::cache_expiry);
        let idle_at = cache_expiry.transpose()?.flatten().map(|expiry| expiry - IDLE_LEAD_SECONDS);
        // In a long turn, the model has replied since the mod was given that time.
        let is_idle = report.is_idle && idle_at.is_none_or(|time| time <= self.env.now);
        let activity = if is_idle { Activity::Idle } else { Activity::Working };
        let mut notice = None;
        if report.window.is_some() {
            notice = save_point::check_while(&mut call, activity).for_user;
        } else {
            // Opening a session is no work, so nothing is saved and no model is called for it.
            let measurement = self.input.measure(&call.session.state);
            call.session.change(|state| {
                let gauge = measurement.apply(state, call.config.threshold);
                bar::draw_for_mod(state, &gauge, &call.config, self.env);
            });
        }
        let state = &call.session.state;
        let bar = state.live_mod().and_then(|it| it.bar.clone());
        let language = call.config.language(self.env);
        Ok(View {
            hint: bar.as_ref().and(status_line::limit_hint(self.env, &self.input, language)),
            bar,
            notice: notice.map(|text| visible(&text).into_owned()),
            state_file: call.session.state_file().to_str().map(str::to_owned),
            idle_at: idle_at.filter(|_| !is_idle),
        })
    }

    /// Returns the instructions for the summary: the user's own, if any, and then ours. If the
    /// whole conversation is summarised, `last_line` is the id of its last line.
    pub fn steer(&self, is_ahead_of_time: bool, last_line: Option<&str>) -> Result<Option<String>> {
        let Some(mut call) = self.recorded()? else { return Ok(None) };
        let record = call.read_summarised_up_to(last_line)?;
        // Nobody waits for a summary that is prepared ahead of time.
        let brevity =
            if is_ahead_of_time { Brevity::Full } else { Brevity::choose(&call, &record) };
        let Some(ours) = steering::for_summary(&mut call, &record, brevity) else {
            return Ok(None);
        };
        let theirs = self.input.summary_instructions();
        Ok(Some(format!("{theirs}\n\n{ours}").trim_start().to_owned()))
    }

    /// The user has gone back to the line with this id, or else to before the first prompt.
    pub fn rewound(&self, last_kept: Option<&str>) -> Result<()> {
        let Some(mut call) = self.recorded()? else { return Ok(()) };
        let session = call.session.clone();
        let mut how = Update::until(call.deadline);
        if session.state.layers.digest().exists() {
            how = how.with_layers(&call.config);
        }
        let updated = sessions::update(&mut call.session, how, |open| {
            open.note_rewound_to(&session, last_kept, call.deadline);
            Ok(())
        })?;
        writer::after_rewind(&mut call.session, &updated.record);
        call.session.note_rule_change()?;
        search_hooks::index_session(&call);
        updated.written
    }

    /// Only a prompt or a command begins a session, so that one which was only opened leaves no files.
    fn recorded(&self) -> Result<Option<HookCall<'_>>> {
        let Some((config, _)) = config_if_on(self.env, &self.input)? else { return Ok(None) };
        let Some(session) = Session::find(self.env, self.input.session_id()?)? else {
            return Ok(None);
        };
        if !config.is_on_in(&session.state.project) {
            return Ok(None);
        }
        let deadline = Instant::now() + READ_TIMEOUT;
        Ok(Some(HookCall { input: &self.input, config, session, deadline }))
    }

    fn before_first_prompt(&self, report: &Report) -> Result<View> {
        let Some((config, project)) = config_if_on(self.env, &self.input)? else {
            return Ok(View::default());
        };
        let is_known = Session::find(self.env, self.input.session_id()?)?.is_some();
        if is_known || report.has_status_line {
            return Ok(View::default());
        }
        let mut state = State { project, ..State::default() };
        take_in(report, self.input.process(), &mut state);
        let gauge = self.input.measure(&state).apply(&mut state, config.threshold);
        let bar = bar::span(&gauge, false, config.language(self.env), self.env);
        Ok(View { bar: Some(bar), ..View::default() })
    }
}

/// `process` is Claude Code's, if no hook may have noted it yet.
fn take_in(report: &Report, process: Option<String>, state: &mut State) {
    let pid = process.unwrap_or_else(|| state.host.pid.clone());
    let before = state.claude_mod.take().unwrap_or_default();
    // Of what an earlier process reported, only the window serves until this one states its own.
    let known = if before.pid == pid { before.clone() } else { ModState::default() };
    state.claude_mod = Some(ModState {
        pid,
        window: report.window.or(before.window),
        has_status_line: report.has_status_line || known.has_status_line,
        ..known
    });
}
