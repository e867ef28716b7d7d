//! Writing a handoff document, and adding the model's notes to it.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::config::Config;
use crate::internal::host;
use crate::internal::render::describe::Describer;
use crate::internal::render::document as render;
use crate::internal::save;
use crate::internal::session::record::Record;
use crate::internal::session::record::written::Notebook;
use crate::internal::session::{Handoff, Session};
use crate::redact::redact;
use crate::store::problems;
use crate::text::{markdown, time};
use crate::{Environment, git, store, text, tr};

const DEFAULT_SLUG: &str = "auto-handoff";
/// At three bytes a character, this stays within every file system's limit.
const SLUG_UNITS: usize = 60;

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
    mut session: Option<Session<'_>>,
    request: &DocumentRequest<'_>,
    deadline: Instant,
) -> Result<PathBuf> {
    config.ensure_on_in(request.project)?;
    let record = match &mut session {
        Some(session) => {
            let saved = save::save_layers(session, config, deadline)?;
            problems::or_log(env, saved.written);
            saved.record
        }
        None => Record { git: git::state(request.project), ..Record::default() },
    };
    let name = redact(request.name);
    let say = Describer { language: config.language(env), project: request.project };
    let content = render::document(&record, session.as_ref(), say, &name, env.now);
    let stem = format!("{}-{}", time::in_file_name(env.now), slug(&name));
    let path =
        store::create_numbered(&own_folder(request.project)?, &stem, "md", content.as_bytes())?;
    let handoff = Handoff {
        path: path.clone(),
        place: record.place(),
        awaits_notes: request.awaits_notes,
        is_restored: false,
    };
    if let Some(session) = &mut session {
        session.change(|state| state.handoff = Some(handoff.clone()));
    }
    Ok(path)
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
    let reply = session.without_private(redact(reply));
    let document =
        store::read_text(&path)?.with_context(|| format!("{} is gone", path.display()))?;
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

    let mut open = host::open_record(session, deadline)?;
    let place = open.place();
    open.record_mut().file_notes(&Notebook::read(&reply), place, session.env.now);
    session.change(|state| {
        if let Some(handoff) = &mut state.handoff {
            handoff.place = place;
        }
    });
    save::commit(session, config, open).written.map(|()| Some(path))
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
