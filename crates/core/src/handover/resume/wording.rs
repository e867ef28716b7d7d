//! Words the head of a resume: what is used, how old it is, what has changed, and what to do next.

use std::path::Path;

use handoff_base::text::{Language, code_span, time};
use handoff_base::{text, tr};
use handoff_memory::wording::quoted_from_board;
use handoff_session::{Ending, Layers};

use super::board::BoardState;
use super::git_changes::GitChanges;
use super::next_step::NextStep;
use crate::handover::saved::{Content, SavedState, StateFinder};
use crate::handover::wording::reset_time_suffix;

/// This says how another folder, in which a state was saved, relates to the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Elsewhere {
    OtherWorktree,
    /// It is another clone, or another folder of this one.
    SameRepository,
    OtherProject,
}

/// This line follows a document whose session is recorded on this machine.
pub fn whole_record(layers: &Layers, language: Language) -> String {
    let full = code_span(&layers.full().to_string_lossy());
    tr!(
        language,
        "\n\nEvery message and reply of that session: {full}",
        "\n\n该会话的全部消息和回复：{full}"
    )
}

pub fn from_board_alone(language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF resume] Resuming from the project's board and plans.",
        "[AUTO-HANDOFF 续接] 从项目的看板和计划继续。"
    )
}

pub fn nothing_to_resume(project: &Path, language: Language) -> String {
    let project = project.display();
    tr!(
        language,
        "there is nothing to resume in {project}; give a session that `handoff sessions` lists or the path of a handoff document, or write one with /handoff",
        "{project} 中没有可恢复的内容；请给出 `handoff sessions` 列出的会话或交接文档的路径，或用 /handoff 写一份"
    )
}

/// Says which state is used, and when and where it was saved.
pub fn opening<'a>(
    finder: &StateFinder<'a, '_>,
    saved: &SavedState<'a>,
    elsewhere: Option<(Elsewhere, &str)>,
    language: Language,
) -> Vec<String> {
    let StateFinder { env, project, .. } = *finder;
    let source = source(saved, language);
    let age = time::relative(saved.at, env.now, language);
    let date = time::absolute(saved.at);
    let mut lines = vec![tr!(
        language,
        "[AUTO-HANDOFF resume] Resuming from {source}. Saved {age} ({date}).",
        "[AUTO-HANDOFF 续接] 从{source}继续。保存时间：{age}（{date}）。"
    )];
    if let Some(limit) = saved.usage_limit() {
        let resets = reset_time_suffix(limit, env.now, language);
        lines.push(tr!(
            language,
            "It stopped at a usage limit{resets}, so its last request may be unfinished.",
            "它因用量达到上限而停止{resets}，最后一个请求可能没有完成。"
        ));
    }
    lines.extend(elsewhere.map(|(kind, there)| kind.line(there, project, language)));
    if let Some(later) = finder.later_state_of(saved) {
        let id = later.name(project);
        lines.push(tr!(
            language,
            "Its session went on afterwards; `handoff resume {id}` gives the later state.",
            "该会话之后还有进展；用 `handoff resume {id}` 查看最新状态。"
        ));
    }
    lines
}

pub fn other_choices(
    finder: &StateFinder<'_, '_>,
    others: &[SavedState<'_>],
    language: Language,
) -> Vec<String> {
    if others.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![tr!(language, "\n## Other choices", "\n## 其他可选项")];
    for other in others {
        let name = code_span(&text::clip(&other.name(finder.project), 200));
        let age = time::relative(other.at, finder.env.now, language);
        let agent = other.host().map(|host| format!("{}, ", host.title())).unwrap_or_default();
        lines.push(format!("- {name} ({agent}{age}) {}", other.title()).trim_end().to_owned());
    }
    lines.push(tr!(
        language,
        "Give one to `handoff resume` or `/handoff-resume`.",
        "把其中一项传给 `handoff resume` 或 `/handoff-resume` 即可。"
    ));
    lines
}

impl Elsewhere {
    fn line(self, there: &str, project: &Path, language: Language) -> String {
        let there = code_span(&text::clip(there, 300));
        let here = code_span(&project.to_string_lossy());
        match self {
            Self::OtherWorktree => tr!(
                language,
                "It is from another worktree, {there}; this is {here}. Its uncommitted changes are there.",
                "它来自另一个工作树 {there}，当前是 {here}。它未提交的改动在那边。"
            ),
            Self::SameRepository => tr!(
                language,
                "It is of this same project, and was written in {there}; this is {here}.",
                "它属于同一个项目，写于 {there}，当前是 {here}。"
            ),
            Self::OtherProject => tr!(
                language,
                "The project differs: it was written in {there}, and this is {here}.",
                "项目不一致：它写于 {there}，当前是 {here}。"
            ),
        }
    }
}

fn source(saved: &SavedState<'_>, language: Language) -> String {
    let agent = saved.host().map_or("", |host| host.title());
    let id = saved.session_id().unwrap_or_default();
    let path = code_span(&saved.path().unwrap_or(Path::new("")).to_string_lossy());
    match &saved.content {
        Content::Document(..) => tr!(language, "the document {path}", "文档 {path} "),
        Content::Log(..) => tr!(language, "the log {path}", "日志 {path} "),
        Content::Transcript(listed, _) => {
            let path = code_span(&listed.transcript.to_string_lossy());
            tr!(
                language,
                "the transcript of {agent} session {id}, {path}",
                " {agent} 会话 {id} 的对话记录 {path} "
            )
        }
        Content::Session(session, _) => {
            let how = match session.ending() {
                Ending::Closed => language.pick("was closed", "已正常结束"),
                Ending::Killed => language.pick("was cut off", "意外中断"),
                Ending::Running => language.pick("is still open", "仍在进行"),
                // The next line says how it ended.
                Ending::Unknown if saved.usage_limit().is_some() => {
                    return tr!(
                        language,
                        "the record of {agent} session {id}",
                        " {agent} 会话 {id} 的记录"
                    );
                }
                Ending::Unknown => language.pick("was not seen to end", "未见结束"),
            };
            tr!(
                language,
                "the record of {agent} session {id}, which {how}",
                " {agent} 会话 {id}（{how}）的记录"
            )
        }
    }
}

/// Says where the work stands now.
pub fn status(
    board: &BoardState,
    git: Option<&GitChanges>,
    step: &NextStep,
    language: Language,
) -> Vec<String> {
    let mut lines: Vec<String> = board.text.lines().map(str::to_owned).collect();
    if let Some(git) = git {
        lines.push(tr!(language, "\n## Git since then", "\n## 此后的 Git 变化"));
        lines.extend(git.lines(language));
    }
    lines.push(tr!(language, "\n## Next step", "\n## 接下来做什么"));
    lines.push(step.shown.clone().unwrap_or(tr!(language, "None is stated.", "没有写明。")));
    if let Some(other) = &board.next_step
        && step.text != board.next_step
        && step.text != Some(quoted_from_board(other, language))
    {
        lines.push(tr!(language, "By the board or the plan: {other}", "按看板或计划：{other}"));
    }
    lines
}
