//! Adds, edits, resolves, archives and forgets memories.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use handoff_base::project::Project;
use handoff_base::redact::redact;
use handoff_base::store::problems;
use handoff_base::text::topic::Topic;
use handoff_base::text::{phrase, time};
use handoff_base::{Timestamp, git, text, tr_error};

use crate::file::{Edit, MODEL, SAVED_BY};
use crate::store::Store;
use crate::store::undo::Writing;
use crate::{FROM_REPOSITORY, KEPT_RULE, Kind, Memory, Status, classify, file, similar};

/// These words say that a blocker is over, but not which one.
const RESOLVED_WORDS: &str = "it|its|is|all|now|good|done|fixed|solved|sorted|works|working|thanks|\
    已经|已|都|好了|可以了|搞定|解决|修好|了";
const ALL_PROJECTS: &[&str] = &[
    "all|every|any|all_my|all_of_my project|projects|repo|repos",
    "^globally|everywhere",
    "所有项目|任何项目|每个项目|全局",
];
const MAX_MEMORY_UNITS: usize = 20_000;
/// A commit that is older is no landmark for what is said today.
const MAX_ANCHOR_AGE_SECONDS: i64 = 3 * 86_400;

/// What is not given is worked out from `text`.
#[derive(Clone, Default)]
pub struct Draft<'a> {
    pub text: &'a str,
    pub kind: Option<Kind>,
    pub why: Option<&'a str>,
    pub tags: &'a [String],
    /// `None` stands for all projects.
    pub project: Option<Project>,
    /// If this is true, the text may name another project, or all of them.
    pub is_project_open: bool,
    /// The function `anchor` gives this.
    pub anchor: Option<String>,
    pub supersedes: Option<&'a str>,
    /// This is set for a record that must get the same id on every machine.
    pub id: Option<String>,
}

pub struct Remembered {
    pub memory: Memory,
    pub is_new: bool,
    pub superseded: Option<Memory>,
    /// It may contradict these active memories.
    pub rivals: Vec<Memory>,
    pub total: usize,
}

/// Returns the latest commit in `folder`, as a landmark for the time of a new memory.
pub fn anchor(folder: &Path, now: Timestamp) -> Option<String> {
    git::top_level(folder)?;
    git::commits(folder, &["-1", &format!("--max-age={}", now - MAX_ANCHOR_AGE_SECONDS)]).pop()
}

impl Store<'_> {
    pub fn remember(&mut self, draft: &Draft<'_>) -> Result<Remembered> {
        let new = self.memory_of(draft)?;
        let here = draft.project.as_ref().filter(|here| new.project.as_ref() == Some(&here.name));
        if let Some(here) = here {
            problems::or_log(self.env, here.keep_name());
        }
        let old = draft.supersedes.map(|id| self.find(id).cloned()).transpose()?;
        let is_current = |other: &&Memory| {
            let is_of_same_project = || match here {
                Some(here) => other.is_of(here),
                None => other.project == new.project,
            };
            other.is_active()
                && (other.project.is_none() || is_of_same_project())
                && old.as_ref().is_none_or(|old| old.id != other.id)
        };
        // The hash is compared first, since that costs far less than comparing projects.
        let mut copies = self.memories().iter().filter(|it| it.gist == new.gist).filter(is_current);
        let same = copies.find(|other| draft.kind.is_none() || other.kind == new.kind).cloned();
        if same.iter().chain(&old).any(|memory| self.is_stale(memory)) {
            return self.reload().and_then(|()| self.remember(draft));
        }
        // To say an old value again after a newer one is news, and takes the place of its first saying.
        let has_newer_rival = |same: &Memory| {
            let newer = self.memories().iter().take_while(|it| it.id != same.id).filter(is_current);
            !similar::rivals(&new, newer).is_empty()
        };
        if draft.supersedes.is_none()
            && draft.id.is_none()
            && let Some(same) = same.as_ref().filter(|it| {
                !it.is_kept_rule() && it.is_by_model == new.is_by_model && has_newer_rival(it)
            })
        {
            return self.remember(&Draft { supersedes: Some(&same.id), ..draft.clone() });
        }
        let mut rivals = Vec::new();
        let mut writings = Vec::new();
        // The user has now said it too.
        let adopted = same.as_ref().filter(|same| {
            (same.is_from_repository() && !new.is_from_repository())
                || (new.is_kept_rule() && !same.is_kept_rule())
                || (same.is_by_model && !new.is_by_model && !new.is_from_repository())
        });
        if let Some(same) = adopted {
            let mut tags = Vec::from_iter(same.tags.iter().map(String::as_str));
            tags.retain(|tag| ![FROM_REPOSITORY, KEPT_RULE].contains(tag));
            if new.is_kept_rule() {
                tags.push(KEPT_RULE);
            }
            writings.push(self.edited(same, |edit| {
                edit.set_content(same.kind, &new.content);
                if same.is_by_model != new.is_by_model {
                    edit.set_field(SAVED_BY, if new.is_by_model { MODEL } else { "user" });
                }
                edit.set_field("Tags", &tags.join(", "));
            })?);
        }
        let is_adopted = adopted.is_some();
        if same.is_none() {
            let found = similar::rivals(&new, self.memories().iter().filter(is_current));
            rivals.extend(found.into_iter().filter(|rival| !self.is_stale(rival)).cloned());
            self.note_folder(&new)?;
            let related =
                similar::related(&new, self.memories().iter().filter(|other| other.is_active()));
            writings.push((self.file_of(&new)?.0, None, file::render(&new, &related)));
        }
        if let Some(old) = &old {
            writings.push(self.edited(old, |edit| {
                close(edit, old.kind, Some(&same.as_ref().unwrap_or(&new).id))
            })?);
        }
        let written = if writings.is_empty() { Vec::new() } else { self.change(writings)? };
        let is_new = same.is_none();
        let superseded = if old.is_some() { written.last().cloned() } else { None };
        let memory = match same {
            Some(same) if !is_adopted => same,
            _ => written.into_iter().next().unwrap_or(new),
        };
        Ok(Remembered { memory, is_new, superseded, rivals, total: self.memories().len() })
    }

    pub fn edit(&mut self, id: &str, text: &str) -> Result<Memory> {
        self.reword(id, text, false)
    }

    /// `is_from_repository` says whose the new words are, whoever wrote the old ones.
    pub fn reword(&mut self, id: &str, text: &str, is_from_repository: bool) -> Result<Memory> {
        let memory = self.find(id)?.clone();
        let content = storable(text)?;
        let derived = classify::tags(&memory.content);
        let mut tags: Vec<String> =
            memory.tags.iter().filter(|tag| !derived.contains(tag)).cloned().collect();
        let new_tags = classify::tags(&content).into_iter();
        tags.extend(new_tags.filter(|tag| derived.contains(tag) || !memory.tags.contains(tag)));
        tags.retain(|tag| tag != FROM_REPOSITORY);
        if is_from_repository {
            tags.push(FROM_REPOSITORY.to_owned());
        }
        let is_by_model = self.env.is_for_model() && !memory.is_kept_rule();
        self.update(&memory, |edit| {
            edit.set_content(memory.kind, &content);
            if is_by_model {
                edit.set_field(SAVED_BY, MODEL);
            }
            edit.set_field("Tags", &tags.join(", "));
            // What was taken from the old text goes with it.
            let reason = classify::split_reason(&content).1;
            if memory.why == classify::split_reason(&memory.content).1 && memory.why != reason {
                edit.set_section("Why", reason);
            }
            if memory.kind == Kind::Procedure
                && memory.details.starts_with(&file::numbered_steps(&memory.content))
            {
                edit.set_section("Steps", &file::numbered_steps(&content));
            }
        })
    }

    /// Takes a whole file, as it came back from an editor.
    pub fn rewrite(&mut self, id: &str, text: &str) -> Result<Memory> {
        let (path, before) = self.file_of(self.find(id)?)?;
        Ok(self.change(vec![(path, Some(before), storable(text)? + "\n")])?.remove(0))
    }

    pub fn resolve(&mut self, id: &str, fix: &str) -> Result<Memory> {
        let memory = self.find(id)?.clone();
        let id = memory.short_id();
        let status = memory.status.name();
        ensure!(
            memory.is_active(),
            tr_error!(
                "{id} is {status} already; `handoff show {id}` has the detail",
                "{id} 已不再有效；用 `handoff show {id}` 查看详情"
            )
        );
        let resolution = format!("{}\n\nResolved: {}", redact(fix).trim(), time::iso(self.env.now));
        self.update(&memory, |edit| {
            edit.set_status(memory.kind, Status::Resolved);
            edit.set_section("Resolution", resolution.trim());
        })
    }

    /// With a `successor`, it counts as superseded by that memory.
    pub fn archive(&mut self, id: &str, successor: Option<&str>) -> Result<Memory> {
        let memory = self.find(id)?.clone();
        let successor =
            successor.map(|id| self.find(id).map(|successor| successor.id.clone())).transpose()?;
        ensure!(
            successor.as_ref() != Some(&memory.id),
            tr_error!(
                "a memory cannot replace itself; give the other one's id",
                "记忆不能取代它自己；请给出另一条记忆的编号"
            )
        );
        self.update(&memory, |edit| close(edit, memory.kind, successor.as_deref()))
    }

    pub fn forget(&mut self, id: &str) -> Result<Memory> {
        let memory = self.find(id)?.clone();
        self.note_deleted(&memory)?;
        self.erase(&memory.id).map(|()| memory)
    }

    /// Returns the one active blocker that `words` can be about. In doubt, the error lists them.
    pub fn blocker_meant(&self, words: &str, project: &Project) -> Result<&Memory> {
        let topic = |text: &str| Topic::of(&format!("{text} {}", classify::tags(text).join(" ")));
        let subject = phrase::normalize(words);
        let subject = phrase::strip_leading(RESOLVED_WORDS, &subject);
        let meant = topic(subject);
        let open = self.memories().iter().filter(|memory| {
            memory.kind == Kind::Blocker && memory.is_active() && memory.applies_to(project)
        });
        let fit = |memory: &Memory| {
            if words.contains(memory.short_id()) {
                usize::MAX
            } else {
                meant.shared_with(&topic(&memory.text()))
            }
        };
        let fits: Vec<(usize, &Memory)> =
            open.take(200).map(|memory| (fit(memory), memory)).collect();
        let best_fit = fits.iter().map(|(fit, _)| *fit).max();
        let best = fits.iter().filter(|(fit, _)| Some(*fit) == best_fit);
        let best: Vec<&Memory> = best.map(|(_, memory)| *memory).collect();
        let line = |it: &&Memory| format!("\n  {} {}", it.short_id(), text::clip(&it.text(), 100));
        let list: String = best.iter().take(8).map(line).collect();
        match best[..] {
            [] => bail!(tr_error!(
                "{} has no active blocker; `handoff search --type blocker` lists all",
                "{} 没有未解决的阻碍；用 `handoff search --type blocker` 查看全部",
                project.name
            )),
            [one] if meant.is_empty() || fit(one) > 0 => Ok(one),
            [_] => bail!(tr_error!(
                "the fix names nothing of the one active blocker, so it was not resolved; if it is the one, say it again with its id:{list}",
                "解决办法与唯一未解决的阻碍对不上，因此没有标记为已解决；如果就是它，请带上编号再说一次：{list}"
            )),
            _ => bail!(tr_error!(
                "more than one blocker fits, so none was resolved; say it again with one of these ids:{list}",
                "有不止一条阻碍相符，因此都没有标记为已解决；请带上其中一个编号再说一次：{list}"
            )),
        }
    }

    fn update(&mut self, memory: &Memory, change: impl FnOnce(&mut Edit)) -> Result<Memory> {
        let writing = self.edited(memory, change)?;
        Ok(self.change(vec![writing])?.remove(0))
    }

    fn edited(&self, memory: &Memory, change: impl FnOnce(&mut Edit)) -> Result<Writing> {
        let (path, before) = self.file_of(memory)?;
        let mut edit = Edit::of(&before);
        change(&mut edit);
        Ok((path, Some(before), edit.finish(self.env.now)))
    }

    fn memory_of(&self, draft: &Draft<'_>) -> Result<Memory> {
        let text = storable(draft.text)?;
        let now = self.env.now;
        let (guessed, content) = classify::kind(&text);
        let project = if draft.is_project_open {
            self.project_meant(content, draft.project.as_ref())
        } else {
            draft.project.clone()
        };
        let is_here = project.as_ref().is_none_or(|project| project.root.is_dir());
        let given = draft.tags.iter().flat_map(|tags| file::tags_of(&redact(tags)));
        let mut seen = std::collections::HashSet::new();
        let tags: Vec<String> =
            given.chain(classify::tags(content)).filter(|tag| seen.insert(tag.clone())).collect();
        Ok(Memory {
            id: draft.id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()),
            kind: draft.kind.unwrap_or(guessed),
            content: content.to_owned(),
            why: draft.why.map_or(Ok(classify::split_reason(content).1.to_owned()), storable)?,
            at: now,
            // A model saves a rule only with approval, which makes it the user's.
            is_by_model: self.env.is_for_model()
                && !(tags.iter().any(|tag| tag == KEPT_RULE) && self.is_approved),
            tags,
            repository: project.as_ref().and_then(Project::address_to_store),
            project: project.map(|project| project.name),
            session: self.env.session_id().map(str::to_owned),
            anchor: if is_here { draft.anchor.clone() } else { None },
            gist: similar::gist(content),
            ..Memory::default()
        })
    }

    /// Reads "in all projects", "for kiln," or "kiln 项目", where kiln is a project with memories.
    fn project_meant(&self, content: &str, here: Option<&Project>) -> Option<Project> {
        let words = phrase::normalize(content);
        if phrase::any(ALL_PROJECTS, &words) {
            return None;
        }
        let mut names = std::collections::BTreeSet::new();
        names.extend(self.memories().iter().filter_map(|memory| memory.project.as_ref()));
        let is_named = |name: &&String| {
            let name = phrase::normalize(name).replace(' ', "_");
            let patterns = [
                format!("^for|in|on {name}"),
                format!("{name} project|repo|项目"),
                format!("project {name}"),
            ];
            !name.is_empty() && patterns.iter().any(|pattern| phrase::matches(pattern, &words))
        };
        let named = names.into_iter().find(is_named);
        let named = named.filter(|name| here.is_none_or(|here| !here.is(name, None)));
        named.map(|name| Project::named(name)).or(here.cloned())
    }
}

pub(crate) fn close(edit: &mut Edit, kind: Kind, successor: Option<&str>) {
    edit.set_status(kind, if successor.is_some() { Status::Superseded } else { Status::Archived });
    if let Some(id) = successor {
        edit.set_field("Superseded by", id);
    }
}

fn storable(text: &str) -> Result<String> {
    ensure!(
        text::units(text) <= MAX_MEMORY_UNITS,
        tr_error!(
            "a memory holds at most {MAX_MEMORY_UNITS} characters; keep the text in a file, and remember its path",
            "一条记忆最多 {MAX_MEMORY_UNITS} 个字符；请把内容存进文件，再记住它的路径"
        )
    );
    let text = redact(text).replace("\r\n", "\n").trim().to_owned();
    ensure!(
        text::words(&text).next().is_some(),
        tr_error!("there is nothing to remember; give the text", "没有可记住的内容；请给出内容")
    );
    Ok(text)
}
