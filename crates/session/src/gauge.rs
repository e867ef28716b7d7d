//! Measures how full the context is, against the points at which we save and the host compacts.

use handoff_base::Tokens;
use handoff_base::config::Threshold;
use serde::{Deserialize, Serialize};

/// One large tool result must not carry the context from below the save point into a compaction.
const LATEST_SAVE_PERCENT: u64 = 90;
const NEAR_PERCENT: u64 = 5;
/// The system prompt and tool definitions take about so much, and no transcript line holds them.
pub const UNSEEN_PREFIX: Tokens = Tokens(15_000);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gauge {
    pub usage: Usage,
    pub window: Window,
    pub threshold: Threshold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Fine,
    NearSavePoint,
    Saved,
    OverThreshold,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Tokens,
    pub is_estimate: bool,
}

impl Usage {
    /// Estimates the usage of a context that holds nothing but `bytes` of text.
    pub fn estimate(bytes: u64) -> Self {
        Self { tokens: UNSEEN_PREFIX.plus(Tokens::estimate(bytes)), is_estimate: true }
    }
}

/// This is the usage as of a place in the transcript. Nothing before it is read again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageMark {
    pub offset: u64,
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// Percentages are of this size.
    pub tokens: Tokens,
    pub compacts_at: Tokens,
}

/// This is what a session has shown of its agent so far. The host works the window out from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostFacts {
    /// This is `None` until a hook names it, which those of format version 1 did not.
    pub agent: Option<String>,
    pub pid: String,
    pub launch: CompactionSettings,
    /// The agent was told to read only these of its settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setting_scopes: Option<String>,
    pub model: String,
    pub stated_size: Option<Tokens>,
    /// This is set once the context has held more than its stated size.
    pub outgrew_size: bool,
    pub correction: Option<Correction>,
}

/// A window was seen to differ from the inferred one. This lapses when the inference changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    pub inferred: Tokens,
    pub seen: Tokens,
}

/// These are the user's settings for when the agent compacts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompactionSettings {
    /// This window is set for one model, and overrides `window`.
    pub model_window: Option<Tokens>,
    pub window: Option<Tokens>,
    pub enabled: Option<bool>,
}

impl Gauge {
    pub fn limit(&self) -> Tokens {
        self.threshold.tokens(self.window.tokens)
    }

    pub fn save_point(&self) -> Tokens {
        self.threshold
            .save_point(self.window.tokens)
            .min(self.window.compacts_at.share(LATEST_SAVE_PERCENT))
    }

    pub fn is_past_save_point(&self) -> bool {
        self.usage.tokens >= self.save_point()
    }

    pub fn percent(&self) -> u64 {
        self.usage.tokens.percent_of(self.window.tokens).min(100)
    }

    pub fn level(&self, is_saved: bool) -> Level {
        let used = self.usage.tokens;
        let near = self.save_point().minus(self.window.tokens.share(NEAR_PERCENT));
        if used > self.limit() {
            Level::OverThreshold
        } else if is_saved && self.is_past_save_point() {
            Level::Saved
        } else if used.0 > 0 && used >= near {
            Level::NearSavePoint
        } else {
            Level::Fine
        }
    }
}
