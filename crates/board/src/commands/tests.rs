use std::fs;

use handoff_memory::Status;
use handoff_memory::store::Store;
use tempfile::TempDir;

use super::receipt::{Action, Receipt};
use super::resume::TaskSelection;
use super::*;
use crate::changes::TaskChanges;
use crate::integrity::Side;
use crate::question::{Answer, DoneOrAsk, Question};

/// Holds an empty project in a home of its own.
struct World {
    env: Environment,
    project: PathBuf,
    _home: TempDir,
}

impl World {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let project = home.path().join("project");
        fs::create_dir(&project).unwrap();
        let env = Environment::new(home.path().to_owned(), [], 1_772_000_000);
        Self { env, project, _home: home }
    }

    /// In place of withdrawing the copies of a memory, this writes its text to `withdrawn`.
    fn board(&self) -> BoardCommands<'_> {
        BoardCommands {
            env: &self.env,
            project: &self.project,
            language: Language::English,
            may_wait: false,
            postpone: |_, _, _| anyhow::bail!("the home can be written"),
            withdraw_copies: |_, memory, project| {
                fs::write(project.join("withdrawn"), &memory.content)?;
                Ok(Vec::new())
            },
        }
    }

    fn add(&self, title: &str, changes: TaskChanges) -> Task {
        self.board().new_task("plan", title, &request(None, changes)).unwrap().task
    }

    fn update(&self, changes: TaskChanges) -> Receipt {
        done(self.board().update(&request(None, changes)))
    }

    fn file_of(&self, task: &Task) -> String {
        fs::read_to_string(self.project.join(task.shown_path())).unwrap()
    }

    /// Leaves a task whose file says "first" and whose later checkpoint says "second".
    fn put_back_an_older_file(&mut self) {
        let task = self.add("Export", next("first"));
        let older = self.file_of(&task);
        self.env.now += 600;
        self.update(next("second"));
        fs::write(self.project.join(task.shown_path()), older).unwrap();
    }
}

fn request(task: Option<&str>, changes: TaskChanges) -> TaskRequest {
    TaskRequest { task: task.map(str::to_owned), changes, ..TaskRequest::default() }
}

fn next(action: &str) -> TaskChanges {
    TaskChanges { next: Some(action.to_owned()), ..TaskChanges::default() }
}

fn done<T>(outcome: Result<DoneOrAsk<T>>) -> T {
    outcome.unwrap().into_result().unwrap()
}

fn asked<T>(outcome: Result<DoneOrAsk<T>>) -> Question {
    outcome.unwrap().into_result().err().expect("nothing was asked")
}

#[test]
fn a_name_that_fits_two_tasks_is_asked_about_before_anything_changes() {
    let world = World::new();
    let tasks = ["Export rows", "Export columns"].map(|title| world.add(title, next("start")));
    let before = tasks.each_ref().map(|task| world.file_of(task));
    let mut request = request(Some("export"), next("go on"));
    let Question::WhichTask(offered) = asked(world.board().update(&request)) else {
        panic!("another question was asked");
    };
    assert_eq!(offered.len(), 2);
    assert_eq!(tasks.each_ref().map(|task| world.file_of(task)), before);

    request.answer(Answer::Task(tasks[0].path.clone()));
    let task = done(world.board().update(&request)).task;
    assert_eq!((task.title(), task.file.next()), ("Export rows", Some("go on")));
}

#[test]
fn a_whole_title_comes_before_a_part_and_no_name_means_the_task_saved_last() {
    let world = World::new();
    world.add("Export", TaskChanges::default());
    world.add("Export rows", TaskChanges::default());
    assert_eq!(world.update(TaskChanges::default()).task.title(), "Export rows");
    let named = done(world.board().update(&request(Some("export"), TaskChanges::default())));
    assert_eq!(named.task.title(), "Export");
    assert_eq!(world.update(TaskChanges::default()).task.title(), "Export");
}

#[test]
fn the_user_chooses_between_a_file_and_its_checkpoint() {
    for (side, action) in [(Side::File, "first"), (Side::Checkpoint, "second")] {
        let mut world = World::new();
        world.put_back_an_older_file();
        let mut request = TaskRequest::default();
        assert!(matches!(asked(world.board().update(&request)), Question::WhichSide(_)));
        request.answer(Answer::Side(side));
        assert_eq!(done(world.board().update(&request)).task.file.next(), Some(action));
    }
}

#[test]
fn a_disagreement_is_a_question_for_a_resume_and_a_notice_for_the_overview() {
    let mut world = World::new();
    world.put_back_an_older_file();
    let question = asked(world.board().take_up(&TaskSelection::default(), false));
    assert!(matches!(question, Question::WhichSide(_)));
    let notices = world.board().overview().unwrap().notices;
    assert!(notices.iter().any(|notice| notice.contains("disagree")), "{notices:?}");
}

#[test]
fn a_finished_task_is_archived_and_comes_back_with_an_open_status() {
    let world = World::new();
    world.add("Export", TaskChanges::default());
    let status = |mark| TaskChanges { status: Some(mark), ..TaskChanges::default() };
    let archived = world.update(status(Mark::Cancelled));
    assert_eq!((archived.action, archived.task.mark()), (Action::Archived, Some(Mark::Cancelled)));
    assert!(world.board().overview().unwrap().tasks.is_empty());

    let reopened = done(world.board().update(&request(Some("Export"), status(Mark::InProgress))));
    assert_eq!(reopened.action, Action::Updated);
    assert!(reopened.task.path.starts_with("ongoing/"));
}

#[test]
fn finishing_a_step_without_a_new_next_action_is_remarked_on() {
    let world = World::new();
    world.add("Export", TaskChanges { steps: vec!["One".into(), "Two".into()], ..next("ask Ann") });
    let finish = |id: &str| vec![(id.to_owned(), Mark::Done)];
    assert_eq!(
        world.update(TaskChanges { marks: finish("1"), ..TaskChanges::default() }).notices.len(),
        1
    );
    assert!(world.update(TaskChanges { marks: finish("2"), ..next("ship") }).notices.is_empty());
}

#[test]
fn a_blocker_is_resolved_and_withdrawn_once_no_task_has_it() {
    let world = World::new();
    let blocked = || TaskChanges { blockers: vec!["No API key".into()], ..TaskChanges::default() };
    world.add("Export", blocked());
    world.add("Import", blocked());
    let unblock = |name| {
        let changes = TaskChanges { unblocked: vec![String::new()], ..TaskChanges::default() };
        done(world.board().update(&request(Some(name), changes)));
        let status = Store::open(&world.env, false).unwrap().memories()[0].status;
        (status, fs::read_to_string(world.project.join("withdrawn")).ok())
    };
    assert_eq!(unblock("Export"), (Status::Active, None));
    assert_eq!(unblock("Import"), (Status::Resolved, Some("No API key".to_owned())));
}

#[test]
fn looking_at_a_project_without_a_board_writes_nothing() {
    let world = World::new();
    assert!(world.board().overview().unwrap().tasks.is_empty());
    assert!(done(world.board().take_up(&TaskSelection::default(), true)).task.is_none());
    assert_eq!(fs::read_dir(&world.project).unwrap().count(), 0);
}

#[test]
fn a_servers_client_that_names_no_session_keeps_its_own_task() {
    let mut world = World::new();
    world.env.client_task = Some(Default::default());
    world.add("Export", TaskChanges::default());
    let of_client = world.env.client_task.take();
    world.add("Login", TaskChanges::default());
    world.env.client_task = of_client;
    assert_eq!(world.update(next("Write rows")).task.title(), "Export");
}

#[test]
fn many_decisions_of_one_save_are_all_in_the_index_of_memories() {
    let world = World::new();
    let decisions = (0..20).map(|number| format!("Part {number} streams its rows")).collect();
    world.add("Export", TaskChanges { decisions, ..TaskChanges::default() });
    let index = fs::read_to_string(world.env.memory_dir().join("index.json")).unwrap();
    assert!((0..20).all(|number| index.contains(&format!("Part {number} streams"))), "{index}");
}

#[test]
fn only_three_archived_rows_stay_and_every_file_does() {
    let world = World::new();
    for number in 1..=5 {
        world.add(&format!("Job {number}"), TaskChanges::default());
        world.update(TaskChanges { status: Some(Mark::Done), ..TaskChanges::default() });
    }
    let shown = crate::wording::overview(&world.board().overview().unwrap(), Language::English);
    assert!(shown.contains("Recently archived: Job 5 ✅ · Job 4 ✅ · Job 3 ✅\n"), "{shown}");
    assert_eq!(world.board().read().unwrap().archived_tasks().unwrap().len(), 5);
}

#[test]
#[cfg(unix)]
fn a_link_that_came_with_a_clone_is_not_written_through() {
    let world = World::new();
    let outside = world.env.home.join("notes.md");
    fs::write(&outside, "mine").unwrap();
    fs::create_dir(world.project.join(".working-memory")).unwrap();
    std::os::unix::fs::symlink(&outside, world.project.join(".working-memory/board.md")).unwrap();
    let error = world.board().new_task("plan", "A", &TaskRequest::default()).err().unwrap();
    assert!(error.to_string().contains("symbolic link"), "{error}");
    assert_eq!(fs::read_to_string(outside).unwrap(), "mine");
}
