//! Passes a question to our mod, which asks the model from inside Claude Code with the session's
//! own login.
//!
//! Nothing can call into a mod, so the question is left in a file. The mod sees `has_question` in
//! the session's state, and has `handoff mod` take the question and later put down the reply. Each
//! step is one rename, so a question is asked once, by the mod or by whoever withdraws it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_base::store::problems;
use handoff_base::{process, store};
use handoff_session::writer_state::WriterOutcome;
use handoff_session::{Session, is_plain_id};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::headless::{model_for, spent_in};
use crate::calls::values::string;
use crate::model::{Answer, NoReply, Question, cleaned};

/// The mod looks twice a second. One that has not looked for this long is gone, or serves another
/// session by now.
const TAKING_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const WAITING: &str = "waiting";
const TAKEN: &str = "taken";
const ANSWERED: &str = "answered";

/// This is a question as the mod is given it.
#[derive(Deserialize, Serialize)]
pub struct Posted {
    id: String,
    prompt: String,
    /// This model is asked the prompt alone. Without one, the session is forked.
    model: Option<String>,
    limit_ms: u128,
}

/// Returns `None` if the mod cannot ask it, so that another way is tried.
pub(super) fn ask(session: &Session<'_>, question: &Question<'_>) -> Option<Answer> {
    session.state.live_mod()?;
    let id = Uuid::new_v4().simple().to_string();
    let file = folder(session).join(&id);
    let result = post(session, id, question).and_then(|()| wait(session, &file, question.limit));
    for stage in [WAITING, TAKEN, ANSWERED] {
        _ = store::remove(&file.with_extension(stage));
    }
    problems::or_log(session.env, result)?
}

/// Returns the questions that are waiting, each to one caller only.
pub fn take(session: &mut Session<'_>) -> Result<Vec<Posted>> {
    set_has_question(session, false)?;
    let mut taken = Vec::new();
    for file in fs::read_dir(folder(session)).into_iter().flatten().flatten() {
        let waiting = file.path();
        let claimed = waiting.with_extension(TAKEN);
        if waiting.extension() == Some(WAITING.as_ref()) && fs::rename(&waiting, &claimed).is_ok() {
            taken.push(serde_json::from_slice(&fs::read(claimed)?)?);
        }
    }
    Ok(taken)
}

/// Puts down what the mod's call resolved to, unless nobody waits for it any more.
pub fn answer(session: &Session<'_>, id: &str, mut result: Value) -> Result<()> {
    ensure!(is_plain_id(id), "the mod named no question");
    let file = folder(session).join(id);
    if !file.with_extension(TAKEN).exists() {
        return Ok(());
    }
    let text = cleaned(session, string(&result["text"]));
    let kept = ["isAnswered", "reason", "status", "error", "usage"];
    let mut stored = Value::from_iter(kept.map(|key| (key, result[key].take())));
    stored["text"] = text.into();
    store::replace(&file.with_extension(ANSWERED), stored.to_string().as_bytes())
}

fn folder(session: &Session<'_>) -> PathBuf {
    session.folder.join("questions")
}

fn post(session: &Session<'_>, id: String, question: &Question<'_>) -> Result<()> {
    let file = folder(session).join(&id).with_extension(WAITING);
    let model = model_for(question.reach).map(str::to_owned);
    let prompt = question.prompt.to_owned();
    let posted = Posted { id, prompt, model, limit_ms: question.limit.as_millis() };
    store::create_private_dir(&folder(session))?;
    store::replace(&file, &serde_json::to_vec(&posted)?)?;
    set_has_question(&mut session.clone(), true)
}

fn set_has_question(session: &mut Session<'_>, has_question: bool) -> Result<()> {
    session.try_change(|state| {
        if let Some(claude_mod) = &mut state.claude_mod {
            claude_mod.has_question = has_question;
        }
    })
}

fn wait(session: &Session<'_>, file: &Path, limit: Duration) -> Result<Option<Answer>> {
    let started = Instant::now();
    while started.elapsed() < limit {
        let is_gone = process::is_alive(&session.state.host.pid) == Some(false);
        if let Some(bytes) = store::read(&file.with_extension(ANSWERED))? {
            return Ok(answer_in(&serde_json::from_slice(&bytes)?));
        }
        let is_overdue = started.elapsed() > TAKING_TIMEOUT;
        if (is_gone || is_overdue) && fs::remove_file(file.with_extension(WAITING)).is_ok() {
            return Ok(None);
        }
        // It has been paid for once, and the user may have turned model calls off since.
        if is_gone {
            let detail = "Claude Code ended before the model answered";
            return Ok(Some(NoReply::new(WriterOutcome::Failed, detail).into()));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(Some(NoReply::new(WriterOutcome::TimedOut, "").into()))
}

/// Reads the result of `$.model.fork` or `$.model.complete` (2.1.358).
fn answer_in(result: &Value) -> Option<Answer> {
    let spent = spent_in(&result["usage"]);
    if result["isAnswered"] == true {
        return Some(Answer { reply: Ok(string(&result["text"]).to_owned()), spent });
    }
    let status = result["status"].as_u64();
    let outcome = match string(&result["reason"]) {
        // A session that was just resumed has sent no request that could be repeated.
        "nothing-to-fork" => return None,
        "empty-reply" => WriterOutcome::Malformed,
        "aborted" => WriterOutcome::TimedOut,
        _ if matches!(status, Some(429 | 529)) => WriterOutcome::RateLimited,
        _ => WriterOutcome::Failed,
    };
    let status = status.map(|status| status.to_string()).unwrap_or_default();
    let detail = format!("{status} {}", string(&result["error"]));
    Some(Answer { reply: Err(NoReply::new(outcome, detail.trim())), spent })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_gives_its_reply_or_the_cause_or_leaves_it_to_another_way() {
        let reply = |result: Value| answer_in(&result).map(|answer| answer.reply);
        assert_eq!(reply(json!({ "isAnswered": true, "text": "Hi" })), Some(Ok("Hi".to_owned())));
        assert_eq!(reply(json!({ "reason": "nothing-to-fork" })), None);
        assert_eq!(
            reply(json!({ "reason": "api-error", "status": 529, "error": "overloaded" })),
            Some(Err(NoReply::new(WriterOutcome::RateLimited, "529 overloaded")))
        );
        assert_eq!(
            reply(json!({ "reason": "empty-reply" })),
            Some(Err(NoReply::new(WriterOutcome::Malformed, "")))
        );
    }
}
