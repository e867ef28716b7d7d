//! Stores a rule's checks where the rule is: in its memory if it is kept, or else in the session.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use handoff_base::redact::redact;
use handoff_base::{Environment, tr_error};
use handoff_memory::store::Store;
use handoff_rules::check::StoredChecks;
use handoff_session::Session;

use crate::guard::active::ActiveRule;
use crate::sessions::{self, Update};

pub(crate) struct CheckStore<'a> {
    pub env: &'a Environment,
    pub session: Option<&'a Session<'a>>,
    pub deadline: Instant,
    pub may_wait: bool,
}

impl<'a> CheckStore<'a> {
    pub fn in_hook(session: &'a Session<'a>, deadline: Instant) -> Self {
        Self { env: session.env, session: Some(session), deadline, may_wait: false }
    }

    pub fn save(&self, rule: &ActiveRule, checks: StoredChecks) -> Result<()> {
        if let Some(id) = rule.memory.as_ref().filter(|_| rule.has_kept_checks) {
            ensure!(
                rule.fault.is_none(),
                tr_error!(
                    "the checks in its file are damaged; run `handoff edit {id}`",
                    "它的文件中的检查已损坏；请运行 `handoff edit {id}`"
                )
            );
            let open = if self.may_wait { Store::open_to_write } else { Store::open_in_hook };
            return save_in_memory(&mut open(self.env)?, id, &checks);
        }
        let mut session = self
            .session
            .with_context(|| tr_error!("the rule's session is gone", "这条规则所在的会话已不存在"))?
            .clone();
        let updated =
            sessions::update(&mut session, Update::until(self.deadline).required(), |open| {
                open.record_mut().store_checks(checks);
                Ok(())
            });
        updated.map(drop)
    }
}

pub(crate) fn save_in_memory(store: &mut Store<'_>, id: &str, checks: &StoredChecks) -> Result<()> {
    let json = serde_json::to_string_pretty(checks)?;
    ensure!(
        redact(&json) == json,
        tr_error!(
            "a check looks as if it held a secret, so it was not stored",
            "有一项检查似乎含有密钥，因此没有保存"
        )
    );
    store.set_checks(id, &json)
}
