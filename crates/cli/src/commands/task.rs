//! `handoff board`, `handoff task` and `handoff plans` show and change the tasks and plans.

use std::io::Write;

use anyhow::{Result, ensure};
use handoff_base::tr_error;
use handoff_board::changes::TaskChanges;
use handoff_board::commands::receipt::Receipt;
use handoff_board::commands::{BackupOptions, TaskRequest};
use handoff_board::question::{Answer, DoneOrAsk};
use handoff_board::table::Block;
use handoff_board::{Mark, plan, question, wording};
use handoff_core::tasks;

use super::print_with_text;
use crate::args::Plans;
use crate::args::task::{Edits, IssueChoice, TaskCommand, Which};
use crate::ask;
use crate::context::Context;

pub fn board(context: &Context<'_>, all: bool, is_json: bool, out: &mut dyn Write) -> Result<()> {
    if all {
        let boards = tasks::worktree_boards(&context.board());
        let text = wording::of_worktrees(&boards, context.language);
        return print_with_text(&boards, &text, is_json, out);
    }
    let overview = context.board().overview()?;
    print_with_text(&overview, &wording::overview(&overview, context.language), is_json, out)
}

pub fn plans(context: &Context<'_>, arguments: &Plans, out: &mut dyn Write) -> Result<()> {
    let list = tasks::plans(&context.board(), arguments.name.as_deref(), arguments.update_index)?;
    let text = plan::wording::list(&list, context.env.now, context.language);
    print_with_text(&list, &text, arguments.json, out)
}

pub fn run(context: &Context<'_>, command: TaskCommand, out: &mut dyn Write) -> Result<()> {
    let board = context.board();
    let (receipt, is_json) = match command {
        TaskCommand::New { title, kind, edits } => {
            ensure_no_new_issue(&edits)?;
            let (request, plan_title) = request(context, Which::default(), &edits)?;
            let title = match plan_title {
                Some(plan_title) if title.is_empty() => plan_title,
                _ => title.join(" "),
            };
            (board.new_task(&kind, &title, &request)?, edits.json)
        }
        TaskCommand::Update { which, edits } => {
            ensure_no_new_issue(&edits)?;
            let (request, _) = request(context, which, &edits)?;
            (until_answered(context, "task update", request, |it| board.update(it))?, edits.json)
        }
        TaskCommand::Checkpoint { which, edits, local, github } => {
            if local {
                ensure_no_new_issue(&edits)?;
            }
            let (request, _) = request(context, which, &edits)?;
            let backup = BackupOptions {
                is_local: local,
                consent: github,
                replaces_issue: edits.issue == Some(IssueChoice::New),
                closes: false,
            };
            (checkpoint(context, "task checkpoint", request, backup)?, edits.json)
        }
        TaskCommand::Archive { which, cancelled, close, local, json } => {
            let (mut request, _) = request(context, which, &Edits::default())?;
            request.changes.status = Some(if cancelled { Mark::Cancelled } else { Mark::Done });
            let backup = BackupOptions { is_local: local, closes: close, ..Default::default() };
            (checkpoint(context, "task archive", request, backup)?, json)
        }
    };
    let language = context.language;
    let text = wording::receipt(&receipt, language);
    let Some(question) = &receipt.question else {
        return print_with_text(&receipt, &text, is_json, out);
    };
    // The task is saved by now, so a question that nobody can answer is no failure.
    let prompt = question::wording::prompt(question, language);
    if is_json || !ask::is_possible(context) {
        let how = question::wording::how_to_answer("handoff task checkpoint", language);
        return print_with_text(&receipt, &format!("{text}\n\n{prompt}\n{how}"), is_json, out);
    }
    writeln!(out, "{text}\n")?;
    if let Some(Answer::MayPost(is_allowed)) = ask::choose(&prompt, language)? {
        let request = TaskRequest { task: Some(receipt.task.path.clone()), ..Default::default() };
        let backup = BackupOptions { consent: Some(is_allowed), ..Default::default() };
        let receipt = checkpoint(context, "task checkpoint", request, backup)?;
        writeln!(out, "{}", wording::receipt(&receipt, language))?;
    }
    Ok(())
}

fn checkpoint(
    context: &Context<'_>,
    command: &str,
    request: TaskRequest,
    backup: BackupOptions,
) -> Result<Receipt> {
    until_answered(context, command, request, |request| context.board().checkpoint(request, backup))
}

/// Makes the request, and makes it again with the answer to each question that it raises.
fn until_answered(
    context: &Context<'_>,
    command: &str,
    mut request: TaskRequest,
    call: impl Fn(&TaskRequest) -> Result<DoneOrAsk<Receipt>>,
) -> Result<Receipt> {
    loop {
        match call(&request)?.into_result() {
            Ok(receipt) => return Ok(receipt),
            Err(question) => request.answer(ask::require(context, &question, command)?),
        }
    }
}

fn ensure_no_new_issue(edits: &Edits) -> Result<()> {
    ensure!(
        edits.issue != Some(IssueChoice::New),
        tr_error!(
            "an Issue is made by `handoff task checkpoint`, without --local",
            "要创建 Issue，请运行 `handoff task checkpoint`，且不加 --local"
        )
    );
    Ok(())
}

/// Also returns the title of the plan, if `--plan` names one.
fn request(
    context: &Context<'_>,
    which: Which,
    edits: &Edits,
) -> Result<(TaskRequest, Option<String>)> {
    let mut marks = Vec::new();
    for (steps, mark) in [
        (&edits.reopen, Mark::NotStarted),
        (&edits.start, Mark::InProgress),
        (&edits.done, Mark::Done),
    ] {
        marks.extend(steps.iter().map(|step| (step.clone(), mark)));
    }
    let mut notes = Vec::new();
    for (texts, block) in [(&edits.analysis, Block::Analysis), (&edits.insight, Block::Insights)] {
        notes.extend(texts.iter().map(|text| (block, text.clone())));
    }
    let mut changes = TaskChanges {
        goal: edits.goal.clone(),
        steps: edits.step.clone(),
        marks,
        next: edits.next.clone(),
        phase: edits.phase.clone(),
        status: edits.status,
        decisions: edits.decision.clone(),
        blockers: edits.blocker.clone(),
        unblocked: edits.unblock.clone(),
        plan: None,
        issue: match edits.issue {
            Some(IssueChoice::Number(number)) => Some(number),
            Some(IssueChoice::New) | None => None,
        },
    };
    let take_plan = |name| tasks::take_plan(&context.board(), name, &mut changes);
    let title = edits.plan.as_deref().map(take_plan).transpose()?;
    Ok((TaskRequest { task: which.task.or(which.name), changes, side: which.side, notes }, title))
}
