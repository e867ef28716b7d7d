//! What we add to the prompt for the summary.

use super::compose::{Item, Section, Size, compose};
use super::note::vocabulary;
use crate::session::record::Record;
use crate::session::record::notes::Focus;
use crate::text::Language;
use crate::{text, tr};

/// How much is said of what is being carried.
#[derive(Clone, Copy)]
pub struct Listing {
    budget: Size,
    gist_units: usize,
}

pub const FULL_LISTING: Listing =
    Listing { budget: Size { units: 7_000, lines: 90 }, gist_units: 110 };
/// For a text that stays in the context, as the steering does after a manual `/compact`.
pub const SHORT_LISTING: Listing =
    Listing { budget: Size { units: 2_000, lines: 40 }, gist_units: 60 };

pub fn text(record: &Record, language: Language, is_manual: bool) -> String {
    let lines = vocabulary(language);
    let request = tr!(
        language,
        "[AUTO-HANDOFF] After the summary, go through the conversation once more from its start, and list what a colleague taking over \
         would otherwise redo, get wrong or ask the user again. These lines are kept through every later compaction, so include such \
         things even if the summary has them. One short line for each item, clear by itself, with exact names and values; at most 25:\n{lines}",
        "[AUTO-HANDOFF] 写完摘要后，请从头再看一遍对话，列出接手的同事若不知道就会重做、做错或再次询问用户的内容。\
         这些行在以后的每次压缩中都会保留，所以即使摘要里已有也要列出。每条一行，简短且单独可懂，名称和数值要准确；最多 25 条：\n{lines}"
    );
    request + &carried(record, language, if is_manual { SHORT_LISTING } else { FULL_LISTING })
}

/// For a session in which the user has marked something as private.
pub fn keep_private(language: Language) -> String {
    tr!(
        language,
        "Whatever you repeat or paraphrase from between <private> tags, put between <private> and </private> again.",
        "凡是复述或转述 <private> 标签中的内容，都要重新放在 <private> 和 </private> 之间。"
    )
}

/// What is being carried, so that a model need not say it again and can strike it.
pub fn carried(record: &Record, language: Language, listing: Listing) -> String {
    let heading = language.pick("Kept already; do not list again", "已记条目，不必再列");
    let listed = gists(record, heading, listing);
    if listed.is_empty() {
        return listed;
    }
    let obsolete = tr!(
        language,
        "OBSOLETE: <the id of an item below that is overturned or done; for a rule, also quote the user's words that lifted it>",
        "OBSOLETE: <下列条目中已被推翻或已完成者的编号；若是规则，还要引用用户取消它的原话>"
    );
    format!("\n{obsolete}\n{}", listed.trim_end())
}

/// The notes nearest to the latest work are chosen first, since those are the ones that it overturns.
pub(crate) fn gists(record: &Record, heading: &'static str, listing: Listing) -> String {
    let rules = record.conversation.rules.in_force().rev().take(listing.budget.lines);
    let rules = rules.map(|rule| (rule.id(), rule.quote.text.as_str()));
    let notes =
        Focus::rank(record, "", record.notes.carried()).into_iter().take(listing.budget.lines);
    let notes = notes.map(|note| (note.id.clone(), note.text.as_str()));
    let section = |gists: &mut dyn Iterator<Item = (String, &str)>, share: usize| {
        let items = gists.map(|(id, gist)| {
            let number: usize = id[1..].parse().unwrap_or(0);
            let order = usize::from(id.as_bytes()[0]) << 24 | number;
            Item::new(order, format!("[{id}] {}", text::clip(gist, listing.gist_units)))
        });
        Section { share, ..Section::new(heading, items.collect()) }
    };
    let sections = [section(&mut { notes }, 65), section(&mut { rules }, 35)];
    compose(&sections, listing.budget, 0, None).text
}
