//! Words the pane in which the user goes through what the agent knows. The mod only draws it.

use handoff_base::text::{Language, visible};
use handoff_base::{text, tr};
use serde::Serialize;

use super::{known, wording};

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
    /// This says where it holds, and who said it and when.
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
    pub fn of(known: &[known::Item], language: Language) -> Option<Self> {
        let item = |item: &known::Item| Item {
            id: item.id().to_owned(),
            text: visible(&text::one_line(&item.entry.text)).into_owned(),
            remarks: [wording::scope(item.scope, language), &wording::remarks(item, language)]
                .join(language.pick("; ", "；")),
        };
        let mut known = Vec::from_iter(known.iter().filter(|item| !item.entry.is_guess()));
        known.sort_by_key(|item| item.scope as u8);
        let items = Vec::from_iter(known.into_iter().map(item));
        let count = items.len();
        let title = tr!(
            language,
            "What the agent knows here ({count})",
            "智能体在这里知道的内容（{count}）"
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
