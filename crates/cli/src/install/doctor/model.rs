//! This check finds out whether a model can be asked, by asking one.

use handoff_agents::model::{NoReply, Reach};
use handoff_base::config::Config;
use handoff_base::text::error_language;
use handoff_base::tr_error;
use handoff_core::model::{self, outcome};

use super::{Check, Finding};
use crate::context::Context;

const PROMPT: &str = "[AUTO-HANDOFF doctor] Reply with the one word: ready";

pub(super) fn check(context: &Context<'_>) -> Finding {
    let check = Check("model");
    // A model may run `doctor` without approval, and must not spend the user's tokens that way.
    if context.env.is_for_model() {
        return check.note(
            tr_error!("no model was asked", "没有询问模型"),
            tr_error!(
                "run `handoff doctor --model` in your own terminal",
                "在你自己的终端运行 `handoff doctor --model`"
            ),
        );
    }
    let Some(mut session) = context.current_or_latest().cloned() else {
        return check.note(
            tr_error!("no session has run here yet", "这里还没有运行过会话"),
            tr_error!("send a prompt first, and run this again", "先发一条消息，再重新运行"),
        );
    };
    let agent = handoff_agents::of(&session).title();
    let config = Config::load(context.env).map_err(NoReply::from);
    match config.and_then(|config| model::ask(&mut session, &config, PROMPT, Reach::TextAlone)) {
        Ok(_) => check.ok(tr_error!("one answered through {agent}", "模型已通过 {agent} 作答")),
        Err(cause) => check.problem(
            tr_error!(
                "the call {} {}",
                "调用{}：{}",
                outcome(cause.outcome, error_language()),
                model::detail(&cause.detail, error_language())
            ),
            tr_error!(
                "check that {agent} works and is logged in",
                "检查 {agent} 能否正常运行、是否已登录"
            ),
        ),
    }
}
