//! The report and the audit show the restores that happened, and mark those that are worked out.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{page_of, read_as_text, restores_in};
use crate::audit::SECRET;
use crate::memory::remember;
use crate::tasks::with_task;

const THREE_SENTENCES: &str =
    "Add refunds to the shop. Never push to main. Start with the gateway.";

pub fn summarise(claude: &Simulated<'_>, summary: &str) -> Value {
    claude.append(
        json!({ "type": "user", "isCompactSummary": true, "message": { "content": summary } }),
    )
}

fn inject(claude: &Simulated<'_>, texts: &[&str]) -> Value {
    let added = json!({ "type": "hook_additional_context", "content": texts });
    claude.append(json!({ "type": "attachment", "attachment": added }))
}

fn audit(claude: &Simulated<'_>) -> String {
    claude.world.handoff(&["audit", claude.transcript.to_str().unwrap()]).ok()
}

fn audit_json(claude: &Simulated<'_>) -> Value {
    claude.world.handoff(&["audit", "--json", claude.transcript.to_str().unwrap()]).json()[0].take()
}

#[test]
fn with_the_plugin_off_nothing_is_said_to_be_restored() {
    let cases = [
        (
            "en",
            ["Would have restored 1 / 1", "never got this text", "would have restored 1"],
            "Restored",
        ),
        ("zh", ["本可恢复 1 / 1", "模型从未收到", "本可恢复 1 项"], "已恢复"),
    ];
    for (language, [figure, warning, printed], claim) in cases {
        let world = World::new().with("LANG", language);
        let claude = Simulated::new(&world);
        claude.append_user("Never push to main.");
        summarise(&claude, "Work went on.");
        let page = read_as_text(&page_of(&claude));
        assert_has(&page, &[figure, warning]);
        assert_has(&audit(&claude), &[printed]);
        assert_lacks(&(page + &audit(&claude)), &[claim, "auto-handoff restored"]);
    }
}

#[test]
fn with_the_plugin_on_the_restore_is_the_transcripts_own() {
    for language in ["en", "zh"] {
        let world = with_task(World::new().with("LANG", language));
        remember(&world, "We decided to keep money in cents", &[]);
        remember(&world, "I prefer small commits", &[]);
        let claude = Simulated::new(&world);
        claude.say("Never push to main.");
        let injected = claude.compact("Work went on.");
        assert_has(&injected, &["money in cents", "small commits", "Export CSV"]);
        inject(&claude, &["Another plugin's text", &injected]);
        remember(&world, "We decided on Redis afterwards", &[]);

        let page = page_of(&claude);
        assert_eq!(restores_in(&page), [injected.as_str()]);
        assert_lacks(&page, &["ould have", "本可"]);
        let compaction = &audit_json(&claude)["compactions"][0];
        assert_eq!(
            [&compaction["restored"], &compaction["is_injected"]],
            [&json!(injected), &json!(true)]
        );
    }
}

#[test]
fn items_are_held_against_the_injected_text_and_not_against_todays() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user("Never push to main.");
    claude.append_user("Always indent with tabs.");
    summarise(&claude, "Work went on.");
    inject(&claude, &[&format!("[AUTO-HANDOFF restore]\nNever push to main.\n{SECRET}")]);
    assert_has(&audit(&claude), &["↩ Never push to main.", "✗ Always indent with tabs."]);
    assert_lacks(&page_of(&claude), &[SECRET]);
}

#[test]
fn only_what_reached_the_model_after_this_summary_is_its_restore() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let ours = "[AUTO-HANDOFF restore] Never push to main.";
    claude.append_user("Never push to main.");
    summarise(&claude, "Work began.");
    let first = inject(&claude, &[ours]);
    summarise(&claude, "Work went on.");
    // Written again by a resume, given to a subagent, only printed, pasted, and of another kind.
    claude.append_raw(format!("{first}\n"));
    let of_subagent =
        json!({ "type": "attachment", "isSidechain": true, "attachment": first["attachment"] });
    claude.append_raw(format!("{of_subagent}\n"));
    claude.append(
        json!({ "type": "attachment", "attachment": { "type": "hook_success", "stdout": ours } }),
    );
    claude.append_user(ours);
    inject(&claude, &["[AUTO-HANDOFF] From earlier sessions."]);

    let compactions = &audit_json(&claude)["compactions"];
    assert_eq!([&compactions[0]["is_injected"], &compactions[1]["is_injected"]], [true, false]);
    assert_has(
        &read_as_text(&page_of(&claude)),
        &[
            "at 1 of the 2 compactions",
            "Items dropped 1 / 1",
            "Restored 1 / 1",
            "Would have restored 1 / 1",
        ],
    );
}

#[test]
fn what_the_agent_carried_over_itself_is_kept() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user("Look at the totals first.");
    let carried = claude.append_user("Then fix the header row.");
    let metadata =
        json!({ "trigger": "auto", "preservedMessages": { "uuids": [carried["uuid"]] } });
    claude.append(
        json!({ "type": "system", "subtype": "compact_boundary", "parentUuid": null, "compactMetadata": metadata }),
    );
    summarise(&claude, "Work went on.");
    assert_has(&audit(&claude), &["1 of 2 dropped", "↩ Look at the totals first."]);
}

#[test]
fn one_sentence_of_three_is_partly_restored_or_partly_kept() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user(THREE_SENTENCES);
    for summary in ["Work began.", "The user said: never push to main."] {
        summarise(&claude, summary);
        inject(&claude, &["[AUTO-HANDOFF restore]\n- \"Never push to main.\""]);
    }
    assert_has(
        &audit(&claude),
        &[
            "restored 0, and 1 partly",
            "(partly: 1 of 3 sentences)",
            "(partly kept: 1 of 3 sentences)",
        ],
    );
    let compaction = &audit_json(&claude)["compactions"][0];
    assert_eq!(compaction["messages"], json!({ "kept": 0, "restored": 0, "left_out": 1 }));
    assert_eq!(compaction["items"][0]["outcome"], "partly_restored");
    assert_has(
        &page_of(&claude),
        &["Partly restored 1", "Partly kept 1", ". <mark>Never push to main.</mark> Start with"],
    );
}

#[test]
fn an_item_counts_once_however_many_compactions_drop_it() {
    let world = World::new();
    let claude = Simulated::new(&world);
    for numbers in [0..10, 10..30] {
        for number in numbers {
            claude.append_user(format!("Look at report {number} again"));
        }
        summarise(&claude, "Work went on.");
    }
    assert_has(&audit(&claude), &["10 of 10 dropped", "dropped 30 of 30 items"]);
    assert_has(&read_as_text(&page_of(&claude)), &["Items dropped 30 / 30"]);
    let outcomes = audit_json(&claude)["outcomes"].take();
    assert_eq!(outcomes.as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>(), 30);
}
