//! Turns the [`Evidence`] for a step into a [`Verdict`], and describes it.

use handoff_base::text::{Language, code_span};
use handoff_base::tr;
use serde::Serialize;

const MAX_SHOWN_PER_LIST: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Done,
    PartlyDone,
    NotStarted,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    pub ticked: usize,
    pub boxes: usize,
    /// The step planned or notes these commits, or is named in them.
    pub commits: Vec<String>,
    /// If any planned commit was found, this many more were not.
    pub commits_to_come: usize,
    pub files: Vec<FileEvidence>,
    pub names_found: Vec<String>,
    pub names_missing: Vec<String>,
    pub test: Option<TestResult>,
    /// This is true if git has all of the step's files as they are.
    pub is_committed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileEvidence {
    pub path: String,
    pub state: FileState,
    pub is_committed: bool,
    /// Another step changes it too, so a change may be that one's.
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    Exists,
    Changed,
    Deleted,
    Empty,
    Missing,
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TestResult {
    Passed,
    Failed,
}

impl Verdict {
    pub fn name(self, language: Language) -> &'static str {
        match self {
            Self::Done => language.pick("done", "已完成"),
            Self::PartlyDone => language.pick("partly done", "部分完成"),
            Self::NotStarted => language.pick("not started", "未开始"),
            Self::Unknown => language.pick("unknown", "未知"),
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Done => "✅",
            Self::PartlyDone => "🔄",
            Self::NotStarted => "⬜",
            Self::Unknown => "❔",
        }
    }

    pub(super) fn of_all(steps: &[Self]) -> Self {
        let has = |verdict| steps.contains(&verdict);
        match (has(Self::Done), has(Self::PartlyDone), has(Self::NotStarted), has(Self::Unknown)) {
            (true, false, false, false) => Self::Done,
            (true, _, true, _) | (_, true, ..) => Self::PartlyDone,
            (.., true, _) => Self::NotStarted,
            _ => Self::Unknown,
        }
    }
}

impl FileState {
    pub(super) fn is_fulfilled(self) -> bool {
        matches!(self, Self::Exists | Self::Changed | Self::Deleted)
    }
}

impl Evidence {
    /// `is_likely_open` decides only where nothing else does.
    pub(super) fn verdict(&self, is_likely_open: bool) -> Verdict {
        let count =
            |is_it: fn(&FileEvidence) -> bool| self.files.iter().filter(|file| is_it(file)).count();
        let own = count(|file| file.state.is_fulfilled() && !file.is_shared);
        let lacking = count(|file| !file.state.is_fulfilled());
        let absent = count(|file| matches!(file.state, FileState::Missing | FileState::Empty));
        // Code is seldom written just as planned, so a third of its names may differ.
        let has_names = self.names_missing.len() * 2 <= self.names_found.len();
        let has_begun =
            own > 0 || self.ticked > 0 || !self.commits.is_empty() || !self.names_found.is_empty();
        let has_all_commits = !self.commits.is_empty() && self.commits_to_come == 0;
        let lacks_every_file = lacking > 0 && lacking == self.files.len();
        let is_claimed = self.is_ticked() || (has_all_commits && !lacks_every_file);
        // A file that has merely changed may have done so for any reason.
        let is_created_or_deleted =
            |file: &FileEvidence| matches!(file.state, FileState::Exists | FileState::Deleted);
        let is_conclusive = count(is_created_or_deleted) > 0 || !self.names_found.is_empty();
        let is_confirmed =
            (is_conclusive && self.is_committed) || self.test == Some(TestResult::Passed);
        let is_left_open = (1..self.boxes).contains(&self.ticked) || self.commits_to_come > 0;
        let is_complete = lacking == 0 && has_names && !is_left_open;
        let is_proven = has_begun && is_complete && is_confirmed;
        let lacks_names = !self.files.is_empty() && !self.names_missing.is_empty();
        if has_begun && self.test == Some(TestResult::Failed) {
            Verdict::PartlyDone
        } else if is_proven || (is_claimed && absent == 0) {
            Verdict::Done
        } else if has_begun || count(|file| file.state == FileState::Empty) > 0 {
            Verdict::PartlyDone
        } else if lacking > 0 || lacks_names || is_likely_open {
            Verdict::NotStarted
        } else {
            Verdict::Unknown
        }
    }

    pub fn is_ticked(&self) -> bool {
        self.boxes > 0 && self.ticked == self.boxes
    }

    pub fn describe(&self, language: Language) -> String {
        let Self { ticked, boxes, commits_to_come: to_come, .. } = *self;
        let mut parts = Vec::new();
        if boxes > 0 {
            parts.push(tr!(language, "{ticked} of {boxes} ticked", "已勾选 {ticked}/{boxes}"));
        }
        for commit in self.commits.iter().take(MAX_SHOWN_PER_LIST) {
            parts.push(tr!(language, "commit {commit}", "提交 {commit}"));
        }
        if to_come > 0 {
            parts.push(tr!(
                language,
                "planned commits not found: {to_come}",
                "未找到的计划提交：{to_come} 个"
            ));
        }
        let mut files: Vec<&FileEvidence> = self.files.iter().collect();
        files.sort_by_key(|file| file.state.is_fulfilled());
        parts.extend(files.iter().take(MAX_SHOWN_PER_LIST).map(|file| file.describe(language)));
        let more = files.len().saturating_sub(MAX_SHOWN_PER_LIST);
        if more > 0 {
            parts.push(tr!(language, "more files: {more}", "另有 {more} 个文件"));
        }
        for (names, label) in [
            (&self.names_found, language.pick("in the code:", "代码中已有：")),
            (&self.names_missing, language.pick("not found:", "未找到：")),
        ] {
            let names: Vec<String> =
                names.iter().take(MAX_SHOWN_PER_LIST).map(|name| code_span(name)).collect();
            if !names.is_empty() {
                parts.push(format!("{label} {}", names.join(", ")));
            }
        }
        parts.extend(self.test.map(|test| match test {
            TestResult::Passed => tr!(language, "the last test run passed", "最近一次测试通过"),
            TestResult::Failed => {
                tr!(language, "the last test run failed there", "最近一次测试在此失败")
            }
        }));
        if parts.is_empty() {
            tr!(language, "it names nothing that can be checked", "没有可供核对的内容")
        } else {
            parts.join(language.pick("; ", "；"))
        }
    }
}

impl FileEvidence {
    fn describe(&self, language: Language) -> String {
        let state = match self.state {
            FileState::Exists => language.pick("exists", "已存在"),
            FileState::Changed => language.pick("has changed", "已改动"),
            FileState::Deleted => language.pick("is gone", "已删除"),
            FileState::Empty => language.pick("is empty", "为空"),
            FileState::Missing => language.pick("is missing", "不存在"),
            FileState::Unchanged => language.pick("is unchanged", "未改动"),
        };
        let mut text = format!("{} {state}", code_span(&self.path));
        if self.state.is_fulfilled() && !self.is_committed {
            text += language.pick(", uncommitted", "，未提交");
        }
        if self.state.is_fulfilled() && self.is_shared {
            text += language.pick(", perhaps for another step", "，也可能属于其他步骤");
        }
        text
    }
}
