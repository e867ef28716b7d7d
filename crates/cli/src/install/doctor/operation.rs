//! These checks find out whether the hooks have been doing their job.

use std::path::Path;

use anyhow::Result;
use handoff_agents::claude::transcript::{self, Delivery};
use handoff_base::config::{Config, LayersPlace};
use handoff_base::store::problems;
use handoff_base::text::{Language, time};
use handoff_session::Session;

use super::{Check, Finding, Level};
use crate::context::Context;

const WEEK: i64 = 7 * 86_400;
const MAX_CAUSES: usize = 8;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let check = Check("configuration");
    let mut findings = vec![match Config::load(context.env) {
        Ok(config) if config.is_on_in(&context.project) => check.ok("on"),
        Ok(config) if config.enabled => {
            check.note("off in this project", "run `handoff config on --project`")
        }
        Ok(_) => check.note("off", "run `handoff config on`"),
        Err(error) => {
            check.problem(format!("{error:#}"), "do so; until then the hooks write nothing")
        }
    }];
    // The hooks run outside the sandbox, so what cannot be written from it says nothing of them.
    if context.env.is_sandboxed() {
        findings.push(Check("storage").note(
            "it cannot be checked from Claude Code's sandbox",
            "run `handoff doctor` in your own terminal",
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
        Check("restore").note(format!("{error:#}"), "check the transcript's permissions")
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
        format!("cannot write in {}: {error}", nearest.display()),
        "free some space, or make it a folder that you can write to",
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
            let ago = time::relative(problem.ts, context.env.now, Language::English);
            let detail = format!("{} ({count}×, last {ago})", problem.cause);
            findings.push(Finding { level: Level::Note, ..check.ok(detail) });
        }
    }
    let Some(last) = findings.last_mut() else { return vec![check.ok("none in the last week")] };
    let log = problems::path(context.env);
    last.fix =
        Some(format!("the hooks catch up once the cause is gone; then delete {}", log.display()));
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
        return Ok(check.ok("no compaction yet"));
    };
    let ago = time::relative(restore.at, session.env.now, Language::English);
    let what = format!("{} characters for session {}, {ago}", restore.units, session.id);
    Ok(match transcript::delivery(path, restore.transcript_bytes, "[AUTO-HANDOFF ")? {
        Delivery::Arrived => check.ok(format!("{what}, reached the transcript")),
        Delivery::Pending => check.ok(format!("{what}; the session has not gone on since")),
        Delivery::Missed => {
            let digest = session.state.layers.digest();
            let fix =
                format!("ask Claude to read {}, and see the hook errors above", digest.display());
            check.problem(format!("{what}, never reached the transcript"), fix)
        }
    })
}
