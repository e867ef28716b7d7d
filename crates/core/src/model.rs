//! Every call to a model goes through `ask`, which heeds the user's setting, redacts both ways and
//! counts the cost.

use std::time::Duration;

use anyhow::anyhow;
use handoff_agents::claude::headless::NO_LOGIN;
use handoff_agents::model::{Answer, NoReply, Question, Reach, cleaned};
use handoff_base::config::Config;
use handoff_base::redact::redact;
use handoff_base::text::Language;
use handoff_base::tr_error;
use handoff_session::Session;
use handoff_session::writer_state::WriterOutcome;

/// Asks the agent that the session belongs to, and waits. So no hook may call this.
pub fn ask(
    session: &mut Session<'_>,
    config: &Config,
    prompt: &str,
    reach: Reach,
) -> Result<String, NoReply> {
    if !config.writer {
        return Err(anyhow!(tr_error!(
            "model calls are off; run `handoff config writer on`",
            "模型调用已关闭；请运行 `handoff config writer on`"
        ))
        .into());
    }
    config.ensure_on_in(&session.state.project)?;
    let prompt = &session.without_hidden(redact(prompt));
    let limit = Duration::from_secs(config.writer_timeout_seconds.into());
    let Answer { reply, spent } =
        handoff_agents::of(session).ask(session, &Question { prompt, reach, limit });
    // The session may have been purged meanwhile, and must not come back.
    if session.folder.exists() {
        session.change(|state| match reach {
            Reach::Conversation => state.writer.spent = state.writer.spent.plus(spent),
            Reach::TextAlone | Reach::HardText => {
                state.reader.calls += 1;
                state.reader.spent = state.reader.spent.plus(spent);
            }
        });
    }
    Ok(cleaned(session, &reply?))
}

/// A call's detail is stored in English, and `NO_LOGIN` is compared later. So it is translated only
/// when it is shown.
pub fn detail(stored: &str, language: Language) -> &str {
    if stored != NO_LOGIN {
        return stored;
    }
    language.pick(NO_LOGIN, "没有登录，因为 Claude Code 不会把 CLAUDE_CODE_OAUTH_TOKEN 交给钩子；请运行 /login 或 `handoff config writer off`")
}

/// Says how a call ended.
pub fn outcome(outcome: WriterOutcome, language: Language) -> &'static str {
    let (english, chinese) = match outcome {
        WriterOutcome::Running => ("is running", "正在运行"),
        WriterOutcome::Written => ("wrote its notes", "已写好笔记"),
        WriterOutcome::TimedOut => (
            "timed out; `handoff config writer_timeout` sets the limit",
            "超时；可用 `handoff config writer_timeout` 调整",
        ),
        WriterOutcome::RateLimited => ("met a rate limit", "遇到限流"),
        WriterOutcome::Refused => ("was refused by the model", "被模型拒绝"),
        WriterOutcome::Malformed => ("got a malformed reply", "回复格式不对"),
        WriterOutcome::MissingClaude => {
            ("could not find `claude` or `codex` on PATH", "在 PATH 中找不到 `claude` 或 `codex`")
        }
        WriterOutcome::Late => ("was late: the compaction came first", "来迟了：压缩已先发生"),
        WriterOutcome::Failed => ("failed", "失败"),
    };
    language.pick(english, chinese)
}
