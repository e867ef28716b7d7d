//! `config compaction quick`.

use handoff_tests::api::{Request, bash, text};
use handoff_tests::host::{Headless, isolated};
use handoff_tests::{World, assert_has, assert_lacks};

use super::Setup;
use super::writer::{NOTES, call_past_the_save_point, outcome, past_the_save_point};

const QUICK: &str = "has chosen a quick compaction";

in_every_setup!(the_summary_is_asked_for_what_is_new_and_the_notes_are_restored_whole);

fn with_notes(world: &World) -> Headless {
    world.handoff(&["config", "compaction", "quick"]).ok();
    let mut claude = past_the_save_point(world, &[], [text(NOTES)], false);
    assert_eq!(outcome(world), "written");
    claude.turn("Now the import.", [text("Imported.").at(130_000)]);
    claude
}

fn the_summary_is_asked_for_what_is_new_and_the_notes_are_restored_whole(setup: Setup) {
    let world = setup.small_window();
    let lines =
        Vec::from_iter((0..500).map(|number| format!("Column {number} is kept in whole cents.")));
    let notes = NOTES.replace("Three layers, at length.", &lines.join("\n"));
    world.handoff(&["config", "compaction", "quick"]).ok();
    let mut claude = Headless::start(&world, &[]);
    claude.api.script().writer.push_back(text(&notes));
    claude.ask("Never push to main.");
    let call = call_past_the_save_point(&world).at(150_000);
    claude.turn("Build the export.", [call, text("Built.").at(150_000)]);
    assert_eq!(outcome(&world), "written");
    let requests = claude.turn("Now the import.", [bash("true").at(170_000), text("Imported.")]);
    let request = requests.into_iter().find(Request::is_compaction).unwrap().text();
    assert_eq!(request.matches(QUICK).count(), 1);
    assert_has(&request, &["and 1 user messages"]);

    let request = claude.ask("Go on.");
    let restored = request.text();
    assert_has(&restored, &["<writer-notes part=\"2/2\">", "## 7. Current state\nGreen."]);
    lines.iter().for_each(|line| assert_eq!(restored.matches(line).count(), 1, "{line}"));
    assert_has(&request.conversation(), &["Now the import."]);
    assert_lacks(&restored, &["Zx81Qw7", "persisted-output"]);
    assert_has(&world.handoff(&["status"]).ok(), &["was a quick one"]);

    // The next window has no notes of its own yet.
    assert_lacks(&claude.compact("More went on.").latest(), &[QUICK]);
    assert_lacks(&claude.ask("And on.").text(), &["<writer-notes"]);
    assert_lacks(&world.handoff(&["status"]).ok(), &["was a quick one"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_manual_compaction_is_quick_only_with_the_mod_which_knows_of_rewinds() {
    isolated(|| {
        for setup in [Setup::WithMod, Setup::FirstWithMods, Setup::ModsOff] {
            let world = setup.small_window();
            let request = with_notes(&world).compact("The import works.").latest();
            assert_eq!(request.contains(QUICK), setup.has_mod());
        }
    });
}

#[test]
fn the_summary_is_a_full_one_if_nothing_can_stand_in_for_it_or_the_user_asks_for_one() {
    isolated(|| {
        for cause in ["stale notes", "no conversation", "instructions"] {
            let world = Setup::WithMod.small_window();
            let mut claude = with_notes(&world);
            let mut command = "/compact";
            match cause {
                "stale notes" => {
                    world.handoff(&["config", "writer", "off"]).ok();
                    claude.turn("Much more.", [text("Done at last.").at(160_000)]);
                    world.wait_for_transcript("Done at last.");
                }
                "no conversation" => _ = world.handoff(&["config", "carry", "off"]).ok(),
                _ => command = "/compact keep the schema",
            }
            let request = claude.turn(command, []).pop().unwrap().latest();
            assert_has(
                &request,
                &["After the summary, go through", command["/compact".len()..].trim()],
            );
            assert_lacks(&request, &[QUICK]);
            assert_lacks(&claude.ask("Go on.").text(), &["<writer-notes"]);
        }
    });
}
