//! `Carry` is the setting for how much of the conversation is carried through a compaction.

use std::str::FromStr;

use anyhow::{Error, bail};
use serde_json::Value;

use crate::{Tokens, tr_error};

/// The hooks of one restore can give this much between them.
pub const MAX_CARRIED: Tokens = Tokens(18_000);
/// All that both sides say in a window is about 5% of its tokens.
const USUAL_PERCENT: u64 = 6;
/// Less would not hold the frame and one message.
const MIN_CARRIED: Tokens = Tokens(200);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Carry {
    /// The budget is a share of the compaction point.
    #[default]
    Auto,
    Tokens(Tokens),
    Off,
}

impl Carry {
    pub fn tokens(self, compacts_at: Tokens) -> Tokens {
        match self {
            Self::Auto => compacts_at.share(USUAL_PERCENT).min(MAX_CARRIED),
            Self::Tokens(tokens) => tokens.min(MAX_CARRIED),
            Self::Off => Tokens(0),
        }
    }

    pub fn bytes(self, compacts_at: Tokens) -> usize {
        self.tokens(compacts_at).bytes()
    }

    /// Returns the budget for a reader whose compaction point is not known.
    pub fn max_bytes(self) -> usize {
        if self == Self::Auto { MAX_CARRIED.bytes() } else { self.bytes(Tokens(0)) }
    }

    pub fn to_json(self) -> Value {
        match self {
            Self::Auto => "auto".into(),
            Self::Tokens(tokens) => tokens.0.into(),
            Self::Off => "off".into(),
        }
    }
}

impl FromStr for Carry {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        match (word, super::switch(word)) {
            ("auto" | "default" | "自动", _) | (_, Some(true)) => Ok(Self::Auto),
            ("0", _) | (_, Some(false)) => Ok(Self::Off),
            _ => match Tokens::parse(word) {
                Some(tokens) if tokens >= MIN_CARRIED => Ok(Self::Tokens(tokens)),
                _ => bail!(tr_error!(
                    "{word:?} is not a budget; give tokens from {MIN_CARRIED} to {MAX_CARRIED}, auto or off",
                    "{word:?} 不是有效的额度；请填 {MIN_CARRIED} 到 {MAX_CARRIED} 之间的 token 数、auto 或 off"
                )),
            },
        }
    }
}
