//! Finds what `git`, `gh` and `glab` made or deleted.

use handoff_shell::folder;
use handoff_shell::invocation::Invocation;
use handoff_shell::steps::ShellStep;

use super::{Made, MadeChange, MadeKind};
use crate::record::shell_run::ShellRun;

/// With these options, `git branch` and `git tag` still make one, and do not list or change any.
const MAKING_OPTIONS: &[&str] = &[
    "-C",
    "-c",
    "-f",
    "--force",
    "-a",
    "--annotate",
    "-s",
    "-m",
    "-am",
    "--message",
    "--track",
    "--no-track",
];

pub(super) fn changes(run: &ShellRun<'_>) -> Vec<MadeChange> {
    let mut changes = Vec::new();
    let mut created = Vec::new();
    for step in &run.steps {
        match step.program() {
            "git" => changes.extend(of_git(step, run)),
            "gh" | "glab" => created.extend(creation(step)),
            _ => {}
        }
    }
    if !created.is_empty() && !run.call.output.contains("already exists") {
        changes.extend(printed(&created, &run.call.output).into_iter().map(MadeChange::Add));
    }
    changes
}

/// Returns what a step sets out to make, and its title.
fn creation(step: &ShellStep) -> Option<(MadeKind, Option<String>)> {
    let invocation = Invocation::of(step);
    let kind = match invocation.action.split_once(' ')?.1 {
        "pr create" | "mr create" => MadeKind::PullRequest,
        "issue create" => MadeKind::Issue,
        "release create" => MadeKind::Release,
        _ => return None,
    };
    let is_known = |title: &&str| !title.contains('$') && *title != "…";
    let title = invocation.value(&["--title", "-t"]).filter(is_known);
    Some((kind, title.map(str::to_owned)))
}

/// Finds what was created in the output, where each address has a line of its own.
fn printed(created: &[(MadeKind, Option<String>)], output: &str) -> Vec<Made> {
    let mut made: Vec<Made> =
        output.lines().filter_map(|line| Made::at_address(line.trim())).collect();
    made.retain(|made| created.iter().any(|(kind, _)| *kind == made.kind));
    made.dedup();
    if made.len() != created.len() {
        return made;
    }
    let titled = made.into_iter().zip(created);
    titled.map(|(made, (_, title))| made.with_title(title.as_deref())).collect()
}

fn of_git(step: &ShellStep, run: &ShellRun<'_>) -> Vec<MadeChange> {
    let git = Invocation::of(step);
    let targets: Vec<&str> = git.targets.iter().map(String::as_str).collect();
    let has_passed = || run.has_passed(step);
    let says = |words: String| run.call.output.contains(&words);
    let add = |kind, name: &str| MadeChange::Add(Made::new(kind, name));
    let only_makes = git.options.iter().all(|(name, _)| MAKING_OPTIONS.contains(&name.as_str()));
    let deletes = git.has_option(&["-d", "-D", "--delete"]);
    let place = |path: &str| {
        let start = git.value(&["-C"]).map(|start| folder::resolve(step.folder.as_deref(), start));
        folder::resolve(start.as_deref().or(step.folder.as_deref()), path)
    };
    let mut changes = match (git.action.as_str(), &targets[..]) {
        ("git checkout" | "git switch", _) => {
            let options: &[&str] =
                if git.action == "git switch" { &["-c", "--create"] } else { &["-b", "-B"] };
            let is_made = |name: &&str| says(format!("a new branch '{name}'")) || has_passed();
            Vec::from_iter(
                git.value(options).filter(is_made).map(|name| add(MadeKind::Branch, name)),
            )
        }
        ("git branch", names) if deletes => {
            let gone =
                names.iter().filter(|name| says(format!("Deleted branch {name} ")) || has_passed());
            gone.map(|name| MadeChange::Remove(MadeKind::Branch, (*name).to_owned())).collect()
        }
        ("git branch", _) if git.has_option(&["-m", "-M"]) => {
            let names: Vec<&str> = git.value(&["-m"]).into_iter().chain(targets.clone()).collect();
            match names[..] {
                [from, to] if has_passed() => {
                    vec![MadeChange::RenameBranch { from: from.to_owned(), to: to.to_owned() }]
                }
                _ => Vec::new(),
            }
        }
        ("git branch", [name, ..]) if only_makes && has_passed() => {
            vec![add(MadeKind::Branch, name)]
        }
        ("git tag", names) if deletes && has_passed() => {
            names.iter().map(|name| MadeChange::Remove(MadeKind::Tag, (*name).to_owned())).collect()
        }
        ("git tag", [name, ..]) if only_makes && has_passed() => vec![add(MadeKind::Tag, name)],
        ("git worktree", ["add", path, rest @ ..]) if has_passed() => {
            let new_branch = git.value(&["-b", "-B"]);
            let existing =
                rest.first().copied().filter(|name| says(format!("checking out '{name}'")));
            let branch = new_branch.or(existing).filter(|name| folder::is_literal(name));
            let worktree = Made::new(MadeKind::Worktree, &place(path));
            vec![MadeChange::Add(Made { branch: branch.map(str::to_owned), ..worktree })]
        }
        ("git worktree", ["remove", path]) if has_passed() => {
            vec![MadeChange::Remove(MadeKind::Worktree, place(path))]
        }
        _ => Vec::new(),
    };
    changes.retain(
        |change| !matches!(change, MadeChange::Add(made) if !folder::is_literal(&made.name)),
    );
    changes
}
