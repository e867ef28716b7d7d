//! [`Timeline`] says which files have changed since each plan was written. One comparison of each
//! such commit with the next serves for all plans, where comparing each with today would grow with
//! their square.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Bound;
use std::path::Path;

use handoff_base::git::batch;

use crate::file_name;

#[derive(Default)]
pub(super) struct Timeline {
    /// Each commit that plans count from has a place. The oldest has 0.
    places: HashMap<String, usize>,
    files: BTreeMap<String, Versions>,
    /// This indexes the paths of `files` by their file names.
    by_name: HashMap<String, Vec<String>>,
}

/// Each version is git's mode and hash.
#[derive(Default)]
struct Versions {
    /// The file had these versions, each at a place after which it changed.
    earlier: Vec<(usize, String)>,
    committed: String,
    is_uncommitted: bool,
}

/// Stands for the files that differ from what they were when one plan was written.
pub(super) struct ChangedFiles<'a> {
    timeline: &'a Timeline,
    place: usize,
    /// The commit that added the plan also modified these files.
    with_plan: &'a [String],
}

impl Timeline {
    /// `bases` has the oldest first. The timeline is empty if git cannot compare them.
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
            by_name.entry(file_name(path).to_owned()).or_default().push(path.clone());
        }
        let places = bases.iter().enumerate().map(|(place, base)| ((*base).to_owned(), place));
        Self { places: places.collect(), files, by_name }
    }

    pub fn since<'a>(&'a self, base: &str, with_plan: &'a [String]) -> Option<ChangedFiles<'a>> {
        Some(ChangedFiles { timeline: self, place: *self.places.get(base)?, with_plan })
    }
}

impl ChangedFiles<'_> {
    /// Returns whether that file, or a file in that folder, has changed.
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

    /// Returns the first changed file that is `path` within some folder.
    pub fn in_some_folder(&self, path: &str) -> Option<&str> {
        let Timeline { files, by_name, .. } = self.timeline;
        let namesakes = by_name.get(file_name(path)).into_iter().flatten();
        namesakes
            .filter(|file| files.get(*file).is_some_and(|versions| self.differs(versions)))
            .chain(self.with_plan)
            .filter(|file| file.strip_suffix(path).is_some_and(|folder| folder.ends_with('/')))
            .min()
            .map(String::as_str)
    }

    fn differs(&self, versions: &Versions) -> bool {
        let next_change = versions.earlier.partition_point(|(place, _)| *place < self.place);
        let version_then = versions.earlier.get(next_change).map(|(_, version)| version);
        versions.is_uncommitted || version_then.is_some_and(|then| *then != versions.committed)
    }
}
