//! Decides when the writer runs. It goes by how much the context has grown, and not by the clock.

use handoff_base::config::{Config, Mode};
use handoff_base::{Environment, Tokens};
use handoff_session::gauge::Gauge;
use handoff_session::writer_state::WriterState;

/// Notes are out of date once the context has grown by this share of the compaction point.
const MUCH_PERCENT: u64 = 15;
/// The last run starts at this share of the compaction point. That leaves it 20,000 tokens of work
/// to finish in on a 200k model, and its notes are not out of date when the compaction comes.
const LAST_RUN_PERCENT: u64 = 88;
/// Claude Code is reported to compact an idle session from this size.
const IDLE_COMPACTION_TOKENS: Tokens = Tokens(200_000);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Activity {
    Working,
    /// Nobody has used the session for so long that the prompt cache is about to lapse.
    Idle,
}

pub(super) fn is_due(
    writer: &WriterState,
    gauge: &Gauge,
    activity: Activity,
    config: &Config,
    env: &Environment,
) -> bool {
    if !config.writer || config.mode != Mode::Auto {
        return false;
    }
    let used = gauge.usage.tokens;
    let may_compact_idle = activity == Activity::Idle && used >= IDLE_COMPACTION_TOKENS;
    if writer.has_run_in_window {
        let is_nearly_full = used >= gauge.window.compacts_at.share(LAST_RUN_PERCENT);
        return has_grown_much(writer.started_tokens, gauge)
            && (is_nearly_full || may_compact_idle);
    }
    let cooldown = i64::from(config.cooldown_minutes) * 60;
    let is_cooling = writer.last.as_ref().is_some_and(|last| env.is_recent(last.started, cooldown));
    !is_cooling && (gauge.is_past_save_point() || may_compact_idle)
}

/// Returns whether it has written notes in this window, and not much has happened since.
pub(crate) fn has_fresh_notes(writer: &WriterState, gauge: &Gauge) -> bool {
    writer.place.is_some() && !has_grown_much(writer.noted_tokens, gauge)
}

fn has_grown_much(since: Tokens, gauge: &Gauge) -> bool {
    gauge.usage.tokens.minus(since) >= gauge.window.compacts_at.share(MUCH_PERCENT)
}

#[cfg(test)]
mod tests {
    use handoff_session::gauge::{Usage, Window};
    use handoff_session::writer_state::{WriterOutcome, WriterRun};

    use super::Activity::{Idle, Working};
    use super::*;

    fn is_due_at(writer: &WriterState, thousands: u64, activity: Activity, now: i64) -> bool {
        let config = Config::default();
        let gauge = Gauge {
            usage: Usage { tokens: Tokens(thousands * 1_000), is_estimate: false },
            window: Window { tokens: Tokens(400_000), compacts_at: Tokens(367_000) },
            threshold: config.threshold,
        };
        is_due(writer, &gauge, activity, &config, &Environment::new("/home".into(), [], now))
    }

    fn ran_at(thousands: u64) -> WriterState {
        let run = WriterRun { started: 0, outcome: WriterOutcome::Written, detail: String::new() };
        WriterState {
            has_run_in_window: true,
            started_tokens: Tokens(thousands * 1_000),
            last: Some(run),
            ..WriterState::default()
        }
    }

    #[test]
    fn it_first_runs_at_the_save_point_or_in_a_large_idle_session() {
        let writer = WriterState::default();
        let cases = [(219, Working), (220, Working), (199, Idle), (200, Idle)];
        let due = cases.map(|(thousands, activity)| is_due_at(&writer, thousands, activity, 0));
        assert_eq!(due, [false, true, false, true]);
    }

    #[test]
    fn it_runs_again_near_a_compaction_only_if_much_has_happened() {
        let cases = [
            (220, 322, Working, false),
            (220, 323, Working, true),
            (300, 340, Working, false),
            (323, 366, Working, false),
            (220, 260, Idle, false),
            (220, 280, Idle, true),
        ];
        for (then, now, activity, expected) in cases {
            assert_eq!(is_due_at(&ran_at(then), now, activity, 1), expected, "{then} {now}");
        }
    }

    #[test]
    fn the_first_run_of_a_window_waits_for_the_cooldown() {
        let writer = WriterState { has_run_in_window: false, ..ran_at(220) };
        assert_eq!([299, 300].map(|now| is_due_at(&writer, 230, Working, now)), [false, true]);
    }
}
