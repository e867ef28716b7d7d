//! Lists the sections of Layer 1 in reading order, with the share of the room that each is sure of.

use handoff_base::redact::redact;
use handoff_session::record::notes::{Note, NoteKind};

use super::{Digest, Purpose};
use crate::compaction::conversation::without_tags;
use crate::compose::{Item, Section, in_order};

/// Room that others leave unused goes to the first of these that needs it.
#[derive(Clone, Copy)]
enum Rank {
    Rules,
    OpenWork,
    Notes,
    Detail,
    Spare,
}

/// These are the same words in English and in Chinese.
type Words = (&'static str, &'static str);

const TASK: Words = ("Task", "任务");
const STATE: Words = ("State", "当前状态");
const NEXT: Words = ("Next", "下一步");
const DECISIONS: Words = ("Decisions", "关键决策");
const PITFALLS: Words = ("Pitfalls", "踩坑记录");
const PROJECT: Words = ("Project", "架构要点");
const DONE: Words = ("Done", "已完成");

/// A layout says where a section stands, and what its items are called when some are left out.
struct Layout {
    heading: Words,
    lead: Words,
    noun: Words,
    rank: Rank,
    share: usize,
}

impl Layout {
    fn new(heading: Words, noun: Words, rank: Rank, share: usize) -> Self {
        Self { heading, lead: ("", ""), noun, rank, share }
    }

    fn led_by(self, english: &'static str, chinese: &'static str) -> Self {
        Self { lead: (english, chinese), ..self }
    }
}

impl Digest<'_> {
    pub(super) fn sections(&self) -> Vec<Section> {
        let missing = self.missing_notes();
        let groups = [self.rules_and_open_work(&missing), self.knowledge(&missing), self.detail()];
        groups.into_iter().flatten().collect()
    }

    fn rules_and_open_work(&self, missing: &[&Note]) -> Vec<Section> {
        let open = |heading, noun, share| Layout::new(heading, noun, Rank::OpenWork, share);
        let rules = Layout::new(("Rules", "用户规则"), ("rules", "规则"), Rank::Rules, 20).led_by(
            "In the user's own words. They hold even where the summary differs, unless a later message of the user's changed them.",
            "以下是用户原话。即使摘要另有说法也仍然有效，除非用户之后的消息改了它。",
        );
        let tasks = open(TASK, ("open tasks", "未完成任务"), 8);
        let tasks =
            if self.record.work.has_left_tasks_behind(self.record.conversation.latest_number()) {
                tasks.led_by(
                    "Still open in a list that was not kept up since, so some may be done:",
                    "列表里尚未完成（此后没有更新过，有些可能已完成）：",
                )
            } else {
                tasks.led_by("Still open:", "尚未完成：")
            };
        let exchange = open(TASK, ("the latest exchange", "最近的对话"), 9);
        let state = open(STATE, ("notes on the state", "状态笔记"), 2);
        let next = open(NEXT, ("next steps", "下一步"), 2);
        let failures =
            open(STATE, ("failures", "失败"), 7).led_by("Failed lately:", "最近的失败：");
        let promised = Layout::new(NEXT, ("open work", "待办事项"), Rank::Notes, 3)
            .led_by("Left open earlier, and perhaps done since:", "之前留下的待办（可能已完成）：");
        vec![
            self.counted(rules, self.rules()),
            self.section(open(TASK, ("corrections", "更正"), 1), self.retractions()),
            self.section(exchange, self.latest_exchange()),
            self.section(tasks, self.open_tasks()),
            self.section(open(TASK, ("the plan", "计划"), 3), self.plan()),
            self.section(state, self.current_notes(|written| &written.state)),
            self.section(failures, self.failures()),
            self.section(next, self.current_notes(|written| &written.next)),
            self.counted(promised, self.notes(missing, NoteKind::Open)),
        ]
    }

    /// The notes have no shares by kind: the latest comes next.
    fn knowledge(&self, missing: &[&Note]) -> Vec<Section> {
        let recalled = &self.record.recalled;
        let layout = |heading, noun, share| Layout::new(heading, noun, Rank::Notes, share);
        let notes = |layout, kind| self.counted(layout, self.notes(missing, kind));
        let dead_ends = Layout::new(PITFALLS, ("dead ends", "走不通的命令"), Rank::Detail, 4)
            .led_by("Dead ends:", "走不通的命令：");
        let commands = Layout::new(PROJECT, ("commands", "命令"), Rank::Detail, 4)
            .led_by("Commands that worked:", "可用的命令：");
        let blockers = layout(("Blockers", "阻碍"), ("blockers", "阻碍"), 3);
        let decisions = layout(DECISIONS, ("remembered decisions", "长期记忆中的决策"), 3);
        let findings = layout(PROJECT, ("findings", "发现"), 0).led_by("Findings:", "发现：");
        let values =
            layout(PROJECT, ("values", "取值"), 0).led_by("Values in use:", "正在使用的值：");
        let preferences = layout(("Preferences", "用户偏好"), ("preferences", "偏好"), 3);
        let facts = layout(PROJECT, ("remembered facts", "长期记忆中的事实"), 3)
            .led_by("Remembered:", "长期记忆：");
        // A handoff document may be committed, and an address or a name need not be meant for that.
        let remembered_facts = match self.purpose {
            Purpose::Handover => &[][..],
            _ => &recalled.facts,
        };
        let more = ("More from long-term memory", "其他长期记忆");
        let more = Layout::new(
            more,
            ("memories in `handoff notes`", "`handoff notes` 里的记忆"),
            Rank::Spare,
            0,
        );
        let mut sections = vec![
            self.section(blockers, self.remembered(&recalled.blockers)),
            self.section(decisions, self.remembered(&recalled.decisions)),
            notes(layout(DECISIONS, ("decisions", "决策"), 0), NoteKind::Decision),
            notes(layout(PITFALLS, ("pitfalls", "踩坑"), 0), NoteKind::Pitfall),
            self.section(dead_ends, self.corrections()),
            notes(findings, NoteKind::Finding),
            notes(values, NoteKind::Value),
            self.section(facts, self.remembered(remembered_facts)),
            self.section(commands, self.recipes()),
            self.section(preferences, self.remembered(&recalled.preferences)),
        ];
        sections.extend(
            Some(self.section(more, self.more_remembered())).filter(|it| !it.items.is_empty()),
        );
        sections
    }

    fn detail(&self) -> Vec<Section> {
        let detail = |heading, noun, share| Layout::new(heading, noun, Rank::Detail, share);
        let inline = |section: Section| Section { is_inline: true, ..section };
        let files = detail(DONE, ("changed files", "修改的文件"), 10)
            .led_by("Files changed:", "修改过的文件：");
        let made = detail(DONE, ("things made", "创建的内容"), 3)
            .led_by("Made in this session:", "本会话创建的：");
        let read = detail(("Code references", "关键代码引用"), ("files read", "读过的文件"), 0)
            .led_by("Read lately:", "最近读过：");
        // Another session is told how git stands now, and not how it stood at the last save.
        let git = match self.purpose {
            Purpose::Handover => Vec::new(),
            _ => in_order(self.record.git.iter().map(|git| self.describer.git(git))),
        };
        vec![
            inline(self.counted(files, self.changed_files())),
            self.section(made, self.made()),
            self.section(detail(DONE, ("git state", "Git 状态"), 2), git),
            inline(self.section(read, self.read_files())),
        ]
    }

    fn section(&self, layout: Layout, items: Vec<Item>) -> Section {
        self.counted(layout, (items, 0))
    }

    /// Makes a section that has `unlisted` more items, which were not looked at.
    fn counted(&self, layout: Layout, (items, unlisted): (Vec<Item>, usize)) -> Section {
        // A record may be from a release that knew fewer forms of secret.
        let clean = |item: Item| match self.reader {
            Some(reader) => Item { text: without_tags(&reader.hide(&item.text)), ..item },
            None => Item { text: redact(&item.text).into_owned(), ..item },
        };
        let items = items.into_iter().map(clean).collect();
        let pick = |(english, chinese): Words| self.describer.language.pick(english, chinese);
        Section {
            lead: pick(layout.lead).to_owned(),
            noun: pick(layout.noun),
            unlisted,
            share: layout.share,
            rank: layout.rank as u8,
            ..Section::new(pick(layout.heading), items)
        }
    }
}

/// The newest are wanted most, and shown last.
pub(super) fn newest_first(texts: impl Iterator<Item = String>) -> Vec<Item> {
    texts.enumerate().map(|(age, text)| Item::new(usize::MAX - age, text)).collect()
}
