//! The record in the config folder: whole exchanges, sealing, and what survives damage.

use std::fs;
use std::path::PathBuf;

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, files_below, section};
use serde_json::{Value, json};

use crate::audit::SECRET;
use crate::memory::found;

fn folder(claude: &Simulated<'_>) -> PathBuf {
    claude.world.data().join("sessions").join(&claude.id)
}

/// Enough talk to seal all that came before it. No hook sees it.
fn talk_at_length(claude: &Simulated<'_>, topic: &str) {
    for number in 0..200 {
        claude.append_user(format!("Look at {topic} {number}"));
        let text = format!("The {topic} {number} is fine. {}", "All rows match. ".repeat(60));
        claude.append_assistant(json!({ "type": "text", "text": text }), json!({}));
    }
}

#[test]
fn an_exchange_has_every_reply_and_call_redacted_with_its_kind_and_agent() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Clean up the schema.");
    claude
        .append_assistant(json!({ "type": "text", "text": format!("Using {SECRET}.") }), json!({}));
    claude.bash("psql -l", "shop");
    claude.edit("schema.sql");
    claude.reply("Shall I drop the orders table?");
    claude.say("yes");
    claude.reply("Dropped.");
    let stored: Value =
        serde_json::from_str(&world.read(folder(&claude).join("record.json"))).unwrap();
    assert_eq!(stored["version"], 2);
    let exchanges = &stored["data"]["record"]["conversation"]["exchanges"];
    let first = &exchanges[0];
    assert_eq!([&first["agent"], &exchanges[1]["message"]["text"]], ["claude", "yes"]);
    assert_eq!(first["steps"][0]["reply"]["text"], "Using [REDACTED].");
    let calls = [&first["steps"][1]["call"], &first["steps"][2]["call"]];
    assert_eq!(
        calls.map(|call| [&call["kind"], &call["tool"]]),
        [["shell", "Bash"], ["edit", "Edit"]]
    );

    claude.compact("Work went on.");
    let layer2 = claude.layer(2);
    let conversation = section(&layer2, "The conversation");
    assert!(conversation.find("> Shall I drop the orders table?") < conversation.find("> yes"));
    assert_has(
        conversation,
        &["The model, after #1:\n> Shall I drop", "(Calls: Bash ×1, Edit ×1)"],
    );
    assert_lacks(&world.stored(), &[SECRET]);
}

#[test]
fn a_reply_is_found_after_its_worktree_and_transcript_are_gone() {
    let world = World::new().in_git();
    let mut claude = Simulated::new(&world);
    claude.project = world.root.join("second");
    world.git(&["worktree", "add", claude.project.to_str().unwrap()]);
    claude.say("Why is the import slow?");
    claude.reply("The zanzibar index is missing.");
    talk_at_length(&claude, "invoice");
    claude.reply("The quokka cache was cold.");
    claude.fire("SessionEnd", json!({}));
    world.git(&["worktree", "remove", "--force", claude.project.to_str().unwrap()]);
    fs::remove_file(&claude.transcript).unwrap();
    assert!(folder(&claude).join("sealed-1.jsonl").exists());
    assert_eq!(found(&world, &["zanzibar index"], "text"), ["The zanzibar index is missing."]);
    assert_eq!(found(&world, &["quokka cache"], "text"), ["The quokka cache was cold."]);
    let id = &found(&world, &["zanzibar index"], "id")[0];
    assert_has(&world.handoff(&["show", id]).ok(), &["#1 user, ", "> Why is the import slow?"]);
    assert_has(&world.handoff(&["resume", &claude.id]).ok(), &["Why is the import slow?"]);
}

#[test]
fn what_a_hook_loads_does_not_grow_with_the_session() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let mut sizes = Vec::new();
    for round in 0..8 {
        talk_at_length(&claude, &format!("batch {round} row"));
        claude.compact("Work went on.");
        sizes.push(world.read(folder(&claude).join("record.json")).len());
    }
    assert!(sizes.iter().all(|size| *size < 200 << 10), "{sizes:?}");
    assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["messages"], 1_600);
    let layer2 = claude.whole_layer2().replace("The last reply:\n\n>", "");
    assert_eq!(
        [layer2.matches("\n> Look at").count(), layer2.matches("\n> The batch").count()],
        [1_600; 2]
    );
}

#[test]
fn layer_2_shows_a_later_rewind_of_a_sealed_page() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    claude.reply("Noted.");
    let rewound_to = claude.parent.borrow().clone();
    talk_at_length(&claude, "invoice");
    claude.fire("PreCompact", json!({ "trigger": "manual" }));
    let page = || world.read(folder(&claude).join("auto-handoff-memory-5e551011-full-1.md"));
    assert_has(&page(), &["> Never push to main.\n\n", "> Look at invoice 0"]);
    assert_lacks(&page(), &["abandoned"]);
    claude.compact("Work went on.");
    claude.parent.replace(rewound_to);
    claude.say("Now the export.");
    claude.compact("Work went on.");
    let layer2 = claude.whole_layer2();
    assert_has(&layer2, &["rewind)\n> Look at invoice 0"]);
    assert_eq!(layer2.matches("> Look at invoice 0").count(), 1);
}

#[test]
fn notes_and_inherited_rules_survive_damage_to_any_file_with_no_transcript_left() {
    let world = World::new();
    let earlier = Simulated::with_id(&world, "earlier");
    earlier.say("Never rename the invoices table.");
    earlier.fire("SessionEnd", json!({}));
    let claude = Simulated::new(&world);
    let command = |name: &str| {
        claude
            .fire("UserPromptExpansion", json!({ "command_name": format!("auto-handoff:{name}") }))
    };
    command("handoff-resume");
    talk_at_length(&claude, "invoice");
    claude.compact("DECISION: Round half up");
    command("handoff");
    claude.reply("## Pitfalls\n- The bank file has a trailing comma");
    fs::write(&claude.transcript, "").unwrap();

    let whole: Vec<_> = files_below(&folder(&claude))
        .into_iter()
        .map(|file| (fs::read(&file).unwrap(), file))
        .collect();
    for (content, file) in whole.iter().filter(|(content, _)| !content.is_empty()) {
        for damaged in [None, Some(&content[..content.len() / 2])] {
            for (content, file) in &whole {
                fs::write(file, content).unwrap();
            }
            damaged.map_or_else(|| fs::remove_file(file), |half| fs::write(file, half)).unwrap();
            let kept = ["Never rename the invoices table.", "Round half up", "trailing comma"];
            let restored = claude.compact("Work went on.");
            assert!(kept.iter().all(|words| restored.contains(words)), "{file:?}: {restored}");
            fs::write(&claude.transcript, "").unwrap();
        }
    }
    assert_has(&world.hook_errors(), &["record.json is damaged"]);
}

/// A session that has ended with sealed files, and whose transcript is gone.
fn ended_with_no_transcript(world: &World) -> Simulated<'_> {
    let claude = Simulated::new(world);
    claude.say("Why is the import slow?");
    claude.reply("The zanzibar index is missing.");
    talk_at_length(&claude, "invoice");
    claude.compact("Work went on.");
    claude.fire("SessionEnd", json!({}));
    fs::write(&claude.transcript, "").unwrap();
    claude
}

#[test]
fn an_ended_session_is_found_without_its_state() {
    let world = World::new();
    let claude = ended_with_no_transcript(&world);
    fs::write(folder(&claude).join("state.json"), "").unwrap();
    fs::remove_file(world.data().join("cache-3.db")).unwrap();
    assert_eq!(found(&world, &["zanzibar index"], "text"), ["The zanzibar index is missing."]);
    assert_has(&world.hook_errors(), &["state.json is damaged"]);
}

#[test]
fn a_record_that_starts_afresh_sets_its_old_files_aside() {
    let world = World::new();
    let claude = ended_with_no_transcript(&world);
    for name in ["record.json", "record.spare.json"] {
        fs::write(folder(&claude).join(name), "").unwrap();
    }
    talk_at_length(&claude, "receipt");
    claude.compact("Work went on.");
    let aside = files_below(&folder(&claude)).into_iter();
    let aside = aside.filter(|file| file.to_string_lossy().contains("set-aside-"));
    let kept: String = aside.map(|file| world.read(file)).collect();
    assert_has(&kept, &["\"The zanzibar index is missing.\"", "> The invoice 199 is fine."]);
    assert_has(&world.hook_errors(), &["its old files are in"]);
}

#[test]
fn a_damaged_sealed_file_never_replaces_its_page_and_a_gap_is_marked() {
    let world = World::new();
    let claude = ended_with_no_transcript(&world);
    let page = folder(&claude).join("auto-handoff-memory-5e551011-full-1.md");
    fs::write(folder(&claude).join("sealed-1.jsonl"), "garbage").unwrap();
    fs::remove_file(folder(&claude).join("pages.json")).unwrap();
    claude.compact("Work went on.");
    assert_has(&world.read(&page), &["The zanzibar index is missing."]);
    fs::remove_file(&page).unwrap();
    claude.compact("More work went on.");
    assert_has(&world.read(&page), &["This page has gaps"]);
    assert_has(&world.hook_errors(), &["sealed-1.jsonl is damaged"]);
}
