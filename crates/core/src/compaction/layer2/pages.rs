//! Writes Layer 2's numbered pages for what is sealed: one page for each sealed file.
//!
//! A page is written again only if it is gone or damaged, or if a later message has changed how
//! one of its own must be read.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, anyhow};
use handoff_base::store::versioned::Versioned;
use handoff_base::store::{problems, versioned};
use handoff_base::{store, text};
use handoff_session::Session;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use serde::{Deserialize, Serialize};

use super::{chronicle, join, page_title};

/// This notes what was last written, which spares reading each page to check it. It can be deleted.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct WrittenPages(Vec<Page>);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Page {
    bytes: u64,
    /// This is a hash of what the page says beyond its sealed file.
    remarks: u64,
}

impl Versioned for WrittenPages {
    const VERSION: u32 = 2;
}

pub(super) fn write(
    record: &Record,
    session: &Session<'_>,
    describer: Describer<'_>,
) -> Result<()> {
    let path = session.folder.join("pages.json");
    let before: WrittenPages = versioned::load(session.env, &path)?.unwrap_or_default();
    let mut after = WrittenPages::default();
    for number in 1..=record.sealed.count() {
        let file = session.state.layers.overflow(number);
        let remarks = record.sealed.exchanges_in(number).map(|numbers| remarks_on(record, numbers));
        let mut page = Page {
            bytes: store::size(&file),
            remarks: text::fingerprint(remarks.unwrap_or_default()),
        };
        if before.0.get(number - 1) != Some(&page) {
            let (content, is_damaged) = render(record, &session.folder, number, describer)?;
            if is_damaged {
                let source = record.sealed.path(&session.folder, number);
                let problem = anyhow!(
                    "{} is damaged, so {} may lack messages",
                    source.display(),
                    file.display()
                );
                problems::log(session.env, &problem);
            }
            // The page may then be the last copy of what was lost.
            if !(is_damaged && page.bytes > 0) {
                store::replace(&file, content.as_bytes())?;
                page.bytes = content.len() as u64;
            }
        }
        after.0.push(page);
    }
    if after == before { Ok(()) } else { versioned::save(&path, &after) }
}

/// Describes all that is shown with these exchanges and can still change.
fn remarks_on(record: &Record, numbers: &RangeInclusive<u32>) -> String {
    let mut rewound = Vec::from_iter(record.conversation.rewound());
    rewound.retain(|gone| gone.start <= *numbers.end() && gone.end > *numbers.start());
    // Stored pages have this with its last space, and would all be written again without it.
    format!("{numbers:?} {rewound:?} ")
}

/// Returns a page, and whether its sealed file is damaged.
fn render(
    record: &Record,
    folder: &Path,
    number: usize,
    describer: Describer<'_>,
) -> Result<(String, bool)> {
    if !record.sealed.readable().contains(&number) {
        let page = store::read_text_lossy(&record.sealed.path(folder, number))?.unwrap_or_default();
        let is_damaged = page.is_empty();
        return Ok((page, is_damaged));
    }
    let sealed = record.read_sealed(folder, number)?;
    let language = describer.language;
    let chapters = [
        chronicle::conversation(&sealed.exchanges, describer),
        chronicle::summaries(&sealed.summaries, language),
        chronicle::earlier_notes(&sealed.written, language),
    ];
    let mut page = page_title(number, language);
    if sealed.is_damaged {
        page += language.pick(
            "\nThis page has gaps: the record's file for it is damaged. Layer 3 may still have the user's messages and the calls.\n",
            "\n本页有缺失：对应的记录文件已损坏。用户消息和工具调用可能仍在第 3 层。\n",
        );
    }
    for chapter in chapters.iter().filter(|chapter| !chapter.blocks.is_empty()) {
        page += &format!("\n## {}\n\n{}\n", chapter.title, join(&chapter.blocks));
    }
    Ok((page, sealed.is_damaged))
}
