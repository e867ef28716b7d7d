//! Reads the bundled sessions. They are made up, and so are their summaries and token counts.

use anyhow::Result;
use handoff_base::text::Language;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Script {
    pub steps: Vec<Step>,
    pub summary: String,
    /// These two are only for the report.
    pub afterwards: Vec<Step>,
    pub commands: Vec<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Step {
    Prompt {
        user: String,
    },
    Reply {
        reply: String,
        tokens: u64,
    },
    /// This is an earlier compaction, whose summary ends with the notes that it was asked for.
    Compaction {
        compacted: String,
    },
    Call(Call),
}

#[derive(Deserialize)]
pub struct Call {
    pub tool: String,
    pub input: Value,
    pub output: String,
    #[serde(default)]
    pub fails: bool,
    /// The context has this many tokens by then.
    pub tokens: u64,
}

impl Script {
    pub fn bundled(language: Language) -> Result<Self> {
        let json = language.pick(include_str!("session-en.json"), include_str!("session-zh.json"));
        Ok(serde_json::from_str(json)?)
    }
}
