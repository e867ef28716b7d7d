#![no_main]

use handoff_base::text::sheet::Sheet;
use handoff_board::changes::TaskChanges;
use handoff_board::file::TaskFile;
use handoff_board::{Mark, Task};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let file = TaskFile::read(Sheet::new(text));
    assert_eq!(file.sheet().text(), text);
    let changes = TaskChanges {
        marks: file.steps.iter().map(|step| (step.id.clone(), Mark::Done)).take(3).collect(),
        steps: vec!["新的一步".into()],
        next: Some("a | b".into()),
        goal: Some("目标".into()),
        blockers: vec!["No data".into()],
        issue: Some(7),
        ..TaskChanges::default()
    };
    let mut task =
        Task { path: "ongoing/a.md".into(), file, phase: String::new(), status: String::new() };
    _ = changes.apply(&mut task);
    task.file.updated();
});
