//! Words the session's work: its commands, its files, and what it made.

use handoff_base::project::spelling;
use handoff_base::text::code_span;
use handoff_base::{text, tr};
use handoff_shell::folder;

use super::Describer;
use crate::record::commands::{Commands, Failure, LaterRun, Recipe};
use crate::record::corrections::{CAUSE_UNITS, Correction};
use crate::record::made::{Made, MadeKind};
use crate::record::work::{ChangedFile, Work};

/// Of a longer command that failed, only the steps at fault are shown.
const FAILED_COMMAND_UNITS: usize = 200;
const ERROR_LINES: usize = 3;
/// This exceeds the length of any command that is kept as having worked, so that none is cut.
const WHOLE_COMMAND_UNITS: usize = 400;

impl Describer<'_> {
    /// Shows a command on one line, with paths in the project made short.
    pub fn command(&self, command: &str, units: usize) -> String {
        code_span(&text::clip(&self.without_root(command), units))
    }

    /// Shortens the paths in the project that a command or a path has.
    pub fn without_root(&self, text: &str) -> String {
        let root = self.project.display().to_string();
        let text =
            text.strip_prefix(&format!("cd {root} && ")).or(self.inside(text)).unwrap_or(text);
        if root.is_empty() {
            text.to_owned()
        } else {
            text.replace(&format!(" {root}/"), " ").replace(&format!(":\"{root}/"), ":\"")
        }
    }

    pub fn recipe(&self, recipe: &Recipe) -> String {
        let command = self.command_in(&recipe.command, recipe.folder.as_deref());
        if !recipe.is_left_running() {
            return format!("- {command}");
        }
        tr!(self.language, "- {command} (started in the background)", "- {command}（在后台启动）")
    }

    /// Says what failed, how long ago, and what ran later.
    pub fn failure(&self, commands: &Commands, failure: &Failure) -> String {
        let language = self.language;
        let command = self.failed_command(failure);
        let age = match commands.calls_since(failure) {
            _ if failure.is_inherited => tr!(language, "in the earlier session", "在之前的会话中"),
            0 => tr!(language, "the last call", "最后一次调用"),
            1 => tr!(language, "1 call ago", "1 次调用之前"),
            calls => tr!(language, "{calls} calls ago", "{calls} 次调用之前"),
        };
        let has_more = failure.error.contains('\n');
        let mut lines =
            failure.error.lines().filter(|line| !has_more || !line.starts_with("Exit code"));
        let later = String::from_iter(failure.later.iter().map(|run| self.later_run(run)));
        // Beside a run that passed, the error most often no longer matters.
        if failure.later.as_ref().is_some_and(|run| run.has_passed == Some(true)) {
            let error = text::clip(lines.next().unwrap_or_default(), CAUSE_UNITS);
            return tr!(
                language,
                "- {command} ({age}: \"{error}\"). {later}",
                "- {command}（{age}：“{error}”）。{later}"
            );
        }
        let error = String::from_iter(lines.take(ERROR_LINES).map(|line| format!("\n  > {line}")));
        let line = tr!(language, "- {command} ({age}){error}", "- {command}（{age}）{error}");
        format!("{line}\n  {later}").trim_end().to_owned()
    }

    pub fn later_run(&self, run: &LaterRun) -> String {
        let command = text::clip(&run.command, FAILED_COMMAND_UNITS);
        let command = self.command_in(&command, run.folder.as_deref());
        match run.has_passed {
            Some(true) => tr!(self.language, "Later, {command} passed.", "之后 {command} 通过。"),
            Some(false) => tr!(self.language, "Later, {command} failed.", "之后 {command} 失败。"),
            None => tr!(
                self.language,
                "Later, {command} ran, and its outcome was not seen.",
                "之后运行过 {command}，结果未知。"
            ),
        }
    }

    /// Shows the run that failed, with its folder.
    pub fn failed_command(&self, failure: &Failure) -> String {
        let steps: Vec<_> = failure.steps().collect();
        let command = &failure.command;
        let is_plain = text::units(command) <= FAILED_COMMAND_UNITS && !command.contains('\n');
        let needs_whole =
            steps.iter().any(|step| step.text().contains('$')) && !command.contains("<<");
        let folder = steps.first().and_then(|step| step.folder.as_deref());
        if steps.is_empty() || needs_whole || (is_plain && command.contains("cd ")) {
            return self.command(command, FAILED_COMMAND_UNITS);
        }
        if is_plain {
            return self.command_in(command, folder);
        }
        let texts: Vec<String> = steps.iter().map(|step| step.text_in_setting()).collect();
        self.command_in(&text::clip(&texts.join("; "), FAILED_COMMAND_UNITS), folder)
    }

    pub fn correction(&self, correction: &Correction) -> String {
        let Correction { failed, worked, cause, failed_in, worked_in } = correction;
        let show = |command: &str, own: &Option<String>| match self.shown_folder(own.as_deref()) {
            None if failed_in != worked_in => {
                let command = self.command_in(command, None);
                tr!(self.language, "{command} in the project's root", "{command}（在项目根目录）")
            }
            _ => self.command_in(command, own.as_deref()),
        };
        // Git and its kin work the same in every folder of a repository.
        let works_anywhere = ["git ", "gh "].iter().any(|program| worked.starts_with(program));
        let is_same_folder = failed_in == worked_in;
        let failed = if is_same_folder { code_span(failed) } else { show(failed, failed_in) };
        let worked = if is_same_folder && works_anywhere {
            code_span(worked)
        } else {
            show(worked, worked_in)
        };
        tr!(
            self.language,
            "- {failed} failed (\"{cause}\"); {worked} worked",
            "- {failed} 失败（“{cause}”）；{worked} 可用"
        )
    }

    pub fn made(&self, made: &Made) -> String {
        let language = self.language;
        let kind = match made.kind {
            MadeKind::PullRequest => language.pick("Pull request", "拉取请求"),
            MadeKind::Issue => "Issue",
            MadeKind::Branch => language.pick("Branch", "分支"),
            MadeKind::Tag => language.pick("Tag", "标签"),
            MadeKind::Release => language.pick("Release", "发布版本"),
            MadeKind::Worktree => language.pick("Worktree", "工作树"),
            MadeKind::Subagent => language.pick("Background subagent", "后台子智能体"),
        };
        // A number has no `#`, since `#12` would read as the user's twelfth message.
        let name = match made.kind {
            MadeKind::PullRequest | MadeKind::Issue => made.name.clone(),
            MadeKind::Worktree => code_span(&self.path(&made.name)),
            _ => code_span(&made.name),
        };
        let mut line = format!("- {kind} {name}");
        if let Some(branch) = made.branch.as_deref().map(code_span) {
            line += &tr!(language, " on branch {branch}", "（分支 {branch}）");
        }
        line.extend(made.title.iter().map(|title| format!(" \"{title}\"")));
        line.extend(made.address.iter().map(|address| format!(" {address}")));
        line
    }

    /// Shows a changed file for a list, with the name under which it was edited if it has moved
    /// since.
    pub fn changed_file(&self, work: &Work, path: &str) -> String {
        let shown = |path: &str| {
            let path = self.path(path);
            if path.contains([',', ' ', '<']) { code_span(&path) } else { path }
        };
        match (shown(path), work.former_name(path).map(shown)) {
            (path, Some(former)) => {
                tr!(self.language, "{path} (was {former})", "{path}（原为 {former}）")
            }
            (path, None) => path,
        }
    }

    /// Shows a changed file with the line of its latest edit.
    pub fn place(&self, file: &ChangedFile) -> String {
        self.path(&file.path) + &file.line.map(|line| format!(":{line}")).unwrap_or_default()
    }

    fn command_in(&self, command: &str, folder: Option<&str>) -> String {
        match self.shown_folder(folder) {
            // A path that is made short would be wrong from another folder.
            Some(folder) => {
                let command = code_span(&text::clip(command, WHOLE_COMMAND_UNITS));
                tr!(self.language, "{command} in {folder}", "{command}（在 {folder} 中）")
            }
            None => self.command(command, WHOLE_COMMAND_UNITS),
        }
    }

    /// Returns `None` for the project's root.
    fn shown_folder(&self, folder: Option<&str>) -> Option<String> {
        let folder = folder?.trim_matches(['"', '\'']);
        let root = folder::resolve(None, &self.project.to_string_lossy());
        let is_root = folder == "."
            || folder::is_same(folder, &root)
            || spelling::is_same(folder.as_ref(), self.project);
        (!is_root).then(|| self.path(folder))
    }
}
