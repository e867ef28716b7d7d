//! `handoff rules` lists, adds, drops, tries and imports rules.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_base::config::{Config, GuardMode};
use handoff_core::rules::wording::{Candidate, ListedRule};
use handoff_core::rules::{RuleCommands, wording};

use super::{print, reading_deadline};
use crate::args::rules::{Action, Picks, Rules};
use crate::context::Context;

pub fn run(context: &Context<'_>, arguments: &Rules, out: &mut dyn Write) -> Result<()> {
    let Context { env, language, .. } = *context;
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
        Some(Action::Add { text, global }) => vec![rules.add(&text.join(" "), *global)?],
        Some(Action::Keep { ids, global }) => {
            ids.iter().map(|id| rules.keep(id, *global)).collect::<Result<_>>()?
        }
        Some(action @ (Action::Import(picks) | Action::Suggest(picks))) => {
            let (verb, found) = match action {
                Action::Import(_) => ("import", rules.importable()?),
                _ => ("suggest", rules.suggestions()?),
            };
            let picked = picked(&found, picks, verb)?;
            if picked.is_empty() {
                return print(&found, &wording::candidates(&found, verb, language), is_json, out);
            }
            picked.iter().map(|it| rules.add(&it.text, picks.global)).collect::<Result<_>>()?
        }
    };
    print(&kept, &wording::kept(&kept, language), is_json, out)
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
        let unknown = || format!("there is no number {number}; `handoff rules {verb}` lists them");
        found.iter().find(|candidate| candidate.number == *number).with_context(unknown)
    };
    picks.numbers.iter().map(numbered).collect()
}
