//! Writing a handoff document, and adding the model's notes to it.

pub mod author;
pub mod given_notes;
pub mod standing;
pub mod wording;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use handoff_base::config::Config;
use handoff_base::redact::redact;
use handoff_base::store::{Lock, problems};
use handoff_base::text::{WordIndex, markdown, time};
use handoff_base::{Environment, git, store, text, tr};
use handoff_rules::Rule;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::Mark;
use handoff_session::record::written::{Notebook, Place};
use handoff_session::{Handoff, Session};

use super::document::author::Author;
use super::document::given_notes::GivenNotes;
use crate::handover::document::wording::{Matter, Written};
use crate::sessions;
use crate::sessions::Update;

const DEFAULT_SLUG: &str = "auto-handoff";
/// At three bytes a character, this stays within every file system's limit.
const SLUG_UNITS: usize = 60;
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub struct DocumentRequest<'a> {
    pub project: &'a Path,
    pub name: &'a str,
    /// Whether the model's next reply is its notes for the document.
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

/// The same, with notes that also go into the session's record.
pub fn write_with_notes(
    env: &Environment,
    config: &Config,
    author: Author<'_>,
    request: &DocumentRequest<'_>,
    notes: &str,
    deadline: Instant,
) -> Result<Written> {
    config.ensure_on_in(request.project)?;
    let folder = own_folder(request.project)?;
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
    let (name, given) = (hide(request.name), GivenNotes::read(&hide(notes)));
    let is_by_user = !env.is_for_model();
    let file_in = |record: &mut Record, place: Place| {
        if !given.notes.is_empty() {
            record.file_notes(
                &Notebook::read(&given.reply(record)).by_user(is_by_user),
                place,
                env.now,
            );
        }
    };
    let mut is_filed = false;
    let mut record = match &mut session {
        Some(session) => {
            if !given.notes.is_empty() {
                let filed = sessions::update(session, Update::until(deadline).required(), |open| {
                    // A rule may quote a message that only the hooks have seen so far.
                    open.take_in_held();
                    let place = open.place();
                    file_in(open.record_mut(), place);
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
        file_in(&mut record, place);
    }

    let say = Describer { language: config.language(env), project: request.project };
    let standing = standing::read(env, session.as_ref(), request.project, say.language);
    let matter = Matter { record: &record, standing: &standing, steps: &given.steps() };
    let mut content = wording::document(&matter, session.as_ref(), say, &name, env.now);
    let (rest, unfounded) = not_yet_told(&given, &record, &content);
    content += &wording::further_notes(&rest, &unfounded, &given.code, say.language);
    let stem = format!("{}-{}", time::in_file_name(env.now), slug(&name));
    // What a killed save left would show in `git status`. With the lock, no other save is writing.
    let lock = Lock::acquire(&env.data_dir().join("documents.lock"), LOCK_TIMEOUT);
    if lock.is_ok() {
        store::remove_leftovers(&folder)?;
    }
    let path = store::create_numbered(&folder, &stem, "md", content.as_bytes())?;
    drop(lock);
    let awaits_notes = request.awaits_notes;
    let handoff = Handoff { path: path.clone(), place, awaits_notes, is_restored: false };
    if let Some(session) = &mut session {
        session.change(|state| state.handoff = Some(handoff.clone()));
    }
    let filed_in = session.filter(|_| is_filed);
    Ok(Written {
        path,
        has_session,
        has_notes: !given.notes.is_empty() || !given.code.is_empty(),
        filed_in: filed_in.map(|session| (handoff_agents::of(&session).title(), session.id)),
        unfounded_rules: unfounded.len(),
        faults: standing.faults,
    })
}

/// The notes that the record has cut, merged or left out, and the rules that quote no message.
fn not_yet_told(given: &GivenNotes, record: &Record, told: &str) -> (Vec<String>, Vec<String>) {
    let (mut rest, mut unfounded) = (Vec::new(), Vec::new());
    for note in &given.notes {
        let wording = WordIndex::new(&note.text);
        let is_users = |rule: &Rule| {
            let quoted = note.text.split(['"', '“', '”', '「', '」']).nth(1).unwrap_or(&note.text);
            wording.quotes(&rule.quote.text) || WordIndex::new(&rule.quote.text).quotes(quoted)
        };
        match note.mark {
            Mark::Rule if record.conversation.rules.iter().any(is_users) => {}
            Mark::Rule => unfounded.push(note.text.clone()),
            Mark::Obsolete => {}
            _ if told.contains(&note.text) => {}
            mark => rest.push(format!("{}: {}", given_notes::label(mark), note.text)),
        }
    }
    (rest, unfounded)
}

/// Adds the reply that follows `/handoff` to its document and to the record. Returns the document, if one was waiting.
pub fn add_notes(
    session: &mut Session<'_>,
    config: &Config,
    reply: &str,
    deadline: Instant,
) -> Result<Option<PathBuf>> {
    let waiting = session.change(|state| {
        state.handoff.as_mut().and_then(|handoff| {
            std::mem::take(&mut handoff.awaits_notes).then(|| handoff.path.clone())
        })
    });
    let Some(path) = waiting.filter(|_| !reply.trim().is_empty()) else { return Ok(None) };
    let reply = session.without_hidden(redact(reply));
    let document =
        store::read_text_lossy(&path)?.with_context(|| format!("{} is gone", path.display()))?;
    let notes: Vec<String> = markdown::sections(&reply)
        .iter()
        .map(|section| section.text(3))
        .filter(|text| !text.is_empty())
        .collect();
    let heading = tr!(config.language(session.env), "Notes from the model", "模型的笔记");
    store::replace_users_file(
        &path,
        format!("{document}\n## {heading}\n\n{}\n", notes.join("\n\n")).as_bytes(),
    )?;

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

/// A cloned repository could link either folder to anywhere.
fn own_folder(project: &Path) -> Result<PathBuf> {
    let folder = folder(project);
    let nearest = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(project);
    let root =
        project.canonicalize().with_context(|| format!("cannot find {}", project.display()))?;
    ensure!(
        nearest.canonicalize()?.starts_with(root),
        "{} links out of the project; make it a folder",
        nearest.display()
    );
    store::create_private_dir(&folder).map(|()| folder)
}

fn slug(name: &str) -> String {
    let words =
        name.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() { DEFAULT_SLUG } else { text::head(&slug, SLUG_UNITS).trim_end_matches('-') }
        .to_owned()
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
