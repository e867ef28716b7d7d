//! This check says whether the mod or the command hooks alone served the latest session.

use handoff_agents::Host;
use handoff_agents::claude::ClaudeCode;
use handoff_base::text;

use super::{Check, Finding};
use crate::context::Context;

pub(super) fn check(context: &Context<'_>) -> Option<Finding> {
    let check = Check("mod");
    let Some(session) = context.current_or_latest() else {
        return Some(check.ok("no session has run here yet, so it is not known whether it loads"));
    };
    if handoff_agents::of(session).title() != ClaudeCode.title() {
        return None;
    }
    let id = text::head(&session.id, 8);
    Some(match session.state.live_mod() {
        Some(_) => check.ok(format!("it is in use in session {id}, beside the command hooks")),
        None => check.note(
            format!("it did not load in session {id}, so the command hooks do all the work"),
            "nothing is lost; it needs Claude Code 2.1.287 or later, and an organisation can turn mods off",
        ),
    })
}
