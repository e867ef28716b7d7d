use handoff_base::text::Language::English;
use handoff_board::file::TaskFile;
use handoff_board::plan::{Evidence, StepProgress};

use super::*;

fn task(steps: &[(&str, Mark)]) -> Task {
    let mut file = TaskFile::blank("plan", "Export", English);
    for (text, mark) in steps {
        file.add_step(None, text, *mark);
    }
    let status = Mark::InProgress.symbol().to_owned();
    Task { path: "ongoing/export.md".into(), file, phase: "implementation".into(), status }
}

fn plan(status: Verdict, steps: &[(&str, Verdict)]) -> PlanProgress {
    let evidence = Evidence {
        ticked: 0,
        boxes: 1,
        commits: Vec::new(),
        commits_to_come: 0,
        files: Vec::new(),
        names_found: Vec::new(),
        names_missing: Vec::new(),
        test: None,
        is_committed: false,
    };
    let steps = steps.iter().map(|(title, status)| StepProgress {
        title: (*title).to_owned(),
        status: *status,
        evidence: evidence.clone(),
    });
    let name = ".plan/csv-export.md".to_owned();
    PlanProgress {
        name,
        title: "Tables as files".into(),
        goal: None,
        status,
        steps: steps.collect(),
    }
}

#[test]
fn a_step_that_the_evidence_shows_done_is_not_the_next() {
    let task = task(&[("Columns", Mark::InProgress), ("Rows", Mark::NotStarted)]);
    let plan = plan(Verdict::PartlyDone, &[("columns", Verdict::Done)]);
    assert_eq!(next_step(Some(&task), None, true, English), Some("Columns".into()));
    assert_eq!(next_step(Some(&task), Some(&plan), true, English), Some("Rows".into()));
}

#[test]
fn the_plan_gives_the_next_step_once_the_task_is_finished() {
    let finished = Task { phase: "done".into(), ..task(&[("Columns", Mark::NotStarted)]) };
    let plan = plan(Verdict::PartlyDone, &[("One", Verdict::Done), ("Two", Verdict::NotStarted)]);
    let step = next_step(Some(&finished), Some(&plan), true, English);
    assert_eq!(step.unwrap(), "Step 2 of `.plan/csv-export.md`: Two (not started)");
}

#[test]
fn a_plan_that_cannot_be_checked_is_followed_only_if_there_is_nothing_else() {
    let plan = plan(Verdict::Unknown, &[("Think", Verdict::Unknown)]);
    assert_eq!(next_step(None, Some(&plan), true, English), None);
    assert!(next_step(None, Some(&plan), false, English).is_some());
}

#[test]
fn a_step_is_in_conflict_only_if_the_evidence_contradicts_it() {
    let task = task(&[
        ("Claimed", Mark::Done),
        ("Overlooked", Mark::Paused),
        ("Dropped", Mark::Cancelled),
        ("Uncheckable", Mark::Done),
    ]);
    let mut plan = plan(
        Verdict::PartlyDone,
        &[
            ("Ticked", Verdict::PartlyDone),
            ("Claimed", Verdict::NotStarted),
            ("Overlooked", Verdict::Done),
            ("Dropped", Verdict::Done),
            ("Uncheckable", Verdict::Unknown),
        ],
    );
    plan.steps[0].evidence.ticked = 1;
    let found = conflicts::of_steps(Some(&task), Some(&plan), English);
    let claims: Vec<&str> = found.iter().filter_map(|line| line.split(';').next()).collect();
    let expected = [
        "The plan has step 1 (Ticked) ticked",
        "The board has CP-1 (Claimed) as done",
        "The board has CP-2 (Overlooked) as open",
    ];
    assert_eq!(claims, expected);
}

#[test]
fn memory_is_in_conflict_only_if_it_calls_all_of_open_work_done() {
    let open = task(&[]);
    let finished = Task { phase: "done".into(), ..task(&[]) };
    for (task, line, is_conflict) in [
        (&open, "Export is done", true),
        (&open, "导出已完成", true),
        (&open, "Export is not done", false),
        (&open, "Export: step 1 done", false),
        (&finished, "Export is done", false),
    ] {
        let found = conflicts::with_memory(Some(task), None, &[line.to_owned()], English);
        assert_eq!(found.is_some(), is_conflict, "{line}");
    }
}

#[test]
fn memory_is_quoted_where_it_names_the_plan() {
    let index = "# Tables as files\n- Tables as files: shipped\n- Login: shipped\n";
    let plan = plan(Verdict::NotStarted, &[]);
    assert_eq!(lines_about(index, None, Some(&plan)), ["Tables as files: shipped"]);
}

#[test]
fn a_task_names_no_plan_outside_the_project() {
    for line in [".plan/a.md", "`.plan/a.md`", "[the plan](../.plan/a.md)"] {
        assert_eq!(plan_name(line).as_deref(), Some(".plan/a.md"), "{line}");
    }
    assert_eq!(plan_name(".plan/../../a.md"), None);
    assert_eq!(plan_name(&std::env::temp_dir().join("a.md").to_string_lossy()), None);
}

#[test]
fn only_later_edits_to_the_code_overtake_a_task() {
    let project = tempfile::tempdir().unwrap();
    let project = project.path();
    std::fs::create_dir(project.join(FOLDER)).unwrap();
    let edited = [project.join("main.rs"), project.join(FOLDER).join("board.md")].map(|path| {
        std::fs::write(&path, "").unwrap();
        path.to_string_lossy().into_owned()
    });
    assert_eq!(edited_since(0, &edited, project), ["main.rs"]);
    assert!(edited_since(Timestamp::MAX, &edited, project).is_empty());
}
