//! Long-term memory's part in a session: requests in a prompt, familiar errors, and the summary at the end.

use anyhow::Result;

use super::Call;
use crate::internal::host::claude::{Reply, promote};
use crate::internal::memory::actions::Draft;
use crate::internal::memory::request::Request;
use crate::internal::memory::store::{Store, undo};
use crate::internal::memory::{actions, familiar, request, summaries};
use crate::internal::render::describe::Describer;
use crate::internal::render::receipts;
use crate::internal::session::record::Record;
use crate::internal::session::record::notes::Kind;
use crate::project::Project;
use crate::{text, tr};

const UNDO_SECONDS: i64 = 30;
const SUMMARY_ITEMS: usize = 10;

/// `words` are the user's own. A request that fails is answered too, so that nobody takes it for done.
pub(super) fn requested(call: &Call<'_>, words: &str) -> Option<Reply> {
    let language = call.config.language(call.session.env);
    let (notice, text) = match carry_out(call, request::read(words)?).transpose()? {
        Ok(receipt) => {
            let text = tr!(
                language,
                "[AUTO-HANDOFF] This is done in long-term memory, and the user has seen it. Do not do it again.\n{receipt}",
                "[AUTO-HANDOFF] 长期记忆中已完成以下操作，用户已看到，不要重复。\n{receipt}"
            );
            (receipt, text)
        }
        Err(error) => {
            let failure = tr!(
                language,
                "[AUTO-HANDOFF] Long-term memory was not changed: {error:#}",
                "[AUTO-HANDOFF] 长期记忆没有改动：{error:#}"
            );
            (failure.clone(), failure)
        }
    };
    Some(Reply::Context { event: "UserPromptSubmit", text, notice: Some(notice) })
}

fn carry_out(call: &Call<'_>, request: Request<'_>) -> Result<Option<String>> {
    let (env, folder) =
        (&call.session.env.clone().with_session(&call.session.id), &call.session.state.project);
    let is_just_made = |change: undo::Change| {
        env.is_recent(change.at, UNDO_SECONDS + 1)
            && change.session.as_ref() == Some(&call.session.id)
    };
    // At any other time, "undo" is about the model's work.
    if request == Request::Undo && !undo::last(env)?.is_some_and(is_just_made) {
        return Ok(None);
    }
    let (language, mut store) = (call.config.language(env), Store::open_to_write_soon(env)?);
    Ok(Some(match request {
        Request::Remember(text) => {
            let draft = Draft {
                text,
                project: Some(Project::at(folder)),
                is_project_open: true,
                anchor: actions::anchor(folder, env.now),
                ..Draft::default()
            };
            receipts::remembered(&store.remember(&draft)?, false, language)
        }
        Request::Resolve(fix) => {
            let id = store.blocker_meant(fix, &Project::at(folder))?.id.clone();
            let memory = store.resolve(&id, fix)?;
            promote::withdraw(env, &memory, folder)?;
            crate::internal::board::records::reflect_in(env, folder, language);
            receipts::resolved(&memory, env.now, language)
        }
        Request::Undo => receipts::undone(&store.undo()?, language),
    }))
}

/// Tells the model of a memory once in a session.
pub(super) fn familiar_error(call: &mut Call<'_>, error: &str) -> Result<Option<Reply>> {
    let (env, state) = (call.session.env, &call.session.state);
    let Some(memory) = familiar::matching(env, error, &state.project, &state.told)? else {
        return Ok(None);
    };
    let is_first = call.session.change(|state| {
        let is_first = !state.told.contains(&memory.id);
        state.told.extend(is_first.then(|| memory.id.clone()));
        is_first
    });
    let event = if call.payload.hook_event_name.as_deref() == Some("PostToolUseFailure") {
        "PostToolUseFailure"
    } else {
        "PostToolUse"
    };
    Ok(is_first.then(|| Reply::Context {
        event,
        text: receipts::familiar_error(&memory, env.now, call.config.language(env)),
        notice: None,
    }))
}

pub(super) fn summarize(call: &Call<'_>, record: &Record) -> Result<()> {
    let (session, language) = (&call.session, call.config.language(call.session.env));
    let say = Describer { language, project: &session.state.project };
    let files: Vec<String> = record
        .work
        .changed
        .iter()
        .rev()
        .take(SUMMARY_ITEMS)
        .map(|file| say.path(&file.path))
        .collect();
    let files = files.join(", ");
    let subject = record
        .conversation
        .subject()
        .map(|subject| tr!(language, "- Began with: {subject}", "- 起点：{subject}"));
    let changed =
        (!files.is_empty()).then(|| tr!(language, "- Changed: {files}", "- 改动：{files}"));
    let decisions = record
        .notes
        .in_force(Kind::Decision)
        .rev()
        .take(SUMMARY_ITEMS)
        .map(|note| text::clip(&note.text, 200));
    let decisions =
        decisions.map(|decision| tr!(language, "- Decided: {decision}", "- 决定：{decision}"));
    let lines: Vec<String> = subject
        .into_iter()
        .chain(changed)
        .chain(decisions)
        .chain(record.work.open_tasks().take(SUMMARY_ITEMS).map(|task| say.task(task)))
        .collect();
    if record.commands.calls == 0 || lines.is_empty() {
        return Ok(());
    }
    summaries::write(session.env, &session.id, &Project::at(say.project).name, &lines)
}
