//! `Config` holds the user's settings. This module says what they mean, and which values each
//! takes.

mod carry;
mod file;
pub mod opt_out;
pub mod pauses;
mod threshold;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use carry::{Carry, MAX_CARRIED};
pub use file::{path, unknown_keys, update};
use serde_json::{Value, json};
pub use threshold::Threshold;

use crate::text::{ErrorText, Language};
use crate::{Environment, tr_error};

/// An unused session keeps its layers this long, unless the user has set a limit.
pub const LAYER_DAYS: u32 = 90;

pub const KEYS: &[&str] = &[
    "enabled",
    "mode",
    "threshold",
    "language",
    "cooldown",
    "retention",
    "writer",
    "writer_timeout",
    "layers",
    "recall",
    "guard",
    "carry",
    "compaction",
    "reader",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Auto,
    /// This logs, and saves at a compaction, but does not save at the save point.
    Manual,
}

/// This chooses where a session's layers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayersPlace {
    Home,
    Project,
}

/// This chooses what is done at a call that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardMode {
    Remind,
    Ask,
    Off,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub enabled: bool,
    pub mode: Mode,
    pub threshold: Threshold,
    /// `None` follows the locale.
    pub language: Option<Language>,
    pub cooldown_minutes: u32,
    /// This is `None` unless the user has set it. 0 keeps everything for ever.
    pub retention_days: Option<u32>,
    pub writer: bool,
    pub writer_timeout_seconds: u32,
    /// If this and `writer` are set, a model is asked about rules.
    pub reader: bool,
    pub layers: LayersPlace,
    pub recall: bool,
    pub guard: GuardMode,
    pub carry: Carry,
    /// If this is set, the summary holds only what is new since the writer's notes.
    pub is_compaction_quick: bool,
    pub disabled_projects: Vec<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            mode: Mode::Auto,
            threshold: Threshold::default(),
            language: None,
            cooldown_minutes: 5,
            retention_days: None,
            writer: true,
            writer_timeout_seconds: 600,
            reader: true,
            layers: LayersPlace::Home,
            recall: true,
            guard: GuardMode::Remind,
            carry: Carry::Auto,
            is_compaction_quick: false,
            disabled_projects: Vec::new(),
        }
    }
}

impl Config {
    /// Settings that cannot be read are an error and not the defaults, since they may have said
    /// `off`.
    pub fn load(env: &Environment) -> Result<Self> {
        file::load(env)
    }

    pub fn is_on_in(&self, project: &Path) -> bool {
        self.enabled && opt_out::entry_for(&self.disabled_projects, project).is_none()
    }

    /// Returns whether what happened in `project` may be shown to a command that runs `here`. What
    /// was recorded before a project was turned off is shown in that project only.
    pub fn may_show(&self, project: &Path, here: &Path) -> bool {
        let entry_for = |folder| opt_out::entry_for(&self.disabled_projects, folder);
        if project.as_os_str().is_empty() {
            return true;
        }
        entry_for(project).is_none_or(|entry| entry_for(here) == Some(entry))
    }

    /// A command calls this before it writes anything.
    pub fn ensure_on_in(&self, project: &Path) -> Result<()> {
        let scope = if self.enabled { " --project" } else { "" };
        ensure!(
            self.is_on_in(project),
            tr_error!(
                "nothing is written while it is off here; turn it on with `handoff config on{scope}`",
                "在这里已关闭，不会写入任何内容；用 `handoff config on{scope}` 开启"
            )
        );
        Ok(())
    }

    pub fn language(&self, env: &Environment) -> Language {
        self.language.unwrap_or_else(|| Language::of_locale(env))
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let word = value.trim().to_lowercase();
        let is_on = || {
            switch(&word).with_context(|| {
                tr_error!("{value:?} is neither on nor off", "{value:?} 既不是 on 也不是 off")
            })
        };
        match key.to_lowercase().as_str() {
            "enabled" => self.enabled = is_on()?,
            "writer" => self.writer = is_on()?,
            "reader" => self.reader = is_on()?,
            "recall" => self.recall = is_on()?,
            "carry" => self.carry = word.parse()?,
            "compaction" => {
                self.is_compaction_quick = match word.as_str() {
                    "quick" | "快速" => true,
                    "full" | "完整" => false,
                    _ => bail!(tr_error!(
                        "{value:?} is not known; give quick or full",
                        "无法识别 {value:?}；请填 quick 或 full"
                    )),
                }
            }
            "layers" => {
                self.layers = match word.as_str() {
                    "home" => LayersPlace::Home,
                    "project" => LayersPlace::Project,
                    _ => bail!(tr_error!(
                        "{value:?} is not known; give home or project",
                        "无法识别 {value:?}；请填 home 或 project"
                    )),
                }
            }
            "guard" => {
                self.guard = match (word.as_str(), switch(&word)) {
                    ("remind", _) | (_, Some(true)) => GuardMode::Remind,
                    ("ask", _) => GuardMode::Ask,
                    (_, Some(false)) => GuardMode::Off,
                    _ => bail!(tr_error!(
                        "{value:?} is not known; give remind or ask or off",
                        "无法识别 {value:?}；请填 remind、ask 或 off"
                    )),
                }
            }
            "writer_timeout" => {
                let seconds =
                    parse_count(&word, 's', tr_error!("seconds, such as 600", "秒数，如 600"))?;
                ensure!(
                    seconds > 0,
                    tr_error!(
                        "a call to a model needs a time limit; give seconds, such as 600",
                        "调用模型需要时限；请填秒数，如 600"
                    )
                );
                self.writer_timeout_seconds = seconds;
            }
            "threshold" if switch(&word) == Some(false) => self.enabled = false,
            "threshold" => self.threshold = value.parse()?,
            "mode" => {
                self.mode = match word.as_str() {
                    "auto" | "自动" => Mode::Auto,
                    "manual" | "手动" => Mode::Manual,
                    _ => bail!(tr_error!(
                        "{value:?} is not a mode; give auto or manual",
                        "{value:?} 不是有效的模式；请填 auto 或 manual"
                    )),
                }
            }
            "language" => {
                self.language = match word.split(['-', '_']).next() {
                    Some("auto") => None,
                    Some("en" | "english") => Some(Language::English),
                    Some("zh" | "chinese" | "中文") => Some(Language::Chinese),
                    _ => bail!(tr_error!(
                        "{value:?} is not a language; give en, zh or auto",
                        "{value:?} 不是支持的语言；请填 en、zh 或 auto"
                    )),
                }
            }
            "cooldown" => {
                self.cooldown_minutes =
                    parse_count(&word, 'm', tr_error!("minutes, such as 5", "分钟数，如 5"))?
            }
            "retention" if word == "default" => self.retention_days = None,
            "retention" => {
                let wanted = tr_error!(
                    "days, such as 90; 0 for no limit; or default",
                    "天数，如 90；0 表示不限；或填 default"
                );
                self.retention_days = Some(parse_count(&word, 'd', wanted)?)
            }
            _ => bail!(tr_error!(
                "there is no setting {key:?}; the settings are {}",
                "没有 {key:?} 这项设置；可用的设置有 {}",
                KEYS.join(", ")
            )),
        }
        Ok(())
    }

    /// Returns the settings as they are listed.
    pub fn to_json(&self) -> Value {
        json!({
            "enabled": self.enabled,
            "mode": if self.mode == Mode::Auto { "auto" } else { "manual" },
            "threshold": self.threshold.to_string(),
            "language": self.language.map_or(json!("auto"), |language| json!(language)),
            "cooldown": self.cooldown_minutes,
            "retention": self.retention_days.unwrap_or(LAYER_DAYS),
            "writer": self.writer,
            "writer_timeout": self.writer_timeout_seconds,
            "disabled_projects": self.disabled_projects,
            "layers": if self.layers == LayersPlace::Home { "home" } else { "project" },
            "recall": if self.recall { "on" } else { "off" },
            "guard": self.guard.name(),
            "carry": self.carry.to_json(),
            "compaction": if self.is_compaction_quick { "quick" } else { "full" },
            "reader": if self.reader { "on" } else { "off" },
        })
    }
}

impl GuardMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Remind => "remind",
            Self::Ask => "ask",
            Self::Off => "off",
        }
    }
}

/// Reads on or off, in English or Chinese.
pub fn switch(word: &str) -> Option<bool> {
    match word.trim().to_lowercase().as_str() {
        "on" | "true" | "yes" | "开启" | "打开" | "開啟" => Some(true),
        "off" | "false" | "no" | "关闭" | "關閉" => Some(false),
        _ => None,
    }
}

fn parse_count(word: &str, unit: char, wanted: ErrorText) -> Result<u32> {
    let count = word.trim_end_matches(unit).parse().ok();
    count.with_context(|| {
        tr_error!(
            "{word:?} is not a whole number; give {wanted}",
            "{word:?} 不是整数；请填{wanted}"
        )
    })
}
