//! Draws the bar under Claude Code's prompt.

use handoff_agents::hook_input::Allowance;
use handoff_base::config::Threshold;
use handoff_base::text::{Language, time};
use handoff_base::{Environment, tr};
use handoff_session::gauge::{Gauge, Level};

const CELLS: u64 = 10;
const ORANGE: &str = "38;5;208";

pub fn coloured(gauge: &Gauge, level: Level, language: Language, env: &Environment) -> String {
    let filled = (gauge.percent() * CELLS + 50) / 100;
    let bar = "█".repeat(filled as usize) + &"░".repeat((CELLS - filled) as usize);
    let estimate = if gauge.usage.is_estimate { "~" } else { "" };
    let used = match gauge.threshold {
        Threshold::Percent(_) => format!("{}%", gauge.percent()),
        Threshold::Tokens(_) => gauge.usage.tokens.to_string(),
    };
    let (colour, remark) = match level {
        Level::Fine => ("32", ""),
        Level::NearSavePoint => (ORANGE, language.pick(" ⚠️ near save point", " ⚠️ 接近保存点")),
        Level::Saved => {
            ("36", language.pick(" 💾 memory saved → /compact", " 💾 记忆已保存 → /compact"))
        }
        Level::OverThreshold => ("31", language.pick(" 🔴 over threshold", " 🔴 超阈值")),
    };
    paint(&format!("{bar} {estimate}{used}/{}{remark}", gauge.threshold), colour, env)
}

/// Writes what follows the bar near a usage limit. `other` is the agent to go on with.
pub fn limit_hint(
    allowance: Allowance,
    other: &str,
    language: Language,
    env: &Environment,
) -> String {
    let used = allowance.used_percent as u8;
    let reset = time::ahead(allowance.resets_at, env.now);
    let text = match used {
        100.. => tr!(language, "usage limit reached, resets {reset}", "用量已达上限，{reset} 重置"),
        _ => tr!(
            language,
            "{used}% of usage limit, resets {reset}",
            "用量已达 {used}%，{reset} 重置"
        ),
    };
    format!(" · {}", paint(&format!("{text} → handoff to {other}"), ORANGE, env))
}

/// Claude Code reads the line through a pipe and shows its colours, so only `NO_COLOR` turns them off.
fn paint(text: &str, colour: &str, env: &Environment) -> String {
    match env.var("NO_COLOR") {
        Some(_) => text.to_owned(),
        None => format!("\x1b[{colour}m{text}\x1b[0m"),
    }
}
