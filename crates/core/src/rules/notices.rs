//! Words what the user is told of the reader's work, a line at a time.

use handoff_agents::model::NoReply;
use handoff_base::text::{Language, time};
use handoff_base::{text, tr};
use handoff_memory::Memory;
use handoff_rules::reading::Effect;
use handoff_session::writer_state::WriterOutcome;

use super::wording::ListedRule;
use crate::guard::active::{ActiveRule, Scope};

const RULE_UNITS: usize = 100;

pub fn receipt(rule: &ListedRule, language: Language) -> String {
    // This id names the rule in any session, and in a terminal too.
    let id = rule.memory.as_deref().map_or(&*rule.id, handoff_memory::short_id);
    let words = text::clip(&rule.text, RULE_UNITS);
    let place = match rule.scope {
        Scope::Global => language.pick("every project", "所有项目"),
        _ => language.pick("this repository", "本仓库"),
    };
    tr!(
        language,
        "[AUTO-HANDOFF] Kept for {place}: \"{words}\" To undo: `handoff rules drop {id}`",
        "[AUTO-HANDOFF] 已为{place}保留规则：“{words}” 撤销：`handoff rules drop {id}`"
    )
}

pub fn remembered(memory: &Memory, language: Language) -> String {
    let id = memory.short_id();
    let words = text::clip(&memory.text(), RULE_UNITS);
    tr!(
        language,
        "[AUTO-HANDOFF] Kept for this repository: \"{words}\" To undo: `handoff notes drop {id}`",
        "[AUTO-HANDOFF] 已为本仓库记住：“{words}” 撤销：`handoff notes drop {id}`"
    )
}

pub fn replaced(old: &Memory, new: &Memory, language: Language) -> String {
    let day = time::day(old.at);
    let [old, new] = [old, new].map(|memory| text::clip(&memory.text(), RULE_UNITS));
    tr!(
        language,
        "[AUTO-HANDOFF] \"{new}\" replaces \"{old}\" of {day}. To keep both: `handoff undo`",
        "[AUTO-HANDOFF] “{new}”取代了 {day} 的“{old}”。想两条都保留：`handoff undo`"
    )
}

pub fn lifted(rule: &ActiveRule, effect: Effect, language: Language) -> String {
    let id = rule.memory.as_deref().map_or(&*rule.id, handoff_memory::short_id);
    let words = text::clip(&rule.text, RULE_UNITS);
    if effect == Effect::Narrows {
        return tr!(
            language,
            "[AUTO-HANDOFF] In this session, your message makes an exception to: \"{words}\" If it does not, say the rule again.",
            "[AUTO-HANDOFF] 本会话中，你的消息为这条规则设了例外：“{words}” 如果并非如此，请再说一遍规则。"
        );
    }
    if rule.memory.is_none() {
        return tr!(
            language,
            "[AUTO-HANDOFF] Ended by your message: \"{words}\" If it still holds, say it again.",
            "[AUTO-HANDOFF] 你的消息结束了这条规则：“{words}” 如果它仍然有效，请再说一遍。"
        );
    }
    tr!(
        language,
        "[AUTO-HANDOFF] Lifted for this session: \"{words}\" To end it in later ones too: `handoff rules drop {id}`",
        "[AUTO-HANDOFF] 本会话中已解除：“{words}” 想在以后的会话里也取消：`handoff rules drop {id}`"
    )
}

pub fn import_offer(file: &str, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] To have the rules in {file} checked at each tool call, run `handoff rules import` and choose among them.",
        "[AUTO-HANDOFF] 想让 {file} 里的规则在每次工具调用时得到检查，请运行 `handoff rules import`，再从中选择。"
    )
}

pub fn import_has_begun(language: Language) -> String {
    tr!(
        language,
        "A model is reading the files of instructions in the background, which takes about a minute. You will get a line when it is done.",
        "模型正在后台阅读说明文件，大约需要一分钟，完成后会通知你。"
    )
}

pub fn import_is_ready(count: usize, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] The files of instructions are read. Rules on offer: {count}. `/handoff-rules import` lists them.",
        "[AUTO-HANDOFF] 说明文件已读完，可导入 {count} 条规则。用 `/handoff-rules import` 查看。"
    )
}

pub fn not_imported(cause: &NoReply, language: Language) -> String {
    let why = why_no_model(Some(cause), language);
    tr!(
        language,
        "[AUTO-HANDOFF] Nothing was imported. {why}",
        "[AUTO-HANDOFF] 未导入任何规则。{why}"
    )
}

pub fn not_followed(file: &str, cause: &NoReply, language: Language) -> String {
    let what = crate::model::outcome(cause.outcome, language);
    tr!(
        language,
        "[AUTO-HANDOFF] New rules in {file} are not checked, since the call to a model {what}. Run `handoff rules import` to try again.",
        "[AUTO-HANDOFF] {file} 里的新规则尚未得到检查，因为调用模型时{what}。运行 `handoff rules import` 可重试。"
    )
}

pub fn followed(file: &str, added: usize, ended: usize, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] The checks now follow {file}. Rules added: {added}, ended: {ended}. `handoff rules` lists them.",
        "[AUTO-HANDOFF] 检查已跟随 {file} 更新：新增 {added} 条，结束 {ended} 条。用 `handoff rules` 查看。"
    )
}

/// `cause` is `None` if no model could even be asked.
pub fn why_no_model(cause: Option<&NoReply>, language: Language) -> String {
    let Some(NoReply { outcome, detail }) = cause else {
        return tr!(
            language,
            "No model was asked: that needs `claude` or `codex` on PATH, and the settings `writer` and `reader` on.",
            "没有询问模型：这需要 PATH 中有 `claude` 或 `codex`，并且 `writer` 和 `reader` 两项设置已开启。"
        );
    };
    let what = crate::model::outcome(*outcome, language);
    let detail = if detail.is_empty() || *outcome == WriterOutcome::Malformed {
        String::new()
    } else {
        let detail = crate::model::detail(detail, language);
        tr!(language, ": {detail}", "：{detail}")
    };
    tr!(
        language,
        "The call to a model {what}{detail}. Try again, or run `handoff doctor --model`.",
        "调用模型时{what}{detail}。请重试，或运行 `handoff doctor --model`。"
    )
}
