//! These are the ways by which a breach could pass unseen.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, files_below};
use serde_json::json;

use super::{TOMORROW, bash, before, edit, is_denied};

#[test]
fn a_path_is_known_through_a_link_in_either_direction() {
    let world = World::new().in_git();
    world.write("migrations/1.sql", "a");
    world.write("shared/settings/a.toml", "a");
    for (target, link) in
        [("migrations", "db"), ("shared/settings", "config"), ("migrations/1.sql", "first")]
    {
        std::os::unix::fs::symlink(target, world.project.join(link)).unwrap();
    }
    let claude = Simulated::new(&world);
    claude.say("Never touch migrations/. Never touch config/.");
    assert!(
        is_denied(&claude, edit(&claude, "db/1.sql", "b")) && is_denied(&claude, bash("tee first"))
    );
    assert!(is_denied(&claude, bash("tee shared/settings/a.toml")));
    assert!(!is_denied(&claude, bash("rm first")) && !is_denied(&claude, bash("tee shared/b")));
}

#[test]
fn a_push_goes_to_the_branch_that_is_tracked() {
    let world = World::new().in_git();
    world.git(&["switch", "-c", "fix"]);
    world.git(&["config", "branch.fix.merge", "refs/heads/main"]);
    let claude = Simulated::new(&world);
    claude.say("Never push to main.");
    assert!(
        is_denied(&claude, bash("git push")) && !is_denied(&claude, bash("git push -u origin fix"))
    );
    world.git(&["config", "push.default", "upstream"]);
    assert!(is_denied(&claude, bash("git push origin fix")));
    world.git(&["config", "push.default", "current"]);
    assert!(!is_denied(&claude, bash("git push origin")));
}

#[test]
fn a_slow_git_is_waited_for_and_the_user_hears_of_one_that_does_not_answer() {
    let world = World::new().in_git();
    let claude = Simulated::new(&world);
    claude.say("Never commit .env.");
    before(&claude, bash("ls"));
    world.add_script("git", "sleep 0.6; printf '.env\\0'");
    assert!(is_denied(&claude, bash("git add -A")));
    world.add_script("git", "sleep 600");
    assert_has(
        &before(&claude, bash("git add .")).to_string(),
        &["not checked", "git did not answer"],
    );
}

#[test]
fn a_kept_rules_file_is_heeded_as_soon_as_it_is_edited() {
    let world = World::new().in_git();
    world.handoff(&["rules", "add", "Never run terraform apply"]).ok();
    let claude = Simulated::new(&world);
    claude.say("Fix the footer.");
    assert!(!is_denied(&claude, bash("terraform destroy")));
    let file = files_below(&world.home.join(".claude-memories/preferences")).remove(0);
    let text = world.read(&file).replace("apply", "destroy");
    world.write(&file, &text);
    assert!(
        is_denied(&claude, bash("terraform destroy"))
            && !is_denied(&claude, bash("terraform apply"))
    );
    world.write(&file, text + "\n## Checks\n{\"checks\": [oops");
    assert_has(&before(&claude, bash("ls")).to_string(), &["are not used", "handoff edit"]);
    assert!(is_denied(&claude, bash("terraform destroy -auto-approve")));
}

#[test]
fn a_teammate_has_its_leaders_rules_as_they_change() {
    let world = World::new().in_git();
    let leader = Simulated::new(&world);
    leader.say("Never push to main.");
    let mut process = world.command("sh");
    process.args(["-c", "read -r _", "claude", "--parent-session-id", &leader.id]);
    let mut process = process.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let teammate = Simulated::with_id(&world, TOMORROW);
    let payload = teammate.payload("SessionStart", json!({ "source": "startup" })).to_string();
    let mut start = teammate.hook("SessionStart");
    let brief = handoff_tests::Ran::with_input(
        start.env("CLAUDE_PID", process.id().to_string()),
        payload.as_bytes(),
    );
    drop(process.stdin.take());
    process.wait().unwrap();
    assert_has(&brief.ok(), &["Never push to main."]);
    assert!(
        is_denied(&teammate, bash("git push origin main"))
            && !is_denied(&teammate, bash("sudo ls"))
    );
    leader.say("Never use sudo.");
    world.handoff(&["rules", "drop", "R1", "--session", &leader.id]).ok();
    assert!(
        !is_denied(&teammate, bash("git push -u origin main"))
            && is_denied(&teammate, bash("sudo ls"))
    );
    assert_has(&teammate.compact("Work went on."), &["Never use sudo."]);
}
