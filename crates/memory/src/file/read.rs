//! Reads a memory from its file, whether we wrote it, another tool did, or a person changed it.

use handoff_base::redact::redact;
use handoff_base::text::markdown::Section;
use handoff_base::text::{markdown, time};
use handoff_base::{Timestamp, text};

use super::half_edit::{self, Words};
use super::{
    BLANK, Field, MODEL, STATUS_NAMES, TAGS_NAMES, content_names, field_of, is_named, unescape,
};
use crate::{Kind, Memory, Status, classify, similar};

const DETAILS_UNITS: usize = 8_000;
/// These sections are about the file, and say nothing of its subject.
const BOOKKEEPING_NAMES: &str = "related_memories|last_updated|status";

/// What the file does not say is taken from `fallback`: its entry in the index, or else its name,
/// folder and time.
pub fn read(text: &str, fallback: Memory) -> Memory {
    let text = redact(text).replace("\r\n", "\n").replace('\r', "\n");
    let file = ParsedFile::parse(&text);
    let (kind, title) =
        classify::split_label(file.title()).unwrap_or((fallback.kind, file.title()));
    let body = file.content(kind, title).unwrap_or_else(|| fallback.content.clone());
    let Words { title, content, outdated } = half_edit::settle(title, body, &fallback);

    // `first_indexed` is the text that the index held for this memory. It is added to the details
    // so that a search still finds it, unless the file already has that text.
    let mut first_indexed = fallback.first_indexed;
    if !first_indexed.is_empty() && text::WordIndex::new(&text).quotes(&first_indexed) {
        first_indexed.clear();
    }
    let mut details = file.details_beyond(&content);
    details.push(first_indexed.clone());

    let date = file.field("date|created|日期").unwrap_or_default();
    let (date, remark) = date.split_once(" (").unwrap_or((date, ""));
    let mut memory = Memory {
        kind,
        status: file.status().unwrap_or(fallback.status),
        title,
        outdated,
        why: file.section("why|rationale|原因").unwrap_or_default(),
        details: text::head(details.join("\n").trim(), DETAILS_UNITS).to_owned(),
        at: time_of(date).unwrap_or(fallback.at),
        tags: file.field(TAGS_NAMES).map_or(fallback.tags, tags_of),
        project: file.field("project|项目").map_or(fallback.project, project_of),
        repository: file.field("repository").map(str::to_lowercase),
        session: file.field("session").map(str::to_owned).or(fallback.session),
        anchor: commit_in(remark),
        resolution: file.section("resolution|解决方案").unwrap_or_default(),
        gist: similar::gist(&content),
        content,
        first_indexed,
        ..fallback
    };
    // Only the user can keep a memory as a rule. A kept rule therefore counts as the user's, even
    // if a model first saved it.
    memory.is_by_model =
        file.field("saved_by").is_some_and(|who| is_named(who, MODEL)) && !memory.is_kept_rule();
    memory
}

/// Returns the body of the section that has one of `names`, as it is written.
pub fn section(text: &str, names: &str) -> Option<String> {
    ParsedFile::parse(&text.replace("\r\n", "\n")).section(names)
}

/// `None` stands for all projects.
pub fn project_of(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase();
    let all = ["", "all", "all projects", "global", "null", "none", "所有项目"];
    (!all.contains(&name.as_str())).then_some(name)
}

pub fn tags_of(list: &str) -> Vec<String> {
    list.split([',', '，', '、', ';'])
        .map(|tag| tag.trim_matches([' ', '`', '#', '[', ']', '"']).to_lowercase())
        .filter(|tag| !tag.is_empty())
        .collect()
}

struct ParsedFile<'a> {
    sections: Vec<Section<'a>>,
    /// These are the fields of the head, which is all that stands before the first `##`.
    fields: Vec<Field<'a>>,
    /// These are the other lines of the head.
    loose_lines: Vec<&'a str>,
}

impl<'a> ParsedFile<'a> {
    fn parse(text: &'a str) -> Self {
        let sections = markdown::sections(text);
        let mut fields = Vec::new();
        let mut loose_lines = Vec::new();
        let head = sections.iter().take_while(|section| section.level < 2);
        for &line in head.flat_map(|section| &section.lines) {
            match field_of(line) {
                Some(field) => fields.push(field),
                None => loose_lines.push(line),
            }
        }
        Self { sections, fields, loose_lines }
    }

    fn title(&self) -> &'a str {
        self.sections.iter().find(|section| section.level == 1).map_or("", |top| top.title)
    }

    /// A file that was written by hand may have no section for its content, or nothing but a title.
    fn content(&self, kind: Kind, title: &str) -> Option<String> {
        let in_section = self.section(&content_names(kind)).unwrap_or_default();
        let in_head = self.loose_lines.join("\n").trim().to_owned();
        [in_section, in_head, title.to_owned()].into_iter().find(|words| !words.is_empty())
    }

    fn details_beyond(&self, content: &str) -> Vec<String> {
        self.sections
            .iter()
            .filter(|section| section.level > 1 && !is_named(section.title, BOOKKEEPING_NAMES))
            .map(|section| (is_named(section.title, "checks"), body_of(section)))
            .filter(|(is_checks, words)| !(*is_checks && words.starts_with('{')))
            .map(|(_, words)| words)
            .filter(|words| !content.contains(words.as_str()))
            .collect()
    }

    fn status(&self) -> Option<Status> {
        match self.section(STATUS_NAMES) {
            Some(words) => Status::read(&words),
            None => Status::read(self.field(STATUS_NAMES)?),
        }
    }

    fn field(&self, names: &str) -> Option<&'a str> {
        self.fields.iter().find(|field| is_named(field.name, names)).map(|field| field.value)
    }

    fn section(&self, names: &str) -> Option<String> {
        let mut sections = self.sections.iter().filter(|section| section.level > 1);
        sections.find(|section| is_named(section.title, names)).map(body_of)
    }
}

fn body_of(section: &Section<'_>) -> String {
    let lines: Vec<&str> = section.lines.iter().map(|line| unescape(line)).collect();
    match lines.join("\n").trim() {
        BLANK => String::new(),
        words => words.to_owned(),
    }
}

/// Returns whether `title` says nothing that `content` does not.
pub(super) fn repeats(title: &str, content: &str) -> bool {
    text::one_line(content).starts_with(title.trim_end_matches('…'))
        || text::WordIndex::new(content).quotes(title)
}

/// A day without a time is taken as its noon.
fn time_of(date: &str) -> Option<Timestamp> {
    time::read(date).or_else(|| time::read(&format!("{date} 12:00")))
}

fn commit_in(remark: &str) -> Option<String> {
    Some(remark.strip_prefix("after commit ")?.strip_suffix(')')?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_content_is_the_section_or_else_the_head_or_else_the_title() {
        for (text, expected) in [
            ("# NOTE: title\nloose\n## Note\nsection", "section"),
            ("# NOTE: title\n**Tags**: a\nloose\n## Note\nNot recorded.", "loose"),
            ("# NOTE: title\n**Tags**: a", "title"),
            ("", "indexed"),
        ] {
            let fallback = Memory { content: "indexed".into(), ..Memory::default() };
            assert_eq!(read(text, fallback).content, expected, "{text}");
        }
    }

    #[test]
    fn fields_are_read_in_any_markup() {
        let text = "# BLOCKER: No VPN\r\n- **Date:** 2026-01-02T03:04:05Z (after commit abc1234)\r\n\
            Tags: `Net`, #vpn\r\n**项目**：Kiln\r\n## 状态\r\nResolved";
        let memory = read(text, Memory::default());
        assert_eq!(memory.kind, Kind::Blocker);
        assert_eq!(memory.anchor.as_deref(), Some("abc1234"));
        assert_eq!(memory.tags, ["net", "vpn"]);
        assert_eq!(memory.project.as_deref(), Some("kiln"));
        assert_eq!(memory.status, Status::Resolved);
    }
}
