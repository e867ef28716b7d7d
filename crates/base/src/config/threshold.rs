//! `Threshold` is the setting for how full the context may get.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::{Tokens, tr_error};

/// Saving starts this many percentage points below a threshold that is given in percent.
const SAVE_LEAD_POINTS: u64 = 15;
/// Saving starts at this share of a threshold that is given in tokens.
const SAVE_SHARE_PERCENT: u64 = 75;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threshold {
    /// This is a share of the compaction window.
    Percent(u64),
    Tokens(Tokens),
}

impl Default for Threshold {
    fn default() -> Self {
        Self::Percent(70)
    }
}

impl Threshold {
    pub fn tokens(self, window: Tokens) -> Tokens {
        match self {
            Self::Percent(percent) => window.share(percent),
            Self::Tokens(tokens) => tokens.min(window),
        }
    }

    /// Returns where saving starts, before the host's own compaction is taken into account.
    pub fn save_point(self, window: Tokens) -> Tokens {
        match self {
            Self::Percent(percent) => window.share(percent.saturating_sub(SAVE_LEAD_POINTS).max(1)),
            Self::Tokens(_) => self.tokens(window).share(SAVE_SHARE_PERCENT),
        }
    }
}

impl FromStr for Threshold {
    type Err = anyhow::Error;

    /// The error offers "off", which is not parsed here. `Config` handles that word first, and
    /// turns the plugin off.
    fn from_str(text: &str) -> Result<Self> {
        let threshold = match text.trim().strip_suffix(['%', '％']) {
            Some(number) => match number.trim().parse() {
                Ok(percent @ 1..=100) => Some(Self::Percent(percent)),
                _ => None,
            },
            // A small bare number could mean percent, thousands or megabytes, so it is refused.
            None => Tokens::parse(text)
                .filter(|tokens| (10_000..=100_000_000).contains(&tokens.0))
                .map(Self::Tokens),
        };
        threshold.with_context(|| tr_error!("{text:?} is not a threshold; give a share from 1% to 100% (70%), at least 10k tokens (180k), or off", "{text:?} 不是有效的阈值；请填 1% 到 100% 的比例（70%）、不少于 10k 的 token 数（180k）或 off"))
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percent(percent) => write!(formatter, "{percent}%"),
            Self::Tokens(tokens) if tokens.0 % 1_000 == 0 => write!(formatter, "{tokens}"),
            Self::Tokens(tokens) => write!(formatter, "{}", tokens.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_are_read_or_refused() {
        for (given, read) in [
            ("70%", "70%"),
            (" 70 ％", "70%"),
            ("180K", "180k"),
            ("18万", "180k"),
            ("180,500", "180500"),
            ("1m", "1M"),
        ] {
            assert_eq!(given.parse::<Threshold>().unwrap().to_string(), read);
        }
        for given in ["", "70", "0%", "101%", "-5k", "nank", "1,5m", "lots"] {
            assert!(
                given.parse::<Threshold>().unwrap_err().to_string().contains("180k"),
                "{given}"
            );
        }
    }

    #[test]
    fn saving_starts_ahead_of_the_threshold() {
        let window = Tokens(400_000);
        assert_eq!(Threshold::Percent(70).save_point(window), Tokens(220_000));
        assert_eq!(Threshold::Percent(10).save_point(window), Tokens(4_000));
        assert_eq!(Threshold::Tokens(Tokens(180_000)).save_point(window), Tokens(135_000));
    }
}
