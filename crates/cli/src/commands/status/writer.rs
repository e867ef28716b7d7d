//! Words the parts of the background writer and the reader in `handoff status`.

use handoff_base::config::{Config, Mode};
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, tr};
use handoff_core::model::{detail, outcome};
use handoff_core::writer;
use handoff_session::Session;
use handoff_session::reader_state::ReaderState;
use handoff_session::writer_state::{Spent, WriterOutcome, WriterRun, WriterState};

/// Between its claim and its lock, a writer that is starting looks like one that has died.
const STARTING_SECONDS: i64 = 2;

/// Returns the stored state, corrected for a writer that was killed before it could report.
pub fn state(session: &Session<'_>) -> WriterState {
    let is_running = writer::is_running(session);
    // The state is read second, so that a writer that has just finished is not taken for dead.
    let stored = Session::find(session.env, &session.id).ok().flatten();
    let mut state = stored.as_ref().unwrap_or(session).state.writer.clone();
    if let Some(run) = &mut state.last
        && run.outcome == WriterOutcome::Running
        && !is_running
        && !session.env.is_recent(run.started, STARTING_SECONDS)
    {
        run.outcome = WriterOutcome::Failed;
        run.detail = "its process is gone".to_owned();
    }
    state
}

pub fn lines(
    state: &WriterState,
    config: &Config,
    now: Timestamp,
    language: Language,
) -> Vec<String> {
    let mut lines = Vec::new();
    if !config.writer {
        lines.push(tr!(language, "off", "已关闭"));
    } else if config.mode == Mode::Manual {
        lines.push(tr!(language, "does not run in manual mode", "手动模式下不运行"));
    } else if state.last.is_none() {
        lines.push(tr!(
            language,
            "runs at the save point, while the prompt cache is warm",
            "到达保存点且提示缓存有效时运行"
        ));
    }
    if let Some(run) = &state.last {
        lines.push(run_line(run, now, language));
    }
    if state.stands_in_for_summary {
        lines.push(tr!(
            language,
            "the last compaction was a quick one, which relied on its notes",
            "上次压缩是快速压缩，依靠的是它的笔记"
        ));
    }
    let Spent { input, cache_read, output } = state.spent;
    if input.0 > 0 {
        let share = cache_read.percent_of(input);
        lines.push(tr!(
            language,
            "spent {input} tokens in, {share}% of them read from the cache, and {output} out",
            "已用输入 {input} token（{share}% 来自缓存），输出 {output} token"
        ));
    }
    lines
}

pub fn reader_lines(
    state: &ReaderState,
    config: &Config,
    now: Timestamp,
    language: Language,
) -> Vec<String> {
    let ReaderState { calls, spent: Spent { input, output, .. }, .. } = state;
    let mut lines = Vec::new();
    if !config.writer || !config.reader {
        lines.push(tr!(language, "off", "已关闭"));
    }
    if *calls > 0 {
        lines.push(tr!(
            language,
            "calls about rules: {calls}, with {input} tokens in and {output} out",
            "为识别规则调用模型 {calls} 次，输入 {input} token，输出 {output} token"
        ));
    }
    if let Some(run) = &state.failure {
        lines.push(run_line(run, now, language));
    }
    lines
}

fn run_line(run: &WriterRun, now: Timestamp, language: Language) -> String {
    let what = outcome(run.outcome, language);
    let ago = time::relative(run.started, now, language);
    match detail(&run.detail, language) {
        "" => tr!(language, "{what} ({ago})", "{what}（{ago}）"),
        detail => tr!(language, "{what} ({ago}): {detail}", "{what}（{ago}）：{detail}"),
    }
}
