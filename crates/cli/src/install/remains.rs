//! Says what is left after `handoff uninstall`. Our command is gone by then, so each thing comes
//! with a command of the system's own that deletes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use handoff_base::text::Language;
use handoff_base::{Environment, git, tr};
use handoff_session::layers;

use super::registry;

/// `projects` are the folders that sessions were held in, and `backup` is of the user's settings.
pub(super) fn describe(
    env: &Environment,
    projects: &BTreeSet<PathBuf>,
    backup: PathBuf,
    language: Language,
) -> String {
    let in_projects =
        |name: &str| Vec::from_iter(projects.iter().map(|project| project.join(name)));
    let mut records = vec![env.data_dir()];
    records
        .extend(projects.iter().flat_map(|project| layers::files_in(project).unwrap_or_default()));
    let git_folders = BTreeSet::from_iter(projects.iter().filter_map(|it| git::common_dir(it)));
    let in_git = git_folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let mut marks = Vec::from_iter(in_git.map(|entry| entry.path()));
    marks.retain(|path| {
        path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("auto-handoff-"))
    });
    marks.sort();
    let kinds = [
        (
            tr!(
                language,
                "The records of your sessions, and the plugin's settings. Without them, a later install imports purged sessions again",
                "会话记录和插件的设置。删除后，再次安装时会重新导入已清除的会话"
            ),
            records,
        ),
        (
            tr!(language, "Your memories and kept rules", "你的记忆和长期规则"),
            vec![env.memory_dir()],
        ),
        (tr!(language, "Your handoffs", "你的交接文档"), in_projects(".claude/handoffs")),
        (tr!(language, "Your tasks", "你的任务"), in_projects(handoff_board::FOLDER)),
        (
            tr!(language, "Claude Code's copy of the plugin", "Claude Code 缓存的插件副本"),
            vec![registry::cache(env)],
        ),
        (
            tr!(
                language,
                "The ids of your repositories, and which of them you turned off",
                "各仓库的标识，以及你在哪些仓库里关闭过记录"
            ),
            marks,
        ),
        (tr!(language, "Your settings from before the install", "安装之前的设置"), vec![backup]),
    ];
    let mut lines = Vec::new();
    for (kind, mut paths) in kinds {
        paths.retain(|path| path.exists());
        if !paths.is_empty() {
            lines.push(format!("  # {kind}"));
            lines.extend(paths.iter().map(|path| format!("  {}", removal(path))));
        }
    }
    if lines.is_empty() {
        return tr!(language, "Nothing is left.", "没有留下任何文件。");
    }
    let opening = tr!(
        language,
        "These stay, and a later install finds your data there. To delete one, run its line:",
        "以下内容仍然保留，再次安装时会继续使用其中的数据。如需删除，运行对应的那一行："
    );
    format!("{opening}\n{}", lines.join("\n"))
}

fn removal(path: &Path) -> String {
    let path = path.to_string_lossy();
    if cfg!(windows) {
        // PowerShell takes typographic apostrophes for quotes too.
        let quoted = ['\'', '‘', '’'].iter().fold(path.replace('/', "\\"), |path, quote| {
            path.replace(*quote, &format!("{quote}{quote}"))
        });
        return format!("Remove-Item -Recurse -Force -LiteralPath '{quoted}'");
    }
    format!("rm -rf {}", shlex::try_quote(&path).unwrap_or_default())
}
