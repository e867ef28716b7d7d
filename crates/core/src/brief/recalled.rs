//! The long-term memories that a session is given unasked.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use crate::Environment;
use crate::host::own_memory;
use crate::memory::store::Store;
use crate::memory::{Kind, Memory, promote};
use crate::project::Project;
use crate::session::record::{Recalled, Remembered};
use crate::text::{self, Language, Wording, time};

const DECISION_SECONDS: i64 = 7 * 86_400;
/// More than any budget has room for.
const MOST_OF_A_KIND: usize = 40;

pub fn recall(env: &Environment, folder: &Path, language: Language) -> Result<Recalled> {
    let store = Store::open(env, true)?;
    if store.memories().is_empty() {
        return Ok(Recalled::default());
    }
    let (project, loaded) = (Project::at(folder), own_memory::loaded_text(env, folder));
    let (wording, here) =
        (Wording::new(&loaded), || store.memories().iter().filter(|memory| memory.applies_to(&project)));
    // A promoted memory's line in MEMORY.md has only its start. If that differs, the memory was edited since.
    let is_listed =
        |memory: &Memory| loaded.contains(&promote::mark(memory)) && loaded.contains(text::head(&memory.text(), 100));
    let is_loaded = |memory: &Memory| is_listed(memory) || wording.says(&memory.content);
    let of = |kind: Kind, since: i64| {
        let current = here().filter(|memory| memory.kind == kind && memory.is_active() && memory.at >= since);
        let describe = |memory: &Memory| {
            let when = format!("{}, {}", time::day(memory.at), time::relative(memory.at, env.now, language));
            Remembered {
                words: memory.content.clone(),
                line: format!("- {} ({when}; id {})", text::clip(&memory.text(), 200), memory.short_id()),
            }
        };
        // Two machines may each have saved the same thing.
        let mut seen = HashSet::new();
        current
            .filter(|memory| seen.insert(&memory.content) && !is_loaded(memory))
            .take(MOST_OF_A_KIND)
            .map(describe)
            .collect()
    };
    let is_said_again = |closed: &Memory| here().any(|memory| memory.is_active() && memory.content == closed.content);
    Ok(Recalled {
        blockers: of(Kind::Blocker, 0),
        decisions: of(Kind::Decision, env.now - DECISION_SECONDS),
        preferences: of(Kind::Preference, 0),
        closed: here()
            .filter(|memory| !memory.is_active())
            .take(MOST_OF_A_KIND)
            .filter(|memory| !is_said_again(memory))
            .map(|memory| memory.content.clone())
            .collect(),
    })
}
