//! Resolves paths as a shell would, from their text alone.

use std::path::Path;

/// Returns where `path` leads from `folder`, with forward slashes. It is relative if both are.
pub fn resolve(folder: Option<&str>, path: &str) -> String {
    let mut path = path.replace('\\', "/");
    let folder = folder.map(|folder| folder.replace('\\', "/"));
    // Git Bash writes `D:\x` as `/d/x`.
    if folder.as_deref().is_some_and(has_drive)
        && let [b'/', drive, b'/', ..] = path.as_bytes()
    {
        path = format!("{}:{}", char::from(*drive).to_ascii_uppercase(), &path[2..]);
    }
    if let Some(folder) = folder
        && !is_rooted(&path)
    {
        path = format!("{folder}/{path}");
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let can_go_up = |last: &&str| !matches!(*last, ".." | "~") && is_literal(last);
        if part == ".." && parts.last().is_some_and(can_go_up) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    match (path.starts_with('/'), parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".to_owned(),
        (false, joined) => joined,
    }
}

/// Works like `resolve`, and also replaces a leading `~` or `$HOME` with `home`.
pub fn expand(folder: &str, path: &str, home: &Path) -> String {
    match below(path, "~").or(below(path, "$HOME")) {
        Some(rest) => resolve(Some(folder), &format!("{}{rest}", home.display())),
        None => resolve(Some(folder), path),
    }
}

/// Returns whether the shell would expand nothing in `path` but a `~`.
pub fn is_literal(path: &str) -> bool {
    !path.contains(['$', '`', '*', '?', '{', '…'])
}

pub fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '~', '$']) || has_drive(path)
}

/// Returns what follows `folder` in `path`, which is empty or starts with a slash.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Returns whether two paths are equal, taking a backslash for a slash.
pub fn is_same(one: &str, other: &str) -> bool {
    let forward = |byte: u8| if byte == b'\\' { b'/' } else { byte };
    one.len() == other.len() && one.bytes().rev().map(forward).eq(other.bytes().rev().map(forward))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_taken_from_its_folder() {
        for (folder, path, expected) in [
            (Some("/p/web"), "../api/./a.rs", "/p/api/a.rs"),
            (Some("/p"), "/q/", "/q"),
            (Some("web"), "..", "."),
            (None, "../x", "../x"),
            (Some("$WORK"), "..", "$WORK/.."),
            (Some(r"D:\p"), "/d/p/src", "D:/p/src"),
        ] {
            assert_eq!(resolve(folder, path), expected);
        }
    }
}
