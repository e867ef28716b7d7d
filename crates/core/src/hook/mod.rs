//! Handles each event: decode, decide, commit, reply. The host decodes the event and words the
//! reply, so the rest is the same for any agent.

mod activity;
mod own_layers;
pub mod queued_commands;
mod start;
mod upkeep;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
pub use handoff_agents::claude::Hook;
use handoff_agents::claude::{Payload, Reply};
use handoff_agents::hook_input::{HookEvent, HookInput, Response, open_session};
use handoff_agents::model;
use handoff_agents::{claude, codex};
use handoff_base::Environment;
use handoff_base::config::{Config, LayersPlace};
use handoff_base::project::spelling;
use handoff_base::store::problems;
use handoff_rules::check::Intent;
use handoff_session::Session;
use handoff_session::describe::Describer;

use crate::compaction::{hooks as compaction, restore};
use crate::guard::hooks::Intended;
use crate::rules::import;
use crate::{first_start, guard, status_line};

/// Only a compaction is worth a wait. The rest of a long transcript is read at the next event.
const COMPACTION_READ_TIMEOUT: Duration = Duration::from_secs(7);
const READ_TIMEOUT: Duration = Duration::from_secs(1);
/// Claude Code cancels SessionEnd hooks after about 1.5 seconds.
const EXIT_READ_TIMEOUT: Duration = Duration::from_millis(500);

/// This is one call of a hook, in a session that is recorded.
pub(crate) struct HookCall<'a> {
    pub input: &'a dyn HookInput,
    pub config: Config,
    pub session: Session<'a>,
    /// At this time the hook stops reading the transcript, and answers with what there is.
    pub deadline: Instant,
}

impl HookCall<'_> {
    pub(crate) fn describer(&self) -> Describer<'_> {
        let language = self.config.language(self.session.env);
        Describer { language, project: &self.session.state.project }
    }
}

/// Answers one of Claude Code's payloads.
pub fn run_for_claude(env: &Environment, hook: Hook, payload: &Payload) -> Result<Reply> {
    let project = payload.project(env).unwrap_or_default();
    let env = &env.clone().denying(project, claude::permissions::denied_reads);
    let input = claude::Input::new(env, hook, payload);
    Ok(input.reply(respond(env, &input)?))
}

/// Answers one of Codex's payloads.
pub fn run_for_codex(env: &Environment, payload: &Payload, is_uncapped: bool) -> Result<Reply> {
    let input = codex::Input::new(env, payload, is_uncapped);
    Ok(input.reply(respond(env, &input)?))
}

/// Returns the settings and the project, unless we are turned off there.
pub(crate) fn config_if_on(
    env: &Environment,
    input: &dyn HookInput,
) -> Result<Option<(Config, PathBuf)>> {
    let config = Config::load(env)?;
    let stated = input.project()?;
    let project = spelling::real(&stated);
    // The stated path may lead through a folder that is off, by a link out of it.
    let is_on = config.is_on_in(&stated) && !env.flag(model::MARK) && !input.is_off_the_record();
    if !is_on || enters_off_project(env, input, &config, &project)? {
        return Ok(None);
    }
    Ok(Some((config, project)))
}

/// A session that is resumed in a project which is turned off belongs to that from then on, since
/// its transcript has what is said there.
fn enters_off_project(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    project: &Path,
) -> Result<bool> {
    if config.disabled_projects.is_empty() || input.subagent().is_some() {
        return Ok(false);
    }
    let entered = input.worktree().as_deref().map(spelling::real);
    let entered = entered.filter(|folder| folder != project && !config.is_on_in(folder));
    let Some(folder) = entered else { return Ok(false) };
    if let Some(mut session) = Session::find(env, input.session_id()?)? {
        session.change(|state| state.project.clone_from(&folder));
    }
    Ok(true)
}

fn respond(env: &Environment, input: &dyn HookInput) -> Result<Response> {
    let started = Instant::now();
    let Some((config, project)) = config_if_on(env, input)? else { return Ok(Response::default()) };
    let Some(event) = input.event()? else { return Ok(Response::default()) };
    let deadline = started + read_timeout(&event);
    let call = || -> Result<HookCall<'_>> {
        let mut session = open_session(env, input, &project)?;
        if config.layers == LayersPlace::Home {
            problems::or_log(env, session.move_layers_home());
        }
        Ok(HookCall { input, config: config.clone(), session, deadline })
    };
    let judge = |intent: &Intent, folder: &Path, was_prolonged| {
        let intended = Intended { intent, project: &project, folder, was_prolonged };
        guard::hooks::judge(env, input, &config, &intended, call)
    };
    let with_first_start = |response: Response| {
        let told = first_start::at_start(env, input, &config, &project);
        response.and(problems::or_log(env, told).unwrap_or_default())
    };
    match event {
        HookEvent::StatusWanted => Ok(status_line::respond(env, input, &config, &project)),
        HookEvent::SessionBegan { follows_clear } => {
            let response = start::respond(env, input, &config, &project, follows_clear, deadline);
            let offer = problems::or_log(env, import::offer(env, input, &config, &project));
            let response = response.map(|response| response.and(offer.unwrap_or_default()));
            upkeep::run(env, input, &config, &project);
            response.map(with_first_start)
        }
        HookEvent::SessionReopened => Ok(with_first_start(Response::default())),
        HookEvent::SessionForked => start::forked(&mut call()?),
        HookEvent::PromptSubmitted(prompt) => activity::prompt_submitted(&mut call()?, prompt),
        HookEvent::CallIntended { intent, folder } => {
            Ok(judge(&intent, folder.as_deref().unwrap_or(&project), false))
        }
        HookEvent::LayersWanted(files) => own_layers::approve(env, input, &files, deadline),
        HookEvent::SubagentBegan => guard::hooks::brief_subagent(&call()?),
        HookEvent::CallEnded(tool_calls) => activity::call_ended(&mut call()?, tool_calls),
        HookEvent::TurnEnded { reply, was_prolonged } => {
            let ended = activity::turn_ended(&mut call()?, reply.as_deref());
            let reply = reply.filter(|_| input.subagent().is_none());
            let judged = reply.map(|it| judge(&Intent::EndTurn(it), &project, was_prolonged));
            match judged.filter(|judged| *judged != Response::default()) {
                Some(judged) => Ok(problems::or_log(env, ended).unwrap_or_default().and(judged)),
                None => ended,
            }
        }
        // A session in which nothing was asked leaves no files.
        HookEvent::SessionEnded if Session::find(env, input.session_id()?)?.is_none() => {
            Ok(Response::default())
        }
        HookEvent::SessionEnded => activity::session_ended(&mut call()?),
        HookEvent::CompactionBegan { is_manual } => compaction::begin(&mut call()?, is_manual),
        HookEvent::SummaryWritten { text, has_form } => {
            compaction::summary_written(&mut call()?, text, has_form)
        }
        HookEvent::ContextReplaced { place } => restore::after_replacement(&mut call()?, place),
        HookEvent::CompactionEnded(summary) => compaction::finish(&mut call()?, summary),
        HookEvent::CompactedAlone => compaction::compacted_alone(&mut call()?),
        HookEvent::SessionResumed => restore::if_owed(&mut call()?).map(with_first_start),
    }
}

fn read_timeout(event: &HookEvent) -> Duration {
    match event {
        HookEvent::CompactionBegan { .. } | HookEvent::CompactedAlone => COMPACTION_READ_TIMEOUT,
        HookEvent::SessionEnded => EXIT_READ_TIMEOUT,
        _ => READ_TIMEOUT,
    }
}
