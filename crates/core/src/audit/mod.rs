//! Works out what each past compaction dropped, and what was restored or would have been.

mod batch;
mod decoded;
mod import;
mod judge;
mod matching;
mod outcome;
mod outline;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};
use handoff_agents::AfterCompaction;
use handoff_base::config::Config;
use handoff_base::text::Language;
use handoff_base::{Environment, Timestamp, text, tr_error};
use handoff_session::describe::Describer;
use handoff_session::event::{Compacted, EventSource};
use handoff_session::record::Record;
use handoff_session::replay::Hidden;
use handoff_session::{Layers, Session, replay};

pub use self::batch::{Batch, Report};
pub use self::import::{Importer, count_unimported};
use self::judge::Judge;
pub use self::matching::PartialMatch;
pub use self::outcome::{ItemKind, ItemOutcome, Tally, Totals};
use crate::compaction::pieces::OPENINGS;

/// A compaction lists so many items of each kind and outcome, unless more are asked for.
pub const DEFAULT_MAX_LISTED: usize = 40;

pub struct Audited {
    pub agent: &'static str,
    pub transcript: PathBuf,
    pub session: String,
    pub project: PathBuf,
    pub title: String,
    pub gaps: Gaps,
    pub compactions: Vec<JudgedCompaction>,
    pub totals: Totals,
    /// This is the record as it was at the session's end.
    pub record: Record,
}

/// These say what the transcript lacks of its session.
#[derive(Clone, Copy)]
pub struct Gaps {
    /// It opens at a compaction, or in the middle of the conversation.
    pub lacks_beginning: bool,
    /// Lines were passed over that are no JSON.
    pub has_damaged_lines: bool,
    /// Its last line is cut off, or still being written.
    pub has_unfinished_line: bool,
}

pub struct JudgedCompaction {
    /// This is `None` if the transcript gives no time.
    pub timestamp: Option<Timestamp>,
    /// It counts from 1 among all the file's summaries, some of which may have been rewound.
    pub place: usize,
    /// They are in the order of `ItemKind::ALL`.
    pub tallies: [Tally; 3],
    /// Only the latest of each kind and outcome are listed. The tallies count all.
    pub items: Vec<JudgedItem>,
    pub summary: String,
    /// If it is, only what the agent kept word for word counts as kept.
    pub is_summary_encrypted: bool,
    pub restore: String,
    /// If this is false, `restore` is not from the transcript, but what would have been restored.
    pub is_injected: bool,
}

pub struct JudgedItem {
    pub kind: ItemKind,
    pub outcome: ItemOutcome,
    /// The text is whole, and is shared by the compactions that list it.
    pub text: Rc<str>,
    /// This is set for an item that is there only in part.
    pub part: Option<PartialMatch>,
}

/// Audits a transcript of any agent. `progress` gets the bytes read so far.
pub fn audit(
    env: &Environment,
    path: &Path,
    language: Language,
    max_listed: usize,
    progress: impl FnMut(u64),
) -> Result<Audited> {
    audit_from(handoff_agents::of_transcript(path), env, path, language, max_listed, progress)
}

fn audit_from(
    source: &dyn EventSource,
    env: &Environment,
    path: &Path,
    language: Language,
    max_listed: usize,
    progress: impl FnMut(u64),
) -> Result<Audited> {
    let host = handoff_agents::of_transcript(path);
    let session = host.session_of(path);
    let project = host.project_of(path).unwrap_or_default();
    // An audit writes no layers, so the restore that it shows names their usual place.
    let folder = Path::new("~/.claude/auto-handoff/sessions").join(&session);
    let layers = Layers::named(&folder, text::head(&session, 8));
    let carry = Config::load(env)?.carry;
    // Finding the window may take another reading, which most sessions are spared.
    let budget = LazyCell::new(|| {
        let known = Session::find(env, &session).ok().flatten().and_then(|it| it.state.window);
        let window = known.or_else(|| Some(host.usage_history(env, path).ok()?.1));
        window.map_or(carry.max_bytes(), |window| carry.bytes(window.compacts_at))
    });
    let budget = || *budget;
    let describer = Describer { language, project: &project };
    let mut judge = Judge::new(&layers, describer, max_listed, &budget);
    let mut after_compactions = host.after_compactions(path, &OPENINGS)?;
    let hidden = Hidden::of(env, &session);
    for AfterCompaction { kept, injected, .. } in &mut after_compactions {
        kept.iter_mut().chain(injected).for_each(|text| hidden.forgotten.hide_all(text));
    }
    let mut compactions = Vec::<JudgedCompaction>::new();
    let mut opens_at_summary = false;
    let judge_one = |record: &Record, compacted: &Compacted, line: Option<&str>| {
        opens_at_summary |= record.conversation.latest_number() == 0 && record.commands.calls == 0;
        let passed = compactions.last().map_or(0, |last| last.place);
        let (place, after_compaction) = take_after_compaction(&mut after_compactions, passed, line);
        compactions.push(judge.judge(record, compacted, after_compaction, place));
    };
    let replayed = replay::replay(source, path, &hidden, judge_one, progress)?;
    let record = replayed.record;
    ensure!(
        replayed.damaged_blocks == 0 || !record.is_empty(),
        tr_error!(
            "{} is not a Claude Code transcript, nor one of Codex, Gemini CLI or OpenCode; give a \
         session's file, unpacked and in UTF-8, or OpenCode's database",
            "{} 不是 Claude Code 的对话记录，也不是 Codex、Gemini CLI 或 OpenCode 的；请提供已解压、UTF-8 编码的会话文件，或 OpenCode 的数据库",
            path.display()
        )
    );
    let gaps = Gaps {
        lacks_beginning: record.lacks_beginning || opens_at_summary || replayed.opens_midway,
        has_damaged_lines: replayed.damaged_blocks > 0,
        has_unfinished_line: replayed.has_unfinished_line,
    };
    Ok(Audited {
        agent: host.agent(),
        transcript: path.to_owned(),
        title: record.conversation.subject().unwrap_or_default(),
        totals: judge.worst.totals(),
        session,
        project,
        gaps,
        compactions,
        record,
    })
}

/// Takes the item for the summary in `line`, and its place. It comes after the first `passed`.
fn take_after_compaction(
    all: &mut [AfterCompaction],
    passed: usize,
    line: Option<&str>,
) -> (usize, AfterCompaction) {
    let mut later = (1..).zip(all).skip(passed);
    match later.find(|(_, after_compaction)| after_compaction.summary_line.as_deref() == line) {
        Some((place, after_compaction)) => (place, std::mem::take(after_compaction)),
        None => (passed + 1, AfterCompaction::default()),
    }
}

impl JudgedCompaction {
    pub fn total(&self) -> Tally {
        self.tallies.into_iter().fold(Tally::default(), Tally::plus)
    }
}
