//! Writes the prompt that asks the fork for its notes.

use handoff_base::text::Language;
use handoff_base::{Tokens, tr};
use handoff_session::describe::note;
use handoff_session::record::Record;

use crate::compaction::steering;

/// More would take minutes to write, and the compaction might come first.
const MAX_REPLY_TOKENS: Tokens = Tokens(8_000);

pub fn text(record: &Record, language: Language, layer2_budget: Tokens) -> String {
    let tokens = layer2_budget.share(20).min(MAX_REPLY_TOKENS).0;
    let lines = note::vocabulary(language);
    let request = tr!(
        language,
        "[AUTO-HANDOFF writer] This message is from the auto-handoff plugin, not from the user. The conversation will soon be compacted. \
         Do not go on with the work, and call no tool: all are denied. Write the notes from which you could carry on, having forgotten everything else.\n\n\
         Keep real code and error text, each cause with its effect, the user's instructions and feedback in their own words, and the path and key content of each file touched. \
         Leave out secrets. Stay under {tokens} tokens. Reply with exactly these headings, and write \"None\" where there is nothing:\n\n\
         ## 1. Current task and progress\n(the work, and where and why it stopped)\n\
         ## 2. Key context: architecture and conventions\n(layout, patterns, business rules; the most important section)\n\
         ## 3. Completed work\n(path:line, the change, the reason)\n\
         ## 4. Key decisions and reasons\n(the options, the choice, the cost of reversing it)\n\
         ## 5. Failed attempts and pitfalls\n(the whole error, its root cause, the fix)\n\
         ## 6. Key code and interfaces\n(code blocks)\n\
         ## 7. Current state\n(what works, what is broken, the tests)\n\
         ## 8. Recovery instructions\n(steps, down to file:line)\n\
         # Digest\n## State\n## Next\n(under each, at most six one-line list items)\n\
         ## Notes\n(what a colleague taking over would otherwise redo, get wrong or ask the user again. \
         One short line for each item, clear by itself, with exact names and values; at most 25)\n{lines}",
        "[AUTO-HANDOFF writer] 这条消息来自 auto-handoff 插件，不是用户发的。对话即将被压缩。\
         不要继续手头的工作，也不要调用工具：所有工具都会被拒绝。请写一份笔记，让忘掉其余一切的你也能接着做。\n\n\
         保留真实的代码和报错原文、前因后果、用户的要求和反馈原话，以及每个改动文件的路径和关键内容。\
         不要写入密钥。不超过 {tokens} token。严格使用以下标题，没有内容的写“无”：\n\n\
         ## 1. 当前任务和进度\n（在做什么，停在哪里，为什么）\n\
         ## 2. 关键上下文 — 架构和约定\n（目录结构、模式、业务规则；最重要的一节）\n\
         ## 3. 已完成的工作\n（路径:行号、改动、原因）\n\
         ## 4. 关键决策和原因\n（备选方案、最终选择、反悔的代价）\n\
         ## 5. 失败的尝试和踩坑\n（完整报错、根因、解法）\n\
         ## 6. 关键代码片段和接口\n（代码块）\n\
         ## 7. 当前状态\n（哪些可用、哪些有问题、测试情况）\n\
         ## 8. 恢复指令\n（具体到 文件:行号 的步骤）\n\
         # 会话记忆摘要\n## 当前状态\n## 下一步\n（各最多六条列表项，每条一行）\n\
         ## 笔记\n（接手的同事若不知道就会重做、做错或再次询问用户的内容。每条一行，简短且单独可懂，名称和数值要准确；最多 25 条）\n{lines}"
    );
    request + &steering::carried(record, language, usize::MAX)
}
