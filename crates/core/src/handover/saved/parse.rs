//! Parses a handoff document, whichever tool wrote it, and the Node plugin's log.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use handoff_agents::claude::{ClaudeCode, tool};
use handoff_base::redact::{is_secret_file, redact};
use handoff_base::text::markdown::Section;
use handoff_base::text::sheet::Sheet;
use handoff_base::text::{markdown, phrase, time};
use handoff_base::{Timestamp, store, text, tr_error};
use handoff_session::journal;
use handoff_session::record::Record;
use handoff_session::record::written::Subject;
use serde_json::Value;

const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
/// What a document says of itself, it says at the top.
const HEAD_LINES: usize = 40;
const MAX_TITLE_UNITS: usize = 80;
const MAX_STEP_UNITS: usize = 600;
const MAX_LABEL_UNITS: usize = 40;

pub struct Document {
    pub path: PathBuf,
    /// The text is redacted.
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let real = dunce::canonicalize(path).with_context(|| {
            tr_error!(
                "cannot find {shown}; `handoff resume` alone lists the choices",
                "找不到 {shown}；不带参数运行 `handoff resume` 可列出可选项"
            )
        })?;
        ensure!(
            real.is_file() && is_document(&real) && !is_secret_file(&real.to_string_lossy()),
            tr_error!(
                "{shown} is not a handoff document; give a .md file, or an agent's transcript or export, unpacked",
                "{shown} 不是交接文档；请指定 .md 文件，或智能体的对话记录或导出文件（需先解压）"
            )
        );
        ensure!(
            store::size(path) <= MAX_DOCUMENT_BYTES,
            tr_error!(
                "{shown} is larger than {} MB; give a shorter document",
                "{shown} 超过了 {} MB；请换一份短一些的文档",
                MAX_DOCUMENT_BYTES >> 20
            )
        );
        let text = store::read_text(path)?.unwrap_or_default();
        let text = redact(&text).replace("\r\n", "\n").replace('\r', "\n");
        ensure!(
            !text.trim().is_empty(),
            tr_error!("{shown} is empty; give another document", "{shown} 是空的；请换一份文档")
        );
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        markdown::sections(&self.text)
    }

    pub fn title(&self) -> String {
        let first = self.sections().into_iter().find(|section| section.level > 0);
        let heading = first.map_or("", |section| section.title);
        let named = heading
            .split_once([':', '：'])
            .filter(|(label, _)| phrase::matches("handoff|交接", &phrase::normalize(label)));
        text::clip(named.map_or(heading, |(_, name)| name), MAX_TITLE_UNITS)
    }

    /// A clone gives every file the same time, so that is the last resort.
    pub fn written_at(&self) -> Option<Timestamp> {
        let stated = self.field("created|created_at|date|time|timestamp|创建时间|日期|时间");
        let named = self.path.file_name().and_then(|name| time::read(&name.to_string_lossy()));
        stated.and_then(time::read).or(named).or_else(|| store::modified(&self.path))
    }

    pub fn project(&self) -> Option<&str> {
        self.field("project|project_path|项目路径|项目").filter(|path| path.contains(['/', '\\']))
    }

    pub fn branch(&self) -> Option<&str> {
        let stated = self.field("branch|git_branch|git_分支|git分支|分支");
        let stated = stated.and_then(|value| value.split(['`', ' ']).next());
        stated.or_else(|| self.branch_at_commit().map(|(branch, _)| branch))
    }

    /// Where none is stated, the first of the recent commits is the one that it was written at.
    pub fn commit(&self) -> Option<String> {
        let stated = self.field("commit|git_commit|head|git_提交").and_then(hash_in);
        let beside_branch = || self.branch_at_commit().map(|(_, commit)| commit);
        stated.or_else(beside_branch).map(str::to_owned).or_else(|| self.first_listed_commit())
    }

    fn first_listed_commit(&self) -> Option<String> {
        let list = self.sections().into_iter().find(|section| {
            phrase::matches("commits|近期提交|最近提交", &phrase::normalize(section.title))
        })?;
        hash_in(list.items().first()?).map(str::to_owned)
    }

    /// Takes the step from the last list of next steps, since later notes know better.
    pub fn next_step(&self) -> Option<String> {
        let outlined = with_plain_outline(&self.text);
        let sections = markdown::sections(&outlined);
        for (index, section) in sections.iter().enumerate().rev() {
            if !is_next_heading(section.title) {
                continue;
            }
            let subsections =
                sections[index + 1..].iter().take_while(|inner| inner.level > section.level);
            let mut items = std::iter::once(section).chain(subsections).flat_map(Section::items);
            if let Some(step) = items.find(|item| is_open_step(item)) {
                return Some(text::clip(step.trim_start_matches("[ ]"), MAX_STEP_UNITS));
            }
        }
        None
    }

    /// Returns the value of a line such as `- **Branch**: main` or `| Branch | main |`.
    fn field(&self, labels: &str) -> Option<&str> {
        let pattern = format!("^{labels} $");
        self.text.lines().take(HEAD_LINES).find_map(|line| {
            let (label, value) = line.trim_start_matches('|').split_once([':', '：', '|'])?;
            phrase::matches(&pattern, &phrase::normalize(label))
                .then(|| value.trim_matches([' ', '\t', '*', '`', '|', '"']))
        })
    }

    /// Parses a line such as `feature/x @ 936d147`.
    fn branch_at_commit(&self) -> Option<(&str, &str)> {
        self.text.lines().take(HEAD_LINES).find_map(|line| {
            let (before, after) = line.split_once(" @ ")?;
            Some((before.rsplit(' ').next()?.trim_matches('`'), hash_in(after)?))
        })
    }
}

pub fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ["md", "markdown", "txt"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    })
}

/// An item with `[todo` is a template's placeholder that was never filled in.
fn is_open_step(item: &str) -> bool {
    let lowercase = item.to_lowercase();
    let is_closed = ["[todo", "[x]", "~~", "✅"].iter().any(|mark| lowercase.starts_with(mark));
    !is_closed && !text::says_nothing(item)
}

fn is_next_heading(title: &str) -> bool {
    Subject::of(title) == Some(Subject::Next)
        && !phrase::matches("^handoff|交接文档", &phrase::normalize(title))
}

/// Puts `#` before each heading that is underlined or a bare label, and turns each row of a table
/// into a list item.
fn with_plain_outline(text: &str) -> String {
    let sheet = Sheet::new(text);
    // `None` leaves a line out.
    let mut lines: Vec<Option<String>> = sheet.lines().map(|line| Some(line.to_owned())).collect();
    for (index, line) in sheet.prose() {
        let line = line.trim_end();
        if is_separator(line) {
            lines[index] = None;
        } else if line.starts_with('|') {
            lines[index] = Some(row_as_item(line));
        } else if is_next_label(line) {
            lines[index] = Some(format!("###### {line}"));
        }
    }
    for table in sheet.tables() {
        lines[table.header] = None;
        for row in table.rows {
            lines[row] = Some(row_as_item(sheet.line(row)));
        }
    }
    for heading in sheet.outline().headings.iter().filter(|heading| heading.is_underlined) {
        lines[heading.line] = Some(format!("## {}", sheet.line(heading.line)));
        lines[heading.line + 1] = None;
    }
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// Recognizes `---`, `===`, and the line below a table's header.
fn is_separator(line: &str) -> bool {
    line.len() > 2 && line.chars().all(|mark| "=-|: ".contains(mark))
}

/// Recognizes a line such as `**Next steps:**`.
fn is_next_label(line: &str) -> bool {
    let is_plain = !line.starts_with('#') && text::list_item(line).is_none();
    let looks_like_label = line.ends_with([':', '：', '*']) && text::units(line) < MAX_LABEL_UNITS;
    is_plain && looks_like_label && is_next_heading(line)
}

/// Cells without a word, such as the row's number, are left out.
fn row_as_item(row: &str) -> String {
    let cells = row.split('|').map(str::trim).filter(|cell| cell.contains(char::is_alphabetic));
    format!("- {}", cells.collect::<Vec<_>>().join(", "))
}

fn hash_in(text: &str) -> Option<&str> {
    text::words(text).next().filter(|word| {
        (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// Returns the record of a log whose session is not known. The Node plugin's log has each input as
/// truncated JSON, and is not redacted.
pub fn record_of_log(path: &Path) -> Result<Record> {
    let mut record = Record::default();
    for mut entry in journal::read_from(path, &mut 0)? {
        let input = &entry.call.input;
        let repaired = input
            .strip_suffix("...[truncated]")
            .map_or_else(|| input.clone(), |cut| format!("{}\"}}", cut.trim_end_matches('\\')));
        match serde_json::from_str::<Value>(&repaired).ok().filter(Value::is_object) {
            Some(input) => entry.call = tool::begin("", &entry.call.tool, &input),
            None => entry.call.input = redact(&repaired).into_owned(),
        }
        record.note_entry(&entry, &ClaudeCode);
    }
    Ok(record)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_next_step_in_any_outline() {
        for text in [
            "## Next steps\n- Ship it\n## Next.js notes\n- App router",
            "# Next steps\n- ~~Old~~ done\n- [ ] Ship it",
            "## Next steps\n### Backend\n- Ship it",
            "- Earlier\n\n**Next steps:**\n1. Ship it",
            "Next steps:\nShip it",
            "Next steps\n----------\n* Ship it",
            "## 下一步\n| # | Step |\n|---|---|\n| 1 | Ship it |",
            "## Next steps\nNo. | Step\n---|---\n1 | Ship it",
            "## Next steps\n- Ship it\n\n```\nNext steps:\n- Sample\n```",
        ] {
            assert_eq!(
                super::Document { path: "".into(), text: text.to_owned() }.next_step().as_deref(),
                Some("Ship it"),
                "{text}"
            );
        }
    }
}
