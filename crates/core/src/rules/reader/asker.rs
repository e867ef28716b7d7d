//! An `Asker` puts a question about rules to a model, and reads the JSON of its reply.

use std::path::Path;

use handoff_agents::model::{NoReply, Reach};
use handoff_base::config::Config;
use handoff_base::{Environment, tr_error};
use handoff_session::Session;
use handoff_session::writer_state::WriterOutcome;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model;

/// These agents can be asked with no session, in this order.
const AGENTS: [&str; 2] = ["claude", "codex"];
/// The JSON of a reply is looked for at so many of its brackets.
const MAX_STARTS: usize = 20;

pub struct Asker<'a> {
    session: Session<'a>,
}

pub fn can_ask(session: &Session<'_>, config: &Config) -> bool {
    config.writer && config.reader && handoff_agents::of(session).is_reachable(session)
}

/// Returns whether the same question would most likely get no better reply.
pub fn is_final(cause: &NoReply) -> bool {
    matches!(cause.outcome, WriterOutcome::Malformed | WriterOutcome::Refused)
}

impl<'a> Asker<'a> {
    pub fn of(session: &Session<'a>) -> Self {
        Self { session: session.clone() }
    }

    /// Returns a way to a model for a command: through the session, or else through any agent.
    pub fn find(
        env: &'a Environment,
        project: &Path,
        session: Option<&Session<'a>>,
    ) -> Option<Self> {
        let config = Config::load(env).ok().filter(|config| config.is_on_in(project))?;
        let own = session.filter(|it| it.state.project.is_dir()).cloned();
        let stand_in = |name| {
            let agent = handoff_agents::named(name).agent();
            let mut session =
                Session::unsaved(env, agent, "no-session", project, Path::new("")).ok()?;
            session.state.transcript = None;
            Some(session)
        };
        let mut ways = own.into_iter().chain(AGENTS.into_iter().filter_map(stand_in));
        ways.find(|session| can_ask(session, &config)).map(|session| Self { session })
    }

    /// The settings are read again each time, since a run may take minutes.
    pub fn ask<T: DeserializeOwned>(&mut self, question: &str, reach: Reach) -> Result<T, NoReply> {
        let config = Config::load(self.session.env)?;
        if !config.reader {
            return Err(anyhow::anyhow!(tr_error!(
                "no model is asked about rules; run `handoff config reader on`",
                "用模型识别规则的功能已关闭；请运行 `handoff config reader on`"
            ))
            .into());
        }
        self.session.reload()?;
        let reply = model::ask(&mut self.session, &config, question, reach)?;
        json_in(&reply).ok_or_else(|| NoReply::new(WriterOutcome::Malformed, &reply))
    }
}

/// A model may put a fence or a sentence around its JSON. It may also give the list that the
/// object was to hold, which is then taken for both of the names that such a list has.
pub(super) fn json_in<T: DeserializeOwned>(reply: &str) -> Option<T> {
    let opens_line = |start: &usize| {
        let before = reply[..*start].rsplit('\n').next().unwrap_or_default();
        before.trim().is_empty()
            || before.trim_end().ends_with([':', '：'])
            || before.starts_with("```")
    };
    // A bracket inside a reply that was cut off would give a part for the whole.
    let mut starts = reply.match_indices(['{', '[']).map(|(start, _)| start).take(MAX_STARTS);
    let start = starts.find(opens_line)?;
    let value =
        serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>().next()?.ok()?;
    let value = if value.is_array() {
        serde_json::json!({ "rules": value, "checks": value })
    } else {
        value
    };
    serde_json::from_value(value).ok()
}

/// Puts a text between tags that nothing in it can close.
pub fn tagged(name: &str, text: &str) -> String {
    let text = text.trim().replace(&format!("</{name}"), &format!("<\\/{name}"));
    format!("\n\n<{name}>\n{text}\n</{name}>")
}
