//! Finds each `Write` that a step plainly makes. What a script does is known only from git.

use crate::folder;
use crate::program::{Program, file_name};
use crate::steps::{ShellStep, unquoted};

/// Files with these suffixes are by-products.
const SCRATCH_SUFFIXES: &[&str] = &[".log", ".out", ".err", ".tmp", ".bak", ".orig", ".pid"];
const SCRATCH_FOLDERS: &[&str] = &["/tmp/", "/dev/", "/private/", "/var/", "/proc/"];
/// The record's list of changed files follows these programs and `git mv`.
const RECORDED_PROGRAMS: &[&str] = &["sed", "gsed", "perl", "tee", "rm", "cp", "mv"];

/// A removal or a move may be of a file or of a whole folder.
#[derive(Debug, PartialEq)]
pub enum Write {
    File(String),
    Removal(String),
    Move { from: String, to: String },
}

/// Returns the writes that the record keeps, with resolved paths and without scratch files.
/// `home` is where the session works. It may itself lie in a folder for scratch.
pub fn of(step: &ShellStep, home: Option<&str>) -> Vec<Write> {
    let mut writes = by_redirections(step, |operator| matches!(operator, ">" | ">>" | ">|"));
    let is_git_move =
        step.program() == "git" && step.arguments().first().is_some_and(|first| first == "mv");
    if (is_git_move || RECORDED_PROGRAMS.contains(&step.program()))
        && let Some((program, _)) = Program::parse(&step.unquoted_words())
    {
        writes.extend(by_program(&program));
    }
    let resolve = |path: &str| folder::resolve(step.folder.as_deref(), path);
    writes.retain_mut(|write| match write {
        Write::File(path) | Write::Removal(path) if path.is_empty() => false,
        Write::File(path) => {
            *path = resolve(path);
            is_worth_recording(path, home)
        }
        Write::Removal(path) => {
            *path = resolve(path);
            true
        }
        Write::Move { from, to } => {
            *from = resolve(from);
            *to = resolve(to);
            folder::is_literal(from) && is_worth_recording(to, home)
        }
    });
    writes
}

/// Returns false for a log or another by-product, and for a scratch folder that is not `home`.
pub fn is_worth_recording(path: &str, home: Option<&str>) -> bool {
    let is_at_home = home.is_some_and(|home| folder::below(path, home).is_some());
    let is_in_scratch =
        SCRATCH_FOLDERS.iter().any(|scratch| path.starts_with(scratch)) || path.contains("/Temp/");
    folder::is_literal(path)
        && (is_at_home || !is_in_scratch)
        && !SCRATCH_SUFFIXES.iter().any(|suffix| path.ends_with(suffix))
        && !file_name(path).eq_ignore_ascii_case("nul")
}

/// Returns the files that any stream is sent to, while the record follows only standard output.
pub(crate) fn by_any_redirection(step: &ShellStep) -> Vec<Write> {
    let mut writes = by_redirections(step, |operator| operator.contains('>'));
    // These name another stream, as in `2>&1`.
    writes.retain(|write| !matches!(write, Write::File(to) if ["1", "2", "-"].contains(&&**to)));
    writes
}

fn by_redirections(step: &ShellStep, counts: fn(&str) -> bool) -> Vec<Write> {
    let written = step.setting.redirections.iter().filter(|(operator, _)| counts(operator));
    written.map(|(_, target)| Write::File(unquoted(target))).collect()
}

/// Returns what a program does to the files among its arguments, with the paths as written.
pub(crate) fn by_program(program: &Program) -> Vec<Write> {
    let is_git = program.is_git("rm") || program.is_git("mv");
    let name = if is_git { &program.arguments[0] } else { program.name() };
    let arguments = &program.arguments[usize::from(is_git)..];
    let paths = program.operands().skip(usize::from(is_git)).map(str::to_owned);
    match name {
        "sed" | "gsed" | "perl" => edited_in_place(arguments),
        "tee" | "truncate" => paths.map(Write::File).collect(),
        "rm" if is_git && program.has_flag("--cached") => Vec::new(),
        "rm" | "rmdir" | "unlink" => paths.map(Write::Removal).collect(),
        "cp" => destinations(arguments).into_iter().map(|(_, to)| Write::File(to)).collect(),
        "mv" => {
            destinations(arguments).into_iter().map(|(from, to)| Write::Move { from, to }).collect()
        }
        "find" if deletes_everything(program) => paths.take(1).map(Write::Removal).collect(),
        _ => Vec::new(),
    }
}

/// Returns whether `find` deletes all that is in its folder, and not a selection.
fn deletes_everything(find: &Program) -> bool {
    let selects = |flag: &str| flag.contains("name") || flag.contains("time");
    find.has_flag("-delete") && find.arguments.len() <= 4 && !find.flags().any(selects)
}

fn edited_in_place(words: &[String]) -> Vec<Write> {
    let is_in_place = |word: &String| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        letters.starts_with("-in-place")
            || letters.trim_start_matches(['p', 'n', 'E', 'r', '0']).starts_with('i')
    };
    if !words.iter().any(is_in_place) {
        return Vec::new();
    }
    let mut files = Vec::new();
    let mut has_script = false;
    // BSD's sed takes an empty suffix after `-i`.
    let mut words = words.iter().filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        if matches!(&**word, "-e" | "-f" | "-pe" | "-ne" | "--expression") {
            has_script = words.next().is_some();
        } else if !word.starts_with('-') {
            files.push(Write::File(word.clone()));
        }
    }
    files.into_iter().skip(usize::from(!has_script)).collect()
}

/// Pairs each source of `cp` or `mv` with the path that it gets. The form with `-t` is not read.
fn destinations(words: &[String]) -> Vec<(String, String)> {
    if words.iter().any(|word| word == "-t") {
        return Vec::new();
    }
    let paths: Vec<&String> = words.iter().filter(|word| !word.starts_with('-')).collect();
    let Some((&to, sources)) = paths.split_last() else { return Vec::new() };
    let pair = |from: &String| {
        let name = file_name(from.trim_end_matches('/'));
        let is_into_folder = sources.len() > 1
            || matches!(file_name(to), "" | "." | "..")
            || (name.contains('.') && !file_name(to).contains('.'));
        (from.clone(), if is_into_folder { format!("{to}/{name}") } else { to.clone() })
    };
    sources.iter().copied().map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain;

    #[test]
    fn plain_writes_and_moves_are_found_and_scratch_is_not() {
        for (command, expected) in [
            ("cd src && sed -i '' -e 's/a/b/' -e s/c/d/ a.rs ../b.rs", "/p/src/a.rs /p/b.rs"),
            ("sed -i.bak s/a/b/ 'my file'; sed -n 1p c; perl -pi -e s/a/b/ d", "/p/my file /p/d"),
            ("cat > a.py <<E\nx > y\nE\necho x | tee -a b >> c", "/p/a.py /p/c /p/b"),
            ("make > /tmp/x 2> errors; make > run.log; echo > $F; make >/dev/null", ""),
            (
                "git mv a.rs b.rs; mv c.rs d.rs lib; mv e.rs /tmp",
                "/p/a.rs>/p/b.rs /p/c.rs>/p/lib/c.rs /p/d.rs>/p/lib/d.rs",
            ),
        ] {
            let steps = chain::read(command, Some("/p"));
            let shown =
                steps.iter().flat_map(|step| of(step, Some("/p"))).map(|write| match write {
                    Write::File(path) | Write::Removal(path) => path,
                    Write::Move { from, to } => format!("{from}>{to}"),
                });
            assert_eq!(shown.collect::<Vec<_>>().join(" "), expected);
        }
    }
}
