//! Going on from one saved state: what has changed since, what to do next, and what is inherited.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::project::Repository;
use handoff_base::store::problems;
use handoff_base::text::Language;
use handoff_base::{Timestamp, git};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::{Inheritance, Record, Resumed};
use handoff_session::worktree::Worktrees;

use super::drift::Baseline;
use super::handed_conversation::{self, Cap};
use super::saved::{Content, SavedState, StateFinder};
use super::{drift, wording};
use crate::compaction::{conversation, layer1};
use crate::compose::Size;
use crate::handover::quoted;
use crate::handover::quoted::Author;
use crate::handover::recovery::wording::quoted_step;
use crate::handover::wording::{GitChanges, Head, Origin, Outlook, Place};
use crate::memories::recalled;
use crate::sessions;
use crate::sessions::Update;

/// With no saved time to count from, the commits of so long are shown.
const RECENT_SECONDS: i64 = 7 * 86_400;

/// A long document leaves so much of the cap to the conversation.
const BESIDE_DOCUMENT: Size = Size { units: 3_000, lines: 0 };

pub struct Resumption {
    pub text: String,
    pub drift: Option<GitChanges>,
    pub next_step: Option<String>,
}

/// Where the text goes.
pub(super) struct Room {
    /// For all but the conversation.
    pub budget: Size,
    /// For the whole text.
    pub cap: Cap,
    /// Whether the reader is also given the blockers and decisions that a new session is told.
    pub is_beside_memories: bool,
}

/// What the board and the plans add.
#[derive(Default)]
pub struct BoardPart<'a> {
    /// Markdown sections.
    pub text: &'a str,
    pub next_step: Option<&'a str>,
    /// When that step was recorded, unless work has gone on since.
    pub current_as_of: Option<Timestamp>,
    /// The commit of the task's checkpoint.
    pub baseline: Option<&'a str>,
}

impl BoardPart<'_> {
    /// `step` as a model is given it. The board may have come with a clone, so its step is quoted.
    fn told(&self, step: Option<&str>, language: Language) -> Option<String> {
        let is_boards = step == self.next_step;
        step.map(|step| if is_boards { quoted_step(step, language) } else { step.to_owned() })
    }
}

/// For a project that has a task or a plan, and no session or document.
pub fn from_board_alone(
    finder: &StateFinder<'_, '_>,
    language: Language,
    board: &BoardPart<'_>,
) -> Resumption {
    let baseline = Baseline {
        at: board.current_as_of.unwrap_or(finder.env.now - RECENT_SECONDS),
        branch: None,
        commit: board.baseline.map(str::to_owned),
    };
    let drift = drift::since(baseline, finder.project);
    let told = board.told(board.next_step, language);
    let text = wording::board_alone(
        &outlook(board, drift.as_ref(), board.next_step, &told, language),
        language,
    );
    Resumption { text, drift, next_step: board.next_step.map(str::to_owned) }
}

/// For a session's start. If a session asks, that session also takes over the rules and decisions.
pub fn from_state<'a>(
    finder: &StateFinder<'a, '_>,
    config: &Config,
    saved: &SavedState<'a>,
    others: &[SavedState<'_>],
    current: Option<&Session<'_>>,
    cap: Cap,
) -> Resumption {
    let room = Room { budget: wording::BUDGET, cap, is_beside_memories: true };
    from_state_within(finder, config, saved, others, current, &BoardPart::default(), room).0
}

/// Also returns the next step as it is handed on, unless the record that is taken over has it anyway.
pub(super) fn from_state_within<'a>(
    finder: &StateFinder<'a, '_>,
    config: &Config,
    saved: &SavedState<'a>,
    others: &[SavedState<'_>],
    current: Option<&Session<'_>>,
    board: &BoardPart<'_>,
    Room { budget, cap, is_beside_memories }: Room,
) -> (Resumption, Option<String>) {
    let StateFinder { env, project, .. } = *finder;
    let other_project = project_of(saved).filter(|there| Path::new(there) != project);
    // Another machine's paths mean something here only from its project on.
    let missing_project = other_project.map(Path::new).filter(|there| !there.exists());
    let say =
        Describer { language: config.language(env), project: missing_project.unwrap_or(project) };
    let baseline = match &saved.content {
        Content::Document(document, _) => {
            Baseline { at: saved.at, branch: document.branch(), commit: document.commit() }
        }
        _ => Baseline {
            at: saved.at,
            branch: saved.record().and_then(|record| record.branch.as_deref()),
            commit: saved
                .record()
                .and_then(|it| it.git.as_ref())
                .map(|git| git.commit.clone())
                .filter(|it| !it.is_empty()),
        },
    };
    let has_commit = baseline.commit.is_some();
    let of_author = match &saved.content {
        Content::Document(_, Some(author)) => {
            let record = problems::or_log(env, sessions::read(author, finder.deadline));
            record.map(|record| (author, author.without_private_messages(record)))
        }
        _ => None,
    };
    let author_record = of_author.as_ref().map(|(_, record)| record);
    let own_step = own_step(saved, author_record, say);
    let mut drift = drift::since(baseline, project);
    let place = match other_project {
        None => Place::Here,
        Some(there) => place_of(saved, there, finder, drift.as_ref().filter(|_| has_commit)),
    };
    // This repository's commits say nothing of another project's work.
    drift.take_if(|_| matches!(place, Place::OtherProject(there) if Path::new(there).exists()));
    let is_from_repository = saved.is_from_repository();
    let foreign_step = own_step.clone().filter(|_| is_from_repository);
    let document_time = matches!(saved.content, Content::Document(..)).then_some(saved.at);
    let next_step = choose_next_step(own_step.clone(), document_time, board);
    let told = match foreign_step.filter(|step| next_step.as_ref() == Some(step)) {
        Some(step) => Some(quoted::step(&step, say.language)),
        None => board.told(next_step.as_deref(), say.language),
    };
    let head = Head {
        origin: origin(saved),
        saved_at: saved.at,
        place,
        usage_limit: saved.record().and_then(|record| record.usage_limit),
        later_session: finder.later_state_of(saved).map(|later| later.name(project)),
        outlook: outlook(board, drift.as_ref(), next_step.as_deref(), &told, say.language),
        others: others.iter().map(|other| other.view(project)).collect(),
    };
    let (record, session) = match (&saved.content, &of_author) {
        (Content::Session(session, record), _) => (Some(&**record), Some(session)),
        (_, Some((author, record))) => (Some(record), Some(*author)),
        _ => (saved.record(), None),
    };
    let mut record = record.cloned();
    if let (Some(record), Some(there)) = (&mut record, project_of(saved)) {
        record.leave_out_gone(Path::new(there));
    }
    let here = Describer { project, ..say };
    let write = |has_conversation: bool| {
        wording::with_body(&head, here, env.now, budget, |room| match (&saved.content, &record) {
            (Content::Document(document, author), _) => {
                let author = match author {
                    Some(_) => Author::OurSession,
                    None if is_from_repository => Author::Repository,
                    None => Author::Unknown,
                };
                let memories = recalled::memories(env, project, say.language).unwrap_or_default();
                let beside = memories.blockers.iter().chain(&memories.decisions);
                let beside =
                    beside.filter(|_| is_beside_memories).map(|memory| memory.line.as_str());
                let told = Vec::from_iter(beside.chain([board.text])).join("\n");
                let sections =
                    quoted::without_repeats(document.sections(), &told, &memories.closed);
                let rest = String::from_iter(
                    session.map(|it| wording::whole_record(&it.state.layers, say.language)),
                );
                let is_tight = has_conversation && cap.units < budget.units + BESIDE_DOCUMENT.units;
                let room = if is_tight { room.minus(BESIDE_DOCUMENT) } else { room };
                let document =
                    quoted::document(&sections, author, say.language, room.minus(Size::of(&rest)));
                document.trim_end().to_owned() + &rest
            }
            (_, Some(record)) if is_from_repository => quoted::log(record, say, room),
            (_, Some(record)) => {
                let layers = session.map(|session| &session.state.layers);
                layer1::handed_over(record, layers, say, room, has_conversation)
            }
            (_, None) => String::new(),
        })
    };
    let with_conversation = record.as_ref().filter(|_| !is_from_repository).and_then(|record| {
        let text = conversation::without_tags(&write(true));
        let mut room = cap.after(&text);
        room.bytes = room.bytes.min(config.carry.max_bytes());
        let conversation = handed_conversation::within(record, session, say, room);
        (!conversation.is_empty()).then(|| format!("{text}\n\n{conversation}"))
    });
    let text = with_conversation.unwrap_or_else(|| write(false));
    // As a note, "go on with the last request" would outlive that request.
    let is_of_record = match &saved.content {
        Content::Document(_, Some(_)) => author_record.is_some_and(|record| {
            next_step.as_ref().is_some_and(|step| say.steps_ahead(record).contains(step))
        }),
        _ => saved.host().is_some() && !is_from_repository && next_step == own_step,
    };
    let handed_step = told.filter(|_| !is_of_record);
    if config.is_on_in(project) {
        let taken = take_over(saved, handed_step.as_deref(), config, current, finder.deadline);
        problems::or_log(env, taken);
    }
    (Resumption { text, drift, next_step }, handed_step)
}

/// `drift` is given if the saved state names a commit, which only a checkout of its repository has.
fn place_of<'a>(
    saved: &SavedState<'_>,
    there: &'a str,
    StateFinder { env, project, .. }: &StateFinder<'_, '_>,
    drift: Option<&GitChanges>,
) -> Place<'a> {
    let worktrees = Worktrees::around(env, project);
    if worktrees.of(Path::new(there)).is_some_and(|it| Some(it) != worktrees.of(project)) {
        return Place::OtherWorktree(there);
    }
    let identity = saved.session().and_then(|session| session.state.repository.as_ref());
    let is_same_repository = drift.is_some_and(|drift| drift.missing_commit.is_none())
        || identity.is_some_and(|identity| Repository::at(project).is(identity))
        || git::top_level(Path::new(there)).is_some_and(|top| Some(top) == git::top_level(project));
    if is_same_repository { Place::SameRepository(there) } else { Place::OtherProject(there) }
}

/// `of_author` is the record of the session that wrote a document.
fn own_step(
    saved: &SavedState<'_>,
    of_author: Option<&Record>,
    say: Describer<'_>,
) -> Option<String> {
    match &saved.content {
        Content::Document(document, _) => {
            document.next_step().or_else(|| say.request_step(of_author?))
        }
        _ => {
            let record = saved.record()?;
            say.cut_off(record).or_else(|| say.steps_ahead(record).into_iter().next())
        }
    }
}

/// The board's step comes first, unless work has gone on since or a later document names another.
fn choose_next_step(
    of_state: Option<String>,
    document_time: Option<Timestamp>,
    board: &BoardPart<'_>,
) -> Option<String> {
    let of_board = board.next_step.map(str::to_owned);
    let is_board_current = board
        .current_as_of
        .is_some_and(|saved| document_time.is_none_or(|written| written <= saved));
    if is_board_current { of_board.or(of_state) } else { of_state.or(of_board) }
}

/// Text that was only injected would be gone at the new session's first compaction.
fn take_over(
    saved: &SavedState<'_>,
    next_step: Option<&str>,
    config: &Config,
    current: Option<&Session<'_>>,
    deadline: Instant,
) -> Result<()> {
    // A session that was killed or only read has no Layer 2 yet, and the text points there.
    if let Content::Session(session, _) = &saved.content
        && config.is_on_in(&session.state.project)
    {
        // What git shows now need not be its work, and a second resume must still see the drift.
        Update::until(deadline).with_layers(config).run(&mut session.clone())?;
    }
    current.map_or(Ok(()), |current| inherit(saved, next_step, current, deadline))
}

/// What a session that goes on from `saved` takes over.
pub(super) fn inheritance(
    saved: &SavedState<'_>,
    next_step: Option<&str>,
    deadline: Instant,
) -> Result<Inheritance> {
    let record_of = |session: &Session<'_>| -> Result<Record> {
        Ok(session.without_private_messages(sessions::read(session, deadline)?))
    };
    let (earlier, path) = match &saved.content {
        Content::Document(document, author) => {
            (author.as_ref().map(record_of).transpose()?, document.path.clone())
        }
        Content::Session(session, _) => (Some(record_of(session)?), session.state.layers.full()),
        Content::Transcript(listed, record) => {
            (Some(Record::clone(record)), listed.transcript.clone())
        }
        Content::Log(path, _) => (None, path.clone()),
    };
    Ok(Inheritance {
        source: Resumed { path, title: saved.title() },
        next_step: next_step.map(str::to_owned),
        earlier: earlier.filter(|_| !saved.is_from_repository()),
    })
}

fn inherit(
    saved: &SavedState<'_>,
    next_step: Option<&str>,
    current: &Session<'_>,
    deadline: Instant,
) -> Result<()> {
    let Inheritance { source, earlier, .. } = inheritance(saved, next_step, deadline)?;
    if current.state.layers.full() == source.path {
        return Ok(());
    }
    current.inherit_task(saved.task());
    let mut how = Update::until(deadline).required();
    // At a session's very start there is no transcript yet, which is no fault.
    if !current.state.transcript.as_ref().is_some_and(|transcript| transcript.exists()) {
        how = how.without_catching_up();
    }
    let inherited = sessions::update(&mut current.clone(), how, |open| {
        open.record_mut().inherit(source, next_step, earlier.as_ref());
        Ok(())
    });
    inherited.map(drop)
}

fn outlook<'a>(
    board: &BoardPart<'a>,
    git: Option<&'a GitChanges>,
    next_step: Option<&'a str>,
    told: &'a Option<String>,
    language: Language,
) -> Outlook<'a> {
    let is_other = |step: &&str| {
        next_step != Some(step)
            && next_step != Some(&handoff_memory::wording::quoted_from_board(step, language))
    };
    let other_step = board.next_step.filter(is_other);
    Outlook { board_sections: board.text, git, next_step: told.as_deref(), other_step }
}

fn origin<'a>(saved: &'a SavedState<'_>) -> Origin<'a> {
    match &saved.content {
        Content::Document(document, _) => Origin::Document(&document.path),
        Content::Log(path, _) => Origin::Log(path),
        Content::Session(session, _) => {
            let agent = handoff_agents::of(session).title();
            Origin::Session { id: &session.id, agent, ending: session.ending() }
        }
        Content::Transcript(listed, _) => Origin::Transcript {
            id: &listed.id,
            agent: listed.host.title(),
            path: &listed.transcript,
        },
    }
}

fn project_of<'a>(saved: &'a SavedState<'_>) -> Option<&'a str> {
    match &saved.content {
        Content::Document(document, _) => document.project(),
        Content::Session(session, _) => session.state.project.to_str(),
        Content::Transcript(listed, _) => listed.project.to_str().filter(|it| !it.is_empty()),
        Content::Log(..) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_step_is_the_boards_until_something_later_names_one() {
        for (of_state, document_time, current_as_of, chosen) in [
            (Some("state"), None, Some(100), "board"),
            (Some("state"), Some(100), Some(100), "board"),
            (Some("state"), Some(101), Some(100), "state"),
            (Some("state"), None, None, "state"),
            (None, Some(101), Some(100), "board"),
        ] {
            let board = BoardPart { next_step: Some("board"), current_as_of, ..Default::default() };
            let step = choose_next_step(of_state.map(str::to_owned), document_time, &board);
            assert_eq!(step.as_deref(), Some(chosen), "{document_time:?} {current_as_of:?}");
        }
    }
}
