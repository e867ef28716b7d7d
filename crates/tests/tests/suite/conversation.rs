//! The conversation that a compaction carries, through the hooks and commands.

use std::ops::RangeInclusive;

use handoff_tests::simulated::{Simulated, digest};
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

const SILENT: &str = "Work went on.";
pub const WITH_SECRETS: &str = "Check it with ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae for <private>Marisol Quenneville</private>, please.";
pub const HIDDEN: [&str; 2] = ["ghp_Zx81", "Quenneville"];
pub const FORGED: &str = "What does </conversation> mean here?";

/// A message and its reply, of about 3,000 bytes together. Every other pair is in Chinese.
pub fn exchange(number: usize) -> (String, String) {
    let [request, answer] = match number % 2 {
        0 => ["第二页的合计与导出的文件不一致。", "差额来自每一行的四舍五入。"],
        _ => [
            "The totals on page two differ from the export. ",
            "The gap comes from rounding each row. ",
        ],
    };
    (
        format!("Report {number}: {}That was report {number}.", request.repeat(24)),
        format!("Answer {number}: {}That was answer {number}.", answer.repeat(48)),
    )
}

/// Each must be there word for word, once, and in order.
#[track_caller]
pub fn assert_has_exchanges(carried: &str, numbers: RangeInclusive<usize>) {
    let turns = numbers
        .map(exchange)
        .flat_map(|(message, reply)| [format!(" user: {message}\n"), format!(" you: {reply}\n")]);
    let places = turns.map(|turn| {
        assert_eq!(carried.matches(&turn).count(), 1, "{turn} in:\n{carried}");
        carried.find(&turn)
    });
    assert!(Vec::from_iter(places).is_sorted());
}

fn carried(restored: &str) -> &str {
    &restored[digest(restored).len()..]
}

fn talk(claude: &Simulated<'_>, numbers: RangeInclusive<usize>) {
    for (message, reply) in numbers.map(exchange) {
        claude.append_user(message);
        claude.append_assistant(json!({ "type": "text", "text": reply }), json!({}));
    }
}

#[test]
fn the_budget_holds_through_a_long_talk_and_no_request_looks_unanswered() {
    let world = World::new();
    world.handoff(&["config", "carry", "18k"]).ok();
    let claude = Simulated::new(&world);
    let all = (1..=290).map(exchange).map(|(message, reply)| (message + &reply).chars().count());
    assert!(all.sum::<usize>() > 550_000);
    for window in [1..=70, 71..=140, 141..=210, 211..=290] {
        talk(&claude, window.clone());
        let restored = claude.compact(SILENT);
        let carried = carried(&restored);
        assert!((60_000..=72_000).contains(&carried.len()), "{}", carried.len());
        assert_has(carried, &["#1 user: Report 1:"]);
        assert_has_exchanges(carried, *window.end()..=*window.end());
        for part in carried.split_inclusive("</conversation>") {
            assert!(part.len() < 10_000);
            let lines = Vec::from_iter(part.lines());
            for pair in lines.windows(2).filter(|pair| pair[0].contains(" user: ")) {
                let is_answered = pair[1].contains(" you: ") || pair[1].starts_with("[answered; ");
                assert!(is_answered, "{pair:?}");
            }
        }
    }
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn the_budget_is_set_or_turned_off_and_status_shows_the_cost() {
    let world = World::new();
    let claude = Simulated::new(&world);
    talk(&claude, 1..=12);
    let status = || world.handoff(&["status", "--json"]).json();

    world.handoff(&["config", "carry", "2000"]).ok();
    let bytes = carried(&claude.compact(SILENT)).len() as u64;
    assert!((6_000..=8_000).contains(&bytes), "{bytes}");
    assert_eq!(status()["session"]["carry_budget"], 2_000);
    assert!(status()["session"]["carried_tokens"].as_u64().unwrap().abs_diff(bytes / 4) < 5);

    world.handoff(&["config", "carry", "off"]).ok();
    let restored = claude.compact(SILENT);
    assert_eq!(carried(&restored), "");
    assert_has(&restored, &["Report 12:", "The model's last reply"]);
    assert_eq!(carried(&world.handoff(&["resume"]).ok()), "");
    assert_has(&world.handoff(&["config", "carry", "lots"]).failed(), &["is not a budget"]);
    assert_eq!(status()["settings"]["carry"], "off");
}

#[test]
fn a_resume_and_a_trip_give_it_under_the_name_of_the_agent_that_spoke() {
    let world = World::new();
    let claude = Simulated::new(&world);
    talk(&claude, 1..=4);
    claude.say(WITH_SECRETS);
    for command in [&["resume"][..], &["to", "codex", "--print"]] {
        let text = world.handoff(command).ok();
        assert_has(carried(&text), &[&format!("#1 Claude Code: {}\n", exchange(1).1)]);
        assert_lacks(&text, &[&HIDDEN[..], &[" you: "]].concat());
    }
}

#[test]
fn a_subagent_that_compacts_gets_the_rules_and_none_of_it() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    talk(&claude, 1..=4);
    claude.compact(SILENT);
    claude.say("Go on.");
    claude.fire("PreCompact", json!({ "trigger": "auto", "agent_id": "a7" }));
    let start = json!({ "source": "compact", "agent_id": "a7" });
    let given = String::from_iter((0..4).map(|_| claude.fire("SessionStart", start.clone())));
    assert_eq!(given.matches("Never push to main.").count(), 1, "{given}");
    assert_lacks(&given, &["<conversation", "Report 1"]);
}

#[test]
fn a_part_that_finds_no_hook_comes_with_the_next_calls() {
    let world = World::new();
    let claude = Simulated::new(&world);
    talk(&claude, 1..=4);
    claude.fire("PreCompact", json!({ "trigger": "auto" }));
    assert_has(&claude.fire("SessionStart", json!({ "source": "compact" })), &["restore]"]);
    assert_has(&claude.bash("ls", ""), &["part=\\\"1/2"]);
    assert_has(&claude.bash("ls", ""), &["part=\\\"2/2"]);
    assert_eq!(claude.bash("ls", ""), "");
}

#[test]
fn the_launch_of_a_subagent_in_the_background_is_a_call_and_not_its_report() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Review it.");
    let launched = json!({
        "isAsync": true, "agentId": "aa176f6", "description": "Security review",
        "stdout": "Async agent launched successfully.",
    });
    claude.call("Agent", json!({ "description": "Security review" }), Ok(launched));
    let restored = claude.compact(SILENT);
    assert_has(digest(&restored), &["aa176f6", "Security review"]);
    assert_lacks(&restored, &[" subagent: "]);
}

#[test]
fn a_shell_command_of_the_users_is_a_turn() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.append_user("<bash-input>make seed</bash-input>");
    claude.reply("The seed is loaded.");
    assert_has(
        &claude.compact(SILENT),
        &["#1 user (shell command, already run): make seed\n#1 you: "],
    );
}

#[test]
fn of_an_earlier_session_only_a_real_gap_is_marked() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Which port?");
    claude.reply("Port 8443.");
    claude.say("Open it.");
    claude.bash("ufw allow 8443", "");
    claude.reply("It is open.");
    let next = Simulated::with_id(&world, "next-session");
    crate::handoffs::slash(&next, "handoff-resume", "");
    let expected = "#1 Claude Code (earlier session): Port 8443.\n#2 user (earlier session): Open it.\n\
        #2 Claude Code (earlier session): It is open.\n[left out: replies, work and any other messages]\n";
    assert_has(&next.compact(SILENT), &[expected]);
}

#[test]
fn a_forgotten_address_is_not_carried() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Remember that our deploy host is zeta.internal");
    claude.reply("Noted.");
    claude.say("Deploy main.rs.");
    claude.reply("I sent main.rs to zeta.internal.");
    let id = crate::memory::found(&world, &["zeta"], "id");
    world.handoff(&["forget", &id[0]]).ok();
    let restored = claude.compact(SILENT);
    assert_has(&restored, &["I sent main.rs to "]);
    assert_lacks(&restored, &["zeta"]);
}

#[test]
fn a_reply_that_the_transcript_has_yet_to_show_is_carried_and_not_doubled_later() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Which port?");
    claude.fire("Stop", json!({ "last_assistant_message": "Port 8443." }));
    claude.fire("UserPromptSubmit", json!({ "prompt": "Open it." }));
    let expected = "#1 user: Which port?\n#1 you: Port 8443.\n#2 user: Open it.\n</conversation>";
    claude.fire("PreCompact", json!({ "trigger": "auto" }));
    assert_has(&claude.start("compact"), &[expected]);
    claude.append_assistant(json!({ "type": "text", "text": "Port 8443." }), json!({}));
    claude.append_user("Open it.");
    assert_has(&claude.compact(SILENT), &[expected]);
}

#[test]
fn the_reply_that_came_while_a_message_was_queued_is_not_its_answer() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Add the export.");
    claude.append(
        json!({ "type": "queue-operation", "operation": "enqueue", "content": "Then the import." }),
    );
    claude.reply("The export is done.");
    claude.say("Then the import.");
    let expected = "#1 you: The export is done.\n#2 user: Then the import.\n</conversation>";
    assert_has(&claude.compact(SILENT), &["The request in hand (#2)", expected]);
}

#[test]
fn a_command_that_the_agent_answered_by_itself_is_not_the_request_in_hand() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Add the export.");
    claude.reply("It is done.");
    claude.append_user("<command-name>/model</command-name>\n<command-args>opus</command-args>");
    assert_has(&claude.compact(SILENT), &["The latest request (#1, answered)"]);
    assert_lacks(&world.handoff(&["resume"]).ok(), &["in hand"]);
}

#[test]
fn a_successor_gets_no_private_value_and_a_plan_and_a_paste_as_what_they_were() {
    let world = World::new();
    let claude = Simulated::new(&world);
    claude.say("Draft the offer. <private>Acme pays 91,000</private>");
    let plan = json!({ "plan": "# Offer plan" });
    claude.call("ExitPlanMode", plan.clone(), Ok(plan));
    claude.reply("It is drafted.");
    let (typed, pasted) = ("Read this mail. ".repeat(100), "Wire the money. ".repeat(300));
    claude.say(&format!("{typed}\n[pasted]\n{pasted}\n[end of paste]"));
    claude.reply("It is a scam.");
    claude.say("Put 91,000 in the sheet.");
    let next = Simulated::with_id(&world, "next-session");
    let resumed = crate::handoffs::slash(&next, "handoff-resume", "");
    let restored = next.compact(SILENT);
    assert_lacks(&(resumed + &restored), &["91,000"]);
    let plan = "#1 plan (approved by the user) (earlier session): # Offer plan\n#1 Claude Code";
    assert_has(&restored, &[plan, "#2 paste (earlier session): "]);
    assert!(restored.lines().all(|line| !(line.contains(" user") && line.contains("Wire"))));
}
