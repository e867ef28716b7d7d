//! Paths as a shell would take them, worked out from their text alone.

/// Where `path` leads from `folder`, with forward slashes. It is relative if both are.
pub fn resolve(folder: Option<&str>, path: &str) -> String {
    let mut path = path.replace('\\', "/");
    let folder = folder.map(|folder| folder.replace('\\', "/"));
    // Git Bash writes `D:\x` as `/d/x`.
    if folder.as_deref().is_some_and(has_drive)
        && let [b'/', drive, b'/', ..] = path.as_bytes()
    {
        path = format!("{}:{}", char::from(*drive).to_ascii_uppercase(), &path[2..]);
    }
    if let Some(folder) = folder.filter(|_| !is_rooted(&path)) {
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

/// Whether the shell would expand nothing in it but a `~`.
pub fn is_literal(path: &str) -> bool {
    !path.contains(['$', '`', '*', '?', '{', '…'])
}

pub fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '~', '$']) || has_drive(path)
}

/// What follows `folder` in `path`: nothing, or a slash and more.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether two paths differ at most in the way that their slashes lean.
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
