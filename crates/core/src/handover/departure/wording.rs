//! Words what is said when work moves to another agent.

use std::path::Path;

use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, tr};

use crate::handover::saved::StateSummary;

/// Other users can see the prompt in the process list, so it has nothing of the work. It is one
/// line, since Windows cannot pass more to a script.
pub fn prompt(mark: &str, file: &str, language: Language) -> String {
    tr!(
        language,
        "{mark} Take over my work from another session. Its state is in {file} (read that file first, unless its text is already in your context). \
         If my latest request there is unfinished, go on with it. Otherwise say in two lines where the work stands, and wait for me.",
        "{mark} 请接手我在另一个会话里的工作。它的状态在 {file} （如果上下文里还没有该文件的内容，请先读取）。\
         如果我在那里的最近一个请求还没完成，就接着做；否则用两行说明进展，然后等我指示。"
    )
}

/// The file says what it belongs to, since an agent may keep it in view for more than one session.
pub fn file(mark: &str, text: &str, language: Language) -> String {
    tr!(
        language,
        "This is how the work stood when the conversation that opens with {mark} began. What is said there later overrides it.\n\n{text}\n",
        "以下是以 {mark} 开头的那段对话开始时的工作状态。此后说的话优先于它。\n\n{text}\n"
    )
}

pub fn nothing_to_take(project: &Path, language: Language) -> String {
    let project = project.display();
    tr!(
        language,
        "there is no session, document or task in {project} to go on from; `handoff sessions` lists those of every worktree, or start the agent by itself",
        "{project} 中没有可以接续的会话、文档或任务；`handoff sessions` 列出所有工作树的会话，也可以直接启动该智能体"
    )
}

/// Tells the user what is happening, before the agent takes over the terminal.
pub fn leaving(
    agent: &str,
    used: Option<&StateSummary>,
    now: Timestamp,
    language: Language,
) -> String {
    let Some(used) = used else {
        return tr!(
            language,
            "Starting {agent} with the project's board and plans.",
            "正在启动 {agent}，并带上项目的看板和计划。"
        );
    };
    let name = &used.name;
    let age = time::relative(used.timestamp, now, language);
    match used.agent_title {
        Some(source) => tr!(
            language,
            "Starting {agent} with the work of {source} session {name} ({age}).",
            "正在启动 {agent}，并带上 {source} 会话 {name}（{age}）的工作。"
        ),
        None => tr!(
            language,
            "Starting {agent} with {name} ({age}).",
            "正在启动 {agent}，并带上 {name}（{age}）。"
        ),
    }
}
