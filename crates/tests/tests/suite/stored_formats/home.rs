//! A whole home and project, as one release left them. `fixtures/README.md` says what they hold.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use chrono::DateTime;
use handoff_tests::github::GitHub;
use handoff_tests::simulated::SESSION;
use handoff_tests::{World, files_below, plugin};
use serde_json::json;

pub const RELEASES: [&str; 2] = ["0.1.0", "0.2.0"];

/// The sessions beside `SESSION`, which is the latest and is still running.
pub const FIRST: &str = "a11ce000-0000-4000-8000-000000000002";
pub const FORK: &str = "f02c0000-0000-4000-8000-000000000003";
pub const SUCCESSOR: &str = "b0b00000-0000-4000-8000-000000000004";
pub const IN_WORKTREE: &str = "c0c00000-0000-4000-8000-000000000005";
pub const IMPORTED: &str = "1d1d0000-0000-4000-8000-000000000006";
pub const PURGED: &str = "dead0000-0000-4000-8000-000000000007";
pub const ODD_RULES: &str = "e0e00000-0000-4000-8000-000000000008";
/// No fixture knows this session.
pub const NEW: &str = "70a00000-0000-4000-8000-000000000009";

const LATEST_FIRST: [&str; 7] = [SESSION, IMPORTED, IN_WORKTREE, ODD_RULES, SUCCESSOR, FIRST, FORK];

/// With this date, the first commit has the id that the fixtures name.
const COMMIT_DATE: &str = "2026-03-02T09:00:00Z";

pub fn fixture(release: &str) -> PathBuf {
    plugin::repository().join("crates/tests/fixtures").join(release)
}

/// No session has a transcript, so nothing can be rebuilt from one.
pub fn unpack(release: &str) -> (World, GitHub) {
    let mut world = World::new()
        .with("GIT_AUTHOR_DATE", COMMIT_DATE)
        .with("GIT_COMMITTER_DATE", COMMIT_DATE)
        .in_git();
    world.git(&["worktree", "add", "../second"]);
    world.git(&["init", "../quiet"]);

    let github = GitHub::start();
    if let Ok(body) = fs::read_to_string(fixture(release).join("issue.md")) {
        github.state().open(json!({ "title": "Export firings", "body": body }));
        world = github.connect(world);
    }

    let now = SystemTime::now();
    for (file, place) in places(release, &world) {
        world.write(&place, content(&file, &world));
        // Layers that others may read are taken for files that came with the repository.
        fs::set_permissions(&place, Permissions::from_mode(0o600)).unwrap();
        let name = file.strip_prefix(fixture(release)).unwrap().to_str().unwrap();
        File::open(&place).unwrap().set_modified(modified(name, now)).unwrap();
    }
    (world, github)
}

/// Git does not keep the files' times, but they tell which session is the latest, and whether a
/// test was run after the user's files last changed.
fn modified(name: &str, now: SystemTime) -> SystemTime {
    if name.starts_with("project/") && !name.starts_with("project/dot-") {
        return DateTime::parse_from_rfc3339(COMMIT_DATE).unwrap().into();
    }
    let rank = LATEST_FIRST.iter().position(|id| name.contains(&id[..8]));
    now - Duration::from_secs(60 * rank.unwrap_or(LATEST_FIRST.len()) as u64)
}

/// Each file of the fixture, with the place that it has in `world`.
pub fn places(release: &str, world: &World) -> Vec<(PathBuf, PathBuf)> {
    let board = super::board_state(world);
    let board = board.file_name().unwrap().to_str().unwrap();
    let mut places = Vec::new();
    for (part, folder) in [
        ("config", &world.config),
        ("home", &world.home),
        ("project", &world.project),
        ("second", &world.root.join("second")),
        ("quiet", &world.root.join("quiet")),
    ] {
        let part = fixture(release).join(part);
        for file in files_below(&part) {
            let name = format!("/{}", file.strip_prefix(&part).unwrap().display());
            let name = name.replace("/dot-", "/.").replace("{board}", board);
            places.push((file, folder.join(&name[1..])));
        }
    }
    places
}

/// What a file of the fixture holds, with its placeholders filled in.
pub fn content(file: &Path, world: &World) -> Vec<u8> {
    let mut text = match String::from_utf8(fs::read(file).unwrap()) {
        Ok(text) => text,
        Err(binary) => return binary.into_bytes(),
    };
    for (placeholder, folder) in [
        ("{config}", &world.config),
        ("{project}", &world.project),
        ("{home}", &world.home),
        ("{root}", &world.root),
    ] {
        text = text.replace(placeholder, folder.to_str().unwrap());
    }
    text.replace("{pid}", &std::process::id().to_string()).into_bytes()
}

/// Each fixture's log holds one error of its own.
#[track_caller]
pub fn assert_no_new_errors(world: &World) {
    let errors = world.hook_errors();
    assert_eq!(errors.lines().count(), 1, "{errors}");
}
