//! Draws the bar under Claude Code's prompt.

use handoff_agents::hook_input::Allowance;
use handoff_base::config::{Config, Threshold};
use handoff_base::text::{Language, time};
use handoff_base::{Environment, tr};
use handoff_session::State;
use handoff_session::claude_mod::{Colour, Span};
use handoff_session::gauge::{Gauge, Level};

const CELLS: u64 = 10;

/// Puts the bar where the mod reads it, if the mod is what shows it.
pub(crate) fn draw_for_mod(state: &mut State, gauge: &Gauge, config: &Config, env: &Environment) {
    let is_saved = state.is_saved;
    let Some(claude_mod) = state.live_mod_mut() else { return };
    claude_mod.bar =
        (!claude_mod.has_status_line).then(|| span(gauge, is_saved, config.language(env), env));
}

pub fn span(gauge: &Gauge, is_saved: bool, language: Language, env: &Environment) -> Span {
    let filled = (gauge.percent() * CELLS + 50) / 100;
    let bar = "█".repeat(filled as usize) + &"░".repeat((CELLS - filled) as usize);
    let estimate = if gauge.usage.is_estimate { "~" } else { "" };
    let used = match gauge.threshold {
        Threshold::Percent(_) => format!("{}%", gauge.percent()),
        Threshold::Tokens(_) => gauge.usage.tokens.to_string(),
    };
    let (colour, remark) = match gauge.level(is_saved) {
        Level::Fine => (Colour::Green, ""),
        Level::NearSavePoint => {
            (Colour::Orange, language.pick(" ⚠️ near save point", " ⚠️ 接近保存点"))
        }
        Level::Saved => (
            Colour::Cyan,
            language.pick(" 💾 memory saved → /compact", " 💾 记忆已保存 → /compact"),
        ),
        Level::OverThreshold => (Colour::Red, language.pick(" 🔴 over threshold", " 🔴 超阈值")),
    };
    coloured(format!("{bar} {estimate}{used}/{}{remark}", gauge.threshold), colour, env)
}

/// Writes what follows the bar near a usage limit. `other` is the agent to go on with.
pub fn limit_hint(
    allowance: Allowance,
    other: &str,
    language: Language,
    env: &Environment,
) -> Span {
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
    coloured(format!("{text} → handoff to {other}"), Colour::Orange, env)
}

/// Claude Code reads the line through a pipe and shows its colours, so only `NO_COLOR` turns them off.
fn coloured(text: String, colour: Colour, env: &Environment) -> Span {
    Span { text, colour: env.var("NO_COLOR").is_none().then_some(colour) }
}

/// Writes a span with a terminal's codes.
pub fn paint(Span { text, colour }: Span) -> String {
    let code = match colour {
        None => return text,
        Some(Colour::Green) => "32",
        Some(Colour::Orange) => "38;5;208",
        Some(Colour::Cyan) => "36",
        Some(Colour::Red) => "31",
    };
    format!("\x1b[{code}m{text}\x1b[0m")
}
