//! This module finds what Claude Code keeps and loads by itself: auto-memory, rules and CLAUDE.md
//! (2.1.358).

use std::path::{Path, PathBuf};

use handoff_base::project::spelling;
use handoff_base::text::inline;
use handoff_base::{Environment, git, store, text};

use super::instructions;
use super::settings::Settings;
use crate::blocks::files::list_folder;

pub const INDEX: &str = "MEMORY.md";
pub const INDEX_LINES: usize = 200;
pub const INDEX_UNITS: usize = 25_000;
pub(super) const SLUG_UNITS: usize = 200;
const MAX_RULE_DEPTH: usize = 4;

/// Returns a project's auto-memory folder, or `None` if auto-memory is turned off or the folder has
/// a name that only Claude Code can make.
pub fn folder(env: &Environment, project: &Path) -> Option<PathBuf> {
    let settings = Settings::load(env, project);
    if settings.flag(&["autoMemoryEnabled"]) == Some(false)
        || env.flag("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    {
        return None;
    }
    let chosen = settings.values(&["autoMemoryDirectory"]).find_map(|(_, path)| path.as_str());
    let chosen =
        chosen.map(|it| it.strip_prefix("~/").map_or(it.into(), |rest| env.home.join(rest)));
    chosen.filter(|path| path.is_absolute()).or_else(|| default_folder(env, project))
}

fn default_folder(env: &Environment, project: &Path) -> Option<PathBuf> {
    let projects = env.config_dir.join("projects");
    if let Some(name) = chosen_folder_name(env) {
        return Some(projects.join(name).join("memory"));
    }
    let forms = spelling::normal_forms(git::main_checkout(project).as_deref().unwrap_or(project));
    let used = forms.iter().find(|form| projects.join(slug(form)).is_dir());
    let slug = slug(used.or(forms.first())?);
    if slug.len() <= SLUG_UNITS {
        return Some(projects.join(slug).join("memory"));
    }
    // Claude Code cuts a longer name and adds a hash of its own.
    let has_same_start = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&slug[..SLUG_UNITS]))
    };
    Some(list_folder(&projects).find(has_same_start)?.join("memory"))
}

/// Returns the name that the user has given the folder of every project. It counts only with a
/// config folder of the user's own.
pub(super) fn chosen_folder_name(env: &Environment) -> Option<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    env.var("CLAUDE_CONFIG_DIR")?;
    let name = env.var("CLAUDE_CODE_PROJECT_DIR_NAME");
    name.filter(|name| name.len() <= 64 && name.bytes().all(is_plain))
}

/// Returns the name of a project's folder, which has a dash for each UTF-16 unit that is no ASCII
/// letter or digit.
pub fn slug(path: &Path) -> String {
    let character_for = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    path.to_string_lossy().encode_utf16().map(character_for).collect()
}

/// Returns the auto-memory folders of all projects.
pub fn all_folders(env: &Environment) -> Vec<PathBuf> {
    list_folder(&env.config_dir.join("projects")).map(|project| project.join("memory")).collect()
}

/// Returns the user's and the project's rules and CLAUDE.md files.
pub fn rule_files(env: &Environment, project: &Path) -> Vec<PathBuf> {
    let mut files = vec![project.join(".claude/CLAUDE.md"), env.config_dir.join("CLAUDE.md")];
    for folder in project.ancestors() {
        files.extend([folder.join("CLAUDE.md"), folder.join("CLAUDE.local.md")]);
    }
    files.retain(|file| file.is_file());
    files.extend(markdown_below(&env.config_dir.join("rules")));
    files.extend(markdown_below(&project.join(".claude").join("rules")));
    files.sort();
    files.dedup();
    files
}

pub fn markdown_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    collect_markdown(folder, MAX_RULE_DEPTH, &mut files);
    files.sort();
    files
}

fn collect_markdown(folder: &Path, levels_left: usize, files: &mut Vec<PathBuf>) {
    for path in list_folder(folder) {
        let is_markdown = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
        if is_markdown && path.is_file() {
            files.push(path);
        } else if levels_left > 0 && path.is_dir() {
            collect_markdown(&path, levels_left - 1, files);
        }
    }
}

/// Returns the part of MEMORY.md that Claude Code loads.
pub fn loaded_part(index: &str) -> &str {
    let bytes: usize = index.split_inclusive('\n').take(INDEX_LINES).map(str::len).sum();
    text::head(&index[..bytes], INDEX_UNITS)
}

/// Returns what the model is given at every start and after every compaction. That leaves out a
/// rule with `paths`, which is given only at times, the excluded files, and HTML comments.
pub fn loaded_text(env: &Environment, project: &Path) -> String {
    let read = |path: &PathBuf| store::read_text_lossy(path).ok().flatten();
    let settings = Settings::load(env, project);
    let lists = settings.values(&["claudeMdExcludes"]).filter_map(|(_, list)| list.as_array());
    let globs = Vec::from_iter(lists.flatten().filter_map(|glob| glob.as_str()));
    let files = rule_files(env, project);
    let loaded = files.iter().filter(|file| !globs.iter().any(|glob| may_exclude(glob, file)));
    let mut texts = Vec::from_iter(loaded.filter_map(read).map(|text| without_comments(&text)));
    texts.retain(|rule| instructions::paths(rule).is_empty());
    if let Some(index) = folder(env, project).and_then(|folder| read(&folder.join(INDEX))) {
        texts.push(loaded_part(&index).to_owned());
    }
    texts.join("\n")
}

/// In doubt it may, since that only has a memory given twice. So a list in braces stands for anything.
fn may_exclude(glob: &str, file: &Path) -> bool {
    let glob = glob.find(['{', '(']).map_or(glob.to_owned(), |start| {
        format!("{}*", glob[..start].trim_end_matches(['*', '@', '+', '!']))
    });
    glob::Pattern::new(&glob).map_or(true, |pattern| pattern.matches_path(file))
}

fn without_comments(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let first = pieces.next();
    String::from_iter(
        first.into_iter().chain(pieces.filter_map(|it| Some(it.split_once("-->")?.1))),
    )
}

/// Returns the files that an index lists, as `[Title](file.md)` or as `` `file.md` `` at the start
/// of an item.
pub fn listed_files(index: &str) -> Vec<String> {
    let mut names = Vec::new();
    for link in index.lines().flat_map(|line| inline::links(line).1) {
        let without_anchor = link.target.split('#').next().unwrap_or_default();
        names.push(without_anchor.trim_start_matches("./").to_owned());
    }
    for item in index.lines().filter_map(text::list_item).filter(|item| item.starts_with('`')) {
        let name = inline::code_spans(item).next().filter(|name| !name.contains('/'));
        names.extend(name.map(str::to_owned));
    }
    names.retain(|name| name.to_lowercase().ends_with(".md") && !name.contains("://"));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_lists_its_own_markdown_files() {
        let index = "- [A](./a%20b.md#top) — see [site](https://example.com/x.md)\r\n\
            - [C](<c (1).md>)\n- `d.md`: quoted\n- `src/e.md` is elsewhere\n- not `f.md`";
        assert_eq!(listed_files(index), ["a b.md", "c (1).md", "d.md"]);
    }

    #[test]
    fn a_slug_counts_utf16_units() {
        assert_eq!(slug(Path::new("/a_b/修😀1")), "-a-b----1");
    }
}
