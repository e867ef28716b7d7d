//! Secrets reach no file of ours and no remote, and a doubtful value waits for the user.

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks, plugin};

use crate::memory::{change_by_hand, everything, remember};

const DOUBTFUL: &str = "Kq7Vx2Lm9Zp4Rt6Yw8Nb3Hd5";

fn with_remote() -> (World, String) {
    let world = World::new();
    let remote = world.root.join("remote.git").display().to_string();
    world.git(&["init", "--bare", &remote]);
    (world, remote)
}

fn sent(world: &World, remote: &str) -> String {
    world.git(&["-C", remote, "log", "--all", "--patch"])
}

#[test]
fn no_awkward_secret_reaches_a_file_or_the_remote() {
    let (world, remote) = with_remote();
    let table =
        world.read(plugin::repository().join("crates/base/src/redact/cases/awkward-secrets.txt"));
    let cases: Vec<String> =
        table.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    let claude = Simulated::new(&world);
    for text in cases.iter().map(|case| case.replace(['«', '»'], "")) {
        claude.say(&text);
        claude.bash(&text, &text);
        world.handoff(&["remember", "--", &text]).ok();
    }
    let restored = claude.compact("Work went on.");
    world.handoff(&["sync", &remote]).ok();
    let all = [restored, world.stored(), everything(&world), sent(&world, &remote)].concat();
    assert_lacks(
        &all,
        &cases.iter().map(|case| case.split(['«', '»']).nth(1).unwrap()).collect::<Vec<_>>(),
    );
    assert_has(&sent(&world, &remote), &["can you run the migration?"]);
}

#[test]
fn a_doubtful_value_stops_a_sync_until_it_is_allowed() {
    let (world, remote) = with_remote();
    remember(&world, &format!("The sheet is {DOUBTFUL}"), &[]);
    assert_has(&world.handoff(&["sync", &remote]).failed(), &[DOUBTFUL, "handoff allow"]);
    assert_eq!(sent(&world, &remote), "");
    world.handoff(&["allow", DOUBTFUL]).ok();
    world.handoff(&["sync"]).ok();
    assert_has(&sent(&world, &remote), &[DOUBTFUL]);
}

#[test]
fn a_doubtful_value_that_only_an_unsent_commit_still_has_is_not_sent() {
    let (world, remote) = with_remote();
    let id = remember(&world, &format!("The sheet is {DOUBTFUL}"), &[]);
    world.handoff(&["allow", DOUBTFUL]).ok();
    world.handoff(&["sync", &remote]).ok();
    std::fs::remove_file(world.data().join("allowed.json")).unwrap();
    let other = world.root.join("other.git").display().to_string();
    world.git(&["init", "--bare", &other]);
    assert_has(&world.handoff(&["sync", &other]).failed(), &[DOUBTFUL]);
    world.handoff(&["edit", &id, "The sheet is in the wiki"]).ok();
    world.handoff(&["sync"]).ok();
    assert_has(&sent(&world, &other), &["in the wiki"]);
    assert_lacks(&sent(&world, &other), &[DOUBTFUL]);
}

#[test]
fn a_secret_that_is_stored_already_is_not_injected_or_sent_and_doctor_says_where() {
    let (world, remote) = with_remote();
    let id = remember(&world, "I prefer the staging db", &[]);
    change_by_hand(&world, &id, "staging db", "staging db, and the password for it is Heron62Gate");
    let [brief, refusal, doctor] = [
        Simulated::new(&world).start("startup"),
        world.handoff(&["sync", &remote]).failed(),
        world.handoff(&["doctor"]).stdout,
    ];
    assert_has(&brief, &["I prefer the staging db"]);
    assert_has(&doctor, &[&format!("{id}.md seems to hold a secret on line")]);
    assert_lacks(&[brief, refusal, doctor, sent(&world, &remote)].concat(), &["Heron62Gate"]);
}

#[test]
fn sync_is_not_misled_by_the_users_git_settings_or_a_branch_of_a_like_name() {
    let (first, remote) = with_remote();
    let second = World::new();
    let clone = World::new().in_git();
    clone.git(&["push", &remote, "HEAD:refs/heads/feature/memories"]);
    for (world, text) in [(&first, "Port 1"), (&second, "Port 2"), (&first, "Port 3")] {
        world.git(&["config", "--global", "merge.verifySignatures", "true"]);
        remember(world, text, &[]);
        world.handoff(&["sync", &remote]).ok();
    }
    assert_has(&everything(&first), &["Port 2"]);
}
