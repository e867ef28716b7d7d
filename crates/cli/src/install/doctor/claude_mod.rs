//! This check says whether the mod or the command hooks alone served the latest session.

use handoff_agents::Host;
use handoff_agents::claude::ClaudeCode;
use handoff_base::{text, tr_error};

use super::{Check, Finding};
use crate::context::Context;

pub(super) fn check(context: &Context<'_>) -> Option<Finding> {
    let check = Check("mod");
    let Some(session) = context.current_or_latest() else {
        return Some(check.ok(tr_error!(
            "no session has run here yet, so it is not known whether it loads",
            "这里还没有运行过会话，无法确定它能否加载"
        )));
    };
    if handoff_agents::of(session).title() != ClaudeCode.title() {
        return None;
    }
    let id = text::head(&session.id, 8);
    Some(match session.state.live_mod() {
        Some(_) => check.ok(tr_error!("it is in use in session {id}, beside the command hooks", "会话 {id} 正在使用它，与命令钩子并用")),
        None => check.note(
            tr_error!("it did not load in session {id}, so the command hooks do all the work", "它在会话 {id} 中没有加载，全部工作由命令钩子完成"),
            tr_error!("nothing is lost; it needs Claude Code 2.1.287 or later, and an organisation can turn mods off", "不会丢失任何内容；它需要 Claude Code 2.1.287 或更新版本，而且组织可以禁用 mod"),
        ),
    })
}
