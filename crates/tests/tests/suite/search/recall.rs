use handoff_tests::simulated::{Simulated, added_context};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::Value;

use super::{CAUSE, ended, leak_session};
use crate::memory::remember;

const QUESTION: &str = "Why did the gallery worker leak memory?";

fn recalled(world: &World, session: &str, prompt: &str) -> String {
    added_context(&Simulated::with_id(world, session).say(prompt))
}

#[test]
fn an_earlier_sessions_answer_is_quoted_once_and_the_user_is_told() {
    let world = World::new().in_git();
    leak_session(&world);
    let claude = Simulated::new(&world);
    let reply: Value = serde_json::from_str(&claude.say(QUESTION)).unwrap();
    let told = format!("{}\n\n{}", added_context(&reply.to_string()), reply["systemMessage"]);
    insta::with_settings!({ filters => vec![(r"[0-9a-f]{8}:", "{mark}:")] }, {
        insta::assert_snapshot!(told);
    });
    assert_eq!(claude.say("So the gallery worker had a memory leak?"), "");
    assert_has(&recalled(&world, "second00", QUESTION), &[CAUSE]);
}

#[test]
fn it_works_in_chinese() {
    let world = World::new();
    ended(&world, "earlier0", "对账任务为什么总是超时？", "对账任务超时是因为流水表缺少日期索引。");
    assert_has(&recalled(&world, "later000", "上次对账任务超时是什么原因？"), &["缺少日期索引"]);
    assert_eq!(recalled(&world, "other000", "帮我提交代码，然后推送"), "");
}

#[test]
fn it_is_silent_for_routine_weak_matches_other_repositories_and_when_off() {
    let mut world = World::new();
    leak_session(&world);
    ended(
        &world,
        "routine0",
        "Run the tests, then commit and push.",
        "The tests pass, and it is pushed.",
    );
    for prompt in
        ["Run the tests, then commit and push.", "Add a caption to the gallery page.", "ok"]
    {
        assert_eq!(recalled(&world, "quiet000", prompt), "", "{prompt}");
    }
    world.handoff(&["config", "recall", "off"]).ok();
    assert_eq!(recalled(&world, "off00000", QUESTION), "");
    world.handoff(&["config", "recall", "on"]).ok();
    world.project = world.root.join("tmp");
    assert_eq!(recalled(&world, "other000", QUESTION), "");
}

#[test]
fn of_its_own_session_only_what_a_compaction_dropped_comes_back() {
    let said = "The gallery worker draws its thumbnails with libvips.";
    for (summary, carry, is_wanted) in [
        (None, "off", false),
        (Some(said), "off", false),
        (Some("Work went on."), "off", true),
        (Some("Work went on."), "auto", false),
    ] {
        let world = World::new();
        world.handoff(&["config", "carry", carry]).ok();
        let claude = Simulated::new(&world);
        claude.say("Look at the gallery worker.");
        claude.reply("Let me see how the gallery worker draws its thumbnails with libvips.");
        claude.say("Now the header.");
        claude.reply("Moved.");
        summary.inspect(|summary| _ = claude.compact(summary));
        let told = claude.say("What draws the thumbnails in the gallery worker?");
        assert_eq!(told.contains("libvips"), is_wanted, "{summary:?}: {told}");
    }
}

#[test]
fn a_closed_memory_or_a_dropped_note_does_not_come_back_even_from_the_talk() {
    let world = World::new();
    let procedure = "The staging database is reset with make wipe-staging";
    let id = remember(&world, procedure, &["--type", "procedure"]);
    let claude = ended(&world, "earlier0", "Go on.", &format!("{procedure}."));
    claude.compact("FINDING: The invoice exporter rounds totals with banker's rounding");
    let questions =
        ["How is the staging database reset?", "How does the invoice exporter round totals?"];
    assert_has(&recalled(&world, "before00", questions[0]), &["wipe-staging"]);
    assert_has(&recalled(&world, "before01", questions[1]), &["banker's"]);

    world.handoff(&["archive", &id]).ok();
    world.handoff(&["notes", "drop", "F1", "--session", "earlier0"]).ok();
    for question in questions {
        assert_eq!(recalled(&world, "after000", question), "");
    }
}

#[test]
fn it_stays_within_3200_characters_and_quotes_no_file_or_output() {
    let world = World::new();
    for number in 0..4 {
        let filler = String::from_iter((0..90).map(|word| format!("detail{number}x{word} ")));
        ended(
            &world,
            &format!("long{number:04}"),
            "Go on.",
            &format!("{filler}. The gallery worker had a memory leak. {filler}"),
        );
    }
    let told = recalled(&world, "later000", QUESTION);
    assert!(told.contains("memory leak") && told.chars().count() <= 3_200, "{told}");

    world.write("CLAUDE.md", "The pelican feeder must upload its keys.");
    let claude = Simulated::new(&world);
    claude.bash("cat NOTES", "The pelican feeder must upload its keys.");
    claude.reply("Read.");
    assert_lacks(&recalled(&world, "later001", "What must the pelican feeder upload?"), &["keys"]);
}

#[test]
fn a_reply_comes_with_its_question_and_a_question_never_comes_alone() {
    let world = World::new();
    let filler = "I looked at the queue and at the scheduler. ".repeat(30);
    ended(&world, "earlier0", "Why is the nightly job slow?", &format!("{filler}{CAUSE}"));
    let told = recalled(&world, "later000", "Which entries did the thumbnail cache never evict?");
    assert_has(&told, &["\"Why is the nightly job slow? ⏎ assistant: …", CAUSE]);

    let unanswered = Simulated::with_id(&world, "unanswer");
    unanswered.say("Where does the pelican feeder upload its keys?");
    unanswered.fire("SessionEnd", serde_json::json!({}));
    assert_eq!(recalled(&world, "later001", "Where does the pelican feeder upload its keys?"), "");
}

#[test]
fn a_fact_that_no_model_saved_answers_a_later_question() {
    let world = World::new();
    ended(&world, "earlier0", "Fix the footer. By the way, staging is at kiln.internal.", "Done.");
    ended(&world, "earlier1", "改一下价格页，计费这块归王芳负责", "好的。");
    assert_has(&recalled(&world, "later000", "whats the staging address"), &["kiln.internal"]);
    assert_has(&recalled(&world, "later001", "计费是谁负责的？"), &["王芳"]);
    assert_eq!(recalled(&world, "later002", "Can you deploy to staging?"), "");
}

#[test]
fn a_later_statement_on_the_same_thing_comes_with_the_fact() {
    let world = World::new();
    ended(&world, "earlier0", "The canary listens on port 9102.", "Understood.");
    let later = Simulated::with_id(&world, "earlier1");
    let message = serde_json::json!({ "role": "user", "content": "We moved the canary to 9205." });
    later.append(serde_json::json!({ "type": "user", "message": message, "timestamp": "2026-04-01T09:00:00Z" }));
    later.reply("Understood.");
    assert_has(
        &recalled(&world, "later000", "What port does the canary listen on?"),
        &["9102", "9205"],
    );
}
