//! Works out which branches a command bears on: those that a push sends to, or else the current one.

use std::path::Path;

use handoff_base::git::remote;
use handoff_shell::program::Program;
use handoff_shell::run::Run;

use super::globs::matches_name;
use super::site::Site;

/// With one of these, a command asks git for the name of the current branch.
const CURRENT_BRANCH: [&str; 3] = ["--show-current", "--abbrev-ref HEAD", "symbolic-ref"];

/// Returns whether `name` matches one of `globs`, and none of those that begin with `!`.
pub(super) fn is_among(globs: &[String], name: &str) -> bool {
    let excluded = || globs.iter().filter_map(|glob| glob.strip_prefix('!'));
    let is_included =
        excluded().count() == globs.len() || globs.iter().any(|glob| matches_name(glob, name));
    is_included && !excluded().any(|glob| matches_name(glob, name))
}

/// `line` is the whole command that `call` stands in.
pub(super) fn bears_on(
    globs: &[String],
    call: &Program,
    run: &Run,
    line: &str,
    site: &Site,
) -> bool {
    let is_meant = |name: &str| is_among(globs, name);
    let current = || run.switched_to.clone().or_else(|| site.branch_in(&run.folder));
    if !call.is_git("push") {
        // Bringing a branch up to date with its own remote copy is not merging into it.
        let is_own_copy = |word: &str| {
            word.split_once('/').is_some_and(|(_, name)| Some(name) == current().as_deref())
        };
        let is_update = call.is_git("merge") && call.operands().any(is_own_copy);
        return !is_update && current().is_some_and(|name| is_meant(&name));
    }
    let goes_there = |name: &str, is_named: bool| {
        is_meant(name) || upstream(name, is_named, run, site).is_some_and(|it| is_meant(&it))
    };
    let mut sent = call.operands().skip(2).peekable();
    if sent.peek().is_none() {
        let sends_current = || current().is_some_and(|name| goes_there(&name, false));
        return call.has_flag("--all") || (!call.has_flag("--tags") && sends_current());
    }
    let asks_for_current = CURRENT_BRANCH.iter().any(|words| line.contains(words));
    sent.any(|refspec| {
        let name = refspec.rsplit([':', '+']).next().unwrap_or_default();
        let name = name.trim_start_matches("refs/heads/");
        if matches!(name, "HEAD" | "@") || (name.starts_with(['$', '`']) && asks_for_current) {
            current().is_some_and(|name| is_meant(&name))
        } else if refspec.contains(':') {
            is_meant(name)
        } else {
            goes_there(name, true)
        }
    })
}

/// Returns the branch of another name that a push of `branch` is aimed at, because it tracks that.
fn upstream(branch: &str, is_named: bool, run: &Run, site: &Site) -> Option<String> {
    if !site.is_live() {
        return None;
    }
    let tracked = remote::tracked_by(Path::new(&run.folder), branch).filter(|it| it != branch)?;
    match site.git(&run.folder, &["config", "push.default"]).unwrap_or_default().trim() {
        "upstream" | "tracking" => Some(tracked),
        "current" | "matching" | "nothing" => None,
        _ => (!is_named).then_some(tracked),
    }
}
