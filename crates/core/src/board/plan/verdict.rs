//! What the evidence says of a step, and how it is told.

use serde::Serialize;

use crate::text::{Language, code_span};
use crate::tr;

const SHOWN_OF_A_KIND: usize = 4;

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
    /// Those that the step planned, notes or is named in.
    pub commits: Vec<String>,
    /// How many more it planned than were found, if any was.
    pub commits_to_come: usize,
    pub files: Vec<FileEvidence>,
    pub names_found: Vec<String>,
    pub names_missing: Vec<String>,
    pub test: Option<TestResult>,
    /// Whether git has all of its files as they are.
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
        language.pick(
            ["done", "partly done", "not started", "unknown"][self as usize],
            ["已完成", "部分完成", "未开始", "未知"][self as usize],
        )
    }

    pub fn symbol(self) -> &'static str {
        ["✅", "🔄", "⬜", "❔"][self as usize]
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
        let (own, lacking) = (
            count(|file| file.state.is_fulfilled() && !file.is_shared),
            count(|file| !file.state.is_fulfilled()),
        );
        let absent = count(|file| matches!(file.state, FileState::Missing | FileState::Empty));
        // Code is seldom written just as planned, so a third of its names may differ.
        let has_names = self.names_missing.len() * 2 <= self.names_found.len();
        let has_begun =
            own > 0 || self.ticked > 0 || !self.commits.is_empty() || !self.names_found.is_empty();
        let is_claimed = self.is_ticked()
            || (!self.commits.is_empty()
                && self.commits_to_come == 0
                && (lacking == 0 || lacking < self.files.len()));
        // A file that has merely changed may have done so for any reason.
        let is_telling = count(|file| matches!(file.state, FileState::Exists | FileState::Deleted))
            > 0
            || !self.names_found.is_empty();
        let is_confirmed =
            (is_telling && self.is_committed) || self.test == Some(TestResult::Passed);
        let is_left_open = (1..self.boxes).contains(&self.ticked) || self.commits_to_come > 0;
        match () {
            () if has_begun && self.test == Some(TestResult::Failed) => Verdict::PartlyDone,
            () if is_claimed && absent == 0 => Verdict::Done,
            () if has_begun && lacking == 0 && has_names && is_confirmed && !is_left_open => {
                Verdict::Done
            }
            () if has_begun || count(|file| file.state == FileState::Empty) > 0 => {
                Verdict::PartlyDone
            }
            () if lacking > 0
                || is_likely_open
                || (!self.files.is_empty() && !self.names_missing.is_empty()) =>
            {
                Verdict::NotStarted
            }
            () => Verdict::Unknown,
        }
    }

    pub fn is_ticked(&self) -> bool {
        self.boxes > 0 && self.ticked == self.boxes
    }

    pub fn describe(&self, language: Language) -> String {
        let (ticked, boxes, to_come) = (self.ticked, self.boxes, self.commits_to_come);
        let mut parts = Vec::new();
        parts.extend(
            (boxes > 0)
                .then(|| tr!(language, "{ticked} of {boxes} ticked", "已勾选 {ticked}/{boxes}")),
        );
        parts.extend(
            self.commits
                .iter()
                .take(SHOWN_OF_A_KIND)
                .map(|commit| tr!(language, "commit {commit}", "提交 {commit}")),
        );
        parts.extend((to_come > 0).then(|| {
            tr!(language, "planned commits not found: {to_come}", "未找到的计划提交：{to_come} 个")
        }));
        let mut files: Vec<&FileEvidence> = self.files.iter().collect();
        files.sort_by_key(|file| file.state.is_fulfilled());
        parts.extend(files.iter().take(SHOWN_OF_A_KIND).map(|file| file.describe(language)));
        let more = files.len().saturating_sub(SHOWN_OF_A_KIND);
        parts.extend((more > 0).then(|| tr!(language, "more files: {more}", "另有 {more} 个文件")));
        for (names, label) in [
            (&self.names_found, language.pick("in the code:", "代码中已有：")),
            (&self.names_missing, language.pick("not found:", "未找到：")),
        ] {
            let names: Vec<String> =
                names.iter().take(SHOWN_OF_A_KIND).map(|name| code_span(name)).collect();
            parts.extend((!names.is_empty()).then(|| format!("{label} {}", names.join(", "))));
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
        let english =
            ["exists", "has changed", "is gone", "is empty", "is missing", "is unchanged"];
        let chinese = ["已存在", "已改动", "已删除", "为空", "不存在", "未改动"];
        let mut text = format!(
            "{} {}",
            code_span(&self.path),
            language.pick(english[self.state as usize], chinese[self.state as usize])
        );
        for (holds, english, chinese) in [
            (!self.is_committed, ", uncommitted", "，未提交"),
            (self.is_shared, ", perhaps for another step", "，也可能属于其他步骤"),
        ] {
            text += if holds && self.state.is_fulfilled() {
                language.pick(english, chinese)
            } else {
                ""
            };
        }
        text
    }
}
