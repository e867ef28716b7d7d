//! A session that is running while the plugin is upgraded.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use handoff_tests::simulated::{SESSION, Simulated};
use handoff_tests::{World, assert_has, section};
use serde_json::{Value, json};

use super::home::{self, RELEASES};

/// Gives the running session its transcript, as far as its record has read it.
pub fn begin_transcript(release: &str, world: &World) -> PathBuf {
    let lines = fs::read(home::fixture(release).join("running/transcript.jsonl")).unwrap();
    world.write(transcript(world), lines)
}

/// Adds what the agent and the release's own hooks wrote in the first half of the next turn.
pub fn go_on_under_old_hooks(release: &str, world: &World) {
    // Those hooks find Layer 3 through these two fields of the state, whatever later releases do.
    let state = world.read(world.data().join(format!("sessions/{SESSION}/state.json")));
    let state: Value = serde_json::from_str(&state).unwrap();
    assert_eq!(state["version"], 1, "the old hooks would refuse this state");
    let layers = &state["data"]["layers"];
    let layer3 = Path::new(layers["folder"].as_str().unwrap())
        .join(format!("auto-handoff-obs-{}.jsonl", layers["id"].as_str().unwrap()));

    for (name, file) in [("later-transcript", transcript(world)), ("later-layer3", layer3)] {
        let lines = fs::read(home::fixture(release).join(format!("running/{name}.jsonl"))).unwrap();
        File::options().append(true).open(file).unwrap().write_all(&lines).unwrap();
    }
}

fn transcript(world: &World) -> PathBuf {
    world.config.join(format!("{SESSION}.jsonl"))
}

fn assert_new_hooks_lose_nothing(release: &str, world: World) {
    let world = world.with("CLAUDE_PID", &std::process::id().to_string());
    let claude = Simulated::new(&world);
    let last_line = world.read(&claude.transcript).lines().last().unwrap().to_owned();
    claude.parent.replace(serde_json::from_str::<Value>(&last_line).unwrap()["uuid"].clone());
    // The fixture has the session's record, and not the files that it wrote.
    ["src/alarm.rs", "src/siren.rs"].iter().for_each(|file| _ = world.write(file, ""));
    claude.bash("make horn", "horn at 80 decibels");
    claude.reply("The siren works.");
    claude.say("Now the lamp.");
    claude.reply("The lamp is lit.");

    assert_has(
        &claude.compact("Work went on."),
        &[
            "Never silence the buzzer.",
            "Never test it after midnight.",
            "Sound the alarm at 1300 degrees",
            "Mount the siren",
            "src/alarm.rs",
            // A subagent changed this file, so only the old Layer 3 tells of it.
            "src/siren.rs",
            "no strobe is fitted",
        ],
    );
    let assert_once = |layer: &str, texts: &[&str]| {
        for text in texts {
            assert_eq!(layer.matches(text).count(), 1, "{text:?} after {release} in:\n{layer}");
        }
    };
    assert_once(
        section(&claude.layer(2), "The conversation"),
        &[
            "> Wire the alarm.",
            "> Add a snooze.",
            "> The snooze is in.",
            "> Test the siren.",
            "> The siren works.",
            "> Now the lamp.",
            "> The lamp is lit.",
        ],
    );
    assert_once(
        &claude.layer(3),
        &[
            "Wire the alarm.",
            "wired 4 pins",
            "snoozed 5 minutes",
            "Test the siren.",
            "siren at 96 decibels",
            "src/siren.rs",
            "make strobe",
            "horn at 80 decibels",
            "Now the lamp.",
        ],
    );
    let status = &world.handoff(&["status", "--json"]).json()["session"];
    assert_eq!(status["id"], SESSION);
    assert_eq!([&status["messages"], &status["tool_calls"], &status["compactions"]], [4, 8, 2]);
    home::assert_no_new_errors(&world);
}

#[test]
fn new_hooks_take_over_in_the_middle_of_a_turn() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        begin_transcript(release, &world);
        go_on_under_old_hooks(release, &world);
        assert_new_hooks_lose_nothing(release, world);
    }
}

/// A plugin from a marketplace is updated in a new folder, and a running session keeps the old one.
#[test]
fn old_hooks_go_on_beside_new_commands_and_a_new_session() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        begin_transcript(release, &world);
        for arguments in [&["status"][..], &["save"], &["search", "snooze"]] {
            world.handoff(arguments).ok();
        }
        let other = Simulated::with_id(&world, home::NEW);
        other.start("startup");
        other.say("Dust the shelves.");
        other.reply("They are dusted.");
        other.fire("SessionEnd", json!({}));

        go_on_under_old_hooks(release, &world);
        assert_new_hooks_lose_nothing(release, world.with("CLAUDE_CODE_SESSION_ID", SESSION));
    }
}
