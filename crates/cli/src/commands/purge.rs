//! `handoff purge` removes all that is stored of some sessions.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_agents::catalog::{Agents, Listed};
use handoff_base::config::Config;
use handoff_base::project::Repository;
use handoff_base::{store, tr, tr_error};
use handoff_core::sessions::history::History;
use handoff_core::{cleanup, first_start};
use handoff_search::index;
use handoff_session::list::{self, Location};
use handoff_session::purged::Purged;
use handoff_session::trip::Owner;
use handoff_session::{Session, layers, relocation, trip};

use crate::args::Purge;
use crate::context::Context;

const MAX_LISTED_SESSIONS: usize = 3;

#[derive(Default)]
struct Selection<'a> {
    stored: Vec<Session<'a>>,
    /// These are in their agents' histories, where the next search would read them.
    listed: Vec<Listed>,
    /// This session's folder is there, but its state is lost.
    damaged: Option<String>,
}

pub fn run(context: &Context<'_>, arguments: &Purge, out: &mut dyn Write) -> Result<()> {
    let env = context.env;
    // This comes first, so that the import adds nothing afterwards. A full disk fails it only at the end.
    let stopped = if arguments.imported { first_start::stop_import(env) } else { Ok(()) };
    let Selection { stored, mut listed, damaged } = select(context, arguments)?;
    listed.retain(|it| stored.iter().all(|session| session.id != it.id));
    // The report and the leftovers may quote any of the sessions.
    store::remove(&super::report::default_path(env))?;
    cleanup::remove_leftovers(env, &context.project)?;

    let others = Vec::from_iter(listed.iter().map(|it| it.id.as_str()).chain(damaged.as_deref()));
    let purged = stored.iter().map(|it| (it.id.as_str(), handoff_agents::transcript_length(it)));
    let purged = purged.chain(others.iter().map(|id| (*id, 0)));
    // A full disk must not keep the sessions from being removed.
    let noted = Purged::add(env, &Vec::from_iter(purged));
    let mut removed = Vec::new();
    for session in &stored {
        removed.extend(cleanup::remove_session(session)?);
    }
    others.iter().try_for_each(|id| cleanup::remove_traces(env, id))?;
    if arguments.project {
        trip::remove_those_of(env, Owner::Project(&context.project))?;
        removed.extend(layers::remove_all_in(&context.project)?);
    }
    let ids = stored.iter().map(|session| session.id.as_str()).chain(damaged.as_deref());
    index::after_removal(env, &Vec::from_iter(ids))?;
    super::tidy::after_removal(env);

    let language = context.language;
    // Past a few sessions, a list of their files would only hide what follows it.
    let listed_files = if stored.len() > MAX_LISTED_SESSIONS { &[] } else { &removed[..] };
    let files = listed_files.iter().map(|file| file.display());
    let mut lines =
        Vec::from_iter(files.map(|file| tr!(language, "Removed {file}", "已删除 {file}")));
    lines.push(match stored.len() + usize::from(damaged.is_some()) {
        0 if removed.is_empty() => {
            tr!(language, "There was nothing to remove.", "没有可删除的记录。")
        }
        count => tr!(language, "Sessions purged: {count}.", "已清除 {count} 个会话。"),
    });
    let config = Config::load(env).unwrap_or_default();
    if stored.iter().any(|it| !it.state.is_imported && config.is_on_in(&it.state.project)) {
        lines.push(tr!(
            language,
            "A session that goes on is recorded from now on, unless you run `handoff config off --project`.",
            "仍在进行的会话会从现在起继续记录，除非运行 `handoff config off --project`。"
        ));
    }
    if !listed.is_empty() || stored.iter().any(|session| session.state.is_imported) {
        lines.push(tr!(
            language,
            "Your agents' own transcripts stay. One is read again only if you name it, or run `handoff audit --import`.",
            "智能体自己的对话记录仍然保留；只有你指名，或运行 `handoff audit --import` 时才会再次读取。"
        ));
    }
    if arguments.project {
        lines.push(tr!(
            language,
            "Kept rules and memories stay: `handoff notes` lists them, and `handoff forget` deletes one. So do the handoffs in .claude/handoffs/ and the tasks in .working-memory/.",
            "长期规则和记忆仍然保留：用 `handoff notes` 查看，用 `handoff forget` 删除。.claude/handoffs/ 中的交接文档和 .working-memory/ 中的任务也保留。"
        ));
    }
    writeln!(out, "{}", lines.join("\n"))?;
    stopped?;
    noted.context(tr_error!(
        "a later search may read them again from their agents' histories",
        "以后的搜索可能会从各智能体的历史中再次读取它们"
    ))
}

fn select<'a>(context: &Context<'a>, arguments: &Purge) -> Result<Selection<'a>> {
    let history = History::new(context.env, &context.project)?;
    let mut selected = Selection::default();
    // A purge must miss nothing, so it does not go by the cache.
    let mark = relocation::folder_mark(&context.project);
    let follow =
        |session: &mut Session<'_>| session.follow_rename(&context.project, mark.as_deref());
    let scan = || -> Result<Vec<Session<'a>>> {
        let mut sessions = list::scan(context.env)?;
        sessions.iter_mut().for_each(follow);
        Ok(sessions)
    };
    if arguments.project {
        let repository = Repository::at(&context.project);
        let all = scan()?;
        let is_here = |location: Location| {
            location.is_within(context.env, &context.project) && location.was_in(&repository)
        };
        selected.stored =
            all.iter().filter(|session| is_here(session.location())).cloned().collect();
        selected.listed = history.of_repository(Agents::All);
        // A stored session that is not selected is of an earlier repository at this path.
        selected.listed.retain(|listed| {
            history.is_in_project(listed) && all.iter().all(|it| it.id != listed.id)
        });
    } else if arguments.imported {
        selected.stored = scan()?;
        selected.stored.retain(|session| session.state.is_imported);
    } else if let Some(prefix) = &arguments.session {
        match context.id_with_prefix(prefix)? {
            None => selected.listed.push(history.with_id(prefix)?),
            Some(id) => match Session::find(context.env, &id)? {
                Some(mut session) => {
                    follow(&mut session);
                    selected.stored.push(session);
                }
                None => selected.damaged = Some(id),
            },
        }
    } else {
        let advice = tr_error!(
            "name a session, or give --project for all of this project's sessions",
            "请指定一个会话，或加 --project 清除本项目的所有会话"
        );
        selected.stored.push(context.current().context(advice)?.clone());
    }
    Ok(selected)
}
