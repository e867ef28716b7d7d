use handoff_tests::api::{Request, text};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{World, assert_has, plugin, wait_until};

use super::{Setup, world};

/// Nothing is saved below `save_point`, the layers are there above it, and only later does the host compact.
fn saves_before_compacting(world: &World, flags: &[&str], save_point: u64, compacts_at: u64) {
    let mut claude = Headless::start(world, flags);
    claude.ask("Never push to main.");
    let mut go_to = |tokens: u64| {
        let reply = format!("Now at {tokens}.");
        claude.turn("More.", [text(&reply).at(tokens)]);
        // The transcript lags, so the figure is sure to be seen only at the next prompt.
        world.wait_for_transcript(&reply);
        let is_compacted =
            claude.turn("And?", [text("Yes.").at(tokens)]).iter().any(Request::is_compaction);
        (world.layer(1, &claude.session).exists(), is_compacted)
    };
    assert_eq!(go_to(save_point - 2_000), (false, false));
    assert_eq!(go_to(save_point + 2_000), (true, false));
    assert_eq!(go_to(compacts_at - 2_000), (true, false));
    // This comes first, because Claude Code raises its point if a compaction leaves the context past it.
    assert_eq!(world.handoff(&["status", "--json"]).json()["session"]["compacts_at"], compacts_at);
    assert_eq!(go_to(compacts_at + 2_000), (true, true));
}

#[test]
fn on_the_default_model() {
    isolated(|| saves_before_compacting(&world(), &[], 220_000, 367_000));
}

#[test]
fn on_the_default_model_without_the_mod() {
    isolated(|| saves_before_compacting(&Setup::ModsOff.world(), &[], 220_000, 367_000));
}

/// Claude Code then uses the model's whole context, which nothing but the mod is told.
#[test]
fn on_the_default_model_when_nonessential_traffic_is_allowed() {
    isolated(|| {
        let mut world = world();
        world.variables.remove("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC");
        saves_before_compacting(&world, &[], 550_000, 967_000);
    });
}

#[test]
fn on_a_200k_model() {
    isolated(|| {
        saves_before_compacting(&world(), &["--model", "claude-sonnet-4-6"], 110_000, 167_000)
    });
}

#[test]
fn under_auto_compact_window() {
    isolated(|| {
        let world = world();
        world.write(world.config.join("settings.json"), r#"{"autoCompactWindow": 150000}"#);
        saves_before_compacting(&world, &[], 82_500, 117_000);
    });
}

#[test]
fn with_a_threshold_past_the_compaction_and_a_window_from_a_flag() {
    isolated(|| {
        for setup in [Setup::WithMod, Setup::ModsOff] {
            let world = setup.world();
            world.handoff(&["config", "100%"]).ok();
            saves_before_compacting(&world, &["--autocompact", "120k"], 78_300, 87_000);
        }
    });
}

#[test]
fn the_status_line_shows_its_four_states_in_a_terminal() {
    isolated(|| {
        let world = world();
        world.write(
            world.config.join("settings.json"),
            r#"{"statusLine": {"type": "command", "command": "echo \"it's mine\""}}"#,
        );
        world.handoff(&["setup"]).ok();
        let terminal =
            Terminal::start(&world, &["--plugin-dir", plugin::staged().to_str().unwrap()]);
        for (tokens, line) in [(40_000, "█░░░░░░░░░ 10%/70%"), (208_000, "near save point")]
        {
            terminal.send(&format!("Go to {tokens}"), [text("Done.").at(tokens)]);
            assert_has(&terminal.wait_for(line), &["it's mine"]);
        }
        terminal.send("Go past the save point", [text("Past it.").at(240_000)]);
        terminal.wait_for("60%/70%");
        terminal.send("Stay there", [text("Staying.").at(244_000)]);
        terminal.wait_for("memory saved → /compact");
        wait_until("the layers are on disk", || world.stored().contains("# Session digest"));
        world.handoff(&["config", "language", "zh"]).ok();
        terminal.send("Go over", [text("Over.").at(340_000)]);
        assert_has(&terminal.wait_for("超阈值"), &["█████████░ 85%/70%"]);
        assert_eq!(terminal.screen().matches("%/70%").count(), 1);
    });
}
