//! A [`Report`] is what a comment states in our form, such as `CP-2 done`. It changes a task, and
//! none of the comment's other words is taken.

use handoff_base::text;
use handoff_base::text::{inline, phrase};

use super::body;
use super::comment::OPENING;
use super::markdown::plain;
use crate::file::{Field, step_id};
use crate::{Mark, Task};

pub struct Report {
    statements: Vec<Statement>,
    is_ours: bool,
}

enum Statement {
    /// This holds a step's number, and its text if the comment gives that.
    Done(String, String),
    Progress(String),
    Entry(Field, String),
}

impl Statement {
    fn hash(&self) -> u32 {
        let words = match self {
            Self::Done(id, _) => format!("done {id}"),
            Self::Progress(status) => format!("progress {status}"),
            Self::Entry(field, text) => format!("{field:?} {text}"),
        };
        text::fingerprint(words) as u32
    }
}

impl Report {
    pub fn read(comment: &str) -> Self {
        let sheet = text::sheet::Sheet::new(comment);
        let lines: Vec<&str> = sheet
            .prose()
            .map(|(_, line)| line.trim())
            .filter(|line| !line.is_empty() && !line.starts_with('>'))
            .collect();
        let is_ours = comment.contains(OPENING);
        let mut statements = finished_steps(&lines);
        // The text of a step that we list may itself start with a label.
        for line in lines.iter().filter(|line| !is_ours || completed_item(line).is_none()) {
            for field in [Field::Decision, Field::Blocker, Field::Next] {
                if let Some(text) = inline::labelled(line, field.names()).map(plain)
                    && !text::says_nothing(&text)
                {
                    statements.push(Statement::Entry(field, text));
                }
            }
        }
        Self { statements, is_ours }
    }

    pub fn is_empty(&self) -> bool {
        self.statements.is_empty()
    }

    /// Returns a hash of each statement, by which a later reading tells what was edited.
    pub fn hashes(&self) -> Vec<u32> {
        self.statements.iter().map(Statement::hash).collect()
    }

    /// Takes back what the comment stated when it had `earlier` hashes and states no more, and then
    /// applies only what is new.
    pub fn apply_edit(mut self, earlier: &[u32], task: &mut Task) {
        let present = self.hashes();
        let is_withdrawn =
            |old: Statement| earlier.contains(&old.hash()) && !present.contains(&old.hash());
        let was = task.file.clone();
        for step in was.done_steps() {
            if is_withdrawn(Statement::Done(step.id.clone(), String::new())) {
                task.file.set_mark(step, Mark::NotStarted);
            }
        }
        for entry in was.decisions_and_blockers() {
            if is_withdrawn(Statement::Entry(entry.field, entry.text.clone())) {
                task.file.remove(entry.field, &entry.text);
            }
        }
        self.statements.retain(|statement| !earlier.contains(&statement.hash()));
        self.apply(task, true);
    }

    /// Unless it `is_latest`, its next action, phase and blockers may be out of date, and only its
    /// progress is taken.
    pub fn apply(&self, task: &mut Task, is_latest: bool) {
        for statement in &self.statements {
            match statement {
                Statement::Done(id, stated) => self.finish_step(task, id, stated),
                Statement::Progress(status) if is_latest => body::set_progress(task, status),
                Statement::Entry(Field::Next, text) if is_latest => {
                    task.file.set(Field::Next, text)
                }
                Statement::Entry(field, text) if is_latest || *field == Field::Decision => {
                    let start = text.trim_end_matches('…');
                    if !task.file.all(*field).any(|entry| entry.text.starts_with(start)) {
                        task.file.add(*field, text, None);
                    }
                }
                _ => {}
            }
        }
    }

    fn finish_step(&self, task: &mut Task, id: &str, stated: &str) {
        // Two clones may have given one number to different checkpoints.
        let by_number = if self.is_ours { None } else { task.file.step(id) };
        match task.file.step(stated).or(by_number).cloned() {
            Some(step) => task.file.set_mark(&step, Mark::Done),
            None if stated.ends_with('…') => {}
            None if stated.is_empty() => task.file.add_step(Some(id), id, Mark::Done),
            None => task.file.add_step(Some(id), stated, Mark::Done),
        }
    }
}

/// Parses a first line such as `CP-1, CP-2 done | review 🔄` into its steps and its progress.
fn finished_steps(lines: &[&str]) -> Vec<Statement> {
    let line = lines.first().copied().unwrap_or_default();
    let (first, progress) = line.split_once('|').unwrap_or((line, ""));
    if !phrase::matches("^cp", &phrase::normalize(&first.replace("CP", "CP "))) || !says_done(first)
    {
        return Vec::new();
    }
    let ids: Vec<&str> = first
        .split([' ', ',', '、', '，', ':', '：'])
        .filter(|word| word.trim_start_matches('*').to_lowercase().starts_with("cp"))
        .map(|name| step_id(name.trim_end_matches(text::is_cjk)))
        .filter(|id| !id.is_empty())
        .collect();
    let items: Vec<String> =
        lines.iter().filter_map(|line| completed_item(line)).map(plain).collect();
    let mut statements = Vec::new();
    for (index, id) in ids.iter().enumerate() {
        let stated = if items.len() == ids.len() { items[index].clone() } else { items.join("; ") };
        statements.push(Statement::Done((*id).to_owned(), stated));
    }
    if !progress.is_empty() {
        statements.push(Statement::Progress(plain(progress)));
    }
    statements
}

fn completed_item(line: &str) -> Option<&str> {
    text::list_item(line)?.strip_suffix('✅')
}

/// Accepts "CP-2 done", but neither "CP-2 is not done" nor "CP-2 done?".
fn says_done(line: &str) -> bool {
    let rest = line.trim_end_matches(['*', '.', '。', '!', ' ', '✅']);
    let before = ["done", "Done", "completed", "已完成", "完成"]
        .iter()
        .find_map(|word| rest.strip_suffix(word));
    before.is_some_and(|before| {
        before.trim_end_matches([' ', ':', '：', '*']).ends_with(|last: char| last.is_ascii_digit())
    })
}
