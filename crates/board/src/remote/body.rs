//! Reads and writes an Issue's [`Body`]. It has five lines for people ([`FiveLines`]), and the
//! whole task in an HTML comment ([`Snapshot`]).

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use handoff_base::redact::redact;
use handoff_base::text::inline;
use handoff_base::text::sheet::Sheet;
use handoff_base::{Timestamp, text, tr_error};
use serde::{Deserialize, Serialize};

use super::layout::{self, OPENING, OtherText};
use super::markdown::{escape, escape_line, plain, replace_references};
use crate::file::{Field, TaskFile};
use crate::folder::Folder;
use crate::{FOLDER, Mark, Task};

/// GitHub's limit is 65,536 characters. Bytes are counted, which is never less.
pub const MAX_BYTES: usize = 65_536;
const VERSION: u32 = 1;
const LINE_UNITS: usize = 300;
const LABELS: [&str; 4] = ["Status", "Next", "Local", "Git"];
/// This much room is kept for the five lines, and for the hashes of the comments.
const RESERVED_BYTES: usize = 12_000;

/// Holds a task as it is sent to its Issue. A copy stays here, as the base of a later merge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub version: u32,
    /// This counts how often each clone has written it. GitHub has no conditional write, so a write
    /// that was overwritten shows only here.
    pub writes: BTreeMap<String, u64>,
    pub at: Timestamp,
    /// This is the id of the latest comment that it takes account of.
    pub seen: u64,
    /// This comment was posted with it, and may follow others that it has not seen.
    pub own_comment: u64,
    /// This maps the ids of the latest comments to hashes of what they stated, so that an edit
    /// shows.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stated: BTreeMap<u64, Vec<u32>>,
    /// This is true if only the goal, steps and context fitted, or if it was pieced together from
    /// what people can see.
    pub is_partial: bool,
    pub path: String,
    pub phase: String,
    pub status: String,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Body {
    pub shown: FiveLines,
    pub snapshot: Option<Snapshot>,
    pub other_text: OtherText,
}

/// Holds the five lines as plain text.
#[derive(Debug, Default, PartialEq)]
pub struct FiveLines {
    pub goal: Option<String>,
    pub status: Option<String>,
    pub next: Option<String>,
    pub local: Option<String>,
    pub git: Option<String>,
}

impl Snapshot {
    /// Redacts the task, and cuts it down if `room` bytes could not hold it.
    pub fn of(task: &Task, at: Timestamp, room: usize) -> Self {
        let [path, phase, status] =
            [&task.path, &task.phase, &task.status].map(|text| redact(text).into_owned());
        let mut file = task.file.clone();
        // An Issue knows its own number, and the task may not have had it when it was sent.
        file.set_in_footer("Issue", "-");
        let with_text = |file: &TaskFile| {
            redact(&file.sheet().lines().map(|line| format!("{line}\n")).collect::<String>())
                .into_owned()
        };
        let text = with_text(&file);
        let mut snapshot =
            Self { version: VERSION, at, path, phase, status, text, ..Self::default() };
        for units in [usize::MAX, 200, 40] {
            if snapshot.comment().len() + RESERVED_BYTES > room {
                snapshot.text = with_text(&three_blocks(&file, units));
                snapshot.is_partial = true;
            }
        }
        snapshot
    }

    /// Returns the snapshot in an Issue's body, if it has one that this release can read.
    pub fn in_body(body: &str) -> Option<Self> {
        Body::read(body).ok()?.snapshot
    }

    pub fn task(&self) -> Task {
        let file = TaskFile::read(Sheet::new(&self.text));
        Task {
            path: self.path.clone(),
            file,
            phase: self.phase.clone(),
            status: self.status.clone(),
        }
    }

    /// Returns whether the two differ in nothing but times and commits.
    pub fn says_the_same(&self, other: &Self) -> bool {
        let one = self.task();
        let another = other.task();
        (one.phase, &one.status, one.file.substance())
            == (another.phase, &another.status, another.file.substance())
    }

    /// Returns whether it was made from `earlier`, or from something that was.
    pub fn follows(&self, earlier: &Self) -> bool {
        earlier.writes.iter().all(|(clone, count)| self.writes.get(clone) >= Some(count))
    }

    /// Percent-escapes keep out references, what would end the comment, and `\u`, which `gh`
    /// rewrites in what it receives.
    fn comment(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        let escapes = [("%", "%25"), (">", "%3E"), ("--", "-%2D"), ("\\u", "%5Cu")];
        let json = escapes.iter().fold(json, |json, (mark, escape)| json.replace(mark, escape));
        format!("{OPENING}{} -->", replace_references(&json, |mark| format!("%{:X}", mark as u8)))
    }
}

/// Returns only the task's goal, steps and context, with each line cut to `units`.
fn three_blocks(file: &TaskFile, units: usize) -> TaskFile {
    let mut short = TaskFile::blank("task", &text::clip(&file.title, LINE_UNITS), file.language());
    for step in &file.steps {
        short.add_step(Some(&step.id), &text::clip(&step.text, units), step.mark);
    }
    for field in [Field::Goal, Field::Next, Field::Plan] {
        short.set(field, &text::clip(file.first(field).unwrap_or_default(), units.max(LINE_UNITS)));
    }
    for entry in file.decisions_and_blockers() {
        short.add(entry.field, &text::clip(&entry.text, units), entry.record.as_deref());
    }
    for name in ["Issue", "Updated", "Git"] {
        if let Some(value) = file.in_footer(&name.to_lowercase()) {
            short.set_in_footer(name, value);
        }
    }
    short
}

impl FiveLines {
    pub fn of(task: &Task) -> Self {
        let line = |text: &str| Some(text::clip(text, LINE_UNITS));
        Self {
            goal: line(task.file.first(Field::Goal).unwrap_or(task.title())),
            status: line(&format!("{} {}", task.status, task.phase)),
            next: line(task.next_action().as_deref().unwrap_or("-")),
            local: line(&task.shown_path()),
            git: line(task.file.in_footer("git").unwrap_or("-")),
        }
    }

    pub fn with_path(path: &str) -> Self {
        Self { local: Some(format!("{FOLDER}/{path}")), ..Self::default() }
    }

    /// Returns the lines as they come back from an Issue.
    pub fn as_read(&self) -> Self {
        let [goal, status, next, local, git] =
            [&self.goal, &self.status, &self.next, &self.local, &self.git]
                .map(|value| value.as_deref().map(|text| plain(&escape(text))));
        Self { goal, status, next, local, git }
    }

    pub fn lines(&self) -> String {
        let values = [&self.status, &self.next, &self.local, &self.git]
            .map(|value| escape(value.as_deref().unwrap_or_default()));
        let labelled =
            LABELS.iter().zip(values).map(|(label, value)| format!("\n{label}: {value}"));
        escape_line(self.goal.as_deref().unwrap_or_default()) + &labelled.collect::<String>()
    }

    /// Gives `task` what differs from `before`. Returns whether anything did.
    pub fn apply(&self, before: &Self, task: &mut Task) -> bool {
        let changed = |new: &Option<String>, old: &Option<String>| {
            new.clone().filter(|text| new != old && text != "-")
        };
        let was = task.clone();
        if let Some(goal) = changed(&self.goal, &before.goal) {
            task.file.set(Field::Goal, &goal);
        }
        if let Some(next) = changed(&self.next, &before.next) {
            task.file.set(Field::Next, &next);
        }
        if let Some(commit) = changed(&self.git, &before.git)
            && commit.chars().all(|digit| digit.is_ascii_hexdigit())
        {
            task.file.set_in_footer("Git", &commit);
        }
        if let Some(status) = changed(&self.status, &before.status) {
            set_progress(task, &status);
        }
        *task != was
    }

    /// Returns where the task's file goes, if `Local:` names a place among the open tasks.
    pub fn path(&self) -> Option<&str> {
        let path =
            self.local.as_deref()?.trim_matches('`').strip_prefix(FOLDER)?.strip_prefix('/')?;
        let is_portable = !path.contains([':', '*', '?', '"', '<', '>', '|']) && path.len() < 250;
        let is_open_task = path.starts_with("ongoing/") && path.ends_with(".md");
        // A file that is hidden or lies too deep would not be found again.
        let would_be_listed = !path.contains("/.") && path.matches('/').count() < 4;
        (Folder::is_inside(path) && is_portable && is_open_task && would_be_listed).then_some(path)
    }
}

/// Sets the phase and the status from a text like `🔄 implementation`, in either order.
pub fn set_progress(task: &mut Task, status: &str) {
    if let Some(mark) = Mark::read(status) {
        mark.symbol().clone_into(&mut task.status);
    }
    let phase = status.trim_matches(|mark: char| !mark.is_alphanumeric());
    if !phase.is_empty() {
        task.phase = text::clip(phase, 40);
    }
}

impl Body {
    pub fn read(text: &str) -> Result<Self> {
        let (ours, other_text) = layout::split(text);
        let json = ours.comment.and_then(|line| line.strip_prefix(OPENING)?.strip_suffix(" -->"));
        let json = json.map(|json| percent_encoding::percent_decode_str(json).decode_utf8_lossy());
        let json = json.as_deref();
        let version = json.and_then(|json| {
            serde_json::from_str::<serde_json::Value>(json).ok()?["version"].as_u64()
        });
        ensure!(
            version.is_none_or(|version| version <= VERSION.into()),
            tr_error!(
                "the Issue was written by a newer auto-handoff; update the plugin",
                "该 Issue 由更新版本的 auto-handoff 写入；请更新插件"
            )
        );
        let snapshot = json.and_then(|json| serde_json::from_str(json).ok());
        let [goal, labelled @ ..] = ours.five;
        let [status, next, local, git] =
            labelled.map(|line| Some(plain(&line?[inline::label(line?)?.1..])));
        let shown = FiveLines { goal: goal.map(plain), status, next, local, git };
        Ok(Self { shown, snapshot, other_text })
    }

    /// The other text is on GitHub already, so nothing is redacted in it.
    pub fn write(snapshot: &Snapshot, other_text: &OtherText) -> Result<String> {
        ensure!(
            !other_text.may_be_altered(),
            tr_error!(
                "the Issue's own text seems to hold terminal codes, which gh cannot write back unchanged; take them out, or `handoff task checkpoint --issue new` makes another",
                "该 Issue 原有的文字似乎含有终端控制码，gh 无法原样写回；请把它们删掉，或用 `handoff task checkpoint --issue new` 另建一个"
            )
        );
        let body = other_text.around(&FiveLines::of(&snapshot.task()).lines(), &snapshot.comment());
        ensure!(
            body.chars().count() <= MAX_BYTES,
            tr_error!(
                "it does not fit in an Issue's {MAX_BYTES} characters; split the task, or shorten the Issue's other text",
                "内容超出了 Issue 的 {MAX_BYTES} 个字符上限；请拆分任务，或精简 Issue 中的其他文字"
            )
        );
        Ok(body)
    }
}
