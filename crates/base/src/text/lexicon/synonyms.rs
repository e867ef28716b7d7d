//! Finds technical terms in a text. Each is a `Concept` with names in both languages, and is one
//! row of `synonyms.txt`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::dictionary::Dictionary;
use super::{inflection, is_cjk};

static TABLE: LazyLock<Table> = LazyLock::new(Table::parse);

/// These tags have their Chinese name here, because a name in `synonyms.txt` would also change which
/// tags are stored and what a search finds.
const SHOWN_ONLY: [(&str, &str); 9] = [
    ("bundler", "打包工具"),
    ("cloud", "云服务"),
    ("frontend-framework", "前端框架"),
    ("infrastructure", "基础设施"),
    ("language", "编程语言"),
    ("monorepo", "单体仓库"),
    ("pull-request", "合并请求"),
    ("test-framework", "测试框架"),
    ("web-framework", "Web 框架"),
];

struct Table {
    rows: Vec<Concept>,
    names: Dictionary<Name>,
}

#[derive(Clone, Copy)]
struct Name {
    row: u16,
    /// A loose name has other meanings too, so it counts only when two sentences are compared.
    is_loose: bool,
}

/// This chooses which names count as known words.
#[derive(Clone, Copy, PartialEq)]
pub enum Names {
    Exact,
    AlsoLoose,
}

/// A concept is one thing under all its names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Concept {
    names: &'static str,
    loose_names: &'static str,
    broader: &'static str,
}

impl Table {
    fn parse() -> Self {
        let lines = include_str!("synonyms.txt").lines();
        let rows: Vec<Concept> =
            lines.filter(|line| !line.starts_with('#')).map(Concept::parse).collect();
        let mut names = Vec::new();
        for (row, concept) in (0..).zip(&rows) {
            names.extend(list(concept.names).map(|name| (name, Name { row, is_loose: false })));
            names
                .extend(list(concept.loose_names).map(|name| (name, Name { row, is_loose: true })));
        }
        Self { names: Dictionary::new(names), rows }
    }

    fn concept(&self, row: u16) -> Concept {
        self.rows[usize::from(row)]
    }
}

impl Concept {
    fn parse(row: &'static str) -> Self {
        let (all_names, broader) = row.split_once('>').unwrap_or((row, ""));
        let (names, loose_names) = all_names.split_once('~').unwrap_or((all_names, ""));
        Self { names, loose_names, broader }
    }

    pub fn names(self) -> impl Iterator<Item = String> {
        list(self.names).map(str::to_owned)
    }

    pub fn tag(self) -> String {
        self.first_name().replace(' ', "-")
    }

    /// Returns the tags of the broader concepts, the nearest first.
    pub fn broader(self) -> impl Iterator<Item = String> {
        list(self.broader).map(str::to_owned)
    }

    pub(super) fn first_name(self) -> &'static str {
        list(self.names).chain(list(self.loose_names)).next().unwrap_or_default()
    }

    pub(super) fn nearest_broader(self) -> Option<&'static str> {
        list(self.broader).next()
    }

    pub(super) fn has_chinese_name(self) -> bool {
        !self.names.is_ascii()
    }
}

fn list(items: &'static str) -> impl Iterator<Item = &'static str> {
    items.split(',').map(str::trim_ascii).filter(|item| !item.is_empty())
}

/// Returns the concepts that have `name`, in any of its forms.
pub fn concepts_named(name: &str) -> impl Iterator<Item = Concept> {
    let rows: BTreeSet<u16> =
        named(name).filter(|name| !name.is_loose).map(|name| name.row).collect();
    rows.into_iter().map(|row| TABLE.concept(row))
}

/// Returns the Chinese name of a tag of `text`. A name that `text` uses comes first, because the
/// names of one tag can differ in meaning, as 镜像 and 图片 do.
pub fn chinese_name(tag: &str, text: &str) -> Option<&'static str> {
    if let Some((_, name)) = SHOWN_ONLY.iter().find(|(known, _)| *known == tag) {
        return Some(name);
    }
    let spaced = tag.replace('-', " ");
    let concept = concepts_named(tag).chain(concepts_named(&spaced)).find(|it| it.tag() == tag)?;
    let names = || list(concept.names).filter(|name| !name.is_ascii());
    names().find(|name| text.contains(name)).or_else(|| names().next())
}

/// Returns the name that stands for `name` and all its synonyms, loose ones included.
pub(crate) fn first_name(name: &str) -> Option<&'static str> {
    named(name).next().map(|name| TABLE.concept(name.row).first_name())
}

/// Returns the concepts that a text in lower case names, in the order of the table.
pub fn concepts_in(text: &str) -> Vec<Concept> {
    let mut rows = BTreeSet::new();
    for (start, character) in text.char_indices() {
        let is_first_letter =
            character.is_ascii_alphabetic() && inflection::starts_word(text.as_bytes(), start);
        if !is_first_letter && !is_cjk(character) {
            continue;
        }
        for entry in TABLE.names.candidates(&text[start..]) {
            // "console.log in" does not say "log in".
            let is_torn = entry.word.contains(' ') && text[..start].ends_with('.');
            if !entry.meaning.is_loose
                && !is_torn
                && inflection::stands_at(entry.word, text.as_bytes(), start)
            {
                rows.insert(entry.meaning.row);
            }
        }
    }
    rows.into_iter().map(|row| TABLE.concept(row)).collect()
}

/// Returns the longest name that a run of Chinese starts with.
pub(super) fn longest_at(run: &str, wanted: Names) -> Option<&str> {
    let entries = TABLE.names.candidates(run);
    let names = entries
        .filter(|entry| wanted == Names::AlsoLoose || !entry.meaning.is_loose)
        .map(|entry| entry.word);
    names.filter(|name| run.starts_with(name)).max_by_key(|name| name.len())
}

fn named(name: &str) -> impl Iterator<Item = Name> {
    let entries = TABLE.names.candidates(name);
    entries.filter(move |entry| inflection::is_same(entry.word, name)).map(|entry| entry.meaning)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags_in(text: &str) -> Vec<String> {
        concepts_in(text).into_iter().map(Concept::tag).collect()
    }

    #[test]
    fn every_name_leads_to_its_concept() {
        for &concept in &TABLE.rows {
            for name in concept.names() {
                assert!(concepts_named(&name).any(|found| found == concept), "{name}");
                assert!(concepts_in(&format!("用{name}。")).contains(&concept), "{name}");
            }
        }
    }

    #[test]
    fn a_broader_tag_has_a_chinese_name_unless_it_is_a_proper_name() {
        let broader = TABLE.rows.iter().flat_map(|concept| concept.broader());
        let unnamed = BTreeSet::from_iter(broader.filter(|tag| chinese_name(tag, "").is_none()));
        assert_eq!(Vec::from_iter(unnamed), ["aws", "git", "orm", "python", "react", "rust"]);
    }

    #[test]
    fn a_name_is_found_in_any_form() {
        assert_eq!(tags_in("migrating the db, 限流"), ["database", "migration", "rate-limit"]);
        assert_eq!(tags_in("an important local product contains custom access"), [""; 0]);
    }

    #[test]
    fn a_loose_name_is_a_synonym_and_no_tag() {
        assert_eq!(first_name("libraries"), Some("dependency"));
        assert_eq!(first_name("主干"), Some("main"));
        assert_eq!(tags_in("the main libraries"), [""; 0]);
        assert_eq!(concepts_named("library").count(), 0);
    }
}
