//! Chooses the long-term memories and the open tasks that a session is given unasked.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use handoff_agents::claude::{own_memory, promote};
use handoff_base::project::Project;
use handoff_base::project::missing::MissingFiles;
use handoff_base::redact::redact;
use handoff_base::store::problems;
use handoff_base::text::{Language, NormalizedText, code_span, time};
use handoff_base::{Environment, text, tr};
use handoff_board::active::Worker;
use handoff_board::workspace::Workspace;
use handoff_board::{Task, workspace};
use handoff_memory::store::Store;
use handoff_memory::{Kind, Memory, wording};
use handoff_session::record::{Recalled, Record, Remembered};

/// No budget has room for more than this.
const MAX_PER_KIND: usize = 160;
const MAX_CLOSED: usize = 40;
const MEMORY_UNITS: usize = 600;
const MAX_OTHER_TASKS: usize = 3;

pub fn recall(
    env: &Environment,
    worker: &Worker<'_>,
    folder: &Path,
    language: Language,
) -> Recalled {
    let tasks = problems::or_log(env, tasks(env, worker, folder, language)).unwrap_or_default();
    Recalled { tasks, ..problems::or_log(env, memories(env, folder, language)).unwrap_or_default() }
}

/// Gives `record` what was recalled for it, and checks the files that its own rules and notes name.
pub fn add_to(record: &mut Record, recalled: Recalled, env: &Environment, project: &Path) {
    let rules = record.conversation.rules.in_force().map(|rule| rule.quote.text.as_str());
    let notes = record.notes.carried().map(|note| note.text.as_str());
    let missing = MissingFiles::among(env, project, rules.chain(notes));
    record.recalled = recalled;
    record.recalled.missing.extend(missing);
}

/// The board's words are quoted and kept short, since it may have come with a clone.
fn tasks(
    env: &Environment,
    worker: &Worker<'_>,
    folder: &Path,
    language: Language,
) -> Result<Vec<String>> {
    if !workspace::exists_in(folder) || workspace::is_denied(env, folder)? {
        return Ok(Vec::new());
    }
    let workspace = Workspace::read(env, folder, language)?;
    let active = workspace.active(worker);
    let quoted =
        |text: &str, units| format!("\"{}\"", text::clip(&redact(text), units).replace('"', "'"));
    let name = |task: &Task| {
        task.issue().map(|number| format!("Issue #{number} ")).unwrap_or_default()
            + &quoted(task.title(), 80)
    };
    let others = workspace.tasks.iter().filter(|task| Some(*task) != active && !task.is_finished());
    let count = others.clone().count();
    let names = others.take(MAX_OTHER_TASKS).map(name).collect::<Vec<_>>().join(", ");
    let Some(active) = active else {
        if count == 0 {
            return Ok(Vec::new());
        }
        return Ok(vec![tr!(
            language,
            "- This session has no active task. Open on the board ({count}; see `handoff board`): {names}",
            "- 本会话没有当前任务。看板上进行中的任务（{count} 个，见 `handoff board`）：{names}"
        )]);
    };
    let title = name(active);
    let path = code_span(&text::clip(&redact(&active.shown_path()), 200));
    let done = active.file.done_steps().count();
    let total = active.file.steps.len();
    let next = active.next_action().map_or("-".to_owned(), |next| quoted(&next, 200));
    let mut lines = vec![tr!(
        language,
        "- Active on the board: {title}, checkpoints done: {done} of {total}. Its next action: {next} ({path})",
        "- 看板上的当前任务：{title}，已完成 {done}/{total}。下一步：{next}（{path}）"
    )];
    if count > 0 {
        lines.push(tr!(
            language,
            "- Other open tasks ({count}; see `handoff board`): {names}",
            "- 其他进行中的任务（{count} 个，见 `handoff board`）：{names}"
        ));
    }
    Ok(lines)
}

pub fn memories(env: &Environment, folder: &Path, language: Language) -> Result<Recalled> {
    let store = Store::open_recent(env)?;
    let has_stale = Cell::new(false);
    let recalled = from_store(&store, folder, language, &|memory| {
        has_stale.set(has_stale.get() || store.is_stale(memory))
    });
    if has_stale.get() {
        return Ok(from_store(&Store::open(env, true)?, folder, language, &|_| {}));
    }
    Ok(recalled)
}

/// `uses` is shown each memory that the result rests on.
fn from_store(
    store: &Store<'_>,
    folder: &Path,
    language: Language,
    uses: &dyn Fn(&Memory),
) -> Recalled {
    let env = store.env;
    if store.memories().is_empty() {
        return Recalled::default();
    }
    let project = Project::at(folder);
    let loaded =
        if env.has_claude_files() { own_memory::loaded_text(env, folder) } else { String::new() };
    let loaded_words = NormalizedText::new(&loaded);
    let here = Vec::from_iter(store.memories().iter().filter(|memory| memory.applies_to(&project)));
    let here = || here.iter().copied();
    // A memory for all projects does not speak of this one's files.
    let own = here().filter(|memory| memory.is_active() && memory.project.is_some());
    let missing = MissingFiles::among(env, folder, own.take(MAX_PER_KIND).map(|it| &*it.content));
    let marked = |memory: &Memory, line: String| match memory.project {
        Some(_) => missing.mark(line, language),
        None => line,
    };
    // A promoted memory's line in MEMORY.md has only its start. If that differs, the memory was edited since.
    let is_listed = |memory: &Memory| {
        loaded.contains(&promote::mark(memory)) && loaded.contains(text::head(&memory.text(), 100))
    };
    let is_loaded = |memory: &Memory| is_listed(memory) || loaded_words.states(&memory.content);
    let is_partial = Cell::new(store.is_only_recent());
    let of = |kind: Kind| -> Vec<Remembered> {
        let mut current: Vec<&Memory> = here()
            .filter(|memory| memory.kind == kind && memory.is_active())
            .filter(|memory| !memory.is_kept_rule())
            .collect();
        // However many lines a board has, they take no room from what the user said.
        current.sort_by_key(|memory| (memory.is_from_repository(), memory.is_by_model));
        let describe = |memory: &Memory| {
            let words = wording::words_within(memory, MEMORY_UNITS, language);
            let day = time::day(memory.at);
            let age = time::relative(memory.at, env.now, language);
            Remembered {
                words: memory.content.clone(),
                id: memory.id.clone(),
                is_by_model: memory.is_by_model,
                line: marked(memory, format!("- {words} ({day}, {age}; id {})", memory.short_id())),
            }
        };
        // Two machines may each have saved the same thing.
        let mut seen = HashSet::new();
        is_partial.set(is_partial.get() || current.len() > MAX_PER_KIND);
        current
            .into_iter()
            .filter(|memory| {
                !memory.content.is_empty() && seen.insert(&memory.content) && !is_loaded(memory)
            })
            .take(MAX_PER_KIND)
            .inspect(|memory| uses(memory))
            .map(describe)
            .collect()
    };
    let still_holds = |closed: &Memory| {
        here().filter(|memory| memory.is_active()).any(|memory| {
            memory.content == closed.content
                || (memory.is_kept_rule() && text::states(&memory.content, &closed.content))
        })
    };
    let closed = |is_by_model: bool| {
        here()
            // The end of a board's line is not the end of a rule of the user's in the same words.
            .filter(|memory| !memory.is_active() && !memory.is_from_repository())
            .filter(|memory| !memory.is_from_instructions())
            .filter(|memory| memory.is_by_model == is_by_model)
            .take(MAX_CLOSED)
            .inspect(|memory| uses(memory))
            .filter(|memory| !still_holds(memory))
            .map(|memory| memory.content.clone())
            .collect()
    };
    let kept_rule = |memory: &Memory| {
        let id = memory.short_id();
        let words = text::one_line(&memory.text());
        Remembered {
            words: memory.content.clone(),
            id: memory.id.clone(),
            is_by_model: false,
            line: marked(
                memory,
                tr!(language, "- [R-{id}] (kept) \"{words}\"", "- [R-{id}]（长期）\"{words}\""),
            ),
        }
    };
    let rules = here().filter(|memory| memory.is_kept_rule() && memory.is_active());
    let rules = rules.filter(|memory| !memory.is_from_instructions());
    Recalled {
        rules: rules.inspect(|memory| uses(memory)).map(kept_rule).collect(),
        blockers: of(Kind::Blocker),
        decisions: of(Kind::Decision),
        preferences: of(Kind::Preference),
        facts: [of(Kind::Context), of(Kind::Note), of(Kind::Procedure)].concat(),
        closed: closed(false),
        closed_of_model: closed(true),
        tasks: Vec::new(),
        is_partial: is_partial.get(),
        missing,
    }
}
