#![no_main]

use std::path::Path;

use handoff_memory::classify;
use handoff_rules::check::{Attempt, CallLocation, Intent};
use handoff_rules::{Rules, check, memory_request};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rules = Rules::default();
    (1..).zip(text.split("\n\n")).for_each(|(number, message)| rules.hear(number, message));
    memory_request::read(text);
    let (rule, command) = text.split_once('\n').unwrap_or((text, text));
    let project = Path::new("/nowhere/shop");
    let scene = CallLocation { project, folder: project, home: project };
    let attempt = Attempt::new(&Intent::Command(command.to_owned()), scene);
    for check in check::read(rule) {
        check.is_asked_for_in(command, &check.breach_in(&attempt).unwrap_or_default());
    }
    classify::split_reason(classify::kind(text).1);
});
