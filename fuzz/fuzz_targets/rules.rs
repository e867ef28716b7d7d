#![no_main]

use std::path::Path;

use handoff_memory::classify;
use handoff_rules::check::{Attempt, Facts, Intent, Site};
use handoff_rules::{Rules, grammar, memory_request};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut rules = Rules::default();
    (1..).zip(text.split("\n\n")).for_each(|(number, message)| rules.hear(number, message));
    memory_request::read(text);
    let (rule, command) = text.split_once('\n').unwrap_or((text, text));
    let project = Path::new("/nowhere/shop");
    let facts = Facts::Stated { branch: None, changed: Vec::new() };
    let site = Site::new(project, project, project, facts);
    let attempt = Attempt::new(&Intent::Command(command.to_owned()), &site);
    for ban in grammar::read(rule) {
        ban.compile(project).breach(&attempt, &site, &Vec::new());
        ban.is_asked_for_in(command, "");
    }
    classify::split_reason(classify::kind(text).1);
});
