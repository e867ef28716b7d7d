//! A memory's Markdown file: writing a new one, reading any, and changing only the lines that are meant.

use super::{Kind, Memory, Status, similar};
use crate::redact::redact;
use crate::text::markdown::Section;
use crate::text::{markdown, phrase, time};
use crate::{Timestamp, text};

const TITLE_UNITS: usize = 80;
const DETAILS_UNITS: usize = 8_000;
const BLANK: &str = "Not recorded.";
const ALL_PROJECTS: &str = "All projects";
pub const UPDATED: &str = "Last Updated";
/// The first is where the content goes.
const SECTIONS: [&[&str]; 6] = [
    &["What we decided", "Why", "Alternatives considered", "Impact"],
    &["Issue", "Impact", "Workarounds tried", "Status"],
    &["Context"],
    &["Preference"],
    &["When to use", "Steps", "Expected outcome", "Troubleshooting"],
    &["Note"],
];

pub fn render(memory: &Memory, related: &[&Memory]) -> String {
    let anchor =
        memory.anchor.iter().map(|commit| format!(" (after commit {commit})")).collect::<String>();
    let fields = [
        ("Date", Some(time::iso(memory.at) + &anchor)),
        ("Project", Some(memory.project.as_deref().unwrap_or(ALL_PROJECTS).to_owned())),
        ("Repository", memory.repository.clone()),
        ("Tags", Some(memory.tags.join(", "))),
        ("Status", (memory.kind != Kind::Blocker).then(|| label(memory.status))),
        ("Session", memory.session.clone()),
    ];
    let mut text = format!("{}\n\n", heading(memory.kind, &memory.content));
    text.extend(fields.iter().filter_map(|(name, value)| {
        Some(format!("**{name}**: {}\n", text::one_line(value.as_ref()?)))
    }));
    let own = SECTIONS[memory.kind as usize];
    let why = (!memory.why.is_empty() && !own.contains(&"Why")).then_some(&"Why");
    for (place, title) in own.iter().chain(why).enumerate() {
        let body = match *title {
            _ if place == 0 => escape(&memory.content),
            "Why" => escape(&memory.why),
            "Status" => label(memory.status),
            "Steps" => numbered_steps(&memory.content),
            _ => String::new(),
        };
        text +=
            &format!("\n## {title}\n{}\n", if body.is_empty() { BLANK } else { body.trim_end() });
    }
    if !related.is_empty() {
        // Ids alone, so that forgetting one leaves none of its words behind.
        text += "\n## Related Memories\n";
        text.extend(related.iter().map(|other| format!("- {} {}\n", other.kind.name(), other.id)));
    }
    text + &format!("\n## {UPDATED}\n{}\n", time::iso(memory.at))
}

/// What the file does not say is taken from `known`: its entry in the index, or else its name, folder and time.
pub fn read(text: &str, known: Memory) -> Memory {
    let text = redact(text).replace("\r\n", "\n").replace('\r', "\n");
    let sections = markdown::sections(&text);
    let top = sections.iter().find(|section| section.level == 1);
    let head = || {
        sections.iter().take_while(|section| section.level < 2).flat_map(|section| &section.lines)
    };
    let field = |names: &str| {
        head()
            .filter_map(|line| field_of(line))
            .find(|(name, _)| is_named(name, names))
            .map(|(_, value)| value)
    };
    let find = |names: &str| {
        sections.iter().find(|section| section.level > 1 && is_named(section.title, names))
    };
    let body = |names: &str| find(names).map(words_of).unwrap_or_default();

    let titled = top.map_or("", |top| top.title);
    let (kind, title) = titled
        .split_once([':', '：'])
        .and_then(|(kind, title)| Some((Kind::read(kind)?, title.trim())))
        .unwrap_or((known.kind, titled));
    let main = find(&main_names(kind)).map(words_of).filter(|words| !words.is_empty());
    let loose = || {
        Some(
            head()
                .filter(|line| field_of(line).is_none())
                .copied()
                .collect::<Vec<_>>()
                .join("\n")
                .trim()
                .to_owned(),
        )
        .filter(|words| !words.is_empty())
    };
    let content = main
        .or_else(loose)
        .or(Some(title.to_owned()).filter(|title| !title.is_empty()))
        .unwrap_or(known.content);
    let is_detail = |section: &&Section<'_>| {
        section.level > 1 && !is_named(section.title, "related_memories|last_updated|status")
    };
    let details: Vec<String> = sections
        .iter()
        .filter(is_detail)
        .map(words_of)
        .filter(|words| !content.contains(words.as_str()))
        .collect();
    let first_indexed = Some(known.first_indexed.clone())
        .filter(|words| !words.is_empty() && !text::Wording::new(&text).quotes(words))
        .unwrap_or_default();
    let details = [details, vec![first_indexed.clone()]].concat();
    let (date, remark) = field("date|created|日期")
        .map_or(("", ""), |date| date.split_once(" (").unwrap_or((date, "")));
    let status = find("status|状态").map(words_of).or(field("status|状态").map(str::to_owned));
    Memory {
        kind,
        status: status.and_then(|status| Status::read(&status)).unwrap_or(known.status),
        title: if text::Wording::new(&content).quotes(title)
            || text::one_line(&content).starts_with(title.trim_end_matches('…'))
        {
            String::new()
        } else {
            title.to_owned()
        },
        why: body("why|rationale|原因"),
        details: text::head(details.join("\n").trim(), DETAILS_UNITS).to_owned(),
        at: time::read(date).or_else(|| time::read(&format!("{date} 12:00"))).unwrap_or(known.at),
        tags: field("tags|标签").map_or(known.tags, tags_of),
        project: field("project|项目").map_or(known.project, project_of),
        repository: field("repository").map(str::to_lowercase),
        session: field("session").map(str::to_owned).or(known.session),
        anchor: remark
            .strip_prefix("after commit ")
            .and_then(|commit| commit.strip_suffix(')'))
            .map(str::to_owned),
        resolution: body("resolution|解决方案"),
        gist: similar::gist(&content),
        content,
        first_indexed,
        ..known
    }
}

pub fn numbered_steps(content: &str) -> String {
    (1..)
        .zip(super::classify::steps(content))
        .map(|(number, step)| format!("{number}. {step}"))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn project_of(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase();
    (!["", "all", "all projects", "global", "null", "none", "所有项目"].contains(&name.as_str()))
        .then_some(name)
}

pub fn tags_of(list: &str) -> Vec<String> {
    let tags = list
        .split([',', '，', '、', ';'])
        .map(|tag| tag.trim_matches([' ', '`', '#', '[', ']', '"']).to_lowercase());
    tags.filter(|tag| !tag.is_empty()).collect()
}

/// A file being changed. It keeps its line ends, and every line that is not touched.
pub struct Edit {
    lines: Vec<String>,
    newline: &'static str,
}

impl Edit {
    pub fn of(text: &str) -> Self {
        Self {
            lines: text.lines().map(str::to_owned).collect(),
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
        }
    }

    pub fn finish(mut self, now: Timestamp) -> String {
        self.set_section(UPDATED, &time::iso(now));
        self.lines.join(self.newline) + self.newline
    }

    pub fn set_content(&mut self, kind: Kind, content: &str) {
        match self
            .lines
            .iter_mut()
            .find(|line| line.trim_start_matches('\u{feff}').starts_with("# "))
        {
            Some(line) => *line = heading(kind, content),
            None => self.lines.insert(0, heading(kind, content)),
        }
        let title = self
            .place_of(&main_names(kind))
            .map(|(start, _)| self.lines[start].trim_start_matches(['#', ' ']).to_owned());
        self.set_section(title.as_deref().unwrap_or(SECTIONS[kind as usize][0]), content);
    }

    pub fn set_status(&mut self, kind: Kind, status: Status) {
        if kind == Kind::Blocker || self.place_of("status|状态").is_some() {
            self.set_section("Status", &label(status));
        } else {
            self.set_field("Status", &label(status));
        }
    }

    pub fn set_field(&mut self, name: &str, value: &str) {
        let head =
            self.lines.iter().position(|line| line.starts_with("##")).unwrap_or(self.lines.len());
        let place = |wanted: &dyn Fn(&str) -> bool| {
            self.lines[..head]
                .iter()
                .rposition(|line| field_of(line).is_some_and(|(found, _)| wanted(found)))
        };
        let line = format!("**{name}**: {}", text::one_line(value));
        match (
            place(&|found| phrase::normalize(found) == phrase::normalize(name)),
            place(&|_| true),
        ) {
            (Some(same), _) => self.lines[same] = line,
            (None, last) => self.lines.insert(last.map_or(head, |last| last + 1), line),
        }
    }

    pub fn set_section(&mut self, title: &str, body: &str) {
        let body: Vec<String> =
            escape(if body.is_empty() { BLANK } else { body }).lines().map(str::to_owned).collect();
        let names = |title: &str| phrase::normalize(title).replace(' ', "_");
        match (self.place_of(&names(title)), self.place_of(&names(UPDATED))) {
            (Some((start, end)), _) => _ = self.lines.splice(start + 1..end, body),
            (None, Some((last, _))) => {
                _ = self.lines.splice(
                    last..last,
                    [vec![format!("## {title}")], body, vec![String::new()]].concat(),
                )
            }
            (None, None) => {
                self.lines.extend([vec![String::new(), format!("## {title}")], body].concat())
            }
        }
    }

    /// The line of a section's heading, and the one after its last that is not blank.
    fn place_of(&self, names: &str) -> Option<(usize, usize)> {
        let text = self.lines.join("\n");
        let mut next = 0;
        markdown::sections(&text).iter().find_map(|section| {
            let start = next;
            next += section.lines.len() + usize::from(section.level > 0);
            let length =
                section.lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
            (section.level > 1 && is_named(section.title, names))
                .then_some((start, start + 1 + length))
        })
    }
}

fn heading(kind: Kind, content: &str) -> String {
    format!("# {}: {}", kind.name(), text::clip(content, TITLE_UNITS))
}

fn label(status: Status) -> String {
    status.name()[..1].to_uppercase() + &status.name()[1..]
}

/// The original skill's general form puts every type's content under `Decision`.
fn main_names(kind: Kind) -> String {
    format!("{}|decision|content", SECTIONS[kind as usize][0].to_lowercase().replace(' ', "_"))
}

fn is_named(title: &str, names: &str) -> bool {
    let title = phrase::normalize(title).replace(' ', "_");
    names.split('|').any(|name| name == title)
}

/// `**Name**: value` or `**Name:** value`, perhaps as a list item.
pub fn field_of(line: &str) -> Option<(&str, &str)> {
    let (name, value) = text::list_item(line).unwrap_or(line).split_once([':', '：'])?;
    (name.starts_with("**") || is_named(name, "date|project|tags|status"))
        .then(|| (name, value.trim_matches([' ', '*', '\t'])))
}

fn words_of(section: &Section<'_>) -> String {
    let lines: Vec<&str> = section
        .lines
        .iter()
        .map(|line| line.strip_prefix('\\').filter(|rest| needs_escape(rest)).unwrap_or(line))
        .collect();
    Some(lines.join("\n").trim().to_owned()).filter(|words| words != BLANK).unwrap_or_default()
}

/// The user's text must not open a section or a code block of the file's.
fn escape(text: &str) -> String {
    text.lines()
        .map(|line| if needs_escape(line) { format!("\\{line}") } else { line.to_owned() })
        .collect::<Vec<_>>()
        .join("\n")
}

fn needs_escape(line: &str) -> bool {
    ["#", "```", "~~~"]
        .iter()
        .any(|mark| line.trim_start_matches('\\').trim_start().starts_with(mark))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_content_comes_back_and_survives_an_edit(content in "a(\n\n?(## Status|```|\\\\#|\\*\\*Tags\\*\\*: x|修复😀|Resolved|- b)){0,6}", kind in 0..6_usize) {
            let memory = Memory { kind: Kind::ALL[kind], content, tags: vec!["ours".into()], ..Memory::default() };
            let mut edit = Edit::of(&render(&memory, &[]).replace('\n', "\r\n"));
            let fresh = read(&render(&memory, &[]), Memory::default());
            prop_assert_eq!((&fresh.content, &fresh.tags, fresh.status, fresh.title.as_str()), (&memory.content, &memory.tags, Status::Active, ""));
            edit.set_status(memory.kind, Status::Archived);
            prop_assert_eq!(read(&edit.finish(9), Memory::default()), Memory { status: Status::Archived, ..fresh });
        }
    }
}
