//! These checks find out whether the plugin, its programs and its settings are in place.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use handoff_agents::claude::settings;
use handoff_base::text::Language;
use handoff_base::{Environment, process, tr};

use super::{Check, Finding};
use crate::context::Context;
use crate::install::registry::{InstalledPlugin, Standing};
use crate::install::settings_file::SettingsFile;
use crate::install::{codex, entries, files, registry};

/// This is the oldest release that the compaction test is run against.
const OLDEST_HOST: [u32; 3] = [2, 1, 139];
const RUN_SETUP: &str = "run `handoff setup`";

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let env = context.env;
    let standing = registry::standing(env, &context.project);
    if matches!(standing, Standing::NotInstalled) && codex::is_set_up(env) {
        let detail = "it is set up for Codex alone";
        return vec![Check("plugin").note(detail, "run install.sh to add Claude Code"), link(env)];
    }
    let mut findings = vec![host_version(env)];
    let mut readable = Vec::new();
    for (_, path) in settings::sources(env, &context.project) {
        match SettingsFile::read(path.clone()) {
            Ok(file) => readable.push(file),
            Err(error) => findings.push(Check("settings").problem(
                format!("{}: {}", path.display(), error.root_cause()),
                "correct the file; Claude Code ignores it as it is",
            )),
        }
    }
    findings.extend(plugin(standing, context.language));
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
        return check
            .note("`claude` is not on PATH", format!("install Claude Code {oldest} or later"));
    };
    let parts: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    let detail = format!("{version}; the oldest supported is {oldest}");
    if parts[..] < OLDEST_HOST[..] {
        check.problem(detail, "run `claude update`")
    } else {
        check.ok(detail)
    }
}

fn plugin(standing: Standing, language: Language) -> Vec<Finding> {
    let check = Check("plugin");
    let plugin = match &standing {
        Standing::Running(copy) | Standing::Disabled(copy) | Standing::Silenced(copy, _) => {
            Some(copy)
        }
        Standing::NotInstalled | Standing::OnlyFor(_) => None,
    };
    let registered = match (standing.fault(language), plugin) {
        (Some((fault, fix)), _) => check.problem(fault, fix),
        (None, Some(InstalledPlugin { id, root, .. })) => {
            let root = root.display();
            check.ok(tr!(language, "{id} in {root}", "{id}，位于 {root}"))
        }
        (None, None) => check.problem(
            tr!(language, "it is not installed", "尚未安装"),
            tr!(language, "run install.sh", "运行 install.sh"),
        ),
    };
    std::iter::once(registered).chain(plugin.map(|plugin| hooks(&plugin.root, language))).collect()
}

fn hooks(root: &Path, language: Language) -> Finding {
    let check = Check("hooks");
    let folder = root.display();
    if root.join("Cargo.toml").exists() {
        return check.problem(
            tr!(
                language,
                "{folder} is the source, which has no program",
                "{folder} 是源代码，其中没有程序"
            ),
            tr!(
                language,
                "run install.sh in a clone of the repository",
                "在仓库的克隆中运行 install.sh"
            ),
        );
    }
    let reinstall = tr!(language, "install the plugin again", "重新安装插件");
    let table = registry::read_json(&root.join("hooks/hooks.json"));
    let Some(events) = table["hooks"].as_object() else {
        let detail = tr!(
            language,
            "{folder} has no readable hooks/hooks.json",
            "{folder} 中没有可读的 hooks/hooks.json"
        );
        return check.problem(detail, reinstall);
    };
    let commands = events.values().filter_map(|groups| groups[0]["hooks"][0]["command"].as_str());
    let mut programs =
        commands.map(|command| root.join(command.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")));
    let count = events.len();
    match programs.find_map(|program| fault_of(&program, language)) {
        Some(fault) => check.problem(fault, reinstall),
        None => check.ok(tr!(
            language,
            "{count} events, each with its program",
            "{count} 个事件，程序齐全"
        )),
    }
}

/// Says what keeps a program from running.
pub(super) fn fault_of(program: &Path, language: Language) -> Option<String> {
    let name = program.display();
    let Ok(_metadata) = program.with_extension(std::env::consts::EXE_EXTENSION).metadata() else {
        return Some(tr!(language, "{name} is missing", "{name} 不存在"));
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&_metadata) & 0o111 == 0 {
        return Some(tr!(language, "{name} is not executable", "{name} 不可执行"));
    }
    None
}

fn status_line(context: &Context<'_>, files: &[SettingsFile]) -> Finding {
    let env = context.env;
    let check = Check("status line");
    let claude_mod = context.current_or_latest().and_then(|session| session.state.live_mod());
    if claude_mod.is_some_and(|it| !it.has_status_line) {
        return check.ok("the mod shows the bar");
    }
    let Some(file) = files.iter().find(|file| entries::status_command(&file.fields).is_some())
    else {
        return check.note("it is not set up", RUN_SETUP);
    };
    if let Some(words) = entries::our_words(&file.fields)
        && let Some(fault) =
            fault_of(&env.home.join(words[0].trim_start_matches("~/")), context.language)
    {
        check.problem(fault, RUN_SETUP)
    } else if entries::has_our_status_line(&file.fields) {
        check.ok("it is set up")
    } else if file.path == settings::user_file(env) {
        check.note("only your own is shown", RUN_SETUP)
    } else {
        let detail = format!("{} sets another one", file.path.display());
        check.note(detail, "remove statusLine there to see ours")
    }
}

fn permissions(files: &[SettingsFile]) -> Finding {
    let check = Check("permissions");
    let is_allowed = |rule| files.iter().any(|file| entries::allows(&file.fields, rule));
    match entries::ALLOW_RULES.iter().find(|rule| !is_allowed(rule)) {
        Some(rule) => {
            check.note(format!("{rule} is not allowed, so Claude Code will ask"), RUN_SETUP)
        }
        None => check.ok("the model may run the harmless subcommands"),
    }
}

fn link(env: &Environment) -> Finding {
    let check = Check("command");
    let link = files::link(env);
    if files::is_linked(env) && link.exists() {
        return check.ok(link.display().to_string());
    }
    check.note(format!("{} does not lead to this program", link.display()), RUN_SETUP)
}
