//! What commands and hooks make of a whole home and project that an earlier release wrote.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use handoff_tests::simulated::{SESSION, Simulated, digest};
use handoff_tests::{Ran, World, assert_has, assert_lacks, plugin};
use serde_json::{Value, json};

use super::home::{
    self, FIRST, FORK, IMPORTED, IN_WORKTREE, NEW, ODD_RULES, PURGED, RELEASES, SUCCESSOR,
};
use super::json_shapes::shape_of;
use crate::memory::found;

/// The entry of a JSON list whose text is `text`.
#[track_caller]
fn entry<'a>(list: &'a Value, text: &str) -> &'a Value {
    let entry = list.as_array().unwrap().iter().find(|entry| entry["text"] == text);
    entry.unwrap_or_else(|| panic!("{text:?} not in {list:#}"))
}

/// What the guard decides about a shell command. Null if it lets it pass.
fn decision(claude: &Simulated<'_>, command: &str) -> Value {
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": command } });
    let reply: Value = serde_json::from_str(&claude.fire("PreToolUse", call)).unwrap_or_default();
    reply["hookSpecificOutput"]["permissionDecision"].clone()
}

fn read_json(world: &World, path: impl AsRef<Path>) -> Value {
    serde_json::from_str(&world.read(path)).unwrap()
}

#[test]
fn a_session_goes_on_with_all_that_it_knew() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        let claude = Simulated::with_id(&world, SUCCESSOR);
        // The fixture has the session's record, and not the files that it wrote.
        ["src/ramp.rs", "src/helper.rs"].iter().for_each(|file| _ = world.write(file, ""));
        claude.start("resume");
        assert_has(
            &claude.compact("Work went on."),
            &[
                // The session that it took over had these.
                "Never rename the firings table.",
                "Round the totals half up",
                // The user said these.
                "Never push to main.",
                "you can edit vendor/ now",
                "and check the vent too",
                // Its summary said these.
                "Fire to cone six",
                "Wet pots burst in the ramp",
                // Its calls told these.
                "Hold the peak",
                "Vent the fumes",
                "src/ramp.rs",
                "src/helper.rs",
                "hold::keeps_peak",
            ],
        );
        assert_has(
            &claude.layer(2),
            &[
                "> Schedule the glaze firings.",
                "> whichever the clay allows",
                "> leave the door sensor alone",
                "> The hold overshoots by nine degrees.",
                // The background writer said these.
                "Poll the probe every second",
                "Every temperature is stored in tenths of a degree",
                "The relay sticks below five volts",
            ],
        );
        assert_has(&claude.layer(3), &["3 passed", "cannot find value `peak`"]);
        home::assert_no_new_errors(&world);
    }
}

#[test]
fn every_session_and_document_is_found_and_can_be_resumed() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        let listed = world.handoff(&["sessions", "--json"]).ok();
        assert_has(&listed, &[SESSION, FIRST, SUCCESSOR, IN_WORKTREE, IMPORTED, ODD_RULES]);
        for (name, kept) in [
            (FIRST, ["Never rename the firings table.", "Keep one row for each firing"]),
            (IN_WORKTREE, ["不要修改配置文件", "src/door.rs"]),
            (ODD_RULES, ["The cones go on the left shelf.", "always unplug the kiln"]),
            ("firing-log", ["Round the totals half up", "Chart the cooling curve"]),
        ] {
            assert_has(&world.handoff(&["resume", name]).ok(), &kept);
        }
        for (query, text) in [("celadon", "two percent iron"), ("窑门", "加一个传感器")] {
            assert_has(&world.handoff(&["search", query]).ok(), &[text]);
        }
        assert_lacks(&world.hook_errors(), &["damaged"]);
    }
}

#[test]
fn the_settings_hold() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        let mut stored = read_json(&world, world.data().join("config.json"));
        stored.as_object_mut().unwrap().remove("version");
        let as_read = world.handoff(&["config", "--json"]).json();
        world.handoff(&["config", "cooldown", "7"]).ok();
        let as_saved = world.handoff(&["config", "--json"]).json();
        for (key, value) in stored.as_object().unwrap() {
            assert_eq!([&as_read[key], &as_saved[key]], [value, value], "{key} of {release}");
        }

        let mut claude = Simulated::with_id(&world, NEW);
        claude.project = world.root.join("quiet");
        claude.say("Weigh the cobalt.");
        assert!(!world.data().join("sessions").join(NEW).exists());
    }
}

#[test]
fn uninstalling_takes_out_what_an_earlier_setup_wrote() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        world.add_script("claude", "exit 0");
        world.handoff(&["uninstall"]).ok();
        let users_own = json!({
            "theme": "dark",
            "statusLine": { "type": "command", "command": "echo mine" },
            "permissions": { "allow": ["Bash(make:*)"] },
        });
        assert_eq!(read_json(&world, world.config.join("settings.json")), users_own);
        assert_lacks(&world.read(world.home.join(".codex/hooks.json")), &["handoff"]);
    }
}

#[test]
fn memories_keep_their_state_and_their_project() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        let all = world.handoff(&["search", "--limit", "50", "--json"]).json();
        let postgres = entry(&all, "Log firings in Postgres");
        assert_eq!(postgres["why"], "two kilns write at once");
        for (query, status) in
            [("SQLite", "superseded"), ("thermocouple", "resolved"), ("attic", "archived")]
        {
            assert_eq!(found(&world, &[query], "status"), [status], "{query} of {release}");
        }
        assert_eq!(found(&world, &["thermocouple"], "resolution"), ["a shorter cable"]);
        // 0.2.0 saved this one before the repository had an origin, and so under another name.
        assert_has(&world.handoff(&["search", "studio"]).ok(), &["two kilns and one probe"]);
        assert_has(
            &Simulated::with_id(&world, NEW).start("startup"),
            &["我喜欢先看结论", "bootloader handshake timed out", "Export firings"],
        );
        home::assert_no_new_errors(&world);
    }
}

#[test]
fn the_board_opens_and_its_last_change_can_be_undone() {
    for release in RELEASES {
        let (world, _github) = home::unpack(release);
        let board = world.handoff(&["board", "--json"]).json();
        let task = &board["tasks"][0];
        assert_eq!(task["next"], "Flush after each row");
        assert_eq!(task["decisions"], json!(["Write row by row"]));
        assert_eq!(entry(&task["checkpoints"], "Stream rows")["status"], "done");
        assert_has(&board.to_string(), &["Buy shelves", "Cones are not", "Most firings are"]);

        assert_eq!(found(&world, &["disk is full"], "status")[0], "resolved");
        world.handoff(&["undo"]).ok();
        assert_eq!(found(&world, &["disk is full"], "status")[0], "active");
        // 0.1.0 did not note which task the blocker had left.
        if release != "0.1.0" {
            let task = &world.handoff(&["board", "--json"]).json()["tasks"][0];
            assert_eq!(task["blockers"], json!(["No sample data", "The disk is full"]));
        }
    }
}

// The tests from here on are of what 0.1.0 did not store.

#[test]
fn the_users_changes_to_rules_and_notes_hold() {
    let (world, _github) = home::unpack("0.2.0");
    let notes = world.handoff(&["notes", "--all", "--session", SUCCESSOR, "--json"]).json();
    assert_eq!(entry(&notes, "Cool at fifty degrees an hour")["source"], "user");
    assert_eq!(entry(&notes, "Paint the shelves")["status"], "dropped");
    assert_eq!(entry(&notes, "Never use tabs.")["status"], "dropped");
    assert!(entry(&notes, "The lid leaks at the hinge")["memory"].is_string());

    let rules = world.handoff(&["rules", "--session", SUCCESSOR, "--json"]).json();
    assert_eq!(entry(&rules, "Never push to main.")["stopped"], 1);
    assert_eq!(entry(&rules, "Never use sudo")["scope"], "global");

    let restored = Simulated::with_id(&world, SUCCESSOR).compact("Work went on.");
    assert_has(&restored, &["Never delete the firing logs.", "python3 plot.py", "pull/12"]);
    assert_lacks(&restored, &["sixty degrees", "Paint the shelves", "Fortran"]);
    assert_lacks(digest(&restored), &["Never use tabs"]);
}

#[test]
fn kept_rules_and_dead_ends_reach_a_new_session() {
    let (world, _github) = home::unpack("0.2.0");
    let claude = Simulated::with_id(&world, NEW);
    assert_has(&claude.start("startup"), &["use pnpm, not npm", "gh pr diff 7 --name-only"]);
    claude.say("Tidy up.");
    for command in ["npm install", "terraform destroy", "sudo ls"] {
        assert_eq!(decision(&claude, command), "ask", "{command}");
    }
    assert_eq!(decision(&claude, "pnpm install"), Value::Null);
}

#[test]
fn private_words_and_scheduled_prompts_are_still_recognised() {
    let (world, _github) = home::unpack("0.2.0");
    let claude = Simulated::with_id(&world, SUCCESSOR);
    claude.bash("cat label.txt", "Forty mugs for Marisol Quenneville");
    assert_has(&claude.layer(3), &["Forty mugs for"]);
    assert_lacks(&world.stored(), &["Quenneville"]);

    for prompt in ["Always report the kiln temperature.", "Always report the humidity."] {
        claude.fire("UserPromptSubmit", json!({ "prompt": prompt }));
    }
    let restored = claude.compact("Work went on.");
    assert_has(&restored, &["Always report the humidity."]);
    assert_lacks(&restored, &["user: Always report the kiln"]);
    assert_lacks(digest(&restored), &["Always report the kiln"]);
}

#[test]
fn a_fork_keeps_what_its_parent_knew() {
    let (world, _github) = home::unpack("0.2.0");
    assert_has(
        &Simulated::with_id(&world, FORK).compact("Work went on."),
        &["Never rename the firings table.", "Round the totals half up", "totals by week"],
    );
    home::assert_no_new_errors(&world);
}

#[test]
fn a_stored_trip_still_arrives() {
    let (world, _github) = home::unpack("0.2.0");
    let mut trips = fs::read_dir(world.data().join("trips")).unwrap();
    let trip = trips.next().unwrap().unwrap().file_name();
    let claude = Simulated::with_id(&world, NEW);
    let given = claude.say(&format!("[AUTO-HANDOFF trip {}] Go on.", trip.display()));
    let kept = ["Never rename the firings table.", "Keep one row for each firing"];
    assert_has(&given, &kept);
    assert_has(&claude.compact("Work went on."), &kept);
}

#[test]
fn a_command_that_waited_in_the_sandbox_is_carried_out() {
    let (world, _github) = home::unpack("0.2.0");
    assert_lacks(&world.handoff(&["search", "amps"]).ok(), &["two amps"]);
    Simulated::new(&world).bash("make horn", "ok");
    assert_has(&world.handoff(&["search", "amps"]).ok(), &["The siren draws two amps"]);
}

#[test]
fn a_purged_session_is_not_read_again_from_its_agent() {
    let (world, _github) = home::unpack("0.2.0");
    let folder = world.project.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    for id in [PURGED, NEW] {
        let line = json!({
            "type": "user", "uuid": id, "sessionId": id, "cwd": world.project,
            "message": { "role": "user", "content": "Price the raku bowls." },
        });
        world
            .write(world.config.join(format!("projects/{folder}/{id}.jsonl")), format!("{line}\n"));
    }
    let listed = world.handoff(&["sessions", "--json"]).ok();
    assert_has(&listed, &[NEW]);
    assert_lacks(&listed, &[PURGED]);
}

#[test]
fn a_repository_that_was_turned_off_stays_off_under_a_new_name() {
    let (world, _github) = home::unpack("0.2.0");
    let renamed = world.root.join("renamed");
    fs::rename(world.root.join("quiet"), &renamed).unwrap();
    let mut status = world.command(plugin::staged().join("bin/handoff"));
    assert_eq!(
        Ran::of(status.args(["status", "--json"]).current_dir(renamed)).json()["is_on"],
        false
    );
}

#[test]
fn the_backup_goes_on_with_the_consent_and_the_allowed_values() {
    let (world, github) = home::unpack("0.2.0");
    let allowed = "Zq8xT3vLm9Kd2RwP7yHs4NbC";
    world.handoff(&["task", "checkpoint", "--next", &format!("Load batch {allowed}")]).ok();
    assert_has(&github.body(1), &[allowed]);
    assert_has(&github.comments().concat(), &["CP-2 done"]);

    let other = "Hs4NbCZq8xP7yT3vLm9Kd2Rw";
    world.handoff(&["task", "checkpoint", "--next", &format!("Load batch {other}")]);
    assert_lacks(&github.body(1), &[other]);
}

/// The core's own tests read the session's files into their types. These files have private types,
/// so here they are made to be written again. A field that was renamed then has another key.
#[test]
fn the_smaller_files_keep_their_keys_when_they_are_written_again() {
    let (world, _github) = home::unpack("0.2.0");
    let places = home::places("0.2.0", &world);
    let modified = |place: &Path| place.metadata().unwrap().modified().unwrap();
    let unpacked_at: HashMap<_, _> = places.iter().map(|(_, it)| (it, modified(it))).collect();

    world.handoff(&["task", "checkpoint", "--github", "off"]).ok();
    world.handoff(&["task", "checkpoint", "--github", "on", "--done", "3"]).ok();
    let claude = Simulated::with_id(&world, SUCCESSOR);
    claude.call(
        "Bash",
        json!({ "command": "pip list" }),
        Err("Exit code 127\npip: command not found"),
    );
    claude.bash("pip3 list", "ok");
    claude.reply("Listed.");
    let blocker = found(&world, &["--type", "blocker", "No sample data"], "id").remove(0);
    let world = world.with("CLAUDE_CODE_SESSION_ID", SESSION);
    world.handoff(&["resolve", &blocker]).ok();

    let dead_ends = format!("{SUCCESSOR}/dead-ends.json");
    for name in
        ["kiln.json", "issue-1.json", "departed.json", "undo.json", "index.json", &dead_ends]
    {
        let (file, place) = places.iter().find(|(file, _)| file.ends_with(name)).unwrap();
        assert_ne!(modified(place), unpacked_at[place], "{name} was not written again");
        let before = shape_of(&serde_json::from_slice(&home::content(file, &world)).unwrap());
        let after = shape_of(&read_json(&world, place));
        let lost: Vec<_> = before.difference(&after).collect();
        assert!(lost.is_empty(), "{name} has lost {lost:?}");
    }
}

#[test]
fn doctor_tells_of_documents_that_have_the_users_messages() {
    for release in home::RELEASES {
        let (world, _github) = home::unpack(release);
        assert_has(
            &world.handoff(&["doctor"]).stdout,
            &["an earlier version wrote with your messages"],
        );
    }
}
