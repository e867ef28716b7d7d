//! Implements `handoff why`, which finds the exchanges that wrote some lines.
//!
//! `subject` has the lines and what git says of them. `edits` has the sessions' edits of those
//! files, and `author` finds the edit whose text is a line's. Only the record is quoted.

mod author;
mod edits;
mod subject;
pub mod wording;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use handoff_base::{Environment, Timestamp};
use serde::Serialize;

use self::author::Text;
use self::edits::{Edit, Sessions};
pub use self::subject::Commit;
use self::subject::{File, Subject};

/// So many exchanges are named whose edits can no longer be compared with the lines.
const MAX_UNCOMPARED: usize = 3;

#[derive(Default, Serialize)]
pub struct Explanation {
    /// This counts the lines that were asked about, and those that no known edit wrote.
    pub lines: usize,
    pub unknown_lines: usize,
    /// The commit that was asked about, or the one that git names for a single line.
    pub commit: Option<Commit>,
    /// The exchange that wrote the most lines comes first.
    pub exchanges: Vec<Cause>,
    /// These edited the file earlier, but what they wrote is not on record.
    pub uncompared: Vec<Talk>,
    /// Each says why a session cannot be read.
    pub faults: Vec<String>,
}

#[derive(Serialize)]
pub struct Cause {
    #[serde(flatten)]
    pub talk: Talk,
    /// These are the numbers of the lines that it wrote, by file.
    pub lines: BTreeMap<String, Vec<usize>>,
}

/// This is what was said around an edit.
#[derive(Clone, Serialize)]
pub struct Talk {
    pub session: String,
    pub agent: String,
    pub exchange: u32,
    pub at: Timestamp,
    /// A subagent made the edit during this exchange, and an earlier one may have started it.
    pub is_by_subagent: bool,
    pub request: String,
    /// If the request only agrees, this is the reply before it.
    pub agreed_to: Option<String>,
    pub reply: Option<String>,
}

/// `target` is `FILE`, `FILE:LINE`, `FILE:FIRST-LAST` or a commit. A file's path starts at `folder`.
pub fn explain(
    env: &Environment,
    project: &Path,
    folder: &Path,
    target: &str,
) -> Result<Explanation> {
    let Subject { files, commit } = Subject::named(env, project, folder, target)?;
    let mut sessions = Sessions::of(env, project)?;
    let mut explanation = Explanation { commit, ..Explanation::default() };
    for file in &files {
        explanation.add(file, &sessions.edits_of(file));
    }
    explanation.faults = sessions.faults;
    let Explanation { exchanges, uncompared, .. } = &mut explanation;
    exchanges.sort_by_key(|cause| std::cmp::Reverse(cause.lines.values().flatten().count()));
    uncompared.retain(|talk| exchanges.iter().all(|cause| !cause.talk.is(talk)));
    uncompared.truncate(MAX_UNCOMPARED);
    Ok(explanation)
}

impl Explanation {
    /// `edits` has the latest first.
    fn add(&mut self, file: &File, edits: &[Edit]) {
        let text = Text::of(&file.text);
        let placed = Vec::from_iter(edits.iter().map(|edit| text.place(edit)));
        let mut unknown_until = None;
        for line in &file.lines {
            self.lines += 1;
            let earlier = placed.iter().filter(|it| it.edit.talk.at <= line.written_by);
            let Some(edit) = text.author_of(line.number, earlier) else {
                self.unknown_lines += 1;
                unknown_until = unknown_until.max(Some(line.written_by));
                continue;
            };
            let known = self.exchanges.iter().position(|cause| cause.talk.is(&edit.talk));
            let index = known.unwrap_or_else(|| {
                self.exchanges.push(Cause { talk: edit.talk.clone(), lines: BTreeMap::new() });
                self.exchanges.len() - 1
            });
            self.exchanges[index].lines.entry(file.name.clone()).or_default().push(line.number);
        }
        for edit in edits.iter().filter(|it| !it.is_whole_text && Some(it.talk.at) <= unknown_until)
        {
            if self.uncompared.iter().all(|talk| !talk.is(&edit.talk)) {
                self.uncompared.push(edit.talk.clone());
            }
        }
    }
}

impl Talk {
    fn is(&self, other: &Self) -> bool {
        self.session == other.session
            && self.exchange == other.exchange
            && self.is_by_subagent == other.is_by_subagent
    }
}
