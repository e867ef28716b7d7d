//! Every call to a model goes through `ask`, which heeds the user's setting, redacts both ways and
//! counts the cost.

use std::time::Duration;

use anyhow::anyhow;
use handoff_agents::model::{Answer, NoReply, Question, Reach};
use handoff_base::config::Config;
use handoff_base::redact::redact;
use handoff_session::Session;

/// Asks the agent that the session belongs to, and waits. So no hook may call this.
pub fn ask(
    session: &mut Session<'_>,
    config: &Config,
    prompt: &str,
    reach: Reach,
) -> Result<String, NoReply> {
    if !config.writer {
        return Err(anyhow!("model calls are off; run `handoff config writer on`").into());
    }
    config.ensure_on_in(&session.state.project)?;
    let prompt = &session.without_hidden(redact(prompt));
    let limit = Duration::from_secs(config.writer_timeout_seconds.into());
    let Answer { reply, spent } =
        handoff_agents::of(session).ask(session, &Question { prompt, reach, limit });
    // The session may have been purged meanwhile, and must not come back.
    if session.folder.exists() {
        session.change(|state| state.writer.spent = state.writer.spent.plus(spent));
    }
    Ok(session.without_hidden(redact(&reply?)))
}
