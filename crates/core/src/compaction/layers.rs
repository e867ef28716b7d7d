//! Writes Layers 1 and 2 from a record.

use anyhow::Result;
use handoff_agents::claude::window;
use handoff_base::config::Config;
use handoff_base::store::{self, problems};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::{Recalled, Record};

use super::{layer1, layer2};
use crate::memories::briefing;

/// Leaves `record` as Layer 1 shows it: without the files that are gone, and with what `recall`
/// returns of long-term memory and the board. That may still be at work, so it is asked last.
pub(crate) fn write(
    session: &mut Session<'_>,
    config: &Config,
    record: &mut Record,
    recall: impl FnOnce() -> Recalled,
) -> Result<()> {
    let env = session.env;
    let language = session.change(|state| *state.language.get_or_insert(config.language(env)));
    let state = &session.state;
    let describer = Describer { language, project: &state.project };
    let budget = layer2::budget(config.threshold, window::of_state(env, state).tokens);
    let layer2 = state.layers.ensure_folder().and_then(|()| {
        problems::or_log(env, state.layers.hide_from_git());
        layer2::write(record, session, describer, budget)
    });
    record.leave_out_gone(&state.project);
    briefing::add_to(record, recall(), env, &state.project);
    layer2?;
    store::replace(
        &state.layers.digest(),
        layer1::file(record, &state.layers, describer).as_bytes(),
    )
}
