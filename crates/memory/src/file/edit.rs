//! `Edit` changes the title, a field or a section of a memory's file, and no other line.

use std::ops::Range;

use handoff_base::Timestamp;
use handoff_base::text::sheet::Sheet;
use handoff_base::text::{phrase, time};

use super::{
    BLANK, STATUS_NAMES, TAGS_NAMES, UPDATED, content_names, content_title, escape, field_line,
    field_of, is_named, status_label, title_line,
};
use crate::{Kind, Status};

pub struct Edit {
    sheet: Sheet,
}

impl Edit {
    pub fn of(text: &str) -> Self {
        // `read` takes a lone carriage return for a line end, and a sheet does not.
        let has_only_carriage_returns = !text.contains('\n');
        if has_only_carriage_returns {
            return Self { sheet: Sheet::new(&text.replace('\r', "\n")) };
        }
        Self { sheet: Sheet::new(text) }
    }

    /// Returns the new text, with `now` as the time of its last update.
    pub fn finish(mut self, now: Timestamp) -> String {
        self.set_section(UPDATED, &time::iso(now));
        self.sheet.text()
    }

    pub fn set_content(&mut self, kind: Kind, content: &str) {
        let top = self.sheet.headings().into_iter().find(|heading| heading.level == 1);
        let replaced = top.map_or(0..0, |top| top.line..top.line + 1);
        self.sheet.replace_lines(replaced, &title_line(kind, content));
        self.set_section_among(&content_names(kind), content_title(kind), content);
    }

    pub fn set_status(&mut self, kind: Kind, status: Status) {
        if kind == Kind::Blocker || self.body_of(STATUS_NAMES).is_some() {
            self.set_section("Status", &status_label(status));
        } else {
            self.set_field("Status", &status_label(status));
        }
    }

    /// A new field goes after the last one.
    pub fn set_field(&mut self, name: &str, value: &str) {
        let names = names_for(name);
        let head_end = head_end(&self.sheet);
        let mut replaced = head_end..head_end;
        for (index, line) in self.sheet.lines().enumerate().take(head_end) {
            let Some(field) = field_of(line) else { continue };
            if is_named(field.name, &names) {
                replaced = index..index + 1;
                break;
            }
            replaced = index + 1..index + 1;
        }
        self.sheet.replace_lines(replaced, &field_line(name, value));
    }

    /// A new section goes before the time of the last update.
    pub fn set_section(&mut self, title: &str, body: &str) {
        self.set_section_among(&names_for(title), title, body);
    }

    /// Sets the section that has one of `names`, or adds one under `title`.
    fn set_section_among(&mut self, names: &str, title: &str, body: &str) {
        let body = escape(if body.is_empty() { BLANK } else { body });
        if let Some(lines) = self.body_of(names) {
            self.sheet.replace_lines(lines, &body);
        } else if let Some(updated) = self.body_of(&names_for(UPDATED)) {
            let its_heading = updated.start - 1;
            self.sheet.insert(its_heading, &format!("## {title}\n{body}\n"));
        } else {
            self.sheet.insert(self.sheet.end(), &format!("\n## {title}\n{body}"));
        }
    }

    /// Returns the lines of a section, without its subsections and the blank lines that close it.
    fn body_of(&self, names: &str) -> Option<Range<usize>> {
        let mut headings = self.sheet.headings().into_iter();
        let heading = headings.find(|found| found.level > 1 && is_named(&found.title, names))?;
        let start = heading.body.start;
        let end = headings.next().map_or(self.sheet.end(), |next| next.line);
        let last = (start..end).rfind(|line| !self.sheet.is_blank(*line));
        Some(start..last.map_or(start, |last| last + 1))
    }
}

/// Returns the line of the first section, which ends the head.
pub(super) fn head_end(sheet: &Sheet) -> usize {
    let first = sheet.headings().into_iter().find(|heading| heading.level > 1);
    first.map_or(sheet.end(), |heading| heading.line)
}

/// Returns the names that are read as `name`. An old value under one of them would hide the new
/// one.
fn names_for(name: &str) -> String {
    match name {
        "Status" => STATUS_NAMES.to_owned(),
        "Tags" => TAGS_NAMES.to_owned(),
        _ => phrase::normalize(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, change: impl FnOnce(&mut Edit)) -> String {
        let mut edit = Edit::of(text);
        change(&mut edit);
        edit.sheet.text()
    }

    #[test]
    fn what_is_not_meant_keeps_its_bytes() {
        let text = "\u{feff}# NOTE: a\r\n\r\n## Content\r\na\r\n---\r\n\r\n### Mine  \nkept";
        assert_eq!(
            edited(text, |edit| edit.set_content(Kind::Note, "b")),
            "\u{feff}# NOTE: b\r\n\r\n## Content\r\nb\r\n\r\n### Mine  \nkept"
        );
    }

    #[test]
    fn a_status_is_changed_where_it_is_read() {
        for (text, expected) in [
            ("# a\n**Tags**: b\n\n## c\n", "# a\n**Tags**: b\n**Status**: Archived\n\n## c\n"),
            ("# a\n**状态**: Active\n", "# a\n**Status**: Archived\n"),
            ("# a\r## Status\rActive\r", "# a\n## Status\nArchived\n"),
            ("# a\n## 状态\nActive\n", "# a\n## 状态\nArchived\n"),
        ] {
            let archive = |edit: &mut Edit| edit.set_status(Kind::Note, Status::Archived);
            assert_eq!(edited(text, archive), expected);
        }
    }

    #[test]
    fn a_new_section_goes_before_the_time_of_the_last_update() {
        assert_eq!(
            edited("# a\n\n## Last Updated\nthen\n", |edit| edit.set_section("Why", "# b")),
            "# a\n\n## Why\n\\# b\n\n## Last Updated\nthen\n"
        );
    }
}
