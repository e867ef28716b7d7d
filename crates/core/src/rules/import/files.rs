//! Finds a repository's files of instructions, and reads each as an agent would.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_agents::claude::instructions;
use handoff_base::project::spelling;
use handoff_base::redact::{is_secret_file, redact};
use handoff_base::{Environment, access, git, store, text, tr_error};

const SCOPE_MARK: &str = " [in ";
const MAX_FILES: usize = 60;
const MAX_FILE_UNITS: usize = 100_000;

pub struct InstructionFile {
    pub path: PathBuf,
    /// This is the path from the root, with forward slashes.
    pub name: String,
    /// It holds only for work on these paths, if there are any.
    pub within: Vec<String>,
    pub text: String,
}

/// Returns the folder that the names of the files start from. A home folder that is a repository is
/// not the root of every project below it.
pub fn root<'p>(env: &Environment, project: &'p Path) -> &'p Path {
    git::top_level(project).filter(|top| !env.real_home().starts_with(top)).unwrap_or(project)
}

/// Returns a file's text without its secrets and comments, or nothing if there is no such file.
pub fn text(path: &Path) -> Result<String> {
    let text = store::read_editable(path)?.unwrap_or_default();
    let text = redact(store::without_bom(&text)).replace("\r\n", "\n").replace('\u{a0}', " ");
    let mut parts = text.split("\n<!--");
    let first = parts.next().unwrap_or_default();
    let after_comment = |part| str::split_once(part, "-->").map_or("", |(_, rest)| rest);
    let first = first.strip_prefix("<!--").map_or(first, after_comment);
    Ok(String::from_iter(std::iter::once(first).chain(parts.map(after_comment))))
}

/// Returns the files of the root and of its folders, and those that they name with `@`.
pub fn find(env: &Environment, project: &Path) -> Result<Vec<InstructionFile>> {
    let root = root(env, project);
    let nested = ["ls-files", "-z", "--", ":(icase)*/CLAUDE.md", ":(icase)*/AGENTS.md"];
    let nested = git::output_with_long_timeout(root, &nested).unwrap_or_default();
    let mut waiting =
        Vec::from_iter(instructions::files(root).into_iter().map(|it| (it, Vec::new())));
    let own = if project == root { Vec::new() } else { instructions::files(project) };
    for path in own.into_iter().chain(nested.split_terminator('\0').map(|name| root.join(name))) {
        let name = name_of(&path, root).unwrap_or_default();
        let folder = name.split_once(".claude/").or(name.rsplit_once('/')).unwrap_or_default().0;
        let within = (!folder.is_empty()).then(|| format!("./{}/", folder.trim_end_matches('/')));
        waiting.push((path, Vec::from_iter(within)));
    }
    let mut files: Vec<InstructionFile> = Vec::new();
    let mut index = 0;
    while let Some((path, mut within)) = waiting.get(index).cloned() {
        index += 1;
        // A link may lead to a file that is not the repository's, which no model should be sent.
        let path = spelling::real(&path);
        let Some(name) = name_of(&path, root).filter(|name| !is_secret_file(name)) else {
            continue;
        };
        if !path.is_file()
            || access::is_denied(env, &path)
            || files.iter().any(|it| it.path == path)
        {
            continue;
        }
        let text = text(&path)?;
        ensure!(
            text::units(&text) <= MAX_FILE_UNITS,
            tr_error!(
                "{name} has more than {MAX_FILE_UNITS} characters; split it",
                "{name} 超过了 {MAX_FILE_UNITS} 个字符；请拆分"
            )
        );
        ensure!(
            files.len() < MAX_FILES,
            tr_error!(
                "the repository has more than {MAX_FILES} files of instructions; state the main rules with `handoff rules add`",
                "仓库中的指令文件超过 {MAX_FILES} 个；请用 `handoff rules add` 添加主要的规则"
            )
        );
        within =
            Some(instructions::paths(&text)).filter(|paths| !paths.is_empty()).unwrap_or(within);
        let named = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
        let named = named
            .map(|name| name.trim_end_matches(['.', ',', ';', ')']))
            .filter(|it| it.ends_with(".md"));
        waiting.extend(named.map(|name| (path.with_file_name("").join(name), within.clone())));
        if files.iter().all(|known| known.text != text || known.within != within) {
            files.push(InstructionFile { path, name, within, text });
        }
    }
    Ok(files)
}

impl InstructionFile {
    /// Returns a rule's words as they are kept. Two folders may have the same rule, each for itself.
    pub fn with_scope(&self, quote: &str) -> String {
        match &self.within[..] {
            [] => quote.to_owned(),
            paths => format!("{quote}{SCOPE_MARK}{}]", paths.join(", ")),
        }
    }

    pub fn fingerprint(&self) -> u64 {
        text::fingerprint(format!("{:?}{}", self.within, self.text))
    }
}

/// Returns the part of a kept rule's words that stands in its file.
pub fn quote_in(words: &str) -> &str {
    words.rsplit_once(SCOPE_MARK).map_or(words, |(quote, _)| quote)
}

fn name_of(path: &Path, root: &Path) -> Option<String> {
    let name = spelling::below(path, root)?.to_str()?.replace('\\', "/");
    (!name.split('/').any(|part| part == "..")).then_some(name)
}
