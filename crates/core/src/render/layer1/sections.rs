//! What Layer 1 says of rules and work, and the share of the room that each part is sure of.

use super::{MOST_OFFERED, Note};
use crate::internal::render::compose::{Item, Section, in_order};
use crate::internal::session::record::Remembered;
use crate::internal::session::record::commands::Failure;
use crate::internal::session::record::notes::NoteKind;
use crate::internal::session::record::work::Plan;
use crate::internal::session::record::written::WrittenNotes;
use crate::text::{Wording, code_span};
use crate::{text, tr};

const MOST_FAILURES: usize = 6;
const MOST_RECIPES: usize = 10;
const MOST_REMEMBERED: usize = 8;
const MOST_READS: usize = 14;
const PLAN_OUTLINE_UNITS: usize = 600;

/// Who gets the room that others leave unused: the first of these that needs it.
#[derive(Clone, Copy)]
enum Rank {
    Rules,
    OpenWork,
    Notes,
    History,
    Detail,
}

impl Note<'_> {
    /// In the order of reading.
    pub(super) fn sections(&self) -> Vec<Section> {
        let groups = [self.rules_and_open_work(), self.knowledge(), self.history_and_detail()];
        groups.into_iter().flatten().collect()
    }

    fn pick(&self, english: &'static str, chinese: &'static str) -> &'static str {
        self.say.language.pick(english, chinese)
    }

    fn rules_and_open_work(&self) -> Vec<Section> {
        let task = self.pick("Task", "任务");
        let state = self.pick("State", "当前状态");
        let open_work =
            |heading, items| Section { rank: Rank::OpenWork as u8, ..Section::new(heading, items) };
        let (rules, unlisted) = self.rules();
        let rules_lead = self.pick(
            "In the user's own words. They hold even where the summary differs, unless they were meant for work that is finished.",
            "以下是用户原话。即使摘要另有说法也仍然有效，除非只针对已完成的工作。",
        );
        vec![
            Section {
                lead: rules_lead.to_owned(),
                noun: self.pick("rules", "规则"),
                unlisted,
                share: 21,
                rank: Rank::Rules as u8,
                ..Section::new(self.pick("Rules", "用户规则"), rules)
            },
            Section {
                lead: self.pick("Still open:", "尚未完成：").to_owned(),
                noun: self.pick("open tasks", "未完成任务"),
                share: 8,
                ..open_work(task, self.open_tasks())
            },
            Section {
                noun: self.pick("the plan", "计划"),
                share: 4,
                ..open_work(task, self.plan())
            },
            Section {
                noun: self.pick("notes on the state", "状态笔记"),
                share: 2,
                ..open_work(state, in_order(self.current_notes(|written| &written.state)))
            },
            Section {
                lead: self
                    .pick("Failed, and not seen to pass since:", "失败后未见通过：")
                    .to_owned(),
                noun: self.pick("failures", "失败"),
                share: 8,
                ..open_work(state, self.failures())
            },
            Section {
                noun: self.pick("git state", "Git 状态"),
                share: 2,
                rank: Rank::Detail as u8,
                ..Section::new(state, in_order(self.record.git.iter().map(|git| self.say.git(git))))
            },
            Section {
                noun: self.pick("next steps", "下一步"),
                share: 5,
                ..open_work(self.pick("Next", "下一步"), self.next_steps())
            },
        ]
    }

    fn knowledge(&self) -> Vec<Section> {
        let recalled = &self.record.recalled;
        let decisions = self.pick("Decisions", "关键决策");
        let notes =
            |heading, items| Section { rank: Rank::Notes as u8, ..Section::new(heading, items) };
        vec![
            Section {
                noun: self.pick("blockers", "阻碍"),
                share: 3,
                ..notes(self.pick("Blockers", "阻碍"), self.remembered(&recalled.blockers))
            },
            Section {
                noun: self.pick("remembered decisions", "长期记忆中的决策"),
                share: 3,
                ..notes(decisions, self.remembered(&recalled.decisions))
            },
            Section {
                noun: self.pick("decisions", "决策"),
                share: 7,
                ..notes(decisions, self.notes(NoteKind::Decision))
            },
            Section {
                noun: self.pick("pitfalls", "踩坑"),
                share: 4,
                ..notes(self.pick("Pitfalls", "踩坑记录"), self.notes(NoteKind::Pitfall))
            },
            Section {
                noun: self.pick("preferences", "偏好"),
                share: 3,
                ..notes(
                    self.pick("Preferences", "用户偏好"),
                    self.remembered(&recalled.preferences),
                )
            },
        ]
    }

    fn history_and_detail(&self) -> Vec<Section> {
        let (history, unlisted) = self.history();
        let project = self.pick("Project", "架构要点");
        let detail =
            |heading, items| Section { rank: Rank::Detail as u8, ..Section::new(heading, items) };
        let history_lead = self.pick(
            "History, oldest first. It is not work to do again.",
            "按时间排列的历史，不是要重做的工作。",
        );
        vec![
            Section {
                lead: history_lead.to_owned(),
                noun: self.pick("messages", "消息"),
                unlisted,
                share: 9,
                rank: Rank::History as u8,
                ..Section::new(self.pick("What the user said", "用户消息"), history)
            },
            Section {
                lead: self.pick("Files changed:", "修改过的文件：").to_owned(),
                noun: self.pick("changed files", "修改的文件"),
                share: 10,
                is_inline: true,
                ..detail(self.pick("Done", "已完成"), self.changed_files())
            },
            Section {
                lead: self.pick("Made in this session:", "本会话创建的：").to_owned(),
                noun: self.pick("things made", "创建的内容"),
                share: 1,
                ..detail(self.pick("Done", "已完成"), self.made())
            },
            Section {
                noun: self.pick("architecture", "架构"),
                share: 3,
                rank: Rank::Notes as u8,
                ..Section::new(project, self.notes(NoteKind::Architecture))
            },
            Section {
                lead: self.pick("Commands that worked:", "可用的命令：").to_owned(),
                noun: self.pick("commands", "命令"),
                share: 5,
                ..detail(project, self.recipes())
            },
            Section {
                lead: self.pick("Dead ends:", "走不通的命令：").to_owned(),
                noun: self.pick("dead ends", "走不通的命令"),
                share: 1,
                ..detail(project, self.corrections())
            },
            Section {
                lead: self.pick("Read lately:", "最近读过：").to_owned(),
                noun: self.pick("files read", "读过的文件"),
                share: 3,
                is_inline: true,
                ..detail(self.pick("Code references", "关键代码引用"), self.read_files())
            },
        ]
    }

    /// Always restored, since a summary that seems to have a rule may have turned it round.
    /// Also gives how many were not looked at.
    fn rules(&self) -> (Vec<Item>, usize) {
        let in_force = self
            .record
            .conversation
            .rules
            .in_force()
            .filter(|rule| !self.record.recalled.has_closed(&rule.quote.text))
            .enumerate();
        let (lasting, others): (Vec<_>, Vec<_>) = in_force.partition(|(_, rule)| rule.is_lasting);
        let unlisted = (lasting.len() + others.len()).saturating_sub(MOST_OFFERED);
        let wanted = from_both_ends(lasting).into_iter().chain(from_both_ends(others));
        let rules =
            wanted.take(MOST_OFFERED).map(|(order, rule)| Item::new(order, self.say.rule(rule)));
        // Shown last, but chosen first: no rule may come without what may have lifted it.
        let changes = self
            .say
            .loose_changes(&self.record.conversation.rules)
            .map(|text| Item::new(usize::MAX, text));
        (changes.into_iter().chain(rules).collect(), unlisted)
    }

    /// Also always restored: a summary may name a task without saying that it is open.
    fn open_tasks(&self) -> Vec<Item> {
        let mut tasks: Vec<_> = self.record.work.open_tasks().enumerate().collect();
        tasks.sort_by_key(|(_, task)| task.status != "in_progress");
        let (on_board, mut items) = (&self.record.recalled.tasks, Vec::new());
        items.extend(on_board.first().map(|active| Item::new(0, active.clone())));
        items.extend(
            tasks.into_iter().map(|(order, task)| Item::new(order + 1, self.say.task(task))),
        );
        items.extend(on_board.iter().skip(1).map(|others| Item::new(usize::MAX, others.clone())));
        items
    }

    fn plan(&self) -> Vec<Item> {
        let describe = |plan: &Plan| {
            let (after, title) = (
                plan.after,
                text::clip(
                    plan.text.lines().next().unwrap_or_default().trim_start_matches('#'),
                    160,
                ),
            );
            let path = plan
                .path
                .as_ref()
                .map(|path| format!(" ({})", self.say.path(path)))
                .unwrap_or_default();
            let short = tr!(
                self.say.language,
                "The plan approved after #{after}, which may be done by now: {title}{path}",
                "#{after} 之后批准的计划（可能已经完成）：{title}{path}"
            );
            let steps = outline(&plan.text);
            let is_current = self.record.conversation.count() <= after + 5 && !steps.is_empty();
            let outline = is_current
                .then(|| format!("\n  {}", text::clip(&steps.join("; "), PLAN_OUTLINE_UNITS)));
            (!self.known.says(&title) || (is_current && !self.known.says(&steps.join(" "))))
                .then(|| short + &outline.unwrap_or_default())
        };
        in_order(self.record.work.plan.iter().filter_map(describe))
    }

    fn failures(&self) -> Vec<Item> {
        let is_new = |failure: &&Failure| {
            !(self.known.says(&failure.command) && self.known.says(&failure.error))
        };
        newest_first(
            self.record
                .commands
                .unresolved()
                .take(MOST_FAILURES)
                .filter(is_new)
                .map(|failure| self.say.failure(failure)),
        )
    }

    fn next_steps(&self) -> Vec<Item> {
        let (language, conversation) = (self.say.language, &self.record.conversation);
        let steps =
            self.record.notes.in_force(NoteKind::Next).filter(|note| !self.known.says(&note.text));
        let steps = steps.map(|note| format!("- [{}] {}", note.id, self.say.carried_step(note)));
        // The reply to `/handoff` is its notes, which are shown under their own headings.
        let is_notes = |reply: &str| {
            self.record.written.last().is_some_and(|written| {
                written.next.iter().chain(&written.state).any(|line| reply.contains(line))
            })
        };
        let reply = conversation
            .last_reply
            .iter()
            .filter(|reply| !self.known.says(&reply.text) && !is_notes(&reply.text))
            .map(|reply| {
                let (after, words) =
                    (reply.after, super::history::excerpt(&prose(&reply.text), 120, 280));
                tr!(
                    language,
                    "Your last words, after #{after}: \"{words}\"",
                    "你在 #{after} 之后最后说的话：\"{words}\""
                )
            });
        in_order(self.current_notes(|written| &written.next).chain(steps).chain(reply))
    }

    /// Once later work exists, what the model noted of the state and the next step is out of date.
    fn current_notes(
        &self,
        part: fn(&WrittenNotes) -> &Vec<String>,
    ) -> impl Iterator<Item = String> {
        let lines = self.record.current_notes().into_iter().flat_map(part);
        lines.filter(|line| !self.known.says(line)).map(|line| format!("- {line}"))
    }

    fn notes(&self, kind: NoteKind) -> Vec<Item> {
        let missing = self
            .record
            .notes
            .in_force(kind)
            .filter(|note| {
                !self.known.says(&note.text) && !self.record.recalled.has_closed(&note.text)
            })
            .enumerate();
        let (marked, unmarked): (Vec<_>, Vec<_>) = missing.partition(|(_, note)| note.is_marked);
        let wanted = from_both_ends(marked).into_iter().chain(from_both_ends(unmarked));
        wanted.map(|(order, note)| Item::new(order, self.say.note(note))).collect()
    }

    fn remembered(&self, memories: &[Remembered]) -> Vec<Item> {
        let is_rule = |words: &str| {
            self.record
                .conversation
                .rules
                .iter()
                .any(|rule| Wording::new(&rule.quote.text).quotes(words))
        };
        let missing = memories
            .iter()
            .filter(|memory| !self.known.says(&memory.words) && !is_rule(&memory.words));
        newest_first(missing.take(MOST_REMEMBERED).map(|memory| memory.line.clone()))
    }

    fn changed_files(&self) -> Vec<Item> {
        let mut paths: Vec<&str> =
            self.record.work.changed.iter().rev().map(|file| file.path.as_str()).collect();
        if !self.plan().is_empty() {
            paths.retain(|path| {
                self.record.work.plan.iter().all(|plan| plan.path.as_deref() != Some(path))
            });
        }
        paths.sort_by_key(|path| self.say.inside(path).is_none());
        let is_named = |path: &str| self.known.names_path(&self.say.path(path));
        paths.retain(|path| {
            !is_named(path) || !self.record.work.former_name(path).is_none_or(is_named)
        });
        in_order(paths.iter().map(|path| self.say.changed_file(&self.record.work, path)))
    }

    fn made(&self) -> Vec<Item> {
        let missing =
            self.record.made.iter().rev().filter(|made| !self.known.names_path(made.key()));
        newest_first(missing.map(|made| self.say.made(made)))
    }

    fn corrections(&self) -> Vec<Item> {
        newest_first(self.record.corrections.iter().rev().map(|known| self.say.correction(known)))
    }

    fn read_files(&self) -> Vec<Item> {
        self.missing_paths(self.record.work.only_read().take(MOST_READS))
    }

    fn missing_paths<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Vec<Item> {
        let missing =
            paths.map(|path| self.say.path(path)).filter(|path| !self.known.names_path(path));
        in_order(
            missing
                .map(|path| if path.contains([',', ' ', '<']) { code_span(&path) } else { path }),
        )
    }

    fn recipes(&self) -> Vec<Item> {
        let recipes = self.record.commands.best_recipes().into_iter().take(MOST_RECIPES);
        in_order(
            recipes
                .filter(|recipe| !self.known.says(&recipe.command))
                .map(|recipe| self.say.recipe(recipe)),
        )
    }
}

/// A plan's headings or, if it has hardly any, its outermost list.
fn outline(plan: &str) -> Vec<&str> {
    let lines = || plan.lines().skip(1);
    let headings: Vec<_> = lines()
        .filter(|line| line.starts_with("##"))
        .map(|line| line.trim_start_matches(['#', ' ']))
        .collect();
    if headings.len() >= 3 {
        headings
    } else {
        lines().filter(|line| !line.starts_with(' ')).filter_map(text::list_item).collect()
    }
}

/// Without tables, code and ruled lines, which make no sense once they are cut and run together.
fn prose(reply: &str) -> String {
    let outside_code = reply.split("```").step_by(2).flat_map(str::lines);
    outside_code
        .filter(|line| !line.starts_with('|') && !line.contains("───"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The newest are wanted most, and shown last.
fn newest_first(texts: impl Iterator<Item = String>) -> Vec<Item> {
    texts.enumerate().map(|(age, text)| Item::new(usize::MAX - age, text)).collect()
}

/// The oldest laid the ground and the newest bear on the work in hand, so the middle goes first.
pub(super) fn from_both_ends<T>(items: Vec<T>) -> Vec<T> {
    let mut rest = items.into_iter();
    (0..).map_while(|turn| if turn % 2 == 0 { rest.next() } else { rest.next_back() }).collect()
}
