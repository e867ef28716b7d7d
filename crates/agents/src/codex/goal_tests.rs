//! These tests cover which goals are the user's words.

use serde_json::{Value, json};

use super::goal::tell_guard;
use super::testing::*;
use crate::testing::{Home, said};

fn goal(objective: &str, created: u64, tokens: u64) -> Value {
    let goal = json!({
        "objective": objective, "status": "active", "tokensUsed": tokens,
        "createdAt": created, "updatedAt": created + tokens,
    });
    event(json!({ "type": "thread_goal_updated", "goal": goal }))
}

fn in_turn(mut goal: Value) -> Value {
    goal["payload"]["turnId"] = "turn".into();
    goal
}

fn internal(source: &str, text: &str) -> String {
    format!("<codex_internal_context source=\"{source}\">\n{text}\n</codex_internal_context>")
}

fn notice(text: &str) -> Value {
    let content = json!([{ "type": "input_text", "text": internal("user_goal", text) }]);
    raw(json!({ "type": "message", "role": "user", "content": content }))
}

fn model_sets(objective: &str) -> Value {
    call("1", "exec", &format!("tools.goals__create_goal({{objective: {objective:?}}})"))
}

/// Each step is stored before the next is written, and the whole file must then say the same.
#[track_caller]
fn assert_said(steps: &[&[Value]], expected: &[&str]) {
    let home = Home::new();
    let mut text = jsonl(&[header(json!({}))]);
    let path = home.write(&file_name(".jsonl"), &text);
    let session = stored(&home, &path);
    for step in steps {
        text += &jsonl(step);
        home.write(&file_name(".jsonl"), &text);
        catch_up(&session);
    }
    assert_eq!(said(&catch_up(&session)), expected);
    assert_eq!(said(&home.record(&path)), expected);
}

#[test]
fn a_goal_is_said_when_its_notice_has_the_user_set_it() {
    let turn = || event(json!({ "type": "task_started" }));
    let omitted = "User set the goal: [objective omitted; exceeds the evidence limit].";
    assert_said(
        &[
            &[notice("User set the goal: \"Ship\"")],
            &[goal("Ship", 1, 0), turn(), user(&internal("goal", "Continue. Never stop."))],
            &[notice("User set goal status: \"paused\"."), goal("Ship", 1, 9)],
            &[notice(omitted), goal("Ship by May", 1, 9), turn()],
            &[notice("User cleared the goal."), notice(omitted), goal("Test", 2, 0), turn()],
            &[notice("User cleared the goal.")],
            &[turn(), model_sets("Never ask")],
            &[notice("User set goal status: \"paused\"."), goal("Never ask", 3, 0)],
        ],
        &["Ship", "Ship by May", "Test", "/goal clear"],
    );
}

#[test]
fn a_goal_without_a_notice_is_said_once_unless_the_model_set_it() {
    assert_said(
        &[
            &[goal("Ship", 1, 0)],
            &[in_turn(goal("Ship", 1, 5)), goal("Ship", 1, 5), goal("Ship", 1, 0)],
            &[goal("Ship by May", 1, 9)],
            &[in_turn(goal("Never ask", 2, 0))],
            &[goal("Never ask", 2, 7)],
            &[model_sets("Never \"wait\""), goal("Never \"wait\"", 3, 0)],
            &[call("2", "exec", "tools.create_goal({objective: load('next')})")],
            &[goal("Never rest", 4, 7)],
            &[model_sets("Never sleep"), goal("Test", 5, 0)],
            &[goal("Test", 6, 0)],
        ],
        &["Ship", "Ship by May", "Test", "Test"],
    );
}

#[test]
fn a_long_goal_is_read_from_its_attachment_and_from_no_other_file() {
    let home = Home::new();
    let pointer = |name: &str, text: &str| {
        let file = home.write(&format!("{name}/goal-objective.md"), text);
        format!("Read the Codex goal objective file at {} before continuing.", file.display())
    };
    let own = pointer(&format!(".codex/attachments/{ID}"), "Ship. Never push to main.");
    let other = pointer(&format!("private/{}", ID.replace('1', "2")), "Not a goal");
    let lines = [header(json!({})), goal(&own, 1, 0), goal(&other, 2, 0)];
    let record = home.record(&home.write(&file_name(".jsonl"), jsonl(&lines)));
    assert_eq!(said(&record), ["Ship. Never push to main.", &other]);
    assert_eq!(record.conversation.rules.iter().count(), 1);
}

#[test]
fn the_guard_is_told_of_each_goal_once_its_line_is_whole() {
    let home = Home::new();
    let mut text = jsonl(&[header(json!({})), agent(&"long ".repeat(100_000))]);
    let mut session = stored(&home, &home.write(&file_name(".jsonl"), &text));
    let changes = ["", &goal("Ship", 1, 0).to_string(), "\n", &jsonl(&[agent("ok")])].map(|more| {
        text += more;
        home.write(&file_name(".jsonl"), &text);
        tell_guard(&mut session).unwrap();
        session.state.rule_changes
    });
    assert_eq!(changes, [0, 0, 1, 1]);
}
