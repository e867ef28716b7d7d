//! `handoff doctor` runs each `Check` and prints its `Finding`s. Each comes with its fix, and only
//! a real fault fails the command.
//!
//! Findings are worded with `tr_error!`, like the errors that they quote, so `--json` stays English.

mod claude_mod;
mod codex;
mod installation;
mod model;
mod operation;
mod own_memory;
mod privacy;

use std::io::Write;

use anyhow::{Result, ensure};
use handoff_base::text::Language;
use handoff_base::{tr, tr_error};
use serde::Serialize;

use crate::context::Context;
use crate::style;

/// A check keeps its English name in JSON. One that is named after a product is not listed here.
const CHINESE_NAMES: [(&str, &str); 14] = [
    ("auto-memory", "自动记忆"),
    ("command", "命令"),
    ("configuration", "配置"),
    ("files", "文件"),
    ("hook errors", "钩子错误"),
    ("hooks", "钩子"),
    ("model", "模型"),
    ("permissions", "权限"),
    ("plugin", "插件"),
    ("privacy", "隐私"),
    ("restore", "恢复"),
    ("settings", "设置"),
    ("status line", "状态栏"),
    ("storage", "存储"),
];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    /// It is worth knowing, but nothing is being lost.
    Note,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    detail: String,
    fix: Option<String>,
}

/// This is the name of one check, from which its findings are made.
#[derive(Clone, Copy)]
struct Check(&'static str);

impl Check {
    fn ok(self, detail: impl Into<String>) -> Finding {
        Finding { check: self.0, level: Level::Ok, detail: detail.into(), fix: None }
    }

    fn note(self, detail: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: Level::Note, fix: Some(fix.into()), ..self.ok(detail) }
    }

    fn problem(self, detail: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: Level::Problem, ..self.note(detail, fix) }
    }
}

pub fn run(
    context: &Context<'_>,
    is_json: bool,
    asks_model: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let mut findings = installation::check(context);
    findings.extend(claude_mod::check(context));
    findings.extend(codex::check(context.env));
    findings.extend(operation::check(context));
    findings.extend(own_memory::check(context));
    findings.extend(privacy::check(context));
    if asks_model {
        findings.push(model::check(context));
    }
    if is_json {
        writeln!(out, "{}", serde_json::to_string_pretty(&findings)?)?;
    } else {
        findings.iter().try_for_each(|finding| print(finding, context.language, out))?;
    }
    let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
    ensure!(
        problems == 0,
        tr_error!(
            "problems found: {problems}. Each is listed with its fix.",
            "发现 {problems} 个问题，解决办法已分别列出。"
        )
    );
    Ok(())
}

fn print(finding: &Finding, language: Language, out: &mut dyn Write) -> std::io::Result<()> {
    // The tags of a language are padded to one width, and a fix is indented by as much.
    let mark = match finding.level {
        Level::Ok => style::good(language.pick("ok     ", "正常")),
        Level::Note => style::doubtful(language.pick("note   ", "提示")),
        Level::Problem => style::bad(language.pick("PROBLEM", "问题")),
    };
    let indent = language.pick("       ", "    ");
    let Finding { check, detail, .. } = finding;
    let chinese = CHINESE_NAMES.iter().find(|(english, _)| english == check);
    let name = language.pick(check, chinese.map_or(check, |(_, chinese)| chinese));
    writeln!(out, "{mark} {}", tr!(language, "{name}: {detail}", "{name}：{detail}"))?;
    finding.fix.iter().try_for_each(|fix| writeln!(out, "{indent} → {fix}"))
}
