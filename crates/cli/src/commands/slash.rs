//! The slash commands. Claude Code runs this as its UserPromptExpansion hook, so their arguments meet no shell.

use std::time::Instant;

use anyhow::{Context as _, Result};
use clap::Parser;
use handoff_agents::claude::{Hook, Input, Payload, Reply};
use handoff_agents::hook_input::open_session;
use handoff_base::config::Config;
use handoff_base::text::strip_ansi;
use handoff_base::{Environment, tr};
use handoff_core::handover::document;
use handoff_core::handover::document::DocumentRequest;
use handoff_core::memories;
use handoff_session::Session;

use super::{READING_TIME, resume};
use crate::args::{Args, Command, DEFAULT_HITS, MemoryCommand, Remember, Resume, Search};
use crate::context::Context;

/// A failure is shown to the user, since the model could only guess at what the command should have done.
pub fn reply(env: &Environment, payload: &Payload) -> Result<Reply> {
    let name = payload.command_name.as_deref().context("the hook's input names no command")?;
    // Older releases of Claude Code give hooks the session's id only in the payload.
    let env = &env.clone().with_session(payload.session()?);
    let arguments = payload.command_args.as_deref().unwrap_or_default().trim();
    let reply = match name.strip_prefix("auto-handoff:").unwrap_or_default() {
        "handoff" => hand_off(env, payload, arguments),
        "handoff-resume" => take_up(env, payload, arguments),
        "handoff-status" => answer(env, "status", arguments),
        "handoff-notes" => review_notes(env, arguments),
        "handoff-rules" => review_rules(env, arguments),
        "handoff-board" => answer(env, "board", arguments),
        "handoff-config" => answer(env, "config", arguments),
        "handoff-mode" => answer(env, "mode", arguments),
        "handoff-setup" => answer(env, "setup", arguments),
        "remember" => tell(
            env,
            Command::Memory(MemoryCommand::Remember(Remember {
                text: vec![arguments.to_owned()],
                tag: memories::tags_of_typed(arguments),
                ..Remember::default()
            })),
        ),
        "recall" => tell(
            env,
            Command::Search(Search {
                query: vec![arguments.strip_prefix("--all ").unwrap_or(arguments).to_owned()],
                all: arguments.starts_with("--all "),
                limit: DEFAULT_HITS,
                ..Search::default()
            }),
        ),
        _ => Ok(Reply::Nothing),
    };
    Ok(reply.unwrap_or_else(|error| Reply::CommandAnswer(format!("auto-handoff: {error:#}"))))
}

fn answer(env: &Environment, subcommand: &str, arguments: &str) -> Result<Reply> {
    let words = arguments.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    answer_words(env, std::iter::once(subcommand).chain(words))
}

/// The new text of a note is taken as typed, with its quotation marks and dashes.
fn review_notes(env: &Environment, arguments: &str) -> Result<Reply> {
    let edit = arguments.strip_prefix("edit ").map(str::trim_start);
    let Some((id, text)) = edit.and_then(|rest| rest.split_once(char::is_whitespace)) else {
        return answer(env, "notes", arguments);
    };
    answer_words(env, ["notes", "edit", id, "--", without_quotes(text)].into_iter())
}

/// So is a rule, and a command to try.
fn review_rules(env: &Environment, arguments: &str) -> Result<Reply> {
    let Some((verb @ ("add" | "check"), text)) = arguments.split_once(char::is_whitespace) else {
        return answer(env, "rules", arguments);
    };
    let text = text.trim();
    // At the end of "never install with --global", the flag is part of the rule.
    let before_flag = text.strip_suffix(" --global").filter(|rest| {
        !["with", "use", "pass", "install", "config"].iter().any(|word| rest.ends_with(word))
    });
    let of_global = text.strip_prefix("--global ").or(before_flag).filter(|_| verb == "add");
    let words = ["rules", verb].into_iter().chain(of_global.map(|_| "--global"));
    answer_words(env, words.chain(["--", without_quotes(of_global.unwrap_or(text))]))
}

fn without_quotes(text: &str) -> &str {
    let inside = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|inside| !inside.contains('"')).unwrap_or(text.trim())
}

fn answer_words<'w>(env: &Environment, words: impl Iterator<Item = &'w str>) -> Result<Reply> {
    let mut printed = Vec::new();
    match Args::try_parse_from(std::iter::once("handoff").chain(words)) {
        Ok(args) => super::run(args.command, &Context::in_hook(env)?, &mut printed)?,
        Err(usage) => printed = usage.to_string().into_bytes(),
    }
    Ok(Reply::CommandAnswer(strip_ansi(String::from_utf8_lossy(&printed).trim_end()).into_owned()))
}

/// The user and the model both get what the command prints.
fn tell(env: &Environment, command: Command) -> Result<Reply> {
    let mut printed = Vec::new();
    super::run(command, &Context::in_hook(env)?, &mut printed)?;
    let printed = String::from_utf8_lossy(&printed).trim_end().to_owned();
    Ok(Reply::with_command(format!("[AUTO-HANDOFF]\n{printed}"), printed))
}

fn hand_off(env: &Environment, payload: &Payload, name: &str) -> Result<Reply> {
    let config = Config::load(env)?;
    let session = session(env, payload)?;
    let Context { project, language, .. } = Context::new(env)?;
    let request = DocumentRequest { project: &project, name, awaits_notes: true };
    let path = document::write(env, &config, session, &request, Instant::now() + READING_TIME)?;
    let text = handoff_core::handover::wording::notes_request(&path, language);
    let path = path.display();
    Ok(Reply::with_command(
        text,
        tr!(language, "[AUTO-HANDOFF] Wrote {path}", "[AUTO-HANDOFF] 已写入 {path}"),
    ))
}

fn take_up(env: &Environment, payload: &Payload, name: &str) -> Result<Reply> {
    session(env, payload)?;
    let context = Context::in_hook(env)?;
    if let Ok(number) = name.strip_prefix(['#', '＃']).unwrap_or_default().parse::<u64>() {
        let text = handoff_core::handover::wording::fetch_it_yourself(number, context.language);
        return Ok(Reply::with_command(text.clone(), text));
    }
    // A path may have spaces, so only the answer to a question is read as flags.
    let with_flags = name.contains("--").then(|| {
        Args::try_parse_from(
            ["handoff".into(), "resume".into()].into_iter().chain(shlex::split(name)?),
        )
        .ok()
    });
    let arguments = match with_flags.flatten().map(|args| args.command) {
        Some(Command::Resume(arguments)) => arguments,
        _ => Resume { name: Some(name.to_owned()), ..Resume::default() },
    };
    let resumed =
        resume::resumed(&context, &arguments, payload.cwd.as_deref().unwrap_or(&context.project))?;
    let first_line = resumed.text.lines().next().unwrap_or_default().to_owned();
    Ok(Reply::with_command(resumed.text, first_line))
}

/// The session, begun if this is its first prompt; `None` where we are turned off.
fn session<'a>(env: &'a Environment, payload: &Payload) -> Result<Option<Session<'a>>> {
    let project = payload.project(env).context("the hook's input names no project")?;
    Config::load(env)?
        .is_on_in(&project)
        .then(|| open_session(env, &Input::new(env, Hook::UserPromptSubmit, payload), &project))
        .transpose()
}
