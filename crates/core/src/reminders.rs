//! Tells the model, after a tool call, what is known of the file that it edited or the error that it met.
//!
//! Most calls have nothing to say, and find that out from small files without opening the cache.

use std::path::Path;

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::cache::{self, cues};
use handoff_base::project::Project;
use handoff_base::store::problems;
use handoff_base::text::{Language, code_span, file_names};
use handoff_base::{text, tr};
use handoff_memory::Memory;
use handoff_memory::store::{Store, Thoroughness};
use handoff_search::reminders::{self, Failure};
use handoff_search::{Hit, wording};
use handoff_session::Ending;
use handoff_session::edits::EditNews;

use crate::hook::HookCall;
use crate::sessions::{self, Scope, SessionInfo};

const FILE_UNITS: usize = 500;
const ERROR_UNITS: usize = 900;
const MAX_ABOUT_ERROR: usize = 2;
const PATH_UNITS: usize = 60;
/// An item is not cut shorter than this to make room for another.
const MIN_ITEM_UNITS: usize = 110;
/// A session whose process cannot be seen counts as running for so long after its last call.
const LIVE_SECONDS: i64 = 3_600;

pub(crate) fn after_edit(call: &mut HookCall<'_>, file: &Path) -> Result<Response> {
    let env = call.session.env;
    let news = call.session.note_edit(file)?;
    let mut response = Response::default();
    if news.is_first && cues::may_have(env, [file_names::cue(&news.path)]) {
        response = problems::or_log(env, about_file(call, &news.path)).unwrap_or_default();
    }
    Ok(if news.has_others() { response.and(other_editors(call, &news)) } else { response })
}

pub(crate) fn after_error(call: &mut HookCall<'_>, error: &str) -> Result<Response> {
    let Some(failure) =
        Failure::of(error).filter(|it| !call.session.state.told.contains(&it.name()))
    else {
        return Ok(Response::default());
    };
    let mut hits =
        unless_busy(call, reminders::about_failure(&call.session, &call.config, &failure))?;
    hits.truncate(MAX_ABOUT_ERROR);
    if hits.is_empty() || !call.is_first_telling(&failure.name()) {
        return Ok(Response::default());
    }
    handoff_search::check_files(&mut hits, call.session.env, &call.session.state.project);
    let language = call.describer().language;
    let lead = tr!(
        language,
        "[AUTO-HANDOFF] This error has been met here before. A fix lists what was done between the failure and the next pass.",
        "[AUTO-HANDOFF] 这个报错以前在这里出现过。“修复”列出的是从失败到再次通过之间做过的事。"
    );
    Ok(Response::tell_model(list(lead, &hits, ERROR_UNITS, language)))
}

fn about_file(call: &mut HookCall<'_>, path: &str) -> Result<Response> {
    let session = &call.session;
    let project = Project::at(&session.state.project);
    let is_meant = |memory: &&Memory| {
        memory.is_active()
            && !memory.is_from_repository()
            && !memory.is_from_instructions()
            && (file_names::has(&memory.content, path) || file_names::has(&memory.title, path))
            && memory.applies_to(&project)
    };
    let mut store = Store::open_with(session.env, false, Thoroughness::Quick)?;
    if store.memories().iter().filter(is_meant).any(|memory| store.is_stale(memory)) {
        store.check(false)?;
    }
    let mut hits =
        Vec::from_iter(store.memories().iter().filter(is_meant).map(|it| Hit::about(&store, it)));
    hits.sort_by_key(Hit::is_models_memory);
    hits.extend(unless_busy(call, reminders::about_file(session, &call.config, path))?);
    store.drop_in_background();
    if hits.is_empty() || !call.is_first_telling(&format!("{:x}", text::fingerprint(path))) {
        return Ok(Response::default());
    }
    handoff_search::check_files(&mut hits, call.session.env, &call.session.state.project);
    let language = call.describer().language;
    let name = code_span(&text::clip_start(file_names::base_name(path), PATH_UNITS));
    let lead =
        tr!(language, "[AUTO-HANDOFF] Known of {name}:", "[AUTO-HANDOFF] 关于 {name} 的记录：");
    Ok(Response::tell_model(list(lead, &hits, FILE_UNITS, language)))
}

/// Lists as many of `hits` as fit in `max_units`, and counts the rest.
fn list(lead: String, hits: &[Hit], max_units: usize, language: Language) -> String {
    let with = |count: usize, units: usize| {
        let lines = hits[..count].iter().map(|hit| wording::line(hit, units, language));
        let more = hits.len() - count;
        let rest = (more > 0).then(|| {
            tr!(
                language,
                "`handoff search` has {more} more.",
                "`handoff search` 可查到另外 {more} 条。"
            )
        });
        Vec::from_iter([lead.clone()].into_iter().chain(lines).chain(rest)).join("\n")
    };
    let counts = (1..=hits.len().min(max_units / MIN_ITEM_UNITS)).rev();
    let sizes = || (MIN_ITEM_UNITS..max_units).rev().step_by(10);
    let mut texts = counts.flat_map(|count| sizes().map(move |units| with(count, units)));
    let fitting = texts.find(|text| text::units(text) <= max_units);
    fitting.unwrap_or_else(|| text::head(&with(1, MIN_ITEM_UNITS), max_units).to_owned())
}

fn other_editors(call: &HookCall<'_>, news: &EditNews) -> Response {
    let env = call.session.env;
    let project = &call.session.state.project;
    let is_live = |info: &SessionInfo| match info.ending(env) {
        Ending::Running => true,
        Ending::Unknown => env.is_recent(info.last_worked(), LIVE_SECONDS),
        Ending::Closed | Ending::Killed => false,
    };
    let mut others = sessions::list(env, project, Scope::Repository);
    others.retain(|it| {
        news.names(&it.id) && is_live(it) && call.config.may_show(&it.location.project, project)
    });
    let language = call.describer().language;
    let file = code_span(&text::clip_start(&news.path, PATH_UNITS));
    let line = |other: &SessionInfo| {
        let id = text::head(&other.id, 8);
        let folder = &other.location.project;
        if handoff_base::git::top_level(folder) == handoff_base::git::top_level(project) {
            return tr!(
                language,
                "[AUTO-HANDOFF] Another session that is still running ({id}) has also edited {file}, in this worktree. Do not undo changes that are not yours.",
                "[AUTO-HANDOFF] 另一个仍在运行的会话（{id}）也在本工作树里改过 {file}。不要撤销不是你做的改动。"
            );
        }
        let folder = code_span(&text::clip_start(&folder.to_string_lossy(), PATH_UNITS));
        tr!(
            language,
            "[AUTO-HANDOFF] Another session that is still running ({id}) has also edited {file}, in the worktree {folder}. The two changes may conflict.",
            "[AUTO-HANDOFF] 另一个仍在运行的会话（{id}）也在工作树 {folder} 里改过 {file}，两边的改动可能冲突。"
        )
    };
    Response::tell_model(Vec::from_iter(others.iter().map(line)).join("\n"))
}

/// A reminder is not worth a wait, nor an entry in the log of errors.
pub(crate) fn unless_busy(call: &HookCall<'_>, hits: Result<Vec<Hit>>) -> Result<Vec<Hit>> {
    match hits {
        Err(error)
            if cache::is_busy(&error) || cache::discard_if_damaged(call.session.env, &error) =>
        {
            Ok(Vec::new())
        }
        hits => hits,
    }
}

impl HookCall<'_> {
    /// Notes that the model is told of something, and returns false if it has been before.
    pub(crate) fn is_first_telling(&mut self, id: &str) -> bool {
        self.session.change(|state| {
            let is_first = state.told.iter().all(|told| told != id);
            if is_first {
                state.told.push(id.to_owned());
            }
            is_first
        })
    }
}
