//! Everything else that is searched, line by line: Claude Code's own memory, tasks, plans, handoff
//! documents, and each session's record and layers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::query::Query;
use super::term::{Match, Term};
use super::{Hit, Source, exchanges};
use crate::internal::board;
use crate::internal::host::claude::own_memory;
use crate::internal::session::{Session, journal, retention};
use crate::project::Project;
use crate::redact::redact;
use crate::store::{json, lines};
use crate::{Environment, Timestamp, store, text};

/// A line must match this much of the query.
const LEAST_COVERAGE: f32 = 0.7;
const LINES_AROUND: usize = 12;
const SHOWN_UNITS: usize = 6_000;

pub struct File<'a> {
    path: PathBuf,
    source: Source,
    project: Option<Project>,
    is_our_layer: bool,
    /// Set if this is that session's record.
    record_of: Option<Session<'a>>,
}

/// This project's first.
pub fn all<'a>(env: &'a Environment, folder: &Path, here: &Project) -> Result<Vec<File<'a>>> {
    let mut files = Vec::new();
    let mut add = |source: Source, project: Option<&Project>, paths: Vec<PathBuf>| {
        files.extend(paths.into_iter().map(|path| File {
            path,
            source,
            project: project.cloned(),
            is_our_layer: false,
            record_of: None,
        }));
    };
    let (ours, users): (Vec<_>, Vec<_>) = own_memory::rule_files(env, folder)
        .into_iter()
        .partition(|file| file.starts_with(&here.root));
    add(Source::Rule, Some(here), ours);
    add(Source::Rule, None, users);
    let sessions = Session::all(env)?;
    let mut folders: Vec<&Path> =
        sessions.iter().map(|session| session.state.project.as_path()).collect();
    folders.sort();
    folders.dedup();
    for folder in std::iter::once(folder).chain(folders) {
        let here = sessions.iter().filter(|session| session.state.project == folder);
        let existing = here.clone().next().map(Session::existing_project);
        let project = Project::at(existing.as_deref().unwrap_or(folder));
        let layers = here.map(|session| &session.state.layers);
        // Our Layer 1 only repeats Layer 2. The Node plugin's may be all there is.
        let (mut found, digests): (Vec<_>, Vec<_>) = (
            retention::layers_in(folder).unwrap_or_default(),
            layers.clone().map(|layers| layers.digest()).collect(),
        );
        found.extend(layers.flat_map(|layers| layers.files()));
        let ending_in = |ending: &str| {
            found
                .iter()
                .filter(|file| {
                    file.extension().is_some_and(|found| found == ending) && !digests.contains(file)
                })
                .cloned()
                .collect()
        };
        add(
            Source::AutoMemory,
            Some(&project),
            own_memory::folder(env, folder)
                .iter()
                .flat_map(|folder| own_memory::markdown_below(folder))
                .collect(),
        );
        let notes = own_memory::markdown_below(&folder.join(board::FOLDER))
            .into_iter()
            .filter(|file| !file.ends_with("board.md"));
        add(Source::Task, Some(&project), notes.collect());
        add(
            Source::Plan,
            Some(&project),
            board::plan::FOLDERS
                .iter()
                .flat_map(|plans| own_memory::markdown_below(&folder.join(plans)))
                .collect(),
        );
        add(
            Source::Handoff,
            Some(&project),
            own_memory::markdown_below(&folder.join(".claude/handoffs")),
        );
        add(Source::Session, Some(&project), ending_in("md"));
        add(Source::Log, Some(&project), ending_in("jsonl"));
    }
    for folder in own_memory::all_folders(env) {
        let slug = folder
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        add(
            Source::AutoMemory,
            Some(&Project::named(slug.rsplit('-').next().unwrap_or_default())),
            own_memory::markdown_below(&folder),
        );
    }
    let mut seen = HashSet::new();
    let layers: HashSet<PathBuf> =
        sessions.iter().flat_map(|session| session.state.layers.files()).collect();
    files.iter_mut().for_each(|file| file.is_our_layer = layers.contains(&file.path));
    files.retain(|file| {
        seen.insert(file.path.clone()) && (file.source == Source::Rule || !file.path.is_symlink())
    });
    files.extend(sessions.into_iter().map(|session| File {
        path: session.record_file(),
        source: Source::Session,
        project: Some(Project::at(&session.existing_project())),
        is_our_layer: true,
        record_of: Some(session),
    }));
    Ok(files)
}

impl File<'_> {
    pub fn is_wanted(&self, query: &Query) -> bool {
        let is_of = |wanted: &Project| {
            self.project
                .as_ref()
                .is_none_or(|project| project.is(&wanted.name, wanted.repository.as_deref()))
        };
        query.filters.project.as_ref().is_none_or(is_of)
            && query.filters.since.is_none_or(|since| self.modified() >= since)
    }

    /// The best lines of a log or Layer 2, or the best one of any other file, with the share of the query that each matches.
    pub fn search(&self, query: &Query, most: usize) -> Result<Vec<(f32, Hit)>> {
        if self.source != Source::Log {
            return self.search_text(query, most);
        }
        let Some((file, length)) = lines::open(&self.path)? else { return Ok(Vec::new()) };
        let mut found: Vec<(f32, usize, String)> = Vec::new();
        let (mut reader, mut number, mut folded) =
            (lines::Forward::new(file, 0..length)?, 0, String::new());
        while let Some(line) = reader.next_line()? {
            let line = str::from_utf8(line).unwrap_or_default();
            number += 1;
            // Without the keys, so that "output" does not match every line.
            folded.clear();
            folded.push_str(line);
            for key in ["\"tool\":", "\"input\":", "\"output\":"] {
                let place = memchr::memmem::find(folded.as_bytes(), key.as_bytes());
                place.into_iter().for_each(|start| {
                    folded.replace_range(start..start + key.len(), &"          "[..key.len()])
                });
            }
            folded.make_ascii_lowercase();
            found.extend(
                coverage(&query.terms, &folded, LEAST_COVERAGE)
                    .map(|coverage| (coverage, number, line.to_owned())),
            );
            if found.len() > most * 8 {
                keep_best(&mut found, most * 4);
            }
        }
        keep_best(&mut found, most * 4);
        let hit = |(coverage, number, line): (f32, usize, String)| {
            let entry: journal::Entry = json::decode(line.as_bytes()).ok()?;
            let text = entry.prompt().map_or_else(
                || format!("{} {} → {}", entry.call.tool, entry.call.command(), entry.call.output),
                str::to_owned,
            );
            let text = if coverage_of(&query.terms, &text) > 0.0 { text } else { line };
            query
                .filters
                .since
                .is_none_or(|since| entry.at() >= since)
                .then(|| (coverage, self.hit(number, &text, entry.at(), &entry.call.tool, query)))
        };
        Ok(found.into_iter().filter_map(hit).collect())
    }

    /// With the time of each line, if that is known.
    fn text(&self) -> Result<(String, Vec<Timestamp>)> {
        match &self.record_of {
            Some(session) => exchanges::text(session),
            None => Ok((store::read_sound_text(&self.path)?.unwrap_or_default(), Vec::new())),
        }
    }

    fn search_text(&self, query: &Query, most: usize) -> Result<Vec<(f32, Hit)>> {
        let (text, times) = self.text()?;
        let (folded, is_one_subject) = (text.to_ascii_lowercase(), self.source != Source::Session);
        let Some(whole) = coverage(&query.terms, &folded, LEAST_COVERAGE) else {
            return Ok(Vec::new());
        };
        let least = if is_one_subject { f32::MIN_POSITIVE } else { LEAST_COVERAGE };
        // Headings, contents and the steps for recovery are our own words, and the same in every Layer 2.
        let is_own = |line: &str| {
            self.is_our_layer
                && (line.starts_with(['#', '|', '('])
                    || line.starts_with(|first: char| first.is_ascii_digit())
                    || (!line.starts_with(['>', '-', '+'])
                        && line.ends_with([':', '：', '.', '。'])))
        };
        let is_in_time = |number: usize| {
            times
                .get(number - 1)
                .is_none_or(|at| query.filters.since.is_none_or(|since| *at >= since))
        };
        let lines = (1..).zip(text.lines().zip(folded.lines()));
        let lines = lines.filter(|(number, (line, _))| !is_own(line) && is_in_time(*number));
        let mut found: Vec<_> = lines
            .filter_map(|(number, (line, folded))| {
                Some((coverage(&query.terms, folded, least)?, number, line.to_owned()))
            })
            .collect();
        keep_best(&mut found, if is_one_subject { 1 } else { most });
        let stated = crate::internal::host::claude::front_matter::value(&text, "type");
        let (kind, at) = (stated.as_deref().unwrap_or(self.source.name()), self.modified());
        let hit = |(coverage, number, line): (f32, usize, String)| {
            let at = times.get(number - 1).copied().unwrap_or(at);
            (
                if is_one_subject { whole } else { coverage },
                self.hit(number, line.trim_start_matches(['>', '-', '#', ' ']), at, kind, query),
            )
        };
        Ok(found.into_iter().map(hit).collect())
    }

    fn hit(&self, line: usize, text: &str, at: Timestamp, kind: &str, query: &Query) -> Hit {
        Hit {
            id: format!("{}:{line}", self.mark()),
            source: self.source,
            kind: text::clip(kind, 40),
            status: "recorded",
            text: super::snippet(&redact(text), &query.terms),
            timestamp: at,
            project: self.project.as_ref().map(|project| project.name.clone()),
            path: Some(self.path.clone()),
            ..Hit::default()
        }
    }

    /// The part of a hit's id that names the file.
    pub fn mark(&self) -> String {
        format!("{:08x}", text::fingerprint(self.path.as_os_str().as_encoded_bytes()) as u32)
    }

    /// The line of a log, or what stands around a line of any other file.
    pub fn show(&self, line: usize) -> Result<String> {
        let (text, _) = self.text()?;
        let (path, own) = (self.path.display(), text.lines().nth(line.saturating_sub(1)));
        let own =
            own.with_context(|| format!("{path} no longer has a line {line}; search again"))?;
        let shown = match self.source {
            Source::Log => format!("{:#}", json::decode::<serde_json::Value>(own.as_bytes())?),
            _ if text::units(&text) <= SHOWN_UNITS => text.clone(),
            _ => text
                .lines()
                .skip(line.saturating_sub(LINES_AROUND + 1))
                .take(2 * LINES_AROUND + 1)
                .collect::<Vec<_>>()
                .join("\n"),
        };
        Ok(format!(
            "{path}:{line}\n\n{}",
            text::head_and_tail(redact(&shown).trim_end(), SHOWN_UNITS, SHOWN_UNITS)
        ))
    }

    fn modified(&self) -> Timestamp {
        match &self.record_of {
            Some(session) => session.last_used(),
            None => store::modified(&self.path).unwrap_or_default(),
        }
    }
}

/// Later lines win a tie.
fn keep_best(found: &mut Vec<(f32, usize, String)>, most: usize) {
    found.sort_by(|one, other| other.0.total_cmp(&one.0).then(other.1.cmp(&one.1)));
    found.truncate(most);
}

fn coverage_of(terms: &[Term], text: &str) -> f32 {
    coverage(terms, &text.to_ascii_lowercase(), 0.0).unwrap_or_default()
}

/// `None` as soon as it is known to be under `least`, which for most lines is at the first term.
fn coverage(terms: &[Term], folded: &str, least: f32) -> Option<f32> {
    let weight = |term: &Term| if term.is_guess { 0.4 } else { 1.0 };
    let total: f32 = terms.iter().map(weight).sum();
    terms.iter().try_fold(1.0, |left: f32, term| {
        let loss = match term.find(folded).0 {
            Match::Own => 0.0,
            Match::Synonym => 0.1,
            Match::Partial => 0.25,
            Match::None => 1.0,
        };
        Some(left - loss * weight(term) / total)
            .filter(|left| *left + f32::EPSILON >= least && (*left > 0.001 || least == 0.0))
    })
}
