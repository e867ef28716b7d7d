//! The `Past` is what a session has done before a call, as a list of `Deed`s.

use std::ops::ControlFlow;
use std::rc::Rc;

use handoff_shell::outcome;

use super::attempt::{Attempt, Change, Step};

#[derive(Clone)]
pub enum Deed {
    Ran {
        step: Rc<Step>,
        has_passed: bool,
    },
    Changed(Rc<Change>),
    Read(String),
    /// The user began a turn.
    Prompt,
    /// Anything may have been done here, so a duty that is not settled by now counts as done.
    Gap,
}

pub trait Past {
    /// Gives `visit` each deed, the latest first, until it breaks.
    fn walk(&self, visit: &mut dyn FnMut(&Deed) -> ControlFlow<()>);
}

/// The deeds are in the order in which they were done.
impl Past for Vec<Deed> {
    fn walk(&self, visit: &mut dyn FnMut(&Deed) -> ControlFlow<()>) {
        _ = self.iter().rev().try_for_each(visit);
    }
}

impl Attempt {
    /// Returns what the call did, in order. `error` is what it printed if it failed.
    pub fn deeds(&self, error: Option<&str>) -> Vec<Deed> {
        if self.steps.is_empty() && error.is_some() {
            return Vec::new();
        }
        let steps = Vec::from_iter(self.steps.iter().map(|step| &step.run.step));
        let suspects = error.map(|error| outcome::suspects(&steps, error)).unwrap_or_default();
        let is_suspect = |index: usize| suspects.iter().any(|it| std::ptr::eq(*it, steps[index]));
        // `tail` does not fail by itself, while `grep` does so when it finds nothing.
        let fails_through_filter = |index: usize| {
            let filters =
                (index + 1..steps.len()).take_while(|next| self.steps[*next].run.is_filter);
            filters
                .filter(|next| is_suspect(*next))
                .any(|next| !["grep", "rg"].contains(&steps[next].program()))
        };
        let has_failed = |index| is_suspect(index) || fails_through_filter(index);
        let first_failure = (0..steps.len()).find(|index| has_failed(*index)).unwrap_or(usize::MAX);
        self.deeds_before(usize::MAX, |index| {
            let was_skipped = index > first_failure && steps[index].setting.is_conditional;
            !has_failed(index) && !was_skipped
        })
    }

    /// Returns what the call will have done by the step at `position`. A step has passed by then
    /// only if the chain would otherwise have ended.
    pub(super) fn deeds_up_to(&self, position: usize) -> Vec<Deed> {
        self.deeds_before(position, |index| {
            let own = self.steps[index..position].iter().map(|step| &step.run);
            own.filter(|run| !run.is_filter).all(|run| run.step.setting.guards_next)
        })
    }

    fn deeds_before(&self, end: usize, has_passed: impl Fn(usize) -> bool) -> Vec<Deed> {
        let mut deeds = Vec::from_iter(self.read.clone().map(Deed::Read));
        let mut changes = self.changes.iter().peekable();
        for index in 0..end.min(self.steps.len().max(1)) {
            // A step's own writes come first, so that a run is not outdated by its own log.
            while let Some(change) = changes.next_if(|change| change.position == index) {
                deeds.push(Deed::Changed(Rc::clone(change)));
            }
            if let Some(step) = self.steps.get(index) {
                deeds.push(Deed::Ran { step: Rc::clone(step), has_passed: has_passed(index) });
            }
        }
        deeds
    }
}
