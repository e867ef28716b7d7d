use handoff_tests::{World, assert_has, assert_lacks};
use serde_json::json;
use uuid::Uuid;

use crate::memory::{found, hits};

/// A transcript of Claude Code's that no hook has seen.
fn past_session(world: &World, folder: &str, days_ago: i64, prompts: &[&str]) {
    let (id, at) = (Uuid::new_v4(), chrono::Utc::now() - chrono::Duration::days(days_ago));
    let line = |prompt: &&str| {
        let message = json!({ "role": "user", "content": prompt });
        let line = json!({ "type": "user", "uuid": Uuid::new_v4().to_string(), "cwd": folder, "timestamp": at.to_rfc3339(), "message": message });
        format!("{line}\n")
    };
    world.write(
        world.config.join(format!("projects/any/{id}.jsonl")),
        String::from_iter(prompts.iter().map(line)),
    );
}

#[test]
fn an_import_files_each_session_under_its_own_repository() {
    let world = World::new().in_git();
    world.git(&["remote", "add", "origin", "git@example.com:acme/kiln.git"]);
    let here = world.project.display();
    let sessions = [
        (format!("{here}/.claude/worktrees/gone"), "aardvark", "kiln"),
        (format!("{here}-export"), "buffalo", "kiln"),
        ("/Users/sam/code/kiln/.claude/worktrees/bold-otter".to_owned(), "cheetah", "kiln"),
        (r"C:\Users\sam\kiln".to_owned(), "dolphin", "kiln"),
        (r"C:\Users\sam\atlas\.worktrees\maps".to_owned(), "elephant", "atlas"),
    ];
    for (folder, word, _) in &sessions {
        past_session(&world, folder, 3, &[word]);
    }
    assert_has(
        &world.handoff(&["search", "aardvark"]).ok(),
        &["not searchable yet: 5", "--import"],
    );
    world.handoff(&["audit", "--all", "--import"]).ok();
    for (_, word, project) in sessions {
        assert_eq!(found(&world, &[word, "--all"], "project"), [project], "{word}");
    }
    assert_lacks(&world.handoff(&["search", "zebra"]).ok(), &["--import"]);
}

#[test]
fn a_search_offers_no_import_of_a_project_that_is_turned_off() {
    let mut world = World::new();
    past_session(&world, world.project.to_str().unwrap(), 3, &["aardvark"]);
    past_session(&world, world.home.to_str().unwrap(), 3, &["buffalo"]);
    world.handoff(&["config", "off", "--project"]).ok();
    assert_lacks(&world.handoff(&["search", "zebra"]).ok(), &["--import"]);
    world.project = world.home.clone();
    assert_has(&world.handoff(&["search", "zebra"]).ok(), &["not searchable yet: 1."]);
}

#[test]
fn a_question_about_a_day_gets_that_days_sessions() {
    let world = World::new();
    let here = world.project.to_str().unwrap();
    past_session(&world, here, 5, &["Set up the old importer."]);
    past_session(&world, here, 1, &["Build the invoice export.", "ok", "Now add the totals row."]);
    past_session(&world, here, 0, &["Repair the login page."]);
    world.handoff(&["audit", "--all", "--import"]).ok();
    for question in ["What did I work on yesterday?", "我昨天做了什么？"] {
        assert_eq!(
            found(&world, &[question], "text"),
            ["Build the invoice export. → Now add the totals row."]
        );
    }
    assert_eq!(found(&world, &["what did we do this week"], "type"), ["timeline"; 3]);
    assert_eq!(hits(&world, &["importer", "--since", "2d"]).len(), 0);
}
