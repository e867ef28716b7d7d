//! This module reads Codex's `config.toml`: when the user has it compact, whether it runs hooks, and
//! which of them they trust. A mistake in the file does not hide the rest of it.

use std::path::PathBuf;

use handoff_base::{Environment, Tokens, store};
use handoff_session::gauge::CompactionSettings;
use toml::de::{DeTable, DeValue};

use super::home;
use super::launch::Launch;

pub const LIMIT_KEY: &str = "model_auto_compact_token_limit";
/// Codex lowers this to what the model can take.
pub const NO_LIMIT: Tokens = Tokens(i32::MAX as u64);
/// The second is the older name, which Codex still takes (0.177.3).
const HOOKS_KEYS: [&str; 2] = ["hooks", "codex_hooks"];

pub fn config_file(env: &Environment) -> PathBuf {
    home(env).join("config.toml")
}

/// Returns the size at which the user has Codex compact. A session's file does not show it.
pub fn compaction_limit(env: &Environment, launch: CompactionSettings) -> Option<Tokens> {
    launch.window.or_else(|| parse_limit(&read(env), None))
}

/// Returns the limit that a command line gives in place of the file's. It is worked out once for a
/// turn, since a look at the process is too slow for every tool call.
pub fn of_launch(env: &Environment, launch: &Launch) -> CompactionSettings {
    let of_flags = launch.overrides.iter().rev().find_map(|setting| parse_limit(setting, None));
    let of_profile = || {
        if launch.ignores_user_config {
            return Some(NO_LIMIT);
        }
        let profile = launch.profile.as_deref()?;
        let file = store::read_text_lossy(&home(env).join(format!("{profile}.config.toml")));
        parse_limit(&file.ok().flatten().unwrap_or_default(), None)
            .or_else(|| parse_limit(&read(env), Some(profile)))
    };
    CompactionSettings { window: of_flags.or_else(of_profile), ..CompactionSettings::default() }
}

/// Returns the key that turns all hooks off, if the user has set one so.
pub fn hooks_turned_off_by(env: &Environment) -> Option<&'static str> {
    let text = read(env);
    let (root, _) = DeTable::parse_recoverable(&text);
    for table in layers(root.get_ref(), None) {
        let Some(features) = table.get("features") else { continue };
        for key in HOOKS_KEYS {
            if let Some(is_on) = features.get_ref().get(key).and_then(|it| it.get_ref().as_bool()) {
                return (!is_on).then_some(key);
            }
        }
    }
    None
}

/// Returns the names of the hooks that the user has approved and not turned off. A name looks like
/// `/home/me/.codex/hooks.json:pre_tool_use:0:0`.
pub fn trusted_hooks(env: &Environment) -> Vec<String> {
    parse_trusted_hooks(&read(env)).unwrap_or_default()
}

fn read(env: &Environment) -> String {
    store::read_text_lossy(&config_file(env)).ok().flatten().unwrap_or_default()
}

/// Returns the table of the active profile, and then the top level. Older releases keep profiles in
/// this file, and 0.177.3 has a file for each.
fn layers<'t>(root: &'t DeTable<'t>, profile: Option<&str>) -> Vec<&'t DeTable<'t>> {
    let of_profile = || {
        let name = profile.or_else(|| root.get("profile")?.get_ref().as_str())?;
        root.get("profiles")?.get_ref().get(name)?.get_ref().as_table()
    };
    of_profile().into_iter().chain([root]).collect()
}

/// This runs at every tool call, and Codex adds a table for each project and hook. So the tables
/// after the last use of the key are not parsed.
fn parse_limit(text: &str, profile: Option<&str>) -> Option<Tokens> {
    let last_use = text.rfind(LIMIT_KEY)?;
    let end = text[last_use..].find("\n[").map_or(text.len(), |newline| last_use + newline + 1);
    let (mut root, errors) = DeTable::parse_recoverable(&text[..end]);
    if !errors.is_empty() {
        // That bracket may have been inside a string or a list of several lines.
        root = DeTable::parse_recoverable(text).0;
    }
    let limit = layers(root.get_ref(), profile).into_iter().find_map(|it| it.get(LIMIT_KEY))?;
    let limit = limit.get_ref().as_integer()?;
    u64::from_str_radix(limit.as_str(), limit.radix()).ok().map(Tokens)
}

fn parse_trusted_hooks(text: &str) -> Option<Vec<String>> {
    let (root, _) = DeTable::parse_recoverable(text);
    let hooks = root.get_ref().get("hooks")?.get_ref().get("state")?.get_ref().as_table()?;
    let is_trusted = |hook: &DeValue<'_>| {
        let is_enabled = hook.get("enabled").and_then(|value| value.get_ref().as_bool());
        hook.get("trusted_hash").is_some() && is_enabled != Some(false)
    };
    let trusted = hooks.iter().filter(|(_, hook)| is_trusted(hook.get_ref()));
    Some(trusted.map(|(name, _)| name.get_ref().to_string()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Home;

    fn home_with(config: &str) -> Home {
        let home = Home::new();
        home.write(".codex/config.toml", config.replace("KEY", LIMIT_KEY));
        home
    }

    #[test]
    fn the_limit_is_read_from_the_top_level_or_the_active_profile() {
        for (config, expected) in [
            ("KEY = 1000", Some(1_000)),
            ("\u{feff}KEY = 1_000\r\n[tui]\r\nKEY = 7\r\n", Some(1_000)),
            ("# KEY = 7\n\"KEY\"=1000 # sooner\n", Some(1_000)),
            ("'KEY' = 0x3e8", Some(1_000)),
            ("KEY = 1000\n[broken", Some(1_000)),
            ("note = \"\"\"\nKEY = 7\n[a link]\n\"\"\"\nKEY = 1000\n[tui]", Some(1_000)),
            ("rows = [\n[1],\n]\nKEY = 1000", Some(1_000)),
            ("note = '''\nKEY = 7\n'''", None),
            ("[profiles.small]\nKEY = 7", None),
            ("model = 'm'\n  [profiles.small]\n  KEY = 7", None),
            ("profiles.small.KEY = 7", None),
            (
                "profile = 'a'\nKEY = 7\n[profiles.a]\nKEY = 1000\n[profiles.b]\nKEY = 8",
                Some(1_000),
            ),
            ("profiles.a.KEY = 1000\nprofile = 'a'\n[tui]", Some(1_000)),
            ("profile = 'a'\nKEY = 1000\n[profiles.a]\n[profiles.b]\nKEY = 8", Some(1_000)),
            ("# KEY = 7", None),
            ("KEY = '7'", None),
            ("KEY = -7", None),
            ("", None),
        ] {
            let limit = compaction_limit(&home_with(config).env, CompactionSettings::default());
            assert_eq!(limit, expected.map(Tokens), "{config}");
        }
    }

    #[test]
    fn the_command_line_chooses_the_profile_and_may_set_the_limit() {
        let home = home_with("KEY = 1\n[profiles.old]\nKEY = 2");
        home.write(".codex/new.config.toml", format!("{LIMIT_KEY} = 3"));
        for (line, expected) in [
            ("codex -p old", Some(2)),
            ("codex exec --profile new go", Some(3)),
            ("codex --profile=new", Some(3)),
            ("codex -pnew -c model=m", Some(3)),
            ("codex -p other", Some(1)),
            ("codex -- -p new", Some(1)),
            ("codex -c KEY=4 -p new --config=KEY=5", Some(5)),
            ("codex exec --ignore-user-config", Some(NO_LIMIT.0)),
        ] {
            let words = Vec::from_iter(line.split(' ').map(|word| word.replace("KEY", LIMIT_KEY)));
            let limit = compaction_limit(&home.env, of_launch(&home.env, &Launch::parse(&words)));
            assert_eq!(limit, expected.map(Tokens), "{line}");
        }
    }

    #[test]
    fn hooks_are_turned_off_under_either_name() {
        for (config, expected) in [
            ("[features]\nhooks = false", Some("hooks")),
            ("features.codex_hooks = false", Some("codex_hooks")),
            ("features = { codex_hooks = false, hooks = true }", None),
            (
                "profile = 'a'\nfeatures.hooks = true\nprofiles.a.features.hooks = false",
                Some("hooks"),
            ),
            ("[profiles.a.features]\nhooks = false", None),
            ("[features]\n# hooks = false", None),
        ] {
            assert_eq!(hooks_turned_off_by(&home_with(config).env), expected, "{config}");
        }
    }

    #[test]
    fn a_hook_is_trusted_if_it_has_a_hash_and_is_not_turned_off() {
        let config = r#"
            note = """
            [hooks.state."quoted"]
            trusted_hash = "h"
            """
            [hooks.state]
            inline = { trusted_hash = "h" }
            [hooks.state."C:\\a b:stop:0:0"] # approved
            "trusted_hash" = "h"
            # enabled = false
            [hooks.state.'off']
            trusted_hash = "h"
            enabled = false
            [hooks.state.unapproved]
            enabled = true
            [other.state.elsewhere]
            trusted_hash = "h"
        "#;
        for config in [config.to_owned(), format!("\u{feff}{}", config.replace('\n', "\r\n"))] {
            assert_eq!(trusted_hooks(&home_with(&config).env), [r"C:\a b:stop:0:0", "inline"]);
        }
    }
}
