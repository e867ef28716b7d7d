//! [`Assessor`] looks in the project for what each step of a plan should have left behind, and
//! gathers it as [`Evidence`].

use std::collections::{HashMap, HashSet};
use std::path::Path;

use handoff_base::git::batch;
use handoff_base::project::spelling;
use handoff_base::redact::redact;
use handoff_base::text::phrase;
use handoff_base::{store, text};
use handoff_session::record::commands::TestRun;

use super::code::{Code, Presence};
use super::commits::{Commit, RecentCommits, gist};
use super::history::History;
use super::outline::{Outline, PlannedStep, Role};
use super::timeline::{ChangedFiles, Timeline};
use super::verdict::{Evidence, FileEvidence, FileState, TestResult, Verdict};
use super::{Plan, PlanProgress, StepProgress};
use crate::file_name;

/// The files of this many plans are held in memory together.
const PLANS_AT_ONCE: usize = 25;
/// A title of fewer words could be in any commit's subject.
const MIN_TITLE_WORDS: usize = 3;
const UNFINISHED: &str =
    "wip|todo|later|broken|revert|draft|plan|start|begin|part|partial|not|待办|未完成|回滚|计划";

pub struct Assessor<'a> {
    pub project: &'a Path,
    pub history: &'a History,
    pub last_test: Option<&'a TestRun>,
}

/// Holds what is looked up once for all the steps of a plan.
struct SincePlan<'a> {
    changed: Option<ChangedFiles<'a>>,
    commits: RecentCommits<'a>,
    /// This has the code of each named file, if the plan names any function or type.
    code: HashMap<String, Code>,
}

/// Holds a plan whose files have been found, and whose code is still to be read.
struct PendingPlan<'a> {
    plan: &'a Plan,
    outline: Outline,
    since: SincePlan<'a>,
    /// The plan's names are looked for in these files.
    sources: Vec<(String, OldVersion)>,
}

/// Says what a file was when the plan was written.
enum OldVersion {
    Same,
    /// It is new, or git does not know that state.
    Nothing,
    /// Git has it under this `COMMIT:PATH`.
    InGit(String),
}

impl Assessor<'_> {
    pub fn assess(&self, plan: &Plan) -> PlanProgress {
        self.assess_all(std::slice::from_ref(plan)).remove(0)
    }

    /// Git is asked about many plans at once.
    pub(super) fn assess_all(&self, plans: &[Plan]) -> Vec<PlanProgress> {
        let timeline = self.history.timeline(plans, self.project);
        let mut assessed = Vec::new();
        for some in plans.chunks(PLANS_AT_ONCE) {
            let pending: Vec<PendingPlan<'_>> =
                some.iter().map(|plan| self.begin(plan, &timeline)).collect();
            let sources = pending.iter().flat_map(|pending| &pending.sources);
            let in_git = sources.filter_map(|(_, before)| match before {
                OldVersion::InGit(name) => Some(name.clone()),
                OldVersion::Same | OldVersion::Nothing => None,
            });
            let mut texts = batch::texts(self.project, &in_git.collect::<Vec<_>>()).into_iter();
            for PendingPlan { plan, outline, mut since, sources } in pending {
                for (path, before) in sources {
                    let before = match before {
                        OldVersion::Same => None,
                        OldVersion::Nothing => Some(String::new()),
                        OldVersion::InGit(_) => texts.next(),
                    };
                    let code = Code::read(self.project, &path, before);
                    since.code.insert(path, code);
                }
                assessed.push(self.judge(plan, outline, &since));
            }
        }
        assessed
    }

    fn begin<'p>(&'p self, plan: &'p Plan, timeline: &'p Timeline) -> PendingPlan<'p> {
        let mut outline = plan.outline();
        let since = SincePlan {
            changed: self.history.changed_since(plan, timeline),
            commits: self.history.commits_since(plan),
            code: HashMap::new(),
        };
        for step in &mut outline.steps {
            step.files = step
                .files
                .iter()
                .filter_map(|(path, role)| Some((self.inside(path, &since)?, *role)))
                .collect();
            step.files.retain(|(path, _)| *path != plan.name);
        }
        let has_names = outline.steps.iter().any(|step| !step.names.is_empty());
        let base = self.history.base(plan);
        let mut seen = HashSet::new();
        let source = |(path, role): &(String, Role)| {
            let is_changed =
                self.state(path, *role, plan, &since).is_some_and(FileState::is_fulfilled);
            // Git stops at a path that leaves the repository, and would answer for no other.
            let is_inside = !path.split('/').any(|part| part == "..");
            let before = match base {
                _ if !is_changed => OldVersion::Same,
                Some(base) if *role != Role::Create && is_inside => {
                    OldVersion::InGit(format!("{base}:./{path}"))
                }
                _ => OldVersion::Nothing,
            };
            (path.clone(), before)
        };
        let files = outline.steps.iter().flat_map(|step| &step.files);
        let sources =
            files.filter(|(path, _)| has_names && seen.insert(path.clone())).map(source).collect();
        PendingPlan { plan, outline, since, sources }
    }

    fn judge(&self, plan: &Plan, outline: Outline, since: &SincePlan<'_>) -> PlanProgress {
        let all_files = outline.steps.iter().flat_map(|step| &step.files);
        let is_shared =
            |path: &str| all_files.clone().filter(|(other, _)| other == path).count() > 1;
        let found: Vec<Evidence> =
            outline.steps.iter().map(|step| self.evidence(step, plan, since, &is_shared)).collect();
        // Where boxes are kept up, an empty one means something. So does a name that is in no file,
        // while none of the planned files is there.
        let are_boxes_kept = found.iter().any(|evidence| evidence.ticked > 0);
        let states = || found.iter().flat_map(|evidence| &evidence.files).map(|file| file.state);
        let is_untouched = !states().any(FileState::is_fulfilled)
            && states().any(|state| state == FileState::Missing);
        let step = |(step, evidence): (&PlannedStep, Evidence)| {
            let is_likely_open =
                (are_boxes_kept && evidence.boxes > 0) || (is_untouched && !step.names.is_empty());
            let status = evidence.verdict(is_likely_open);
            StepProgress { title: step.title.clone(), status, evidence }
        };
        let steps: Vec<StepProgress> = outline.steps.iter().zip(found).map(step).collect();
        let status = Verdict::of_all(&steps.iter().map(|step| step.status).collect::<Vec<_>>());
        PlanProgress {
            name: plan.name.clone(),
            title: plan.title.clone(),
            goal: outline.goal,
            status,
            steps,
        }
    }

    fn evidence(
        &self,
        step: &PlannedStep,
        plan: &Plan,
        since: &SincePlan<'_>,
        is_shared: &dyn Fn(&str) -> bool,
    ) -> Evidence {
        let uncommitted = self.history.uncommitted.as_ref();
        let file = |(path, role): &(String, Role)| {
            Some(FileEvidence {
                state: self.state(path, *role, plan, since)?,
                is_committed: uncommitted.is_some_and(|files| !files.contains(path)),
                is_shared: is_shared(path) && *role != Role::Create,
                path: path.clone(),
            })
        };
        let files: Vec<FileEvidence> = step.files.iter().filter_map(file).collect();
        let is_own =
            |path: &String| files.is_empty() || files.iter().any(|file| file.path == *path);
        let presence = |name: &str| {
            let own_files = since.code.iter().filter(|(path, _)| is_own(path));
            own_files.map(|(path, code)| (code.presence(name), path)).max()
        };
        let mut paths: Vec<&String> = files.iter().map(|file| &file.path).collect();
        let mut names_found = Vec::new();
        let mut names_missing = Vec::new();
        for name in &step.names {
            match presence(name) {
                Some((Presence::New, path)) => {
                    names_found.push(name.clone());
                    paths.push(path);
                }
                Some((Presence::Old, _)) => {}
                Some((Presence::Absent, _)) | None => names_missing.push(name.clone()),
            }
        }
        let subjects = step.subjects.iter();
        let mut commits: Vec<&Commit> =
            subjects.filter_map(|subject| since.commits.with_gist(&gist(subject))).collect();
        let mut commits_to_come = 0;
        if commits.is_empty() {
            commits.extend(step.hashes.iter().filter_map(|hash| since.commits.with_hash(hash)));
            commits.extend(commit_named_after(&step.title, since.commits));
        } else {
            commits_to_come = step.subjects.len() - commits.len();
        }
        let shown = |commit: &&Commit| {
            format!("{} {}", &commit.hash[..7], text::clip(&redact(&commit.subject), 100))
        };
        Evidence {
            ticked: step.ticked,
            boxes: step.boxes,
            commits: commits.iter().map(shown).collect(),
            commits_to_come,
            test: self.test(&paths, plan),
            is_committed: uncommitted
                .is_some_and(|files| !paths.iter().any(|path| files.contains(*path))),
            files,
            names_found,
            names_missing,
        }
    }

    /// Returns `path` from the project's root. A bare name may mean a changed file in any folder.
    fn inside(&self, path: &str, since: &SincePlan<'_>) -> Option<String> {
        let relative = if Path::new(path).has_root() {
            spelling::below(Path::new(path), self.project)?.to_str()?
        } else {
            path
        };
        let found =
            match since.changed.as_ref().and_then(|changed| changed.in_some_folder(relative)) {
                Some(elsewhere) if !self.project.join(relative).exists() => elsewhere,
                _ => relative,
            };
        Some(found.trim_end_matches('/').to_owned())
    }

    /// Returns `None` if the file says nothing of the step.
    fn state(
        &self,
        path: &str,
        role: Role,
        plan: &Plan,
        since: &SincePlan<'_>,
    ) -> Option<FileState> {
        let Ok(file) = self.project.join(path).symlink_metadata() else {
            return match role {
                Role::Delete => Some(FileState::Deleted),
                // A bare name may be that of an unchanged file in some folder.
                Role::Mention => None,
                Role::Modify if !path.contains('/') => None,
                _ => Some(FileState::Missing),
            };
        };
        let is_changed = match &since.changed {
            Some(changed) => changed.has(path),
            None => store::modified(&self.project.join(path)) > Some(plan.at),
        };
        let may_be_empty = path.ends_with("__init__.py") || path.ends_with("keep");
        Some(match role {
            Role::Delete => FileState::Unchanged,
            Role::Create | Role::Test if file.len() == 0 && !may_be_empty => FileState::Empty,
            Role::Create => FileState::Exists,
            _ if is_changed => FileState::Changed,
            Role::Mention => return None,
            _ => FileState::Unchanged,
        })
    }

    /// A run speaks for a step if it came after the last change to its files, and against it if its
    /// error names one.
    fn test(&self, paths: &[&String], plan: &Plan) -> Option<TestResult> {
        let run = self
            .last_test
            .filter(|run| run.at >= self.history.time_of(plan) && !paths.is_empty())?;
        let names_one = |text: &str| paths.iter().any(|path| text.contains(file_name(path)));
        let is_fresh = paths.iter().all(|path| {
            store::modified(&self.project.join(path)).is_some_and(|changed| changed <= run.at)
        });
        let is_of_other_files = run.command.split(' ').any(|word| {
            word.contains('/')
                && word.contains('.')
                && !word.contains("...")
                && !word.starts_with(['.', '/'])
        });
        match &run.error {
            Some(error) => {
                (names_one(error) || names_one(&run.command)).then_some(TestResult::Failed)
            }
            None => (is_fresh && (names_one(&run.command) || !is_of_other_files))
                .then_some(TestResult::Passed),
        }
    }
}

/// Returns the latest commit whose subject has the step's title, unless it says that work is left.
fn commit_named_after<'a>(title: &str, commits: RecentCommits<'a>) -> Option<&'a Commit> {
    let title = gist(title);
    if text::words(&title).count() < MIN_TITLE_WORDS {
        return None;
    }
    let commit = commits.containing(&title)?;
    let other_words = phrase::normalize(&commit.subject).replacen(&title, "", 1);
    if phrase::matches(UNFINISHED, &other_words) { None } else { Some(commit) }
}
