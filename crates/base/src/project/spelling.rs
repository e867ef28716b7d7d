//! Gives a folder one spelling, however it was reached.
//!
//! A path may lead through a symbolic link, and macOS takes a name in either of Unicode's normal
//! forms. So a project's folder goes through [`real`] wherever it comes in: from a hook, a command,
//! a transcript or one of our own files. After that, paths are compared as they are.
//!
//! The file system decides. Names are compared by their letters only where it has no such name, so
//! two folders that differ only in normal form stay apart.

use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// No system has a longer path, so a longer text is something else.
const MAX_PATH_BYTES: usize = 4_096;

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Kept,
    Lost,
}

/// Returns the path as the file system spells it, without links. The part that does not exist
/// stays as it is, and so does a path that is relative or from another kind of system.
pub fn real(path: &Path) -> PathBuf {
    resolve(path, Case::Kept)
}

/// Does what `real` does, for a path that was put in lower case.
pub fn real_ignoring_case(path: &Path) -> PathBuf {
    resolve(path, Case::Lost)
}

/// Returns whether two names are equal apart from their normal form.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one == other || (!(one.is_ascii() && other.is_ascii()) && one.nfd().eq(other.nfd()))
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    one == other || depth_below(one, other) == Some(0)
}

/// Returns whether `path` is `folder` or below it. Either may be in any spelling.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder) || depth_below(path, folder).is_some()
}

/// Returns the rest of `path` if it leads through `folder`, which must be real. Links further down
/// are not followed, so a file keeps the name that it has in the project.
pub fn below<'p>(path: &'p Path, folder: &Path) -> Option<&'p Path> {
    if let Ok(rest) = path.strip_prefix(folder) {
        return Some(rest);
    }
    if !is_resolvable(path) {
        return None;
    }
    let mut reached = PathBuf::new();
    let mut rest = path.components();
    while reached != folder {
        reached = step(&reached, rest.next()?, Case::Kept)?;
    }
    Some(rest.as_path())
}

/// Gives a file that is spelled with the folder `old` the spelling `new` of that folder.
pub fn rebase(file: &mut PathBuf, old: &Path, new: &Path) {
    if let Ok(rest) = file.strip_prefix(old) {
        *file = new.join(rest);
    }
}

/// Returns a real path, and then its other normal forms that mean the same folder. An agent may
/// have made a name or a hash from any of them.
pub fn normal_forms(path: &Path) -> Vec<PathBuf> {
    let mut forms = vec![path.to_owned()];
    let Some(text) = path.to_str() else { return forms };
    for form in [String::from_iter(text.nfc()), String::from_iter(text.nfd())].map(PathBuf::from) {
        if !forms.contains(&form) && is_same(&form, path) {
            forms.push(form);
        }
    }
    forms
}

/// Counts the names that lead from `folder` down to `path`.
fn depth_below(path: &Path, folder: &Path) -> Option<usize> {
    let path = real(path);
    let folder = real(folder);
    let depth = path.components().count().checked_sub(folder.components().count())?;
    let start = path.ancestors().nth(depth)?;
    // The file system can say nothing of a folder that is gone.
    let is_gone_namesake =
        || is_same_name(&start.to_string_lossy(), &folder.to_string_lossy()) && !folder.exists();
    (start == folder || is_gone_namesake()).then_some(depth)
}

fn is_resolvable(path: &Path) -> bool {
    path.is_absolute() && path.as_os_str().len() <= MAX_PATH_BYTES
}

fn resolve(path: &Path, case: Case) -> PathBuf {
    if !is_resolvable(path) {
        return path.to_owned();
    }
    if let Some(real) = canonical(path) {
        return real;
    }
    let mut reached = PathBuf::new();
    let mut rest = path.components();
    while let Some(part) = rest.next() {
        match step(&reached, part, case) {
            Some(next) => reached = next,
            None => {
                reached.push(part);
                reached.extend(rest);
                break;
            }
        }
    }
    reached
}

/// Goes from a real folder to one of its entries. Returns `None` if it has no such entry.
fn step(folder: &Path, part: Component<'_>, case: Case) -> Option<PathBuf> {
    let path = folder.join(part);
    match part {
        Component::Prefix(_) => Some(path),
        Component::Normal(name) if path.symlink_metadata().is_err() => {
            canonical(&only_entry_like(folder, name, case)?)
        }
        _ => canonical(&path),
    }
}

fn only_entry_like(folder: &Path, name: &OsStr, case: Case) -> Option<PathBuf> {
    let name = name.to_str()?;
    // This spares the usual name a look at the whole folder.
    if name.is_ascii() && case == Case::Kept {
        return None;
    }
    let entries = fs::read_dir(folder).ok()?.flatten();
    let mut alike = entries.filter(|entry| {
        let own = entry.file_name().to_string_lossy().into_owned();
        is_same_name(&if case == Case::Lost { own.to_lowercase() } else { own }, name)
    });
    let found = alike.next()?;
    alike.next().is_none().then(|| found.path())
}

/// On Windows a mapped drive becomes `\\?\UNC\…`, which many programs refuse as their folder.
fn canonical(path: &Path) -> Option<PathBuf> {
    let real = dunce::canonicalize(path).ok()?;
    let is_verbatim = real.as_os_str().as_encoded_bytes().starts_with(br"\\?\");
    Some(if is_verbatim { path.to_owned() } else { real })
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    const COMPOSED: &str = "caf\u{e9}";
    const DECOMPOSED: &str = "cafe\u{301}";

    fn folders(names: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        names.iter().for_each(|name| fs::create_dir_all(root.join("disk").join(name)).unwrap());
        symlink("disk", root.join("link")).unwrap();
        (folder, root)
    }

    #[test]
    fn each_spelling_leads_to_the_one_on_disk() {
        for (on_disk, other) in [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)] {
            let (_folder, root) = folders(&[on_disk]);
            let project = root.join("disk").join(on_disk);
            symlink("/", project.join("out")).unwrap();
            for stated in [root.join("link").join(on_disk), root.join("link").join(other)] {
                assert_eq!(real(&stated), project);
                assert_eq!(real(&stated.join("gone/a.rs")), project.join("gone/a.rs"));
                assert_eq!(below(&stated.join("out/a.rs"), &project), Some("out/a.rs".as_ref()));
                assert!(is_within(&project.join("web"), &stated) && is_same(&project, &stated));
                assert!(!is_within(&root, &stated) && below(&root, &project).is_none());
            }
            assert_eq!(normal_forms(&project), [project.clone(), project.with_file_name(other)]);
        }
    }

    #[test]
    fn two_folders_that_differ_only_in_normal_form_stay_apart_while_they_exist() {
        let (_folder, root) = folders(&[COMPOSED, DECOMPOSED]);
        let [one, other] = [COMPOSED, DECOMPOSED].map(|name| root.join("disk").join(name));
        assert!(!is_same(&one, &other) && !is_within(&one.join("gone"), &other));
        assert_eq!(below(&one.join("a.rs"), &other), None);
        assert_eq!(normal_forms(&one).len(), 1);
        fs::remove_dir_all(root.join("disk")).unwrap();
        assert!(is_same(&one, &other));
    }

    #[test]
    fn case_counts_unless_it_was_lost_and_what_cannot_be_resolved_stays() {
        let (_folder, root) = folders(&["Kiln"]);
        let lower = root.join("disk/kiln");
        assert_eq!(real(&lower), lower);
        assert_eq!(real_ignoring_case(&lower), root.join("disk/Kiln"));
        symlink("loop", root.join("loop")).unwrap();
        for path in ["".into(), "src".into(), r"C:\kiln".into(), root.join("loop/a")] {
            assert_eq!(real(&path), path);
        }
    }
}
