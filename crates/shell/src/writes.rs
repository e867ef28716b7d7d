//! The files that a step plainly writes or moves. What a script does is known only from git.

use crate::folder;
use crate::steps::{Step, file_name, unquoted};

/// Files with these endings are by-products.
const SCRATCH_ENDINGS: &[&str] = &[".log", ".out", ".err", ".tmp", ".bak", ".orig", ".pid"];
const SCRATCH_FOLDERS: &[&str] = &["/tmp/", "/dev/", "/private/", "/var/", "/proc/"];

#[derive(Debug, PartialEq)]
pub enum Write {
    File(String),
    /// Of a file or a folder.
    Removal(String),
    /// Of a file or a folder.
    Move {
        from: String,
        to: String,
    },
}

/// `home` is where the session works. It may itself lie in a folder for scratch.
pub fn of(step: &Step, home: Option<&str>) -> Vec<Write> {
    let place = |path: &str| folder::resolve(step.folder.as_deref(), path);
    let is_kept = |path: &String| {
        let is_at_home = home.is_some_and(|home| folder::below(path, home).is_some());
        let is_in_scratch = SCRATCH_FOLDERS.iter().any(|scratch| path.starts_with(scratch))
            || path.contains("/Temp/");
        folder::is_literal(path)
            && (is_at_home || !is_in_scratch)
            && !SCRATCH_ENDINGS.iter().any(|ending| path.ends_with(ending))
            && !file_name(path).eq_ignore_ascii_case("nul")
    };
    let mut files = redirected(step);
    let (mut moves, mut removed) = (Vec::new(), Vec::new());
    let words = || step.unquoted_words().split_off(1);
    match step.program() {
        "sed" | "gsed" | "perl" => files.extend(edited_in_place(&words())),
        "tee" => files.extend(words().into_iter().filter(|word| !word.starts_with('-'))),
        "rm" => removed = words(),
        "cp" => files.extend(moved(&words()).into_iter().map(|(_, copy)| copy)),
        "mv" => moves = moved(&words()),
        "git" if step.arguments().first().is_some_and(|first| first == "mv") => {
            moves = moved(&words()[1..]);
        }
        _ => {}
    }
    let files = files.iter().filter(|file| !file.is_empty()).map(|file| place(file));
    let removed = removed
        .iter()
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
        .map(|path| place(path));
    let moves = moves.iter().map(|(from, to)| (place(from), place(to)));
    let moves = moves.filter(|(from, to)| folder::is_literal(from) && is_kept(to));
    files
        .filter(is_kept)
        .map(Write::File)
        .chain(removed.map(Write::Removal))
        .chain(moves.map(|(from, to)| Write::Move { from, to }))
        .collect()
}

pub fn redirected(step: &Step) -> Vec<String> {
    let all = step.setting.redirections.iter();
    let written = all.filter(|(operator, _)| matches!(&**operator, ">" | ">>" | ">|"));
    written.map(|(_, target)| unquoted(target)).collect()
}

pub fn edited_in_place(words: &[String]) -> Vec<String> {
    let is_in_place = |word: &String| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        letters.starts_with("-in-place")
            || letters.trim_start_matches(['p', 'n', 'E', 'r', '0']).starts_with('i')
    };
    if !words.iter().any(is_in_place) {
        return Vec::new();
    }
    let (mut files, mut has_script) = (Vec::new(), false);
    // BSD's sed takes an empty suffix after `-i`.
    let mut words = words.iter().filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        if matches!(&**word, "-e" | "-f" | "-pe" | "-ne" | "--expression") {
            has_script = words.next().is_some();
        } else if !word.starts_with('-') {
            files.push(word.clone());
        }
    }
    files.into_iter().skip(usize::from(!has_script)).collect()
}

pub fn moved(words: &[String]) -> Vec<(String, String)> {
    let paths: Vec<&String> = words.iter().filter(|word| !word.starts_with('-')).collect();
    let Some((to, sources)) = paths.split_last().filter(|_| !words.iter().any(|word| word == "-t"))
    else {
        return Vec::new();
    };
    let pair = |from: &&String| {
        let name = file_name(from.trim_end_matches('/'));
        let is_into_folder = sources.len() > 1
            || matches!(file_name(to), "" | "." | "..")
            || (name.contains('.') && !file_name(to).contains('.'));
        ((*from).clone(), if is_into_folder { format!("{to}/{name}") } else { (*to).clone() })
    };
    sources.iter().map(pair).collect()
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
