//! These checks find out whether the plugin, its programs and its settings are in place.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use handoff_agents::claude::settings;
use handoff_base::text::ErrorText;
use handoff_base::{Environment, process, tr_error};

use super::{Check, Finding};
use crate::context::Context;
use crate::install::registry::{InstalledPlugin, Standing};
use crate::install::settings_file::SettingsFile;
use crate::install::{codex, entries, files, registry};

/// This is the oldest release that the compaction test is run against.
const OLDEST_HOST: [u32; 3] = [2, 1, 139];

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let env = context.env;
    let standing = registry::standing(env, &context.project);
    if matches!(standing, Standing::NotInstalled) && codex::is_set_up(env) {
        let detail = tr_error!("it is set up for Codex alone", "只为 Codex 做了设置");
        return vec![
            Check("plugin").note(
                detail,
                tr_error!(
                    "run install.sh to add Claude Code",
                    "运行 install.sh，把它也装到 Claude Code 里"
                ),
            ),
            link(env),
        ];
    }
    let mut findings = vec![host_version(env)];
    let mut readable = Vec::new();
    for (_, path) in settings::sources(env, &context.project) {
        match SettingsFile::read(path.clone()) {
            Ok(file) => readable.push(file),
            Err(error) => findings.push(Check("settings").problem(
                format!("{}: {}", path.display(), error.root_cause()),
                tr_error!(
                    "correct the file; Claude Code ignores it as it is",
                    "改正该文件；Claude Code 目前会忽略它"
                ),
            )),
        }
    }
    findings.extend(plugin(standing));
    findings.extend([status_line(context, &readable), permissions(&readable), link(env)]);
    findings
}

fn host_version(env: &Environment) -> Finding {
    let check = Check("Claude Code");
    let oldest = OLDEST_HOST.map(|part| part.to_string()).join(".");
    let timeout = Duration::from_secs(10);
    let output = process::run(Command::new(process::claude(env)).arg("--version"), b"", timeout);
    let version = output.as_ref().ok().and_then(|output| output.stdout.split_whitespace().next());
    let Some(version) = version else {
        return check.note(
            tr_error!("`claude` is not on PATH", "PATH 中没有 `claude`"),
            tr_error!(
                "install Claude Code {oldest} or later",
                "安装 Claude Code {oldest} 或更新版本"
            ),
        );
    };
    let parts: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    let detail =
        tr_error!("{version}; the oldest supported is {oldest}", "{version}；最低支持 {oldest}");
    if parts[..] < OLDEST_HOST[..] {
        check.problem(detail, tr_error!("run `claude update`", "运行 `claude update`"))
    } else {
        check.ok(detail)
    }
}

fn plugin(standing: Standing) -> Vec<Finding> {
    let check = Check("plugin");
    let plugin = match &standing {
        Standing::Running(copy) | Standing::Disabled(copy) | Standing::Silenced(copy, _) => {
            Some(copy)
        }
        Standing::NotInstalled | Standing::OnlyFor(_) => None,
    };
    let registered = match (standing.fault(), plugin) {
        (Some((fault, fix)), _) => check.problem(fault, fix),
        (None, Some(InstalledPlugin { id, root, .. })) => {
            let root = root.display();
            check.ok(tr_error!("{id} in {root}", "{id}，位于 {root}"))
        }
        (None, None) => check.problem(
            tr_error!("it is not installed", "尚未安装"),
            tr_error!("run install.sh", "运行 install.sh"),
        ),
    };
    std::iter::once(registered).chain(plugin.map(|plugin| hooks(&plugin.root))).collect()
}

fn hooks(root: &Path) -> Finding {
    let check = Check("hooks");
    let folder = root.display();
    if root.join("Cargo.toml").exists() {
        return check.problem(
            tr_error!(
                "{folder} is the source, which has no program",
                "{folder} 是源代码，其中没有程序"
            ),
            tr_error!(
                "run install.sh in a clone of the repository",
                "在仓库的克隆中运行 install.sh"
            ),
        );
    }
    let reinstall = tr_error!("install the plugin again", "重新安装插件");
    let table = registry::read_json(&root.join("hooks/hooks.json"));
    let Some(events) = table["hooks"].as_object() else {
        let detail = tr_error!(
            "{folder} has no readable hooks/hooks.json",
            "{folder} 中没有可读的 hooks/hooks.json"
        );
        return check.problem(detail, reinstall);
    };
    let commands = events.values().filter_map(|groups| groups[0]["hooks"][0]["command"].as_str());
    let mut programs =
        commands.map(|command| root.join(command.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")));
    let count = events.len();
    match programs.find_map(|program| fault_of(&program)) {
        Some(fault) => check.problem(fault, reinstall),
        None => {
            check.ok(tr_error!("{count} events, each with its program", "{count} 个事件，程序齐全"))
        }
    }
}

/// Says what keeps a program from running.
pub(super) fn fault_of(program: &Path) -> Option<ErrorText> {
    let name = program.display();
    let Ok(_metadata) = program.with_extension(std::env::consts::EXE_EXTENSION).metadata() else {
        return Some(tr_error!("{name} is missing", "{name} 不存在"));
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&_metadata) & 0o111 == 0 {
        return Some(tr_error!("{name} is not executable", "{name} 不可执行"));
    }
    None
}

fn status_line(context: &Context<'_>, files: &[SettingsFile]) -> Finding {
    let env = context.env;
    let check = Check("status line");
    let claude_mod = context.current_or_latest().and_then(|session| session.state.live_mod());
    if claude_mod.is_some_and(|it| !it.has_status_line) {
        return check.ok(tr_error!("the mod shows the bar", "由 mod 显示"));
    }
    let Some(file) = files.iter().find(|file| entries::status_command(&file.fields).is_some())
    else {
        return check.note(tr_error!("it is not set up", "尚未设置"), run_setup());
    };
    if let Some(words) = entries::our_words(&file.fields)
        && let Some(fault) = fault_of(&env.home.join(words[0].trim_start_matches("~/")))
    {
        check.problem(fault, run_setup())
    } else if entries::has_our_status_line(&file.fields) {
        check.ok(tr_error!("it is set up", "已设置"))
    } else if file.path == settings::user_file(env) {
        check.note(tr_error!("only your own is shown", "只显示你自己的状态栏"), run_setup())
    } else {
        let detail = tr_error!("{} sets another one", "{} 设置了另一个状态栏", file.path.display());
        check.note(
            detail,
            tr_error!(
                "remove statusLine there to see ours",
                "删除其中的 statusLine 即可看到我们的状态栏"
            ),
        )
    }
}

fn run_setup() -> String {
    tr_error!("run `handoff setup`", "运行 `handoff setup`").into()
}

fn permissions(files: &[SettingsFile]) -> Finding {
    let check = Check("permissions");
    let is_allowed = |rule| files.iter().any(|file| entries::allows(&file.fields, rule));
    match entries::ALLOW_RULES.iter().find(|rule| !is_allowed(rule)) {
        Some(rule) => check.note(
            tr_error!(
                "{rule} is not allowed, so Claude Code will ask",
                "{rule} 未获允许，Claude Code 会先询问"
            ),
            run_setup(),
        ),
        None => check.ok(tr_error!(
            "the model may run the harmless subcommands",
            "模型可以运行无害的子命令"
        )),
    }
}

fn link(env: &Environment) -> Finding {
    let check = Check("command");
    let link = files::link(env);
    if files::is_linked(env) && link.exists() {
        return check.ok(link.display().to_string());
    }
    check.note(
        tr_error!("{} does not lead to this program", "{} 没有指向本程序", link.display()),
        run_setup(),
    )
}
