//! `handoff config` and `handoff mode`.

use std::io::Write;

use anyhow::{Context as _, Result};
use handoff_base::config::{Carry, Config, KEYS, MAX_CARRIED, Mode, opt_out};
use handoff_base::text::Language;
use handoff_base::{config, tr};
use handoff_core::cleanup::Retention;
use serde_json::Value;

use crate::context::Context;
use crate::style;

pub const EXAMPLES: &str = "\
Examples:
  handoff config 70%              the threshold, as a share of the compaction window
  handoff config 180k             the threshold, in tokens
  handoff config off --project    write nothing in this project
  handoff config language zh      en, zh or auto
  handoff config writer off       make no model call in the background
  handoff config carry 5k         tokens of conversation to give after a compaction; auto or off
  handoff config guard ask        when a call breaks a rule: remind, ask or off
  handoff config layers project   keep new sessions' layers in the project; home is the default
  handoff config cooldown 5       minutes between saves
  handoff config retention 90     days until an unused session is removed whole; 0 is never";

pub enum Change<'a> {
    None,
    Show(&'a str),
    Set(&'a str, &'a str),
    SwitchProject(bool),
}

impl<'a> Change<'a> {
    pub fn read(
        first: Option<&'a str>,
        value: Option<&'a str>,
        is_for_project: bool,
    ) -> Result<Self> {
        if is_for_project {
            let switch = first.filter(|_| value.is_none()).and_then(config::switch);
            return switch
                .map(Self::SwitchProject)
                .context("--project goes with on or off: handoff config off --project");
        }
        let key = first
            .and_then(|first| KEYS.iter().copied().find(|key| key.eq_ignore_ascii_case(first)));
        Ok(match (first, value, key) {
            (None, ..) => Self::None,
            (Some(key), Some(value), _) => Self::Set(key, value),
            (_, None, Some(key)) => Self::Show(key),
            (Some(word), None, None) if config::switch(word).is_some() => {
                Self::Set("enabled", word)
            }
            (Some(threshold), None, None) => Self::Set("threshold", threshold),
        })
    }
}

pub fn run(
    context: &Context<'_>,
    change: Change<'_>,
    is_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let config = match change {
        Change::None | Change::Show(_) => Config::load(context.env)?,
        Change::Set(key, value) => {
            let config = config::update(context.env, key, |config| config.set(key, value))?;
            if key.eq_ignore_ascii_case("layers") {
                handoff_core::cleanup::move_layers_home(context.env)?;
            }
            config
        }
        Change::SwitchProject(is_on) => config::update(context.env, "", |config| {
            opt_out::switch(config, &context.project, is_on)
        })?,
    };
    let settings = config.to_json();
    let shown = |key: &str| match &settings[key] {
        Value::Bool(is_on) => if *is_on { "on" } else { "off" }.to_owned(),
        other => other.as_str().map_or_else(|| other.to_string(), str::to_owned),
    };
    let listed = |key: &str| match key {
        "retention" => retention(Retention::of(context.env, &config), context.language),
        "carry" if matches!(config.carry, Carry::Tokens(tokens) if tokens > MAX_CARRIED) => {
            let tokens = shown(key);
            tr!(
                context.language,
                "{tokens} (at most {MAX_CARRIED} can be carried)",
                "{tokens}（最多只能带上 {MAX_CARRIED}）"
            )
        }
        _ => shown(key),
    };
    match change {
        Change::Show(key) if is_json => writeln!(out, "{}", settings[key]),
        Change::Show(key) => writeln!(out, "{}", shown(key)),
        _ if is_json => writeln!(out, "{settings:#}"),
        Change::Set(key, _)
            if KEYS.contains(&key) && !["enabled", "mode", "threshold"].contains(&key) =>
        {
            writeln!(out, "{key}: {}", listed(key))
        }
        Change::Set(..) | Change::SwitchProject(_) => {
            writeln!(out, "{}", headline(context, &config))
        }
        Change::None => {
            let off = config
                .disabled_projects
                .iter()
                .map(|project| ("off in", project.display().to_string()));
            let rows: Vec<_> =
                KEYS.iter().copied().map(|key| (key, listed(key))).chain(off).collect();
            write!(out, "{}", style::columns(&rows))
        }
    }?;
    Ok(())
}

fn retention(retention: Retention, language: Language) -> String {
    match (retention.layers, retention.sessions) {
        (_, Some(days)) => tr!(
            language,
            "{days} (days until an unused session is removed whole)",
            "{days}（闲置这么多天后删除整个会话）"
        ),
        (Some(days), None) => tr!(
            language,
            "{days} (days until unused layers are removed; the conversation stays)",
            "{days}（闲置这么多天后删除各层文件；对话保留）"
        ),
        (None, None) => tr!(language, "0 (nothing expires)", "0（永不过期）"),
    }
}

pub fn mode(context: &Context<'_>, wanted: Option<&str>, out: &mut dyn Write) -> Result<()> {
    let config = config::update(context.env, "mode", |config| {
        config.set(
            "mode",
            wanted.unwrap_or(if config.mode == Mode::Auto { "manual" } else { "auto" }),
        )
    })?;
    let meaning = match config.mode {
        Mode::Auto => tr!(
            context.language,
            "Mode: auto. Saves at the save point and at each compaction.",
            "模式：自动。到达保存点和每次压缩时都会保存。"
        ),
        Mode::Manual => tr!(
            context.language,
            "Mode: manual. Keeps the log, and saves only at a compaction.",
            "模式：手动。继续记录日志，只在压缩时保存。"
        ),
    };
    Ok(writeln!(out, "{meaning}")?)
}

/// Whether the plugin is at work here, and how.
pub fn headline(context: &Context<'_>, config: &Config) -> String {
    let language = config.language(context.env);
    let threshold = config.threshold;
    let mode = if config.mode == Mode::Auto {
        language.pick("auto", "自动")
    } else {
        language.pick("manual", "手动")
    };
    match (config.enabled, config.is_on_in(&context.project)) {
        (_, true) => tr!(
            language,
            "auto-handoff is on: mode {mode}, threshold {threshold}.",
            "auto-handoff 已开启：{mode}模式，阈值 {threshold}。"
        ),
        (false, _) => tr!(
            language,
            "auto-handoff is off. `handoff config on` turns it on.",
            "auto-handoff 已关闭。用 `handoff config on` 开启。"
        ),
        (true, false) => tr!(
            language,
            "auto-handoff is off in this project. `handoff config on --project` turns it on.",
            "auto-handoff 在本项目中已关闭。用 `handoff config on --project` 开启。"
        ),
    }
}
