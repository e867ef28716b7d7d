//! The bar under Claude Code's prompt.

use crate::Environment;
use crate::config::Threshold;
use crate::internal::session::gauge::{Gauge, Level};
use crate::text::Language;

const CELLS: u64 = 10;

pub fn plain(gauge: &Gauge, level: Level, language: Language) -> String {
    let filled = (gauge.percent() * CELLS + 50) / 100;
    let bar = "█".repeat(filled as usize) + &"░".repeat((CELLS - filled) as usize);
    let estimate = if gauge.usage.is_estimate { "~" } else { "" };
    let used = match gauge.threshold {
        Threshold::Percent(_) => format!("{}%", gauge.percent()),
        Threshold::Tokens(_) => gauge.usage.tokens.to_string(),
    };
    let remark = match level {
        Level::Fine => "",
        Level::NearSavePoint => language.pick(" ⚠️ near save point", " ⚠️ 接近保存点"),
        Level::Saved => language.pick(" 💾 memory saved → /compact", " 💾 记忆已保存 → /compact"),
        Level::OverThreshold => language.pick(" 🔴 over threshold", " 🔴 超阈值"),
    };
    format!("{bar} {estimate}{used}/{}{remark}", gauge.threshold)
}

/// Claude Code reads the line through a pipe and shows its colours, so only `NO_COLOR` turns them off.
pub fn coloured(gauge: &Gauge, level: Level, language: Language, env: &Environment) -> String {
    let colour = match level {
        Level::Fine => "32",
        Level::NearSavePoint => "38;5;208",
        Level::Saved => "36",
        Level::OverThreshold => "31",
    };
    let line = plain(gauge, level, language);
    if env.var("NO_COLOR").is_some() { line } else { format!("\x1b[{colour}m{line}\x1b[0m") }
}
