#![no_main]

use handoff_base::text::Language;
use handoff_base::text::sheet::Sheet;
use handoff_board::Task;
use handoff_board::file::TaskFile;
use handoff_board::table::{Block, Board};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut board = Board::read(Some(Sheet::new(text)), Language::English);
    assert!(board.text() == text || text.trim_start_matches('\u{feff}').trim().is_empty());
    let file = TaskFile::blank("plan", "a | b", Language::English);
    let task =
        Task { path: "ongoing/a.md".into(), file, phase: "review".into(), status: "🔄".into() };
    board.rows(Block::Open).iter().for_each(|row| board.update(row, None, &task, 0));
    board.add(Block::Open, &task, 0);
    board.add(Block::Archived, &task, 0);
    board.links(Block::Insights).iter().for_each(|link| board.add_link(Block::Analysis, link));
});
