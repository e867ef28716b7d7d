//! `handoff purge`.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_core::internal::memory::summaries;
use handoff_core::internal::search::index;
use handoff_core::internal::session::retention;
use handoff_core::{store, tr};

use crate::context::Context;

pub fn run(
    context: &Context<'_>,
    session: Option<&str>,
    is_project: bool,
    is_imported: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let sessions: Vec<_> =
        match session {
            _ if is_project => {
                context.all_sessions().iter().filter(|it| it.is_of(&context.project)).collect()
            }
            _ if is_imported => {
                context.all_sessions().iter().filter(|session| session.state.is_imported).collect()
            }
            Some(start) => vec![context.session_named(start)?],
            None => {
                vec![context.current().context(
                    "name a session, or give --project for all of this project's sessions",
                )?]
            }
        };
    // It may quote any of them.
    store::remove(&super::report::default_path(context.env))?;
    let mut removed = Vec::new();
    let ids = Vec::from_iter(sessions.iter().map(|session| session.id.as_str()));
    for session in sessions {
        summaries::remove(context.env, &session.id)?;
        removed.extend(retention::purge_session(session)?);
    }
    if is_project {
        let orphans = retention::layers_in(&context.project)?;
        orphans.iter().try_for_each(|file| store::remove(file))?;
        removed.extend(orphans);
    }
    index::after_removal(context.env, &ids)?;
    for file in removed.iter().map(|file| file.display()) {
        writeln!(out, "{}", tr!(context.language, "Removed {file}", "已删除 {file}"))?;
    }
    let closing = match removed.is_empty() {
        true => tr!(context.language, "There were no layers to remove.", "没有可删除的记录。"),
        false => tr!(
            context.language,
            "A session that goes on is recorded again from its transcript, unless you run `handoff config off --project`.",
            "仍在进行的会话会根据对话记录重新生成，除非运行 `handoff config off --project`。"
        ),
    };
    Ok(writeln!(out, "{closing}")?)
}
