//! Opens a hit, and shows the conversation or the part of a file around it, a page at a time.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use handoff_base::redact::redact;
use handoff_base::store::json;
use handoff_base::text::ErrorText;
use handoff_base::text::{Language, block_quote, time};
use handoff_base::{Environment, store, text, tr, tr_error};
use handoff_memory::wording::kind_name;

use crate::find::{Request, with_index};
use crate::hit::path_hash;
use crate::index::key::{Key, Part};
use crate::index::{Index, Origin};
use crate::passage::{Passage, Role};
use crate::query::Filters;
use crate::visibility::Visibility;
use crate::wording::with_reply_marks;

const PAGE_UNITS: usize = 6_000;
/// This many passages are read on each side of a hit, which is more than a page can hold.
const MAX_NEIGHBOURS: i64 = 300;

/// Opens a hit that is not a memory. Returns `None` if `id` is not of that form.
pub fn show(
    env: &Environment,
    folder: &Path,
    id: &str,
    language: Language,
) -> Option<Result<String>> {
    let id = PageId::parse(id, language)?;
    let flags = Filters::default();
    let request = Request::new(folder, "", &flags, 0);
    Some(Visibility::new(env, &request).and_then(|visible| {
        with_index(env, &request, &|index, _| id.page(index, &|it| visible.has_origin(index, it)))
    }))
}

/// Returns the session whose hits have ids that start with `hash`.
pub fn session_with_hash(env: &Environment, folder: &Path, hash: &str) -> Result<Option<String>> {
    let flags = Filters::default();
    let request = Request::new(folder, "", &flags, 0);
    let visible = Visibility::new(env, &request)?;
    with_index(env, &request, &|index, _| {
        let origin = index.origin_with_hash(hash)?;
        Ok(origin.filter(|it| it.is_session() && visible.has_origin(index, it)).map(|it| it.name))
    })
}

/// Opens a hit of `Request::unstored`. Returns `None` if `id` is not one.
pub fn show_unstored(unstored: &Index, id: &str, language: Language) -> Option<String> {
    if let Some(page) = PageId::parse(id, language) {
        return page.page(unstored, &|_| true).ok();
    }
    let (hash, note) = id.split_once(':')?;
    let notes = unstored.passages(unstored.origin_with_hash(hash).ok()??.keys(Part::Notes)).ok()?;
    notes.into_iter().find(|(_, it)| it.note_id() == Some(note)).map(|(_, it)| it.text)
}

/// `HASH:N` is the page around a place, `HASH:N+` starts there, and `HASH:N-` ends there.
struct PageId<'a> {
    hash: &'a str,
    number: u32,
    percent_before: usize,
    language: Language,
}

impl<'a> PageId<'a> {
    fn parse(id: &'a str, language: Language) -> Option<Self> {
        let (hash, place) = id.split_once(':')?;
        u32::from_str_radix(hash, 16).ok()?;
        let percent_before = match place.chars().last()? {
            '+' => 0,
            '-' => 100,
            _ => 35,
        };
        let number = place.trim_end_matches(['+', '-']).parse().ok()?;
        Some(Self { hash, number, percent_before, language })
    }

    fn page(&self, index: &Index, is_visible: &dyn Fn(&Origin) -> bool) -> Result<String> {
        let Self { hash, number, .. } = *self;
        let gone = || {
            tr_error!(
                "what {hash}:{number} stood for is gone; search again",
                "{hash}:{number} 所指的内容已不存在；请重新搜索"
            )
        };
        let origin = index.origin_with_hash(hash)?.filter(is_visible).with_context(gone)?;
        if path_hash(&origin.log) == hash {
            return self.of_call(&origin.log);
        }
        if !origin.is_session() {
            return self.of_file(&origin.path);
        }
        let key = origin.key(Part::Text, 0).plus(i64::from(number) - 1);
        ensure!(key.origin() == origin.id, gone());
        self.of_session(index, &origin, key)?.with_context(gone)
    }

    fn of_session(&self, index: &Index, origin: &Origin, key: Key) -> Result<Option<String>> {
        let all = key.all_of(key.part());
        let start = key.plus(-MAX_NEIGHBOURS).max(all.start);
        let near = index.passages(start..key.plus(MAX_NEIGHBOURS).min(all.end))?;
        let Some(own) = near.iter().position(|(other, _)| *other == key) else { return Ok(None) };
        let sizes =
            near.iter().map(|(_, it)| text::units(&it.text) + if it.is_continued { 0 } else { 40 });
        let page = self.page_of(own, &Vec::from_iter(sizes));
        let language = self.language;
        let Origin { name, folder, .. } = origin;
        let mut shown = tr!(language, "Session {name} in {folder}", "会话 {name}，位于 {folder}");
        for turn in near[page.clone()].chunk_by(|_, (_, next)| next.is_continued) {
            let (_, first) = &turn[0];
            let speaker = speaker(first, language);
            let words = String::from_iter(turn.iter().map(|(_, passage)| passage.text.as_str()));
            let words = if first.is_continued { format!("…{words}") } else { words };
            let at = time::absolute(first.at);
            let number = first.number;
            shown += &tr!(
                language,
                "\n\n#{number} {speaker}, {at}\n",
                "\n\n#{number} {speaker}，{at}\n"
            );
            shown += &block_quote(&with_reply_marks(&words, language));
        }
        let number = |index: usize| i64::from(self.number) + index as i64 - own as i64;
        Ok(Some(shown + &self.footer(&page, near.len(), number)))
    }

    fn of_file(&self, path: &Path) -> Result<String> {
        let text = store::read_text(path)?.unwrap_or_default();
        let text = redact(&text);
        let lines: Vec<&str> = text.lines().collect();
        ensure!((1..=lines.len()).contains(&(self.number as usize)), self.line_is_gone(path));
        let sizes = Vec::from_iter(lines.iter().map(|line| text::units(line) + 1));
        let page = self.page_of(self.number as usize - 1, &sizes);
        let footer = self.footer(&page, lines.len(), |index| index as i64 + 1);
        Ok(self.with_heading(path, lines[page].join("\n").trim_end()) + &footer)
    }

    fn of_call(&self, log: &Path) -> Result<String> {
        let text = store::read_text_lossy(log)?.unwrap_or_default();
        let line = text.lines().nth(self.number.saturating_sub(1) as usize);
        let line = line.with_context(|| self.line_is_gone(log))?;
        let call = format!("{:#}", json::decode::<serde_json::Value>(line.as_bytes())?);
        Ok(self.with_heading(log, &redact(&call)))
    }

    fn line_is_gone(&self, path: &Path) -> ErrorText {
        tr_error!(
            "{} no longer has a line {}; search again",
            "{} 已没有第 {} 行；请重新搜索",
            path.display(),
            self.number
        )
    }

    fn with_heading(&self, path: &Path, body: &str) -> String {
        let body = text::head_and_tail(body, PAGE_UNITS, PAGE_UNITS);
        format!("{}:{}\n\n{body}", path.display(), self.number)
    }

    /// Returns which of the pieces with these `sizes` are shown. `own` is the hit's piece.
    fn page_of(&self, own: usize, sizes: &[usize]) -> Range<usize> {
        let mut page = own..own + 1;
        let mut used = sizes[own];
        let rest: usize = sizes[own..].iter().sum();
        let room_before = match self.percent_before {
            0 => 0,
            share => (PAGE_UNITS * share / 100).max(PAGE_UNITS.saturating_sub(rest) + used),
        };
        while page.start > 0 && used + sizes[page.start - 1] <= room_before {
            page.start -= 1;
            used += sizes[page.start];
        }
        if self.percent_before == 100 {
            return page;
        }
        while page.end < sizes.len() && used + sizes[page.end] <= PAGE_UNITS {
            used += sizes[page.end];
            page.end += 1;
        }
        page
    }

    fn footer(&self, page: &Range<usize>, count: usize, number: impl Fn(usize) -> i64) -> String {
        let mut links = String::new();
        if page.start > 0 {
            links += self.language.pick("\nEarlier: ", "\n上文：");
            links += &format!("handoff show {}:{}-", self.hash, number(page.start - 1));
        }
        if page.end < count {
            links += self.language.pick("\nLater: ", "\n下文：");
            links += &format!("handoff show {}:{}+", self.hash, number(page.end));
        }
        if links.is_empty() { links } else { format!("\n{links}") }
    }
}

fn speaker(passage: &Passage, language: Language) -> String {
    let label = &passage.label;
    let name = match (passage.note_kind(), passage.note_id()) {
        (Some(kind), Some(id)) => {
            let kind = kind_name(kind, language);
            let author = if passage.is_users_note() { "用户" } else { "模型" };
            tr!(language, "{label}", "{kind} {id}（{author}记下）")
        }
        _ => kind_name(label, language).to_owned(),
    };
    match passage.role {
        Role::User => tr!(language, "user", "用户"),
        Role::Abandoned => tr!(language, "user, rewound", "用户（已回退）"),
        Role::Error => tr!(language, "{label} failed", "{label} 失败"),
        Role::Report => tr!(language, "subagent", "子智能体"),
        Role::Fix => tr!(language, "fix", "修复"),
        Role::Summary if label == "summary" => tr!(language, "summary", "摘要"),
        Role::ClosedNote => tr!(language, "{name}, no longer holds", "{name}，已不再有效"),
        _ => name,
    }
}
