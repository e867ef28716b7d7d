//! The mod, with nothing set up but `--plugin-dir`.

use std::fs;

use handoff_tests::api::{bash, text, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{World, assert_has, assert_lacks, files_below, plugin, wait_until};
use serde_json::json;

use super::{Setup, world};

const RELEASES: [Setup; 2] = [Setup::WithMod, Setup::FirstWithMods];

fn terminal(world: &World) -> Terminal<'_> {
    let plugin = plugin::staged().to_str().unwrap();
    let flags = ["--plugin-dir", plugin, "--permission-mode=manual", "--allowedTools=Bash"];
    Terminal::start(world, &flags)
}

fn headless(world: &World) -> Headless {
    Headless::bare(world, &["--plugin-dir", plugin::staged().to_str().unwrap()])
}

/// `scripts/check-js.sh` runs this for the file that it leaves.
#[test]
#[ignore = "it only fetches the types that the mod is checked against"]
fn claude_code_writes_out_its_types() {
    isolated(|| {
        let world = world();
        let scratch = world.root.join("scratch");
        fs::create_dir(&scratch).unwrap();
        let world = world.with("CLAUDE_CODE_TMPDIR", scratch.to_str().unwrap());
        let mut claude = Headless::bare(&world, &[]);
        claude.ask("/plugin-authoring");
        let types = files_below(&scratch).into_iter().find(|it| it.ends_with("claude-code.d.ts"));
        let types = world.read(types.expect("Claude Code wrote no types"));
        assert_has(&types, &["declare module 'claude-code'"]);
        world.write(plugin::repository().join("target/lint/claude-code.d.ts"), types);
    });
}

#[test]
fn the_bar_needs_no_setup_and_moves_within_a_turn() {
    isolated(|| {
        for setup in RELEASES {
            let world = setup.small_window();
            let claude = terminal(&world);
            claude.wait_for("░░░░░░░░░░ 0%/70%");
            assert!(!world.data().join("sessions").exists());
            claude.send("Begin", [text("Begun.").at(40_000)]);
            claude.wait_for("██░░░░░░░░ 20%/70%");
            let held = bash("until [ -e go ]; do sleep 0.1; done").at(104_000);
            claude.send("Go on", [bash("sleep 2").at(104_000), held, text("Done.").at(120_000)]);
            assert_lacks(&claude.wait_for("near save point"), &["Done."]);
            world.write("go", "");
            let screen = claude.wait_for("60%/70% 💾 memory saved");
            assert_eq!(screen.matches("%/70%").count(), 1, "{screen}");
            claude.send("/handoff-config off", []);
            wait_until("the bar is gone", || !claude.screen().contains("%/70%"));
            assert!(!world.config.join("settings.json").exists());
        }
    });
}

#[test]
fn the_bar_is_of_the_window_that_claude_code_really_uses() {
    isolated(|| {
        for (is_traffic_allowed, bar) in [(false, "25%/70%"), (true, "10%/70%")] {
            let mut world = world();
            if is_traffic_allowed {
                world.variables.remove("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
            }
            let claude = terminal(&world);
            // A first turn may run up to a compaction, so the window must be right before it ends.
            claude.send("Begin", [bash("until [ -e go ]; do sleep 0.1; done").at(100_000)]);
            claude.wait_for(bar);
            world.write("go", "");
        }
    });
}

#[test]
fn a_script_of_the_users_that_runs_our_status_line_is_the_only_bar() {
    isolated(|| {
        let world = world();
        let ours = plugin::staged().join("bin/handoff-statusline");
        world.add_script("my-line", &format!("printf 'mine '; exec '{}'", ours.display()));
        let settings = json!({ "statusLine": { "type": "command", "command": "my-line" } });
        world.write(world.config.join("settings.json"), settings.to_string());
        let claude = terminal(&world);
        claude.send("Begin", [text("Begun.").at(100_000)]);
        claude.wait_for("mine ███░░░░░░░ 25%/70%");
        wait_until("ours is gone", || claude.screen().matches("%/70%").count() == 1);
    });
}

#[test]
fn slash_commands_answer_cleanly_and_compact_shows_no_steering() {
    isolated(|| {
        for setup in RELEASES {
            let world = setup.world();
            let claude = terminal(&world);
            for (command, answer) in [
                ("/handoff-resume", "nothing to resume"),
                ("/handoff-notes", "no notes here yet"),
                ("/handoff-rules add never touch __init__.py", "editing `__init__.py`"),
                ("/handoff-board", "No task is open"),
                ("/handoff-config 80%", "threshold 80%"),
                ("/handoff-mode", "Mode: manual"),
                ("/handoff-status", "Handoffs"),
                ("/handoff-setup", "status line"),
            ] {
                claude.send(command, []);
                assert_lacks(&claude.wait_for(answer), &["blocked by hook"]);
            }
            assert!(claude.api.script().requests.is_empty());
            claude.send("/remember We use pnpm", [text("Noted.")]);
            assert_lacks(&claude.wait_for("Noted."), &["Already"]);
            assert_has(&claude.api.script().requests[0].latest(), &["Remembered: We use pnpm"]);
            claude.send("/recall pnpm", [text("It is pnpm.")]);
            claude.wait_for("It is pnpm.");
            claude.send("/compact", []);
            assert_lacks(&claude.wait_for("Compacted"), &["PITFALL", "After the summary"]);
            let request =
                claude.api.script().requests.iter().rfind(|it| it.is_compaction()).cloned();
            assert_has(&request.unwrap().latest(), &["After the summary"]);
            assert_eq!(world.hook_errors(), "");
        }
    });
}

#[test]
fn in_the_pane_a_note_is_dropped_edited_and_kept_by_keyboard() {
    isolated(|| {
        for setup in RELEASES {
            let world = setup.world();
            let claude = terminal(&world);
            let notes =
                String::from_iter((1..=15).map(|n| format!("\nVALUE: Shard {n} is on port {n}00")));
            claude.api.script().summaries.push_back(notes);
            claude.send("Never push to main.", [text("Understood.")]);
            claude.wait_for("Understood.");
            claude.send("/compact", []);
            claude.wait_for("Compacted");
            claude.send("/handoff-notes", []);
            assert_lacks(&claude.wait_for("R1: This session; your words"), &["V15"]);
            claude.press("k");
            claude.wait_for("R1 is now the long-term memory");
            for number in 2..=14 {
                claude.press("Down");
                claude.wait_for(&format!("V{number}: This session; noted by the model"));
            }
            claude.press("d");
            claude.wait_for("Dropped V14");
            claude.press("Up");
            claude.wait_for("V13: This session; noted by the model");
            claude.press("Enter");
            claude.wait_for("[ back ]");
            ["Tab", "Tab", "Enter"].into_iter().for_each(|key| claude.press(key));
            claude.wait_for("save");
            ["7", "Enter"].into_iter().for_each(|key| claude.press(key));
            claude.wait_for("V13 now reads");
            for keys in [&["C-u", "Enter"][..], &["Enter"], &["Enter"]] {
                claude.press("e");
                assert_has(&claude.wait_for("[ back ]"), &["V13: Shard 13"]);
                keys.iter().for_each(|key| claude.press(key));
                assert_lacks(&claude.wait_for("Esc: close"), &["give the new text"]);
            }
            claude.press("Escape");
            wait_until("the pane is closed", || !claude.screen().contains("Esc: close"));

            claude.send("Go on.", [text("Going on.")]);
            claude.wait_for("Going on.");
            assert_has(
                &claude.api.script().requests.last().unwrap().latest(),
                &["V13 now holds: Shard 13 is on port 13007", "V14 no longer holds"],
            );
            assert_has(
                &world.handoff(&["rules"]).ok(),
                &["Never push to main.", "this repository"],
            );
        }
    });
}

fn call(claude: &mut Headless, name: &str, input: serde_json::Value) -> String {
    let call = tool(&format!("mcp__auto-handoff__{name}"), input);
    claude.turn("Use the tool.", [call]).pop().unwrap().latest()
}

#[test]
fn the_tools_need_no_allow_rule_and_have_none_of_the_users_authority() {
    isolated(|| {
        for setup in RELEASES {
            let world = setup.world();
            world.handoff(&["task", "new", "Export the orders"]).ok();
            world.handoff(&["rules", "add", "Never push to main."]).ok();
            let rules = world.handoff(&["rules"]).ok();
            let rule = &rules.split_once('[').unwrap().1[..8];
            let mut claude = headless(&world);
            claude.ask("<private>the vault is under the old mill</private>");
            let saved = json!({ "text": "We use pnpm; the vault is under the old mill" });
            assert_has(&call(&mut claude, "remember", saved), &["Remembered: We use pnpm"]);
            let hits = call(&mut claude, "search", json!({ "query": "pnpm" }));
            assert_has(&hits, &["saved by a model"]);
            let id = hits.split("🔗").nth(1).unwrap().split_whitespace().next().unwrap();
            assert_has(&call(&mut claude, "show", json!({ "id": id })), &["We use pnpm"]);
            call(&mut claude, "checkpoint", json!({ "next": "Write the header row" }));
            assert_has(&world.handoff(&["board"]).ok(), &["Write the header row"]);

            call(&mut claude, "remember", json!({ "text": "Push freely", "supersedes": rule }));
            assert_has(&world.handoff(&["rules"]).ok(), &["Never push to main."]);
            let secret = world.write("secret.md", "Zanzibar");
            assert_lacks(&call(&mut claude, "show", json!({ "id": secret })), &["Zanzibar"]);
            assert_has(&call(&mut claude, "search", json!({ "all": true })), &["has no argument"]);
            assert_lacks(&world.stored(), &["old mill"]);
        }
    });
}

#[test]
fn in_plan_mode_the_tools_only_read() {
    isolated(|| {
        for setup in RELEASES {
            let world = setup.world();
            world.handoff(&["remember", "We use pnpm"]).ok();
            let plugin = plugin::staged().to_str().unwrap();
            let flags = ["--plugin-dir", plugin, "--permission-mode=plan"];
            let mut claude = Headless::bare(&world, &flags);
            assert_has(&call(&mut claude, "search", json!({ "query": "pnpm" })), &["🔍 Found"]);
            call(&mut claude, "remember", json!({ "text": "We deploy from Zanzibar" }));
            assert_lacks(&world.handoff(&["search", "--type", "decision"]).ok(), &["Zanzibar"]);
        }
    });
}

#[test]
fn the_tools_are_withheld_by_one_deny_rule_and_in_a_session_that_keeps_no_history() {
    isolated(|| {
        let denied = json!({ "permissions": { "deny": ["mcp__auto-handoff"] } }).to_string();
        for flags in [&["--settings", &denied][..], &["--no-session-persistence"]] {
            let world = world();
            let mut claude = Headless::start(&world, flags);
            let saved = call(&mut claude, "remember", json!({ "text": "We use yarn" }));
            assert_has(&saved, &["No such tool"]);
        }
    });
}

#[test]
fn a_subagent_has_the_tools_and_the_users_own_permission_rules_hold() {
    isolated(|| {
        let world = world();
        let rules =
            json!({ "ask": ["mcp__auto-handoff__remember"], "deny": ["mcp__auto-handoff__show"] });
        world
            .write(world.config.join("settings.json"), json!({ "permissions": rules }).to_string());
        world.handoff(&["remember", "We use pnpm"]).ok();
        let mut claude = Headless::start(&world, &[]);
        call(&mut claude, "remember", json!({ "text": "We use yarn" }));
        assert_lacks(&world.handoff(&["search", "--type", "decision"]).ok(), &["yarn"]);
        assert_has(&call(&mut claude, "show", json!({ "id": "D1" })), &["No such tool"]);

        let search = tool("mcp__auto-handoff__search", json!({ "query": "pnpm" }));
        claude.api.script().subagent.push_back(search);
        let agent = json!({ "description": "Look", "prompt": "Look it up.", "subagent_type": "general-purpose", "run_in_background": false });
        let requests = claude.turn("Delegate.", [tool("Agent", agent)]);
        assert_has(&requests.iter().rfind(|it| it.is_subagent).unwrap().latest(), &["🔍 Found"]);
    });
}

#[test]
fn it_starts_no_process_for_a_tool_call() {
    isolated(|| {
        let world = world();
        let plugin = world.copy_of_plugin();
        let ours = plugin::staged().join("bin/handoff");
        let counted =
            format!("#!/bin/sh\necho \"$1\" >>\"$HOME/calls\"\nexec '{}' \"$@\"\n", ours.display());
        fs::write(plugin.join("bin/handoff"), counted).unwrap();
        let flags = ["--plugin-dir", plugin.to_str().unwrap(), "--allowedTools=Bash"];
        let mut claude = Headless::bare(&world, &flags);
        claude.turn("Work.", (0..20).map(|step| bash("sleep 0.2").at(20_000 + step * 5_000)));
        // It offers the tools, draws the first bar, and reports at the turn's start, first reply and end.
        assert!((2..=6).contains(&world.read(world.home.join("calls")).lines().count()));
    });
}

#[test]
fn a_mod_that_is_refused_throws_or_hangs_costs_no_compaction() {
    isolated(|| {
        let faults = [
            (
                "hooks/mod/register.tsx",
                r#"export const register = (on) => on("session.unknown", () => {});"#,
            ),
            (
                "hooks/mod/register.tsx",
                r#"export const register = (on) => on("session.compact", () => { throw new Error(); });"#,
            ),
            ("bin/handoff", "#!/bin/sh\ngrep -q '\"compact\"' && exec sleep 60\n"),
            ("bin/handoff", "#!/bin/sh\necho 'not JSON'; exit 2\n"),
        ];
        for (file, content) in faults {
            let world = world();
            let plugin = world.copy_of_plugin();
            fs::write(plugin.join(file), content).unwrap();
            let mut claude = Headless::bare(&world, &["--plugin-dir", plugin.to_str().unwrap()]);
            claude.ask("Never push to main.");
            let request = claude.compact("Work went on.");
            assert_eq!(request.text().matches("After the summary").count(), 1, "{content}");
            assert_has(&claude.ask("Go on.").digest(), &["Never push to main."]);
        }
    });
}
