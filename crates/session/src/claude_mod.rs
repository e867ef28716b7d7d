//! Holds what our mod inside Claude Code has reported, and what it is to do next.
//!
//! The mod reads this part of `state.json` itself, so that a hook can change the bar without the
//! mod starting a process. `hooks/mod/protocol.ts` has its side of the format.

use serde::{Deserialize, Serialize};

use crate::State;
use crate::gauge::Window;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModState {
    /// It runs in this process. A session may be resumed in one where no mod loads.
    pub pid: String,
    /// This is Claude Code's own figure, which beats any inference.
    pub window: Option<Window>,
    /// This says whether our status line shows the bar already.
    pub has_status_line: bool,
    pub bar: Option<Span>,
    /// A question for a model is waiting to be taken.
    pub has_question: bool,
}

/// This is a stretch of the bar in one colour.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    /// It is `None` if the user wants no colours.
    pub colour: Option<Colour>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Colour {
    Green,
    Orange,
    Cyan,
    Red,
}

impl State {
    /// Returns `None` unless the mod has reported from the process that last ran the session.
    pub fn live_mod(&self) -> Option<&ModState> {
        self.claude_mod.as_ref().filter(|it| it.pid == self.host.pid)
    }

    pub fn live_mod_mut(&mut self) -> Option<&mut ModState> {
        self.claude_mod.as_mut().filter(|it| it.pid == self.host.pid)
    }
}
