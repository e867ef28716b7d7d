//! Decides which session `handoff save` writes its document from.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use handoff_agents::catalog;
use handoff_agents::catalog::Agents;
use handoff_base::{Environment, store};
use handoff_session::record::Record;
use handoff_session::{Ending, Session};

use crate::handover::saved::{Content, SavedState, StateFinder};
use crate::sessions::history::History;
use crate::sessions::{self, history};

pub enum Author<'a> {
    Session(Box<Session<'a>>),
    /// This session cannot be stored or changed from here.
    Unstored(Box<Record>),
    Nobody,
}

impl<'a> Author<'a> {
    /// Returns the session that a shell belongs to, or else the newest here of any agent. `latest`
    /// is the newest that our hooks saw.
    pub fn for_shell(
        env: &'a Environment,
        project: &Path,
        latest: Option<&Session<'a>>,
        deadline: Instant,
    ) -> Result<Self> {
        let finder = StateFinder { env, project, current: None, deadline };
        let history = History::new(env, project)?;
        if let Some(id) = env.session_id() {
            if let Some(session) = latest.filter(|session| !session.state.is_imported) {
                return Self::of_session(session, deadline);
            }
            let own = history.of_repository(Agents::All).into_iter().find(|it| it.id == id);
            let opened = own.and_then(|listed| finder.open_listed(&history, listed).ok());
            return opened.map_or(Ok(Self::Nobody), |saved| Self::of_state(saved, deadline));
        }
        if history::calling_agent(env).is_some() {
            return Self::at_work(&finder, &history);
        }
        let used = latest.map(|session| session.last_used());
        let later = history.of_this_worktree(None).take_while(|it| Some(it.changed) > used);
        let mut opened = later.filter_map(|listed| finder.open_listed(&history, listed).ok());
        let has_work = |saved: &SavedState<'_>| saved.record().is_some_and(|it| !it.is_empty());
        match (opened.find(|saved| Some(saved.at) > used && has_work(saved)), latest) {
            (Some(saved), _) => Self::of_state(saved, deadline),
            (None, Some(session)) => Self::of_session(session, deadline),
            (None, None) => Ok(Self::Nobody),
        }
    }

    /// A server outlives the session that started it, and is seldom told of another. Notes in the
    /// wrong session would mislead it, so in doubt there is no author.
    pub fn for_server(env: &'a Environment, project: &Path, deadline: Instant) -> Result<Self> {
        let finder = StateFinder { env, project, current: None, deadline };
        let agent = history::calling_agent(env);
        let mut open = finder.sessions();
        open.retain(|info| {
            matches!(info.ending(env), Ending::Running | Ending::Unknown)
                && agent.is_none_or(|agent| handoff_agents::named(&info.agent).agent() == agent)
        });
        let open: Vec<Session<'a>> = open.iter().filter_map(|info| info.open(env)).collect();
        let named = open.iter().find(|session| Some(session.id.as_str()) == env.session_id());
        match (agent, named, &open[..]) {
            (Some(agent), ..) if catalog::is_other(agent) => {
                Self::at_work(&finder, &History::new(env, project)?)
            }
            (_, Some(session), _) => Self::of_session(session, deadline),
            (Some(_), None, [only]) if env.is_recent(only.last_used(), history::ASKING_SECONDS) => {
                Self::of_session(only, deadline)
            }
            _ => Ok(Self::Nobody),
        }
    }

    fn at_work(finder: &StateFinder<'a, '_>, history: &History<'a>) -> Result<Self> {
        let Ok([only]) = <[_; 1]>::try_from(history.at_work()) else { return Ok(Self::Nobody) };
        let opened = finder.open_listed(history, only);
        opened.map_or(Ok(Self::Nobody), |saved| Self::of_state(saved, finder.deadline))
    }

    fn of_state(saved: SavedState<'a>, deadline: Instant) -> Result<Self> {
        match saved.content {
            _ if saved.is_from_repository() => Ok(Self::Nobody),
            Content::Session(session, _) => Self::of_session(&session, deadline),
            Content::Transcript(_, record) => Ok(Self::Unstored(record)),
            Content::Document(..) | Content::Log(..) => Ok(Self::Nobody),
        }
    }

    fn of_session(session: &Session<'a>, deadline: Instant) -> Result<Self> {
        if store::is_read_only(&session.folder) {
            return Ok(Self::Unstored(Box::new(sessions::read(session, deadline)?)));
        }
        Ok(Self::Session(Box::new(session.clone())))
    }
}
