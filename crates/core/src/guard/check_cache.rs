//! Caches every check that may hold in a session, in a file that is quick to read.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use handoff_base::cache::Stamp;
use handoff_base::store;
use handoff_base::store::versioned::Versioned;
use handoff_base::store::{problems, versioned};
use handoff_memory::Kind;
use handoff_rules::check::{Check, Site, StoredChecks};
use handoff_rules::grammar;
use handoff_session::Session;
use serde::{Deserialize, Serialize};

use super::kept;
use crate::sessions;

/// The lifted checks are included, since a rewind brings those back.
#[derive(Serialize, Deserialize)]
pub struct CheckCache {
    /// The cache is stale once this differs. It is taken first, so no change can be missed.
    sources: Stamp,
    /// These are the files of the kept rules, which an editor changes in place.
    files: Vec<PathBuf>,
    files_stamp: Stamp,
    pub checks: Vec<Check>,
    /// Each is a kept rule's id, with why the checks in its file cannot be used.
    #[serde(skip)]
    pub faults: Vec<(String, String)>,
}

impl Versioned for CheckCache {
    const VERSION: u32 = 1;
}

impl CheckCache {
    /// Returns `None` if the cache is missing, damaged or stale.
    pub fn load(session: &Session<'_>) -> Option<Self> {
        let bytes = store::read(&session.checks_file()).ok()??;
        let cache = serde_json::from_slice::<versioned::Envelope<Self>>(&bytes).ok()?.data;
        let is_current =
            cache.sources == sources(session) && cache.files_stamp == stamp(&cache.files);
        is_current.then_some(cache)
    }

    pub fn rebuild(session: &Session<'_>, site: &Site, deadline: Instant) -> Result<Self> {
        let sources = sources(session);
        let project = &session.state.project;
        let own = sessions::read(session, deadline)?.conversation.rules;
        let (kept, files) = kept::load_with_files(session.env, project)?;
        let mut checks = Vec::new();
        let mut add = |words: &str, stored: Option<&StoredChecks>| {
            let all = match stored.and_then(|stored| stored.written.as_ref()) {
                Some(written) => Vec::from_iter(written.iter().map(|it| it.check.clone())),
                None => grammar::read(words).iter().map(|ban| ban.compile(project)).collect(),
            };
            checks
                .extend(all.into_iter().filter(|check| !stored.is_some_and(|it| it.is_off(check))));
        };
        let unread = own.iter().filter(|rule| !rule.is_dropped()).map(|rule| &rule.quote.text);
        for words in unread.filter(|words| kept.iter().all(|kept| kept.memory.content != **words)) {
            add(words, own.checks_for(words));
        }
        for kept in &kept {
            let words = kept.memory.text();
            add(&words, kept.checks.as_ref().or(own.checks_for(&words)));
        }
        // These are the checks of the rules that the session has narrowed.
        let is_of_rule =
            |stored: &&StoredChecks| own.iter().any(|it| stored.are_for(&it.quote.text));
        own.all_checks().iter().filter(|it| !is_of_rule(it)).for_each(|it| add("", Some(it)));
        checks.iter_mut().for_each(|check| check.follow_links(site));
        let fault =
            |it: &kept::KeptRule| Some((it.memory.short_id().to_owned(), it.fault.clone()?));
        let faults = kept.iter().filter_map(fault).collect();
        let cache = Self { sources, files_stamp: stamp(&files), files, checks, faults };
        problems::or_log(session.env, versioned::save(&session.checks_file(), &cache));
        Ok(cache)
    }
}

fn sources(session: &Session<'_>) -> Stamp {
    let memories = handoff_memory::store::root(session.env);
    let leader = sessions::leader_of(session).map_or(0, |leader| leader.state.rule_changes);
    let changes = session.state.rule_changes + leader;
    let files = [memories.join("index.json"), memories.join(Kind::Preference.folder())];
    stamp(&files).with(changes.to_le_bytes())
}

fn stamp(files: &[PathBuf]) -> Stamp {
    files.iter().fold(Stamp::default(), |stamp, file| stamp.with_file(file))
}
