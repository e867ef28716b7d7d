//! Finds the words of a text that have the form of a file's name or path.

use crate::cache::cues::Cue;

const MAX_EXTENSION_BYTES: usize = 10;

/// Returns what may name a file. "Node.js" is among them, since only the disk can say that it is none.
pub fn all(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter| !is_in_path(letter));
    let words = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    words
        .chain(with_other_letters(text))
        .filter(|word| !word.starts_with("//") && is_file_like(base_name(word)))
}

/// Chinese has no spaces, so it is not known where a name with Chinese in it begins. That may be
/// where its sentence or its quotation does, or at its first Latin letter.
fn with_other_letters(text: &str) -> impl Iterator<Item = &str> {
    let rest = if text.is_ascii() { "" } else { text };
    let runs = rest.split(|letter: char| !is_in_path(letter) && !letter.is_alphanumeric());
    let names = runs.filter_map(|run| {
        let (stem, after) = run.trim_end_matches('.').rsplit_once('.')?;
        let extension = after.split(|letter| !is_in_path(letter)).next()?;
        Some(&run[..stem.len() + 1 + extension.len()])
    });
    let names =
        names.flat_map(|name| [name, name.trim_start_matches(|letter| !is_in_path(letter))]);
    names.filter(|name| !name.is_ascii())
}

/// Returns whether `text` names the file, by its name alone or with the end of its path.
/// `path` starts at the top of its worktree, and has `/` on every system.
pub fn has(text: &str, path: &str) -> bool {
    let name = base_name(path);
    let rooted = format!("/{path}");
    text.match_indices(name).any(|(start, _)| {
        let end = start + name.len();
        let goes_on = text[end..].trim_start_matches('.').starts_with(is_in_path);
        let whole = &text[text[..start].trim_end_matches(is_in_path).len()..end];
        let whole = whole.trim_start_matches("./").replace('\\', "/");
        let is_absolute = whole.starts_with(['/', '~']) && !whole.starts_with("//");
        let is_it = rooted.ends_with(&format!("/{}", whole.trim_start_matches('/')));
        is_file_like(name) && !goes_on && (is_it || (is_absolute && whole.ends_with(&rooted)))
    })
}

/// A text that `has` a path also has its cue among `cues`.
pub fn cue(path: &str) -> Cue {
    Cue::of(base_name(path).rsplit(|letter| !is_in_path(letter)).next().unwrap_or_default())
}

pub fn cues(text: &str) -> impl Iterator<Item = Cue> {
    all(text).map(cue)
}

pub fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn is_file_like(name: &str) -> bool {
    match name.rsplit_once('.') {
        Some((_, extension)) => {
            extension.starts_with(|first: char| first.is_ascii_alphabetic())
                && extension.len() <= MAX_EXTENSION_BYTES
        }
        None => name.ends_with("file") && name.starts_with(char::is_uppercase),
    }
}

fn is_in_path(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-./\\~+".contains(letter)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_is_named_by_the_end_of_its_path_and_by_nothing_longer() {
        for (text, path, expected) in [
            ("Keep `src/pay.py` free of floats.", "src/pay.py", true),
            ("See pay.py:12.", "src/pay.py", true),
            ("改./src/pay.py之前先备份", "src/pay.py", true),
            ("/work/other-tree/src/pay.py is generated", "src/pay.py", true),
            ("文档/对账.md 是生成的", "文档/对账.md", true),
            ("The Makefile needs tabs", "Makefile", true),
            ("tests/pay.py is slow", "src/pay.py", false),
            ("repay.py, pay.pyi and pay.py.bak", "src/pay.py", false),
            ("docs/README.md is generated", "README.md", false),
            ("We build on Fridays", "build", false),
        ] {
            assert_eq!(super::has(text, path), expected, "{text}");
            assert!(!expected || super::cues(text).any(|it| it == super::cue(path)), "{text}");
        }
    }
}
