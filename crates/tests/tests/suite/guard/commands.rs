use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has};
use serde_json::json;

use super::{TOMORROW, bash, is_denied};

#[test]
fn the_list_and_a_trial_say_what_is_checked_and_why() {
    for (language, advice) in
        [("en", "`handoff rules` lists them"), ("zh", "用 `handoff rules` 查看")]
    {
        let world = World::new().in_git();
        world.handoff(&["config", "language", language]).ok();
        let mut printed = world.handoff(&["rules"]).ok();
        let claude = Simulated::new(&world);
        claude.say("Never push to main. Always write comments in English. Never use sudo.");
        claude.say("Don't touch config/ except config/dev.toml. You can use sudo now.");
        assert!(is_denied(&claude, bash("git push")));
        for command in [
            &["keep", "R1"][..],
            &[],
            &["check", "cd api && git push origin main"],
            &["check", "ls", "-l"],
            &["drop", "R4"],
        ] {
            printed += &format!(
                "\n$ {}\n{}",
                command.join(" "),
                world.handoff(&[&["rules"], command].concat()).ok()
            );
        }
        insta::assert_snapshot!(format!("rules_{language}"), printed);
        let first = &world.handoff(&["rules", "--json"]).json()[0];
        assert_eq!((&first["scope"], &first["stopped"]), (&json!("project"), &json!(1)));
        assert_has(&world.handoff(&["rules", "drop", "R9"]).failed(), &[advice]);
    }
}

#[test]
fn a_file_of_instructions_is_checked_only_once_it_is_imported() {
    let text = "# Shop\n\nRun `make test`.\n\n## Git\n- Keep commits small.\n## Never\n- **Run** `npm publish`.\n\n## Web (web/ only)\n- Use pnpm, not npm.\n\n```\nNever run make.\n```\n";
    for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let world = World::new().in_git();
        world.write("CLAUDE.md", saved);
        world.write("agents.md", "不要修改 vendor/ 目录。\n");
        world.write(".claude/rules/git/push.md", "Never force push.\n");
        world.write(".claude/rules/web.md", "---\npaths: web/**\n---\nNever use yarn.\n");
        insta::allow_duplicates!(insta::assert_snapshot!(world.handoff(&["rules", "import"]).ok()));
        let claude = Simulated::new(&world);
        claude.say("Fix the footer.");
        assert!(!is_denied(&claude, bash("npm publish")));
        assert_has(&world.handoff(&["rules", "import", "5"]).failed(), &["no number 5"]);
        world.handoff(&["rules", "import", "1"]).ok();
        assert!(
            is_denied(&claude, bash("npm publish")) && !is_denied(&claude, bash("git push -f"))
        );
        assert_has(&world.handoff(&["rules", "import", "4"]).ok(), &["Never force push."]);
        world.handoff(&["rules", "import", "--all"]).ok();
        assert_eq!(world.handoff(&["rules", "import", "--json"]).json(), json!([]));
    }
}

#[test]
fn what_the_user_has_said_twice_is_suggested() {
    let world = World::new().in_git();
    let past = Simulated::new(&world);
    past.append(json!({ "type": "user", "cwd": world.project, "sessionId": past.id, "message": { "role": "user", "content": "No, don't use npm. Use pnpm." } }));
    past.append_user("Don't add comments to the code.");
    past.append_user("Never use sudo.");
    world.handoff(&["audit", "--import", past.transcript.to_str().unwrap()]).ok();
    let claude = Simulated::with_id(&world, TOMORROW);
    claude.say("Use pnpm, not npm!");
    claude.say("Please don't add code comments.");
    insta::assert_snapshot!(world.handoff(&["rules", "suggest"]).ok());
    world.handoff(&["rules", "suggest", "--all"]).ok();
    assert_eq!(world.handoff(&["rules", "suggest", "--json"]).json(), json!([]));
}
