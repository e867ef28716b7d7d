//! `handoff board`, `handoff task` and `handoff plans`.

use std::io::Write;

use anyhow::{Result, ensure};
use handoff_core::internal::board::Mark;
use handoff_core::internal::board::changes::Changes;
use handoff_core::internal::board::commands::{Backup, Order, Outcome, overview};
use handoff_core::internal::board::table::Block;
use serde_json::json;

use super::print;
use crate::args::task::{Edits, IssueChoice, TaskCommand, Which};
use crate::ask;
use crate::context::Context;

pub fn board(context: &Context<'_>, is_json: bool, out: &mut dyn Write) -> Result<()> {
    print(&context.tracker().board()?, is_json, out)
}

pub fn plans(
    context: &Context<'_>,
    name: Option<&str>,
    updates_index: bool,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    print(&context.tracker().plans(name, updates_index)?, is_json, out)
}

pub fn run(context: &Context<'_>, command: TaskCommand, out: &mut dyn Write) -> Result<()> {
    let tracker = context.tracker();
    let (outcome, is_json) = match command {
        TaskCommand::New { title, kind, edits } => {
            let (order, planned) = order(context, Which::default(), &edits, false)?;
            let title = planned.filter(|_| title.is_empty()).unwrap_or_else(|| title.join(" "));
            (tracker.new_task(&kind, &title, &order)?, edits.json)
        }
        TaskCommand::Update { which, edits } => {
            (tracker.update(&order(context, which, &edits, false)?.0)?, edits.json)
        }
        TaskCommand::Checkpoint { which, edits, local, github } => {
            let backup = Backup {
                is_local: local,
                consent: github,
                replaces_issue: edits.issue == Some(IssueChoice::New),
                closes: false,
            };
            (tracker.checkpoint(&order(context, which, &edits, !local)?.0, backup)?, edits.json)
        }
        TaskCommand::Archive { which, cancelled, close, local, json } => {
            let (order, _) = order(context, which, &Edits::default(), false)?;
            let backup = Backup { is_local: local, closes: close, ..Backup::default() };
            (
                tracker.archive(
                    order,
                    if cancelled { Mark::Cancelled } else { Mark::Done },
                    backup,
                )?,
                json,
            )
        }
    };
    report(context, outcome, is_json, out)
}

/// The task is saved by now, so a question that nobody can answer is no failure.
fn report(
    context: &Context<'_>,
    outcome: Outcome,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let Outcome { mut text, task, question } = outcome;
    match question {
        Some(question) if !is_json && ask::is_possible() => {
            writeln!(out, "{text}\n")?;
            let Some(choice) = ask::choose(&question, context.language)? else { return Ok(()) };
            let order = Order { task: Some(task.path), ..Order::default() };
            let backup = Backup {
                consent: Some(choice.arguments.ends_with(&["on".to_owned()])),
                ..Backup::default()
            };
            let receipt = context.tracker().checkpoint(&order, backup)?.text;
            return Ok(writeln!(out, "{receipt}")?);
        }
        Some(question) => {
            text += &format!(
                "\n\n{question}\n{}",
                ask::how_to_answer("handoff task checkpoint", context.language)
            )
        }
        None => {}
    }
    print(
        &json!({ "task": overview::describe(&task, !task.is_finished()), "text": text }),
        is_json,
        out,
    )
}

/// With the title of the plan that it takes.
fn order(
    context: &Context<'_>,
    which: Which,
    edits: &Edits,
    may_make_issue: bool,
) -> Result<(Order, Option<String>)> {
    ensure!(
        may_make_issue || edits.issue != Some(IssueChoice::New),
        "an Issue is made by `handoff task checkpoint`, without --local"
    );
    let marked = [
        (&edits.reopen, Mark::NotStarted),
        (&edits.start, Mark::InProgress),
        (&edits.done, Mark::Done),
    ];
    let noted = [(&edits.analysis, Block::Analysis), (&edits.insight, Block::Insights)];
    let mut changes = Changes {
        goal: edits.goal.clone(),
        steps: edits.step.clone(),
        marks: marked
            .iter()
            .flat_map(|(names, mark)| names.iter().map(|name| (name.clone(), *mark)))
            .collect(),
        next: edits.next.clone(),
        phase: edits.phase.clone(),
        status: edits.status,
        decisions: edits.decision.clone(),
        blockers: edits.blocker.clone(),
        unblocked: edits.unblock.clone(),
        plan: None,
        issue: if let Some(IssueChoice::Number(number)) = edits.issue {
            Some(number)
        } else {
            None
        },
    };
    let title = edits
        .plan
        .as_ref()
        .map(|plan| context.tracker().take_plan(plan, &mut changes))
        .transpose()?;
    let notes = noted
        .iter()
        .flat_map(|(notes, block)| notes.iter().map(|note| (*block, note.clone())))
        .collect();
    Ok((Order { task: which.task.or(which.name), changes, side: which.side, notes }, title))
}
