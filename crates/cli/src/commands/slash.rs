//! Answers the slash commands. The mod or the UserPromptExpansion hook passes them on as JSON, so
//! their arguments meet no shell.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use handoff_agents::claude::{Hook, Input, Payload, Reply};
use handoff_agents::hook_input::open_session;
use handoff_base::config::Config;
use handoff_base::project::spelling;
use handoff_base::text::{Language, fingerprint, set_error_language, strip_ansi};
use handoff_base::{Environment, store, tr};
use handoff_core::handover::document::{self, DocumentRequest};
use handoff_core::handover::wording;
use handoff_core::memories;
use handoff_session::{Session, folder_of};
use serde::{Deserialize, Serialize};

use super::{capture, reading_deadline, resume};
use crate::args::{self, Command, DEFAULT_HITS, MemoryCommand, Remember, Resume, Search, Usage};
use crate::context::{self, Caller, Context};

/// The mod leaves a command's reply in this file of the session, for the hook that runs next.
const PREPARED_FILE: &str = "command-reply.json";

#[derive(Deserialize, Serialize)]
struct Prepared {
    /// This is a hash, since the arguments may hold a secret.
    command: u64,
    stdout: String,
}

/// Answers the UserPromptExpansion hook.
pub fn reply(env: &Environment, payload: &Payload) -> Result<Reply> {
    // Older releases of Claude Code give hooks the session's id only in the payload.
    let env = &env.clone().with_session(payload.session()?);
    let file = prepared_file(env, payload)?;
    if let Some(bytes) = store::read(&file)? {
        store::remove(&file)?;
        let prepared: Prepared = serde_json::from_slice(&bytes)?;
        if prepared.command == fingerprint_of(payload)? {
            return Ok(Reply::Plain(prepared.stdout));
        }
    }
    run(env, payload)
}

/// Only a hook can give the model a command's reply. The command has been carried out by now, so
/// the hook must not do that again.
pub(super) fn leave_for_hook(env: &Environment, payload: &Payload, reply: Reply) -> Result<()> {
    let file = prepared_file(env, payload)?;
    let is_recorded = file.parent().is_some_and(Path::exists);
    match reply.into_stdout() {
        Some(stdout) if is_recorded => {
            let prepared = Prepared { command: fingerprint_of(payload)?, stdout };
            store::replace(&file, &serde_json::to_vec(&prepared)?)
        }
        _ => Ok(()),
    }
}

fn fingerprint_of(payload: &Payload) -> Result<u64> {
    command_of(payload).map(|(name, arguments)| fingerprint(format!("{name} {arguments}")))
}

fn prepared_file(env: &Environment, payload: &Payload) -> Result<PathBuf> {
    Ok(folder_of(env, payload.session()?)?.join(PREPARED_FILE))
}

/// Returns the command's name without the plugin's, and its arguments.
pub(super) fn command_of(payload: &Payload) -> Result<(String, String)> {
    let name = payload.command_name.as_deref().context("the hook's input names no command")?;
    let arguments = payload.command_args.as_deref().unwrap_or_default().trim();
    Ok((name.strip_prefix("auto-handoff:").unwrap_or_default().to_owned(), arguments.to_owned()))
}

/// A failure is shown to the user, since the model could only guess what should have happened.
pub(super) fn run(env: &Environment, payload: &Payload) -> Result<Reply> {
    set_error_language(context::language(env));
    let (name, arguments) = command_of(payload)?;
    let arguments = arguments.as_str();
    let reply = match name.as_str() {
        "handoff" => write_handoff(env, payload, arguments),
        "handoff-resume" => resume_work(env, payload, arguments),
        "handoff-status" => answer(env, "status", arguments),
        "handoff-notes" => answer_notes(env, arguments),
        // An import goes on in the background, which needs a session to report to.
        "handoff-rules" if arguments.starts_with("import") => {
            session(env, payload).and_then(|_| answer_rules(env, arguments))
        }
        "handoff-rules" => answer_rules(env, arguments),
        "handoff-board" => answer(env, "board", arguments),
        "handoff-config" => answer(env, "config", arguments),
        "handoff-mode" => answer(env, "mode", arguments),
        "handoff-setup" => answer(env, "setup", arguments),
        "remember" => {
            let remember = Remember {
                text: vec![arguments.to_owned()],
                tag: memories::tags_of_typed(arguments),
                ..Remember::default()
            };
            tell_both(env, Command::Memory(MemoryCommand::Remember(remember)))
        }
        "recall" => {
            let query = vec![arguments.strip_prefix("--all ").unwrap_or(arguments).to_owned()];
            let all = arguments.starts_with("--all ");
            let search = Search { query, all, limit: DEFAULT_HITS, ..Search::default() };
            tell_both(env, Command::Search(search))
        }
        _ => Ok(Reply::Nothing),
    };
    Ok(reply.unwrap_or_else(|error| Reply::CommandAnswer(format!("auto-handoff: {error:#}"))))
}

fn answer(env: &Environment, subcommand: &str, arguments: &str) -> Result<Reply> {
    let words = arguments.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    answer_words(env, std::iter::once(subcommand).chain(words))
}

/// The new text of a note is taken as typed, with its quotation marks and dashes.
fn answer_notes(env: &Environment, arguments: &str) -> Result<Reply> {
    let edit = arguments.strip_prefix("edit ").map(str::trim_start);
    let Some((id, text)) = edit.and_then(|rest| rest.split_once(char::is_whitespace)) else {
        return answer(env, "notes", arguments);
    };
    answer_words(env, ["notes", "edit", id, "--", without_quotes(text)])
}

/// A new rule and a command to try are taken as typed too.
fn answer_rules(env: &Environment, arguments: &str) -> Result<Reply> {
    let Some((verb @ ("add" | "check"), text)) = arguments.split_once(char::is_whitespace) else {
        return answer(env, "rules", arguments);
    };
    let text = text.trim();
    // At the end of "never install with --global", the flag is part of the rule.
    let before_flag = text.strip_suffix(" --global").filter(|rest| {
        !["with", "use", "pass", "install", "config"].iter().any(|word| rest.ends_with(word))
    });
    if verb == "add"
        && let Some(rule) = text.strip_prefix("--global ").or(before_flag)
    {
        return answer_words(env, ["rules", verb, "--global", "--", without_quotes(rule)]);
    }
    answer_words(env, ["rules", verb, "--", without_quotes(text)])
}

fn without_quotes(text: &str) -> &str {
    let inside = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.filter(|inside| !inside.contains('"')).unwrap_or(text.trim())
}

fn answer_words<'w>(env: &Environment, words: impl IntoIterator<Item = &'w str>) -> Result<Reply> {
    printed_by(env, words).map(Reply::CommandAnswer)
}

pub(super) fn printed_by<'w>(
    env: &Environment,
    words: impl IntoIterator<Item = &'w str>,
) -> Result<String> {
    let words = Vec::from_iter(words);
    let language = context::language(env);
    set_error_language(if words.contains(&"--json") { Language::English } else { language });
    let printed = match args::parse(words.iter().copied()) {
        Ok(command) => capture(command, &Context::new(env, Caller::Hook)?)?,
        Err(error) => Usage::new(error, ["handoff"].into_iter().chain(words), language).text(),
    };
    Ok(strip_ansi(printed.trim_end()).into_owned())
}

/// The user and the model both get what the command prints.
fn tell_both(env: &Environment, command: Command) -> Result<Reply> {
    let printed = capture(command, &Context::new(env, Caller::Hook)?)?;
    Ok(Reply::with_command(format!("[AUTO-HANDOFF]\n{printed}"), printed))
}

fn write_handoff(env: &Environment, payload: &Payload, name: &str) -> Result<Reply> {
    let config = Config::load(env)?;
    let session = session(env, payload)?;
    let Context { project, language, .. } = Context::new(env, Caller::Hook)?;
    let request = DocumentRequest { project: &project, name, awaits_notes: true };
    let path = document::write(env, &config, session, &request, reading_deadline())?;
    let text = wording::notes_request(&path, language);
    let path = path.display();
    let notice = tr!(language, "[AUTO-HANDOFF] Wrote {path}", "[AUTO-HANDOFF] 已写入 {path}");
    Ok(Reply::with_command(text, notice))
}

fn resume_work(env: &Environment, payload: &Payload, name: &str) -> Result<Reply> {
    session(env, payload)?;
    let context = Context::new(env, Caller::Hook)?;
    if let Ok(number) = name.strip_prefix(['#', '＃']).unwrap_or_default().parse::<u64>() {
        let text = wording::fetch_it_yourself(number, context.language);
        return Ok(Reply::with_command(text.clone(), text));
    }
    // A path may have spaces, so only the answer to a question is read as flags.
    let arguments = if name.contains("--")
        && let Some(words) = shlex::split(&format!("resume {name}"))
        && let Ok(Command::Resume(arguments)) = args::parse(words.iter().map(String::as_str))
    {
        arguments
    } else {
        Resume { name: Some(name.to_owned()), ..Resume::default() }
    };
    let resumed =
        resume::resumed(&context, &arguments, payload.cwd.as_deref().unwrap_or(&context.project))?;
    let first_line = resumed.text.lines().next().unwrap_or_default().to_owned();
    Ok(Reply::with_command(resumed.text, first_line))
}

/// Returns the session, and begins it if this is its first prompt. Returns `None` where we are off.
fn session<'a>(env: &'a Environment, payload: &Payload) -> Result<Option<Session<'a>>> {
    let project = payload.stated_project(env).context("the hook's input names no project")?;
    if !Config::load(env)?.is_on_in(&project) {
        return Ok(None);
    }
    open_session(env, &Input::new(env, Hook::UserPromptSubmit, payload), &spelling::real(&project))
        .map(Some)
}
