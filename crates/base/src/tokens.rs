//! `Tokens` is a count of model tokens.

use std::fmt;

use serde::{Deserialize, Serialize};

const BYTES_PER_TOKEN: u64 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tokens(pub u64);

impl Tokens {
    /// Gives a rough count for text that no API has measured.
    pub fn estimate(bytes: u64) -> Self {
        Self(bytes / BYTES_PER_TOKEN)
    }

    /// Returns about how many bytes of text have so many tokens.
    pub fn bytes(self) -> usize {
        usize::try_from(self.0.saturating_mul(BYTES_PER_TOKEN)).unwrap_or(usize::MAX)
    }

    pub fn share(self, percent: u64) -> Self {
        Self(self.0.saturating_mul(percent) / 100)
    }

    /// Rounds to the nearest point, as Claude Code rounds its own figure.
    pub fn percent_of(self, whole: Self) -> u64 {
        self.0.saturating_mul(100).saturating_add(whole.0 / 2) / whole.0.max(1)
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// Reads `180000`, `180,000`, `180k`, `1.5M` or `18万`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let (number, scale) = [("k", 1e3), ("m", 1e6), ("万", 1e4), ("萬", 1e4)]
            .into_iter()
            .find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?.to_owned(), scale)))
            .unwrap_or_else(|| (text.replace([',', '_'], ""), 1.0));
        let count = number.trim().parse::<f64>().ok()? * scale;
        (1.0..1e9).contains(&count).then(|| Self(count.round() as u64))
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            count @ 0..1_000 => write!(formatter, "{count}"),
            count if count % 1_000_000 == 0 => write!(formatter, "{}M", count / 1_000_000),
            count => write!(formatter, "{}k", count.saturating_add(500) / 1_000),
        }
    }
}
