//! `handoff resume`.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use handoff_core::config::Config;
use handoff_core::internal::resume::recovery::{Recovery, Wish};
use handoff_core::internal::resume::resumption;
use handoff_core::internal::resume::resumption::Lead;
use handoff_core::internal::resume::saved::{Saved, Search};
use handoff_core::tr;
use serde_json::{Value, json};

use super::{READING_TIME, print};
use crate::args::Resume;
use crate::context::Context;

pub fn run(context: &Context<'_>, arguments: &Resume, out: &mut dyn Write) -> Result<()> {
    print(&resumed(context, arguments, &std::env::current_dir()?)?, arguments.json, out)
}

/// In the form of `--json`. A relative path is looked for in `folder` first.
pub fn resumed(context: &Context<'_>, arguments: &Resume, folder: &Path) -> Result<Value> {
    let (env, project, language) = (context.env, &context.project, context.language);
    let search =
        Search { env, project, current: env.session_id(), deadline: Instant::now() + READING_TIME };
    let (choices, recovery) = find(context, &search, arguments, folder)?;
    let (shown, notices) = (
        project.display(),
        recovery.notices.iter().map(|notice| format!("\n{notice}")).collect::<String>(),
    );
    ensure!(
        !choices.is_empty() || !recovery.text.is_empty(),
        tr!(
            language,
            "there is nothing to resume in {shown}; give the path of a handoff document, or write one with /handoff{notices}",
            "{shown} 中没有可恢复的内容；请给出交接文档的路径，或用 /handoff 写一份{notices}"
        )
    );
    let lead = Lead {
        text: &recovery.text,
        next_step: recovery.next_step.as_deref(),
        current_as_of: recovery.current_as_of,
        baseline: recovery.baseline.as_deref(),
    };
    let resumed = match choices.split_first() {
        Some((saved, others)) => resumption::resume(
            &search,
            &Config::load(env)?,
            saved,
            others,
            context.current(),
            &lead,
        ),
        None => resumption::without_saved(&search, language, &lead),
    };
    let describe = |saved: &Saved<'_>| json!({ "kind": saved.kind(), "name": saved.name(project), "title": saved.title(), "timestamp": saved.at });
    Ok(json!({
        "used": choices.first().map(describe),
        "git": resumed.drift,
        "next_step": resumed.next_step,
        "others": choices.iter().skip(1).map(describe).collect::<Vec<_>>(),
        "task": recovery.task,
        "plan": recovery.plan,
        "disagreements": recovery.disagreements,
        "notices": recovery.notices,
        "text": resumed.text,
    }))
}

/// A document or session that is named comes alone, and so does a task.
fn find<'a>(
    context: &Context<'_>,
    search: &Search<'a, '_>,
    arguments: &Resume,
    folder: &Path,
) -> Result<(Vec<Saved<'a>>, Recovery)> {
    let (tracker, name) = (
        context.tracker(),
        arguments.name.as_deref().map(str::trim).filter(|name| !name.is_empty()),
    );
    let issue = name
        .and_then(|name| name.trim_matches(['"', '\'']).strip_prefix(['#', '＃'])?.parse().ok());
    let mut wish = Wish {
        task: arguments.task.as_deref(),
        issue,
        side: arguments.side,
        is_local: arguments.local,
    };
    if let Some(name) = name.filter(|_| issue.is_none() && wish.task.is_none()) {
        match search.named(name, folder) {
            Ok(saved) if !name.contains(handoff_core::internal::board::FOLDER) => {
                return Ok((vec![saved], Recovery::default()));
            }
            Err(error) if !tracker.has_task(name) => return Err(error),
            _ => wish.task = Some(name),
        }
    }
    let choices =
        if wish.task.is_some() || issue.is_some() { Vec::new() } else { search.choices()? };
    let edited = choices.first().map(Saved::edited_files);
    match tracker.recover(&wish, edited.as_deref()) {
        // A board that cannot be read must not keep a session from being resumed.
        Err(error)
            if !choices.is_empty()
                && !error.is::<handoff_core::internal::board::Question>()
                && wish.side.is_none() =>
        {
            let text = format!("⚠️ {error:#}");
            Ok((
                choices,
                Recovery { notices: vec![format!("{error:#}")], text, ..Recovery::default() },
            ))
        }
        recovery => Ok((choices, recovery?)),
    }
}
