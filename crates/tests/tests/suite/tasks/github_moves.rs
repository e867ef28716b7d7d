//! These tests cover repositories and Issues that moved, and remotes that do not spell GitHub out.

use handoff_tests::github::{Fault, GitHub, HOST};
use handoff_tests::{assert_has, assert_lacks};
use serde_json::json;

use super::github::{backed_up, clone_of};
use super::github_faults::assert_saved_only_here;
use super::*;

fn writes(github: &GitHub) -> usize {
    github.state().requests.iter().filter(|request| !request.starts_with("GET")).count()
}

#[test]
fn the_backup_follows_a_renamed_repository() {
    let (github, world) = backed_up();
    github.state().renamed_to = Some("acme/oven");
    let receipt = task(&world, "checkpoint|--done|1");
    assert_has(&receipt, &["acme/oven/issues/1 ✅", "git remote set-url"]);
    assert_eq!(github.comments().len(), 1);
    task(&world, "new|Another");
    assert_has(&task(&world, "checkpoint"), &["acme/oven/issues/2 ✅"]);
    assert_has(&clone_of(&github).handoff(&["resume", "#1"]).ok(), &["✅ CP-1"]);
}

#[test]
fn consent_passes_neither_to_a_new_owner_nor_to_a_repository_that_took_the_name() {
    for (renamed_to, cause) in
        [(Some("buyer/kiln"), "moved to another owner"), (None, "is now another repository")]
    {
        let (github, world) = backed_up();
        let before = writes(&github);
        github.state().renamed_to = renamed_to;
        github.state().is_replaced = renamed_to.is_none();
        assert_saved_only_here(&world, cause);
        task(&world, "new|Another");
        assert_has(&task(&world, "checkpoint"), &[cause, "--github on"]);
        assert_eq!(writes(&github), before);
        assert_has(&task(&world, "checkpoint|--github|on"), &["issues/2 ✅"]);
        assert_has(&task(&world, "checkpoint"), &["issues/2 ✅"]);
    }
}

#[test]
fn a_repository_with_more_readers_gets_nothing_until_the_user_agrees_again() {
    for (visibility, cause) in [("public", "is public"), ("internal", "whole enterprise")] {
        let (github, world) = backed_up();
        task(&world, "update|--status|cancelled");
        github.state().visibility = Some(visibility);
        let before = writes(&github);
        task(&world, "new|Another");
        for arguments in ["checkpoint", "checkpoint|--done|1|--step|Begin"] {
            let asked = task(&world, arguments);
            assert_has(&asked, &[cause, "More people", "> Another", "--github off"]);
        }
        assert_has(&task(&world, "checkpoint|--issue|new"), &[cause, "--github on"]);
        assert_eq!(writes(&github), before);
        assert_has(&task(&world, "checkpoint|--github|on"), &["issues/2 ✅"]);
        assert_has(&github.body(1), &["Status: ❌"]);
        assert_has(&task(&world, "checkpoint"), &["issues/2 ✅"]);

        github.state().visibility = None;
        assert_has(&task(&world, "checkpoint"), &["issues/2 ✅"]);
        github.state().visibility = Some(visibility);
        assert_has(&task(&world, "archive|--close"), &["not on GitHub", cause]);
    }
}

#[test]
fn nothing_is_posted_to_a_repository_whose_readers_cannot_be_checked() {
    let github = GitHub::start();
    let world = with_task(clone_of(&github));
    github.state().faults.push(Fault { status: 404, ..Fault::default() });
    assert_has(&task(&world, "checkpoint|--github|on"), &["your login may not see it"]);
    assert_eq!(writes(&github), 0);
}

#[test]
fn a_consent_that_names_no_readers_does_not_cover_a_public_repository() {
    let (github, world) = backed_up();
    let earlier = json!({ "consent": true, "allowed": { "id": 7, "full_name": "acme/kiln" } });
    let file = world.data().join(format!("github/{HOST}/acme/kiln.json"));
    world.write(file, json!({ "version": 1, "data": earlier }).to_string());
    github.state().visibility = Some("public");
    assert_saved_only_here(&world, "is public");
}

#[test]
fn a_transferred_issue_is_named_and_not_written_to() {
    for number in [1, 9] {
        let (github, world) = backed_up();
        let before = writes(&github);
        github.state().transferred_as = Some(number);
        assert_saved_only_here(&world, &format!("transferred to acme/elsewhere#{number}"));
        assert_eq!(writes(&github), before);
        assert_has(&task(&world, "checkpoint|--issue|new"), &["acme/kiln/issues/2 ✅"]);
    }
}

#[test]
fn an_issue_of_the_same_number_in_another_repository_is_left_alone() {
    let (github, world) = backed_up();
    github.state().edit(1, json!({ "id": 5, "body": "Someone's bug." }));
    assert_saved_only_here(&world, "not the one that this task was backed up in");
    assert_eq!(github.body(1), "Someone's bug.");
    assert_has(&task(&world, "checkpoint|--issue|1"), &["issues/1 ✅"]);
}

#[test]
fn a_locked_issue_gets_its_body_or_is_named_as_the_cause() {
    let (github, world) = backed_up();
    github.state().edit(1, json!({ "locked": true }));
    assert_has(&task(&world, "checkpoint|--decision|Use tabs"), &["is locked", "issues/1 ✅"]);
    assert_has(&github.body(1), &["Use tabs"]);
    github.state().faults.push(Fault { request: "PATCH", status: 403, ..Fault::default() });
    assert_saved_only_here(&world, "is locked against your login");
}

#[test]
fn the_repository_is_found_however_git_is_told_of_it() {
    let web = format!("https://{HOST}/");
    let ssh = format!("git@{HOST}:acme/kiln.git");
    let short = format!("url.{web}.insteadOf");
    let mirror = "url./srv/mirror/.insteadOf";
    let fork = format!("{web}dev/kiln");
    for settings in [
        vec![("remote.origin.url", "git@Work:acme/kiln.git")],
        vec![("remote.origin.url", "hub:acme/kiln"), (&short, "hub:")],
        vec![("remote.origin.url", &*format!("{web}acme/kiln")), (mirror, &web)],
        vec![("remote.upstream.url", &*ssh)],
        vec![("remote.origin.url", &*fork), ("remote.origin.gh-resolved", "acme/kiln")],
        vec![
            ("remote.origin.url", &*fork),
            ("remote.up.stream.url", &ssh),
            ("remote.up.stream.gh-resolved", "base"),
        ],
        vec![("remote.backup.url", "/srv/kiln.git"), ("remote.hub.url", &ssh)],
    ] {
        let github = GitHub::start();
        let world = with_task(clone_of(&github));
        // The suite does not need ssh to be installed.
        world.add_script("ssh", &format!("[ \"$*\" = '-G Work' ] && echo 'hostname {HOST}'"));
        world.git(&["remote", "remove", "origin"]);
        for (name, value) in &settings {
            world.git(&["config", name, value]);
        }
        assert_has(&task(&world, "checkpoint"), &[&format!("Issues of {HOST}/acme/kiln?")]);
        assert_has(&task(&world, "checkpoint|--github|on"), &["acme/kiln/issues/1 ✅"]);
    }
}

#[test]
fn where_there_is_no_one_repository_the_cause_is_named() {
    let world = with_task(World::new().in_git());
    let ask = || task(&world, "checkpoint|--github|on");
    assert_has(&ask(), &["has no git remote"]);
    for name in ["mine", "theirs"] {
        world.git(&["remote", "add", name, &format!("https://{HOST}/{name}/kiln")]);
    }
    assert_has(&ask(), &["several remotes are on GitHub (mine, theirs)", "GH_REPO"]);
    world.git(&["remote", "add", "origin", "https://me:made-up@forge.example/acme/kiln"]);
    assert_has(&ask(), &["origin is not on GitHub, but at forge.example"]);
    assert_lacks(&ask(), &["made-up"]);
}
