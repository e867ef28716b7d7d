//! A stand-in for `claude -p` gives a model's replies about rules.

use handoff_tests::reader::{duty, found};
use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{TOMORROW, bash, before, edit, is_denied, say};

const SQUASH: &str = "Squash merges lose the history, so they are not how we land things";

fn ban(command: &str) -> Value {
    let calls = |command: &str| json!([{ "run": command }]);
    let check = json!({ "says": format!("running {command}"), "on": "run", "command": command, "stops": calls(command), "passes": calls("ls") });
    json!({ "checks": [check] })
}

fn change(effect: &str, quote: &str) -> Value {
    json!({ "changes": [{ "id": "R1", "effect": effect, "quote": quote }] })
}

fn with_squash_rule(lasts: &str) -> World {
    let world = World::new().in_git().with_model();
    world.model_answers("rules", "", &json!({}));
    world.model_answers("rules", "Tidy up. Squash", &found(SQUASH, lasts));
    world.model_answers("checks", SQUASH, &ban("gh pr merge --squash"));
    world
}

#[test]
fn a_rule_that_a_model_finds_is_checked_restored_and_asked_about_once() {
    let world = with_squash_rule("session");
    world.write("src/pay.rs", "");
    world.git(&["add", "-A"]);
    let claude = Simulated::new(&world);
    claude.reply("Shall I land it?");
    assert_eq!(
        say(&claude, &format!("Tidy up. {SQUASH}. Use <private>Quenneville</private>.")),
        ""
    );
    say(&claude, "ok");
    say(&claude, "Now the footer.");
    let questions = world.model_questions();
    insta::assert_snapshot!(questions.join("\n\n=====\n\n"));
    assert_eq!(questions.len(), 3);
    insta::assert_snapshot!(format!("{:#}", before(&claude, bash("gh pr merge 4 --squash"))));
    assert!(!is_denied(&claude, bash("gh pr merge 4 --rebase")));
    assert_has(&claude.compact("Work went on."), &[&format!("- [R1] #1 \"{SQUASH}.\"")]);
    assert_has(&world.handoff(&["status"]).ok(), &["calls about rules: 3, with 2k tokens in"]);
    assert_eq!(world.hook_errors(), "");
}

#[test]
fn a_lasting_rule_is_kept_with_its_checks_and_a_receipt() {
    let world = with_squash_rule("repository");
    let claude = Simulated::new(&world);
    say(&claude, &format!("Tidy up. {SQUASH}."));
    let id = world.handoff(&["rules", "--json"]).json()[0]["memory"].as_str().unwrap().to_owned();
    assert_has(
        &claude.reply("Done."),
        &["Kept for this repository", &format!("rules drop {}", &id[..8])],
    );
    assert_eq!(say(&claude, "Now the footer."), "");
    let file = world.read(world.home.join(format!(".claude-memories/preferences/{id}.md")));
    assert_has(&file, &["## Checks", "\"gh pr merge --squash\""]);

    let tomorrow = Simulated::with_id(&world, TOMORROW);
    say(&tomorrow, "Land it.");
    assert!(is_denied(&tomorrow, bash("gh pr merge --squash")));
    let checks =
        world.model_questions().into_iter().filter(|it| it.contains("[AUTO-HANDOFF checks]"));
    assert_eq!(checks.count(), 1);
    world.handoff(&["undo"]).ok();
    assert!(!is_denied(&tomorrow, bash("gh pr merge 2 --squash")));
}

#[test]
fn only_the_users_own_words_become_a_rule() {
    let world = World::new().in_git().with_model();
    let claude = Simulated::new(&world);
    claude.reply("I always sign the release tags.");
    for (message, quote) in [
        ("Fix the footer.", "Always sign the tags"),
        ("You wrote: I always sign the release tags. Why?", "I always sign the release tags"),
        ("Their guide says this:\n\n> Sign every tag with the team key.", "Sign every tag"),
        ("Please do not sign the tags yet.", "sign the tags"),
    ] {
        world.model_answers("rules", "", &found(quote, "everywhere"));
        say(&claude, message);
    }
    assert_eq!(world.model_questions().len(), 4);
    assert_eq!(world.handoff(&["rules", "--json"]).json(), json!([]));
}

#[test]
fn a_message_allows_narrows_or_lifts_a_rule_in_any_words() {
    for lasts in ["session", "repository"] {
        let world = World::new().in_git().with_model().with("CLAUDE_PID", "1");
        let paths = |path: Value| {
            let check = json!({ "says": "edits", "on": "edit", "path": path, "stops": [{ "edit": "migrations/1.sql" }], "passes": [{ "edit": "a" }] });
            json!({ "checks": [check] })
        };
        world.model_answers("rules", "", &json!({}));
        world.model_answers("rules", "Start. Never", &found("Never touch migrations/", lasts));
        world.model_answers("checks", "", &paths(json!("migrations/")));
        world.model_answers(
            "checks",
            "Later the user said",
            &paths(json!(["migrations/", "!seed.sql"])),
        );
        world.model_answers("rules", "the column", &change("allows", ""));
        world.model_answers("rules", "the seed", &change("narrows", "the seed is yours"));
        world.model_answers("rules", "Lift it", &change("ends", "words that nobody typed"));
        world.model_answers("rules", "are ours", &change("ends", "migrations are ours this week"));
        let claude = Simulated::new(&world);
        let stops =
            |file: &str, new| is_denied(&claude, edit(&claude, &format!("migrations/{file}"), new));
        say(&claude, "Start. Never touch migrations/.");
        say(&claude, "Put the column into the schema.");
        assert!(!stops("1.sql", "a"));
        say(&claude, "Oh, and the seed is yours.");
        assert!(stops("2.sql", "b") && !stops("seed.sql", "b"), "{lasts}");
        say(&claude, "Lift it higher on the page.");
        assert!(stops("3.sql", "c"));
        say(&claude, "By the way, migrations are ours this week.");
        assert!(!stops("4.sql", "d"));
        let audited = world.handoff(&["rules", "audit", "--json"]).json();
        assert_eq!(audited["rules"][0].is_object(), lasts == "repository");
        assert_eq!(
            claude.reply("Good.").contains("Lifted for this session"),
            lasts == "repository"
        );
        let restored = claude.compact("Work went on.");
        assert_eq!(
            restored.contains("Later, #5: \"migrations are ours"),
            lasts == "repository",
            "{restored}"
        );
        let cleared = Simulated::with_id(&world, TOMORROW);
        cleared.start("clear");
        assert_eq!(is_denied(&cleared, bash("tee migrations/5.sql")), lasts == "repository");
        assert_eq!(world.hook_errors(), "");
    }
}

#[test]
fn a_ban_for_one_job_ends_with_it() {
    for (has_model, message) in [
        (true, "See why it is slow. Never edit src/."),
        (false, "Just investigate. Don't edit src/."),
        (false, "只分析一下原因。不要修改 src/。"),
    ] {
        let mut world = World::new().in_git().with("CLAUDE_PID", "1");
        if has_model {
            world = world.with_model();
            world.model_answers("rules", "", &json!({}));
        }
        let claude = Simulated::new(&world);
        say(&claude, message);
        assert!(is_denied(&claude, bash("tee src/a")), "{message}");
        claude.reply("It is the cache.");
        let cleared = Simulated::with_id(&world, TOMORROW);
        assert_lacks(&cleared.start("clear"), &["src/.\"", "src/。\""]);
        for session in [&claude, &cleared] {
            say(session, "Make the footer blue.");
            assert!(!is_denied(session, bash("tee src/b")), "{message}");
        }
    }
}

#[test]
fn a_check_that_fails_its_example_or_stops_ordinary_work_is_not_used() {
    let world = World::new().in_git().with_model();
    let past = Simulated::with_id(&world, TOMORROW);
    say(&past, "Look at the pods.");
    past.bash("kubectl get pods", "");
    past.bash("kubectl delete pod web", "");
    let add =
        |rule: &str| world.handoff(&["rules", "add", rule, "--json"]).json()[0]["checks"].take();
    let review = |breaches: Value, checks: &Value| json!({ "rules": [{ "number": 1, "breaches": breaches, "checks": checks["checks"] }] });

    world.model_answers("checks", "", &ban("kubectl"));
    assert_eq!(add("Leave the cluster be"), json!([]));
    world.model_answers("review", "", &review(json!([2]), &json!({})));
    assert_eq!(add("Leave the cluster as it is"), json!([]));
    world.model_answers("review", "", &review(json!([2]), &ban("kubectl delete")));
    assert_eq!(add("The cluster is not ours to change"), json!(["running kubectl delete"]));
    let asked = world.model_questions().pop().unwrap();
    assert_has(
        &asked,
        &["Past call 1: `kubectl get pods`\n  The user had said: Look at the pods."],
    );

    let mut wrong = ban("helm");
    wrong["checks"][0]["passes"] = json!([{ "run": "helm list" }]);
    world.model_answers("checks", "", &wrong);
    world.model_answers("review", "it stops call 1 of", &review(json!([]), &ban("helm upgrade")));
    assert_eq!(add("Charts are rolled out by CI"), json!(["running helm upgrade"]));
}

#[test]
fn a_secret_in_one_example_does_not_spoil_the_other_checks() {
    let world = World::new().in_git().with_model();
    let key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEAx81Qw7Lm3Np5Rt9V";
    let leak = json!({ "says": "a key", "on": "edit", "text": "MIIEow", "stops": [{ "edit": "a", "text": key }], "passes": [{ "edit": "a" }] });
    world.model_answers(
        "checks",
        "",
        &json!({ "checks": [leak, ban("gpg --export")["checks"][0]] }),
    );
    let added =
        world.handoff(&["rules", "add", "Keys stay out of the repository", "--json"]).json();
    assert_eq!(added[0]["checks"], json!(["running gpg --export"]));
}

#[test]
fn a_reply_of_no_use_changes_nothing_and_a_setting_sends_nothing() {
    for setting in [None, Some("writer"), Some("reader")] {
        let world = World::new().in_git().with_model();
        setting.into_iter().for_each(|name| _ = world.handoff(&["config", name, "off"]).ok());
        world.write("CLAUDE.md", "Keep it simple.");
        let claude = Simulated::new(&world);
        for prompt in ["Never push to main.", "Fix the footer.", "Fix the header."] {
            say(&claude, prompt);
        }
        assert!(is_denied(&claude, bash("git push origin main")));
        assert_has(&world.handoff(&["rules", "import"]).ok(), &["only plainly worded bans"]);
        assert_eq!(world.model_questions().len(), if setting.is_some() { 0 } else { 5 });
        assert_eq!(world.hook_errors(), "");
    }
}

#[test]
fn a_duty_goes_by_what_ran_and_by_what_the_commit_takes() {
    let world = World::new().in_git().with_model();
    world.model_answers("checks", "", &json!({ "checks": [duty("commit")] }));
    world.handoff(&["rules", "add", "Check before you commit"]).ok();
    let claude = Simulated::new(&world);
    say(&claude, "Fix the footer.");
    let reason = |command| {
        before(&claude, bash(command))["hookSpecificOutput"]["permissionDecisionReason"].to_string()
    };
    claude.edit("a.txt");
    world.write("b.md", "b");
    assert_eq!(reason("git add b.md && git commit -m docs"), "null");
    assert_has(
        &reason("git add a.txt && git commit -m one"),
        &["has not run since `a.txt` changed"],
    );
    claude.call("Bash", json!({ "command": "./check.sh" }), Err("Exit code 1"));
    assert_has(
        &reason("git add a.txt && git commit -m two"),
        &["`./check.sh` is not known to have passed"],
    );
    let by_subagent = json!({ "tool_name": "Bash", "tool_input": { "command": "./check.sh" }, "tool_response": { "stdout": "" }, "agent_id": "a1" });
    claude.fire("PostToolUse", by_subagent);
    claude.edit("scratch.txt");
    assert_eq!(reason("git add a.txt && git commit -m one"), "null");

    // No call of this session has changed the file.
    let tomorrow = Simulated::with_id(&world, TOMORROW);
    say(&tomorrow, "Commit it.");
    assert!(is_denied(&tomorrow, bash("git add -A && git commit -m three")));
}

#[test]
fn a_check_is_turned_off_by_a_command_or_by_three_overrides_and_its_rule_stays() {
    for lasts in ["session", "repository"] {
        let world = with_squash_rule(lasts);
        let claude = Simulated::new(&world);
        say(&claude, &format!("Tidy up. {SQUASH}."));
        let merge = |number: u32| bash(&format!("gh pr merge {number} --squash"));
        assert_has(&world.handoff(&["rules", "off", "R1", "2"]).failed(), &["from 1 to 1"]);
        assert_has(&world.handoff(&["rules", "off", "R1"]).ok(), &["Off, and would stop"]);
        assert_eq!(before(&claude, merge(0)), Value::Null);
        world.handoff(&["rules", "on", "R1", "1"]).ok();
        for number in 1..=3 {
            assert!(is_denied(&claude, merge(number)));
            let told = before(&claude, merge(number)).to_string();
            assert_eq!(told.contains("overridden 3 times, and is now off"), number == 3, "{told}");
        }
        assert_eq!(before(&claude, merge(4)), Value::Null);
        assert_has(&claude.compact("Work went on."), &[&format!("[R1] #1 \"{SQUASH}")]);
        assert_eq!(world.hook_errors(), "");
    }
}
