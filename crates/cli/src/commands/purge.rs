//! `handoff purge`.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_core::host::catalog::{self, Agents};
use handoff_core::memory::summaries;
use handoff_core::resume::history::History;
use handoff_core::search::index;
use handoff_core::session::purged::Purged;
use handoff_core::session::retention;
use handoff_core::session::trip::{self, Owner};
use handoff_core::{store, tr};

use crate::context::Context;

pub fn run(
    context: &Context<'_>,
    session: Option<&str>,
    is_project: bool,
    is_imported: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let history = History::new(context.env, &context.project)?;
    // Those that only their agents have so far, which the next search would read.
    let mut unread = Vec::new();
    let sessions: Vec<_> =
        match session {
            _ if is_project => {
                unread = history.of_repository(Agents::All);
                unread.retain(|listed| history.is_in_project(listed));
                context.all_sessions().iter().filter(|it| it.is_of(&context.project)).collect()
            }
            _ if is_imported => {
                context.all_sessions().iter().filter(|session| session.state.is_imported).collect()
            }
            Some(start) if context.all_sessions().iter().all(|it| !it.id.starts_with(start)) => {
                unread = vec![history.with_id(start)?];
                Vec::new()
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
    catalog::forget(context.env)?;
    let mut removed = Vec::new();
    let ids = Vec::from_iter(sessions.iter().map(|session| session.id.as_str()));
    let has_hooks = sessions.iter().any(|session| !session.state.is_imported);
    let has_unhooked = sessions.iter().any(|session| session.state.is_imported)
        || unread.iter().any(|listed| !ids.contains(&listed.id.as_str()));
    let in_history = sessions.iter().filter(|session| catalog::may_list(session)).map(|it| &it.id);
    let all_ids = in_history.chain(unread.iter().map(|listed| &listed.id)).map(String::as_str);
    // A full disk must not keep them from being removed.
    let noted = Purged::add(context.env, &Vec::from_iter(all_ids));
    for session in sessions {
        summaries::remove(context.env, &session.id)?;
        removed.extend(retention::purge_session(session)?);
    }
    for listed in &unread {
        trip::remove_those_of(context.env, Owner::Session(&listed.id))?;
    }
    if is_project {
        trip::remove_those_of(context.env, Owner::Project(&context.project))?;
        let orphans = retention::layers_in(&context.project)?;
        orphans.iter().try_for_each(|file| store::remove(file))?;
        removed.extend(orphans);
    }
    index::after_removal(context.env, &ids)?;
    for file in removed.iter().map(|file| file.display()) {
        writeln!(out, "{}", tr!(context.language, "Removed {file}", "已删除 {file}"))?;
    }
    noted.context("a later search may read them again from their agents' histories")?;
    let language = context.language;
    if removed.is_empty() {
        writeln!(
            out,
            "{}",
            tr!(language, "There were no layers to remove.", "没有可删除的记录。")
        )?;
    } else if has_hooks || !has_unhooked {
        let notice = tr!(
            language,
            "A session that goes on is recorded again from its transcript, unless you run `handoff config off --project`.",
            "仍在进行的会话会根据对话记录重新生成，除非运行 `handoff config off --project`。"
        );
        writeln!(out, "{notice}")?;
    }
    if has_unhooked {
        let notice = tr!(
            language,
            "A session that no hook follows stays in its agent's own history. It is read again only if you name it or import it.",
            "没有钩子跟踪的会话仍留在其代理自己的历史中；只有你指名或导入时才会再次读取。"
        );
        writeln!(out, "{notice}")?;
    }
    Ok(())
}
