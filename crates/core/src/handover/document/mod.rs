//! Writes a handoff document, and adds the model's notes to it.

pub mod author;
pub mod given_notes;
mod project_facts;
pub mod wording;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use handoff_base::config::Config;
use handoff_base::redact::redact;
use handoff_base::store::{Lock, problems};
use handoff_base::text::{markdown, time};
use handoff_base::{Environment, git, store, text, tr, tr_error};
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::Mark;
use handoff_session::record::written::{Notebook, Place};
use handoff_session::{Handoff, Session};

use self::author::Author;
use self::given_notes::GivenNotes;
use self::wording::{Page, SavedDocument};
use crate::sessions::{self, Update};

/// At three bytes a character, this stays within every file system's limit.
const MAX_SLUG_UNITS: usize = 60;
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub struct DocumentRequest<'a> {
    pub project: &'a Path,
    pub name: &'a str,
    /// The model's next reply will be its notes for the document.
    pub awaits_notes: bool,
}

pub fn folder(project: &Path) -> PathBuf {
    project.join(".claude/handoffs")
}

/// Writes the document from the session's record, or from git alone if there is no session.
pub fn write(
    env: &Environment,
    config: &Config,
    session: Option<Session<'_>>,
    request: &DocumentRequest<'_>,
    deadline: Instant,
) -> Result<PathBuf> {
    let author = session.map_or(Author::Nobody, |session| Author::Session(Box::new(session)));
    write_with_notes(env, config, author, request, "", deadline).map(|written| written.path)
}

/// Writes the document with `notes`, which also go into the session's record.
pub fn write_with_notes(
    env: &Environment,
    config: &Config,
    author: Author<'_>,
    request: &DocumentRequest<'_>,
    notes: &str,
    deadline: Instant,
) -> Result<SavedDocument> {
    config.ensure_on_in(request.project)?;
    let folder = create_folder(request.project)?;
    let (mut session, unstored) = match author {
        Author::Session(session) => (Some(*session), None),
        Author::Unstored(record) => (None, Some(*record)),
        Author::Nobody => (None, None),
    };
    let has_session = session.is_some() || unstored.is_some();
    let hide = |text: &str| match &session {
        Some(session) => session.without_hidden(redact(text)),
        None => redact(text).into_owned(),
    };
    let name = hide(request.name);
    let given = GivenNotes::read(&hide(notes));
    let is_by_user = !env.is_for_model();
    let file_notes = |record: &mut Record, place: Place| {
        if !given.notes.is_empty() {
            let reply = given.reply(record);
            record.file_notes(&Notebook::read(&reply).by_user(is_by_user), place, env.now);
        }
    };
    let mut is_filed = false;
    let mut record = match &mut session {
        Some(session) => {
            if !given.notes.is_empty() {
                let filed = sessions::update(session, Update::until(deadline).required(), |open| {
                    // A rule may quote a message that only the hooks have seen so far.
                    open.take_unconfirmed();
                    let place = open.place();
                    file_notes(open.record_mut(), place);
                    Ok(())
                });
                is_filed = problems::or_log(env, filed).is_some();
            }
            let saved = Update::until(deadline).with_git_and_layers(config).run(session)?;
            problems::or_log(env, saved.written);
            saved.record
        }
        None => {
            let mut record = unstored.unwrap_or_default();
            record.git = git::state(request.project);
            record
        }
    };
    let place = record.place();
    if !is_filed {
        file_notes(&mut record, place);
    }

    let describer = Describer { language: config.language(env), project: request.project };
    let facts = project_facts::read(env, session.as_ref(), request.project, describer.language);
    let page = Page { record: &record, facts: &facts, describer };
    let mut content = page.text(&name, &given.steps(), session.as_ref(), env.now);
    let missing = given.missing_from(&record, &content);
    content += &wording::further_notes(&missing, &given.code, describer.language);
    let stem = format!("{}-{}", time::in_file_name(env.now), slug(&name));
    let path = create_file(env, &folder, &stem, &content)?;
    let awaits_notes = request.awaits_notes;
    let handoff = Handoff { path: path.clone(), place, awaits_notes, is_restored: false };
    if let Some(session) = &mut session {
        session.change(|state| state.handoff = Some(handoff.clone()));
    }
    let filed_in = if is_filed { session } else { None };
    Ok(SavedDocument {
        path,
        has_session,
        has_notes: !given.notes.is_empty() || !given.code.is_empty(),
        filed_in: filed_in.map(|session| (handoff_agents::of(&session).title(), session.id)),
        unfounded_rules: missing.iter().filter(|note| note.mark == Mark::Rule).count(),
        faults: facts.faults,
    })
}

/// Adds the reply that follows `/handoff` to its document and to the record. Returns the document,
/// if one was waiting.
pub fn add_notes(
    session: &mut Session<'_>,
    config: &Config,
    reply: &str,
    deadline: Instant,
) -> Result<Option<PathBuf>> {
    let waiting = session.change(|state| {
        let handoff = state.handoff.as_mut()?;
        std::mem::take(&mut handoff.awaits_notes).then(|| handoff.path.clone())
    });
    let Some(path) = waiting else { return Ok(None) };
    if reply.trim().is_empty() {
        return Ok(None);
    }
    let reply = session.without_hidden(redact(reply));
    let document = store::read_text_lossy(&path)?
        .with_context(|| tr_error!("{} is gone", "{} 已不存在", path.display()))?;
    let mut notes = Vec::from_iter(markdown::sections(&reply).iter().map(|it| it.text(3)));
    notes.retain(|text| !text.is_empty());
    let heading = tr!(config.language(session.env), "Notes from the model", "模型的笔记");
    let document = format!("{document}\n## {heading}\n\n{}\n", notes.join("\n\n"));
    store::replace_users_file(&path, document.as_bytes())?;

    let now = session.env.now;
    let mut place = Place::default();
    let saved = sessions::update(session, Update::until(deadline).with_layers(config), |open| {
        place = open.place();
        open.record_mut().file_notes(&Notebook::read(&reply), place, now);
        Ok(())
    })?;
    session.change(|state| {
        if let Some(handoff) = &mut state.handoff {
            handoff.place = place;
        }
    });
    saved.written.map(|()| Some(path))
}

/// Creates the folder of documents. A cloned repository could link it or `.claude` to anywhere.
fn create_folder(project: &Path) -> Result<PathBuf> {
    let folder = folder(project);
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(project);
    let root = dunce::canonicalize(project)
        .with_context(|| tr_error!("cannot find {}", "找不到 {}", project.display()))?;
    ensure!(
        dunce::canonicalize(nearest)?.starts_with(root),
        tr_error!(
            "{} links out of the project; make it a folder",
            "{} 链接到了项目之外；请把它换成普通目录",
            nearest.display()
        )
    );
    store::create_private_dir(&folder).map(|()| folder)
}

fn create_file(env: &Environment, folder: &Path, stem: &str, content: &str) -> Result<PathBuf> {
    // What a killed save left would show in `git status`. With the lock, no other save is writing.
    let lock = Lock::acquire(&env.data_dir().join("documents.lock"), LOCK_TIMEOUT);
    if lock.is_ok() {
        store::remove_leftovers(folder)?;
    }
    store::create_numbered(folder, stem, "md", content.as_bytes())
}

fn slug(name: &str) -> String {
    let words =
        name.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() {
        return "auto-handoff".to_owned();
    }
    text::head(&slug, MAX_SLUG_UNITS).trim_end_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_name_gives_a_readable_slug_that_is_no_path() {
        for (name, slug) in
            [("修复登录", "修复登录"), ("It's \"$(rm)\" ../..", "it-s-rm"), ("😀", "auto-handoff")]
        {
            assert_eq!(super::slug(name), slug);
        }
    }
}
