//! The one cache: it changes no answer, keeps nothing that was removed, and works where it can do little.

use std::fs;
use std::path::PathBuf;

use handoff_tests::simulated::Simulated;
use handoff_tests::{Ran, World, assert_has, assert_lacks};
use serde_json::json;

use crate::audit::past_session;

const IMPORTED: &str = "1d1d0000-0000-4000-8000-000000000006";
const RULE: &str = "Always run the quokka linter before you commit.";
const MEMORY: &str = "The staging database lives on the wombat cluster in Frankfurt";
const COMMANDS: [&[&str]; 6] = [
    &["audit", "--all", "--import"],
    &["sessions", "--json"],
    &["sessions", "--all", "--json"],
    &["rules", "suggest"],
    &["search", "quokka linter", "--json"],
    &["search", "wombat", "--json"],
];

fn cache(world: &World) -> PathBuf {
    world.data().join("cache-3.db")
}

/// Two sessions have the same rule, a third is only in its agent's history, and there is a memory.
fn with_history(world: World) -> World {
    for id in ["aaaa0001", "bbbb0002"] {
        let claude = Simulated::with_id(&world, id);
        claude.say(&format!("Polish the ocelot page of {id}. {RULE}"));
        claude.reply("It is done.");
        claude.fire("SessionEnd", json!({}));
    }
    past_session(&world, IMPORTED, "elsewhere", "Tune the narwhal query.");
    world.handoff(&["remember", MEMORY]).ok();
    world
}

fn answers(world: &World, commands: &[&[&str]]) -> Vec<String> {
    commands.iter().map(|command| world.handoff(command).ok()).collect()
}

#[test]
fn answers_from_it_are_those_from_the_files() {
    let world = with_history(World::new().in_git());
    let first = answers(&world, &COMMANDS);
    assert_has(&first.concat(), &["narwhal", "ocelot", RULE, MEMORY]);
    assert_eq!(answers(&world, &COMMANDS), first);
    for (command, answer) in COMMANDS.iter().zip(&first).skip(1) {
        fs::remove_file(cache(&world)).unwrap();
        assert_eq!(&world.handoff(command).ok(), answer);
    }
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn an_import_reads_only_what_is_new() {
    let world = World::new();
    let transcript = past_session(&world, IMPORTED, "elsewhere", "Tune the narwhal query.");
    let record = world.session_folder(IMPORTED).join("record.spare.json");
    let import = || world.handoff(&["audit", "--all", "--import"]).ok();
    let written = || record.metadata().unwrap().modified().unwrap();
    let first = (import(), written());
    assert_eq!((import(), written()), first);
    let state = world.session_folder(IMPORTED).join("state.json");
    let last_use = || {
        [&state, &state.with_file_name("record.json")]
            .map(|file| file.metadata().unwrap().modified().unwrap())
            .into_iter()
            .max()
    };
    let used = last_use();
    assert_has(&world.handoff(&["audit", "--all", "--import", "--json"]).ok(), &["\"agent\""]);
    assert_eq!(last_use(), used);

    let line = json!({ "type": "user", "message": { "content": "Now the platypus chart." } });
    world.write(&transcript, format!("{}{line}\n", world.read(&transcript)));
    import();
    assert_has(&world.handoff(&["search", "platypus", "--all"]).ok(), &["the platypus chart"]);

    world.handoff(&["purge", IMPORTED]).ok();
    import();
    assert!(record.exists(), "a purged session is imported again when the user asks");
}

#[test]
fn what_is_purged_or_forgotten_leaves_every_table() {
    let world = with_history(World::new().in_git());
    let claude = Simulated::with_id(&world, "cccc0003");
    claude.say(&format!("{MEMORY}. Never forget that {MEMORY}."));
    claude.fire("SessionEnd", json!({}));
    answers(&world, &COMMANDS);
    assert_has(&world.read(cache(&world)), &["narwhal", "page of aaaa0001", "wombat"]);

    world.handoff(&["purge", "aaaa0001"]).ok();
    world.handoff(&["purge", IMPORTED]).ok();
    assert_lacks(&world.read(cache(&world)), &["narwhal", "aaaa0001", IMPORTED]);

    let hits = world.handoff(&["search", "wombat", "--json"]).json();
    let memory = hits.as_array().unwrap().iter().find(|hit| hit["source"] == "memory").unwrap();
    world.handoff(&["forget", memory["id"].as_str().unwrap()]).ok();
    assert_lacks(&world.read(cache(&world)), &["wombat"]);
    assert_lacks(&answers(&world, &COMMANDS[1..5]).concat(), &["wombat"]);
}

#[test]
fn the_caches_of_earlier_releases_are_removed() {
    let world = World::new();
    let local = crate::memory::root(&world).join(".local");
    let old = [
        world.data().join("index-2.db"),
        world.data().join("cache-1.db"),
        world.data().join("listings-1/0123.json"),
        local.join("cache-5"),
        local.join("cache-5-recent"),
    ];
    let plant = || old.iter().for_each(|file| _ = world.write(file, "wombat"));
    plant();
    let claude = Simulated::new(&world);
    claude.say("Polish the page.");
    claude.reply("It is done.");
    assert!(old.iter().all(|file| !file.exists()));

    // The hooks of a session that is still open may write them again.
    plant();
    world.handoff(&["purge", &claude.id]).ok();
    assert!(old.iter().all(|file| !file.exists()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_home_gives_the_same_answers_with_it_and_without() {
    handoff_tests::host::isolated(|| {
        let world = with_history(World::new().in_git());
        let writable = answers(&world, &COMMANDS);
        let mount =
            |flags: &[&str]| _ = Ran::of(world.command("mount").args(flags).arg(&world.home)).ok();
        mount(&["--bind", world.home.to_str().unwrap()]);
        for has_cache in [true, false] {
            if !has_cache {
                fs::remove_file(cache(&world)).unwrap();
            }
            mount(&["-o", "remount,bind,ro"]);
            assert_eq!(answers(&world, &COMMANDS[1..]), writable[1..], "{has_cache}");
            mount(&["-o", "remount,bind,rw"]);
        }
    });
}

/// Every lock fails as it does on a network drive that has none.
#[cfg(target_os = "linux")]
const NO_LOCKS: &str = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>
int flock(int file, int operation) { errno = ENOLCK; return -1; }
int fcntl(int file, int command, ...) {
    va_list rest;
    va_start(rest, command);
    long argument = va_arg(rest, long);
    if (command == F_SETLK || command == F_SETLKW || command == F_GETLK) { errno = ENOLCK; return -1; }
    return syscall(SYS_fcntl, file, command, argument);
}
int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
"#;

#[cfg(target_os = "linux")]
#[test]
fn it_is_kept_on_a_drive_without_locks_even_after_a_writer_was_killed() {
    let world = World::new().in_git();
    let source = world.write(world.root.join("no_locks.c"), NO_LOCKS);
    let library = world.root.join("no_locks.so");
    Ran::of(world.command("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source)).ok();
    let world = with_history(world.with("LD_PRELOAD", library.to_str().unwrap()));
    let first = answers(&world, &COMMANDS);
    assert_has(&first.concat(), &["narwhal", "ocelot", RULE, MEMORY]);
    assert_has(&world.read(cache(&world)), &["narwhal", "ocelot", "wombat"]);

    let lock = world.data().join("cache-3.db.lock");
    fs::create_dir(&lock).unwrap();
    fs::File::open(&lock).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(answers(&world, &COMMANDS), first);
    assert!(!lock.exists());
    assert_eq!(world.hook_errors(), "");
}

fn memory_file(world: &World) -> PathBuf {
    world.handoff(&["search", "wombat", "--json"]).json()[0]["path"].as_str().unwrap().into()
}

#[test]
fn deleting_a_memorys_file_deletes_the_memory_even_if_the_cache_is_lost() {
    let world = with_history(World::new().in_git());
    fs::remove_file(memory_file(&world)).unwrap();
    fs::remove_file(cache(&world)).unwrap();
    assert_lacks(&world.handoff(&["search", "staging database"]).ok(), &["wombat"]);
    assert_lacks(&world.read(crate::memory::root(&world).join("index.json")), &["wombat"]);
}

#[test]
fn two_config_folders_share_one_store_and_keep_nothing_that_was_forgotten() {
    let world = World::new().in_git();
    let other = world.root.join("other config");
    fs::create_dir(&other).unwrap();
    let in_other = |arguments: &[&str]| {
        let mut handoff = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
        Ran::of(handoff.env("CLAUDE_CONFIG_DIR", &other).args(arguments)).ok()
    };
    let other_cache = || world.read(other.join("auto-handoff/cache-3.db"));
    world.handoff(&["remember", MEMORY]).ok();
    in_other(&["search", "wombat"]);
    assert_has(&other_cache(), &["wombat"]);
    world.handoff(&["forget", memory_file(&world).to_str().unwrap()]).ok();
    assert_lacks(&other_cache(), &["wombat"]);

    // The other folder's stale copy must not spoil the undoing of a later change.
    world.handoff(&["remember", "The ocelot page is served from Lisbon"]).ok();
    in_other(&["search", "ocelot"]);
    assert_has(&world.handoff(&["undo"]).ok(), &["Removed", "ocelot"]);
    assert_lacks(&in_other(&["search", "page"]), &["Lisbon"]);
}

#[test]
fn nothing_that_only_a_transcript_still_has_is_kept() {
    let world = World::new();
    let transcript = past_session(&world, IMPORTED, "elsewhere", MEMORY);
    let import = || world.handoff(&["audit", "--all", "--import"]).ok();
    import();
    world.handoff(&["remember", MEMORY]).ok();
    world.handoff(&["forget", memory_file(&world).to_str().unwrap()]).ok();
    let line = json!({ "type": "user", "message": { "content": "Go on with the chart." } });
    world.write(&transcript, format!("{}{line}\n", world.read(&transcript)));
    world.handoff(&["sessions", "--all"]).ok();
    import();
    assert_lacks(&world.read(cache(&world)), &["wombat"]);

    let claude = Simulated::with_id(&world, "aaaa0001-0000-4000-8000-000000000001");
    claude.say("Look at the narwhal query first.");
    world.handoff(&["purge", &claude.id]).ok();
    claude.say("Now the ocelot page.");
    claude.compact("Work went on.");
    let report = world.handoff(&["audit", "--import", claude.transcript.to_str().unwrap()]).ok();
    assert_has(&report, &["narwhal"]);
    assert_lacks(&world.read(cache(&world)), &["narwhal"]);
}
