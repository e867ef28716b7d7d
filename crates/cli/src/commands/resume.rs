//! `handoff resume`.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use handoff_core::config::Config;
use handoff_core::handover::resume;
use handoff_core::handover::saved::{Saved, Search};
use handoff_core::tr;
use serde_json::{Value, json};

use super::READING_TIME;
use crate::context::Context;

pub fn run(context: &Context<'_>, name: Option<&str>, is_json: bool, out: &mut dyn Write) -> Result<()> {
    let resumed = resumed(context, name, &std::env::current_dir()?)?;
    match is_json {
        true => writeln!(out, "{resumed:#}"),
        false => writeln!(out, "{}", resumed["text"].as_str().unwrap_or_default()),
    }?;
    Ok(())
}

/// In the form of `--json`. A relative path in `name` is looked for in `folder` first.
pub fn resumed(context: &Context<'_>, name: Option<&str>, folder: &Path) -> Result<Value> {
    let (env, project) = (context.env, &context.project);
    let search =
        Search { env, project, current: env.var("CLAUDE_CODE_SESSION_ID"), deadline: Instant::now() + READING_TIME };
    let choices = match name.filter(|name| !name.trim().is_empty()) {
        Some(name) => vec![search.named(name, folder)?],
        None => search.choices()?,
    };
    let shown = project.display();
    ensure!(
        !choices.is_empty(),
        tr!(
            context.language,
            "there is nothing to resume in {shown}; give the path of a handoff document, or write one with /handoff",
            "{shown} 中没有可恢复的内容；请给出交接文档的路径，或用 /handoff 写一份"
        )
    );
    let resumed = resume::resume(&search, &Config::load(env)?, &choices[0], &choices[1..], context.current());
    let describe = |saved: &Saved<'_>| json!({ "kind": saved.kind(), "name": saved.name(project), "title": saved.title(), "timestamp": saved.at });
    Ok(json!({
        "used": describe(&choices[0]),
        "git": resumed.drift,
        "next_step": resumed.next_step,
        "others": choices[1..].iter().map(describe).collect::<Vec<_>>(),
        "text": resumed.text,
    }))
}
