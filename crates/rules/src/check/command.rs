//! A command, subcommand or flag that is banned, everywhere or on some branches.

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Run};
use super::invocation::{Invocation, PACKAGE_MANAGERS};
use super::path::fits;

/// With one of these, a command does nothing.
const HARMLESS_FLAGS: [&str; 5] = ["--help", "--version", "--dry-run", "--dryrun", "--abort"];
/// After a banned subcommand, one of these only looks: `git stash list`.
const HARMLESS_WORDS: [&str; 6] = ["list", "ls", "show", "status", "help", "view"];
/// A flag among their arguments is text.
#[rustfmt::skip]
const TAKE_TEXT: [&str; 10] =
    ["echo", "printf", "grep", "egrep", "rg", "ag", "man", "sed", "awk", "handoff"];
/// In a pipe they do a job that their replacements are not meant for.
const FILTERS: [&str; 5] = ["grep", "sed", "awk", "cat", "head"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandCheck {
    pub(super) banned: Invocation,
    /// If there are any, it holds only for these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<String>,
    /// If there are any, the command or its folder must name one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    allowed: Vec<Invocation>,
    /// Whether it may be run on a part, as after "run only the test that you changed".
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) spares_parts: bool,
}

impl CommandCheck {
    /// `git push origin main` is taken for any push to that branch.
    pub(super) fn new(mut banned: Invocation) -> Self {
        let mut branches = Vec::new();
        if banned.is_git("push") && banned.plain().count() == 3 {
            branches.extend(banned.plain().last().map(str::to_owned));
            banned.arguments.retain(|word| word.starts_with('-') || word == "push");
        }
        let is_launcher = ["npx", "bunx"].contains(&banned.program()) && banned.plain().count() > 1;
        if is_launcher {
            banned.written = banned.arguments.remove(0);
        }
        Self { banned, branches, places: Vec::new(), allowed: Vec::new(), spares_parts: false }
    }

    pub fn banned(&self) -> String {
        self.banned.to_string()
    }

    /// Those that could be taken for what is banned.
    pub fn allowed(&self) -> impl Iterator<Item = String> {
        let program = self.banned.program();
        let is_near = move |it: &&Invocation| {
            it.written == "*"
                || it.program().starts_with(program)
                || it.plain().any(|word| word == program)
        };
        self.allowed.iter().filter(is_near).map(Invocation::to_string)
    }

    pub(super) fn add_branch(&mut self, name: &str) {
        match name {
            "主分支" | "主干" => {
                self.branches.extend(["main".to_owned(), "master".to_owned()])
            }
            _ => self.branches.push(name.trim_start_matches("origin/").to_owned()),
        }
    }

    pub(super) fn add_place(&mut self, name: &str) {
        let is_production = !name.is_ascii() || name.eq_ignore_ascii_case("production");
        self.places
            .push(if is_production { "prod" } else { name.trim_end_matches('/') }.to_owned());
    }

    pub(super) fn is_everywhere(&self) -> bool {
        self.branches.is_empty() && self.places.is_empty()
    }

    /// What takes in the whole ban, as "use git" would, is no exception. Nor is a form of the banned
    /// command that is only mentioned.
    pub(super) fn allow(&mut self, command: Invocation, is_offered: bool) {
        let is_form = self.banned.program() == command.program();
        let is_wider = command.covers_exactly(&self.banned);
        if !is_wider && (is_offered || !is_form) && !self.allowed.contains(&command) {
            self.allowed.push(command);
        }
    }

    pub(super) fn allow_flag(&mut self, flag: &str) {
        if let Some(command) = Invocation::of_rule(&format!("* {flag}")) {
            self.allow(command, true);
        }
    }

    pub(super) fn breach_in(&self, attempt: &Attempt<'_>) -> Option<String> {
        attempt.runs.iter().find_map(|run| {
            let index = run.layers.iter().position(|layer| self.bans(layer, run))?;
            let is_allowed =
                |layer: &Invocation| self.allowed.iter().any(|it| it.covers_exactly(layer));
            let layer = &run.layers[index];
            let holds = !run.layers[..=index].iter().any(is_allowed)
                && self.is_in_place(run, attempt)
                && self.is_on_branch(layer, run);
            holds.then(|| layer.to_string())
        })
    }

    fn bans(&self, layer: &Invocation, run: &Run) -> bool {
        if !self.banned.covers(layer) {
            return false;
        }
        let program = layer.program();
        let is_for_any = self.banned.written == "*";
        let only_launches = is_for_any && run.layers.last().is_some_and(|last| last != layer);
        let is_text =
            TAKE_TEXT.contains(&program) || ["log", "grep"].iter().any(|it| layer.is_git(it));
        let has_extra = |flag: &&str| layer.has_flag(flag) && !self.banned.has_flag(flag);
        let is_trial =
            ["push", "clean", "add"].iter().any(|it| layer.is_git(it)) && has_extra(&"-n");
        let words = self.banned.plain().count();
        let has_subcommands = words > 0 || PACKAGE_MANAGERS.contains(&program);
        let only_looks = has_subcommands
            && layer.plain().nth(words).is_some_and(|it| HARMLESS_WORDS.contains(&it));
        let asks_version =
            words == 0 && self.banned.flags().next().is_none() && layer.arguments == ["-v"];
        !(only_launches
            || asks_version
            || (self.spares_parts && layer.plain().count() > words)
            || (is_for_any && is_text)
            || HARMLESS_FLAGS.iter().any(has_extra)
            || is_trial
            || only_looks
            || (run.is_filter && FILTERS.contains(&program) && self.banned.arguments.is_empty()))
    }

    fn is_in_place(&self, run: &Run, attempt: &Attempt<'_>) -> bool {
        let names = |place: &String| {
            let mut inner = attempt.roots().iter().filter_map(|root| run.folder.strip_prefix(root));
            let has_it = |text: &str| {
                text.match_indices(place).any(|(start, _)| {
                    let rest = text[start + place.len()..].trim_start_matches("uction");
                    !text[..start].ends_with(char::is_alphanumeric)
                        && !rest.starts_with(char::is_alphabetic)
                })
            };
            has_it(&run.text) || inner.next().is_some_and(has_it)
        };
        self.places.is_empty() || self.places.iter().any(names)
    }

    fn is_on_branch(&self, layer: &Invocation, run: &Run) -> bool {
        let is_banned = |name: &str| self.branches.iter().any(|branch| fits(branch, name));
        let is_on_it = || run.branch().is_some_and(|name| is_banned(&name));
        if self.branches.is_empty() || !layer.is_git("push") {
            // Bringing a branch up to date with its own remote copy is not merging into it.
            let is_update = || {
                layer.is_git("merge")
                    && layer.plain().any(|it| it.split_once('/').is_some_and(|it| is_banned(it.1)))
            };
            return self.branches.is_empty() || (is_on_it() && !is_update());
        }
        let mut sent = layer.plain().skip(2).peekable();
        if sent.peek().is_none() {
            return layer.has_flag("--all") || (!layer.has_flag("--tags") && is_on_it());
        }
        sent.any(|refspec| match refspec.rsplit([':', '+']).next().unwrap_or_default() {
            "HEAD" => is_on_it(),
            name => is_banned(name.trim_start_matches("refs/heads/")),
        })
    }
}
