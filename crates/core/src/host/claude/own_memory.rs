//! What Claude Code keeps and loads by itself: auto-memory, rules and CLAUDE.md (2.1.358).

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::settings;
use crate::project::Project;
use crate::{Environment, store, text};

pub const INDEX: &str = "MEMORY.md";
pub const INDEX_LINES: usize = 200;
pub const INDEX_UNITS: usize = 25_000;
pub(super) const SLUG_UNITS: usize = 200;
const DEEPEST_RULE: usize = 4;

/// A project's auto-memory folder. `None` if that is turned off, or has a name that only Claude Code can make.
pub fn folder(env: &Environment, project: &Path) -> Option<PathBuf> {
    let read = |path: &PathBuf| serde_json::from_str::<Value>(&store::read_text(path).ok()??).ok();
    let [managed, local, shared, user] = settings::files(env, project).each_ref().map(read);
    let is_on = [&managed, &local, &shared, &user]
        .into_iter()
        .find_map(|file| file.as_ref()?["autoMemoryEnabled"].as_bool());
    if is_on == Some(false) || env.flag("CLAUDE_CODE_DISABLE_AUTO_MEMORY") {
        return None;
    }
    // A repository's own settings may not move it.
    if let Some(moved) = [&managed, &local, &user]
        .into_iter()
        .find_map(|file| file.as_ref()?["autoMemoryDirectory"].as_str())
    {
        return Some(
            moved.strip_prefix("~/").map_or_else(|| moved.into(), |rest| env.home.join(rest)),
        );
    }
    let (slug, projects) = (slug(&Project::at(project).root), env.config_dir.join("projects"));
    if slug.len() <= SLUG_UNITS {
        return Some(projects.join(slug).join("memory"));
    }
    let is_it =
        |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(&slug[..SLUG_UNITS]);
    fs::read_dir(projects).ok()?.flatten().find(is_it).map(|entry| entry.path().join("memory"))
}

pub(super) fn slug(path: &Path) -> String {
    let units = path.to_string_lossy().encode_utf16().collect::<Vec<_>>();
    units
        .into_iter()
        .map(|unit| {
            u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
        })
        .collect()
}

/// The auto-memory folders of all projects.
pub fn all_folders(env: &Environment) -> Vec<PathBuf> {
    fs::read_dir(env.config_dir.join("projects"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("memory"))
        .collect()
}

/// The user's and the project's rules and CLAUDE.md files.
pub fn rule_files(env: &Environment, project: &Path) -> Vec<PathBuf> {
    let named = project
        .ancestors()
        .flat_map(|folder| ["CLAUDE.md", "CLAUDE.local.md"].map(|name| folder.join(name)));
    let named = named
        .chain([project.join(".claude/CLAUDE.md"), env.config_dir.join("CLAUDE.md")])
        .filter(|file| file.is_file());
    let mut files: Vec<PathBuf> = named
        .chain(
            [&env.config_dir, &project.join(".claude")]
                .iter()
                .flat_map(|base| markdown_below(&base.join("rules"))),
        )
        .collect();
    files.sort();
    files.dedup();
    files
}

pub fn markdown_below(folder: &Path) -> Vec<PathBuf> {
    fn walk(folder: &Path, depth: usize) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_markdown = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
                && path.is_file()
        };
        paths
            .flat_map(|path| {
                if depth > 0 && path.is_dir() {
                    walk(&path, depth - 1)
                } else {
                    Vec::from_iter(Some(path).filter(is_markdown))
                }
            })
            .collect()
    }
    let mut files = walk(folder, DEEPEST_RULE);
    files.sort();
    files
}

/// The part of MEMORY.md that is loaded.
pub fn loaded_part(index: &str) -> &str {
    let lines: usize = index.split_inclusive('\n').take(INDEX_LINES).map(str::len).sum();
    text::head(&index[..lines], INDEX_UNITS)
}

/// What the model is given at every start and after every compaction. A rule with `paths` is given only at times.
pub fn loaded_text(env: &Environment, project: &Path) -> String {
    let read = |path: &PathBuf| store::read_text(path).ok().flatten();
    let index = folder(env, project)
        .and_then(|folder| read(&folder.join(INDEX)))
        .map(|index| loaded_part(&index).to_owned());
    let rules = rule_files(env, project)
        .iter()
        .filter_map(read)
        .filter(|rule| front_matter(rule, "paths").is_none())
        .collect::<Vec<_>>();
    rules.into_iter().chain(index).collect::<Vec<_>>().join("\n")
}

/// A one-line value of the front matter, at any depth: `type` is often under `metadata`.
pub fn front_matter<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let lines =
        text.strip_prefix("---")?.lines().skip(1).take_while(|line| line.trim_end() != "---");
    let (_, value) = lines
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
    Some(value.trim().trim_matches(['"', '\'']))
}

/// The files that an index lists, as `[Title](file.md)` or as `` `file.md` `` at the start of an item.
pub fn listed_files(index: &str) -> Vec<String> {
    let linked = index.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
    let quoted = index
        .lines()
        .filter_map(|line| text::list_item(line)?.strip_prefix('`')?.split('`').next())
        .filter(|name| !name.contains('/'));
    let names = linked
        .chain(quoted)
        .map(|name| name.trim_matches(['<', '>']).trim_start_matches("./").replace("%20", " "));
    names.filter(|name| name.to_lowercase().ends_with(".md") && !name.contains("://")).collect()
}
