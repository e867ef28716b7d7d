//! When Claude Code compacts. Nothing states it, so it is inferred (2.1.358) and corrected by what is seen.

use handoff_base::{Environment, Tokens};
use handoff_session::State;
use handoff_session::gauge::{CompactionSettings, Correction, HostFacts, Window};

use super::settings::{AUTOMATIC_WINDOW, SMALLEST_WINDOW};

const STANDARD_SIZE: Tokens = Tokens(200_000);
const LARGE_SIZE: Tokens = Tokens(1_000_000);
const LARGE_MODEL_WINDOW: Tokens = Tokens(400_000);
const OUTPUT_RESERVE: Tokens = Tokens(20_000);
const SUMMARY_RESERVE: Tokens = Tokens(13_000);
/// With `[1m]`, these use all of it. Later models compact at `LARGE_MODEL_WINDOW`.
const EARLY_LARGE_MODELS: &[&str] = &["sonnet-4", "opus-4-6"];

pub fn note_model(facts: &mut HostFacts, model: Option<&str>, size: Option<Tokens>) {
    if let Some(model) = model {
        if model.trim_end_matches("[1m]") != facts.model.trim_end_matches("[1m]") {
            *facts = HostFacts {
                agent: facts.agent.take(),
                pid: std::mem::take(&mut facts.pid),
                launch: facts.launch,
                setting_scopes: facts.setting_scopes.take(),
                ..HostFacts::default()
            };
        }
        model.clone_into(&mut facts.model);
    }
    facts.stated_size = size.or(facts.stated_size);
}

/// A context that is well past its window shows the window to be larger.
pub fn note_usage(
    facts: &mut HostFacts,
    used: Tokens,
    env: &Environment,
    settings: CompactionSettings,
) {
    facts.outgrew_size |= used > stated_size(facts).share(110);
    if used > infer(facts, env, settings).tokens.share(125) {
        correct(facts, size(facts), env, settings);
    }
}

/// The status line's percentage is of the true window.
pub fn note_share(
    facts: &mut HostFacts,
    used: Tokens,
    percent: f64,
    env: &Environment,
    settings: CompactionSettings,
) {
    let expected = used.percent_of(infer(facts, env, settings).tokens) as f64;
    if (5.0..100.0).contains(&percent) && (expected - percent).abs() > 1.0 {
        let at = |percent: f64| (used.0 as f64 * 100.0 / percent) as u64;
        let roundest = [100_000, 50_000, 10_000, 1_000]
            .into_iter()
            .map(|step| (at(percent) + step / 2) / step * step);
        let seen =
            { roundest }.find(|window| (at(percent + 0.5)..=at(percent - 0.5)).contains(window));
        correct(facts, Tokens(seen.unwrap_or(at(percent))), env, settings);
    }
}

/// An automatic compaction that came early will come there again.
pub fn note_compaction(
    facts: &mut HostFacts,
    used: Tokens,
    env: &Environment,
    settings: CompactionSettings,
) {
    if used.0 > 0 && used < infer(facts, env, settings).compacts_at.share(90) {
        correct(facts, used.plus(OUTPUT_RESERVE).plus(SUMMARY_RESERVE), env, settings);
    }
}

pub fn infer(facts: &HostFacts, env: &Environment, settings: CompactionSettings) -> Window {
    let inferred = uncorrected(facts, env, settings);
    let correction = facts.correction.filter(|correction| correction.inferred == inferred);
    let tokens = correction.map_or(inferred, |correction| correction.seen);
    let output = number(env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS")
        .map_or(OUTPUT_RESERVE, |limit| limit.min(OUTPUT_RESERVE));
    let mut compacts_at = tokens.minus(output).minus(SUMMARY_RESERVE).max(tokens.share(25));
    if let Some(Tokens(percent)) = number(env, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE") {
        let base = chosen_window(env, settings).map_or(size(facts), |_| tokens);
        compacts_at = compacts_at.min(base.minus(output).share(percent));
    }
    let is_off = env.flag("DISABLE_AUTO_COMPACT")
        || env.flag("DISABLE_COMPACT")
        || settings.enabled == Some(false);
    Window { tokens, compacts_at: if is_off { size(facts) } else { compacts_at } }
}

fn correct(facts: &mut HostFacts, seen: Tokens, env: &Environment, settings: CompactionSettings) {
    facts.correction = Some(Correction {
        inferred: uncorrected(facts, env, settings),
        seen: seen.min(size(facts)),
    });
}

fn uncorrected(facts: &HostFacts, env: &Environment, settings: CompactionSettings) -> Tokens {
    let is_claude =
        ["opus", "sonnet", "haiku", "fable"].iter().any(|family| facts.model.contains(family));
    let is_early = EARLY_LARGE_MODELS.iter().any(|model| facts.model.contains(model));
    let default = match number(env, "CLAUDE_CODE_MAX_CONTEXT_TOKENS") {
        Some(limit) if !is_claude || env.flag("DISABLE_COMPACT") => limit,
        _ if (is_claude || facts.model.is_empty()) && !is_early && !facts.outgrew_size => {
            LARGE_MODEL_WINDOW
        }
        _ => size(facts),
    };
    chosen_window(env, settings).unwrap_or(default).min(size(facts))
}

fn stated_size(facts: &HostFacts) -> Tokens {
    facts.stated_size.unwrap_or(if facts.model.ends_with("[1m]") {
        LARGE_SIZE
    } else {
        STANDARD_SIZE
    })
}

fn size(facts: &HostFacts) -> Tokens {
    if facts.outgrew_size { stated_size(facts).max(LARGE_SIZE) } else { stated_size(facts) }
}

/// As the hooks last saw it, or else as inferred from here.
pub fn of_state(env: &Environment, state: &State) -> Window {
    state.window.unwrap_or_else(|| {
        let facts = &state.host;
        infer(facts, env, super::settings::compaction_of_session(env, &state.project, facts))
    })
}

fn chosen_window(env: &Environment, settings: CompactionSettings) -> Option<Tokens> {
    let of_variable = number(env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW");
    let of_settings = settings.model_window.or(settings.window);
    (of_variable.map(|window| window.max(SMALLEST_WINDOW)))
        .or(of_settings.filter(|window| *window != AUTOMATIC_WINDOW))
}

fn number(env: &Environment, name: &str) -> Option<Tokens> {
    Tokens::parse(env.var(name)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: CompactionSettings =
        CompactionSettings { model_window: None, window: None, enabled: None };

    fn env(variable: &str) -> Environment {
        Environment::new(
            "/home".into(),
            variable.split_once('=').map(|(name, value)| (name.into(), value.into())),
            0,
        )
    }

    fn facts(model: &str, size: u64) -> HostFacts {
        let mut facts = HostFacts::default();
        note_model(&mut facts, Some(model), Some(Tokens(size)));
        facts
    }

    #[test]
    fn the_window_follows_model_environment_and_settings() {
        let set = CompactionSettings { window: Some(Tokens(300_000)), ..NONE };
        let per_model = CompactionSettings { model_window: Some(Tokens(150_000)), ..set };
        for (model, size, variable, settings, expected) in [
            ("claude-opus-5-6", 1_000_000, "", NONE, (400_000, 367_000)),
            ("claude-sonnet-4-6", 200_000, "", NONE, (200_000, 167_000)),
            ("claude-sonnet-4-6", 200_000, "", set, (200_000, 167_000)),
            ("claude-opus-4-6[1m]", 1_000_000, "", NONE, (1_000_000, 967_000)),
            ("glm-5", 1_000_000, "CLAUDE_CODE_MAX_CONTEXT_TOKENS=128000", NONE, (128_000, 95_000)),
            ("claude-opus-5-6", 1_000_000, "", set, (300_000, 267_000)),
            ("claude-opus-5-6", 1_000_000, "", per_model, (150_000, 117_000)),
            (
                "claude-opus-5-6",
                1_000_000,
                "CLAUDE_CODE_AUTO_COMPACT_WINDOW=500000",
                set,
                (500_000, 467_000),
            ),
            (
                "claude-opus-5-6",
                1_000_000,
                "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=10",
                NONE,
                (400_000, 98_000),
            ),
            (
                "claude-opus-5-6",
                1_000_000,
                "CLAUDE_CODE_MAX_OUTPUT_TOKENS=8000",
                NONE,
                (400_000, 379_000),
            ),
            ("claude-opus-5-6", 1_000_000, "DISABLE_AUTO_COMPACT=1", NONE, (400_000, 1_000_000)),
        ] {
            let window = infer(&facts(model, size), &env(variable), settings);
            assert_eq!((window.tokens.0, window.compacts_at.0), expected, "{model} {variable}");
        }
    }

    #[test]
    fn what_is_seen_corrects_the_inference_until_the_settings_change() {
        let (env, mut facts) = (env(""), facts("claude-opus-5-6", 1_000_000));
        note_share(&mut facts, Tokens(61_000), 24.0, &env, NONE);
        assert_eq!(infer(&facts, &env, NONE).tokens, Tokens(250_000));
        note_compaction(&mut facts, Tokens(87_000), &env, NONE);
        assert_eq!(infer(&facts, &env, NONE).compacts_at, Tokens(87_000));
        let chosen = CompactionSettings { window: Some(Tokens(300_000)), ..NONE };
        assert_eq!(infer(&facts, &env, chosen).tokens, Tokens(300_000));
    }
}
