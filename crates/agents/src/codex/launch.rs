//! `Launch` is what the command line of a running Codex says about its settings.
//!
//! A terminal that is given a profile or a setting does without the shared server (0.177.3), so the
//! process that runs a session's hooks has those flags itself.

use std::path::{Path, PathBuf};

use handoff_base::running::Running;

#[derive(Default)]
pub struct Launch {
    pub is_codex: bool,
    /// It is `None` if the process is not known to be Codex's own binary.
    pub program: Option<PathBuf>,
    pub profile: Option<String>,
    /// Each is a `KEY=VALUE` that was given with `-c`.
    pub overrides: Vec<String>,
    pub ignores_user_config: bool,
}

impl Launch {
    pub fn of(pid: &str) -> Self {
        let is_codex = |program: &Path| {
            program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("codex"))
        };
        // Another program may have got the id since.
        match pid.parse().ok().and_then(Running::find) {
            Some(Running { program: Some(program), words, .. }) if is_codex(&program) => {
                // An update may have removed the file.
                let program = program.is_file().then_some(program);
                Self { is_codex: true, program, ..Self::parse(&words) }
            }
            _ => Self::default(),
        }
    }

    pub fn parse(words: &[String]) -> Self {
        let mut launch = Self::default();
        let mut words = words.iter().map(String::as_str).take_while(|word| *word != "--");
        while let Some(word) = words.next() {
            let mut value_of = |short: &str, long: &str| {
                if word == short || word == long {
                    return words.next();
                }
                match word.strip_prefix(short) {
                    Some(joined) => Some(joined.trim_start_matches('=')),
                    None => word.strip_prefix(long)?.strip_prefix('='),
                }
            };
            if let Some(profile) = value_of("-p", "--profile") {
                launch.profile = Some(profile.to_owned());
            } else if let Some(setting) = value_of("-c", "--config") {
                launch.overrides.push(setting.to_owned());
            } else if word == "--ignore-user-config" {
                launch.ignores_user_config = true;
            }
        }
        launch
    }
}
