//! The lines that a board command ends with, and the checks that they stand on.

use crate::internal::board::Task;
use crate::internal::board::desk::Desk;
use crate::internal::board::remote::Source;
use crate::text::Language;
use crate::{git, text, tr};

pub(crate) fn notices(desk: &Desk<'_>) -> String {
    desk.notices.iter().map(|notice| format!("⚠️ {notice}")).collect::<Vec<_>>().join("\n")
}

/// Reads back what was written, and looks at git again. `head` is the commit that was seen before.
pub(crate) fn saved(
    desk: &mut Desk<'_>,
    task: &Task,
    word: &str,
    head: Option<&str>,
    repository: Option<&str>,
) -> String {
    let (language, path, mark) =
        (desk.language, task.shown_path(), |is_so: bool| if is_so { "✅" } else { "⚠️" });
    let is_whole = desk.is_on_disk(task);
    if !is_whole {
        desk.notices.push(tr!(
            language,
            "{path} or its checkpoint was changed during the save; check it, and save again.",
            "{path} 或其 checkpoint 在存档期间被改动；请检查后重新存档。"
        ));
    }
    let mut second = tr!(language, "Local: {path} ", "本地: {path} ") + mark(is_whole);
    if let Some(baseline) = desk.baseline(task).filter(|_| head.is_some()) {
        let now = git::head(desk.project);
        second +=
            &format!(" | Git: {baseline} {}", mark(desk.drift(task, now.as_deref()).is_none()));
    }
    if let Some((repository, number)) = repository.zip(task.issue()) {
        second += &tr!(
            language,
            " | Remote: {repository}/issues/{number} ✅",
            " | 远程: {repository}/issues/{number} ✅"
        );
    }
    format!("{word} {} | {}\n{second}", task.label(), progress(task))
}

pub(crate) fn resumed(
    task: &Task,
    source: Source,
    has_drifted: Option<bool>,
    language: Language,
) -> String {
    let from = language.pick(
        ["local", "remote", "local and remote"][source as usize],
        ["本地", "远程", "本地+远程"][source as usize],
    );
    let (label, progress, path) = (task.label(), progress(task), task.shown_path());
    let first = tr!(
        language,
        "Resumed {label} | Source: {from} | {progress}",
        "已恢复 {label} | 来源:{from} | {progress}"
    );
    let git = match has_drifted {
        Some(false) => language.pick("matches", "一致"),
        Some(true) => language.pick("differs", "偏离"),
        None => "-",
    };
    if source == Source::Local {
        first
    } else {
        tr!(language, "{first}\nRebuilt: {path} | Git: {git}", "{first}\n重建: {path} | Git: {git}")
    }
}

fn progress(task: &Task) -> String {
    let next = task
        .next_action()
        .filter(|_| !task.is_finished())
        .map_or("-".to_owned(), |next| text::clip(&next, 200));
    format!("{} {} | Next: {next}", text::clip(&task.phase, 40), text::clip(&task.status, 40))
}
