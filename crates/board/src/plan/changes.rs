//! Which files have changed since each plan was written. One comparison of each such commit with the
//! next serves for all plans, where comparing each with today would grow with their square.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Bound;
use std::path::Path;

use handoff_base::git::batch;

#[derive(Default)]
pub(super) struct Timeline {
    /// The place of each commit that plans count from. The oldest is 0.
    places: HashMap<String, usize>,
    files: BTreeMap<String, Versions>,
    /// The paths of `files`, by their last part.
    by_name: HashMap<String, Vec<String>>,
}

/// Each version is git's mode and hash.
#[derive(Default)]
struct Versions {
    /// What it was at each place after which it changed.
    earlier: Vec<(usize, String)>,
    committed: String,
    is_uncommitted: bool,
}

/// The files that differ from what they were when one plan was written.
pub(super) struct Changed<'a> {
    timeline: &'a Timeline,
    place: usize,
    /// Modified by the commit that added the plan.
    with_plan: &'a [String],
}

impl Timeline {
    /// `bases` has the oldest first. Empty if git cannot compare them.
    pub fn read(project: &Path, bases: &[&str], head: &str, uncommitted: &HashSet<String>) -> Self {
        let Some(steps) = batch::compare_each_with_next(project, &[bases, &[head]].concat()) else {
            return Self::default();
        };
        let mut files = BTreeMap::<String, Versions>::new();
        for (place, changes) in steps.into_iter().enumerate() {
            for change in changes {
                let versions = files.entry(change.path).or_default();
                versions.earlier.push((place, change.before));
                versions.committed = change.after;
            }
        }
        for path in uncommitted {
            files.entry(path.clone()).or_default().is_uncommitted = true;
        }
        let mut by_name = HashMap::<String, Vec<String>>::new();
        for path in files.keys() {
            by_name.entry(last_part(path).to_owned()).or_default().push(path.clone());
        }
        let places = bases.iter().enumerate().map(|(place, base)| ((*base).to_owned(), place));
        Self { places: places.collect(), files, by_name }
    }

    pub fn since<'a>(&'a self, base: &str, with_plan: &'a [String]) -> Option<Changed<'a>> {
        Some(Changed { timeline: self, place: *self.places.get(base)?, with_plan })
    }
}

impl Changed<'_> {
    /// Whether it has that file, or a file in that folder.
    pub fn has(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        let files = &self.timeline.files;
        let mut below = files
            .range::<str, _>((Bound::Included(&*folder), Bound::Unbounded))
            .take_while(|(file, _)| file.starts_with(&folder));
        files.get(path).is_some_and(|versions| self.differs(versions))
            || below.any(|(_, versions)| self.differs(versions))
            || self.with_plan.iter().any(|file| file == path || file.starts_with(&folder))
    }

    /// The first that is `path` within some folder.
    pub fn in_some_folder(&self, path: &str) -> Option<&str> {
        let Timeline { files, by_name, .. } = self.timeline;
        let namesakes = by_name.get(last_part(path)).into_iter().flatten();
        namesakes
            .filter(|file| files.get(*file).is_some_and(|versions| self.differs(versions)))
            .chain(self.with_plan)
            .filter(|file| file.strip_suffix(path).is_some_and(|folder| folder.ends_with('/')))
            .min()
            .map(String::as_str)
    }

    fn differs(&self, versions: &Versions) -> bool {
        let next_change = versions.earlier.partition_point(|(place, _)| *place < self.place);
        versions.is_uncommitted
            || versions
                .earlier
                .get(next_change)
                .is_some_and(|(_, then)| *then != versions.committed)
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
