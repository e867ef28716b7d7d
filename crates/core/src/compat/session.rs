//! One session: its state, its record and its layers.

use std::path::Path;

use anyhow::Result;

pub use super::open_record::OpenRecord;
use crate::Environment;
use crate::internal::host::claude::{self, ClaudeCode, Hook, Payload};
use crate::internal::host::hook_input;
use crate::internal::session::event::EventSource;
use crate::internal::session::gauge::Window;
pub use crate::internal::session::{Compaction, Ending, Handoff, Layers, Restore, Session, State};

#[deprecated(note = "these assume that the agent is Claude Code")]
impl<'a> Session<'a> {
    /// The session that a hook was called for, begun if it is new.
    pub fn open(env: &'a Environment, payload: &Payload, project: &Path) -> Result<Self> {
        hook_input::open_session(env, &claude::Input::new(env, Hook::Stop, payload), project)
    }

    /// One that is known from its transcript alone, unless the hooks know it too.
    pub fn imported(
        env: &'a Environment,
        id: &str,
        project: &Path,
        transcript: &Path,
    ) -> Result<Self> {
        Self::of_transcript(env, ClaudeCode.agent(), id, project, transcript)
    }
}

impl State {
    /// The window as last seen, or else as inferred from here.
    #[deprecated(note = "it assumes that the agent is Claude Code")]
    pub fn window(&self, env: &Environment) -> Window {
        claude::window::of_state(env, self)
    }
}

pub mod describe {
    use super::record::Record;
    pub use crate::internal::render::describe::Describer;

    #[deprecated(note = "these take format version 1's view of a record")]
    impl Describer<'_> {
        pub fn next_steps(&self, record: &Record) -> Vec<String> {
            self.steps_ahead(&record.to_current())
        }

        pub fn gaps(&self, record: &Record) -> Vec<String> {
            self.known_gaps(&record.to_current())
        }
    }
}

pub mod gauge {
    use super::{Environment, Result, State, claude};
    use crate::config::Threshold;
    pub use crate::internal::host::claude::Reading;
    pub use crate::internal::session::gauge::{Gauge, Level};

    impl Gauge {
        #[deprecated(note = "it assumes that the agent is Claude Code")]
        pub fn of_state(env: &Environment, state: &State, threshold: Threshold) -> Result<Self> {
            claude::gauge_of(env, state, threshold)
        }
    }
}

pub mod journal {
    pub use crate::internal::session::journal::Entry;
}

pub mod layer2 {
    use super::describe::Describer;
    use super::record::Record;
    use super::{Path, Result, Session};
    use crate::Tokens;
    use crate::internal::render::layer2;
    pub use crate::internal::render::layer2::budget;

    #[deprecated(note = "saving a record seals it, so there is nothing left for this to do")]
    pub fn seal(_: &mut Record, _: &Path, _: Describer<'_>, _: Tokens) -> Result<()> {
        Ok(())
    }

    #[deprecated(note = "it takes format version 1's view of a record, which has no replies")]
    pub fn write(
        record: &Record,
        session: &Session<'_>,
        describer: Describer<'_>,
        budget: Tokens,
    ) -> Result<()> {
        layer2::write(&record.to_current(), session, describer, budget)
    }
}

pub mod record {
    pub use crate::compat::version_1::Record;
    pub use crate::internal::session::record::{
        OPEN_SUMMARIES, Recalled, Remembered, Resumed, Summary, SummarySource as Source,
    };

    pub mod commands {
        pub use crate::internal::session::record::commands::{Commands, Failure, Recipe, TestRun};
    }

    pub mod conversation {
        pub use crate::compat::version_1::Conversation;
        pub use crate::internal::session::record::conversation::Reply;
        pub use crate::internal::session::record::exchange::{Message, MessageKind as Kind};
    }

    pub mod notes {
        pub use crate::compat::version_1_notes::{Kind, Note, Notes};
    }

    pub mod work {
        pub use crate::internal::session::record::work::{ChangedFile, Plan, Work};
    }

    pub mod written {
        pub use crate::internal::session::record::written::{
            Notebook, Place, SECTIONS, Subject, WrittenNotes as Written,
        };
    }
}

pub mod replay {
    use super::record::Record;
    use super::{ClaudeCode, Path, Result};
    use crate::internal::session::replay;

    /// Also returns how many stretches of the file had a line that is no JSON.
    #[deprecated(note = "it assumes that the agent is Claude Code")]
    pub fn replay(
        path: &Path,
        mut compacted: impl FnMut(&Record),
        advanced: impl FnMut(u64),
    ) -> Result<(Record, usize)> {
        let replayed = replay::replay(
            &ClaudeCode,
            path,
            |record, _, _| compacted(&Record::of(record.clone())),
            advanced,
        )?;
        Ok((Record::of(replayed.record), replayed.damaged_blocks))
    }
}

pub mod retention {
    pub use crate::internal::session::retention::{layers_in, prune, purge_session};
}

pub mod rules {
    pub use crate::internal::session::rules::{
        EARLIER_SESSION, FollowUp as Sequel, Quote, Rule, Rules,
    };
}

pub mod writer_state {
    pub use crate::internal::session::writer_state::{Outcome, Spent, WriterRun, WriterState};
}
