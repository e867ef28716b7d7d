//! Finds the parts of a task in its Markdown.

use std::ops::Range;

use handoff_base::text;
use handoff_base::text::inline;
use handoff_base::text::inline::unescape;
use handoff_base::text::sheet::{Heading, Sheet, Table};

use super::{Entry, Field, RECORD_MARK, STATUS, Step};
use crate::Mark;

pub(crate) const CONTEXT: &str = "context|上下文";
const STEPS: &str = "checkpoint|checkpoints|检查点";

/// Returns a heading's Issue number and title. `【plan】Export` and `Issue #15: Export` both give
/// `Export`.
pub(crate) fn split_title(heading: &str) -> (Option<u64>, &str) {
    let title = heading
        .strip_prefix('【')
        .and_then(|rest| rest.split_once('】'))
        .map_or(heading, |(_, title)| title);
    let numbered = title
        .split_once([':', '：'])
        .filter(|(start, _)| start.to_lowercase().starts_with("issue #"));
    numbered.map_or((None, title.trim()), |(start, title)| (issue_number(start), title.trim()))
}

pub(crate) fn leading_number(text: &str) -> Option<u64> {
    text.split(|digit: char| !digit.is_ascii_digit()).next()?.parse().ok()
}

/// Parses `#7`, `Issue #7`, `[#7](…)` or `7`. It gives `None` for `other/repository#7`, which is
/// not ours.
pub fn issue_number(text: &str) -> Option<u64> {
    let (before, digits) = text.split_once(['#', '＃']).unwrap_or(("", text));
    if before.contains('/') { None } else { leading_number(digits.trim_start()) }
}

pub(crate) fn step_id(name: &str) -> &str {
    let name = name.trim().trim_matches('*');
    let has_prefix = name.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("cp"));
    if has_prefix { name[2..].trim_start_matches(['-', ' ']) } else { name }
}

pub(super) fn indent(line: &str) -> usize {
    if line.trim().is_empty() { 0 } else { line.len() - line.trim_start().len() }
}

pub(super) fn inside_emphasis(line: &str) -> Range<usize> {
    let marks = ['*', '_', ' ', '\t'];
    let start = line.len() - line.trim_start_matches(marks).len();
    start..line.trim_end_matches(marks).len().max(start)
}

pub(crate) fn is_footer(line: &str) -> bool {
    let is_field = |part: &str| inline::labelled(part, "issue|updated|更新|更新时间|git").is_some();
    let is_set_apart =
        line.starts_with(['*', '_']) || (line.contains('|') && !line.starts_with('|'));
    is_set_apart
        && !line.starts_with("**")
        && text::list_item(line).is_none()
        && line.split('|').any(is_field)
}

/// Returns the lines of the section that holds the decisions, the blockers and the next action.
pub(super) fn context(headings: &[Heading]) -> Option<Range<usize>> {
    let last =
        |pattern: &str| headings.iter().rfind(|heading| heading.level > 1 && heading.is(pattern));
    last("current_context|当前上下文").or(last(CONTEXT)).map(|heading| heading.body.clone())
}

pub(crate) fn step_tables(sheet: &Sheet, headings: &[Heading]) -> Vec<Table> {
    let is_under_heading = |table: &Table| {
        headings
            .iter()
            .rfind(|heading| heading.line < table.header)
            .is_some_and(|heading| heading.level > 1 && heading.is(STEPS))
    };
    let mut tables = sheet.tables();
    tables.retain(|table| {
        table.column(STATUS).is_some_and(|column| column > 1)
            && (table.column("^cp|checkpoint|检查点 $") == Some(0) || is_under_heading(table))
    });
    tables
}

pub(super) fn steps(sheet: &Sheet, headings: &[Heading]) -> Vec<Step> {
    let mut steps = Vec::new();
    for table in step_tables(sheet, headings) {
        let status_column = table.column(STATUS);
        let step = |&line: &usize| Step {
            id: unescape(step_id(&sheet.cell(line, Some(0)))),
            text: unescape(&sheet.cell(line, Some(1))),
            mark: Mark::read(&sheet.cell(line, status_column)).unwrap_or_default(),
            line,
            status_column,
        };
        steps.extend(table.rows.iter().map(step).filter(|step| !step.text.is_empty()));
    }
    let listed =
        headings.iter().find(|heading| steps.is_empty() && heading.level > 1 && heading.is(STEPS));
    let boxes = listed.into_iter().flat_map(|heading| heading.body.clone());
    let boxes = boxes.filter_map(|line| Some((line, text::checkbox(sheet.line(line))?)));
    steps.extend(boxes.zip(1..).map(|((line, (is_ticked, text)), number): (_, u32)| {
        let mark = if is_ticked { Mark::Done } else { Mark::NotStarted };
        Step { id: number.to_string(), text: unescape(text), mark, line, status_column: None }
    }));
    steps
}

pub(super) fn entries(sheet: &Sheet, headings: &[Heading]) -> Vec<Entry> {
    let context = context(headings);
    let mut entries = Vec::<Entry>::new();
    let mut open_label: Option<(Field, usize)> = None;
    for (line, text) in sheet.prose() {
        let is_wanted = |field: &Field| match field {
            Field::Goal => entries.is_empty() && !text.starts_with(['#', '|']),
            _ => {
                indent(text) == 0
                    && !text.starts_with(['#', '|', '>'])
                    && context.as_ref().is_none_or(|lines| lines.contains(&line))
            }
        };
        let labelled = inline::label(text).and_then(|(name, start)| {
            let mut wanted = Field::ALL.into_iter().filter(is_wanted);
            Some((wanted.find(|field| inline::is_one_of(&name, field.names()))?, start))
        });
        let label_above = if indent(text) > 0 { open_label } else { None };
        match (labelled, label_above, text::list_item(text)) {
            (Some((field, start)), ..) => {
                open_label = text[start..].trim().is_empty().then_some((field, line));
                entries.push(entry(field, line, text, start, true));
            }
            (None, Some((field, label)), Some(item))
                if indent(text) == indent(sheet.line(label + 1)) =>
            {
                entries.retain(|entry| entry.line != label);
                entries.push(entry(field, line, text, text.trim_end().len() - item.len(), false));
            }
            (None, None, _) => open_label = None,
            _ => {}
        }
    }
    entries
}

fn entry(field: Field, line: usize, text: &str, start: usize, has_own_label: bool) -> Entry {
    let value = text[start..].trim();
    let marked = value.strip_suffix(" -->").and_then(|rest| rest.rsplit_once(RECORD_MARK));
    let marked = marked.filter(|(text, id)| {
        text.ends_with(' ') && uuid::Uuid::try_parse(id).is_ok() && id.len() == 36
    });
    let (value, record) =
        marked.map_or((value, None), |(text, id)| (text.trim_end(), Some(id.to_owned())));
    let text = if text::says_nothing(value) { String::new() } else { unescape(value) };
    Entry { field, text, record, line, start, has_own_label }
}
