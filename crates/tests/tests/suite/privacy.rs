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
