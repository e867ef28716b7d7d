//! A memory's Markdown file has a title, a head of `**Name**: value` fields, and sections.
//!
//! This file holds the form and writes a new memory in it. `read` takes any file as people leave
//! it, `Edit` changes one in place, and `merge` joins two versions.

mod edit;
mod half_edit;
mod merge;
mod read;

pub use edit::Edit;
use handoff_base::project::is_folder_address;
use handoff_base::text;
use handoff_base::text::{inline, phrase, time};
pub use merge::merge;
pub use read::{project_of, read, section, tags_of};

use crate::{Kind, Memory, Status};

const TITLE_UNITS: usize = 80;
/// This is the body of a section that has nothing to say.
const BLANK: &str = "Not recorded.";
const ALL_PROJECTS: &str = "All projects";
/// This field says who saved a memory. A file without it is the user's.
pub const SAVED_BY: &str = "Saved by";
pub const MODEL: &str = "model";
pub const CHECKS: &str = "Checks";
const UPDATED: &str = "Last Updated";
const STATUS_NAMES: &str = "status|状态";
const TAGS_NAMES: &str = "tags|标签";

pub fn render(memory: &Memory, related: &[&Memory]) -> String {
    let mut text = format!("{}\n\n{}", title_line(memory.kind, &memory.content), head(memory));
    let mut add_section = |title: &str, body: &str| {
        let body = if body.is_empty() { BLANK } else { body.trim_end() };
        text += &format!("\n## {title}\n{body}\n");
    };
    add_section(content_title(memory.kind), &escape(&memory.content));
    let others = other_titles(memory.kind);
    for &title in others {
        let body = match title {
            "Why" => escape(&memory.why),
            "Status" => status_label(memory.status),
            "Steps" => numbered_steps(&memory.content),
            _ => String::new(),
        };
        add_section(title, &body);
    }
    if !memory.why.is_empty() && !others.contains(&"Why") {
        add_section("Why", &escape(&memory.why));
    }
    if !related.is_empty() {
        // Ids alone, so that forgetting one leaves none of its words behind.
        let item = |other: &&Memory| format!("- {} {}\n", other.kind.name(), other.id);
        add_section("Related Memories", &related.iter().map(item).collect::<String>());
    }
    add_section(UPDATED, &time::iso(memory.at));
    text
}

fn head(memory: &Memory) -> String {
    let mut date = time::iso(memory.at);
    if let Some(commit) = &memory.anchor {
        date += &format!(" (after commit {commit})");
    }
    let fields = [
        ("Date", Some(date)),
        ("Project", Some(memory.project.as_deref().unwrap_or(ALL_PROJECTS).to_owned())),
        ("Repository", memory.repository.clone().filter(|address| !is_folder_address(address))),
        ("Tags", Some(memory.tags.join(", "))),
        // A blocker has a section for its status.
        ("Status", (memory.kind != Kind::Blocker).then(|| status_label(memory.status))),
        ("Session", memory.session.clone()),
        (SAVED_BY, memory.is_by_model.then(|| MODEL.to_owned())),
    ];
    fields.into_iter().filter_map(|(name, value)| Some(field_line(name, &value?) + "\n")).collect()
}

pub fn numbered_steps(content: &str) -> String {
    let steps = (1..).zip(crate::classify::steps(content));
    steps.map(|(number, step)| format!("{number}. {step}")).collect::<Vec<_>>().join("\n")
}

/// Returns the title of the section that holds the content.
fn content_title(kind: Kind) -> &'static str {
    match kind {
        Kind::Decision => "What we decided",
        Kind::Blocker => "Issue",
        Kind::Context => "Context",
        Kind::Preference => "Preference",
        Kind::Procedure => "When to use",
        Kind::Note => "Note",
    }
}

/// Returns the titles of the sections that follow the content in a new file.
fn other_titles(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Decision => &["Why", "Alternatives considered", "Impact"],
        Kind::Blocker => &["Impact", "Workarounds tried", "Status"],
        Kind::Procedure => &["Steps", "Expected outcome", "Troubleshooting"],
        Kind::Context | Kind::Preference | Kind::Note => &[],
    }
}

/// The original skill's general form puts every kind's content under `Decision`.
fn content_names(kind: Kind) -> String {
    format!("{}|decision|content", phrase::normalize(content_title(kind)))
}

fn title_line(kind: Kind, content: &str) -> String {
    format!("# {}: {}", kind.name(), text::clip(content, TITLE_UNITS))
}

fn status_label(status: Status) -> String {
    let (initial, rest) = status.name().split_at(1);
    initial.to_uppercase() + rest
}

/// Returns whether `title` is one of `names`, which are divided by `|`, whatever its case and
/// markup.
fn is_named(title: &str, names: &str) -> bool {
    inline::is_one_of(&phrase::normalize(title), names)
}

struct Field<'a> {
    name: &'a str,
    value: &'a str,
}

fn field_line(name: &str, value: &str) -> String {
    format!("**{name}**: {}", text::one_line(value))
}

/// Reads `**Name**: value` or `**Name:** value`, which may be a list item.
fn field_of(line: &str) -> Option<Field<'_>> {
    let (name, value) = text::list_item(line).unwrap_or(line).split_once([':', '：'])?;
    let is_field = name.starts_with("**") || is_named(name, "date|project|tags|status");
    is_field.then(|| Field { name, value: value.trim_matches([' ', '*', '\t']) })
}

/// The user's text must not open a section or a code block of the file's.
fn escape(text: &str) -> String {
    let escaped =
        |line: &str| if needs_escape(line) { format!("\\{line}") } else { line.to_owned() };
    text.lines().map(escaped).collect::<Vec<_>>().join("\n")
}

fn unescape(line: &str) -> &str {
    line.strip_prefix('\\').filter(|rest| needs_escape(rest)).unwrap_or(line)
}

fn needs_escape(line: &str) -> bool {
    let line = line.trim_start_matches('\\').trim_start();
    ["#", "```", "~~~"].iter().any(|mark| line.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// A Markdown reader could take these lines for a part of the file's own form.
    const CONTENT: &str = "a(\n\n?(## Status|```|\\\\#|\\*\\*Tags\\*\\*: x|修复😀|Resolved|- b|---|===\
        |<!--|<script>|- ```md|> ```|\\[a\\]:)){0,6}";

    proptest! {
        #![proptest_config(Config { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_content_comes_back_and_survives_an_edit(content in CONTENT, kind in 0..Kind::ALL.len()) {
            let tags = vec!["ours".to_owned()];
            let memory = Memory { kind: Kind::ALL[kind], content, tags, ..Memory::default() };
            let text = render(&memory, &[]);
            let fresh = read(&text, Memory::default());
            prop_assert_eq!(&fresh.content, &memory.content);
            prop_assert_eq!(&fresh.tags, &memory.tags);
            prop_assert_eq!(fresh.status, Status::Active);
            prop_assert_eq!(&fresh.title, "");

            let mut edit = Edit::of(&text.replace('\n', "\r\n"));
            edit.set_status(memory.kind, Status::Archived);
            let edited = read(&edit.finish(9), Memory::default());
            prop_assert_eq!(edited, Memory { status: Status::Archived, ..fresh });
        }
    }
}
