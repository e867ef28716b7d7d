//! `handoff demo`: one session and its compaction, through the code that the hooks run.

mod script;
mod stage;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use handoff_agents::claude::Reply;
use handoff_base::text::{Language, WordIndex, block_quote};
use handoff_base::{text, tr};
use handoff_session::record::Record;
use handoff_session::record::notes::NoteKind;
use script::{Script, Step};
use stage::Stage;

use crate::args::Args;
use crate::context::Context;
use crate::style;

const PAUSE: Duration = Duration::from_millis(250);

pub fn run(context: &Context<'_>, is_chinese: bool, out: &mut dyn Write) -> Result<()> {
    let language = if is_chinese { Language::Chinese } else { context.language };
    let (script, stage) = (Script::bundled(language)?, Stage::new(language, context.env.now)?);
    let heading = |english: &str, chinese: &str| style::heading(language.pick(english, chinese));

    writeln!(
        out,
        "{}",
        heading("1. A made-up session fills the context", "1. 一段虚构的会话逐渐填满上下文")
    )?;
    for step in &script.steps {
        let reply = stage.play(step)?;
        writeln!(out, "{}", describe(step, language))?;
        if let Reply::Notice(notice) = reply {
            writeln!(out, "     {notice}")?;
        }
        if matches!(step, Step::Call(_) | Step::Reply { .. }) {
            writeln!(out, "     {}", style::with_own_colours(&stage.status_line()?))?;
        }
        if std::io::stdout().is_terminal() {
            std::thread::sleep(PAUSE);
        }
    }

    let facts = facts(&stage.record()?, language);
    let restored = stage.compact(&script.summary)?.replace(&*stage.env.home.to_string_lossy(), "~");
    let (in_summary, in_restored) = (WordIndex::new(&script.summary), WordIndex::new(&restored));
    let lost: Vec<_> = facts.iter().filter(|(_, words)| !in_summary.says(words)).collect();
    writeln!(
        out,
        "\n{}",
        heading(
            "2. Claude Code compacts it again, to this summary",
            "2. Claude Code 再次把它压缩成摘要"
        )
    )?;
    writeln!(
        out,
        "{}\n\n{}",
        block_quote(&script.summary),
        heading("3. The summary lost", "3. 摘要丢掉了")
    )?;
    for (kind, words) in &lost {
        writeln!(out, "{} {kind}: {words}", style::bad("✗"))?;
    }
    writeln!(
        out,
        "\n{}",
        heading("4. auto-handoff gives the model this", "4. auto-handoff 把这些交还给模型")
    )?;
    let (back, lost, size) = (
        lost.iter().filter(|(_, words)| in_restored.says(words)).count(),
        lost.len(),
        text::units(&restored),
    );
    let verdict = tr!(
        language,
        "{back} of the {lost} came back, in {size} characters, with no model call.",
        "丢失的 {lost} 项找回了 {back} 项，共 {size} 个字符，没有调用模型。"
    );
    Ok(writeln!(out, "{}\n\n{}", block_quote(&restored), style::good(&verdict))?)
}

/// Gives `look` the bundled session's project and transcript, as they are some time after its compaction.
pub fn played<T>(
    context: &Context<'_>,
    look: impl FnOnce(&Context<'_>, Option<&Path>) -> Result<T>,
) -> Result<T> {
    let (script, stage) =
        (Script::bundled(context.language)?, Stage::new(context.language, context.env.now)?);
    script.steps.iter().try_for_each(|step| stage.play(step).map(drop))?;
    stage.compact(&script.summary)?;
    script.afterwards.iter().try_for_each(|step| stage.play(step).map(drop))?;
    let mut staged = Context::new(&stage.env)?;
    staged.project.clone_from(&stage.project);
    for words in script.commands {
        let command =
            Args::try_parse_from(std::iter::once("handoff".to_owned()).chain(words))?.command;
        super::run(command, &staged, &mut std::io::sink())?;
    }
    look(&staged, Some(&stage.transcript()))
}

fn describe(step: &Step, language: Language) -> String {
    match step {
        Step::Prompt { user } => format!("{} {user}", style::heading(">")),
        Step::Reply { reply, .. } => format!("  ● {reply}"),
        Step::Compaction { compacted } => {
            let lead = language.pick(
                "(the model ends its summary with the notes that auto-handoff asks for)",
                "（模型按 auto-handoff 的要求，在摘要末尾补上笔记）",
            );
            let lines: String = compacted.lines().map(|line| format!("\n     {line}")).collect();
            format!("{} {lead}{lines}", style::heading("> /compact"))
        }
        Step::Call(call) => {
            let subject =
                ["command", "file_path", "subject"].iter().find_map(|key| call.input[key].as_str());
            let outcome = if call.fails {
                style::bad(language.pick(" failed", " 失败"))
            } else {
                String::new()
            };
            format!("  ● {}({}){outcome}", call.tool, subject.unwrap_or_default())
        }
    }
}

/// What the model needs in order to go on, each with what kind of thing it is.
fn facts(record: &Record, language: Language) -> Vec<(&'static str, String)> {
    let rules = record
        .conversation
        .rules
        .iter()
        .map(|rule| (language.pick("rule", "规则"), &rule.quote.text));
    let tasks = record
        .work
        .open_tasks()
        .map(|task| (language.pick("open task", "未完成任务"), &task.subject));
    let failures = record
        .commands
        .unresolved()
        .filter(|failure| failure.later.is_none())
        .map(|failure| (language.pick("failing", "仍在失败"), &failure.command));
    let files =
        record.work.changed.iter().map(|file| (language.pick("changed", "已修改"), &file.path));
    let notes = [
        (NoteKind::Finding, language.pick("finding", "发现")),
        (NoteKind::Pitfall, language.pick("dead end", "走不通的做法")),
    ];
    let notes = notes
        .into_iter()
        .flat_map(|(kind, name)| record.notes.in_force(kind).map(move |note| (name, &note.text)));
    rules
        .chain(notes)
        .chain(tasks)
        .chain(failures)
        .chain(files)
        .map(|(kind, words)| (kind, words.clone()))
        .collect()
}
