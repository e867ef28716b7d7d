//! `handoff rules` lists, adds, drops, tries, imports and audits rules.

use std::io::Write;
use std::process::Command;

use anyhow::{Context as _, Result};
use handoff_base::config::{Config, GuardMode};
use handoff_base::text::{self, Language};
use handoff_base::{tr, tr_error};
use handoff_core::rules::wording::{Candidate, ListedRule};
use handoff_core::rules::{RuleCommands, notices, reader, wording};
use handoff_session::Session;

use super::{print, reading_deadline};
use crate::args::rules::{Action, Picks, Rules, Switch};
use crate::context::{Caller, Context, with_denied_reads};
use crate::style;

pub fn run(context: &Context<'_>, arguments: &Rules, out: &mut dyn Write) -> Result<()> {
    let language = context.language;
    // Files and their names may be sent to a model from here, whoever runs the command.
    let env = &with_denied_reads(context.env.clone())?;
    let is_json = arguments.json;
    let named = arguments.session.as_deref().map(|id| context.session_named(id)).transpose()?;
    let named = named.as_ref();
    let session = named.or_else(|| context.current_or_latest());
    let project = named.map_or(&context.project, |session| &session.state.project);
    let rules = RuleCommands::new(env, (project, language), session, reading_deadline());
    let kept: Vec<ListedRule> = match &arguments.action {
        None => {
            let listed = rules.list()?;
            let is_off = Config::load(env)?.guard == GuardMode::Off;
            return print(&listed, &wording::list(&listed, is_off, language), is_json, out);
        }
        Some(Action::Check { command }) => {
            let trial = rules.try_command(&command_line(command)?, &std::env::current_dir()?)?;
            return print(&trial, &trial.text, is_json, out);
        }
        Some(Action::Drop { id }) => {
            let rule = rules.drop(id)?;
            return print(&rule, &wording::dropped(&rule, language), is_json, out);
        }
        Some(action @ (Action::Off(Switch { id, number }) | Action::On(Switch { id, number }))) => {
            let rule = rules.turn(id, *number, matches!(action, Action::On(_)))?;
            return print(&rule, &rule.entry(language), is_json, out);
        }
        Some(Action::Audit { all }) => {
            let audit = rules.audit(*all)?;
            return print(&audit, &audit.text(language), is_json, out);
        }
        Some(Action::Import(picks)) => {
            return import(context, &rules, session, picks, is_json, out);
        }
        Some(Action::Add { text, global }) => vec![rules.add(&text.join(" "), *global)?],
        Some(Action::Keep { ids, global }) => {
            ids.iter().map(|id| rules.keep(id, *global)).collect::<Result<_>>()?
        }
        Some(Action::Suggest(picks)) => {
            let found = rules.suggestions()?;
            let picked = picked(&found, picks, "suggest")?;
            if picked.is_empty() {
                return print(
                    &found,
                    &wording::candidates(&found, "suggest", language),
                    is_json,
                    out,
                );
            }
            picked.iter().map(|it| rules.add(&it.text, picks.global)).collect::<Result<_>>()?
        }
    };
    // A slash command must not wait, and the session's reader writes the checks at the next prompt.
    let (kept, failure) = match context.caller {
        Caller::CommandLine => rules.with_checks(kept, &|words| announce(words, language))?,
        Caller::Hook | Caller::Program => (kept, None),
    };
    let failure = failure.map(|why| {
        tr!(
            language,
            "It holds as shown above, but no model has written more checks for it. {why}",
            "规则已按上面所示生效，只是模型还没有为它写更多检查。{why}"
        )
    });
    print(&kept, &with_line(wording::kept(&kept, language), failure), is_json, out)
}

fn import(
    context: &Context<'_>,
    rules: &RuleCommands<'_>,
    session: Option<&Session<'_>>,
    picks: &Picks,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let language = context.language;
    if context.caller == Caller::Hook && rules.import_needs_model()? {
        let session = session.with_context(|| {
            tr!(
                context.language,
                "send a prompt first, or run `handoff rules import` in a terminal",
                "请先发一条消息，或在终端运行 `handoff rules import`"
            )
        })?;
        rules.queue_import(picks.all && !picks.global)?;
        reader::start(Command::new(std::env::current_exe()?), session)?;
        return print(&[(); 0], &notices::import_has_begun(language), is_json, out);
    }
    let offers = rules.importable(&|name| announce(name, language))?;
    let numbers =
        Vec::from_iter(picked(&offers.candidates, picks, "import")?.iter().map(|it| it.number));
    let no_model = offers.no_model.as_ref().map(|why| {
        tr!(
            language,
            "{why} So only plainly worded bans are offered.",
            "{why}因此只列出措辞明确的禁令。"
        )
    });
    let kept = match picks.all || !numbers.is_empty() {
        true => rules.import(&offers, &numbers, picks.all, picks.global)?,
        false => Vec::new(),
    };
    if kept.is_empty() {
        let text = wording::candidates(&offers.candidates, "import", language);
        return print(&offers.candidates, &with_line(text, no_model), is_json, out);
    }
    print(&kept, &with_line(wording::kept(&kept, language), no_model), is_json, out)
}

/// A model takes many seconds, so the user is told what they are waiting for.
fn announce(subject: &str, language: Language) {
    let subject = text::clip(subject, 60);
    _ = writeln!(
        style::stderr(),
        "{}",
        tr!(language, "Asking a model about \"{subject}\" …", "正在请模型分析“{subject}”…")
    );
}

fn with_line(text: String, line: Option<String>) -> String {
    line.into_iter().fold(text, |text, line| format!("{text}\n{line}"))
}

/// One argument is a whole command line. Several are its words, as the shell has split them.
fn command_line(command: &[String]) -> Result<String> {
    match command {
        [whole] => Ok(whole.clone()),
        words => Ok(shlex::try_join(words.iter().map(String::as_str))?),
    }
}

fn picked<'c>(found: &'c [Candidate], picks: &Picks, verb: &str) -> Result<Vec<&'c Candidate>> {
    if picks.all {
        return Ok(found.iter().collect());
    }
    let numbered = |number: &usize| {
        let unknown = || {
            tr_error!(
                "there is no number {number}; `handoff rules {verb}` lists them",
                "没有序号 {number}；用 `handoff rules {verb}` 查看"
            )
        };
        found.iter().find(|candidate| candidate.number == *number).with_context(unknown)
    };
    picks.numbers.iter().map(numbered).collect()
}
