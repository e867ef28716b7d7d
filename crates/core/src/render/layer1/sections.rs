//! What Layer 1 says of rules and work, and the share of the room that each part is sure of.

use super::Note;
use crate::internal::render::compose::{Item, Section, in_order};
use crate::internal::session::record::Remembered;
use crate::internal::session::record::commands::Failure;
use crate::internal::session::record::notes::NoteKind;
use crate::internal::session::record::work::Plan;
use crate::internal::session::record::written::Written;
use crate::text::{Wording, code_span};
use crate::{text, tr};

const MOST_FAILURES: usize = 6;
const MOST_RECIPES: usize = 10;
const MOST_REMEMBERED: usize = 8;
const MOST_READS: usize = 14;
const PLAN_OUTLINE_UNITS: usize = 600;

type Words = (&'static str, &'static str);

impl Note<'_> {
    pub(super) fn sections(&self) -> Vec<Section> {
        let (task, state, next) = (("Task", "任务"), ("State", "当前状态"), ("Next", "下一步"));
        let none = ("", "");
        let rules_lead = (
            "In the user's own words. They hold even where the summary differs, unless they were meant for work that is finished.",
            "以下是用户原话。即使摘要另有说法也仍然有效，除非只针对已完成的工作。",
        );
        let history_lead = (
            "History, oldest first. It is not work to do again.",
            "按时间排列的历史，不是要重做的工作。",
        );
        let (project, inline) = (("Project", "架构要点"), |section: Section| Section {
            is_inline: true,
            ..section
        });
        let (still_open, failed) = (
            ("Still open:", "尚未完成："),
            ("Failed, and not seen to pass since:", "失败后未见通过："),
        );
        let (changed, worked) =
            (("Files changed:", "修改过的文件："), ("Commands that worked:", "可用的命令："));
        let (references, read) =
            (("Code references", "关键代码引用"), ("Read lately:", "最近读过："));
        let (recalled, (history, unlisted)) = (&self.record.recalled, self.history());
        let noted_state = in_order(self.current_notes(|written| &written.state));
        let git = in_order(self.record.git.iter().map(|git| self.say.git(git)));
        vec![
            self.section(1, 21, ("Rules", "用户规则"), rules_lead, ("rules", "规则"), self.rules()),
            self.section(2, 8, task, still_open, ("open tasks", "未完成任务"), self.open_tasks()),
            self.section(2, 4, task, none, ("the plan", "计划"), self.plan()),
            self.section(2, 2, state, none, ("notes on the state", "状态笔记"), noted_state),
            self.section(2, 8, state, failed, ("failures", "失败"), self.failures()),
            self.section(5, 2, state, none, ("git state", "Git 状态"), git),
            self.section(2, 5, next, none, ("next steps", "下一步"), self.next_steps()),
            self.section(
                3,
                3,
                ("Blockers", "阻碍"),
                none,
                ("blockers", "阻碍"),
                self.remembered(&recalled.blockers),
            ),
            self.section(
                3,
                3,
                ("Decisions", "关键决策"),
                none,
                ("remembered decisions", "长期记忆中的决策"),
                self.remembered(&recalled.decisions),
            ),
            self.section(
                3,
                7,
                ("Decisions", "关键决策"),
                none,
                ("decisions", "决策"),
                self.notes(NoteKind::Decision),
            ),
            self.section(
                3,
                4,
                ("Pitfalls", "踩坑记录"),
                none,
                ("pitfalls", "踩坑"),
                self.notes(NoteKind::Pitfall),
            ),
            self.section(
                3,
                3,
                ("Preferences", "用户偏好"),
                none,
                ("preferences", "偏好"),
                self.remembered(&recalled.preferences),
            ),
            Section {
                unlisted,
                ..self.section(
                    4,
                    9,
                    ("What the user said", "用户消息"),
                    history_lead,
                    ("messages", "消息"),
                    history,
                )
            },
            inline(self.section(
                5,
                10,
                ("Done", "已完成"),
                changed,
                ("changed files", "修改的文件"),
                self.changed_files(),
            )),
            self.section(
                3,
                3,
                project,
                none,
                ("architecture", "架构"),
                self.notes(NoteKind::Architecture),
            ),
            self.section(5, 5, project, worked, ("commands", "命令"), self.recipes()),
            inline(self.section(
                5,
                3,
                references,
                read,
                ("files read", "读过的文件"),
                self.read_files(),
            )),
        ]
    }

    fn section(
        &self,
        rank: u8,
        share: usize,
        heading: Words,
        lead: Words,
        noun: Words,
        items: Vec<Item>,
    ) -> Section {
        let [heading, lead, noun] = [heading, lead, noun]
            .map(|(english, chinese)| self.say.language.pick(english, chinese));
        Section { heading, lead: lead.to_owned(), items, share, rank, noun, ..Section::default() }
    }

    /// Always restored, since a summary that seems to have a rule may have turned it round.
    fn rules(&self) -> Vec<Item> {
        let in_force = self
            .record
            .conversation
            .rules
            .in_force()
            .filter(|rule| !self.record.recalled.has_closed(&rule.quote.text))
            .enumerate();
        let (lasting, others): (Vec<_>, Vec<_>) = in_force.partition(|(_, rule)| rule.is_lasting);
        let wanted = from_both_ends(lasting).into_iter().chain(from_both_ends(others));
        let rules = wanted.map(|(place, rule)| Item::new(place, self.say.rule(rule)));
        // Shown last, but chosen first: no rule may come without what may have lifted it.
        let changes = self
            .say
            .loose_changes(&self.record.conversation.rules)
            .map(|text| Item::new(usize::MAX, text));
        changes.into_iter().chain(rules).collect()
    }

    /// Also always restored: a summary may name a task without saying that it is open.
    fn open_tasks(&self) -> Vec<Item> {
        let mut tasks: Vec<_> = self.record.work.open_tasks().enumerate().collect();
        tasks.sort_by_key(|(_, task)| task.status != "in_progress");
        let (on_board, mut items) = (&self.record.recalled.tasks, Vec::new());
        items.extend(on_board.first().map(|active| Item::new(0, active.clone())));
        items.extend(
            tasks.into_iter().map(|(place, task)| Item::new(place + 1, self.say.task(task))),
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
    fn current_notes(&self, part: fn(&Written) -> &Vec<String>) -> impl Iterator<Item = String> {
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
        wanted.map(|(place, note)| Item::new(place, self.say.note(note))).collect()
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
        self.missing_paths(paths.into_iter())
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
