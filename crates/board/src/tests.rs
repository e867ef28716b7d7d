//! Whatever else a board or a task's file holds stays as it is.

use handoff_base::text::Language;
use handoff_base::text::sheet::Sheet;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::changes::TaskChanges;
use super::file::{Field, TaskFile};
use super::table::{Block, Board};
use super::{Mark, Task, merge};

const TASK: [&str; 4] = [
    "# 【plan】Export\n\n> Goal: fast\n",
    "## Checkpoint\n\n| CP | Content | Status | Who |\n|--|--|--|--|\n|1|Columns|⏳|a|\n| 2 | Rows  |  ⬜ |\n",
    "## Current context\n\n- **Decision**: tabs\n- 下一动作：Start\n",
    "---\n*Issue: #7 | Updated: 2026-03-02 09:00*",
];
const BOARD: [&str; 2] = [
    "# Board\n",
    "## 进行中\n| 任务 | 负责人 | 状态 | 下一动作 |\n|-|-|-|-|\n| [#6] Login | a | ⏸ | wait |\n|[#7] Export|b|⏳|Start|\n",
];
const NOISE: &str = "(## Notes\n(text [a修|*]{0,6}\n|\n| {1,3}\n|```\n- Next: no\n```\n|\n\\| x \\| y \\|\n\\|-\\|-\\|\n\n){0,4})?";

fn saved(parts: &[&str], noise: &[String], is_crlf: bool, has_bom: bool) -> String {
    let text: String =
        parts.iter().zip(noise).map(|(part, noise)| format!("{part}\n{noise}")).collect();
    format!(
        "{}{}",
        if has_bom { "\u{feff}" } else { "" },
        if is_crlf { text.replace('\n', "\r\n") } else { text }
    )
}

fn task_of(text: &str) -> Task {
    Task {
        path: "ongoing/a.md".into(),
        file: TaskFile::read(Sheet::new(text)),
        phase: "review".into(),
        status: "⏳".into(),
    }
}

fn changed(task: &Task, changes: TaskChanges) -> Task {
    let mut task = task.clone();
    changes.apply(&mut task).unwrap();
    task
}

proptest! {
    #![proptest_config(Config { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_update_changes_only_what_it_means_to(
        noise in prop::collection::vec(NOISE, 4), is_crlf: bool, has_bom: bool, next in "[a修][a修|*#]{0,6}",
    ) {
        let text = saved(&TASK, &noise, is_crlf, has_bom);
        let board_text = saved(&BOARD, &noise, is_crlf, has_bom);
        let task = task_of(&text);
        let mut board = Board::read(Some(Sheet::new(&board_text)), Language::English);
        let row = board.rows(Block::Open).remove(1);
        let same = changed(&task, TaskChanges { next: Some("Start".into()), decisions: vec!["tabs".into()], ..TaskChanges::default() });
        board.update(&row, Some(&task), &same, 0);
        prop_assert_eq!((same.file.sheet().text(), board.text()), (text.clone(), board_text.clone()));

        let new = changed(&task, TaskChanges { next: Some(next.clone()), marks: vec![("2".into(), Mark::Done)], ..TaskChanges::default() });
        board.update(&row, Some(&task), &new, 0);
        prop_assert_eq!(new.file.sheet().text(), text.replace("Start", &next).replace('⬜', "✅"));
        prop_assert_eq!(board.text(), board_text.replace("Start", &next.replace('|', "\\|")));
    }

    #[test]
    fn a_join_keeps_what_either_side_added(noise in prop::collection::vec(NOISE, 4), done in 1..3, count in 0_usize..3) {
        let base = task_of(&saved(&TASK, &noise, false, false));
        let side = |name: &str, step: i32| {
            let texts: Vec<String> = (0..count).map(|number| format!("{name} {number}")).collect();
            let marks = vec![(step.to_string(), Mark::Done)];
            changed(&base, TaskChanges { steps: texts.clone(), decisions: texts.clone(), blockers: texts, marks, ..TaskChanges::default() })
        };
        let joined = merge::join(&side("ours", 1), &side("theirs", done), Some(&base));
        let text = joined.file.sheet().text();
        prop_assert_eq!((text.matches("ours").count(), text.matches("theirs").count()), (3 * count, 3 * count));
        prop_assert_eq!(joined.file.done_steps().count(), done as usize);
        prop_assert_eq!(merge::join(&joined, &base, Some(&base)), joined);
    }
}

#[test]
fn entries_that_are_added_together_stand_where_each_alone_would() {
    let texts = ["tabs", "a <b>", "中文"].map(str::to_owned);
    for start in [
        "# A\n",
        "# A\n\n- Decision: none\n  - why\n- Next: go",
        "# A\r\n\r\n## Context\r\n\r\n- **Decisions**:\r\n  - old\r\n    - why\r\n- Next: go\r\n",
    ] {
        let mut one_by_one = task_of(start).file;
        let mut together = one_by_one.clone();
        texts.iter().for_each(|text| one_by_one.add(Field::Decision, text, None));
        together.add_all(Field::Decision, &texts);
        assert_eq!(together, one_by_one);
    }
}

#[test]
fn rows_that_are_added_together_stand_where_each_alone_would() {
    let tasks = ["# A", "# B", "# C", "# D", "# E"].map(task_of);
    let with_empty_rows = format!("{}| | |\n|x|y|\n\n| |\n\nThe end", BOARD[1]);
    for start in ["", BOARD[0], BOARD[1], "## In progress\n## Notes\n", &with_empty_rows] {
        let mut one_by_one = Board::read(Some(Sheet::new(start)), Language::English);
        let mut together = one_by_one.clone();
        tasks.iter().for_each(|task| one_by_one.add(Block::Open, task, 0));
        together.add_open_tasks(&tasks.each_ref(), 0);
        assert_eq!(together.text(), one_by_one.text());
    }
}
