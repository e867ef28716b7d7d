//! The single lines that a hook shows the user.

use std::path::Path;

use handoff_base::text::Language;
use handoff_base::tr;
use handoff_session::gauge::Gauge;

pub fn saved(gauge: &Gauge, language: Language) -> String {
    let estimate = if gauge.usage.is_estimate { "~" } else { "" };
    let percent = gauge.percent();
    tr!(
        language,
        "[AUTO-HANDOFF] Context at {estimate}{percent}%: memory saved. It comes back after the next compaction.",
        "[AUTO-HANDOFF] 上下文已用 {estimate}{percent}%：记忆已保存，下次压缩后会自动恢复。"
    )
}

pub fn notes_added(document: &Path, language: Language) -> String {
    let path = document.display();
    tr!(
        language,
        "[AUTO-HANDOFF] The notes are in {path}. After /clear the work goes on from there; in a new session, use /handoff-resume.",
        "[AUTO-HANDOFF] 笔记已写入 {path}。/clear 之后会从这里继续；在新会话中请用 /handoff-resume。"
    )
}
