//! How much of the conversation is carried through a compaction.

use std::str::FromStr;

use anyhow::{Context, Error};
use serde_json::Value;

use crate::Tokens;

/// What the hooks of one restore can give between them.
pub const MAX_CARRIED: Tokens = Tokens(18_000);
/// All that both sides say in a window is about 5% of its tokens.
const USUAL_PERCENT: u64 = 6;
/// Less would not hold the frame and one message.
const LEAST_CARRIED: Tokens = Tokens(200);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Carry {
    /// A share of the compaction point.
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

    /// For a reader whose compaction point is not known.
    pub fn most_bytes(self) -> usize {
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
        Ok(match (word, super::switch(word)) {
            ("auto" | "default" | "自动", _) | (_, Some(true)) => Self::Auto,
            ("0", _) | (_, Some(false)) => Self::Off,
            _ => Self::Tokens(Tokens::parse(word).filter(|it| *it >= LEAST_CARRIED).with_context(|| {
                format!("{word:?} is not a budget; give tokens from {LEAST_CARRIED} to {MAX_CARRIED}, auto or off")
            })?),
        })
    }
}
