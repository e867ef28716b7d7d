//! Parses what a model wrote about the session when we asked it to. That is the background writer,
//! or the model after `/handoff`.

use handoff_base::text::markdown::Section;
use handoff_base::text::{markdown, phrase};
use handoff_base::{Timestamp, text};
use serde::{Deserialize, Serialize};

use super::notes::is_marked;

pub const SECTIONS: usize = 8;
const MAX_ITEMS: usize = 12;
const ITEM_UNITS: usize = 500;

/// This says how far the work had got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub messages: usize,
    pub calls: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenNotes {
    pub at: Timestamp,
    pub place: Place,
    /// This is its part of each section of Layer 2.
    pub sections: [String; SECTIONS],
    /// This and `next` are true only as long as the work is still at `place`.
    pub state: Vec<String>,
    pub next: Vec<String>,
}

/// This is what a heading is about, in the words that models and other tools use for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Rules,
    Next,
    Pitfalls,
    Decisions,
    Architecture,
    State,
}

const SUBJECTS: [(Subject, &str); 6] = [
    (Subject::Rules, "rules|constraints|important_context|用户规则|规则|重要上下文"),
    (
        Subject::Next,
        "next|recovery_instructions|remaining|to_do|todo|下一步|待办|恢复指令|后续 !js",
    ),
    (
        Subject::Pitfalls,
        "pitfall|pitfalls|gotchas|cautions|blockers|failed|dont_repeat|踩坑|注意事项|阻塞",
    ),
    (Subject::Decisions, "decision|decisions|决策|决定"),
    (Subject::Architecture, "architecture|conventions|架构"),
    (Subject::State, "current_state|state|status|goal|当前状态|目标"),
];

impl WrittenNotes {
    pub(super) fn bytes(&self) -> usize {
        self.sections.iter().chain(&self.state).chain(&self.next).map(String::len).sum()
    }
}

impl Subject {
    pub fn of(title: &str) -> Option<Self> {
        let title = phrase::normalize(title);
        let (subject, _) = SUBJECTS.iter().find(|(_, words)| phrase::matches(words, &title))?;
        Some(*subject)
    }
}

/// This is a redacted reply, cut into the numbered sections and the digest that follows them.
#[derive(Default)]
pub struct Notebook<'a> {
    pub sections: [String; SECTIONS],
    pub(super) reply: &'a str,
    pub(super) is_by_user: bool,
    numbered: Vec<Section<'a>>,
    digest: Vec<Section<'a>>,
}

impl<'a> Notebook<'a> {
    pub fn read(reply: &'a str) -> Self {
        let mut notebook = Self { reply, ..Self::default() };
        // These are the number and the heading level of the section being read.
        let mut open: Option<(usize, usize)> = None;
        for section in markdown::sections(reply) {
            let is_inside = open.is_some_and(|(_, level)| section.level > level);
            let first_word = section.title.split(['.', '、', ')', ' ']).next().unwrap_or_default();
            let number = first_word.parse().ok().filter(|number| (1..=SECTIONS).contains(number));
            match (number, open) {
                (_, Some((number, _))) if is_inside => {
                    notebook.sections[number - 1] += &format!("\n\n{}", section.text(3))
                }
                (Some(number), _) => {
                    notebook.sections[number - 1] = section.body();
                    open = Some((number, section.level));
                    notebook.numbered.push(section);
                }
                _ => {
                    open = None;
                    notebook.digest.push(section);
                }
            }
        }
        notebook
    }

    pub fn by_user(self, is_by_user: bool) -> Self {
        Self { is_by_user, ..self }
    }

    pub(super) fn digest_text(&self) -> String {
        self.digest.iter().map(|section| section.text(1) + "\n").collect()
    }

    /// Reads the digest or, where that has no such heading, the numbered sections.
    pub fn points(&self, subject: Subject) -> Vec<String> {
        let points =
            points_of(&self.digest, subject).or_else(|| points_of(&self.numbered, subject));
        points.unwrap_or_default()
    }

    /// The numbered sections are prose, so no note is taken from them.
    pub(super) fn digest_points(&self, subject: Subject) -> Vec<String> {
        points_of(&self.digest, subject).unwrap_or_default()
    }
}

/// Returns the items under the last heading on the subject, if there is one.
fn points_of(sections: &[Section<'_>], subject: Subject) -> Option<Vec<String>> {
    let section =
        sections.iter().rfind(|it| it.level > 0 && Subject::of(it.title) == Some(subject))?;
    let items = section.items();
    let points = items.iter().filter(|item| !text::says_nothing(item) && !is_marked(item));
    Some(points.take(MAX_ITEMS).map(|item| text::clip(item, ITEM_UNITS)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_comes_first_and_the_sections_stand_in() {
        let notebook = Notebook::read(
            "Here you are.\n## 2. 关键上下文 — 架构和约定\n- 分三层\n### 1. Inner\nkept\n## 4. Key decisions\n- At length\n# Digest\n## Decisions\n- In short",
        );
        assert_eq!(notebook.sections[..2], ["", "- 分三层\n\n### 1. Inner\nkept"]);
        assert_eq!(
            [Subject::Architecture, Subject::Decisions]
                .map(|subject| notebook.points(subject).concat()),
            ["分三层", "In short"]
        );
    }
}
