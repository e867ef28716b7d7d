#![no_main]

use handoff_core::internal::memory::{classify, request};
use handoff_core::internal::session::rules::Rules;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rules = Rules::default();
    (1..).zip(text.split("\n\n")).for_each(|(number, message)| rules.hear(number, message));
    request::read(text);
    classify::split_reason(classify::kind(text).1);
});
