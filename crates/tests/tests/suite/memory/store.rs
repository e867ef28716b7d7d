use std::fs;

use handoff_tests::{World, assert_has};
use serde_json::{Value, json};

use super::{change_by_hand, file, found, hits, remember, root};

fn index(world: &World) -> Value {
    serde_json::from_str(&world.read(root(world).join("index.json"))).unwrap()
}

const DECISION: &str = "11111111-1111-4111-8111-111111111111";

/// As the original skill, its hook and its installer leave it.
pub fn original_store() -> World {
    let world = World::new();
    let memories = json!([
        { "id": "mem_1760000000_42", "type": "blocker", "content": "stuck on the VPN", "created": "2025-10-09T16:53:20+08:00",
          "project": "0cc175b9c0f1b6a831c399e269772661", "git_repo": "/srv/Kiln", "source": "hook" },
        { "id": DECISION, "type": "DECISION", "content": "Queue jobs in SQLite with WAL", "timestamp": "2025-03-02T09:00:00Z", "tags": ["database"],
          "project": "kiln", "status": "archived", "context": { "file": "src/queue.rs", "line": "12", "conversation_id": "s1" } },
    ]);
    world.write(
        root(&world).join("index.json"),
        json!({ "version": "1.0.0", "created": "$(date -Iseconds)", "theirs": 1, "memories": memories }).to_string(),
    );
    let text = "\u{feff}# DECISION: Queue jobs in SQLite\r\n\r\n**Date**: 2025-03-02T09:00:00Z (2 days ago)\r\n**Project:** Kiln\r\n**Tags**: database，sqlite\r\n\r\n\
        ## Decision\r\nQueue jobs in SQLite\r\n\r\n## Rationale\r\nOne file, no broker\r\n\r\n## My own section\r\nAsk about pelicans\r\n";
    world.write(root(&world).join(format!("decisions/{DECISION}.md")), text);
    world
}

#[test]
fn the_original_skills_store_opens_as_it_is_and_keeps_its_own_fields() {
    let world = original_store();
    let before = (index(&world), world.read(file(&world, DECISION)));
    let decision = &hits(&world, &["pelicans"])[0];
    assert_eq!(
        [&decision["status"], &decision["project"], &decision["why"]],
        ["archived", "kiln", "One file, no broker"]
    );
    assert_eq!(found(&world, &["search kiln VPN"], "timestamp"), ["2025-10-09T08:53:20Z"]);
    assert_eq!((index(&world), world.read(file(&world, DECISION))), before);

    world.handoff(&["resolve", "mem_1760000000_42", "new", "profile"]).ok();
    world.handoff(&["edit", DECISION, "Queue jobs in Redis"]).ok();
    let after = index(&world);
    assert_eq!(
        (&after["memories"][1]["first_indexed"], hits(&world, &["WAL"]).len()),
        (&json!("Queue jobs in SQLite with WAL"), 1)
    );
    assert_eq!(
        [
            &after["theirs"],
            &after["memories"][0]["source"],
            &after["memories"][1]["context"]["line"]
        ],
        [&json!(1), &json!("hook"), &json!("12")]
    );
    assert_eq!(
        [&after["memories"][0]["status"], &after["memories"][1]["status"]],
        ["resolved", "archived"]
    );
    assert_has(
        &world.read(file(&world, DECISION)),
        &["## Decision\r\nQueue jobs in Redis\r\n", "## My own section\r\nAsk about pelicans\r\n"],
    );
}

#[test]
fn a_lost_or_corrupt_index_is_rebuilt_with_nothing_missing() {
    for (damage, keeps_cache) in
        [(None, true), (None, false), (Some("{\"memories\": [{"), true), (Some(""), false)]
    {
        let world = original_store();
        (0..3).for_each(|number| _ = remember(&world, &format!("Port {number} is taken"), &[]));
        let (before, path) = (index(&world), root(&world).join("index.json"));
        damage.map_or_else(|| fs::remove_file(&path), |damage| fs::write(&path, damage)).unwrap();
        if !keeps_cache {
            fs::remove_dir_all(root(&world).join(".local")).unwrap();
        }
        assert_eq!(hits(&world, &[]).len(), 4);
        for key in [
            "memories",
            "tags_index",
            "project_index",
            "session_index",
            "memories_by_type",
            "theirs",
        ] {
            assert_eq!(index(&world)[key], before[key], "{damage:?} {keeps_cache}");
        }
    }
}

#[test]
fn a_file_that_is_edited_or_added_by_hand_wins() {
    let world = World::new();
    let id = remember(&world, "I can't reach the VPN", &[]);
    change_by_hand(&world, &id, "VPN", "NAS");
    change_by_hand(&world, &id, "Active", "BYPASSED");
    world.write(root(&world).join("notes/mine.md"), "The NAS is in the cellar.\n");
    assert_eq!(
        (found(&world, &["NAS"], "status"), hits(&world, &["VPN"]).len()),
        (vec!["active".into(), "resolved".into()], 0)
    );
    assert_eq!(index(&world)["total_memories"], 2);
    assert!(!index(&world).to_string().contains("VPN"));
}

#[test]
fn sixty_four_parallel_saves_all_land_and_the_same_one_lands_once() {
    let world = &World::new();
    std::thread::scope(|scope| {
        (0..72).for_each(|number: usize| {
            _ = scope
                .spawn(move || remember(world, &format!("Port {} is taken", number.min(63)), &[]))
        });
    });
    assert_eq!(
        (&index(world)["total_memories"], root(world).join("notes").read_dir().unwrap().count()),
        (&json!(64), 64)
    );
}

#[test]
fn backups_are_daily_and_kept_for_thirty_days() {
    let world = World::new();
    let old = world.write(root(&world).join("backups/index-2020-01-01.json"), "{}");
    (0..2).for_each(|number| _ = remember(&world, &format!("Port {number} is taken"), &[]));
    assert_eq!(
        (old.exists(), root(&world).join("backups").read_dir().unwrap().count()),
        (false, 1)
    );
}

#[test]
fn a_large_store_also_notices_a_file_that_was_changed_in_place() {
    let world = World::new();
    (0..2_100).for_each(|number| {
        _ = world.write(
            root(&world).join(format!("notes/n{number}.md")),
            format!("Port {number} is taken"),
        )
    });
    assert_eq!(found(&world, &["2099"], "id"), ["n2099"]);
    change_by_hand(&world, "n1234", "taken", "free");
    assert_eq!(found(&world, &["1234"], "text"), ["Port 1234 is free"]);
    change_by_hand(&world, "n2000", "taken", "a pelican");
    assert_eq!(found(&world, &["pelican"], "id"), ["n2000"]);
    change_by_hand(&world, "n2001", "taken", "free");
    assert_has(&world.handoff(&["remember", "Port 2001 is taken"]).ok(), &["Total memories: 2101"]);
    let added =
        ["I can't reach the pelican", "I prefer herons"].map(|text| remember(&world, text, &[]));
    assert_eq!(found(&world, &[], "id")[..2], [&*added[1], &*added[0]]);
    assert_eq!(
        (&index(&world)["memories"][1]["id"], &index(&world)["total_memories"]),
        (&json!(added[0]), &json!(2_103))
    );
}

#[test]
fn a_file_in_another_encoding_is_named_and_nothing_garbled_is_injected() {
    let gbk = b"# PREFERENCE: \xce\xd2\xcf\xb2\xbb\xb6 tabs\n".to_vec();
    let wide: Vec<u8> = "# PREFERENCE: tabs\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [gbk, [b"\xff\xfe", &wide[..]].concat(), wide] {
        let world = World::new();
        world.write(super::root(&world).join("preferences/odd.md"), &content);
        world.write("HANDOFF.md", &content);
        let brief = handoff_tests::simulated::Simulated::new(&world).start("startup");
        handoff_tests::assert_lacks(&brief, &["\u{fffd}", "\0", "tabs", "id odd"]);
        assert_has(&world.handoff(&["doctor"]).stdout, &["odd.md is not UTF-8"]);
        let resumed = world.handoff(&["resume"]);
        assert_has(&(resumed.stdout + &resumed.stderr), &["HANDOFF.md is not UTF-8"]);
    }
}
