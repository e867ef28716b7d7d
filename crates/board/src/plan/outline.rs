//! Parses a plan into an [`Outline`]: its steps, and what each says that it will leave behind.

use std::collections::HashSet;
use std::ops::Range;

use handoff_base::text;
use handoff_base::text::markdown::Fences;
use handoff_base::text::sheet::{Heading, Sheet};
use handoff_base::text::{inline, phrase};

const MAX_STEPS: usize = 500;
const MAX_PER_LIST: usize = 40;
const STEP_WORDS: [&str; 3] = ["task|任务", "step|步骤", "phase|stage|part|milestone|chunk|阶段"];
const STEP_SECTIONS: &str =
    "steps|tasks|implementation|changes|todo|plan|approach|步骤|任务|实现|实施|计划|改动";
const CREATES: &str = "create|creates|new|new_file|新建|创建|新增";
const MODIFIES: &str = "modify|modifies|edit|update|change|file|files|修改|更新|文件";
const DELETES: &str = "delete|remove|删除";
const DEFINES: [&str; 10] =
    ["def", "fn", "class", "function", "func", "struct", "enum", "interface", "trait", "fun"];
const EXTENSIONS: &str = "rs py js mjs cjs jsx ts tsx go java kt rb php c h cc cpp hpp cs swift sh sql md json toml yaml yml \
    html css scss vue svelte txt ex exs lua proto tf xml";

pub struct Outline {
    pub goal: Option<String>,
    pub steps: Vec<PlannedStep>,
}

#[derive(Debug, Default)]
pub struct PlannedStep {
    pub title: String,
    pub ticked: usize,
    pub boxes: usize,
    pub files: Vec<(String, Role)>,
    /// These are the subjects of the commits that the step says to make.
    pub subjects: Vec<String>,
    /// Someone has noted these commits in the step.
    pub hashes: Vec<String>,
    /// The step defines or names these functions and types.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Create,
    Modify,
    Delete,
    /// A test file may be new or not.
    Test,
    /// The file is named in passing, so its absence says nothing.
    Mention,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let sheet = Sheet::new(text);
        let goal = sheet
            .prose()
            .take(60)
            .find_map(|(_, line)| inline::labelled(line, "goal|objective|目标"));
        let steps = step_lines(&sheet)
            .into_iter()
            .take(MAX_STEPS)
            .map(|lines| PlannedStep::of(&sheet, lines));
        Self {
            goal: goal.filter(|goal| !goal.is_empty()).map(|goal| text::clip(goal, 300)),
            steps: steps.collect(),
        }
    }
}

/// Returns the lines of each step. Numbered headings are the surest sign of steps, then checkboxes,
/// then a numbered list.
fn step_lines(sheet: &Sheet) -> Vec<Range<usize>> {
    let headings = sheet.headings();
    let titled = |is_step: &dyn Fn(&Heading) -> bool| {
        let found: Vec<&Heading> =
            headings.iter().filter(|heading| heading.level > 1 && is_step(heading)).collect();
        let top = found.iter().map(|heading| heading.level).min();
        found
            .iter()
            .filter(|heading| Some(heading.level) == top)
            .map(|heading| heading.line..heading.body.end)
            .collect::<Vec<_>>()
    };
    let sections: Vec<&Heading> =
        headings.iter().filter(|heading| heading.level > 1 && heading.is(STEP_SECTIONS)).collect();
    let is_in_section = |line: usize| sections.iter().any(|section| section.body.contains(&line));
    let is_numbered = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_digit()) && text::list_item(text).is_some()
    };
    let by_word =
        STEP_WORDS.iter().map(|words| titled(&|heading| is_called(&heading.title, words)));
    let others: [&dyn Fn() -> Vec<Range<usize>>; 5] = [
        &|| titled(&|heading| is_numbered(&heading.title) && is_in_section(heading.line)),
        &|| items(sheet, |_, text| text::checkbox(text).is_some()),
        &|| items(sheet, |line, text| is_numbered(text) && is_in_section(line)),
        &|| titled(&|heading| is_numbered(&heading.title)),
        &|| items(sheet, |_, text| is_numbered(text)),
    ];
    by_word
        .chain(others.iter().map(|find| find()))
        .find(|steps| !steps.is_empty())
        .unwrap_or_default()
}

/// Returns whether `title` is like `Task 3: …`, `✅ 任务一：…` or `第 2 步`, with one of `words`.
fn is_called(title: &str, words: &str) -> bool {
    let title = phrase::normalize(title);
    let is_number = |rest: &str| {
        rest.trim_start().starts_with(|first: char| {
            first.is_ascii_digit() || "一二三四五六七八九十".contains(first)
        })
    };
    let is_ordinal = title.strip_prefix('第').is_some_and(is_number)
        && text::head(&title, 8).contains(if words.contains("步") { "步" } else { "阶段" });
    words.split('|').any(|word| title.strip_prefix(word).is_some_and(is_number))
        || (is_ordinal && !words.contains("任务"))
}

/// Returns the outermost list items that `is_step` accepts, each up to the next or to a heading.
fn items(sheet: &Sheet, is_step: impl Fn(usize, &str) -> bool) -> Vec<Range<usize>> {
    let mut items = Vec::<Range<usize>>::new();
    let mut is_open = false;
    for (line, text) in sheet.prose() {
        let starts_step =
            !text.starts_with("  ") && !text.starts_with('\t') && is_step(line, text.trim_start());
        if starts_step || text::markdown::heading(text).is_some() {
            if is_open && let Some(last) = items.last_mut() {
                last.end = line;
            }
            if starts_step {
                items.push(line..sheet.end());
            }
            is_open = starts_step;
        }
    }
    items
}

impl PlannedStep {
    fn of(sheet: &Sheet, lines: Range<usize>) -> Self {
        let first = sheet.line(lines.start);
        let title = text::markdown::heading(first)
            .map(|(_, title)| title)
            .or(text::checkbox(first).map(|(_, text)| text));
        let title = title.or(text::list_item(first)).unwrap_or(first);
        let mut step = Self::default();
        let mut mentions = Vec::new();
        let mut fences = Fences::default();
        step.title = text::clip(&without_number(&title.replace("**", "")).replace('✅', ""), 200);
        let removal = format!("^{DELETES}|drop|rename|移除|重命名");
        if !phrase::matches(&removal, &phrase::normalize(&step.title)) {
            step.names.extend(inline::code_spans(title).filter_map(name_in_span));
        }
        if title.contains('✅') || title.starts_with("~~") {
            step.ticked = 1;
            step.boxes = 1;
        }
        for line in lines.map(|line| sheet.line(line)) {
            step.subjects.extend(commit_subject(line));
            if fences.is_code(line) {
                step.names.extend(defined_name(line));
                continue;
            }
            if !title.contains('✅')
                && let Some((is_ticked, _)) = text::checkbox(line)
            {
                step.ticked += usize::from(is_ticked);
                step.boxes += 1;
            }
            step.hashes.extend(text::words(line).filter(|word| is_hash(word)).map(str::to_owned));
            if let Some(role) = labelled_role(line) {
                step.files.extend(paths(line, true).map(|path| (path.to_owned(), role)));
            } else {
                let with_role = |path: &str| (path.to_owned(), role_in_sentence(line, path));
                mentions.extend(paths(line, false).map(with_role));
            }
        }
        // Beside a list of its files, others are only named in passing.
        if step.files.is_empty() {
            step.files = mentions;
        }
        let mut seen = HashSet::new();
        step.files.retain(|(path, _)| seen.insert(path.clone()) && seen.len() <= MAX_PER_LIST);
        for list in [&mut step.names, &mut step.subjects, &mut step.hashes] {
            seen.clear();
            list.retain(|item| seen.insert(item.clone()) && seen.len() <= MAX_PER_LIST);
        }
        step
    }
}

fn without_number(title: &str) -> &str {
    let is_label = |label: &str| {
        label.chars().count() <= 14 && STEP_WORDS.iter().any(|words| is_called(label, words))
    };
    let rest = title
        .split_once([':', '：'])
        .filter(|(label, rest)| is_label(label) && !rest.trim().is_empty());
    rest.map(|(_, rest)| rest.trim()).or(text::list_item(title)).unwrap_or(title)
}

fn labelled_role(line: &str) -> Option<Role> {
    let (label, _) = inline::label(line)?;
    let roles = [
        (CREATES, Role::Create),
        (MODIFIES, Role::Modify),
        (DELETES, Role::Delete),
        ("test|tests|测试", Role::Test),
    ];
    roles.into_iter().find(|(words, _)| inline::is_one_of(&label, words)).map(|(_, role)| role)
}

/// Goes by the word just before the path: "create `a.rs`" says that the file is new, and "create a
/// test in `a.rs`" does not.
fn role_in_sentence(line: &str, path: &str) -> Role {
    let before = phrase::normalize(line.split(path).next().unwrap_or_default());
    let ends_in = |words: &str| phrase::matches(&format!("{words} $"), &before);
    let is_moved_there =
        phrase::matches(&format!("move|rename * {} to $", EXTENSIONS.replace(' ', "|")), &before);
    if ends_in(CREATES) || ends_in("add|添加") || is_moved_there {
        Role::Create
    } else if ends_in(DELETES) || ends_in("move|rename") {
        Role::Delete
    } else if ends_in(MODIFIES) {
        Role::Modify
    } else {
        Role::Mention
    }
}

/// Returns the paths in `line`, without line numbers. In a list of files, a span of code is a path
/// whatever its extension.
fn paths(line: &str, is_listed: bool) -> impl Iterator<Item = &str> {
    let is_part = |mark: char| mark.is_ascii_alphanumeric() || "/._-:@[]+~".contains(mark);
    let pieces = line.split('`').enumerate().flat_map(move |(index, piece)| {
        let is_span = index % 2 == 1 && !piece.contains(' ');
        let words = piece.split(move |mark: char| !is_span && !is_part(mark));
        words.map(move |word| (word, is_span && is_listed && index == 1))
    });
    pieces
        .filter(|(word, _)| !word.contains("://") && !word.contains(['*', '<', '{', '$', '(']))
        .filter_map(|(word, is_surely_path)| {
            let path =
                word.split([':', '#']).next()?.trim_end_matches('.').trim_start_matches("./");
            let has_ending = path.rsplit_once('.').is_some_and(|(stem, ending)| {
                !stem.is_empty() && EXTENSIONS.split(' ').any(|known| known == ending)
            });
            let is_path = !path.is_empty() && (has_ending || is_surely_path);
            let leaves_project = path.starts_with('~') || path.split('/').any(|part| part == "..");
            (is_path && !leaves_project).then_some(path)
        })
}

fn commit_subject(line: &str) -> Option<String> {
    let (_, rest) = line.split_once("git commit")?.1.split_once("m ")?;
    let quote = rest.chars().next().filter(|quote| "\"'".contains(*quote))?;
    Some(rest[1..].split(quote).next()?.to_owned())
        .filter(|subject| !subject.starts_with('$') && !subject.is_empty())
}

fn is_hash(word: &str) -> bool {
    (7..=40).contains(&word.len()) && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn is_name(word: &str) -> bool {
    word.len() >= 4
        && !word.starts_with("__")
        && word.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_')
}

/// Returns the name in `Engine.restore()`, `SnapshotStore` or `load_all`. A plain word could be
/// anything, and gives `None`.
fn name_in_span(span: &str) -> Option<String> {
    let name = span.split('(').next()?.rsplit(['.', ':']).next()?;
    let looks_like_code =
        span.contains('(') || name.contains('_') || name.chars().skip(1).any(char::is_uppercase);
    (is_name(name) && looks_like_code && !span.contains('/')).then(|| name.to_owned())
}

fn defined_name(line: &str) -> Option<String> {
    let mut words = line
        .split_whitespace()
        .skip_while(|word| ["pub", "async", "export", "default", "public"].contains(word));
    words.next().filter(|word| DEFINES.contains(word))?;
    Some(words.next()?.split(['(', '<', ':', '{', ';']).next()?.to_owned())
        .filter(|name| is_name(name))
}
