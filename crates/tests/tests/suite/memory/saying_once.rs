//! What a user says once is kept, replaces what it outdates, and reaches every other session.

use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{change_by_hand, found, remember, varying};

fn active(world: &World) -> Vec<String> {
    let items: Vec<Value> =
        serde_json::from_value(world.handoff(&["notes", "--json"]).json()).unwrap();
    let kept = items.iter().filter(|item| item["scope"] != "session");
    kept.map(|item| item["text"].as_str().unwrap().to_owned()).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn a_fact_in_passing_is_kept_with_a_receipt_only_if_the_user_typed_it() {
    let world = World::new().in_git().with_model();
    let fact = "staging lives at kiln.internal:8443.";
    let facts = [fact, "Priya owns billing", "the budget is 40k"].map(|it| json!({ "quote": it }));
    world.model_answers("rules", "Fix the footer", &json!({ "facts": facts }));
    let claude = Simulated::new(&world);
    claude.say(&format!("Fix the footer. By the way, {fact}\n```\nPriya owns billing\n```"));
    world.wait_for_reader();
    assert_eq!(active(&world), [fact]);
    let receipt = claude.reply("Done.");
    assert_has(&receipt, &["Kept for this repository", fact]);
    assert_has(&Simulated::with_id(&world, "later000").start("startup"), &[fact]);

    let undo = receipt.split('`').nth(1).unwrap();
    world.handoff(&Vec::from_iter(undo.split(' ').skip(1))).ok();
    assert_eq!(active(&world), [""; 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_model_says_by_id_what_a_new_memory_replaces_within_its_authority() {
    let world = World::new().in_git().with_model();
    let old = remember(&world, "Staging is at old.internal", &[]);
    let global = remember(&world, "Staging is always read-only", &["--global"]);
    remember(&world, "The wiki is at wiki.internal", &[]);
    let rule = world.handoff(&["rules", "add", "Ask before you deploy", "--json"]).json();
    let ids = [&old, &global, rule[0]["memory"].as_str().unwrap()].map(|id| &id[..8]);
    world.model_answers("replace", "new.internal", &json!({ "replaces": ids }));
    let claude = Simulated::new(&world);
    claude.say("Remember: staging is now at new.internal");
    let question = world.model_questions().into_iter().find(|it| it.contains("replace]")).unwrap();
    insta::with_settings!({ filters => varying() }, { insta::assert_snapshot!(question) });
    assert_has(&claude.reply("Noted."), &["replaces", "old.internal", "handoff undo"]);
    assert_eq!(active(&world).len(), 4);
    assert_lacks(&Simulated::with_id(&world, "later000").start("startup"), &["old.internal"]);

    world.handoff(&["undo"]).ok();
    claude.say("Go on with the footer.");
    world.wait_for_reader();
    assert_eq!(active(&world).len(), 5);
}

#[test]
fn with_no_model_two_values_are_pointed_out_and_given_with_their_dates() {
    for (old, new) in [
        ("Remember that staging is at stg-1.acme.dev", "Remember: staging is now at qa.newco.io"),
        ("记住：测试环境在 stg-1.acme.dev", "记住：测试环境现在在 qa.newco.io"),
    ] {
        let world = World::new();
        let claude = Simulated::new(&world);
        claude.say(old);
        assert_has(&claude.say(new), &["may contradict", "stg-1.acme.dev (20"]);
        let brief = Simulated::with_id(&world, "later000").start("startup");
        assert_has(&brief, &["qa.newco.io (20", "stg-1.acme.dev (20"]);
    }
}

#[test]
fn what_only_points_back_is_left_to_the_sessions_model() {
    let world = World::new();
    for prompt in ["The key has expired. Remember that as a blocker.", "记住刚才的决定"] {
        assert_has(
            &added_context(&Simulated::new(&world).say(prompt)),
            &["Nothing has been saved", "`remember`"],
        );
    }
    assert_eq!(found(&world, &[], "id"), [""; 0]);
}

#[test]
fn other_sessions_hear_of_it_at_their_next_prompt_even_if_that_is_their_first() {
    let world = World::new().in_git();
    let working = Simulated::with_id(&world, "working0");
    working.say("Add a footer.");
    let idle = Simulated::with_id(&world, "idle0000");
    idle.start("startup");
    let claude = Simulated::new(&world);
    claude.say("Remember that staging is at kiln.internal");
    claude.say("Remember: never push to main");
    super::authority::as_model(&world, &claude, &["remember", "The queue is in SQLite"]).ok();
    for other in [working, idle] {
        let told = added_context(&other.say("Go on."));
        assert_has(
            &told,
            &[
                "kiln.internal",
                "The user's rule",
                "A model in another session",
                "SQLite (saved by a model)",
            ],
        );
        assert_eq!(other.say("Go on again."), "");
    }
    assert_eq!(claude.say("Go on."), "");
}

#[test]
fn a_start_and_a_restore_have_everything_if_it_fits_and_a_prompt_recalls_the_rest() {
    let world = World::new().in_git();
    let save = |number: usize| {
        let text = format!("Shard{number} is served from rack{number} in the northern hall");
        let folder = ["context", "decisions", "procedures"][number % 3];
        let file = format!(".claude-memories/{folder}/{}.md", uuid::Uuid::new_v4());
        world.write(world.home.join(file), format!("**Date**: 2020-01-01\n\n{text}\n"));
    };
    (0..60).for_each(save);
    let claude = Simulated::new(&world);
    assert_eq!(claude.start("startup").matches("northern hall").count(), 60);
    assert_eq!(claude.say("Where is shard7 served from?"), "");
    assert_eq!(claude.compact("Work went on.").matches("northern hall").count(), 60);

    (60..300).for_each(save);
    world.handoff(&["search", "shard"]).ok();
    let later = Simulated::with_id(&world, "later000");
    let brief = later.start("startup");
    let left_out = 300 - brief.matches("northern hall").count();
    assert!(brief.len() <= 10_000 && brief.contains(&format!("Not shown: {left_out}.")), "{brief}");
    let missing = (0..300).find(|number| !brief.contains(&format!("Shard{number} "))).unwrap();
    assert_has(
        &later.say(&format!("Where is shard{missing} served from?")),
        &[&format!("rack{missing} ")],
    );
}

#[test]
fn an_edit_by_hand_of_the_body_the_heading_or_the_status_is_taken_as_meant() {
    let world = World::new();
    let [body, heading, english, chinese] =
        ["The API is on 8443", "The wiki is on 7070", "We use Kafka", "我们用 Redis"]
            .map(|it| remember(&world, it, &[]));
    change_by_hand(&world, &body, "\nThe API is on 8443", "\nThe API is on 9443");
    change_by_hand(&world, &heading, ": The wiki is on 7070", ": The wiki is on 7171");
    change_by_hand(&world, &english, "Active", "Obsolete");
    change_by_hand(&world, &chinese, "Active", "已废弃");
    for _ in 0..2 {
        let brief = Simulated::new(&world).start("startup");
        assert_has(&brief, &["- The API is on 9443 (", "- The wiki is on 7171 ("]);
        assert_lacks(&brief, &["8443", "7070", "Kafka", "Redis"]);
        std::fs::remove_file(world.data().join("cache-3.db")).unwrap();
    }
}

#[test]
fn a_running_session_hears_of_an_edit_by_hand_once_that_is_noticed() {
    let world = World::new();
    let id = remember(&world, "The API is on 8443", &[]);
    let claude = Simulated::new(&world);
    claude.say("Add a footer.");
    change_by_hand(&world, &id, "8443", "19443");
    world.handoff(&["search", "API"]).ok();
    assert_has(&claude.say("Go on."), &["now holds: The API is on 19443"]);
}

#[test]
fn a_value_that_is_changed_back_is_the_newest_again() {
    let world = World::new();
    remember(&world, "The wiki host is node-7", &[]);
    for host in ["anvil-3", "anvil-4"] {
        remember(&world, &format!("The build host is {host}"), &[]);
    }
    let receipt = world.handoff(&["remember", "The build host is anvil-3"]).ok();
    assert_has(&receipt, &["may contradict", "anvil-4"]);
    assert_lacks(&receipt, &["wiki"]);
    assert_eq!(active(&world)[1..], ["The build host is anvil-4", "The build host is anvil-3"]);
}
