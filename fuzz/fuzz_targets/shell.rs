#![no_main]

use std::path::Path;

use handoff_rules::check::{Attempt, Facts, Intent, Site};
use handoff_shell::{condense, run, secrets};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let project = Path::new("/nowhere/shop");
    for run in run::read(command, "/nowhere/shop", project, |name| name == "jest") {
        run.programs.iter().for_each(|program| _ = program.spellings());
    }
    let facts = Facts::Stated { branch: None, changed: Vec::new() };
    let site = Site::new(project, project, project, facts);
    Attempt::new(&Intent::Command(command.to_owned()), &site).deeds(Some("Exit code 1"));
    condense::condense(command, 200);
    secrets::printed_by(command);
});
