//! [`TaskChanges`] holds what one command changes in a task, and applies it.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use handoff_base::redact::redact;
use handoff_base::text::phrase;
use handoff_base::{text, tr_error};

use crate::file::Field;
use crate::{IMPLEMENTATION, Mark, PLANNING, Task};

const MAX_LINE_UNITS: usize = 4_000;

#[derive(Clone, Debug, Default)]
pub struct TaskChanges {
    pub goal: Option<String>,
    pub steps: Vec<String>,
    /// Each pair is a checkpoint's number and its new mark.
    pub marks: Vec<(String, Mark)>,
    pub next: Option<String>,
    pub phase: Option<String>,
    pub status: Option<Mark>,
    pub decisions: Vec<String>,
    pub blockers: Vec<String>,
    /// Each string has words of a blocker that is over. An empty one means the only blocker.
    pub unblocked: Vec<String>,
    pub plan: Option<String>,
    pub issue: Option<u64>,
}

/// Returns `text` redacted and on one line, or fails if it is too long for a task.
pub(crate) fn storable(text: &str) -> Result<String> {
    ensure!(
        text::units(text) <= MAX_LINE_UNITS,
        tr_error!(
            "a line of a task holds at most {MAX_LINE_UNITS} characters; put more in its file",
            "任务的一行最多 {MAX_LINE_UNITS} 个字符；更多内容请写进任务文件"
        )
    );
    Ok(text::one_line(&redact(text)))
}

impl TaskChanges {
    pub fn apply(&self, task: &mut Task) -> Result<()> {
        let issue = self.issue.or(task.issue());
        let open_before = task.file.open_step().map(|step| step.text.clone());
        for text in &self.steps {
            let text = storable(text)?;
            if !text.is_empty() && task.file.steps.iter().all(|step| step.text != text) {
                task.file.add_step(None, &text, Mark::NotStarted);
            }
        }
        for (name, mark) in &self.marks {
            let step = task.file.step(name).cloned().with_context(|| {
                let known: Vec<&str> = task.file.steps.iter().map(|step| &*step.id).collect();
                let label = task.label();
                tr_error!(
                    "{label} has no checkpoint {name:?}, only {known:?}; add one with --step",
                    "{label} 没有检查点 {name:?}，只有 {known:?}；可用 --step 添加"
                )
            })?;
            task.file.set_mark(&step, *mark);
        }
        // A next action that only named a checkpoint ends with it.
        let names_open_step = open_before.is_some() && task.file.next() == open_before.as_deref();
        if names_open_step && !self.marks.is_empty() {
            let open = task.file.open_step().map(|step| step.text.clone());
            task.file.set(Field::Next, &open.unwrap_or_default());
        }
        for (field, text) in
            [(Field::Goal, &self.goal), (Field::Next, &self.next), (Field::Plan, &self.plan)]
        {
            if let Some(text) = text {
                task.file.set(field, &storable(text)?);
            }
        }
        for words in &self.unblocked {
            unblock(task, words)?;
        }
        for (field, texts) in [(Field::Decision, &self.decisions), (Field::Blocker, &self.blockers)]
        {
            let mut texts = texts.iter().map(|text| storable(text)).collect::<Result<Vec<_>>>()?;
            let mut seen: HashSet<String> =
                task.file.all(field).map(|entry| entry.text.clone()).collect();
            texts.retain(|text| !text::says_nothing(text) && seen.insert(text.clone()));
            task.file.add_all(field, &texts);
        }
        if let Some(number) = self.issue {
            task.file.set_issue(number);
        }
        task.file.issue = issue;
        self.set_progress(task)
    }

    fn set_progress(&self, task: &mut Task) -> Result<()> {
        let has_progress =
            self.marks.iter().any(|(_, mark)| matches!(mark, Mark::InProgress | Mark::Done));
        let mut status = self.status;
        if has_progress && task.mark() == Some(Mark::NotStarted) {
            status = status.or(Some(Mark::InProgress));
            if task.phase == PLANNING {
                IMPLEMENTATION.clone_into(&mut task.phase);
            }
        }
        if let Some(phase) = &self.phase {
            task.phase = storable(phase)?.to_lowercase();
        }
        if let Some(mark) = status.filter(|mark| task.mark() != Some(*mark)) {
            mark.symbol().clone_into(&mut task.status);
        }
        Ok(())
    }
}

fn unblock(task: &mut Task, words: &str) -> Result<()> {
    let all: Vec<String> = task.file.all(Field::Blocker).map(|entry| entry.text.clone()).collect();
    let exact = all.iter().find(|text| *text == words);
    let fitting: Vec<&String> = all
        .iter()
        .filter(|text| phrase::normalize(text).contains(&phrase::normalize(words)))
        .collect();
    match (exact, &fitting[..]) {
        (Some(text), _) | (None, &[text]) => task.file.remove(Field::Blocker, text),
        _ if all.is_empty() => bail!(tr_error!(
            "{} has no blocker; leave out --unblock",
            "{} 没有阻碍；请去掉 --unblock",
            task.label()
        )),
        _ => bail!(tr_error!(
            "give --unblock words of just one of these: {all:?}",
            "--unblock 后的词只能对应其中一项：{all:?}"
        )),
    }
    Ok(())
}
