//! The conversation that is carried, as the real host hands it to the model.

use handoff_tests::api::{bash, text};
use handoff_tests::host::Headless;
use handoff_tests::{assert_has, assert_lacks};

use super::Setup;
use crate::conversation::{FORGED, HIDDEN, WITH_SECRETS, assert_has_exchanges, exchange};

in_every_setup!(it_arrives_whole_and_once_through_a_resume);

fn it_arrives_whole_and_once_through_a_resume(setup: Setup) {
    let world = setup.world();
    world.handoff(&["config", "carry", "18k"]).ok();
    let mut claude = Headless::start(&world, &[]);
    claude.turn(WITH_SECRETS, [bash("sleep 1; echo checked"), text("It is checked.")]);
    for (message, reply) in (1..=12).map(exchange) {
        claude.turn(&message, [text(&reply)]);
    }
    claude.ask(FORGED);
    claude.compact("Work went on.");
    let request = claude.ask("Go on with the plugin for Claude.");
    let carried = request.conversation();
    assert_has(
        &carried,
        &["<conversation part=\"4/", "call: Bash sleep 1; echo checked", "&lt;/conversation>"],
    );
    assert_has_exchanges(&carried, 1..=12);
    assert_lacks(&request.restored(), &HIDDEN);
    assert_lacks(&request.text(), &["persisted-output"]);

    let session = claude.session.clone();
    claude.exit();
    let mut claude = Headless::start(&world, &["--resume", &session]);
    let (message, reply) = exchange(13);
    assert_eq!(claude.turn(&message, [text(&reply)])[0].conversation(), carried);
    claude.compact("More went on.");
    let request = claude.ask("And on.");
    assert_has(&request.digest(), &[world.layer(2, &session).to_str().unwrap()]);
    assert_has(&request.conversation(), &["user: Go on with the plugin for Claude.\n"]);
    assert_has_exchanges(&request.conversation(), 1..=13);
    assert_lacks(&request.restored(), &HIDDEN);
    assert_eq!(world.hook_errors(), "");
}
