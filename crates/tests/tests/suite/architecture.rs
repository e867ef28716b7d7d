//! The rules that docs/architecture.md states of the core's modules.

use std::fs;
use std::path::PathBuf;

use handoff_tests::{files_below, plugin};

fn source() -> PathBuf {
    plugin::repository().join("crates/core/src")
}

/// From the top down, as the page lists them.
fn listed_modules() -> Vec<String> {
    let page = fs::read_to_string(plugin::repository().join("docs/architecture.md")).unwrap();
    let lines = page.lines().skip_while(|line| !line.starts_with("crates/core/src")).skip(1);
    let names = lines.map_while(|line| line.strip_prefix("  ")?.split("  ").next());
    names
        .flat_map(str::split_whitespace)
        .map(|name| name.trim_end_matches('/').to_owned())
        .collect()
}

/// Each file of a module, with its text.
fn code_of(module: &str) -> Vec<(PathBuf, String)> {
    let path = source().join(module);
    let files = if path.is_dir() { files_below(&path) } else { vec![path] };
    let code =
        files.into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
    code.map(|file| (file.clone(), fs::read_to_string(file).unwrap())).collect()
}

/// The modules that a file's own code names.
fn used_by(text: &str) -> Vec<&str> {
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let paths = product.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths
        .filter_map(|path| {
            path.trim().split(|mark: char| !mark.is_alphabetic() && mark != '_').next()
        })
        .collect()
}

#[test]
fn an_import_is_seen_in_each_form() {
    let code = "use crate::hook::Hook;\nuse crate::{Tokens, save};\nfn f() { crate::audit::run() }";
    assert_eq!(used_by(code), ["hook", "Tokens", "save", "audit"]);
    let uses = |module: &str, other: &str| {
        code_of(module).iter().any(|(_, text)| used_by(text).contains(&other))
    };
    assert!(uses("hook", "session"));
}

#[test]
fn the_page_lists_every_module() {
    let entries = fs::read_dir(source()).unwrap().map(|entry| entry.unwrap().file_name());
    let mut present: Vec<String> = entries.map(|name| name.into_string().unwrap()).collect();
    present.retain(|name| name != "lib.rs");
    let mut listed = listed_modules();
    present.sort();
    listed.sort();
    assert_eq!(listed, present);
}

#[test]
fn each_module_uses_only_those_below_it() {
    let modules = listed_modules();
    for (index, module) in modules.iter().enumerate() {
        for (file, text) in
            code_of(module).iter().filter(|(file, _)| !file.to_string_lossy().ends_with("tests.rs"))
        {
            let is_above = |used: &&str| {
                modules[..index].iter().any(|above| above.trim_end_matches(".rs") == *used)
            };
            assert_eq!(used_by(text).into_iter().find(is_above), None, "{}", file.display());
        }
    }
}

#[test]
fn the_three_domains_name_no_agent() {
    for (file, text) in ["board", "memory", "session"].into_iter().flat_map(code_of) {
        // A user may address the model by name, and one stored outcome has the name in it.
        let text = text.to_lowercase().replace("|claude|", "|").replace("missingclaude", "");
        for name in ["claude", "codex", "\"bash\"", "posttooluse", "precompact"] {
            assert!(!text.contains(name), "{} names {name}", file.display());
        }
    }
}
