//! This module says what a hook is told and what it answers, in terms that fit any agent. A
//! `HookInput` turns a payload into a `HookEvent`, and we answer with a `Response`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use handoff_base::config::Threshold;
use handoff_base::store::problems;
use handoff_base::{Environment, Timestamp};
use handoff_rules::check::Intent;
use handoff_session::call::ToolCall;
use handoff_session::event::Compacted;
use handoff_session::gauge::Gauge;
use handoff_session::private::Fingerprints;
use handoff_session::{Session, State, queued_commands};

use crate::Host;

/// This is one payload that an agent has sent to a hook.
pub trait HookInput {
    fn host(&self) -> &'static dyn Host;

    fn abilities(&self) -> Abilities;

    /// Returns what tells the agent's process from others. A session shares it with the one that
    /// `/clear` starts.
    fn process(&self) -> Option<String>;

    /// Returns our command line program, as a hook of this agent starts it.
    fn own_command(&self) -> Option<Command>;

    /// Returns where the session began, whichever folder its commands run in.
    fn project(&self) -> Result<PathBuf>;

    /// Returns a folder outside the project that a command in the agent's sandbox may write to.
    fn scratch(&self) -> PathBuf;

    fn session_id(&self) -> Result<&str>;

    fn transcript(&self) -> Option<&Path>;

    /// Returns the subagent that the payload is about. Subagents carry their parent's session id.
    fn subagent(&self) -> Option<&str>;

    /// Returns whether the user has told the agent to keep no history of this session.
    fn is_off_the_record(&self) -> bool;

    /// Returns whether `subagent` can be relied on during a compaction.
    fn names_compacting_subagents(&self) -> bool {
        true
    }

    /// Returns the prompts that the model has set up for later, as far as this payload shows. They
    /// are redacted.
    fn scheduled_prompts(&self) -> Vec<String> {
        Vec::new()
    }

    /// Notes a change of rules if the user has said something that no hook was called for.
    fn notice_unhooked_words(&self, _session: &mut Session<'_>) -> Result<()> {
        Ok(())
    }

    /// Returns the session that has started this one as a teammate, in a process of its own.
    fn leader(&self) -> Option<String> {
        None
    }

    /// Returns the worktree that the session is in, if this payload shows that. A `cd` does not
    /// move it.
    fn worktree(&self) -> Option<PathBuf>;

    /// Returns the fingerprints of the private text in the prompt.
    fn private_fingerprints(&self) -> Fingerprints;

    /// Returns `None` if the event is of no concern to us. It is called only where we are turned
    /// on.
    fn event(&self) -> Result<Option<HookEvent>>;

    /// Returns the id of the last line that the summary in this payload was written from, if the
    /// agent says. A summary `was_instant` if it came within moments of being asked for.
    fn last_summarised(&self, _was_instant: bool) -> Option<String> {
        None
    }

    /// Returns what the summary that is about to be written has been asked for so far.
    fn summary_instructions(&self) -> &str {
        ""
    }

    /// Returns the allowances of the user's subscription, if the payload shows them.
    fn allowances(&self) -> Vec<Allowance> {
        Vec::new()
    }

    /// Returns what the latest compaction left in the context, if the agent shows that only in its
    /// transcript.
    fn last_compaction(&self) -> Result<Option<Compacted>> {
        Ok(None)
    }

    /// Does the slow part of finding how full the context is, so that no lock is held for it.
    fn measure(&self, state: &State) -> Box<dyn Measurement + '_>;
}

/// This says what an agent does with our answers.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// It is true if the agent can ask the user about a held call.
    pub asks_user: bool,
    /// This limits the text for the model, if the agent counts bytes. Our own budgets are in UTF-16
    /// units.
    pub max_bytes: usize,
    /// It is true if the cap is lifted for this hook.
    pub takes_any_length: bool,
}

/// This says how much is used of what a subscription allows in one period.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub used_percent: f64,
    pub resets_at: Timestamp,
}

pub trait Measurement {
    /// Gives the state what was learned of the agent's window, and returns where the context
    /// stands.
    fn apply(&self, state: &mut State, threshold: Threshold) -> Gauge;
}

/// Every text in it is redacted, except in `CallIntended` and `TurnEnded`.
#[derive(Debug)]
pub enum HookEvent {
    SessionBegan {
        /// It is true if the user has just cleared the session before it, in the same process.
        follows_clear: bool,
    },
    /// The session begins with a copy of another session's conversation.
    SessionForked,
    PromptSubmitted(String),
    /// The call has not run yet. It is not redacted, since none of it is stored as it is.
    CallIntended {
        intent: Intent,
        /// The shell is in this folder.
        folder: Option<PathBuf>,
    },
    /// The call has not run yet, and only reads these files, which have the names of layers.
    LayersWanted(Vec<PathBuf>),
    /// A patch is one call for each of its files.
    CallEnded(Vec<ToolCall>),
    SubagentBegan,
    TurnEnded {
        /// It is `None` if the turn ended in an error.
        reply: Option<String>,
        /// A hook has already made the model go on in this turn.
        was_prolonged: bool,
    },
    SessionEnded,
    CompactionBegan {
        is_manual: bool,
    },
    /// A summary has been written, but not yet used. It may be a subagent's.
    SummaryWritten {
        text: Option<String>,
        /// This says whether it has the form that the agent asks of a summary.
        has_form: bool,
    },
    /// The summary is now the context, and text can be added to it. Several hooks are told this.
    ContextReplaced {
        /// This is the hook's index among them, from 0.
        place: usize,
    },
    /// It holds the summary that was really used.
    CompactionEnded(String),
    /// The agent has compacted without asking us, and takes no text yet.
    CompactedAlone,
    /// The session is resumed, and may have been compacted since it last took text.
    SessionResumed,
    /// A session goes on in a new process with its whole context, so it is owed nothing.
    SessionReopened,
    StatusWanted,
}

/// This is our answer. The host puts it in the form that its agent takes at that event.
#[derive(Debug, Default, PartialEq)]
pub struct Response {
    /// At `CompactionBegan`, this is for the model that writes the summary.
    pub for_model: Option<String>,
    pub for_user: Option<String>,
    /// This keeps a call from running yet, or a turn from ending.
    pub hold: Option<Hold>,
    /// At `LayersWanted`, this lets the call run without asking the user.
    pub is_approved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// The model is told why.
    Deny,
    /// The user decides.
    Ask,
    /// At `TurnEnded`, the model is told why, and goes on.
    GoOn,
}

impl Response {
    /// Says nothing if `text` is empty.
    pub fn tell_model(text: String) -> Self {
        Self { for_model: Some(text).filter(|text| !text.is_empty()), ..Self::default() }
    }

    pub fn tell_user(text: String) -> Self {
        Self { for_user: Some(text), ..Self::default() }
    }

    pub fn tell_both(for_model: String, for_user: String) -> Self {
        Self { for_model: Some(for_model), for_user: Some(for_user), ..Self::default() }
    }

    /// A hook answers once, so two things to say are joined.
    pub fn and(self, other: Self) -> Self {
        let join = |first: Option<String>, second: Option<String>| {
            first.into_iter().chain(second).reduce(|first, second| format!("{first}\n{second}"))
        };
        Self {
            for_model: join(self.for_model, other.for_model),
            for_user: join(self.for_user, other.for_user),
            hold: self.hold.or(other.hold),
            is_approved: self.is_approved || other.is_approved,
        }
    }
}

/// Opens the session that a hook was called for, and begins it if it is new.
pub fn open_session<'a>(
    env: &'a Environment,
    input: &dyn HookInput,
    project: &Path,
) -> Result<Session<'a>> {
    let mut session = Session::find_or_begin(env, input.session_id()?, project)?;
    let is_main_agent = input.subagent().is_none();
    let transcript = if is_main_agent { input.transcript() } else { None };
    session.follow(input.host().agent(), transcript);
    let scratch = input.scratch();
    if session.change(|state| state.scratch.replace(scratch.clone())).is_none() {
        problems::or_log(env, queued_commands::take_out_of_project(&session));
    }
    if is_main_agent && let Some(worktree) = input.worktree() {
        session.enter_worktree(&worktree);
    }
    Ok(session)
}
