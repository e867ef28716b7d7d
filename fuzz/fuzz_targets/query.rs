#![no_main]

use handoff_base::text::time;
use handoff_search::period::Period;
use handoff_search::query::{Filters, Query};

const NOW: i64 = 1_790_000_000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = Query::read(text, &Filters::default(), &["kiln", "商城"], NOW);
    _ = Period::of_flag(text, NOW);
    time::read(text).map(time::absolute);
});
