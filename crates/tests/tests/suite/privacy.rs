//! What is never stored. Every secret here is made up.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;

const TAIL: &str = "Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae";

#[test]
fn no_secret_is_in_any_file_of_ours() {
    let world = World::new();
    let (claude, key) = (Simulated::new(&world), format!("ghp_{TAIL}"));
    claude.say(&format!("Always use {key} for GitHub. <private>my salary is small</private>"));
    claude.say(&format!("密钥是sk-ant-api03-{TAIL}，不要泄露"));
    claude.bash(
        &format!(
            "curl -H 'Authorization: Bearer {TAIL}' https://ci:{TAIL}@example.com/?token={TAIL}"
        ),
        &key,
    );
    claude.call(
        "Bash",
        json!({ "command": "make deploy" }),
        Err(&format!("{}{key}{}", "x ".repeat(190), " y".repeat(900))),
    );
    claude.call(
        "Write",
        json!({ "file_path": "app.py", "content": format!("password = \"{TAIL}\"") }),
        Ok(json!({})),
    );
    claude.call(
        "Read",
        json!({ "file_path": ".env" }),
        Ok(json!({ "stdout": "MOOD=confidential" })),
    );
    claude.bash("cat config/.env.local", "MOOD=confidential");
    claude.reply(&format!("I used {key}."));
    let restored = claude.compact(&format!("DECISION: Log in with {key}"));
    let everything = world.stored() + &restored;
    assert_lacks(&everything, &[&TAIL[..8], &TAIL[28..], "salary", "confidential"]);
    assert_has(&everything, &["for GitHub", "不要泄露", ".env.local", "example.com"]);
}

#[cfg(unix)]
#[test]
fn our_files_are_for_the_user_alone() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new();
    crate::restore::full_session(&world);
    assert!(world.our_files().len() > 5);
    for file in world.our_files() {
        assert_eq!(
            file.metadata().unwrap().permissions().mode() & 0o777,
            0o600,
            "{}",
            file.display()
        );
    }
}

#[test]
fn off_stops_every_write() {
    for arguments in [&["config", "off"][..], &["config", "关闭"], &["config", "off", "--project"]]
    {
        let world = World::new();
        world.handoff(arguments).ok();
        let before = world.our_files();
        let claude = crate::restore::full_session(&world);
        assert_eq!(
            (claude.compact("Work went on."), claude.status_line(json!({}))),
            (String::new(), String::new())
        );
        assert_eq!(world.our_files(), before);

        let mut elsewhere = Simulated::with_id(&world, "elsewhere");
        elsewhere.project = world.root.join("tmp");
        elsewhere.say("Hello.");
        assert_eq!(
            elsewhere.compact("Work went on.").contains("Hello."),
            arguments.contains(&"--project")
        );
    }
}

#[test]
fn private_text_that_a_model_repeats_without_its_tags_is_not_stored() {
    let prompt = "Draft the letter. <private>We are buying Quillon for 91,000 euros</private>";
    for was_installed in [true, false] {
        let world = World::new();
        let claude = Simulated::new(&world);
        if was_installed {
            claude.say(prompt);
            claude.bash("echo we are buying quillon > letter.txt", "");
            let mut handoff = world.command(handoff_tests::plugin::staged().join("bin/handoff"));
            handoff
                .args(["remember", "Quillon costs 91,000"])
                .env("CLAUDE_CODE_SESSION_ID", &claude.id);
            assert_has(
                &handoff_tests::Ran::of(&mut handoff).ok(),
                &["[REDACTED] costs [REDACTED]"],
            );
        } else {
            claude.append_user(prompt);
        }
        claude.reply("It names Quillon and 91000.");
        assert_has(&claude.fire("PreCompact", json!({ "trigger": "auto" })), &["<private>"]);
        claude.compact("The user said we are buying Quillon.\nVALUE: The price is 91,000");
        let everything = (claude.compact("Work went on.") + &world.stored()).to_lowercase();
        assert_lacks(&everything, &["quillon", "buying", "91,000", " 91000"]);
        assert_has(&everything, &["draft the letter", "the price is [redacted]"]);
    }
}

/// A session that used memory, the board, a handoff document and the report.
fn used_in_every_way(world: &World) -> Simulated<'_> {
    let claude = crate::restore::full_session(world);
    claude.say("Remember that we use SQLite.");
    claude.compact("Work went on.");
    world.handoff(&["task", "new", "Export", "--blocker", "No sample yet"]).ok();
    world.handoff(&["save"]).ok();
    world.handoff(&["report"]).ok();
    claude.fire("SessionEnd", json!({}));
    claude
}

#[cfg(unix)]
#[test]
fn nothing_in_the_home_can_be_read_by_others() {
    use std::os::unix::fs::PermissionsExt;
    let world = World::new().in_git();
    used_in_every_way(&world);
    for folder in
        [world.data(), crate::memory::root(&world), world.project.join(".claude/handoffs")]
    {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0, "{folder:?}");
    }
}

#[cfg(unix)]
#[test]
fn nothing_is_sent_unasked_and_the_programs_have_no_client_of_their_own() {
    let world = World::new().in_git();
    world.git(&["remote", "add", "origin", "https://example.invalid/acme/kiln"]);
    world.handoff(&["config", "reader", "off"]).ok();
    for program in ["gh", "curl", "wget", "ssh", "claude", "git-remote-https"] {
        world.add_script(program, &format!("echo {program} >> \"$HOME/called\""));
    }
    used_in_every_way(&world);
    world.handoff(&["search", "SQLite"]).ok();
    assert_eq!(world.read(world.home.join("called")), "");
    let lock = world.read(handoff_tests::plugin::repository().join("Cargo.lock"));
    assert_lacks(&lock, &["\"reqwest\"", "\"ureq\"", "\"hyper\"", "\"rustls\""]);
}

#[test]
fn a_purge_takes_the_report_and_leaves_the_transcript_documents_board_and_memories() {
    let world = World::new().in_git();
    let claude = used_in_every_way(&world);
    let transcript = world.read(&claude.transcript);
    let visible = world.git(&["status", "--porcelain", "--untracked-files=all"]);
    assert_has(&visible, &[".claude/handoffs/", ".working-memory/board.md"]);
    world.handoff(&["purge", &claude.id]).ok();
    assert!(!world.data().join("report.html").exists());
    assert!(!world.data().join("sessions").join(&claude.id).exists());
    assert_eq!(world.git(&["status", "--porcelain", "--untracked-files=all"]), visible);
    assert_eq!(world.read(&claude.transcript), transcript);
    assert_has(&crate::memory::everything(&world), &["we use SQLite"]);
}
