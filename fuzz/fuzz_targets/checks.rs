//! The first line is a check as a model gives it, and each later one a call that it is tried on.

#![no_main]

use std::path::Path;

use handoff_rules::check::{
    Attempt, Check, Facts, FileChange, FileEdit, Intent, Proposal, Site, StoredChecks,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (json, calls) = text.split_once('\n').unwrap_or((text, ""));
    _ = StoredChecks::parse(json);
    let Ok(given) = serde_json::from_str::<serde_json::Value>(json) else { return };
    let verified = Proposal::verify(&given).map(|written| written.check);
    let Ok(check) = verified.or_else(|_| serde_json::from_value::<Check>(given)) else { return };
    if check.validate().is_err() {
        return;
    }
    let project = Path::new("/nowhere/shop");
    let facts = Facts::Stated { branch: Some("main".to_owned()), changed: Vec::new() };
    let site = Site::new(project, project, project, facts);
    let mut past = Vec::new();
    for call in calls.lines() {
        let intent = match call.split_once(" = ") {
            Some(("stop", words)) => Intent::EndTurn(words.to_owned()),
            Some((path, diff)) => {
                Intent::Edits(vec![FileEdit::of_diff(FileChange::Update, path, diff.split('\t'))])
            }
            None => Intent::Command(call.to_owned()),
        };
        let attempt = Attempt::new(&intent, &site);
        check.breach(&attempt, &site, &past);
        past.extend(attempt.deeds(None));
    }
});
