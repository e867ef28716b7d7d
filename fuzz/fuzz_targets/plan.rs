#![no_main]

use std::path::Path;

use handoff_board::plan::{Assessor, History, Plan};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let assessor = Assessor {
        project: Path::new("/nonexistent"),
        history: &History::default(),
        last_test: None,
    };
    assessor.assess(&Plan::approved(text, 0));
});
