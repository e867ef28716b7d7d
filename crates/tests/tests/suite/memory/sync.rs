//! In these tests two machines keep their memories in step through a git remote.

use std::fs;
use std::path::{Path, PathBuf};

use handoff_tests::simulated::Simulated;
use handoff_tests::{World, assert_has, assert_lacks};

use super::{change_by_hand, everything, file, found, remember, root};

/// Returns two machines that share memories with these texts, their remote, and the memories' ids.
fn in_step<const N: usize>(texts: [&str; N]) -> (World, World, PathBuf, [String; N]) {
    let first = World::new();
    let second = World::new();
    let remote = first.root.join("remote.git");
    let ids = texts.map(|text| remember(&first, text, &[]));
    first.git(&["init", "--bare", remote.to_str().unwrap()]);
    first.handoff(&["sync", remote.to_str().unwrap()]).ok();
    second.handoff(&["sync", remote.to_str().unwrap()]).ok();
    (first, second, remote, ids)
}

/// Syncs until both have everything, and returns what the second was told.
fn meet(first: &World, second: &World) -> String {
    let [_, told, _] = [first, second, first].map(|world| world.handoff(&["sync"]).ok());
    assert_eq!(states(first), states(second));
    told
}

fn states(world: &World) -> Vec<String> {
    let texts = found(world, &["port", "--type=note"], "text");
    let statuses = found(world, &["port", "--type=note"], "status");
    let mut states: Vec<String> =
        texts.iter().zip(statuses).map(|(text, status)| format!("{text}: {status}")).collect();
    states.sort();
    states
}

#[test]
fn changes_made_apart_all_survive_and_no_log_leaves() {
    let (first, second, remote, [shared, forgotten]) = in_step(["Port 1", "Port 2 Zanzibar"]);
    remember(&first, "Port 3", &[]);
    remember(&second, "Port 4", &[]);
    first.handoff(&["archive", &shared]).ok();
    second.handoff(&["edit", &shared, "Port 11"]).ok();
    first.handoff(&["forget", &forgotten]).ok();
    crate::restore::full_session(&first).fire("SessionEnd", serde_json::json!({}));
    assert_lacks(&meet(&first, &second), &["both sides"]);
    assert_eq!(states(&second), ["Port 11: archived", "Port 3: active", "Port 4: active"]);
    assert_lacks(&everything(&second), &["Zanzibar"]);
    let sent =
        first.git(&["-C", remote.to_str().unwrap(), "log", "--all", "--name-only", "--format="]);
    assert!(
        sent.lines().all(|path| path.starts_with("notes/")
            || path.starts_with("forgotten/")
            || path.is_empty()),
        "{sent}"
    );
    assert_eq!(second.handoff(&["sync"]).ok(), "In step. Sent: 0; received: 0.\n");
}

#[test]
fn a_true_conflict_keeps_both_versions() {
    let (first, second, _, [both, half]) = in_step(["Port 1", "Port 2"]);
    first.handoff(&["edit", &both, "Port 1 east"]).ok();
    change_by_hand(&second, &both, "Port 1", "Port 1 west");
    first.handoff(&["forget", &half]).ok();
    second.handoff(&["edit", &half, "Port 2 north"]).ok();
    assert_eq!(meet(&first, &second).matches("changed on both sides").count(), 2);
    assert_eq!(
        states(&first),
        ["Port 1 east: active", "Port 1 west: active", "Port 2 north: active"]
    );
}

#[test]
fn a_sync_that_cannot_go_ahead_names_the_cause_and_loses_nothing() {
    let (first, second, remote, [id]) = in_step(["I prefer port 1"]);
    assert_has(&Simulated::new(&second).start("startup"), &["I prefer port 1"]);
    assert_has(&World::new().handoff(&["sync"]).failed(), &["handoff sync URL"]);
    assert_has(&first.handoff(&["sync", "/no/such/remote"]).failed(), &["cannot reach the remote"]);
    change_by_hand(&first, &id, "port 1", "port 1 ghp_Zx81Qw7Lm3Np5Rt9Vb2Kd4Hf6Js0Yc8Ug1Ae");
    assert_has(&first.handoff(&["sync"]).failed(), &["seems to hold a secret", &id]);
    assert_lacks(&first.git(&["-C", remote.to_str().unwrap(), "log", "--all", "-p"]), &["Zx81"]);
    assert!(root(&first).join(format!("preferences/{id}.md")).exists());
}

#[test]
fn what_only_the_index_knows_travels_too() {
    let first = super::store::original_store();
    let (second, _, remote, []) = in_step([]);
    first.handoff(&["sync", remote.to_str().unwrap()]).ok();
    second.handoff(&["sync"]).ok();
    assert_eq!(
        [found(&second, &["pelicans"], "status"), found(&second, &["VPN"], "project")].concat(),
        ["archived", "kiln"]
    );
}

#[test]
fn a_promoted_copy_follows_an_edit_and_is_set_aside_when_another_machine_closes_the_memory() {
    let (first, second, _, [id]) = in_step(["I prefer port 1"]);
    first.handoff(&["promote", &id, "--rule"]).ok();
    first.handoff(&["edit", &id, "I prefer port 2"]).ok();
    let copies = || handoff_tests::files_below(&first.project.join(".claude/rules"));
    assert!(copies().len() == 1 && first.read(&copies()[0]).contains("port 2"));
    first.write(&copies()[0], "My own addition");
    second.handoff(&["archive", &id]).ok();
    second.handoff(&["sync"]).ok();
    first.handoff(&["sync"]).ok();
    assert!(copies().is_empty() && everything(&first).contains("My own addition"));
    first.handoff(&["forget", &id]).ok();
    assert_lacks(&everything(&first), &["My own addition"]);
}

fn on_remote(world: &World, remote: &Path) -> String {
    world.git(&["-C", remote.to_str().unwrap(), "ls-tree", "-r", "--name-only", "memories"])
}

#[test]
fn a_deleted_file_goes_everywhere_and_a_lost_folder_comes_back() {
    let (first, second, remote, [deleted, kept]) = in_step(["Port 1 Zanzibar", "Port 2"]);
    fs::remove_file(file(&first, &deleted)).unwrap();
    meet(&first, &second);
    assert_eq!(states(&second), ["Port 2: active"]);
    assert_lacks(&(everything(&first) + &everything(&second)), &["Zanzibar"]);

    change_by_hand(&first, &kept, "## Note", "## Mine\nPelicans\n\n## Note");
    meet(&first, &second);
    fs::remove_dir_all(root(&first).join("notes")).unwrap();
    assert_has(&first.handoff(&["sync"]).ok(), &["came back from the remote: 1"]);
    assert_has(&first.read(file(&first, &kept)), &["Pelicans"]);
    assert_has(&on_remote(&first, &remote), &[&format!("notes/{kept}.md")]);
}

#[test]
fn the_users_git_settings_and_the_remotes_format_do_not_matter() {
    for (format, other) in [("sha1", "sha256"), ("sha256", "sha1")] {
        let elsewhere = World::new().in_git();
        let foreign = elsewhere.project.join(".git");
        let first = World::new()
            .with("GIT_DIR", foreign.to_str().unwrap())
            .with("GIT_OBJECT_DIRECTORY", "/no/such/folder");
        let second = World::new();
        let remote = elsewhere.root.join("remote.git");
        let remote = remote.to_str().unwrap();
        elsewhere.git(&["init", "--bare", &format!("--object-format={format}"), remote]);
        for world in [&first, &second] {
            let attributes = world.write(world.home.join("attributes"), "* text eol=crlf ident");
            let settings = format!(
                "[init]\ndefaultObjectFormat={other}\ndefaultRefFormat=reftable\ntemplateDir=/none\n\
                [commit]\ngpgsign=true\n[core]\nautocrlf=true\nsafecrlf=true\nattributesFile={}\n\
                [merge]\nff=only\n[transfer]\nfsckObjects=true\n",
                attributes.display()
            );
            world.write(world.home.join(".gitconfig"), settings);
        }
        let id = remember(&first, "Port 1", &[]);
        remember(&second, "Port 2", &[]);
        for world in [&first, &second] {
            world.handoff(&["sync", remote]).ok();
        }
        meet(&first, &second);
        assert_eq!(states(&first), ["Port 1: active", "Port 2: active"]);
        assert_eq!(first.read(file(&first, &id)), second.read(file(&second, &id)));
    }
}

#[test]
fn a_huge_file_is_refused_unread() {
    let (first, _, _, []) = in_step([]);
    let huge = first.write(root(&first).join("notes/huge.md"), "");
    fs::File::options().write(true).open(huge).unwrap().set_len(2 << 30).unwrap();
    assert_has(&first.handoff(&["sync"]).failed(), &["huge.md", "over 1 MB", "move it away"]);
    assert_has(&first.handoff(&["doctor"]).stdout, &["huge.md is over 1 MB"]);
}

#[test]
fn the_repository_of_an_earlier_release_is_taken_over_whatever_locks_it_has() {
    let (first, second, remote, [id]) = in_step(["Port 1"]);
    let local = root(&first).join(".local");
    let clone = local.join("git");
    let [remote, path] = [&remote, &clone].map(|path| path.to_str().unwrap());
    fs::remove_file(local.join("sync.json")).unwrap();
    first.git(&["clone", "--bare", "--branch=memories", remote, path]);
    first.git(&["-C", path, "config", "handoff.remote", remote]);
    for lock in ["git/index.lock", "git/config.lock", "git-killed/index.lock"] {
        first.write(local.join(lock), "");
    }
    first.handoff(&["edit", &id, "Port 11"]).ok();
    assert_lacks(&meet(&first, &second), &["both sides"]);
    assert_eq!(states(&second), ["Port 11: active"]);
    assert!(!clone.exists() && !local.join("git-killed").exists());
}
