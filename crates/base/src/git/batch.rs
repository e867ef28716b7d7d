//! Asks one git process many questions, since starting it costs more than an answer does.

use std::path::Path;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Describes a file that differs between two commits. Each version is its mode and its hash.
pub struct FileDiff {
    /// The path is relative to the project's folder.
    pub path: String,
    pub before: String,
    pub after: String,
}

/// Returns a list of changes for each of `commits` but the last. They must be full hashes.
pub fn compare_each_with_next(project: &Path, commits: &[&str]) -> Option<Vec<Vec<FileDiff>>> {
    let pairs: String =
        commits.windows(2).map(|pair| format!("{} {}\n", pair[1], pair[0])).collect();
    let options = ["diff-tree", "--stdin", "--always", "-r", "--no-renames", "--relative", "-z"];
    let Some(output) = super::run(project, &options, &pairs, TIMEOUT) else {
        if commits.len() <= 2 {
            return None;
        }
        // The answer may have been too long to take in at once.
        let middle = commits.len() / 2;
        let mut steps = compare_each_with_next(project, &commits[..=middle])?;
        steps.extend(compare_each_with_next(project, &commits[middle..])?);
        return Some(steps);
    };
    let mut steps = Vec::<Vec<FileDiff>>::new();
    let mut fields = output.split_terminator('\0');
    while let Some(field) = fields.next() {
        // A commit's hash opens its list.
        let Some(versions) = field.strip_prefix(':') else {
            steps.push(Vec::new());
            continue;
        };
        let [old_mode, new_mode, old, new, _] = versions.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        steps.last_mut()?.push(FileDiff {
            path: fields.next()?.to_owned(),
            before: format!("{old_mode} {old}"),
            after: format!("{new_mode} {new}"),
        });
    }
    (steps.len() + 1 == commits.len()).then_some(steps)
}

/// Returns the text of each of `files`, which are named as `COMMIT:PATH`. It is empty for one that
/// git lacks.
pub fn texts(project: &Path, files: &[String]) -> Vec<String> {
    if files.is_empty() {
        return Vec::new();
    }
    // Sizes are of no use once the output is decoded, so each file opens with a mark that none
    // holds.
    let mark = uuid::Uuid::new_v4().to_string();
    let header = format!("--batch={mark}%(objecttype)");
    // A name that is no object is only echoed, so this one ends each answer, found or not.
    let end = format!("{mark}-end");
    let names: String =
        files.iter().map(|file| format!("{}\n{end}\n", file.replace('\n', " "))).collect();
    let Some(output) = super::run(project, &["cat-file", &header], &names, TIMEOUT) else {
        if files.len() == 1 {
            return vec![String::new()];
        }
        let (first, second) = files.split_at(files.len() / 2);
        return [texts(project, first), texts(project, second)].concat();
    };
    let opening = format!("{mark}blob\n");
    let closing = format!("{end} missing\n");
    let mut found = output.split(&closing).map(|answer| answer.strip_prefix(&opening));
    files.iter().map(|_| found.next().flatten().unwrap_or_default().to_owned()).collect()
}
