//! Words the lines about handing work over that several commands share.

use std::path::Path;

use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, text, tr};
use handoff_board::file::{Field, Step};
use handoff_session::record::UsageLimit;

/// Returns the words that follow "a usage limit", if the agent said when the limit resets.
pub(crate) fn reset_time_suffix(limit: UsageLimit, now: Timestamp, language: Language) -> String {
    let Some(at) = limit.resets_at else { return String::new() };
    let when = time::absolute(at);
    if at > now {
        tr!(language, " (it resets at {when})", "（将于 {when} 重置）")
    } else {
        tr!(language, " (it was reset at {when})", "（已于 {when} 重置）")
    }
}

/// Tells the model what to do when `/handoff-resume` names an Issue.
pub fn fetch_it_yourself(number: u64, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] A hook does not wait for GitHub. Run `handoff resume '#{number}'`, and go by what it prints.",
        "[AUTO-HANDOFF] 钩子不会等待 GitHub。请运行 `handoff resume '#{number}'`，以其输出为准。"
    )
}

/// Asks the model, after `/handoff`, for the reply that is added to the document.
pub fn notes_request(path: &Path, language: Language) -> String {
    let path = path.display();
    let lines = handoff_session::describe::note::vocabulary(language);
    tr!(
        language,
        "[AUTO-HANDOFF] The handoff document {path} is written. It has the user's rules, the tasks, failures, changed files and git state. It has none of the user's messages, since it may be published: say what the work is for in your own words. \
         Your reply will be added to it, so use no tool. Write only what that record cannot know, for a successor who has seen none of this conversation. \
         Use these headings, leave out what has nothing to say, and include no secrets:\n\
         ## State\n(list items)\n## Next\n(list items in order, down to file:line)\n\
         ## Notes\n(what the successor would otherwise redo, get wrong or ask the user again. \
         One short line for each item, clear by itself, with exact names and values; at most 25)\n{lines}",
        "[AUTO-HANDOFF] 交接文档 {path} 已写好，其中有用户的规则、任务、失败、改动的文件和 Git 状态。文档可能被公开，所以不含用户的消息：请用你自己的话说明工作的目的。\
         你的回复会被追加到文档中，所以不要使用工具。只写记录里没有的内容，读者是完全没看过这段对话的接手人。\
         使用以下标题，没有内容的省略，不要写入密钥：\n\
         ## 当前状态\n（列表）\n## 下一步\n（列表，按顺序，具体到 文件:行号）\n\
         ## 笔记\n（接手人若不知道就会重做、做错或再次询问用户的内容。每条一行，简短且单独可懂，名称和数值要准确；最多 25 条）\n{lines}"
    )
}

/// Returns a field's label as the task's file has it, without the mark that starts its line. A
/// blocker has the Chinese name that it has wherever else it is shown.
pub(super) fn field_label(field: Field, language: Language) -> &'static str {
    match (field, language) {
        (Field::Blocker, Language::Chinese) => "阻碍：",
        _ => field.label(language).trim_start_matches(['>', '-', ' ']),
    }
}

pub(super) fn step_line(step: &Step, max_units: usize) -> String {
    let id = text::clip(&step.id, 10);
    format!("- {} CP-{id} {}", step.mark.symbol(), text::clip(&step.text, max_units))
}
