//! These checks find out whether the hooks have been doing their job.

use std::path::Path;

use anyhow::Result;
use handoff_agents::claude::transcript::{self, Delivery};
use handoff_base::config::{Config, LayersPlace};
use handoff_base::store::problems;
use handoff_base::text::{error_language, time};
use handoff_base::tr_error;
use handoff_session::Session;

use super::{Check, Finding, Level};
use crate::context::Context;

const WEEK: i64 = 7 * 86_400;
const MAX_CAUSES: usize = 8;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let check = Check("configuration");
    let mut findings = vec![match Config::load(context.env) {
        Ok(config) if config.is_on_in(&context.project) => check.ok(tr_error!("on", "已开启")),
        Ok(config) if config.enabled => check.note(
            tr_error!("off in this project", "在本项目中已关闭"),
            tr_error!("run `handoff config on --project`", "运行 `handoff config on --project`"),
        ),
        Ok(_) => check.note(
            tr_error!("off", "已关闭"),
            tr_error!("run `handoff config on`", "运行 `handoff config on`"),
        ),
        Err(error) => check.problem(
            format!("{error:#}"),
            tr_error!(
                "do so; until then the hooks write nothing",
                "请照此处理；在此之前钩子不会写入任何内容"
            ),
        ),
    }];
    // The hooks run outside the sandbox, so what cannot be written from it says nothing of them.
    if context.env.is_sandboxed() {
        findings.push(Check("storage").note(
            tr_error!(
                "it cannot be checked from Claude Code's sandbox",
                "在 Claude Code 的沙箱中无法检查"
            ),
            tr_error!(
                "run `handoff doctor` in your own terminal",
                "在你自己的终端运行 `handoff doctor`"
            ),
        ));
    } else {
        findings.extend(unwritable(&context.env.data_dir()));
        if Config::load(context.env).is_ok_and(|config| config.layers == LayersPlace::Project) {
            findings.extend(unwritable(&context.project.join(".claude")));
        }
    }
    findings.extend(hook_errors(context));
    let sessions = handoff_session::list::scan(context.env).unwrap_or_default();
    let restored =
        sessions.iter().filter_map(|session| Some((session, session.state.last_restore?.at)));
    let latest = restored.max_by_key(|(_, at)| *at).map(|(session, _)| session);
    findings.push(last_restore(latest).unwrap_or_else(|error| {
        Check("restore").note(
            format!("{error:#}"),
            tr_error!("check the transcript's permissions", "检查对话记录的文件权限"),
        )
    }));
    findings
}

/// A hook that cannot write may be unable to log that, too.
fn unwritable(folder: &Path) -> Option<Finding> {
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists())?;
    let error = tempfile::tempfile_in(nearest)
        .and_then(|mut file| std::io::Write::write_all(&mut file, b"probe"))
        .err()?;
    Some(Check("storage").problem(
        tr_error!("cannot write in {}: {error}", "无法在 {} 中写入：{error}", nearest.display()),
        tr_error!(
            "free some space, or make it a folder that you can write to",
            "腾出一些空间，或把它换成你能写入的目录"
        ),
    ))
}

/// These errors are past, so they are notes. What still goes wrong shows in the other checks.
fn hook_errors(context: &Context<'_>) -> Vec<Finding> {
    let check = Check("hook errors");
    let recent = problems::recent(context.env, WEEK).unwrap_or_default();
    let mut findings: Vec<Finding> = Vec::new();
    for (place, problem) in recent.iter().enumerate().rev() {
        if findings.len() < MAX_CAUSES
            && recent[place + 1..].iter().all(|later| later.cause != problem.cause)
        {
            let count = recent.iter().filter(|other| other.cause == problem.cause).count();
            let ago = time::relative(problem.ts, context.env.now, error_language());
            let detail = tr_error!(
                "{} ({count}×, last {ago})",
                "{}（{count} 次，最近一次：{ago}）",
                problem.cause
            );
            findings.push(Finding { level: Level::Note, ..check.ok(detail) });
        }
    }
    let Some(last) = findings.last_mut() else {
        return vec![check.ok(tr_error!("none in the last week", "最近一周没有"))];
    };
    let log = problems::path(context.env);
    last.fix = Some(
        tr_error!(
            "the hooks catch up once the cause is gone; then delete {}",
            "原因消除后钩子会自动补上；之后请删除 {}",
            log.display()
        )
        .into(),
    );
    findings
}

fn last_restore(session: Option<&Session<'_>>) -> Result<Finding> {
    let check = Check("restore");
    let found = session.and_then(|session| {
        Some((session, session.state.last_restore?, session.state.transcript.as_ref()?))
    });
    let Some((session, restore, path)) =
        found.filter(|(_, restore, path)| restore.units > 0 && path.exists())
    else {
        return Ok(check.ok(tr_error!("no compaction yet", "还没有发生过压缩")));
    };
    let ago = time::relative(restore.at, session.env.now, error_language());
    let what = tr_error!(
        "{} characters for session {}, {ago}",
        "{} 个字符，会话 {}，{ago}",
        restore.units,
        session.id
    );
    Ok(match transcript::delivery(path, restore.transcript_bytes, "[AUTO-HANDOFF ")? {
        Delivery::Arrived => {
            check.ok(tr_error!("{what}, reached the transcript", "{what}，已进入对话记录"))
        }
        Delivery::Pending => check
            .ok(tr_error!("{what}; the session has not gone on since", "{what}；此后会话没有继续")),
        Delivery::Missed => {
            let digest = session.state.layers.digest();
            let fix = tr_error!(
                "ask Claude to read {}, and see the hook errors above",
                "让 Claude 读取 {}，并查看上面的钩子错误",
                digest.display()
            );
            check.problem(
                tr_error!("{what}, never reached the transcript", "{what}，始终没有进入对话记录"),
                fix,
            )
        }
    })
}
