//! Decides which of a project's saved states is resumed first.

use handoff_session::{Ending, Session};

use super::{SavedState, StateFinder};

/// A session that was cut off this long before another counts as given up.
const MAX_PAUSE_SECONDS: i64 = 86_400;

/// Sorts by time, except that small talk comes last.
pub(super) fn put_newest_first(found: &mut [SavedState<'_>]) {
    // Within one second, a session that went on is newer than its document, and so is a later name.
    found.sort_by_cached_key(|saved| {
        let modified = saved.path().and_then(|path| path.metadata().ok()?.modified().ok());
        std::cmp::Reverse((saved.at, saved.path().is_none(), modified))
    });
    found.sort_by_key(SavedState::is_small_talk);
}

/// A session of one request, such as `claude -p`, does not hide one that was still open beside it
/// and has more work.
pub(super) fn put_open_work_before_one_shots(found: &mut [SavedState<'_>]) {
    let size =
        |saved: &SavedState<'_>| saved.record().map(|it| (it.place().messages, it.place().calls));
    let ending = |saved: &SavedState<'_>| saved.session().map(Session::ending);
    let is_one_shot = |saved: &&SavedState<'_>| {
        size(saved).is_some_and(|(messages, _)| messages <= 1)
            && !matches!(ending(saved), Some(Ending::Running | Ending::Killed))
    };
    let count = found.iter().take_while(is_one_shot).count();
    let Some((open, one_shots)) = found.get(count).zip(found.get(..count)) else { return };
    let was_open = |one_shot: &SavedState<'_>| match ending(open) {
        Some(Ending::Running) => true,
        Some(Ending::Killed) => one_shot.at - open.at < MAX_PAUSE_SECONDS,
        _ => false,
    };
    if one_shots.iter().all(|one_shot| was_open(one_shot) && size(one_shot) < size(open)) {
        found[..=count].rotate_right(1);
    }
}

impl<'a> StateFinder<'a, '_> {
    /// After `/clear`, a session goes on with what its own process did, and not with the work of
    /// another session that is still open beside it.
    pub(super) fn put_own_work_first(&self, found: &mut [SavedState<'a>]) {
        let asking = self.current.and_then(|id| Session::find(self.env, id).ok()?);
        let Some(process) = asking.map(|it| it.state.host.pid).filter(|pid| !pid.is_empty()) else {
            return;
        };
        let is_own =
            |saved: &SavedState<'_>| saved.session().is_some_and(|it| it.state.host.pid == process);
        let is_open = |saved: &SavedState<'_>| {
            saved.session().is_some_and(|it| it.ending() == Ending::Running)
        };
        if let Some(own) = found.iter().position(is_own)
            && found[..own].iter().all(is_open)
        {
            found[..=own].rotate_right(1);
        }
    }
}
