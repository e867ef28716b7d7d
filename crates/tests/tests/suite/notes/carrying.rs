//! What a restore keeps of earlier summaries and talk, and what it lets go.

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
fn a_repeat_is_merged_and_what_is_overturned_or_done_is_retired() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Build the shop.");
    claude.compact(
        "DECISION: Store orders in Postgres\nFINDING: The worker retries failed uploads twice\n\
         VALUE: The tunnel is on port 9000\nOPEN: Write the refund email",
    );
    let todo =
        |status| json!({ "todos": [{ "content": "Write the refund email", "status": status }] });
    claude.call("TodoWrite", todo("pending"), Ok(json!({})));
    claude.call("TodoWrite", todo("completed"), Ok(json!({})));
    claude.compact(
        "DECISION: Store orders in MySQL\n\
         FINDING: The worker retries failed uploads twice, a minute apart\nOBSOLETE: V1",
    );
    let restored = claude.compact(EMPTY);
    assert_has(&restored, &["[D2] Store orders in MySQL", "[F1] The worker", "a minute apart"]);
    assert_eq!(restored.matches("retries failed uploads").count(), 1);
    assert_lacks(&restored, &["Postgres", "9000", "[O1]"]);
}

#[test]
fn the_first_of_1500_notes_comes_back_when_the_work_returns_to_it() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let old = [
        "Invoice PDFs lose their fonts unless rendered with --embed",
        "短信验证码在凌晨会被运营商限流",
    ];
    claude.say("Build the shop.");
    claude.compact(&format!("PITFALL: {}\nFINDING: {}", old[0], old[1]));
    let kinds = ["DECISION", "FINDING", "PITFALL", "VALUE", "OPEN"];
    for round in 0..99 {
        claude.say(&format!("Look at the queue of shard {round}."));
        let line = |n: usize| {
            let (kind, id) = (kinds[n % 5], round * 15 + n);
            format!("{kind}: Queue q{id} of shard {round} drains through worker_{id}\n")
        };
        claude.compact(&(0..15).map(line).collect::<String>());
    }
    assert_lacks(&claude.compact(EMPTY), &old);
    claude.say("The invoice looks wrong in the PDF viewer.");
    assert_has(&claude.compact("The PDF is being looked at."), &old[..1]);
    claude.say("用户说收不到验证码");
    assert_has(&claude.compact("正在排查。"), &old[1..]);
    let carried = world.handoff(&["notes", "--json"]).json();
    let by_model = carried.as_array().unwrap().iter().filter(|note| note["source"] == "model");
    assert_eq!(by_model.count(), 2 + 99 * 15);
}

#[test]
fn an_answer_comes_with_what_it_chose_and_spent_talk_stays_out() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Please add a spinner to the upload page.");
    claude.edit("src/upload.ts");
    claude.reply("Done.");
    claude.say("How do we learn of new payments?");
    claude.reply("Option A: Poll the bank hourly\nOption B: Take its webhooks\nWhich one?");
    claude.say("yes, let's go with A");
    claude.edit("src/poll.ts");
    claude.reply("It polls.");
    claude.say("Now write the changelog.");
    claude.reply("I have started on it.");
    let restored = claude.compact(EMPTY);
    assert_has(&restored, &["let's go with A", "Poll the bank hourly"]);
    assert_has(section(&restored, "Task"), &["Now write the changelog.", "I have started on it."]);
    assert_lacks(&restored, &["spinner", "How do we learn"]);
}

#[test]
fn what_an_earlier_summary_said_in_prose_comes_back_but_not_its_passing_state() {
    let world = World::new();
    let claude = Simulated::new(&world);
    let cause = "Exports hung because the proxy buffers chunked responses until they end";
    claude.say("Fix the export.");
    claude.compact(&format!(
        "1. Problem Solving:\n   - {cause}\n2. Current Work:\n   - Halfway through renaming the helpers"
    ));
    claude.say("Now the import.");
    let restored = claude.compact("The import is being written.");
    assert_has(&restored, &[cause]);
    assert_lacks(&restored, &["Halfway"]);
    assert_lacks(&claude.compact(&format!("The import is done. {cause}.")), &["proxy"]);
}
