//! Whether everything is in place.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use handoff_agents::claude::settings;
use handoff_base::{Environment, process, store};
use serde_json::Value;

use super::{Check, Finding};
use crate::context::Context;
use crate::install::registry::Standing;
use crate::install::settings_file::SettingsFile;
use crate::install::{codex, entries, files, registry};

/// The oldest release that the compaction test is run against.
const OLDEST_HOST: [u32; 3] = [2, 1, 139];
const RUN_SETUP: &str = "run `handoff setup`";
const STAND_IN: &str = "is a stand-in";
const REINSTALL: &str = "run install.sh again";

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
    findings.extend(plugin(env, standing));
    findings.extend([status_line(env, &readable), permissions(&readable), link(env)]);
    findings
}

fn host_version(env: &Environment) -> Finding {
    let (check, oldest) =
        (Check("Claude Code"), OLDEST_HOST.map(|part| part.to_string()).join("."));
    let said = process::run(
        Command::new(process::claude(env)).arg("--version"),
        b"",
        Duration::from_secs(10),
    );
    let version =
        said.ok().and_then(|said| said.stdout.split_whitespace().next().map(str::to_owned));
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

fn plugin(env: &Environment, standing: Standing) -> Vec<Finding> {
    let check = Check("plugin");
    let plugin = match &standing {
        Standing::Running(it) | Standing::Disabled(it) | Standing::Silenced(it, _) => Some(it),
        Standing::NotInstalled | Standing::OnlyFor(_) => None,
    };
    let registered = match (standing.fault(), plugin) {
        (Some((fault, fix)), _) => check.problem(fault, fix),
        (None, Some(plugin)) => check.ok(format!("{} in {}", plugin.id, plugin.root.display())),
        (None, None) => check.problem("it is not installed", "run install.sh"),
    };
    std::iter::once(registered).chain(plugin.map(|plugin| hooks(env, &plugin.root))).collect()
}

fn hooks(env: &Environment, root: &Path) -> Finding {
    let check = Check("hooks");
    let table =
        store::read_text_lossy(&root.join("hooks/hooks.json")).ok().flatten().unwrap_or_default();
    let table: Value = serde_json::from_str(&table).unwrap_or_default();
    let Some(events) = table["hooks"].as_object() else {
        return check
            .problem(format!("{} has no readable hooks/hooks.json", root.display()), REINSTALL);
    };
    let commands = events.values().filter_map(|groups| groups[0]["hooks"][0]["command"].as_str());
    let programs =
        commands.map(|command| root.join(command.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")));
    // In a checkout the stand-ins stay, and pass each call on.
    let is_passed_on = |program: &PathBuf| {
        let fetched =
            files::fetched_dir(env).join("bin").join(program.file_name().unwrap_or_default());
        fault_of(program) == Some(STAND_IN) && fault_of(&fetched).is_none()
    };
    match programs
        .filter(|program| !is_passed_on(program))
        .find_map(|program| Some((fault_of(&program)?, program)))
    {
        Some((STAND_IN, _)) => check.problem(
            "the binaries are not there yet",
            format!(
                "start Claude Code to get them; {} has the last attempt",
                files::fetched_dir(env).join("log").display()
            ),
        ),
        Some((fault, program)) => {
            check.problem(format!("{} {fault}", program.display()), REINSTALL)
        }
        None => check.ok(format!("{} events, each with its binary", events.len())),
    }
}

pub(super) fn fault_of(program: &Path) -> Option<&'static str> {
    let mut opening = [0; 2];
    let opened = std::fs::File::open(program.with_extension(std::env::consts::EXE_EXTENSION));
    let Ok(_metadata) =
        opened.and_then(|mut file| file.read_exact(&mut opening).and_then(|()| file.metadata()))
    else {
        return Some("is missing");
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&_metadata) & 0o111 == 0 {
        return Some("is not executable");
    }
    (opening == *b"#!").then_some(STAND_IN)
}

fn status_line(env: &Environment, files: &[SettingsFile]) -> Finding {
    let check = Check("status line");
    let Some(file) = files.iter().find(|file| entries::status_command(&file.fields).is_some())
    else {
        return check.note("it is not set up", RUN_SETUP);
    };
    let program = entries::our_words(&file.fields).map(|words| words[0].clone());
    match program
        .as_ref()
        .and_then(|program| fault_of(&env.home.join(program.trim_start_matches("~/"))))
    {
        Some(fault) => check.problem(format!("{} {fault}", program.unwrap_or_default()), RUN_SETUP),
        None if entries::has_our_status_line(&file.fields) => check.ok("it is set up"),
        None if file.path == settings::user_file(env) => {
            check.note("only your own is shown", RUN_SETUP)
        }
        None => check.note(
            format!("{} sets another one", file.path.display()),
            "remove statusLine there to see ours",
        ),
    }
}

fn permissions(files: &[SettingsFile]) -> Finding {
    let check = Check("permissions");
    match entries::ALLOW_RULES
        .iter()
        .find(|rule| !files.iter().any(|file| entries::allows(&file.fields, rule)))
    {
        Some(rule) => {
            check.note(format!("{rule} is not allowed, so Claude Code will ask"), RUN_SETUP)
        }
        None => check.ok("the model may run the harmless subcommands"),
    }
}

fn link(env: &Environment) -> Finding {
    let (check, link) = (Check("command"), files::link(env));
    match files::is_linked(env) && link.exists() {
        true => check.ok(link.display().to_string()),
        false => check.note(format!("{} does not lead to this program", link.display()), RUN_SETUP),
    }
}
