//! The text of a resume: what was used, how old it is, what has changed since, and what to do next.

use std::path::Path;

use handoff_agents::claude::CONTEXT_CAP_UNITS;
use handoff_base::text::{Language, code_span, time};
use handoff_base::{Timestamp, text, tr};
use handoff_session::describe::Describer;
use handoff_session::record::UsageLimit;
use handoff_session::{Ending, Layers};
use serde::Serialize;

use crate::compose::Size;

/// What is left of the cap is for the slash command's closing instruction.
pub(crate) const BUDGET: Size = Size { units: CONTEXT_CAP_UNITS - 400, lines: 400 };
const MAX_COMMITS: usize = 8;

/// A state that can be resumed. Its fields are those of `resume --json`.
#[derive(Serialize)]
pub struct StateView {
    pub kind: &'static str,
    /// What `handoff resume` takes to choose it.
    pub name: String,
    pub title: String,
    pub timestamp: Timestamp,
    /// Of a session, as it is stored.
    pub agent: Option<&'static str>,
    #[serde(skip)]
    pub agent_title: Option<&'static str>,
    pub usage_limit: Option<UsageLimit>,
}

/// What has happened in git since a state was saved. Its fields are those of `resume --json`.
#[derive(Serialize)]
pub struct GitChanges {
    pub(crate) branch: String,
    /// The commit that is checked out. Empty before the first.
    #[serde(skip)]
    pub(crate) commit: String,
    pub(crate) saved_branch: Option<String>,
    /// Set if the saved commit is not in this branch's history.
    pub(crate) missing_commit: Option<String>,
    pub(crate) new_commits: Vec<String>,
    pub(crate) uncommitted: usize,
    /// `None` if there is no remote to push to.
    pub(crate) unpushed: Option<usize>,
}

/// All that comes before the saved state's own content.
pub(crate) struct Head<'a> {
    pub origin: Origin<'a>,
    pub saved_at: Timestamp,
    pub place: Place<'a>,
    pub usage_limit: Option<UsageLimit>,
    /// The session that wrote the document, if it went on afterwards.
    pub later_session: Option<String>,
    pub outlook: Outlook<'a>,
    pub others: Vec<StateView>,
}

/// Where a state was saved.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Here,
    OtherWorktree(&'a str),
    /// Another clone, or another folder of this one.
    SameRepository(&'a str),
    OtherProject(&'a str),
}

pub(crate) enum Origin<'a> {
    Document(&'a Path),
    Log(&'a Path),
    Session { id: &'a str, agent: &'static str, ending: Ending },
    Transcript { id: &'a str, agent: &'static str, path: &'a Path },
}

/// Where the work stands now.
pub(crate) struct Outlook<'a> {
    pub board_sections: &'a str,
    pub git: Option<&'a GitChanges>,
    pub next_step: Option<&'a str>,
    /// The step that the board or a plan names, if that is not the one chosen.
    pub other_step: Option<&'a str>,
}

/// `body` words the saved state within the room that the head leaves.
pub(crate) fn with_body(
    head: &Head<'_>,
    say: Describer<'_>,
    now: Timestamp,
    budget: Size,
    body: impl FnOnce(Size) -> String,
) -> String {
    let head = head.lines(say.project, now, say.language).join("\n");
    let body = body(budget.minus(Size::of(&head)));
    format!("{head}\n{body}").trim_end().to_owned()
}

/// Follows a document whose session is recorded on this machine.
pub(crate) fn whole_record(layers: &Layers, language: Language) -> String {
    let full = code_span(&layers.full().to_string_lossy());
    tr!(
        language,
        "\n\nEvery message and reply of that session: {full}",
        "\n\n该会话的全部消息和回复：{full}"
    )
}

pub(crate) fn board_alone(outlook: &Outlook<'_>, language: Language) -> String {
    let mut lines = vec![tr!(
        language,
        "[AUTO-HANDOFF resume] Resuming from the project's board and plans.",
        "[AUTO-HANDOFF 续接] 从项目的看板和计划继续。"
    )];
    lines.extend(outlook.lines(language));
    lines.join("\n")
}

pub(crate) fn nothing_to_resume(project: &Path, notices: &[String], language: Language) -> String {
    let project = project.display();
    let mut lines = vec![tr!(
        language,
        "there is nothing to resume in {project}; give a session that `handoff sessions` lists or the path of a handoff document, or write one with /handoff",
        "{project} 中没有可恢复的内容；请给出 `handoff sessions` 列出的会话或交接文档的路径，或用 /handoff 写一份"
    )];
    lines.extend_from_slice(notices);
    lines.join("\n")
}

/// Follows "a usage limit". Empty if the agent did not say when.
pub(crate) fn resetting(limit: UsageLimit, now: Timestamp, language: Language) -> String {
    let Some(at) = limit.resets_at else { return String::new() };
    let when = time::absolute(at);
    match at > now {
        true => tr!(language, " (it resets at {when})", "（将于 {when} 重置）"),
        false => tr!(language, " (it was reset at {when})", "（已于 {when} 重置）"),
    }
}

/// For the model, when `/handoff-resume` names an Issue.
pub fn fetch_it_yourself(number: u64, language: Language) -> String {
    tr!(
        language,
        "[AUTO-HANDOFF] A hook does not wait for GitHub. Run `handoff resume '#{number}'`, and go by what it prints.",
        "[AUTO-HANDOFF] 钩子不会等待 GitHub。请运行 `handoff resume '#{number}'`，以其输出为准。"
    )
}

/// For the model, after `/handoff`: its reply is added to the document.
pub fn notes_request(path: &Path, language: Language) -> String {
    let (path, lines) = (path.display(), handoff_session::describe::note::vocabulary(language));
    tr!(
        language,
        "[AUTO-HANDOFF] The handoff document {path} is written. It has the user's rules, the tasks, failures, changed files and git state. It has none of the user's messages, since it may be published: say what the work is for in your own words. \
         Your reply will be added to it, so use no tool. Write only what that record cannot know, for a successor who has seen none of this conversation. \
         Use these headings, leave out what has nothing to say, and include no secrets:\n\
         ## State\n(list items)\n## Next\n(list items in order, down to file:line)\n\
         ## Notes\n(what the successor would otherwise redo, get wrong or ask the user again. \
         One short line for each item, clear by itself, with exact names and values; at most 25)\n{lines}",
        "[AUTO-HANDOFF] 交接文档 {path} 已写好，其中有用户的规则、任务、失败、改动的文件和 Git 状态。文档可能被公开，所以不含用户的消息：请用你自己的话说明工作的目的。\
         你的回复会被追加到文档中，所以不要使用工具。只写记录里没有的内容，读者是完全没看过这段对话的接手人。\
         使用以下标题，没有内容的省略，不要写入密钥：\n\
         ## 当前状态\n（列表）\n## 下一步\n（列表，按顺序，具体到 文件:行号）\n\
         ## 笔记\n（接手人若不知道就会重做、做错或再次询问用户的内容。每条一行，简短且单独可懂，名称和数值要准确；最多 25 条）\n{lines}"
    )
}

impl Head<'_> {
    fn lines(&self, project: &Path, now: Timestamp, language: Language) -> Vec<String> {
        let source = self.origin.name(self.usage_limit.is_some(), language);
        let age = time::relative(self.saved_at, now, language);
        let date = time::absolute(self.saved_at);
        let mut lines = vec![tr!(
            language,
            "[AUTO-HANDOFF resume] Resuming from {source}. Saved {age} ({date}).",
            "[AUTO-HANDOFF 续接] 从{source}继续，保存于{age}（{date}）。"
        )];
        if let Some(limit) = self.usage_limit {
            let resets = resetting(limit, now, language);
            lines.push(tr!(
                language,
                "It stopped at a usage limit{resets}, so its last request may be unfinished.",
                "它因用量达到上限而停止{resets}，最后一个请求可能没有完成。"
            ));
        }
        lines.extend(self.place.line(project, language));
        if let Some(id) = &self.later_session {
            lines.push(tr!(
                language,
                "Its session went on afterwards; `handoff resume {id}` gives the later state.",
                "该会话之后还有进展；用 `handoff resume {id}` 查看最新状态。"
            ));
        }
        lines.extend(self.outlook.lines(language));
        if !self.others.is_empty() {
            lines.push(tr!(language, "\n## Other choices", "\n## 其他可选项"));
            for other in &self.others {
                let name = code_span(&text::clip(&other.name, 200));
                let age = time::relative(other.timestamp, now, language);
                let agent = other.agent_title.map(|it| format!("{it}, ")).unwrap_or_default();
                let line = format!("- {name} ({agent}{age}) {}", other.title);
                lines.push(line.trim_end().to_owned());
            }
            lines.push(tr!(
                language,
                "Give one to `handoff resume` or `/handoff-resume`.",
                "把其中一项传给 `handoff resume` 或 `/handoff-resume` 即可。"
            ));
        }
        lines
    }
}

impl Place<'_> {
    fn line(self, project: &Path, language: Language) -> Option<String> {
        let (Self::OtherWorktree(there) | Self::SameRepository(there) | Self::OtherProject(there)) =
            self
        else {
            return None;
        };
        let there = code_span(&text::clip(there, 300));
        let here = code_span(&project.to_string_lossy());
        Some(match self {
            Self::OtherWorktree(_) => tr!(
                language,
                "It is from another worktree, {there}; this is {here}. Its uncommitted changes are there.",
                "它来自另一个工作树 {there}，当前是 {here}。它未提交的改动在那边。"
            ),
            Self::SameRepository(_) => tr!(
                language,
                "It is of this same project, and was written in {there}; this is {here}.",
                "它属于同一个项目，写于 {there}，当前是 {here}。"
            ),
            _ => tr!(
                language,
                "The project differs: it was written in {there}, and this is {here}.",
                "项目不一致：它写于 {there}，当前是 {here}。"
            ),
        })
    }
}

impl Origin<'_> {
    fn name(&self, hit_limit: bool, language: Language) -> String {
        match self {
            Self::Document(path) => {
                let path = code_span(&path.to_string_lossy());
                tr!(language, "the document {path}", "文档 {path} ")
            }
            Self::Log(path) => {
                let path = code_span(&path.to_string_lossy());
                tr!(language, "the log {path}", "日志 {path} ")
            }
            Self::Transcript { id, agent, path } => {
                let path = code_span(&path.to_string_lossy());
                tr!(
                    language,
                    "the transcript of {agent} session {id}, {path}",
                    " {agent} 会话 {id} 的对话记录 {path} "
                )
            }
            // The next line says how it ended.
            Self::Session { id, agent, ending: Ending::Unknown } if hit_limit => {
                tr!(language, "the record of {agent} session {id}", " {agent} 会话 {id} 的记录")
            }
            Self::Session { id, agent, ending } => {
                let how = match ending {
                    Ending::Closed => language.pick("was closed", "已正常结束"),
                    Ending::Killed => language.pick("was cut off", "意外中断"),
                    Ending::Running => language.pick("is still open", "仍在进行"),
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
}

impl Outlook<'_> {
    fn lines(&self, language: Language) -> Vec<String> {
        let mut lines: Vec<String> = self.board_sections.lines().map(str::to_owned).collect();
        if let Some(git) = self.git {
            lines.push(tr!(language, "\n## Git since then", "\n## 此后的 Git 变化"));
            lines.extend(git.lines(language));
        }
        lines.push(tr!(language, "\n## Next step", "\n## 接下来做什么"));
        let none = language.pick("None is stated.", "没有写明。");
        lines.push(self.next_step.unwrap_or(none).to_owned());
        if let Some(other) = self.other_step {
            lines.push(tr!(language, "By the board or the plan: {other}", "按看板或计划：{other}"));
        }
        lines
    }
}

impl GitChanges {
    pub fn lines(&self, language: Language) -> Vec<String> {
        let branch = code_span(&text::clip(&self.branch, 120));
        let commit = &self.commit;
        let mut lines = vec![match &self.saved_branch {
            Some(saved) if *saved != self.branch => {
                let saved = code_span(saved);
                tr!(
                    language,
                    "- The branch differs: it was {saved}, and is now {branch}.",
                    "- 分支不一致：当时是 {saved}，现在是 {branch}。"
                )
            }
            _ if commit.is_empty() => {
                tr!(language, "- On branch {branch}.", "- 当前分支 {branch}。")
            }
            _ => tr!(
                language,
                "- On branch {branch}, at {commit}.",
                "- 当前分支 {branch}，位于 {commit}。"
            ),
        }];
        if let Some(commit) = &self.missing_commit {
            lines.push(tr!(
                language,
                "- Its commit, {commit}, is not in this branch's history.",
                "- 当时的提交 {commit} 不在当前分支的历史中。"
            ));
        }
        lines.push(match self.new_commits.len() {
            0 => tr!(language, "- No new commits.", "- 没有新提交。"),
            count => tr!(
                language,
                "- New commits ({count}), the latest first:",
                "- 新提交（{count} 个，由近及远）："
            ),
        });
        for commit in self.new_commits.iter().take(MAX_COMMITS) {
            lines.push(format!("  - {commit}"));
        }
        let uncommitted = self.uncommitted;
        lines.push(match self.unpushed {
            Some(unpushed) => tr!(
                language,
                "- Uncommitted paths: {uncommitted}. Unpushed commits: {unpushed}.",
                "- 未提交路径：{uncommitted}。未推送提交：{unpushed}。"
            ),
            None => tr!(
                language,
                "- Uncommitted paths: {uncommitted}. There is no remote.",
                "- 未提交路径：{uncommitted}。没有远程仓库。"
            ),
        });
        lines
    }
}
