//! The first prompt of a session that `handoff to` has started.

use handoff_agents::hook_input::Response;
use handoff_base::store::problems;
use handoff_session::OpenRecord;
use handoff_session::trip::Trips;

use crate::hook::Call;

/// The rules are taken over at once, so that the guard has them at the first call.
pub(crate) fn at_prompt(call: &Call<'_>, prompt: &str) -> Response {
    let session = &call.session;
    let Some(trip) = Trips::of(session, true).named_by(prompt) else { return Response::default() };
    session.inherit_task(trip.task.as_deref());
    if let Some(inheritance) = trip.inheritance {
        let taken = OpenRecord::load(session, handoff_agents::of(session), call.deadline).and_then(
            |mut it| {
                it.record_mut().arrive(inheritance);
                it.save_or_fail(session)
            },
        );
        problems::or_log(session.env, taken);
    }
    Response::tell_model(trip.text)
}
