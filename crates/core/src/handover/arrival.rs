//! Handles the first prompt of a session that `handoff to` has started.

use handoff_agents::hook_input::Response;
use handoff_base::store::problems;
use handoff_session::trip::Trips;

use crate::hook::HookCall;
use crate::sessions::{self, Update};

/// The rules are taken over at once, so that the guard has them at the first call.
pub(crate) fn at_prompt(call: &HookCall<'_>, prompt: &str) -> Response {
    let session = &call.session;
    let Some(trip) = Trips::of(session, true).named_by(prompt) else { return Response::default() };
    session.inherit_task(trip.task.as_deref());
    if let Some(inheritance) = trip.inheritance {
        let how = Update::until(call.deadline).without_catching_up().required();
        let taken = sessions::update(&mut session.clone(), how, |open| {
            open.record_mut().arrive(inheritance);
            Ok(())
        });
        problems::or_log(session.env, taken);
    }
    Response::tell_model(trip.text)
}
