//! [`Board`] reads and edits `board.md`: a [`Row`] for each open or archived task, and the links to
//! analyses and insights.

use chrono::{Datelike, NaiveDate};
use handoff_base::text::inline::{Link, escape};
use handoff_base::text::sheet::{Heading, Sheet, Table};
use handoff_base::text::{Language, inline, time};
use handoff_base::{Timestamp, text};

use crate::file::issue_number;
pub(crate) use crate::pairing::pair;
use crate::{FOLDER, Task, language_of};

pub(crate) const PATH: &str = "board.md";
const TO_REBUILD: [&str; 2] = ["⚠️ to rebuild", "⚠️ 待重建"];
const TASK: &str = "task|title|name|任务|标题|名称";
const PHASE: &str = "phase|stage|阶段";
const STATUS: &str = "status|state|result|outcome|状态|结果";
const NEXT: &str = "next|下一";
const DATE: &str = "updated|update|date|更新|日期|时间";
const ISSUE: &str = "^issue $";

#[derive(Clone, Debug)]
pub struct Board {
    pub(crate) sheet: Sheet,
    pub language: Language,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Block {
    Open,
    Archived,
    Analysis,
    Insights,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Row {
    pub issue: Option<u64>,
    pub title: String,
    /// The row links this file, whose path is relative to `.working-memory/`.
    #[serde(skip)]
    pub path: Option<String>,
    #[serde(skip)]
    pub phase: String,
    pub status: String,
    #[serde(skip)]
    pub next: String,
    pub date: String,
    #[serde(skip)]
    pub(crate) line: usize,
    #[serde(skip)]
    pub(crate) columns: Columns,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Columns {
    task: Option<usize>,
    issue: Option<usize>,
    phase: Option<usize>,
    status: Option<usize>,
    next: Option<usize>,
    date: Option<usize>,
}

impl Block {
    fn headings(self) -> &'static str {
        match self {
            Self::Open => "in_progress|ongoing|active|current|open|doing|进行中|当前任务",
            Self::Archived => "archived|completed|finished|done|最近归档|最近完成|已完成|已归档",
            Self::Analysis => "analysis|analyses|analytics|数据分析|数据洞察",
            Self::Insights => "aha|insight|insights|顿悟",
        }
    }

    fn blank(self, language: Language) -> &'static str {
        match self {
            Self::Open => language.pick(
                "## In progress\n\n| Task | Phase | Status | Next action | Updated |\n|---|---|---|---|---|",
                "## 进行中\n\n| 任务 | 阶段 | 状态 | 下一动作 | 更新 |\n|---|---|---|---|---|",
            ),
            Self::Archived => language.pick(
                "## Recently archived\n\n| Task | Result | Date |\n|---|---|---|",
                "## 最近归档\n\n| 任务 | 结果 | 日期 |\n|---|---|---|",
            ),
            Self::Analysis => language.pick("## Analysis", "## 数据分析"),
            Self::Insights => "## Aha Moments",
        }
    }
}

impl Board {
    /// `language` is for a board that is new.
    pub fn read(sheet: Option<Sheet>, language: Language) -> Self {
        let sheet = sheet.filter(|sheet| sheet.lines().any(|line| !line.trim().is_empty()));
        let sheet = sheet.unwrap_or_else(|| {
            let title = language.pick("# Working memory board", "# 工作记忆看板");
            let blocks = [Block::Open, Block::Archived, Block::Analysis, Block::Insights];
            let blocks = blocks.map(|block| block.blank(language)).join("\n\n");
            Sheet::new(&format!("{title}\n\n{blocks}\n"))
        });
        let titles: String = sheet.headings().into_iter().map(|heading| heading.title).collect();
        Self { language: language_of(&titles), sheet }
    }

    pub fn text(&self) -> String {
        self.sheet.text()
    }

    pub fn rows(&self, block: Block) -> Vec<Row> {
        let tables = self.tables(block);
        let rows = tables.iter().flat_map(|table| {
            let columns = Columns::of(table);
            table.rows.iter().map(move |line| self.row(*line, columns))
        });
        rows.filter(|row| row.issue.is_some() || !text::says_nothing(&row.title)).collect()
    }

    /// Returns the block's links in the board's order, which has the newest first.
    pub fn links(&self, block: Block) -> Vec<Link> {
        let lines = self.sections(block).into_iter().flat_map(|heading| heading.body);
        lines.flat_map(|line| inline::links(self.sheet.line(line)).1).collect()
    }

    /// Writes the cells in which `task` differs from what it was.
    pub fn update(&mut self, row: &Row, was: Option<&Task>, task: &Task, now: Timestamp) {
        if row.phase != task.phase {
            self.sheet.set_cell(row.line, row.columns.phase, &escape(&task.phase));
        }
        if row.status != task.status {
            self.set_status(row, &escape(&task.status));
        }
        // A row may give the next action in fewer words than the file.
        if was.is_none_or(|was| was.next_action() != task.next_action()) || row.next.is_empty() {
            self.set_next(row, &task.next_action().unwrap_or_default(), now);
        }
        self.set_date(row, now);
        if let Some(old) = row.path.as_ref().filter(|old| **old != task.path) {
            self.replace_in_name(row, &written_target(old), &written_target(&task.path));
        }
        if let Some(number) = task.issue().filter(|number| row.issue != Some(*number)) {
            self.set_issue(row, number);
        }
    }

    /// Writes the number in its own column if the table has one, and otherwise in front of the
    /// task's name.
    fn set_issue(&mut self, row: &Row, number: u64) {
        if row.columns.issue.is_some() {
            self.sheet.set_cell(row.line, row.columns.issue, &format!("#{number}"));
        } else if let Some(old) = row.issue {
            self.replace_in_name(row, &old.to_string(), &number.to_string());
        } else {
            let name = self.sheet.cell(row.line, row.columns.task);
            self.sheet.set_cell(row.line, row.columns.task, &format!("[#{number}] {name}"));
        }
    }

    fn replace_in_name(&mut self, row: &Row, old: &str, new: &str) {
        let name = self.sheet.cell(row.line, row.columns.task);
        self.sheet.set_cell(row.line, row.columns.task, &name.replacen(old, new, 1));
    }

    pub(crate) fn set_next(&mut self, row: &Row, next: &str, at: Timestamp) {
        if row.next != next {
            self.sheet.set_cell(row.line, row.columns.next, &escape(next));
        }
        self.set_date(row, at);
    }

    pub(crate) fn set_status(&mut self, row: &Row, status: &str) {
        self.sheet.set_cell(row.line, row.columns.status, status);
    }

    pub(crate) fn mark_to_rebuild(&mut self, row: &Row) {
        self.set_status(row, self.language.pick(TO_REBUILD[0], TO_REBUILD[1]));
    }

    /// Adds a row for `task`. An open task goes last, and an archived one first.
    pub fn add(&mut self, block: Block, task: &Task, at: Timestamp) {
        if let Some(table) = self.ensure_table(block) {
            self.add_row(&table, task, at, block == Block::Archived);
        }
    }

    /// Adds a row for each task, without parsing the board again after each. A task whose file
    /// records no time is dated `now`.
    pub(crate) fn add_open_tasks(&mut self, tasks: &[&Task], now: Timestamp) {
        let mut known: Option<Table> = None;
        for task in tasks {
            let Some(table) = known.take().or_else(|| self.ensure_table(Block::Open)) else {
                return;
            };
            let len_before = self.sheet.end();
            self.add_row(&table, task, task.file.updated().unwrap_or(now), false);
            // Once no empty row is left to fill, each row goes just below the one before.
            if self.sheet.end() > len_before
                && let Some(&last) = table.rows.last()
            {
                known = Some(Table { rows: vec![last + 1], ..table });
            }
        }
    }

    /// Returns the block's first table, and makes one if it has none.
    fn ensure_table(&mut self, block: Block) -> Option<Table> {
        if self.tables(block).is_empty() {
            let blank = block.blank(self.language);
            match self.sections(block).first().zip(blank.split_once('\n')) {
                Some((heading, (_, table))) => {
                    self.sheet.insert(heading.body.start, &format!("{table}\n"))
                }
                None => self.sheet.insert(self.sheet.end(), &format!("\n{blank}")),
            }
        }
        self.tables(block).into_iter().next()
    }

    fn add_row(&mut self, table: &Table, task: &Task, at: Timestamp, is_first: bool) {
        let columns = Columns::of(table);
        let number = task.issue().map(|number| format!("#{number}"));
        let link = Link { title: task.title().to_owned(), target: task.path.clone() }.markdown();
        let name = match (&number, columns.issue) {
            (Some(number), None) => format!("[{number}] {link}"),
            _ => link,
        };
        let [phase, status, next] =
            [&task.phase, &task.status, &task.next_action().unwrap_or_default()]
                .map(|text| escape(text));
        let day = time::day(at);
        let values = [
            (columns.task, &*name),
            (columns.issue, number.as_deref().unwrap_or_default()),
            (columns.phase, &phase),
            (columns.status, &status),
            (columns.next, &next),
            (columns.date, without_year(&day)),
        ];
        self.sheet.add_row(table, &values, is_first);
    }

    /// Rows that were read before this are out of date afterwards.
    pub(crate) fn remove(&mut self, rows: &[&Row]) {
        let mut lines: Vec<usize> = rows.iter().map(|row| row.line).collect();
        lines.sort_unstable();
        for line in lines.into_iter().rev() {
            self.sheet.remove(line);
        }
    }

    pub fn add_link(&mut self, block: Block, link: &Link) {
        if self.links(block).contains(link) {
            return;
        }
        if self.sections(block).is_empty() {
            self.sheet.insert(self.sheet.end(), &format!("\n{}", block.blank(self.language)));
        }
        let Some(Heading { body, .. }) = self.sections(block).into_iter().next() else { return };
        let first = body.clone().find(|line| !self.sheet.line(*line).trim().is_empty());
        let item = format!("- {}", link.markdown());
        match first.filter(|line| self.sheet.line(*line).starts_with("- [")) {
            Some(first) => self.sheet.insert(first, &item),
            None => self.sheet.insert(body.start, &format!("\n{item}")),
        }
    }

    fn set_date(&mut self, row: &Row, at: Timestamp) {
        if row.day_near(at) == time::date(at) {
            return;
        }
        let day = time::day(at);
        let has_year = numbers(&row.date).next().is_some_and(|first| first > 1_000);
        let day = if has_year { &day } else { without_year(&day) };
        self.sheet.set_cell(row.line, row.columns.date, day);
    }

    pub(crate) fn sections(&self, block: Block) -> Vec<Heading> {
        let mut headings = self.sheet.headings();
        headings.retain(|heading| heading.level > 1 && heading.is(block.headings()));
        headings
    }

    /// Open tasks may stand under any heading, if their table has a next action.
    pub(crate) fn tables(&self, block: Block) -> Vec<Table> {
        let own = self.sections(block);
        let archive = self.sections(Block::Archived);
        let mut tables = self.sheet.tables();
        let is_in = |sections: &[Heading], table: &Table| {
            sections.iter().any(|heading| heading.body.contains(&table.header))
        };
        tables.retain(|table| {
            let is_open =
                block == Block::Open && table.column(NEXT).is_some() && !is_in(&archive, table);
            let has_progress = table.column(STATUS).or(table.column(DATE)).is_some();
            let is_in_block = is_in(&own, table) && has_progress;
            table.column(TASK).is_some() && (is_open || is_in_block)
        });
        tables
    }

    pub(crate) fn row(&self, line: usize, columns: Columns) -> Row {
        let plain = |column| inline::unescape(&self.sheet.cell(line, column));
        let (name, _) = inline::links(&self.sheet.cell(line, columns.task));
        let numbered = name.trim_start_matches(['[', '*']);
        let number = if numbered.starts_with(['#', '＃']) { issue_number(numbered) } else { None };
        let title = match number {
            Some(_) => numbered
                .trim_start_matches(['#', '＃'])
                .trim_start_matches(|digit: char| digit.is_ascii_digit()),
            None => &name,
        };
        let links = [self.sheet.cell(line, columns.task), self.sheet.line(line).to_owned()]
            .map(|text| inline::links(&text).1);
        let path = links.iter().flatten().find_map(|link| {
            let path = link.target.trim_start_matches("./");
            let path = path.trim_start_matches(FOLDER).trim_start_matches('/');
            (path.starts_with("ongoing/") || path.starts_with("archive/")).then(|| path.to_owned())
        });
        Row {
            issue: number.or_else(|| issue_number(&plain(columns.issue))),
            title: title.trim_start_matches([']', ':', '：', '*']).trim().to_owned(),
            path,
            phase: plain(columns.phase),
            status: plain(columns.status),
            next: plain(columns.next),
            date: plain(columns.date),
            line,
            columns,
        }
    }
}

impl Columns {
    fn of(table: &Table) -> Self {
        let [task, issue, phase, status, next, date] =
            [TASK, ISSUE, PHASE, STATUS, NEXT, DATE].map(|names| table.column(names));
        Self { task, issue, phase, status, next, date }
    }
}

impl Row {
    pub(crate) fn is_to_rebuild(&self) -> bool {
        TO_REBUILD.iter().any(|mark| self.status.contains(mark.trim_start_matches("⚠️ ")))
    }

    pub fn label(&self) -> String {
        let number = self.issue.map(|number| format!("#{number} ")).unwrap_or_default();
        format!("{number}{}", text::clip(&self.title, 80)).trim_end().to_owned()
    }

    /// Returns the row's date, in the year that puts it nearest to `moment`. `4/8` could be read
    /// two ways, and gives `None`.
    pub(crate) fn day_near(&self, moment: Timestamp) -> Option<NaiveDate> {
        let near = time::date(moment)?;
        match numbers(&self.date).collect::<Vec<_>>()[..] {
            [year @ 1_000..10_000, month, day, ..] => {
                NaiveDate::from_ymd_opt(year as i32, month, day)
            }
            [month, day] | [month, day, _, _] if self.date.contains(['-', '月']) => {
                (near.year() - 1..=near.year() + 1)
                    .filter_map(|year| NaiveDate::from_ymd_opt(year, month, day))
                    .min_by_key(|date| (*date - near).abs())
            }
            _ => None,
        }
    }
}

/// Returns a path as it stands in a link, from after the opening bracket.
fn written_target(path: &str) -> String {
    let link = Link { title: String::new(), target: path.to_owned() }.markdown();
    link["[](".len()..].to_owned()
}

fn without_year(day: &str) -> &str {
    &day["YYYY-".len()..]
}

fn numbers(text: &str) -> impl Iterator<Item = u32> {
    text.split(|digit: char| !digit.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}
