//! Nothing states when Claude Code will compact. `WindowRules` infers it as 2.1.358 decides it, and
//! corrects that by what a session has shown, which is kept in its `HostFacts`.

use handoff_base::{Environment, Tokens};
use handoff_session::State;
use handoff_session::gauge::{CompactionSettings, Correction, HostFacts, Window};

use super::compaction_settings::{self, AUTOMATIC_WINDOW, MIN_WINDOW};

const STANDARD_SIZE: Tokens = Tokens(200_000);
const LARGE_SIZE: Tokens = Tokens(1_000_000);
const LARGE_MODEL_WINDOW: Tokens = Tokens(400_000);
const OUTPUT_RESERVE: Tokens = Tokens(20_000);
const SUMMARY_RESERVE: Tokens = Tokens(13_000);
/// With `[1m]`, these use all of it. Later models compact at `LARGE_MODEL_WINDOW`.
const EARLY_LARGE_MODELS: &[&str] = &["sonnet-4", "opus-4-6"];

/// Returns a session's window as the hooks last saw it, or else infers it from this process.
pub fn of_state(env: &Environment, state: &State) -> Window {
    state.window.unwrap_or_else(|| {
        let HostFacts { model, launch, setting_scopes, .. } = &state.host;
        let scopes = setting_scopes.as_deref();
        let settings = compaction_settings::load(env, &state.project, model, *launch, scopes);
        WindowRules { env, settings }.infer(&state.host)
    })
}

/// A change of model discards what was learned of the earlier one's window.
pub(super) fn note_model(facts: &mut HostFacts, model: Option<&str>, size: Option<Tokens>) {
    if let Some(model) = model {
        if model.trim_end_matches("[1m]") != facts.model.trim_end_matches("[1m]") {
            facts.stated_size = None;
            facts.outgrew_size = false;
            facts.correction = None;
        }
        model.clone_into(&mut facts.model);
    }
    facts.stated_size = size.or(facts.stated_size);
}

/// Returns whether the status line's percentage for `used` tokens is of some other window.
pub(super) fn is_contradicted(window: Window, used: Tokens, percent: f64) -> bool {
    let expected = used.percent_of(window.tokens) as f64;
    (5.0..100.0).contains(&percent) && (expected - percent).abs() > 1.0
}

/// This holds the user's variables and settings, which decide the window together with the model.
pub(super) struct WindowRules<'a> {
    pub env: &'a Environment,
    pub settings: CompactionSettings,
}

impl WindowRules<'_> {
    pub fn infer(&self, facts: &HostFacts) -> Window {
        let inferred = self.uncorrected(facts);
        let correction = facts.correction.filter(|correction| correction.inferred == inferred);
        let tokens = correction.map_or(inferred, |correction| correction.seen);
        let max_output = self.variable("CLAUDE_CODE_MAX_OUTPUT_TOKENS");
        let output = max_output.unwrap_or(OUTPUT_RESERVE).min(OUTPUT_RESERVE);
        let mut compacts_at = tokens.minus(output).minus(SUMMARY_RESERVE).max(tokens.share(25));
        if let Some(Tokens(percent)) = self.variable("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE") {
            let base = if self.chosen_window().is_some() { tokens } else { size(facts) };
            compacts_at = compacts_at.min(base.minus(output).share(percent));
        }
        let is_off = self.env.flag("DISABLE_AUTO_COMPACT")
            || self.env.flag("DISABLE_COMPACT")
            || self.settings.enabled == Some(false);
        Window { tokens, compacts_at: if is_off { size(facts) } else { compacts_at } }
    }

    /// A context that is well past its window shows the window to be larger.
    pub fn note_usage(&self, facts: &mut HostFacts, used: Tokens) {
        facts.outgrew_size |= used > stated_size(facts).share(110);
        if used > self.infer(facts).tokens.share(125) {
            self.correct(facts, size(facts));
        }
    }

    /// The status line's percentage is of the true window. It is rounded, so the roundest window
    /// that fits it is taken.
    pub fn note_share(&self, facts: &mut HostFacts, used: Tokens, percent: f64) {
        if is_contradicted(self.infer(facts), used, percent) {
            let window_at = |percent: f64| (used.0 as f64 * 100.0 / percent) as u64;
            let exact = window_at(percent);
            let possible = window_at(percent + 0.5)..=window_at(percent - 0.5);
            let rounded =
                [100_000, 50_000, 10_000, 1_000].map(|step| (exact + step / 2) / step * step);
            let seen = rounded.into_iter().find(|window| possible.contains(window));
            self.correct(facts, Tokens(seen.unwrap_or(exact)));
        }
    }

    /// An automatic compaction that came early will come there again.
    pub fn note_compaction(&self, facts: &mut HostFacts, used: Tokens) {
        if used.0 > 0 && used < self.infer(facts).compacts_at.share(90) {
            self.correct(facts, used.plus(OUTPUT_RESERVE).plus(SUMMARY_RESERVE));
        }
    }

    fn correct(&self, facts: &mut HostFacts, seen: Tokens) {
        let inferred = self.uncorrected(facts);
        facts.correction = Some(Correction { inferred, seen: seen.min(size(facts)) });
    }

    fn uncorrected(&self, facts: &HostFacts) -> Tokens {
        let is_claude =
            ["opus", "sonnet", "haiku", "fable"].iter().any(|family| facts.model.contains(family));
        let is_early = EARLY_LARGE_MODELS.iter().any(|model| facts.model.contains(model));
        let default = match self.variable("CLAUDE_CODE_MAX_CONTEXT_TOKENS") {
            Some(limit) if !is_claude || self.env.flag("DISABLE_COMPACT") => limit,
            _ if (is_claude || facts.model.is_empty()) && !is_early && !facts.outgrew_size => {
                LARGE_MODEL_WINDOW
            }
            _ => size(facts),
        };
        self.chosen_window().unwrap_or(default).min(size(facts))
    }

    fn chosen_window(&self) -> Option<Tokens> {
        if let Some(window) = self.variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW") {
            return Some(window.max(MIN_WINDOW));
        }
        let of_settings = self.settings.model_window.or(self.settings.window);
        of_settings.filter(|window| *window != AUTOMATIC_WINDOW)
    }

    fn variable(&self, name: &str) -> Option<Tokens> {
        Tokens::parse(self.env.var(name)?)
    }
}

fn stated_size(facts: &HostFacts) -> Tokens {
    let by_name = if facts.model.ends_with("[1m]") { LARGE_SIZE } else { STANDARD_SIZE };
    facts.stated_size.unwrap_or(by_name)
}

/// Returns how much the model's context can hold.
fn size(facts: &HostFacts) -> Tokens {
    if facts.outgrew_size { stated_size(facts).max(LARGE_SIZE) } else { stated_size(facts) }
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
            let window = WindowRules { env: &env(variable), settings }.infer(&facts(model, size));
            assert_eq!((window.tokens.0, window.compacts_at.0), expected, "{model} {variable}");
        }
    }

    #[test]
    fn what_is_seen_corrects_the_inference_until_the_settings_change() {
        let mut facts = facts("claude-opus-5-6", 1_000_000);
        let rules = WindowRules { env: &env(""), settings: NONE };
        rules.note_share(&mut facts, Tokens(61_000), 24.0);
        assert_eq!(rules.infer(&facts).tokens, Tokens(250_000));
        rules.note_compaction(&mut facts, Tokens(87_000));
        assert_eq!(rules.infer(&facts).compacts_at, Tokens(87_000));
        let settings = CompactionSettings { window: Some(Tokens(300_000)), ..NONE };
        assert_eq!(WindowRules { settings, ..rules }.infer(&facts).tokens, Tokens(300_000));
    }
}
