//! Which notes a restore carries from earlier summaries, and which it lets go.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, section};
use serde_json::json;

const EMPTY: &str = "Work went on.";

#[test]
fn each_kind_is_kept_in_the_forms_that_models_write() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the importer, and keep the log quiet while you are at it.");
    claude.compact(
        "Work began.\n\
         - **RULE:** \"keep the log quiet\" (no debug lines)\n\
         **DECISION**: Stream rows, since files reach 4 GB\n\
         1. 发现：超时来自代理的 30 秒限制\n\
         * 落とし穴：`make all` は並列だと失敗する\n\
         `VALUE:` Staging is on port 8443\n\
         OPEN：Backfill March",
    );
    let restored = claude.compact(EMPTY);
    assert_has(section(&restored, "Rules"), &["keep the log quiet"]);
    assert_has(
        &restored,
        &[
            "[D1] Stream rows, since files reach 4 GB",
            "[F1] 超时来自代理的 30 秒限制",
            "[P1] `make all` は並列だと失敗する",
            "[V1] Staging is on port 8443",
            "[O1] Backfill March",
        ],
    );
}

#[test]
fn a_note_ends_only_by_its_id_and_only_the_same_text_is_a_repeat() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the shop.");
    claude.compact(
        "DECISION: Pin pandas >= 2\nDECISION: Deploy to staging and production\n\
         VALUE: The tunnel is on port 9000\nOPEN: Write the refund email\nFINDING: Uploads retry twice",
    );
    claude.compact(
        "OBSOLETE: V1, O1\nDECISION: Pin pandas < 2\nDECISION: Deploy to staging\nFINDING: uploads retry twice.",
    );
    let restored = claude.compact(EMPTY);
    let decisions = section(&restored, "Decisions");
    let places = ["[D1] Pin pandas >= 2", "[D3] Pin pandas < 2", "[D4] Deploy to staging\n"]
        .map(|line| decisions.find(line).unwrap_or_else(|| panic!("{line}: {decisions}")));
    assert!(places.is_sorted());
    assert_eq!(restored.matches("ploads retry").count(), 1);
    assert_lacks(&restored, &["9000", "refund"]);
}

#[test]
fn an_amendment_retires_a_note_and_writes_it_anew() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the shop.");
    claude.compact("VALUE: Staging is on port 8443");
    claude.compact("OBSOLETE: V1\nVALUE: Staging is on port 8443, behind the VPN");
    let restored = claude.compact(EMPTY);
    assert_has(&restored, &["[V2] Staging is on port 8443, behind the VPN"]);
    assert_lacks(&restored, &["[V1]"]);
}

#[test]
fn notes_that_outgrow_the_digest_are_shown_whole_to_be_folded() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let steering = || claude.fire("PreCompact", json!({ "trigger": "auto" }));
    let note = |id: usize| {
        format!(
            "Queue q{id} drains through worker_{id}, which holds the lease for {id} seconds and then hands it to the next shard in the ring"
        )
    };
    claude.say("Build the shop.");
    for window in [1..=22, 23..=44] {
        assert_lacks(&steering(), &["Fold them"]);
        claude.compact(&String::from_iter(window.map(|id| format!("FINDING: {}\n", note(id)))));
    }
    let asked = steering();
    assert_has(&asked, &["Fold them", "To amend an item"]);
    (1..=44).for_each(|id| assert_has(&asked, &[&format!("[F{id}] {}", note(id))]));

    let ids = Vec::from_iter((1..=44).map(|id| format!("F{id}"))).join(", ");
    claude.compact(&format!("OBSOLETE: {ids}\nFINDING: Each queue qN drains through worker_N"));
    assert_eq!(section(&claude.compact(EMPTY), "Project").matches("[F").count(), 1);
    assert_lacks(&steering(), &["Fold them", "[F1]"]);
}

#[test]
fn the_prose_of_a_summary_is_not_mined_for_notes() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Fix the export.");
    claude.compact(
        "1. Problem Solving:\n   - Exports hung because the proxy buffers chunked responses\n\
         2. Key decisions:\n   - We decided to keep payloads as JSON",
    );
    claude.say("Now the import.");
    assert_lacks(&claude.compact(EMPTY), &["proxy", "JSON"]);
    assert_eq!(world.handoff(&["notes", "--json"]).json(), json!([]));
}
