//! `handoff doctor` runs each `Check` and prints its `Finding`s. Each comes with its fix, and only
//! a real fault fails the command.

mod claude_mod;
mod codex;
mod installation;
mod model;
mod operation;
mod own_memory;
mod privacy;

use std::io::Write;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::context::Context;
use crate::style;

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
        findings.iter().try_for_each(|finding| print(finding, out))?;
    }
    let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
    ensure!(problems == 0, "problems found: {problems}. Each is listed with its fix.");
    Ok(())
}

fn print(finding: &Finding, out: &mut dyn Write) -> std::io::Result<()> {
    let mark = match finding.level {
        Level::Ok => style::good("ok     "),
        Level::Note => style::doubtful("note   "),
        Level::Problem => style::bad("PROBLEM"),
    };
    writeln!(out, "{mark} {}: {}", finding.check, finding.detail)?;
    finding.fix.iter().try_for_each(|fix| writeln!(out, "        → {fix}"))
}
