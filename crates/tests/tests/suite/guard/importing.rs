use handoff_tests::reader::duty;
use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{TOMORROW, bash, edit, is_denied, say};

const INSTRUCTIONS: &str = "# Shop\n\n## Never\n- Publish by hand.\n\nCheck before you commit.\n";

fn rule(quote: &str, command: &str) -> Value {
    let check = json!({ "says": command, "on": "run", "command": command, "stops": [{ "run": command }], "passes": [{ "run": "ls" }] });
    json!({ "quote": quote, "checks": [check] })
}

fn with_instructions() -> World {
    let world = World::new().in_git().with_model();
    world.write("CLAUDE.md", INSTRUCTIONS);
    let rules = [
        rule("Never … Publish by hand", "npm publish"),
        rule("Never deploy on a Friday", "fly deploy"),
        json!({ "quote": "Check before you commit", "checks": [duty("commit")] }),
    ];
    world.model_answers("import", "Publish by hand", &json!({ "rules": rules }));
    world
}

fn imports(world: &World) -> usize {
    world.model_questions().iter().filter(|it| it.starts_with("[AUTO-HANDOFF import]")).count()
}

#[test]
fn the_first_session_offers_the_import_once_and_asks_no_model() {
    let world = with_instructions();
    let start =
        |id| Simulated::with_id(&world, id).fire("SessionStart", json!({ "source": "startup" }));
    assert_has(&start(TOMORROW), &["systemMessage", "rules in CLAUDE.md", "handoff rules import"]);
    assert_lacks(&start("00000003-day"), &["rules import"]);
    say(&Simulated::new(&world), "Fix the footer.");
    assert_eq!(imports(&world), 0);
}

#[test]
fn a_model_reads_each_file_once_and_its_paths_are_honoured() {
    let world = with_instructions();
    world.write("AGENTS.md", "@docs/web.md\n<!-- Ask Zanzibar. -->\n");
    world.write(
        "docs/web.md",
        "\u{feff}---\r\npaths:\r\n  - web/**\r\n---\r\nNo TODO is left behind.\r\n",
    );
    #[cfg(unix)]
    std::os::unix::fs::symlink(
        world.write(world.home.join("own.md"), "Zanzibar"),
        world.project.join("CLAUDE.local.md"),
    )
    .unwrap();
    let check = json!({ "says": "a TODO", "on": "edit", "text": "TODO", "stops": [{ "edit": "a", "text": "TODO" }], "passes": [{ "edit": "a" }] });
    world.model_answers("import", "@docs", &json!({ "rules": [] }));
    world.model_answers(
        "import",
        "left behind",
        &json!({ "rules": [{ "quote": "No TODO is left behind", "checks": [check] }] }),
    );
    insta::assert_snapshot!(world.handoff(&["rules", "import"]).ok());
    world.handoff(&["rules", "import", "--all"]).ok();
    assert_eq!(imports(&world), 3);
    assert_lacks(&world.model_questions().concat(), &["Zanzibar"]);

    let claude = Simulated::new(&world);
    assert_lacks(&claude.start("startup"), &["Publish"]);
    say(&claude, "Fix the footer.");
    assert!(is_denied(&claude, bash("npm publish")) && !is_denied(&claude, bash("fly deploy")));
    assert!(is_denied(&claude, edit(&claude, "web/a.ts", "TODO")));
    assert!(!is_denied(&claude, edit(&claude, "api/a.ts", "TODO")));
    assert_eq!(imports(&world), 3);
}

#[test]
fn the_checks_follow_an_edit_and_what_was_declined_stays_away() {
    let world = with_instructions();
    world.handoff(&["rules", "import", "1"]).ok();
    let claude = Simulated::new(&world);
    say(&claude, "Fix the footer.");
    let rules = [
        rule("Leave the tags to CI", "git tag"),
        json!({ "quote": "Check before you commit.", "checks": [duty("commit")] }),
    ];
    world.model_answers("import", "Leave the tags", &json!({ "rules": rules }));
    world.write("CLAUDE.md", "Check before you commit.\nLeave the tags to CI.\n");
    assert!(!is_denied(&claude, bash("npm publish")));
    say(&claude, "Fix the header.");
    assert_has(&claude.reply("Done."), &["follow CLAUDE.md. Rules added: 1, ended: 1."]);
    assert!(is_denied(&claude, bash("git tag v1")));
    assert_eq!(world.handoff(&["rules", "--json"]).json().as_array().unwrap().len(), 1);

    // This is what a switch back to another branch does.
    world.write("CLAUDE.md", INSTRUCTIONS);
    say(&claude, "Fix the menu.");
    assert!(is_denied(&claude, bash("npm publish")) && !is_denied(&claude, bash("git tag v2")));
    assert_eq!((imports(&world), world.hook_errors()), (2, String::new()));
}

#[test]
fn the_user_hears_once_of_an_edit_that_no_model_could_read() {
    let world = with_instructions();
    world.handoff(&["rules", "import", "--all"]).ok();
    world.write("CLAUDE.md", "Nobody deploys from a laptop.\n");
    world.model_answers("import", "from a laptop", &json!("Sorry."));
    let claude = Simulated::new(&world);
    say(&claude, "Fix the footer.");
    assert_has(&claude.reply("Done."), &["New rules in CLAUDE.md are not checked", "rules import"]);
    say(&claude, "Now the header.");
    assert_lacks(&claude.reply("Done."), &["CLAUDE.md"]);
}

#[test]
fn a_rule_ends_where_it_is_reversed_or_removed_and_holds_in_another_worktree() {
    let world = with_instructions();
    world.git(&["add", "-A"]);
    world.git(&["commit", "-m", "Rules"]);
    world.git(&["worktree", "add", "../second"]);
    world.handoff(&["rules", "import", "--all"]).ok();
    let mut second = Simulated::with_id(&world, TOMORROW);
    second.project = world.root.join("second");
    say(&second, "Fix the footer.");
    world.model_answers("import", "no longer", &json!({ "rules": [] }));
    world.write(
        second.project.join("CLAUDE.md"),
        "You no longer need to check before you commit.\n",
    );
    say(&second, "Fix the header.");
    assert_has(
        &world.model_questions().pop().unwrap(),
        &["<earlier_rules>\nNever … Publish by hand."],
    );
    second.edit("a.txt");
    assert!(
        !is_denied(&second, bash("npm publish")) && !is_denied(&second, bash("git commit -am a"))
    );
    assert!(is_denied(&Simulated::new(&world), bash("npm publish")));
}

#[test]
fn two_folders_may_have_the_same_rule_and_a_denied_file_is_not_sent() {
    let world = World::new().in_git().with_model();
    for folder in ["a", "b", "hr"] {
        world.write(
            format!("{folder}/CLAUDE.md"),
            format!("# Part {folder}\nLeave the tags to CI.\n"),
        );
    }
    world.git(&["add", "-A"]);
    world
        .write(world.config.join("settings.json"), r#"{"permissions":{"deny":["Read(./hr/**)"]}}"#);
    world.model_answers(
        "import",
        "",
        &json!({ "rules": [rule("Leave the tags to CI", "git tag")] }),
    );
    world.handoff(&["rules", "import", "--all"]).ok();
    assert_lacks(&world.model_questions().concat(), &["Part hr", "hr/"]);
    let claude = Simulated::new(&world);
    let stopped = ["a", "b", "c"]
        .map(|folder| is_denied(&claude, bash(&format!("cd {folder} && git tag 1"))));
    assert_eq!(stopped, [true, true, false]);
}

#[test]
fn the_slash_command_does_not_wait_for_the_model() {
    let world = with_instructions();
    let claude = Simulated::new(&world);
    let command =
        json!({ "command_name": "auto-handoff:handoff-rules", "command_args": "import --all" });
    assert_has(&claude.fire("UserPromptExpansion", command), &["in the background"]);
    world.wait_for_reader();
    assert_has(&say(&claude, "Fix the footer."), &["Rules added: 2"]);
    assert!(is_denied(&claude, bash("npm publish")));
}

#[test]
fn with_no_model_only_what_is_beyond_doubt_is_offered() {
    let world = World::new().in_git();
    let doubtful = [
        "- `git status` (read-only) and `npm test`",
        "| Reviewer | Never run git commit |",
        "- Never run bare `viewer`.",
        "- Never run `make`. In CI it is fine.",
        "- Never run `cargo test`\n  unless the database is up.",
        "While a release is under way:\n- Don't run `git rebase`.",
        "- Never run `yarn`.",
        "## Web (web/ only)\n### Tools\n- Never use pip.\n## Git",
    ];
    world.write("CLAUDE.md", doubtful.join("\n\n# Next\n\n") + "\n- Never force push.\n");
    Simulated::new(&world).bash("yarn install", "");
    let offered = world.handoff(&["rules", "import", "--json"]).json();
    assert_eq!(
        Vec::from_iter(offered.as_array().unwrap().iter().map(|it| &it["text"])),
        ["Never force push."]
    );
}

#[test]
fn the_audit_and_the_report_list_past_breaches_by_rule() {
    let world = World::new().in_git().with_model();
    let past = Simulated::new(&world);
    say(&past, "Ship it for <private>Marisol Quenneville</private>.");
    past.edit("a.txt");
    past.bash("git commit -am 'Ship it'", "");
    past.bash("npm publish --tag 'Marisol Quenneville' --password=Vx81kQz07mPa", "");
    let other = Simulated::with_id(&world, TOMORROW);
    say(&other, "Fix the footer.");
    other.edit("a.txt");
    other.bash("./check.sh && git commit -am Fix", "");
    other.bash("npm publish", "");
    std::fs::remove_file(&other.transcript).unwrap();
    assert_has(&world.handoff(&["rules", "audit"]).ok(), &["No rule has a check that is on"]);
    world.model_answers("checks", "Check before", &json!({ "checks": [duty("commit")] }));
    world.model_answers("review", "", &json!({ "rules": [{ "number": 1, "breaches": [1] }] }));
    for rule in ["Check before you commit", "Never run npm publish", "Never use sudo"] {
        world.handoff(&["rules", "add", rule]).ok();
    }

    let printed = world.handoff(&["rules", "audit"]).ok();
    assert_has(&printed, &["Sessions replayed: 2. Rules with checks: 3, of which 2 were broken."]);
    assert_has(
        &printed,
        &["Breaches: 2. Sessions: 2.", "5e551011, 2026-03-02 (1)", "has not run since `a.txt`"],
    );
    let audit = world.handoff(&["rules", "audit", "--json"]).json();
    assert_eq!(audit["rules"][1]["breaches"][0]["session"], past.id);
    world.handoff(&["report", past.transcript.to_str().unwrap(), "-o", "report.html"]).ok();
    let page = world.read("report.html");
    assert_has(&page, &["Rules that were broken", "Check before you commit", "Session 70a00000"]);
    assert_lacks(
        &[printed, page, world.model_questions().concat()].concat(),
        &["Quenneville", "Vx81kQz07mPa"],
    );
}
