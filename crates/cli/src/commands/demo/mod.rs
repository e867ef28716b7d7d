//! `handoff demo` plays one session and its compaction through the code that the hooks run.

mod script;
mod stage;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use handoff_agents::claude::Reply;
use handoff_base::text::{Language, WordIndex, block_quote};
use handoff_base::{text, tr};
use handoff_session::record::Record;
use handoff_session::record::notes::NoteKind;
use script::{Script, Step};
use stage::Stage;

use crate::context::{Caller, Context};
use crate::{args, style};

const PAUSE: Duration = Duration::from_millis(250);

pub fn run(context: &Context<'_>, is_chinese: bool, out: &mut dyn Write) -> Result<()> {
    let language = if is_chinese { Language::Chinese } else { context.language };
    let script = Script::bundled(language)?;
    let stage = Stage::new(language, context.env.now)?;
    let heading = |english: &str, chinese: &str| style::heading(language.pick(english, chinese));

    let title =
        heading("1. A made-up session fills the context", "1. 一段虚构的会话逐渐填满上下文");
    writeln!(out, "{title}")?;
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
    let restored = stage.compact("auto", &script.summary)?;
    let restored = restored.replace(&*stage.env.home.to_string_lossy(), "~");
    let title = heading(
        "2. Claude Code compacts it again, to this summary",
        "2. Claude Code 再次把它压缩成摘要",
    );
    writeln!(out, "\n{title}\n{}", block_quote(&script.summary))?;

    writeln!(out, "\n{}", heading("3. The summary lost", "3. 摘要丢掉了"))?;
    let in_summary = WordIndex::new(&script.summary);
    let lost: Vec<_> = facts.iter().filter(|(_, words)| !in_summary.says(words)).collect();
    for (kind, words) in &lost {
        writeln!(out, "{} {kind}: {words}", style::bad("✗"))?;
    }

    let title = heading("4. auto-handoff gives the model this", "4. auto-handoff 把这些交还给模型");
    writeln!(out, "\n{title}")?;
    let in_restored = WordIndex::new(&restored);
    let back = lost.iter().filter(|(_, words)| in_restored.says(words)).count();
    let lost = lost.len();
    let size = text::units(&restored);
    let verdict = tr!(
        language,
        "{back} of the {lost} came back, in {size} characters, with no model call.",
        "丢失的 {lost} 项找回了 {back} 项，共 {size} 个字符，没有调用模型。"
    );
    Ok(writeln!(out, "{}\n\n{}", block_quote(&restored), style::good(&verdict))?)
}

/// Gives `read` the bundled session's project and transcript, as they are some time after its
/// compaction.
pub fn with_bundled_session<T>(
    context: &Context<'_>,
    read: impl FnOnce(&Context<'_>, Option<&Path>) -> Result<T>,
) -> Result<T> {
    let script = Script::bundled(context.language)?;
    let stage = Stage::new(context.language, context.env.now)?;
    script.steps.iter().try_for_each(|step| stage.play(step).map(drop))?;
    stage.compact("auto", &script.summary)?;
    script.afterwards.iter().try_for_each(|step| stage.play(step).map(drop))?;
    let mut staged = Context::new(&stage.env, Caller::Program)?;
    staged.project.clone_from(&stage.project);
    for words in script.commands {
        let command = args::parse(words.iter().map(String::as_str))?;
        super::run(command, &staged, &mut std::io::sink())?;
    }
    read(&staged, Some(&stage.transcript()))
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

/// Returns what the model needs in order to go on, each with a word for its kind.
fn facts(record: &Record, language: Language) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    let mut add = |english, chinese, text: &str| {
        facts.push((language.pick(english, chinese), text.to_owned()));
    };
    for rule in record.conversation.rules.iter() {
        add("rule", "规则", &rule.quote.text);
    }
    for note in record.notes.in_force(NoteKind::Finding) {
        add("finding", "发现", &note.text);
    }
    for note in record.notes.in_force(NoteKind::Pitfall) {
        add("dead end", "走不通的做法", &note.text);
    }
    for task in record.work.open_tasks() {
        add("open task", "未完成任务", &task.subject);
    }
    for failure in record.commands.unresolved().filter(|failure| failure.later.is_none()) {
        add("failing", "仍在失败", &failure.command);
    }
    for file in record.work.changed.iter() {
        add("changed", "已修改", &file.path);
    }
    facts
}
