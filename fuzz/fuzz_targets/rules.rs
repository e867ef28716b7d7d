#![no_main]

use handoff_core::internal::memory::classify;
use handoff_core::internal::session::memory_request;
use handoff_core::internal::session::rules::Rules;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rules = Rules::default();
    (1..).zip(text.split("\n\n")).for_each(|(number, message)| rules.hear(number, message));
    memory_request::read(text);
    classify::split_reason(classify::kind(text).1);
});
