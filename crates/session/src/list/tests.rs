use super::*;

struct Home {
    folder: tempfile::TempDir,
    env: Environment,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let env =
            Environment::new(folder.path().to_owned(), [], chrono::Utc::now().timestamp() + 5);
        Self { folder, env }
    }

    fn project(&self, name: &str) -> PathBuf {
        let project = self.folder.path().join(name);
        fs::create_dir_all(&project).unwrap();
        project
    }

    fn closed(&self, id: &str, project: &str) -> Session<'_> {
        let mut session = Session::find_or_begin(&self.env, id, &self.project(project)).unwrap();
        session.change(|state| state.is_closed = true);
        session
    }

    fn ids(&self, project: &str, scope: Scope) -> Vec<String> {
        let mut ids: Vec<_> = list(&self.env, &self.project(project), scope)
            .into_iter()
            .map(|info| info.id)
            .collect();
        ids.sort();
        ids
    }
}

#[test]
fn each_scope_has_its_own_sessions() {
    let home = Home::new();
    fs::create_dir_all(home.project("kiln").join(".git")).unwrap();
    for (id, project) in [("top", "kiln"), ("below", "kiln/src"), ("other", "shop")] {
        home.closed(id, project);
    }
    assert_eq!(home.ids("kiln", Scope::Folder), ["top"]);
    assert_eq!(home.ids("kiln/src", Scope::Worktree), ["below", "top"]);
    assert_eq!(home.ids("kiln", Scope::Repository), ["below", "top"]);
    assert_eq!(home.ids("shop", Scope::RepositoryPaths), ["other"]);
    assert_eq!(home.ids("shop", Scope::Everywhere), ["below", "other", "top"]);
}

#[test]
fn the_list_follows_a_change_a_copy_and_a_removal() {
    let home = Home::new();
    let mut session = home.closed("one", "kiln");
    assert_eq!(home.ids("kiln", Scope::Folder), ["one"]);
    assert_eq!(changed::marked(&home.env), [""; 0]);

    session.change(|state| state.task = Some("task.md".into()));
    assert!(list(&home.env, &home.project("kiln"), Scope::Folder)[0].task.is_some());

    let copy = folder(&home.env).join("two");
    fs::create_dir(&copy).unwrap();
    fs::copy(session.folder.join("state.json"), copy.join("state.json")).unwrap();
    fs::remove_dir_all(&session.folder).unwrap();
    assert_eq!(home.ids("kiln", Scope::Folder), ["two"]);
}

#[test]
fn a_closed_session_is_not_read_again_until_the_daily_look() {
    let home = Home::new();
    let session = home.closed("one", "kiln");
    home.ids("kiln", Scope::Folder);
    fs::remove_file(session.folder.join("state.json")).unwrap();
    assert_eq!(home.ids("kiln", Scope::Folder), ["one"]);
    mark_unnoticed_changes(&home.env, Instant::now() + Duration::from_secs(60));
    assert_eq!(home.ids("kiln", Scope::Folder), [""; 0]);
}

#[test]
fn a_busy_or_damaged_cache_gives_the_same_list() {
    let home = Home::new();
    home.closed("one", "kiln");
    home.ids("kiln", Scope::Folder);
    home.closed("two", "kiln");
    for lock in ["begin immediate", "begin exclusive"] {
        let other = Cache::open_or_create(&home.env, Duration::ZERO).unwrap();
        other.run_all(lock).unwrap();
        assert_eq!(home.ids("kiln", Scope::Folder), ["one", "two"], "{lock}");
    }
    for damage in [&[7; 8_192][..], b"cut short"] {
        fs::write(cache::path(&home.env), damage).unwrap();
        assert_eq!(home.ids("kiln", Scope::Folder), ["one", "two"]);
    }
}
