use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

use super::{CAUSE, ended, leak_session};
use crate::memory::{backdate, found, hits, remember};

#[test]
fn a_question_gets_the_passage_that_answers_with_its_speaker_and_session() {
    let world = World::new().in_git();
    leak_session(&world);
    ended(&world, "other000", "Fix the header.", "How did the logo move? We fixed it.");
    let hit = &hits(&world, &["How did we fix the memory leak?"])[0];
    assert_has(hit["text"].as_str().unwrap(), &[CAUSE]);
    assert_eq!([&hit["session"], &hit["project"]], ["leak0000", "my 项目"]);
    assert_eq!(found(&world, &["thumbnail eviction"], "speaker"), ["assistant"]);
    let printed = world.handoff(&["search", "thumbnail"]).ok();
    insta::with_settings!({ filters => vec![(r"\(.* ago\)", "({ago})"), (r"[0-9a-f]{8}:", "{mark}:")] }, {
        insta::assert_snapshot!(printed);
    });
}

#[test]
fn words_are_found_in_any_script_and_identifiers_whole_or_in_part() {
    let world = World::new();
    let said = [
        "Call parseInvoiceRows first.",
        "Set MAX_RETRY_COUNT to 4.",
        "Use strip() on each name.",
        "Die Überweisung fehlt.",
        "Офис в городе Москва.",
        "對賬單每天凌晨生成。",
        "门锁坏了。",
    ];
    for (number, text) in said.iter().enumerate() {
        ended(&world, &format!("script{number}0"), "Go on.", text);
    }
    remember(&world, "Die ÄNDERUNG betrifft 發票", &[]);
    for (query, index) in [
        ("parseinvoicerows", 0),
        ("parse rows", 0),
        ("maxRetryCount", 1),
        ("retries", 1),
        ("überweisung", 3),
        ("МОСКВА", 4),
        ("对账单什么时候生成", 5),
        ("锁", 6),
    ] {
        assert_eq!(found(&world, &[query], "text"), [said[index]], "{query}");
    }
    assert_eq!(hits(&world, &["Stripe"]).len(), 0);
    for query in ["änderung", "发票"] {
        assert_eq!(found(&world, &[query], "source")[0], "memory", "{query}");
    }
}

#[test]
fn a_saved_decision_comes_first_then_this_repository_and_nothing_twice() {
    let mut world = World::new();
    ended(
        &world,
        "here0000",
        "Go on.",
        "The pelican queue could run on Kafka, with three brokers.",
    );
    let here = std::mem::replace(&mut world.project, world.root.join("tmp"));
    ended(&world, "there000", "Go on.", "The pelican queue needs a bigger disk before the launch.");
    world.project = here;
    ended(
        &world,
        "saved000",
        "Remember that we decided the pelican queue stays in SQLite.",
        "Noted.",
    );
    let all = hits(&world, &["pelican queue", "--all"]);
    let places =
        Vec::from_iter(all.iter().map(|hit| format!("{} {}", hit["source"], hit["project"])));
    assert_eq!(places, [r#""memory" "my 项目""#, r#""session" "my 项目""#, r#""session" "tmp""#]);
}

#[test]
fn notes_errors_and_reports_are_found_and_a_searchs_own_question_is_not() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Start.");
    claude.call(
        "Bash",
        json!({ "command": "make" }),
        Err("Exit code 2\nerror: no rule for quokka"),
    );
    claude.call(
        "Agent",
        json!({ "prompt": "Survey" }),
        Ok(json!({ "stdout": "The wombat module is unused." })),
    );
    claude.compact("Work went on.\nFINDING: The numbat cron runs in UTC");
    claude.append_user(
        "<command-name>/recall</command-name><command-args>where is the bilby?</command-args>",
    );
    claude.bash("handoff search bilby", "Found nothing about bilby");
    for (query, kind) in [("quokka", "error"), ("wombat", "report"), ("numbat", "finding")] {
        assert_eq!(found(&world, &[query], "type")[0], kind);
    }
    assert_eq!(hits(&world, &["bilby"]).len(), 0);
}

#[test]
fn show_opens_the_conversation_around_a_hit_and_pages_through_all_of_it() {
    let world = World::new();
    let claude = Simulated::new(&world);
    for number in 0..150 {
        claude.append_user(format!("Check ledger{number}x."));
        let reply = format!("Reply{number}x. {}", "It adds up. ".repeat(80));
        claude.append_assistant(json!({ "type": "text", "text": reply }), json!({}));
    }
    claude.reply("Done.");
    let first = world.handoff(&["show", &found(&world, &["ledger70x"], "id")[0]]).ok();
    assert_has(&first, &["#71 user", "> Check ledger70x.", "> Reply69x.", "> Reply70x."]);
    assert_lacks(&first, &["ledger60x", "ledger80x"]);
    let mut all = first.clone();
    for way in ["Earlier: handoff show ", "Later: handoff show "] {
        let mut page = first.clone();
        while let Some((_, rest)) = page.split_once(way) {
            page = world.handoff(&["show", rest.lines().next().unwrap()]).ok();
            all += &page;
        }
    }
    for number in 0..150 {
        assert_eq!(all.matches(&format!("ledger{number}x")).count(), 1, "{number}");
    }
}

#[test]
fn accents_and_korean_particles_do_not_hide_a_word() {
    let world = World::new();
    ended(&world, "earlier0", "Go on.", "The café menu is cached. 데이터베이스는 Redis를 씁니다.");
    let id = remember(&world, "Ünal's résumé parser; 배포는 화요일에 합니다", &[]);
    for query in ["cafe", "CAFÉ", "데이터베이스", "데이터베이스를", "redis"] {
        assert_eq!(found(&world, &[query], "session"), ["earlier0"], "{query}");
    }
    for query in ["resume", "unal", "배포", "배포가"] {
        assert_eq!(found(&world, &[query], "id"), [&*id], "{query}");
    }
}

#[test]
fn yesterday_and_a_month_end_where_they_end() {
    let world = World::new();
    leak_session(&world);
    let yesterday = chrono::Utc::now() - chrono::Duration::days(1);
    let [old, recent, _] =
        ["We chose Redis", "We chose Kafka", "We chose NATS"].map(|it| remember(&world, it, &[]));
    backdate(&world, &old, "2026-02-10");
    backdate(&world, &recent, &yesterday.to_rfc3339());
    for query in ["what did we decide yesterday?", "what did I do yesterday"] {
        assert_eq!(found(&world, &[query], "id"), [&*recent], "{query}");
    }
    for query in ["decisions in February 2026", "2026年2月决定了什么"] {
        assert_eq!(found(&world, &[query], "id"), [&*old], "{query}");
    }
    assert_eq!(found(&world, &["what did I work on in March 2026?"], "session"), ["leak0000"]);
}

#[test]
fn a_memory_with_half_of_the_words_comes_before_talk_with_all_of_them() {
    let world = World::new();
    ended(&world, "earlier0", "Go on.", "I staged the change, and it addresses the review.");
    let id = remember(&world, "Staging is at kiln.internal", &[]);
    assert_eq!(found(&world, &["staging address"], "id")[0], id);
}

#[test]
fn a_hit_says_how_to_reopen_its_session_also_after_its_worktree_is_removed() {
    let world = World::new().in_git();
    world.git(&["worktree", "add", "../side"]);
    let side =
        Simulated { project: world.root.join("side"), ..Simulated::with_id(&world, "side0000") };
    side.say("Build the quince report.");
    side.reply("Built.");
    let reopen = || found(&world, &["quince"], "reopen");
    assert!(
        reopen()[0].starts_with("cd ") && reopen()[0].ends_with(" && claude --resume side0000")
    );
    world.git(&["worktree", "remove", "../side"]);
    assert_eq!(reopen(), ["handoff resume side0000"]);
    std::fs::remove_file(world.data().join("cache-3.db")).unwrap();
    assert_eq!(reopen(), ["handoff resume side0000"]);
    assert_has(&world.handoff(&["resume", "side0000"]).ok(), &["quince"]);
}
