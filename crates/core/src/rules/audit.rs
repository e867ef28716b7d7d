//! Implements `handoff rules audit`, which replays past sessions under the rules that hold today.

use anyhow::Result;
use handoff_base::text::{Language, time};
use handoff_base::{Environment, Timestamp, parallel, text, tr};
use serde::Serialize;

use super::RuleCommands;
use super::history::{self, Hit, PastSession, Replayed};
use crate::guard::active::ActiveRule;

/// Unless all are asked for, so many of the latest sessions are replayed.
const USUAL_SESSIONS: usize = 100;
const MAX_SHOWN_SESSIONS: usize = 10;
const MAX_SHOWN_PER_SESSION: usize = 3;

#[derive(Serialize)]
pub struct Audit {
    /// This many sessions were replayed, and so many older ones were not.
    pub sessions: usize,
    pub sessions_left: usize,
    /// Each says why a session cannot be read.
    pub faults: Vec<String>,
    /// These are the rules that have a check, the most often broken first.
    pub rules: Vec<AuditedRule>,
}

#[derive(Serialize)]
pub struct AuditedRule {
    pub id: String,
    pub text: String,
    pub breaches: Vec<PastBreach>,
}

#[derive(Serialize)]
pub struct PastBreach {
    pub session: String,
    pub at: Timestamp,
    pub subject: String,
    /// For a duty, this says what was left undone.
    pub missing: Option<String>,
    /// The user had last said this.
    pub request: String,
}

impl RuleCommands<'_> {
    pub fn audit(&self, wants_all: bool) -> Result<Audit> {
        let mut sessions = history::sessions_of(self.env, self.project)?;
        let left = sessions.split_off(if wants_all {
            sessions.len()
        } else {
            sessions.len().min(USUAL_SESSIONS)
        });
        Ok(Audit { sessions_left: left.len(), ..self.audit_of(&sessions)? })
    }

    pub fn audit_of(&self, sessions: &[PastSession]) -> Result<Audit> {
        let (_, mut rules) = self.record_and_rules()?;
        // A kept rule that one session has lifted still holds for the others.
        let has_lifted = rules.iter().any(|rule| rule.lifted_by.is_some());
        let unlifted = if has_lifted { self.kept_rules()? } else { Vec::new() };
        for rule in rules.iter_mut().filter(|rule| rule.lifted_by.is_some()) {
            if let Some(whole) = unlifted.iter().find(|whole| whole.memory == rule.memory) {
                rule.clone_from(whole);
            }
        }
        rules.retain(|rule| rule.checks_in_use().next().is_some());
        Ok(Audit::of(self.env, &rules, sessions, self.language))
    }
}

impl Audit {
    fn of(
        env: &Environment,
        rules: &[ActiveRule],
        sessions: &[PastSession],
        language: Language,
    ) -> Self {
        let mut owners = Vec::new();
        let mut checks = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            checks.extend(
                rule.checks_in_use().map(|it| Replayed { check: &it.check, bans: &rule.bans }),
            );
            owners.resize(checks.len(), index);
        }
        let audited = |rule: &ActiveRule| AuditedRule {
            id: rule.id.clone(),
            text: rule.text.clone(),
            breaches: Vec::new(),
        };
        let mut audited = Vec::from_iter(rules.iter().map(audited));
        let mut faults = Vec::new();
        let mut seen = std::collections::HashSet::new();
        let replayed = if checks.is_empty() { &[] } else { sessions };
        for hits in parallel::map(replayed, |session| session.replay(env, &checks, language)) {
            let hits = hits.map_err(|error| faults.push(format!("{error:#}"))).unwrap_or_default();
            for Hit { check, source, position, at, subject, debt, request, .. } in hits {
                // Two checks may stop one call, and a fork begins with a copy of its parent's calls.
                if seen.insert((owners[check], position, at, request.clone())) {
                    let breach =
                        PastBreach { session: source, at, subject, missing: debt, request };
                    audited[owners[check]].breaches.push(breach);
                }
            }
        }
        audited.sort_by_key(|rule| std::cmp::Reverse(rule.breaches.len()));
        Self { sessions: sessions.len() - faults.len(), sessions_left: 0, faults, rules: audited }
    }

    pub fn text(&self, language: Language) -> String {
        if self.rules.is_empty() {
            return tr!(
                language,
                "No rule has a check that is on. `handoff rules import` reads them from CLAUDE.md, and `handoff rules add` states one.",
                "没有已开启的检查。`handoff rules import` 可从 CLAUDE.md 读取，`handoff rules add` 可添加一条。"
            );
        }
        let Self { sessions, sessions_left, .. } = self;
        let checked = self.rules.len();
        let broken = Vec::from_iter(self.rules.iter().filter(|rule| !rule.breaches.is_empty()));
        let count = broken.len();
        let mut parts = vec![tr!(
            language,
            "Sessions replayed: {sessions}. Rules with checks: {checked}, of which {count} were broken.",
            "已回放 {sessions} 个会话。可检查的规则 {checked} 条，其中 {count} 条被违反过。"
        )];
        parts.extend(broken.iter().map(|rule| rule.text(language)));
        if count > 0 {
            parts.push(tr!(
                language,
                "These are today's rules, so a call may be older than its rule, or be one that you asked for. `--json` lists every breach, and `handoff rules off ID` turns off a check that is wrong.",
                "这里用的是今天的规则，所以有的调用可能早于规则，或是你当时要求的。`--json` 会列出全部违规，`handoff rules off 编号` 可关闭不对的检查。"
            ));
        }
        if *sessions_left > 0 {
            parts.push(tr!(
                language,
                "Older sessions not replayed: {sessions_left}. `--all` takes them too.",
                "另有 {sessions_left} 个更早的会话未回放，加 `--all` 可一并回放。"
            ));
        }
        parts.extend(self.faults.iter().cloned());
        parts.join("\n\n")
    }
}

impl AuditedRule {
    fn text(&self, language: Language) -> String {
        let Self { id, text, breaches } = self;
        let sessions = Vec::from_iter(breaches.chunk_by(|one, next| one.session == next.session));
        let count = breaches.len();
        let in_sessions = sessions.len();
        let mut lines = vec![tr!(
            language,
            "[{id}] \"{text}\"\n    Breaches: {count}. Sessions: {in_sessions}.",
            "[{id}]“{text}”\n    违反 {count} 次，涉及 {in_sessions} 个会话。"
        )];
        for of_session in sessions.iter().take(MAX_SHOWN_SESSIONS) {
            let session = text::head(&of_session[0].session, 8);
            lines.push(format!(
                "    {session}, {} ({})",
                time::day(of_session[0].at),
                of_session.len()
            ));
            let mut shown_request = "";
            for PastBreach { subject, missing, request, .. } in
                of_session.iter().take(MAX_SHOWN_PER_SESSION)
            {
                if std::mem::replace(&mut shown_request, request) != request {
                    let request = text::clip(request, 80);
                    lines.push(tr!(
                        language,
                        "      After \"{request}\"",
                        "      在“{request}”之后"
                    ));
                }
                lines.push(format!(
                    "        {subject}{}",
                    String::from_iter(missing.iter().map(|it| format!(". {it}")))
                ));
            }
        }
        lines.join("\n")
    }
}
