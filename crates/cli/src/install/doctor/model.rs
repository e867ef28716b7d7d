//! This check finds out whether a model can be asked, by asking one.

use handoff_agents::model::{NoReply, Reach};
use handoff_base::config::Config;
use handoff_base::text::Language;
use handoff_core::model::{self, outcome};

use super::{Check, Finding};
use crate::context::Context;

const PROMPT: &str = "[AUTO-HANDOFF doctor] Reply with the one word: ready";

pub(super) fn check(context: &Context<'_>) -> Finding {
    let check = Check("model");
    // A model may run `doctor` without approval, and must not spend the user's tokens that way.
    if context.env.is_for_model() {
        return check
            .note("no model was asked", "run `handoff doctor --model` in your own terminal");
    }
    let Some(mut session) = context.current_or_latest().cloned() else {
        return check
            .note("no session has run here yet", "send a prompt first, and run this again");
    };
    let agent = handoff_agents::of(&session).title();
    let config = Config::load(context.env).map_err(NoReply::from);
    match config.and_then(|config| model::ask(&mut session, &config, PROMPT, Reach::TextAlone)) {
        Ok(_) => check.ok(format!("one answered through {agent}")),
        Err(cause) => check.problem(
            format!("the call {} {}", outcome(cause.outcome, Language::English), cause.detail),
            format!("check that {agent} works and is logged in"),
        ),
    }
}
