//! A `MemoryOutcome` reports what a request has done to long-term memory. Its `Effect` says which change
//! that was.

use std::path::PathBuf;

use crate::Memory;
use crate::actions::Remembered;
use crate::sync::Synced;

pub struct MemoryOutcome {
    pub effect: Effect,
    /// These promoted copies were outdated, and so were taken out of the agent's sight.
    pub withdrawn: Vec<PathBuf>,
}

pub enum Effect {
    Remembered {
        saved: Box<Remembered>,
        /// This is set if the model saved it of its own accord.
        is_unasked: bool,
    },
    Edited {
        memory: Memory,
        renewals: Vec<Renewal>,
    },
    Resolved(Memory),
    Archived(Memory),
    Forgotten(Memory),
    /// This lists each memory that was put back, with whether that removed it.
    Undone(Vec<(Memory, bool)>),
    /// The agent will load this file.
    Promoted(PathBuf),
    Synced(Synced),
}

/// This says what became of a promoted copy when its memory was edited.
pub enum Renewal {
    Written(PathBuf),
    Failed { copy: PathBuf, error: anyhow::Error },
}

impl Effect {
    /// Returns the memories that were current before, and no longer are.
    pub fn closed(&self) -> &[Memory] {
        match self {
            Self::Remembered { saved, .. } => saved.superseded.as_slice(),
            Self::Resolved(memory) | Self::Archived(memory) | Self::Forgotten(memory) => {
                std::slice::from_ref(memory)
            }
            Self::Synced(synced) => &synced.closed,
            Self::Edited { .. } | Self::Undone(_) | Self::Promoted(_) => &[],
        }
    }

    /// Returns the memories whose words or status have changed.
    pub fn changed(&self) -> Vec<&Memory> {
        match self {
            Self::Remembered { saved, .. } if saved.is_new => {
                saved.superseded.iter().chain([&saved.memory]).collect()
            }
            Self::Edited { memory, .. }
            | Self::Resolved(memory)
            | Self::Archived(memory)
            | Self::Forgotten(memory) => vec![memory],
            Self::Undone(changes) => changes.iter().map(|(memory, _)| memory).collect(),
            _ => Vec::new(),
        }
    }

    /// Returns whether a memory that a task lists may have changed.
    pub fn may_concern_a_task(&self) -> bool {
        match self {
            Self::Remembered { saved, .. } => saved.superseded.is_some(),
            Self::Promoted(_) => false,
            _ => true,
        }
    }
}
