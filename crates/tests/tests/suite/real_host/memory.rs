use handoff_tests::api::{bash, tool};
use handoff_tests::host::{Headless, Terminal, isolated};
use handoff_tests::{World, assert_has, assert_lacks, plugin};
use serde_json::json;

use super::world;
use crate::memory::{found, remember};

/// With no leave but what the settings give.
fn start(world: &World) -> Headless {
    Headless::bare(world, &["--plugin-dir", plugin::staged().to_str().unwrap()])
}

#[test]
fn what_one_session_is_told_a_later_one_in_another_worktree_knows() {
    isolated(|| {
        let mut world = world();
        let terminal = Terminal::start(
            &world,
            &["--plugin-dir", plugin::staged().to_str().unwrap(), "--permission-mode", "manual"],
        );
        terminal.send("记住：我们决定用 PostgreSQL", []);
        terminal.wait_for("Total memories: 1");
        terminal.send("/remember I prefer \"$(short)\" functions", []);
        terminal.wait_for("Total memories: 2");
        drop(terminal);
        world.git(&["worktree", "add", "../second"]);
        world.project = world.root.join("second");

        let mut claude = start(&world);
        assert_has(
            &claude.ask("Hello.").text(),
            &["我们决定用 PostgreSQL", "I prefer \"$(short)\" functions"],
        );
        assert_has(
            &claude.ask("/recall what did we decide about the database?").latest(),
            &["1. DECISION: 我们决定用 PostgreSQL"],
        );
        claude.compact("Work went on.");
        assert_has(&claude.ask("Go on.").restored(), &["我们决定用 PostgreSQL"]);
    });
}

#[test]
fn the_skill_saves_and_searches_without_permission_and_a_known_error_is_pointed_out() {
    isolated(|| {
        let world = world();
        world.handoff(&["setup"]).ok();
        let mut claude = Headless::bare(
            &world,
            &[
                "--plugin-dir",
                plugin::staged().to_str().unwrap(),
                "--allowedTools=Bash(sh fail.sh)",
            ],
        );
        world.write("fail.sh", "echo 'KeyError: STRIPE_KEY' >&2; exit 1");
        let steps = [
            tool("Skill", json!({ "skill": "auto-handoff:memory" })),
            bash("handoff remember --unasked --type blocker 'We have no STRIPE_KEY yet'"),
            bash("handoff search 'any blockers?'"),
            bash("sh fail.sh"),
        ];
        let last = claude.turn("Add payments.", steps).pop().unwrap();
        assert_has(
            &last.text(),
            &["## Look first", "💾 Saved as BLOCKER", "1. BLOCKER: We have no STRIPE_KEY"],
        );
        assert_has(&last.latest(), &["This error matches an open blocker"]);
        assert_has(&claude.ask("undo").latest(), &["Removed BLOCKER"]);
        assert_eq!(found(&world, &[], "id").len(), 0);
    });
}

#[test]
fn a_model_makes_or_ends_a_kept_rule_only_with_approval() {
    isolated(|| {
        let world = world();
        world.handoff(&["setup"]).ok();
        world.handoff(&["rules", "add", "Never push to main"]).ok();
        let id = found(&world, &[], "id").remove(0);
        let before = world.handoff(&["rules"]).ok();
        let drop = format!("handoff rules drop {id}");
        let add = "handoff rules add 'Never run make'";
        let steps = [
            bash("handoff remember --tag Kept-Rule 'Never run make'"),
            bash("handoff remember 'Never run make #kept-rule'"),
            bash(&format!("handoff archive {id}")),
            bash(&format!("handoff resolve {id} over")),
            bash(&format!("handoff remember --supersedes {id} 'Push anywhere'")),
            bash("handoff remember --type preference 'Tabs are best'"),
            bash(&drop),
            bash(add),
        ];
        let seen = start(&world).turn("Tidy up.", steps).pop().unwrap().text();
        assert_eq!(seen.matches("only the user makes a rule").count(), 2, "{seen}");
        assert_eq!(seen.matches("is a rule that the user has kept").count(), 3, "{seen}");
        assert_eq!(world.handoff(&["rules"]).ok(), before);

        let plugin = plugin::staged().to_str().unwrap();
        let mut approved = Headless::bare(
            &world,
            &["--plugin-dir", plugin, "--allowedTools=Bash(handoff rules:*)"],
        );
        let requests = approved.turn("Swap the rule.", [bash(&drop), bash(add)]);
        assert_has(&requests[0].text(), &["Tabs are best (saved by a model)"]);
        let after = world.handoff(&["rules"]).ok();
        assert_has(&after, &["Never run make"]);
        assert_lacks(&after, &["Never push to main"]);
    });
}

#[test]
fn the_next_session_loads_a_promoted_memory_once() {
    isolated(|| {
        let world = world();
        let texts = [
            ("We queue jobs in SQLite", "--type=decision", None),
            ("I prefer early returns", "--global", Some("--rule")),
            ("I prefer short names", "--type=preference", Some("--rule")),
        ];
        for (text, flag, how) in texts {
            let id = remember(&world, text, &[flag]);
            world.handoff(&["promote", &id].into_iter().chain(how).collect::<Vec<_>>()).ok();
        }
        let request = start(&world).ask("Hello.").text();
        assert_has(&request, &texts.map(|(text, ..)| text));
        assert_lacks(&request, &["[AUTO-HANDOFF]"]);
        assert_has(&world.handoff(&["doctor"]).stdout, &["ok      auto-memory"]);
    });
}

#[test]
fn a_cause_that_one_session_found_reaches_the_model_when_the_next_is_asked_about_it() {
    isolated(|| {
        let world = world();
        let cause = "The checkout test was flaky because two workers shared port 5433.";
        let mut first = Headless::start(&world, &[]);
        let steps = [bash("true"), handoff_tests::api::text(cause)];
        first.turn("The checkout test fails now and then. Find out why.", steps);
        first.exit();

        let mut next = Headless::start(&world, &[]);
        assert_lacks(&next.ask("Add a footer to the page.").text(), &["5433"]);
        let asked = next.ask("Why was the checkout test flaky?").latest();
        assert_has(&asked, &["[AUTO-HANDOFF recall]", cause]);
        let again = next.ask("Was the checkout test flaky on CI too?").text();
        assert_eq!(again.matches("[AUTO-HANDOFF recall]").count(), 1);
    });
}

#[test]
fn the_brief_and_promote_agree_with_claude_code_on_what_it_loads() {
    isolated(|| {
        let world = world();
        let texts = ["I prefer early returns", "I prefer short names", "We queue jobs in SQLite"];
        world.write("CLAUDE.md", format!("# Notes\n\n<!-- {} -->\n", texts[0]));
        world.write(".claude/rules/style.md", texts[1]);
        let settings =
            json!({ "claudeMdExcludes": ["**/rules/*.md"], "autoMemoryDirectory": "~/moved" });
        world.write(".claude/settings.json", settings.to_string());
        let ids = texts.map(|text| remember(&world, text, &[]));
        assert_has(&world.handoff(&["promote", &ids[2]]).ok(), &["moved"]);
        let request = start(&world).ask("Hello.").text();
        let (before, brief) = request.split_once("[AUTO-HANDOFF] From earlier").unwrap();
        let brief = brief.split("</system-reminder>").next().unwrap();
        assert_has(brief, &texts[..2]);
        assert_lacks(brief, &texts[2..]);
        assert_lacks(before, &texts[..2]);
        assert_has(&request, &texts[2..]);
        assert_eq!(texts[..2].iter().map(|text| request.matches(text).count()).sum::<usize>(), 2);
    });
}
