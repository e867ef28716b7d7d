//! Goes on from one saved state: finds what has changed since and what to do next, and words it.

use std::path::Path;

use handoff_base::config::Config;
use handoff_base::project::Repository;
use handoff_base::store::problems;
use handoff_base::{Timestamp, git};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::worktree::Worktrees;

use super::board::BoardState;
use super::quoted::Provenance;
use super::wording::Elsewhere;
use super::{Cap, Resumed, conversation, git_changes, inherit, quoted, wording};
use crate::compaction::conversation::without_tags;
use crate::compaction::layer1;
use crate::compose::Size;
use crate::handover::saved::{Content, Document, SavedState, StateFinder, shown_record};
use crate::memories::recalled;

/// A long document leaves this much of the cap to the conversation.
const CONVERSATION_RESERVE: Size = Size { units: 3_000, lines: 0 };

pub struct StateResume<'a, 'b> {
    pub finder: &'b StateFinder<'a, 'b>,
    pub config: &'b Config,
    pub saved: &'b SavedState<'a>,
    /// These are offered as other choices.
    pub others: &'b [SavedState<'a>],
    pub board: &'b BoardState,
    /// The budget limits all but the conversation, and the cap limits the whole text.
    pub budget: Size,
    pub cap: Cap,
    /// The reader also gets a new session's brief, so its blockers and decisions are not repeated.
    pub has_brief: bool,
}

struct NextStep {
    text: Option<String>,
    /// A model is given this form, which is quoted if anyone may have written the step.
    shown: Option<String>,
    /// The record that is taken over has the step anyway.
    is_in_record: bool,
}

impl StateResume<'_, '_> {
    /// Returns the text, the changes in git and the next step. If the request comes from a session,
    /// `current`, that session also takes over the state's rules and decisions.
    pub fn run(&self, current: Option<&Session<'_>>) -> Resumed {
        let Self { finder, config, saved, board, .. } = *self;
        let StateFinder { env, project, deadline, .. } = *finder;
        let language = config.language(env);
        let there = saved.project().filter(|there| Path::new(there) != project);
        // Another machine's paths mean something here only from its project on.
        let missing_project = there.map(Path::new).filter(|there| !there.exists());
        let describer = Describer { language, project: missing_project.unwrap_or(project) };
        let mut record = match &saved.content {
            Content::Document(_, Some(author)) => {
                problems::or_log(env, shown_record(author, deadline))
            }
            _ => saved.record().cloned(),
        };
        let is_from_repository = saved.is_from_repository();
        let step = self.next_step(record.as_ref(), is_from_repository, describer);

        let (branch, commit) = saved.branch_and_commit();
        let has_commit = commit.is_some();
        let mut git = git_changes::since(saved.at, branch, commit, project);
        let knows_commit = has_commit && git.as_ref().is_some_and(|it| it.missing_commit.is_none());
        let elsewhere =
            there.map(|there| (self.relation_to(Path::new(there), knows_commit), there));
        // This repository's commits say nothing of another project's work.
        if matches!(elsewhere, Some((Elsewhere::OtherProject, _))) && missing_project.is_none() {
            git = None;
        }

        let mut head = wording::opening(finder, saved, elsewhere, language);
        head.extend(wording::status(
            board,
            git.as_ref(),
            step.text.as_deref(),
            step.shown.as_deref(),
            language,
        ));
        head.extend(wording::other_choices(finder, self.others, language));
        if let (Some(record), Some(there)) = (&mut record, saved.project()) {
            record.leave_out_gone(Path::new(there));
        }
        let text = self.text(&head.join("\n"), record.as_ref(), is_from_repository, describer);

        // As a note, "go on with the last request" would outlive that request.
        let inherited_step = if step.is_in_record { None } else { step.shown };
        if config.is_on_in(project) {
            let taken =
                inherit::take_over(saved, inherited_step.as_deref(), config, current, deadline);
            problems::or_log(env, taken);
        }
        Resumed { text, git, next_step: step.text, inherited_step, ..Resumed::default() }
    }

    /// `record` is the state's own, or that of the session that wrote the document.
    fn next_step(
        &self,
        record: Option<&Record>,
        is_from_repository: bool,
        describer: Describer<'_>,
    ) -> NextStep {
        let (own, document_time) = match &self.saved.content {
            Content::Document(document, _) => (
                document.next_step().or_else(|| describer.request_step(record?)),
                Some(self.saved.at),
            ),
            _ => (
                record.and_then(|it| {
                    describer.cut_off(it).or_else(|| describer.steps_ahead(it).into_iter().next())
                }),
                None,
            ),
        };
        let text = choose_next_step(own.clone(), document_time, self.board);
        let shown = match &text {
            Some(step) if is_from_repository && text == own => {
                Some(quoted::step(step, describer.language))
            }
            Some(step) if text == self.board.next_step => {
                Some(quoted::board_step(step, describer.language))
            }
            _ => text.clone(),
        };
        let is_in_record = match (&self.saved.content, record, &text) {
            (Content::Document(..), Some(record), Some(step)) => {
                describer.steps_ahead(record).contains(step)
            }
            _ => self.saved.host().is_some() && !is_from_repository && text == own,
        };
        NextStep { text, shown, is_in_record }
    }

    /// `knows_commit` says that the saved commit is here, as it is only in the same repository.
    fn relation_to(&self, there: &Path, knows_commit: bool) -> Elsewhere {
        let StateFinder { env, project, .. } = *self.finder;
        let worktrees = Worktrees::around(env, project);
        if worktrees.of(there).is_some_and(|it| Some(it) != worktrees.of(project)) {
            return Elsewhere::OtherWorktree;
        }
        let identity = self.saved.session().and_then(|session| session.state.repository.as_ref());
        let is_same_repository = knows_commit
            || identity.is_some_and(|identity| Repository::at(project).is(identity))
            || git::top_level(there).is_some_and(|top| Some(top) == git::top_level(project));
        if is_same_repository { Elsewhere::SameRepository } else { Elsewhere::OtherProject }
    }

    /// Returns `head` and the state's content, followed by its conversation if there is room.
    fn text(
        &self,
        head: &str,
        record: Option<&Record>,
        is_from_repository: bool,
        describer: Describer<'_>,
    ) -> String {
        let room = self.budget.minus(Size::of(head));
        // A session whose record cannot be read has no layers to point to.
        let session = record.and(self.saved.session());
        let layers = session.map(|session| &session.state.layers);
        let write = |has_conversation: bool| {
            let body = match (&self.saved.content, record) {
                (Content::Document(document, author), _) => {
                    let provenance = match author {
                        Some(_) => Provenance::OurSession,
                        None if is_from_repository => Provenance::Repository,
                        None => Provenance::Unknown,
                    };
                    let link = String::from_iter(
                        layers.map(|it| wording::whole_record(it, describer.language)),
                    );
                    let mut room = room.minus(Size::of(&link));
                    if has_conversation
                        && self.cap.units < self.budget.units + CONVERSATION_RESERVE.units
                    {
                        room = room.minus(CONVERSATION_RESERVE);
                    }
                    self.quote(document, provenance, room) + &link
                }
                (_, Some(record)) if is_from_repository => quoted::log(record, describer, room),
                (_, Some(record)) => {
                    layer1::handed_over(record, layers, describer, room, has_conversation)
                }
                (_, None) => String::new(),
            };
            format!("{head}\n{body}").trim_end().to_owned()
        };
        if !is_from_repository && let Some(record) = record {
            let text = without_tags(&write(true));
            let mut room = self.cap.after(&text);
            room.bytes = room.bytes.min(self.config.carry.max_bytes());
            let conversation = conversation::within(record, session, describer, room);
            if !conversation.is_empty() {
                return format!("{text}\n\n{conversation}");
            }
        }
        write(false)
    }

    /// Quotes a document without what the reader is told anyway.
    fn quote(&self, document: &Document, provenance: Provenance, room: Size) -> String {
        let StateFinder { env, project, .. } = *self.finder;
        let language = self.config.language(env);
        let memories = recalled::memories(env, project, language).unwrap_or_default();
        let mut shown = Vec::new();
        if self.has_brief {
            shown.extend(memories.blockers.iter().chain(&memories.decisions).map(|it| &*it.line));
        }
        shown.push(&self.board.text);
        let sections =
            quoted::without_repeats(document.sections(), &shown.join("\n"), &memories.closed);
        quoted::document(&sections, provenance, language, room).trim_end().to_owned()
    }
}

/// The board's step comes first, unless work has gone on since or a later document names another.
fn choose_next_step(
    of_state: Option<String>,
    document_time: Option<Timestamp>,
    board: &BoardState,
) -> Option<String> {
    let of_board = board.next_step.clone();
    let is_board_current = board.current_as_of.is_some_and(|saved| document_time <= Some(saved));
    if is_board_current { of_board.or(of_state) } else { of_state.or(of_board) }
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
            let board =
                BoardState { next_step: Some("board".into()), current_as_of, ..Default::default() };
            let step = choose_next_step(of_state.map(str::to_owned), document_time, &board);
            assert_eq!(step.as_deref(), Some(chosen), "{document_time:?} {current_as_of:?}");
        }
    }
}
