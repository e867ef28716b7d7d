//! Goes on from one saved state: finds what has changed since and what to do next, and words it.

use std::path::Path;

use handoff_base::config::Config;
use handoff_base::git;
use handoff_base::project::{Repository, spelling};
use handoff_base::store::problems;
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::worktree::Worktrees;

use super::board::BoardState;
use super::next_step::NextStep;
use super::quoted::Provenance;
use super::wording::Elsewhere;
use super::{OutputLimit, Resumed, conversation, git_changes, inherit, quoted, wording};
use crate::compaction::conversation::without_tags;
use crate::compaction::layer1;
use crate::compose::Size;
use crate::handover::saved::{Content, Document, SavedState, StateFinder, shown_record};
use crate::memories::briefing;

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
    pub cap: OutputLimit,
    /// The reader also gets a new session's brief, so its blockers and decisions are not repeated.
    pub has_brief: bool,
}

impl StateResume<'_, '_> {
    /// Returns the text, the changes in git and the next step. If the request comes from a session,
    /// `current`, that session also takes over the state's rules and decisions.
    pub fn run(&self, current: Option<&Session<'_>>) -> Resumed {
        let Self { finder, config, saved, board, .. } = *self;
        let StateFinder { env, project, deadline, .. } = *finder;
        let language = config.language(env);
        let there = saved.project().filter(|there| !spelling::is_same(Path::new(there), project));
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
        let step = NextStep::of_state(saved, record.as_ref(), is_from_repository, board, describer);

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
        head.extend(wording::status(board, git.as_ref(), &step, language));
        head.extend(wording::other_choices(finder, self.others, language));
        if let (Some(record), Some(there)) = (&mut record, saved.project()) {
            record.leave_out_gone(Path::new(there));
        }
        let text = self.text(&head.join("\n"), record.as_ref(), is_from_repository, describer);

        if config.is_on_in(project) {
            let taken =
                inherit::take_over(saved, step.inherited.as_deref(), config, current, deadline);
            problems::or_log(env, taken);
        }
        Resumed::new(text, git, step)
    }

    /// `knows_commit` says that the saved commit is here, as it is only in the same repository.
    fn relation_to(&self, there: &Path, knows_commit: bool) -> Elsewhere {
        let StateFinder { env, project, .. } = *self.finder;
        let there = &spelling::real(there);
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
        let language = describer.language;
        let is_cap_tight = self.cap.units < self.budget.units + CONVERSATION_RESERVE.units;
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
                    let link =
                        layers.map_or(String::new(), |it| wording::whole_record(it, language));
                    let mut room = room.minus(Size::of(&link));
                    if has_conversation && is_cap_tight {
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
        let memories = briefing::memories(env, project, language).unwrap_or_default();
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
