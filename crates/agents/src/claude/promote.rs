//! This module hands a memory to Claude Code's own memory or rules, which it loads in every
//! session, and takes it back.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use handoff_base::text::time;
use handoff_base::{Environment, store, text, tr_error};
use handoff_memory::{Kind, Memory, store as memories};

use super::own_memory::{self, INDEX};

const SET_ASIDE: &str = "backups/promoted";
const FILE_LIST: &str = "## 记忆文件列表";
const UPDATES: &str = "## 最近更新";

/// Writes a topic file with its line in MEMORY.md, and returns the file.
pub fn as_topic(env: &Environment, memory: &Memory, project: &Path) -> Result<PathBuf> {
    let folder = own_memory::folder(env, project).with_context(|| {
        tr_error!(
            "this project has no auto-memory folder; use --rule instead",
            "本项目没有自动记忆目录；请改用 --rule"
        )
    })?;
    let kind = match memory.kind {
        Kind::Preference => "feedback",
        Kind::Procedure | Kind::Note => "reference",
        Kind::Decision | Kind::Blocker | Kind::Context => "project",
    };
    let name = format!("{kind}_{}", file_name(memory));
    let title = text::clip(&memory.text(), 50);
    let gist = text::clip(&memory.text(), 150) + author(memory);
    let index = store::read(&folder.join(INDEX))?
        .map(String::from_utf8)
        .transpose()
        .with_context(|| {
            tr_error!(
                "MEMORY.md is not UTF-8 text; save it as that",
                "MEMORY.md 不是 UTF-8 文本；请另存为 UTF-8"
            )
        })?
        .unwrap_or_default();
    let listed = with_line(&without_lines(&index, memory), &name, &title, &gist, env);
    ensure!(
        own_memory::loaded_part(&listed).contains(&name),
        tr_error!(
            "{} is full, so Claude Code would not load another line; shorten it, or use --rule",
            "{} 已满，Claude Code 不会再加载新的一行；请精简它，或改用 --rule",
            folder.join(INDEX).display()
        )
    );
    let why = if memory.why.is_empty() {
        format!("Saved as a {} on {}.", memory.kind.name().to_lowercase(), time::day(memory.at))
    } else {
        memory.why.clone()
    };
    // JSON's strings are also YAML's.
    let [quoted_title, quoted_gist] =
        [&title, &gist].map(|text| serde_json::Value::from(text.as_str()));
    let topic = format!(
        "---\nname: {quoted_title}\ndescription: {quoted_gist}\ntype: {kind}\n---\n# {title}\n\n## Why\n{why}\n\n## How to apply\n{}{}\n",
        memory.content,
        author(memory)
    );
    let path = write(env, &folder, memory, &name, &topic)?;
    store::replace_users_file(&folder.join(INDEX), listed.as_bytes()).map(|()| path)
}

/// A rule for all projects goes with the user's rules, and any other with the project's.
pub fn as_rule(env: &Environment, memory: &Memory, project: &Path) -> Result<PathBuf> {
    let folder = if memory.project.is_none() {
        env.config_dir.join("rules/common")
    } else {
        project.join(".claude/rules")
    };
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(project);
    ensure!(
        memory.project.is_none()
            || dunce::canonicalize(nearest)?.starts_with(dunce::canonicalize(project)?),
        tr_error!(
            "{} links out of the project; make it a folder",
            "{} 链接到了项目之外；请把它换成普通目录",
            nearest.display()
        )
    );
    let why = if memory.why.is_empty() || memory.content.contains(&memory.why) {
        String::new()
    } else {
        format!("\nWhy: {}\n", memory.why)
    };
    let title = text::clip(&memory.text(), 50);
    let rule = format!("# {title}\n\n{}{}\n{why}", memory.content, author(memory));
    write(env, &folder, memory, &file_name(memory), &rule)
}

/// Claude Code takes whatever it loads for the user's word, unless it is told otherwise.
fn author(memory: &Memory) -> &'static str {
    if memory.is_by_model { " (saved by a model)" } else { "" }
}

/// Returns the files that a memory was promoted to, and that Claude Code would go on loading.
pub fn copies(env: &Environment, memory: &Memory, project: &Path) -> Vec<PathBuf> {
    let folders = own_memory::all_folders(env)
        .into_iter()
        .chain(own_memory::folder(env, project))
        .chain([env.config_dir.join("rules/common"), project.join(".claude/rules")]);
    let mut copies: Vec<_> = folders.flat_map(|folder| copies_in(&folder, memory)).collect();
    copies.sort();
    copies.dedup();
    copies
}

/// Returns whether `as_rule` can have written a copy in the project.
pub fn may_have_rules(project: &Path) -> bool {
    project.join(".claude/rules").is_dir()
}

/// Returns whether one of the `copies` was written by `as_rule`.
pub fn is_rule(copy: &Path) -> bool {
    copy.iter().any(|folder| folder == "rules")
}

/// Sets a memory's `copies` aside, removes their lines in MEMORY.md, and returns them.
pub fn withdraw(env: &Environment, memory: &Memory, project: &Path) -> Result<Vec<PathBuf>> {
    let copies = copies(env, memory, project);
    for copy in &copies {
        let index = copy.with_file_name(INDEX);
        if let Some(text) = store::read(&index)?.and_then(|bytes| String::from_utf8(bytes).ok()) {
            store::replace_users_file(&index, without_lines(&text, memory).as_bytes())?;
        }
        set_aside(env, copy)?;
    }
    Ok(copies)
}

/// The user or the model may have added to a copy, so none is simply deleted.
fn set_aside(env: &Environment, copy: &Path) -> Result<()> {
    let folder = memories::root(env).join(SET_ASIDE);
    let content = store::read(copy)?.unwrap_or_default();
    let name = copy.file_name().unwrap_or_default().to_string_lossy();
    store::create_private_dir(&folder)?;
    store::replace(&folder.join(format!("{:x}-{name}", text::fingerprint(&content))), &content)?;
    store::remove(copy)
}

pub fn clear_set_aside(env: &Environment, memory: &Memory) -> Result<()> {
    let copies = copies_in(&memories::root(env).join(SET_ASIDE), memory);
    copies.iter().try_for_each(|copy| store::remove(copy))
}

/// Returns the suffix of the file name of each of a memory's copies.
pub fn mark(memory: &Memory) -> String {
    format!("_{}.md", text::words(memory.short_id()).collect::<Vec<_>>().join("_"))
}

fn file_name(memory: &Memory) -> String {
    let words = memory.content.split(|letter: char| !letter.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(5).collect();
    text::head(&words.join("_").to_lowercase(), 40).to_owned() + &mark(memory)
}

fn copies_in(folder: &Path, memory: &Memory) -> Vec<PathBuf> {
    let mut files = own_memory::markdown_below(folder);
    files.retain(|file| file.to_string_lossy().ends_with(&mark(memory)));
    files
}

fn write(
    env: &Environment,
    folder: &Path,
    memory: &Memory,
    name: &str,
    text: &str,
) -> Result<PathBuf> {
    let path = folder.join(name);
    copies_in(folder, memory).iter().try_for_each(|earlier| set_aside(env, earlier))?;
    store::create_private_dir(folder)?;
    store::replace(&path, text.as_bytes()).map(|()| path)
}

fn without_lines(index: &str, memory: &Memory) -> String {
    index.split_inclusive('\n').filter(|line| !line.contains(&mark(memory))).collect()
}

/// Adds a line in the form that the index has: Claude Code's own, or the one with a list of updates
/// and a list of files.
fn with_line(index: &str, name: &str, title: &str, gist: &str, env: &Environment) -> String {
    let newline = if index.contains("\r\n") { "\r\n" } else { "\n" };
    let under = |index: &str, heading: &str, line: String| {
        let heading = format!("{heading}{newline}");
        index.replacen(&heading, &format!("{heading}{line}{newline}"), 1)
    };
    if index.contains(&format!("{FILE_LIST}{newline}")) {
        let listed = under(index, FILE_LIST, format!("- `{name}` - {gist}"));
        return under(&listed, UPDATES, format!("- {}: {name}", time::day(env.now)));
    }
    let separator = if index.is_empty() || index.ends_with('\n') { "" } else { newline };
    let title = title.replace(['[', ']'], "");
    let gist = gist.replace("](", "] (");
    format!("{index}{separator}- [{title}]({name}) — {gist}{newline}")
}
