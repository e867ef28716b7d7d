//! Reading a handoff document, whichever tool wrote it, and the Node plugin's log.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::internal::host::claude::tool::ToolCall;
use crate::internal::session::journal;
use crate::internal::session::record::Record;
use crate::internal::session::record::written::Subject;
use crate::redact::{is_secret_file, redact};
use crate::text::markdown::Section;
use crate::text::{markdown, phrase, time};
use crate::{Timestamp, store, text};

const LARGEST_DOCUMENT: u64 = 4 << 20;
/// What a document says of itself, it says at the top.
const HEAD_LINES: usize = 40;

pub struct Document {
    pub path: PathBuf,
    /// Redacted.
    pub text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let real = path.canonicalize().with_context(|| {
            format!("cannot find {shown}; `handoff resume` alone lists the choices")
        })?;
        let is_text = real.extension().is_some_and(|ending| {
            ["md", "markdown", "txt"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        });
        ensure!(
            real.is_file() && is_text && !is_secret_file(&real.to_string_lossy()),
            "{shown} is not a handoff document; give a .md file"
        );
        ensure!(
            store::size(path) <= LARGEST_DOCUMENT,
            "{shown} is larger than {} MB; give a shorter document",
            LARGEST_DOCUMENT >> 20
        );
        let text = String::from_utf8(store::read(path)?.unwrap_or_default())
            .ok()
            .filter(|text| !text.contains('\0'));
        let text = text.with_context(|| format!("{shown} is not UTF-8 text; save it as that"))?;
        let text =
            redact(text.trim_start_matches('\u{feff}')).replace("\r\n", "\n").replace('\r', "\n");
        ensure!(!text.trim().is_empty(), "{shown} is empty; give another document");
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        markdown::sections(&self.text)
    }

    pub fn title(&self) -> String {
        let heading = self
            .sections()
            .iter()
            .find(|section| section.level > 0)
            .map(|section| section.title)
            .unwrap_or_default();
        let named = heading
            .split_once([':', '：'])
            .filter(|(label, _)| phrase::matches("handoff|交接", &phrase::normalize(label)));
        text::clip(named.map_or(heading, |(_, name)| name), 80)
    }

    /// A clone gives every file the same time, so that is the last resort.
    pub fn written_at(&self) -> Option<Timestamp> {
        let stated = self
            .field("created|created_at|date|time|timestamp|创建时间|日期|时间")
            .and_then(time::read);
        let named = self.path.file_name().and_then(|name| time::read(&name.to_string_lossy()));
        stated.or(named).or_else(|| store::modified(&self.path))
    }

    pub fn project(&self) -> Option<&str> {
        self.field("project|project_path|项目路径|项目").filter(|path| path.contains(['/', '\\']))
    }

    pub fn branch(&self) -> Option<&str> {
        let stated = self
            .field("branch|git_branch|git_分支|git分支|分支")
            .and_then(|value| value.split(['`', ' ']).next());
        stated.or_else(|| Some(self.branch_at_commit()?.0))
    }

    /// Where none is stated, the first of the recent commits is the one that it was written at.
    pub fn commit(&self) -> Option<String> {
        let is_list = |section: &Section<'_>| {
            phrase::matches("commits|近期提交|最近提交", &phrase::normalize(section.title))
        };
        let listed = || {
            hash_in(self.sections().into_iter().find(is_list)?.items().first()?).map(str::to_owned)
        };
        let stated = self
            .field("commit|git_commit|head|git_提交")
            .and_then(hash_in)
            .or_else(|| Some(self.branch_at_commit()?.1));
        stated.map(str::to_owned).or_else(listed)
    }

    /// From the last list of next steps, since notes that were added later know better.
    pub fn next_step(&self) -> Option<String> {
        let is_done = |item: &String| {
            ["[todo", "[x]", "~~", "✅"].iter().any(|mark| item.to_lowercase().starts_with(mark))
        };
        let outlined = with_plain_outline(&self.text);
        let sections = markdown::sections(&outlined);
        let starts =
            (0..sections.len()).rev().filter(|place| is_next_heading(sections[*place].title));
        let with_subsections = |start: usize| {
            let level = sections[start].level;
            std::iter::once(&sections[start])
                .chain(sections[start + 1..].iter().take_while(move |inner| inner.level > level))
        };
        let step = starts
            .flat_map(with_subsections)
            .flat_map(Section::items)
            .find(|item| !is_done(item) && !text::says_nothing(item));
        step.map(|step| text::clip(step.trim_start_matches("[ ]"), 600))
    }

    /// The value of a line such as `- **Branch**: main` or `| Branch | main |`.
    fn field(&self, labels: &str) -> Option<&str> {
        let pattern = format!("^{labels} $");
        self.text.lines().take(HEAD_LINES).find_map(|line| {
            let (label, value) = line.trim_start_matches('|').split_once([':', '：', '|'])?;
            phrase::matches(&pattern, &phrase::normalize(label))
                .then(|| value.trim_matches([' ', '\t', '*', '`', '|', '"']))
        })
    }

    /// `feature/x @ 936d147`.
    fn branch_at_commit(&self) -> Option<(&str, &str)> {
        self.text.lines().take(HEAD_LINES).find_map(|line| {
            let (before, after) = line.split_once(" @ ")?;
            Some((before.rsplit(' ').next()?.trim_matches('`'), hash_in(after)?))
        })
    }
}

fn is_next_heading(title: &str) -> bool {
    Subject::of(title) == Some(Subject::Next)
        && !phrase::matches("^handoff|交接文档", &phrase::normalize(title))
}

/// With `#` before each heading that is underlined or a bare label, and each row of a table as a list item.
fn with_plain_outline(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let is_ruled =
        |line: &str, marks: &str| line.len() > 2 && line.chars().all(|mark| marks.contains(mark));
    let rewritten = lines.iter().enumerate().filter_map(|(place, line)| {
        let (below, is_item) =
            (lines.get(place + 1).copied().unwrap_or_default(), text::list_item(line).is_some());
        let is_label = line.ends_with([':', '：', '*'])
            && !is_item
            && text::units(line) < 40
            && is_next_heading(line);
        match line.strip_prefix('|') {
            _ if is_ruled(line, "=-|: ") => None,
            Some(_) if is_ruled(below, "-|: ") => None,
            Some(row) => Some(format!(
                "- {}",
                row.split('|')
                    .map(str::trim)
                    .filter(|cell| cell.contains(char::is_alphabetic))
                    .collect::<Vec<_>>()
                    .join(", ")
            )),
            None if line.starts_with('#') || line.is_empty() => Some((*line).to_owned()),
            None if is_ruled(below, "=-") && !is_item => Some(format!("## {line}")),
            None => Some(if is_label { format!("###### {line}") } else { (*line).to_owned() }),
        }
    });
    rewritten.collect::<Vec<_>>().join("\n")
}

fn hash_in(text: &str) -> Option<&str> {
    text::words(text).next().filter(|word| {
        (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// The record of a log whose session is not known. The Node plugin's has each input as cut JSON, and no redaction.
pub fn record_of_log(path: &Path) -> Result<Record> {
    let mut record = Record::default();
    for mut entry in journal::read_from(path, &mut 0)? {
        let input = &entry.call.input;
        let mended = input
            .strip_suffix("...[truncated]")
            .map_or_else(|| input.clone(), |cut| format!("{}\"}}", cut.trim_end_matches('\\')));
        match serde_json::from_str::<Value>(&mended).ok().filter(Value::is_object) {
            Some(input) => entry.call = ToolCall::begin("", &entry.call.tool, &input),
            None => entry.call.input = redact(&mended).into_owned(),
        }
        record.note_entry(&entry);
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
        ] {
            assert_eq!(
                super::Document { path: "".into(), text: text.to_owned() }.next_step().as_deref(),
                Some("Ship it"),
                "{text}"
            );
        }
    }
}
