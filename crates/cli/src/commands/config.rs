//! `handoff config` and `handoff mode` show and change the settings.

use std::io::Write;

use anyhow::{Result, bail};
use handoff_base::config::{Carry, Config, KEYS, MAX_CARRIED, Mode, opt_out};
use handoff_base::text::Language;
use handoff_base::{config, tr, tr_error};
use handoff_core::cleanup::Retention;
use serde_json::Value;

use crate::context::Context;
use crate::{args, style};

pub const EXAMPLES: &str = "\
Examples:
  handoff config 70%              the threshold, as a share of the compaction window
  handoff config 180k             the threshold, in tokens
  handoff config off --project    write nothing in this project
  handoff config language zh      en, zh or auto
  handoff config writer off       make no model call in the background
  handoff config reader off       ask no model about rules, but still have notes written
  handoff config carry 5k         tokens of conversation to give after a compaction; auto or off
  handoff config compaction quick ask for a short summary if the model's notes are fresh; or full
  handoff config guard ask        when a call breaks a rule: remind, ask or off
  handoff config layers project   keep new sessions' records in the project; home is the default
  handoff config cooldown 5       minutes between saves
  handoff config retention 90     days until an unused session is removed whole; 0 is never";

pub const CHINESE_EXAMPLES: &str = "\
示例：
  handoff config 70%              阈值，按压缩窗口的比例计
  handoff config 180k             阈值，按 token 数计
  handoff config off --project    在本项目中不写入任何内容
  handoff config language zh      语言：en、zh 或 auto
  handoff config writer off       不在后台调用模型
  handoff config reader off       不用模型识别规则，但仍让它写笔记
  handoff config carry 5k         压缩后带上多少 token 的对话；也可填 auto 或 off
  handoff config compaction quick 模型的笔记够新时只要一份简短的摘要；也可填 full
  handoff config guard ask        调用违反规则时怎么办：remind、ask 或 off
  handoff config layers project   把新会话的记录存在项目里；默认是 home
  handoff config cooldown 5       两次保存之间相隔的分钟数
  handoff config retention 90     闲置多少天后删除整个会话；0 表示永不删除";

enum Action<'a> {
    List,
    Show(&'a str),
    Set(&'a str, &'a str),
    SwitchProject(bool),
}

impl<'a> Action<'a> {
    fn parse(arguments: &'a args::Config) -> Result<Self> {
        let first = arguments.first.as_deref();
        let switch = first.and_then(config::switch);
        let key = first.and_then(|word| KEYS.iter().find(|key| key.eq_ignore_ascii_case(word)));
        Ok(match (first, arguments.value.as_deref(), switch) {
            (_, None, Some(is_on)) if arguments.project => Self::SwitchProject(is_on),
            _ if arguments.project => {
                bail!(tr_error!(
                    "--project goes with on or off: handoff config off --project",
                    "--project 要和 on 或 off 一起用：handoff config off --project"
                ))
            }
            (None, ..) => Self::List,
            (Some(key), Some(value), _) => Self::Set(key, value),
            (Some(word), None, _) => match key {
                Some(key) => Self::Show(key),
                None if switch.is_some() => Self::Set("enabled", word),
                None => Self::Set("threshold", word),
            },
        })
    }
}

pub fn run(context: &Context<'_>, arguments: &args::Config, out: &mut dyn Write) -> Result<()> {
    let action = Action::parse(arguments)?;
    let config = match action {
        Action::List | Action::Show(_) => Config::load(context.env)?,
        Action::Set(key, value) => {
            let config = config::update(context.env, key, |config| config.set(key, value))?;
            if key.eq_ignore_ascii_case("layers") {
                handoff_core::cleanup::move_layers_home(context.env)?;
            }
            config
        }
        Action::SwitchProject(is_on) => config::update(context.env, "", |config| {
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
    match action {
        Action::Show(key) if arguments.json => writeln!(out, "{}", settings[key]),
        Action::Show(key) => writeln!(out, "{}", shown(key)),
        _ if arguments.json => writeln!(out, "{settings:#}"),
        Action::Set(key, _)
            if KEYS.contains(&key) && !["enabled", "mode", "threshold"].contains(&key) =>
        {
            writeln!(out, "{key}: {}", listed(key))
        }
        Action::Set(..) | Action::SwitchProject(_) => {
            writeln!(out, "{}", headline(context, &config))
        }
        Action::List => {
            let mut rows = Vec::from_iter(KEYS.iter().map(|key| (*key, listed(key))));
            for project in &config.disabled_projects {
                rows.push((
                    context.language.pick("off in", "已关闭的项目"),
                    project.display().to_string(),
                ));
            }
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
            "default (an unused record's Markdown and log files are removed after {days} days; the conversation stays)",
            "default（闲置 {days} 天后删除记录的 Markdown 和日志文件；对话保留）"
        ),
        (None, None) => tr!(language, "0 (nothing expires)", "0（永不过期）"),
    }
}

pub fn mode(context: &Context<'_>, wanted: Option<&str>, out: &mut dyn Write) -> Result<()> {
    let config = config::update(context.env, "mode", |config| {
        let toggled = if config.mode == Mode::Auto { "manual" } else { "auto" };
        config.set("mode", wanted.unwrap_or(toggled))
    })?;
    let meaning = match config.mode {
        Mode::Auto => context.language.pick(
            "Mode: auto. Saves at the save point and at each compaction.",
            "模式：自动。到达保存点和每次压缩时都会保存。",
        ),
        Mode::Manual => context.language.pick(
            "Mode: manual. Keeps the log, and saves only at a compaction.",
            "模式：手动。继续记录日志，只在压缩时保存。",
        ),
    };
    writeln!(out, "{meaning}")?;
    if wanted.is_none() {
        let switched = context.language.pick(
            "This switched the mode. Run the same command to switch back.",
            "模式已切换。再运行一次即可切换回去。",
        );
        writeln!(out, "{switched}")?;
    }
    Ok(())
}

/// Says whether the plugin is at work here, and how.
pub fn headline(context: &Context<'_>, config: &Config) -> String {
    let language = config.language(context.env);
    let threshold = config.threshold;
    let mode = match config.mode {
        Mode::Auto => language.pick("auto", "自动"),
        Mode::Manual => language.pick("manual", "手动"),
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
