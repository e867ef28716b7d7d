//! [`TaskFile`] reads and edits a task's Markdown: its goal, checkpoints ([`Step`]), context
//! ([`Entry`]) and footer. They may be in either language, and among whatever else the file holds.

pub(super) mod read;

use std::ops::Range;

use handoff_base::text::inline::{escape, unescape};
use handoff_base::text::sheet::Sheet;
use handoff_base::text::{Language, inline, time};
use handoff_base::{Timestamp, tr};

use self::read::{context, entries, indent, inside_emphasis, is_footer, step_tables, steps};
pub(super) use self::read::{issue_number, leading_number, split_title, step_id};
use crate::{Mark, language_of};

const STATUS: &str = "status|state|状态";
const UPDATED: &str = "updated|更新|更新时间";
const RECORD_MARK: &str = "<!-- memory ";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFile {
    sheet: Sheet,
    /// The title has no type or Issue number in it.
    pub title: String,
    pub steps: Vec<Step>,
    entries: Vec<Entry>,
    footer: Option<usize>,
    pub issue: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The id has no `CP-` in it.
    pub id: String,
    pub text: String,
    pub mark: Mark,
    pub(super) line: usize,
    /// A checkbox has no status column.
    status_column: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Goal,
    Decision,
    Blocker,
    Next,
    Plan,
}

/// An entry is one labelled line, or one item under a label.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub field: Field,
    /// The text is empty where the line says "none".
    pub text: String,
    /// The line names its record in long-term memory only if the id does not follow from the text.
    pub record: Option<String>,
    pub(super) line: usize,
    /// The text starts at this byte of the line.
    start: usize,
    pub(super) has_own_label: bool,
}

impl Field {
    pub(super) const ALL: [Self; 5] =
        [Self::Goal, Self::Decision, Self::Blocker, Self::Next, Self::Plan];

    /// Returns the labels by which the field is recognised, divided by `|`.
    pub(crate) fn names(self) -> &'static str {
        match self {
            Self::Goal => "goal|one_line_goal|objective|一句话目标|目标",
            Self::Decision => "decision|decisions|决策|决定",
            Self::Blocker => "blocker|blockers|blocked|阻塞|阻塞项|阻碍",
            Self::Next => "next|next_action|next_step|下一动作|下一步|下一步动作",
            Self::Plan => "plan|计划",
        }
    }

    /// Returns the start of the line that we write for the field.
    pub fn label(self, language: Language) -> &'static str {
        match self {
            Self::Goal => language.pick("> Goal: ", "> 一句话目标："),
            Self::Decision => language.pick("- Decision: ", "- 决策："),
            Self::Blocker => language.pick("- Blocker: ", "- 阻塞："),
            Self::Next => language.pick("- Next action: ", "- 下一动作："),
            Self::Plan => language.pick("- Plan: ", "- 计划："),
        }
    }
}

impl TaskFile {
    pub fn blank(kind: &str, title: &str, language: Language) -> Self {
        let title = escape(title);
        let none = language.pick("none", "无");
        let [goal, decision, blocker, next, _] = Field::ALL.map(|field| field.label(language));
        let steps = steps_block(language);
        let context = context_heading(language);
        Self::read(Sheet::new(&format!(
            "# 【{kind}】{title}\n\n{goal}{title}\n\n{steps}\n\n{context}\n\n{decision}{none}\n{blocker}{none}\n{next}{none}\n"
        )))
    }

    pub fn read(sheet: Sheet) -> Self {
        let headings = sheet.headings();
        let heading =
            headings.iter().find(|heading| heading.level == 1).map_or("", |heading| &heading.title);
        let (number, title) = split_title(heading);
        let footer = sheet.prose().filter(|(_, line)| is_footer(line)).map(|(line, _)| line).last();
        let steps = steps(&sheet, &headings);
        let entries = entries(&sheet, &headings);
        let mut file = Self { title: unescape(title), steps, entries, footer, issue: None, sheet };
        file.issue = file.in_footer("issue").and_then(issue_number).or(number);
        file
    }

    pub fn sheet(&self) -> &Sheet {
        &self.sheet
    }

    /// Returns whether the file has any part of a task, which a note in a subfolder has not.
    pub(crate) fn is_task(&self) -> bool {
        self.issue.is_some()
            || !self.steps.is_empty()
            || (self.first(Field::Goal).is_some() && self.next().is_some())
    }

    pub fn language(&self) -> Language {
        let label = self.entries.first().map(|entry| &self.sheet.line(entry.line)[..entry.start]);
        language_of(label.unwrap_or(&self.title))
    }

    pub fn all(&self, field: Field) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.field == field && !entry.text.is_empty())
    }

    /// Returns the field's entries, including those that say "none".
    pub(super) fn with_blanks(&self, field: Field) -> Vec<Entry> {
        self.entries.iter().filter(|entry| entry.field == field).cloned().collect()
    }

    pub(crate) fn decisions_and_blockers(&self) -> impl Iterator<Item = &Entry> {
        self.all(Field::Decision).chain(self.all(Field::Blocker))
    }

    pub fn first(&self, field: Field) -> Option<&str> {
        self.all(field).next().map(|entry| entry.text.as_str())
    }

    pub fn has(&self, field: Field, text: &str) -> bool {
        self.all(field).any(|entry| entry.text == text)
    }

    pub fn next(&self) -> Option<&str> {
        self.first(Field::Next)
    }

    pub(crate) fn open_step(&self) -> Option<&Step> {
        let with = |mark: Mark| self.steps.iter().find(|step| step.mark == mark);
        with(Mark::InProgress).or(with(Mark::NotStarted)).or(with(Mark::Paused))
    }

    pub fn done_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.mark == Mark::Done)
    }

    /// Finds a step by `2`, `CP-2` or its text. Of several with one number, it takes the first that
    /// is not done.
    pub fn step(&self, name: &str) -> Option<&Step> {
        let named = || {
            self.steps
                .iter()
                .filter(|step| step.id.eq_ignore_ascii_case(step_id(name)) || step.text == name)
        };
        named().find(|step| step.mark != Mark::Done).or(named().next())
    }

    pub(crate) fn in_footer(&self, names: &str) -> Option<&str> {
        self.footer_value(names).map(|(line, bytes)| &self.sheet.line(line)[bytes])
    }

    /// A date alone counts as the start of that day.
    pub fn updated(&self) -> Option<Timestamp> {
        let value = self.in_footer(UPDATED)?;
        time::read(value).or_else(|| time::read(&format!("{value} 00:00")))
    }

    /// Returns whether `line` holds a checkpoint, a field or the footer.
    pub(crate) fn is_understood(&self, line: usize) -> bool {
        self.footer == Some(line)
            || self.steps.iter().any(|step| step.line == line)
            || self.entries.iter().any(|entry| entry.line == line)
    }

    /// Returns the lines that say something, less the footer, which changes at every save.
    pub(crate) fn substance(&self) -> Vec<&str> {
        let lines = self.sheet.lines().enumerate().filter(|(line, _)| Some(*line) != self.footer);
        lines
            .map(|(_, line)| line.trim_end())
            .filter(|line| !line.trim_matches('-').is_empty())
            .collect()
    }

    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Sheet)) {
        change(&mut self.sheet);
        *self = Self::read(std::mem::take(&mut self.sheet));
    }

    /// Returns the line at which something is added at the end, before the footer.
    pub(crate) fn end(&self) -> usize {
        self.sheet.end_of_text(0..self.footer.unwrap_or(self.sheet.end()))
    }

    pub(crate) fn set_mark(&mut self, step: &Step, mark: Mark) {
        if step.mark == mark {
            return;
        }
        let tick = self.sheet.line(step.line).find('[').unwrap_or_default() + 1;
        let letter = if mark == Mark::Done { "x" } else { " " };
        self.edit(|sheet| match step.status_column {
            Some(column) => sheet.set_cell(step.line, Some(column), mark.symbol()),
            None => sheet.replace(step.line, tick..tick + 1, letter),
        });
    }

    pub(crate) fn reword_step(&mut self, step: &Step, text: &str) {
        let line = self.sheet.line(step.line);
        let after_box = line.find(']').map_or(0, |end| end + 1)..line.len();
        self.edit(|sheet| match step.status_column {
            Some(_) => sheet.set_cell(step.line, Some(1), &escape(text)),
            None => sheet.replace(step.line, after_box, &format!(" {}", escape(text))),
        });
    }

    pub(crate) fn remove_step(&mut self, step: &Step) {
        self.edit(|sheet| sheet.remove(step.line));
    }

    /// Gives a row of the table the next number.
    pub(super) fn renumber_step(&mut self, step: &Step) {
        let number = self.next_number().to_string();
        let id = self.sheet.cell(step.line, Some(0)).replacen(&step.id, &number, 1);
        self.edit(|sheet| sheet.set_cell(step.line, Some(0), &id));
    }

    fn next_number(&self) -> u64 {
        let highest = self.steps.iter().filter_map(|step| leading_number(&step.id)).max();
        highest.unwrap_or(0).saturating_add(1)
    }

    /// Adds a step, which gets `id` if that is free, or else the next number.
    pub fn add_step(&mut self, id: Option<&str>, text: &str, mark: Mark) {
        let id = id
            .filter(|id| self.step(id).is_none())
            .map_or_else(|| self.next_number().to_string(), escape);
        let text = escape(text);
        let tick = if mark == Mark::Done { 'x' } else { ' ' };
        if let Some(&Step { line, status_column: None, .. }) = self.steps.last() {
            return self.edit(|sheet| sheet.insert(line + 1, &format!("- [{tick}] {text}")));
        }
        if step_tables(&self.sheet, &self.sheet.headings()).is_empty() {
            let end = self.end();
            let block = steps_block(self.language());
            self.edit(|sheet| sheet.insert(end, &format!("\n{block}")));
        }
        let Some(table) = step_tables(&self.sheet, &self.sheet.headings()).pop() else { return };
        let values = [(Some(0), &*id), (Some(1), &text), (table.column(STATUS), mark.symbol())];
        self.edit(|sheet| sheet.add_row(&table, &values, false));
    }

    /// Sets a field that has one value. An empty text writes "none".
    pub fn set(&mut self, field: Field, text: &str) {
        match self.entries.iter().find(|entry| entry.field == field).cloned() {
            Some(entry) => self.rewrite(&entry, text, None),
            None if text.is_empty() => {}
            None => self.add(field, text, None),
        }
    }

    pub(crate) fn rewrite(&mut self, entry: &Entry, text: &str, record: Option<&str>) {
        if entry.text != text || entry.record.as_deref() != record {
            let record = record.map(str::to_owned);
            self.write_entries(&[Entry { text: text.to_owned(), record, ..entry.clone() }]);
        }
    }

    /// Writes each entry's text and record to its line, and parses the file again only once.
    pub(crate) fn write_entries(&mut self, entries: &[Entry]) {
        for entry in entries {
            let line = self.sheet.line(entry.line);
            let ends_at_colon = line.ends_with(':') && entry.start == line.len();
            let gap = if ends_at_colon { " " } else { "" };
            let bytes = entry.start..line.len();
            let value = self.value(&entry.text, entry.record.as_deref());
            self.sheet.replace(entry.line, bytes, &format!("{gap}{value}"));
        }
        *self = Self::read(std::mem::take(&mut self.sheet));
    }

    pub fn add(&mut self, field: Field, text: &str, record: Option<&str>) {
        let value = self.value(text, record);
        match self.with_blanks(field).pop() {
            Some(last) if last.text.is_empty() => self.rewrite(&last, text, record),
            Some(last) => self.add_below(&last, &[value]),
            None => self.add_first(field, &value),
        }
    }

    /// Does the same as `add` for each text, without parsing the file again after each.
    pub(crate) fn add_all(&mut self, field: Field, texts: &[String]) {
        for (index, text) in texts.iter().enumerate() {
            if let Some(last) = self.with_blanks(field).pop().filter(|last| !last.text.is_empty()) {
                let values: Vec<String> = texts[index..].iter().map(|text| escape(text)).collect();
                return self.add_below(&last, &values);
            }
            self.add(field, text, None);
        }
    }

    /// Adds a line for each value, with the same label or bullet as `entry` has.
    fn add_below(&mut self, entry: &Entry, values: &[String]) {
        let prefix = &self.sheet.line(entry.line)[..entry.start];
        let lines: Vec<String> = values.iter().map(|value| format!("{prefix}{value}")).collect();
        let end = self.end_of(entry);
        self.edit(|sheet| sheet.insert(end, &lines.join("\n")));
    }

    /// Adds a field that the file lacks. The goal goes below the title, and others in the context.
    fn add_first(&mut self, field: Field, value: &str) {
        let language = self.language();
        let line = format!("{}{value}", field.label(language));
        let headings = self.sheet.headings();
        let (index, lines) = if field == Field::Goal {
            (headings.first().map_or(0, |top| top.line + 1), format!("\n{line}"))
        } else if let Some(context) = context(&headings) {
            (self.sheet.end_of_text(context).min(self.end()), line)
        } else if self.entries.iter().any(|entry| entry.field != Field::Goal) {
            (self.entries.last().map_or(0, |last| self.end_of(last)), line)
        } else {
            (self.end(), format!("\n{}\n\n{line}", context_heading(language)))
        };
        self.edit(|sheet| sheet.insert(index, &lines));
    }

    pub(crate) fn remove(&mut self, field: Field, text: &str) {
        let Some(entry) = self.all(field).find(|entry| entry.text == text).cloned() else { return };
        // What hangs under it must not come to hang under the line before.
        let must_stay = self.all(field).count() == 1 || self.end_of(&entry) > entry.line + 1;
        if entry.has_own_label && must_stay {
            self.rewrite(&entry, "", None)
        } else {
            self.edit(|sheet| sheet.remove(entry.line))
        }
    }

    pub(crate) fn set_issue(&mut self, number: u64) {
        self.set_in_footer("Issue", &format!("#{number}"));
    }

    /// `name` is `Issue`, `Updated` or `Git`.
    pub(crate) fn set_in_footer(&mut self, name: &str, value: &str) {
        let names = if name == "Updated" { UPDATED.to_owned() } else { name.to_lowercase() };
        match (self.footer_value(&names), self.footer) {
            (Some((line, bytes)), _) => self.edit(|sheet| sheet.replace(line, bytes, value)),
            (None, Some(line)) => {
                let inside = inside_emphasis(self.sheet.line(line));
                let (offset, text) = match name {
                    "Issue" => (inside.start, format!("{name}: {value} | ")),
                    _ => (inside.end, format!(" | {name}: {value}")),
                };
                self.edit(|sheet| sheet.replace(line, offset..offset, &text));
            }
            (None, None) => {
                self.edit(|sheet| sheet.insert(sheet.end(), &format!("\n---\n*{name}: {value}*")))
            }
        }
    }

    /// Returns the footer's line, and the bytes in it of the value that has one of `names`.
    fn footer_value(&self, names: &str) -> Option<(usize, Range<usize>)> {
        let line = self.sheet.line(self.footer?);
        let inside = inside_emphasis(line);
        let mut start = inside.start;
        line[inside].split('|').find_map(|part| {
            let offset = start;
            start += part.len() + 1;
            let (_, value) =
                inline::label(part).filter(|(name, _)| inline::is_one_of(name, names))?;
            let from = offset + value;
            Some((self.footer?, from..from + part[value..].trim_end().len()))
        })
    }

    fn value(&self, text: &str, record: Option<&str>) -> String {
        let text = if text.is_empty() {
            self.language().pick("none", "无").to_owned()
        } else {
            escape(text)
        };
        text + &record.map(|id| format!(" {RECORD_MARK}{id} -->")).unwrap_or_default()
    }

    /// Returns the first line after the entry and whatever is indented below it.
    fn end_of(&self, entry: &Entry) -> usize {
        let depth = indent(self.sheet.line(entry.line));
        (entry.line + 1..self.sheet.end())
            .find(|line| indent(self.sheet.line(*line)) <= depth)
            .unwrap_or(self.sheet.end())
    }
}

fn steps_block(language: Language) -> String {
    tr!(
        language,
        "## Checkpoint\n\n| CP | Content | Status |\n|---|---|---|",
        "## Checkpoint\n\n| CP | 内容 | 状态 |\n|---|---|---|"
    )
}

fn context_heading(language: Language) -> &'static str {
    language.pick("## Current context", "## 当前上下文")
}
