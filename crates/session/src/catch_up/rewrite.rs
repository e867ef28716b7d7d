//! Builds a record anew from a transcript that its agent has rewritten from the start.
//!
//! Such a transcript leaves out what was rewound, and nothing marks the place. So its lines are
//! compared with those that were read before. What the hooks logged and a model noted of the lines
//! that are gone must go with them.

use anyhow::{Context, Result};
use handoff_base::{Timestamp, text, tr_error};
use serde::{Deserialize, Serialize};

use super::rebuild::PlacedAmendment;
use super::{OpenRecord, Transcript, seen_path};
use crate::Session;
use crate::event::Block;
use crate::seen::Seen;

/// This is the progress through a rewritten transcript that has not been read to its end.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rewrite {
    /// This is the position of its first line that was not read before, until that is reached.
    pub departure: Option<u64>,
    /// The earlier transcript never showed so many of the latest entries of Layer 3, counted up to
    /// `journal_offset`. Only those can be of a line after the departure.
    pub unconfirmed: usize,
    pub journal_offset: u64,
    /// This is the time of its latest line. An earlier entry of Layer 3 that it lacks was rewound.
    pub latest: Timestamp,
}

impl OpenRecord<'_> {
    /// Goes back to the base, so that the next scan reads all of `transcript`. If that cannot be
    /// read, the record stays as it is.
    pub(super) fn begin_rewrite(
        &mut self,
        session: &Session<'_>,
        transcript: &Transcript<'_>,
    ) -> Result<()> {
        self.log_amendments(session)?;
        let mut base = self.base(session)?;
        let cursors = &self.stored.cursors;
        let mut seen = Seen::new(seen_path(session), cursors.seen);
        let in_base = base.stored.cursors.seen.count;
        // This has, for each line after the base, its earlier position if it had one.
        let mut earlier = Vec::new();
        let mut latest = 0;
        let mut note = |block: Block| {
            for entry in block.entries {
                latest = entry.at.unwrap_or(0).max(latest);
                let position = entry.id.map(|id| seen.position(text::fingerprint(id)));
                earlier.extend(position.filter(|known| known.is_none_or(|it| it >= in_base)));
            }
            true
        };
        let outcome = self.source.read(transcript.path, 0..transcript.extent.length, &mut note);
        outcome.with_context(|| {
            tr_error!("cannot read {}", "无法读取 {}", transcript.path.display())
        })?;
        let departure = in_base + earlier.iter().take_while(|it| it.is_some()).count() as u64;
        base.amendments.retain_mut(|placed| move_with_lines(placed, &earlier, in_base));
        if self.is_locked() {
            base.save_amendments(&session.folder)?;
        }
        let mut stored = base.into_stored();
        stored.record.folder.get_or_insert_with(|| session.state.project.display().to_string());
        stored.cursors.branches.break_off(in_base);
        stored.cursors.branches.examined = departure;
        stored.cursors.transcript_offset = 0;
        stored.cursors.transcript_mark = None;
        stored.cursors.retelling = Some(Rewrite {
            departure: Some(departure),
            unconfirmed: cursors.ahead.len(),
            journal_offset: cursors.journal_offset,
            latest,
        });
        self.replace(stored);
        Ok(())
    }
}

/// Puts an amendment after the last of the lines before it that are still there. Returns false if
/// it only told of a line that is gone.
fn move_with_lines(placed: &mut PlacedAmendment, earlier: &[Option<u64>], in_base: u64) -> bool {
    if placed.position <= in_base {
        return true;
    }
    let is_abandoned = !earlier.contains(&Some(placed.position - 1));
    let last_before = earlier.iter().rposition(|it| it.is_some_and(|it| it < placed.position));
    placed.position = in_base + last_before.map_or(0, |index| index as u64 + 1);
    !(is_abandoned && placed.amendment.is_rewindable())
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::path::Path;
    use std::time::{Duration, Instant};

    use handoff_base::Environment;

    use super::*;
    use crate::call::{CallKind, ToolCall};
    use crate::event::{CallResult, EndedCall, Entry, Event, EventSource, Extent, Route, Speech};
    use crate::journal;
    use crate::record::Record;
    use crate::record::review::ReviewAction;
    use crate::record::written::Notebook;

    /// Its lines are `ID TIME say WORDS` and `ID TIME edit PATH`.
    struct StandIn;

    fn edit(id: &str, path: &str) -> ToolCall {
        let [id, tool, input] = [id, "edit", path].map(str::to_owned);
        ToolCall { id, tool, input, ..ToolCall::default() }
    }

    impl EventSource for StandIn {
        fn agent(&self) -> &'static str {
            "stand-in"
        }

        fn extent(&self, path: &Path) -> Result<Option<Extent>> {
            let bytes = std::fs::read(path)?;
            Ok(Some(Extent {
                length: bytes.len() as u64,
                revision: Some(text::fingerprint(bytes)),
            }))
        }

        fn is_rewritten(&self, _: &Path) -> bool {
            true
        }

        fn read(
            &self,
            path: &Path,
            bytes: Range<u64>,
            take: &mut dyn FnMut(Block) -> bool,
        ) -> std::io::Result<()> {
            let mut block = Block { end: Some(bytes.end), ..Block::default() };
            for line in std::fs::read_to_string(path)?[bytes.start as usize..].lines() {
                let (id, at, event) = match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
                    [id, at, "say", words] => (id, at, Event::prompt(words, Route::MidTurn)),
                    [id, at, "edit", path] => {
                        (id, at, Some(Event::CallEnded(edit(id, path).into())))
                    }
                    _ => return Err(std::io::Error::other("unknown")),
                };
                let (id, at, events) =
                    (Some(id.to_owned()), at.parse().ok(), Vec::from_iter(event));
                block.entries.push(Entry { id, at, events, ..Entry::default() });
            }
            take(block);
            Ok(())
        }

        fn speech(&self, prompt: &str) -> Option<Speech> {
            Some(Speech::Words(prompt.to_owned()))
        }

        fn kind_of(&self, _: &str) -> CallKind {
            CallKind::Edit
        }

        fn finish(&self, call: ToolCall, _: &CallResult) -> EndedCall {
            call.into()
        }
    }

    fn in_session(test: impl FnOnce(&Session<'_>)) {
        let folder = tempfile::tempdir().unwrap();
        let env = Environment::new(folder.path().into(), [], 0);
        let path = folder.path().join("transcript");
        test(&Session::of_transcript(&env, "stand-in", "s", folder.path(), &path).unwrap());
    }

    /// Catches up with these lines, and saves the record after `amend`.
    fn tell(session: &Session<'_>, lines: &[&str], amend: fn(&mut Record)) -> Record {
        std::fs::write(session.state.transcript.as_ref().unwrap(), lines.join("\n")).unwrap();
        let deadline = Instant::now() + Duration::from_secs(600);
        let mut open = OpenRecord::load(session, &StandIn, deadline).unwrap();
        open.catch_up(session, deadline);
        amend(open.record_mut());
        open.save_or_fail(session).unwrap();
        open.take_current()
    }

    /// The messages and then the changed files, and how many lines Layer 3 has.
    fn outline(session: &Session<'_>, lines: &[&str]) -> (String, usize) {
        let record = tell(session, lines, |_| {});
        let said = record.conversation.messages().map(|message| message.text.as_str());
        let all: Vec<_> =
            said.chain(record.work.changed.iter().map(|it| it.path.as_str())).collect();
        let logged = journal::read_from(&session.state.layers.journal(), &mut 0).unwrap();
        (all.join(" "), logged.len())
    }

    fn hook_prompt(session: &Session<'_>, at: Timestamp, words: &str) {
        session.log(&[journal::Entry::of_prompt(at, words.to_owned())]).unwrap();
    }

    fn hook_edit(session: &Session<'_>, at: Timestamp, id: &str, path: &str) {
        session.log(&[journal::Entry::of_call(at, edit(id, path))]).unwrap();
    }

    #[test]
    fn nothing_is_doubled_and_what_is_left_out_goes() {
        in_session(|session| {
            let lines = ["1 1 say A", "2 2 edit a", "3 3 say B", "4 4 edit b"];
            assert_eq!(outline(session, &lines[..2]), ("A a".to_owned(), 2));
            assert_eq!(outline(session, &lines), ("A B a b".to_owned(), 4));
            assert_eq!(outline(session, &["unreadable"]), ("A B a b".to_owned(), 4));
            assert_eq!(
                outline(session, &[lines[0], lines[1], "5 5 say C"]),
                ("A C a".to_owned(), 5)
            );
        });
    }

    #[test]
    fn what_the_hooks_logged_of_rewound_turns_is_not_laid_over_the_record() {
        in_session(|session| {
            hook_prompt(session, 1, "A");
            hook_prompt(session, 1, "B");
            hook_edit(session, 1, "3", "b");
            assert_eq!(outline(session, &["1 1 say A", "2 1 say B", "3 1 edit b"]).0, "A B b");
            // The same words are typed again within the second, and the transcript lags.
            hook_prompt(session, 1, "B");
            assert_eq!(outline(session, &["1 1 say A"]), ("A B".to_owned(), 4));
            assert_eq!(outline(session, &["1 1 say A", "4 1 say B"]), ("A B".to_owned(), 4));
            // A turn that is rewound before its lines were ever read.
            hook_prompt(session, 5, "C");
            hook_edit(session, 6, "6", "c");
            hook_prompt(session, 9, "D");
            assert_eq!(outline(session, &["1 1 say A", "4 1 say B", "7 8 edit d"]).0, "A B D d");
        });
    }

    #[test]
    fn a_dropped_rule_stays_dropped_and_notes_go_with_their_turns() {
        in_session(|session| {
            let rule = "2 2 say Never push to main.";
            tell(session, &["1 1 say A", rule], |record| {
                let id = record.entries().next().unwrap().id;
                record.rule_on(&id, ReviewAction::Drop);
                record.file_notes(&Notebook::read("Early"), record.place(), 2);
            });
            // A call of the first turn has ended since.
            let kept = ["1 1 say A", "3 3 edit a", rule];
            tell(session, &[&kept[..], &["4 4 say B"]].concat(), |record| {
                record.file_notes(&Notebook::read("Late"), record.place(), 4);
            });
            for later in [&["5 5 say C"][..], &["5 5 say C", "6 6 say D", "7 7 say E"]] {
                let record = tell(session, &[&kept, later].concat(), |_| {});
                assert_eq!(record.entries().map(|it| it.is_active()).collect::<Vec<_>>(), [false]);
                assert_eq!(record.written.iter().map(|it| it.at).collect::<Vec<_>>(), [2]);
            }
        });
    }
}
