//! What one command changes in a task.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use handoff_base::redact::redact;
use handoff_base::text;
use handoff_base::text::phrase;

use crate::file::Field;
use crate::{IMPLEMENTATION, Mark, PLANNING, Task};

const LONGEST_UNITS: usize = 4_000;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub goal: Option<String>,
    pub steps: Vec<String>,
    /// Checkpoints by number, with their new marks.
    pub marks: Vec<(String, Mark)>,
    pub next: Option<String>,
    pub phase: Option<String>,
    pub status: Option<Mark>,
    pub decisions: Vec<String>,
    pub blockers: Vec<String>,
    /// Words of each blocker that is over. Empty words mean the only one.
    pub unblocked: Vec<String>,
    pub plan: Option<String>,
    pub issue: Option<u64>,
}

/// Redacted, on one line, and within the limit.
pub fn storable(text: &str) -> Result<String> {
    ensure!(
        text::units(text) <= LONGEST_UNITS,
        "a line of a task holds at most {LONGEST_UNITS} characters; put more in its file"
    );
    Ok(text::one_line(&redact(text)))
}

impl Changes {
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
            let known: Vec<&str> = task.file.steps.iter().map(|step| step.id.as_str()).collect();
            let step = task.file.step(name).cloned();
            let step = step.with_context(|| {
                format!(
                    "{} has no checkpoint {name:?}, only {known:?}; add one with --step",
                    task.label()
                )
            })?;
            task.file.set_mark(&step, *mark);
        }
        // A next action that only named a checkpoint ends with it.
        if task.file.next().is_some()
            && task.file.next() == open_before.as_deref()
            && !self.marks.is_empty()
        {
            task.file.set(
                Field::Next,
                &task.file.open_step().map(|step| step.text.clone()).unwrap_or_default(),
            );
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
            task.file.set_in_footer("Issue", &format!("#{number}"));
        }
        task.file.issue = issue;
        self.set_progress(task)
    }

    fn set_progress(&self, task: &mut Task) -> Result<()> {
        let has_begun =
            self.marks.iter().any(|(_, mark)| matches!(mark, Mark::InProgress | Mark::Done));
        let begun =
            (has_begun && task.mark() == Some(Mark::NotStarted)).then_some(Mark::InProgress);
        if begun.is_some() && task.phase == PLANNING {
            IMPLEMENTATION.clone_into(&mut task.phase);
        }
        if let Some(phase) = &self.phase {
            task.phase = storable(phase)?.to_lowercase();
        }
        if let Some(mark) = self.status.or(begun).filter(|mark| task.mark() != Some(*mark)) {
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
        _ if all.is_empty() => bail!("{} has no blocker; leave out --unblock", task.label()),
        _ => bail!("give --unblock words of just one of these: {all:?}"),
    }
    Ok(())
}
