//! This module reads Codex's `config.toml`: when the user has it compact, and which hooks they
//! trust. A mistake in the file does not hide the rest of it.

use handoff_base::{Environment, Tokens, store};
use toml::de::{DeTable, DeValue};

use super::home;

const LIMIT_KEY: &str = "model_auto_compact_token_limit";

/// Returns the size at which the user has Codex compact. A session's file does not show it.
pub fn compaction_limit(env: &Environment) -> Option<Tokens> {
    parse_limit(&read(env))
}

/// Returns the names of the hooks that the user has approved and not turned off. A name looks like
/// `/home/me/.codex/hooks.json:pre_tool_use:0:0`.
pub fn trusted_hooks(env: &Environment) -> Vec<String> {
    parse_trusted_hooks(&read(env)).unwrap_or_default()
}

fn read(env: &Environment) -> String {
    store::read_text_lossy(&home(env).join("config.toml")).ok().flatten().unwrap_or_default()
}

/// This runs at every tool call, and Codex adds a table for each project and hook. So only the text
/// before the tables is parsed, and only if the file has the key at all.
fn parse_limit(text: &str) -> Option<Tokens> {
    if !text.contains(LIMIT_KEY) {
        return None;
    }
    let before_tables = text.find("\n[").map_or(text, |newline| &text[..=newline]);
    let (mut root, errors) = DeTable::parse_recoverable(before_tables);
    if !errors.is_empty() {
        // That bracket may have been inside a string or a list of several lines.
        root = DeTable::parse_recoverable(text).0;
    }
    let limit = root.get_ref().get(LIMIT_KEY)?.get_ref().as_integer()?;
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
    fn the_limit_is_read_only_from_the_top_level() {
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
            ("# KEY = 7", None),
            ("KEY = '7'", None),
            ("KEY = -7", None),
            ("", None),
        ] {
            assert_eq!(compaction_limit(&home_with(config).env), expected.map(Tokens), "{config}");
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
