//! When Claude Code compacts. Nothing states it, so it is inferred (2.1.358) and corrected by what is seen.

use super::settings::{AUTOMATIC_WINDOW, SMALLEST_WINDOW};
use crate::session::State;
use crate::session::gauge::{CompactionSettings, Correction, HostFacts, Window};
use crate::{Environment, Tokens};

const STANDARD_SIZE: Tokens = Tokens(200_000);
const LARGE_SIZE: Tokens = Tokens(1_000_000);
const LARGE_MODEL_WINDOW: Tokens = Tokens(400_000);
const OUTPUT_RESERVE: Tokens = Tokens(20_000);
const SUMMARY_RESERVE: Tokens = Tokens(13_000);
/// With `[1m]`, these use all of it. Later models compact at `LARGE_MODEL_WINDOW`.
const EARLY_LARGE_MODELS: &[&str] = &["sonnet-4", "opus-4-6"];

impl HostFacts {
    pub fn note_model(&mut self, model: Option<&str>, size: Option<Tokens>) {
        if let Some(model) = model {
            if model.trim_end_matches("[1m]") != self.model.trim_end_matches("[1m]") {
                *self = Self {
                    agent: self.agent.take(),
                    pid: std::mem::take(&mut self.pid),
                    launch: self.launch,
                    setting_scopes: self.setting_scopes.take(),
                    ..Self::default()
                };
            }
            model.clone_into(&mut self.model);
        }
        self.stated_size = size.or(self.stated_size);
    }

    /// A context that is well past its window shows the window to be larger.
    pub fn note_usage(&mut self, used: Tokens, env: &Environment, settings: CompactionSettings) {
        self.outgrew_size |= used > self.stated_size().share(110);
        if used > self.window(env, settings).tokens.share(125) {
            self.correct(self.size(), env, settings);
        }
    }

    /// The status line's percentage is of the true window.
    pub fn note_share(
        &mut self,
        used: Tokens,
        percent: f64,
        env: &Environment,
        settings: CompactionSettings,
    ) {
        let expected = used.percent_of(self.window(env, settings).tokens) as f64;
        if (5.0..100.0).contains(&percent) && (expected - percent).abs() > 1.0 {
            let at = |percent: f64| (used.0 as f64 * 100.0 / percent) as u64;
            let roundest = [100_000, 50_000, 10_000, 1_000]
                .into_iter()
                .map(|step| (at(percent) + step / 2) / step * step);
            let seen = { roundest }
                .find(|window| (at(percent + 0.5)..=at(percent - 0.5)).contains(window));
            self.correct(Tokens(seen.unwrap_or(at(percent))), env, settings);
        }
    }

    /// An automatic compaction that came early will come there again.
    pub fn note_compaction(
        &mut self,
        used: Tokens,
        env: &Environment,
        settings: CompactionSettings,
    ) {
        if used.0 > 0 && used < self.window(env, settings).compacts_at.share(90) {
            self.correct(used.plus(OUTPUT_RESERVE).plus(SUMMARY_RESERVE), env, settings);
        }
    }

    pub fn window(&self, env: &Environment, settings: CompactionSettings) -> Window {
        let inferred = self.inferred(env, settings);
        let correction = self.correction.filter(|correction| correction.inferred == inferred);
        let tokens = correction.map_or(inferred, |correction| correction.seen);
        let output = number(env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS")
            .map_or(OUTPUT_RESERVE, |limit| limit.min(OUTPUT_RESERVE));
        let mut compacts_at = tokens.minus(output).minus(SUMMARY_RESERVE).max(tokens.share(25));
        if let Some(Tokens(percent)) = number(env, "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE") {
            let base = chosen_window(env, settings).map_or(self.size(), |_| tokens);
            compacts_at = compacts_at.min(base.minus(output).share(percent));
        }
        let is_off = env.flag("DISABLE_AUTO_COMPACT")
            || env.flag("DISABLE_COMPACT")
            || settings.enabled == Some(false);
        Window { tokens, compacts_at: if is_off { self.size() } else { compacts_at } }
    }

    fn correct(&mut self, seen: Tokens, env: &Environment, settings: CompactionSettings) {
        self.correction = Some(Correction {
            inferred: self.inferred(env, settings),
            seen: seen.min(self.size()),
        });
    }

    fn inferred(&self, env: &Environment, settings: CompactionSettings) -> Tokens {
        let is_claude =
            ["opus", "sonnet", "haiku", "fable"].iter().any(|family| self.model.contains(family));
        let is_early = EARLY_LARGE_MODELS.iter().any(|model| self.model.contains(model));
        let default = match number(env, "CLAUDE_CODE_MAX_CONTEXT_TOKENS") {
            Some(limit) if !is_claude || env.flag("DISABLE_COMPACT") => limit,
            _ if (is_claude || self.model.is_empty()) && !is_early && !self.outgrew_size => {
                LARGE_MODEL_WINDOW
            }
            _ => self.size(),
        };
        chosen_window(env, settings).unwrap_or(default).min(self.size())
    }

    fn stated_size(&self) -> Tokens {
        self.stated_size.unwrap_or(if self.model.ends_with("[1m]") {
            LARGE_SIZE
        } else {
            STANDARD_SIZE
        })
    }

    fn size(&self) -> Tokens {
        if self.outgrew_size { self.stated_size().max(LARGE_SIZE) } else { self.stated_size() }
    }
}

/// As the hooks last saw it, or else as inferred from here.
pub fn of_state(env: &Environment, state: &State) -> Window {
    state.window.unwrap_or_else(|| {
        let facts = &state.host;
        facts.window(env, CompactionSettings::of_session(env, &state.project, facts))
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
        facts.note_model(Some(model), Some(Tokens(size)));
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
            let window = facts(model, size).window(&env(variable), settings);
            assert_eq!((window.tokens.0, window.compacts_at.0), expected, "{model} {variable}");
        }
    }

    #[test]
    fn what_is_seen_corrects_the_inference_until_the_settings_change() {
        let (env, mut facts) = (env(""), facts("claude-opus-5-6", 1_000_000));
        facts.note_share(Tokens(61_000), 24.0, &env, NONE);
        assert_eq!(facts.window(&env, NONE).tokens, Tokens(250_000));
        facts.note_compaction(Tokens(87_000), &env, NONE);
        assert_eq!(facts.window(&env, NONE).compacts_at, Tokens(87_000));
        let chosen = CompactionSettings { window: Some(Tokens(300_000)), ..NONE };
        assert_eq!(facts.window(&env, chosen).tokens, Tokens(300_000));
    }
}
