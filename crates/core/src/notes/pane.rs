//! Words the pane in which the user goes through a session's rules and notes. The mod only draws it.

use handoff_base::text::{Language, visible};
use handoff_base::{text, tr};
use handoff_session::record::review::Entry;
use serde::Serialize;

use super::wording;

#[derive(Serialize)]
pub struct Pane {
    title: String,
    items: Vec<Item>,
    labels: Labels,
}

#[derive(Serialize)]
struct Item {
    id: String,
    text: String,
    /// This says who wrote it and when, and whether it is kept.
    remarks: String,
}

#[derive(Serialize)]
struct Labels {
    drop: &'static str,
    edit: &'static str,
    keep: &'static str,
    save: &'static str,
    back: &'static str,
    keys: &'static str,
}

impl Pane {
    /// Returns `None` if there is nothing to list.
    pub fn of(entries: &[Entry], language: Language) -> Option<Self> {
        let item = |entry: &Entry| Item {
            id: entry.id.clone(),
            text: visible(&text::one_line(&entry.text)).into_owned(),
            remarks: wording::remarks(entry, language),
        };
        let items = Vec::from_iter(entries.iter().filter(|entry| !entry.is_guess()).map(item));
        let count = items.len();
        let title = tr!(
            language,
            "Rules and notes carried through compactions ({count})",
            "每次压缩后保留的规则和笔记（{count}）"
        );
        let labels = Labels {
            drop: language.pick("drop", "删除"),
            edit: language.pick("edit", "修改"),
            keep: language.pick("keep long-term", "长期保留"),
            save: language.pick("save", "保存"),
            back: language.pick("back", "返回"),
            keys: language.pick("Enter: open  Esc: close", "Enter: 打开  Esc: 关闭"),
        };
        (count > 0).then_some(Self { title, items, labels })
    }
}
