//! At the save point, before the agent compacts, this writes the layers and starts the writer.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::config::{Config, Mode};
use handoff_base::store::problems;
use handoff_base::{Environment, tr};
use handoff_session::State;
use handoff_session::gauge::Gauge;

use crate::hook::HookCall;
use crate::sessions::Update;
use crate::status_line::bar;
use crate::writer::{self, Activity};

/// Saves if a save is due. A failure is logged and not returned, so that the hook still delivers
/// whatever else it has to say.
pub(crate) fn check(call: &mut HookCall<'_>) -> Response {
    check_while(call, Activity::Working)
}

pub(crate) fn check_while(call: &mut HookCall<'_>, activity: Activity) -> Response {
    problems::or_log(call.session.env, save_if_due(call, activity)).unwrap_or_default()
}

fn save_if_due(call: &mut HookCall<'_>, activity: Activity) -> Result<Response> {
    let HookCall { input, config, session, deadline } = call;
    let env = session.env;
    let measurement = input.measure(&session.state);
    let (gauge, is_due) = session.change(|state| {
        let gauge = measurement.apply(state, config.threshold);
        let is_due = claim_save(state, &gauge, env, config);
        bar::draw_for_mod(state, &gauge, config, env);
        (gauge, is_due)
    });
    if is_due {
        Update::until(*deadline).with_git_and_layers(config).run(session)?.written?;
    }
    problems::or_log(env, writer::start_if_due(*input, session, config, &gauge, activity));
    if !is_due {
        return Ok(Response::default());
    }
    // The save is repeated after each cooldown, but the user is told only of the first one since
    // the context passed the save point.
    let was_saved = session.change(|state| {
        let was_saved = std::mem::replace(&mut state.is_saved, true);
        bar::draw_for_mod(state, &gauge, config, env);
        was_saved
    });
    if was_saved {
        return Ok(Response::default());
    }
    let estimate = if gauge.usage.is_estimate { "~" } else { "" };
    let percent = gauge.percent();
    Ok(Response::tell_user(tr!(
        config.language(env),
        "[AUTO-HANDOFF] Context at {estimate}{percent}%: the record is saved. It comes back after the next compaction.",
        "[AUTO-HANDOFF] 上下文已用 {estimate}{percent}%：记录已保存，下次压缩后会自动恢复。"
    )))
}

/// Returns whether this hook is to save. The first save past the save point waits for no cooldown.
fn claim_save(state: &mut State, gauge: &Gauge, env: &Environment, config: &Config) -> bool {
    if config.mode != Mode::Auto {
        return false;
    }
    if !gauge.is_past_save_point() {
        state.save_attempt = None;
        state.is_saved = false;
        return false;
    }
    let cooldown = i64::from(config.cooldown_minutes) * 60;
    let is_due = !state.save_attempt.is_some_and(|last| env.is_recent(last, cooldown));
    if is_due {
        state.save_attempt = Some(env.now);
    }
    is_due
}

#[cfg(test)]
mod tests {
    use handoff_base::Tokens;
    use handoff_session::gauge::{Usage, Window};

    use super::*;

    /// Returns whether a save is claimed at each of these times, with this many tokens in use.
    fn claims(config: &Config, moments: &[(i64, u64)]) -> Vec<bool> {
        let window = Window { tokens: Tokens(200_000), compacts_at: Tokens(167_000) };
        let mut state = State::default();
        let claim = |&(now, tokens): &(i64, u64)| {
            let usage = Usage { tokens: Tokens(tokens), is_estimate: false };
            let gauge = Gauge { usage, window, threshold: config.threshold };
            claim_save(&mut state, &gauge, &Environment::new("/home".into(), [], now), config)
        };
        moments.iter().map(claim).collect()
    }

    #[test]
    fn a_save_comes_at_the_save_point_and_then_once_in_each_cooldown() {
        let moments = [(0, 109_999), (1, 110_000), (300, 120_000), (301, 120_000)];
        assert_eq!(claims(&Config::default(), &moments), [false, true, false, true]);
    }

    #[test]
    fn a_context_that_fills_again_waits_for_no_cooldown() {
        let moments = [(0, 120_000), (1, 20_000), (2, 120_000)];
        assert_eq!(claims(&Config::default(), &moments), [true, false, true]);
    }

    #[test]
    fn manual_mode_never_saves() {
        assert_eq!(
            claims(&Config { mode: Mode::Manual, ..Config::default() }, &[(0, 190_000)]),
            [false]
        );
    }
}
