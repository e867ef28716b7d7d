//! The words of a query, each with the other names that it goes by.

use memchr::memmem::Finder;

use crate::text::vocabulary::Concept;
use crate::text::{is_cjk, phrase, vocabulary};

const MOST_TERMS: usize = 24;
const ENGLISH_FILLER: &str = "a about again all an and any anything are as at be been by can could did do does find for from get go had has have how i \
    if in into is it its know list me my of on or our please recall remember said say search should show so tell that the their them there \
    this to up us use used using was we were what whats when where which who why will with would you your";
const CHINESE_FILLER: &str = "为什么 是什么 怎么样 怎么办 有没有 是多少 什么 怎么 怎样 如何 哪些 哪个 哪里 哪儿 多少 多久 我们 咱们 之前 以前 当时 上次 关于 相关 有关 \
    搜索 查找 显示 列出 回忆 所有 全部 一下 这个 那个 那些 应该 可以 需要 还是 的 了 是 吗 呢 吧 啊 我 你 在 有 和 用 要 把 对 都 就 还 里 啥 谁 给";

pub struct Term {
    /// As typed, in lower case.
    pub word: String,
    /// The tags that mean the same.
    pub tags: Vec<String>,
    /// Its own root first.
    roots: Vec<Finder<'static>>,
    /// Two neighbouring Chinese characters, which may or may not be a word.
    pub is_guess: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Match {
    None,
    /// Inside a longer word, as `pool` is in `threadpool`.
    Partial,
    Synonym,
    Own,
}

impl Term {
    fn new(word: &str, is_guess: bool) -> Self {
        let is_it = |concept: &Concept| {
            concept.names().any(|name| vocabulary::stem(&name) == vocabulary::stem(word))
        };
        let concepts: Vec<Concept> = vocabulary::concepts().filter(is_it).collect();
        let others = concepts
            .iter()
            .flat_map(|concept| concept.names())
            .map(|name| vocabulary::stem(&name).to_owned());
        // Layer 3 is searched as it lies, where a backslash is written twice.
        let escaped = word.contains('\\').then(|| word.replace('\\', "\\\\"));
        let own = vocabulary::stem(word);
        let roots =
            std::iter::once(own.to_owned()).chain(escaped).chain(others.filter(|root| root != own));
        let tags = concepts.iter().map(|concept| concept.tag()).chain([word.to_owned()]).collect();
        Self {
            word: word.to_owned(),
            tags,
            roots: roots.map(|root| Finder::new(&root).into_owned()).collect(),
            is_guess,
        }
    }

    /// How it stands in lower-case `text`, and where.
    pub fn find(&self, text: &str) -> (Match, usize) {
        let mut partial = (Match::None, 0);
        for (place, finder) in self.roots.iter().enumerate() {
            for start in finder.find_iter(text.as_bytes()) {
                let root = &text[start..start + finder.needle().len()];
                if vocabulary::is_word_at(text.as_bytes(), start, root) {
                    return (if place == 0 { Match::Own } else { Match::Synonym }, start);
                } else if place == 0 && self.word.len() > 3 && text[start..].starts_with(&self.word)
                {
                    partial = (Match::Partial, start);
                }
            }
        }
        partial
    }
}

/// Identifiers and paths stay whole. A query of nothing but filler is taken at its word.
pub fn terms_of(text: &str, keeps_filler: bool) -> Vec<Term> {
    let folded = text.to_lowercase();
    let is_edge = |letter: char| !letter.is_alphanumeric() && !"_+#".contains(letter);
    let pieces = folded.split(|letter: char| {
        is_cjk(letter)
            || letter.is_whitespace()
            || (!letter.is_ascii() && !letter.is_alphanumeric())
            || ",;\"()".contains(letter)
    });
    let words: Vec<&str> = pieces
        .map(|piece| piece.trim_matches(is_edge).trim_start_matches('#').trim_end_matches("'s"))
        .filter(|word| !word.is_empty())
        .collect();
    let mut found: Vec<(String, bool)> = Vec::new();
    let mut rest = &words[..];
    while let [word, after @ ..] = rest {
        let is_name = |pair: &String| {
            vocabulary::concepts()
                .flat_map(Concept::names)
                .any(|name| vocabulary::stem(&name) == vocabulary::stem(pair))
        };
        let pair = after.first().map(|next| format!("{word} {next}")).filter(is_name);
        rest = &after[usize::from(pair.is_some())..];
        let is_filler = !keeps_filler
            && ENGLISH_FILLER.split(' ').any(|filler| filler == phrase::normalize(word));
        found.extend(pair.or((!is_filler).then(|| (*word).to_owned())).map(|word| (word, false)));
    }
    folded
        .split(|letter| !is_cjk(letter))
        .filter(|run| !run.is_empty())
        .for_each(|run| split_chinese(run, keeps_filler, &mut found));
    let is_first = |(place, (word, _)): &(usize, &(String, bool))| {
        found[..*place].iter().all(|(earlier, _)| earlier != word)
    };
    found
        .iter()
        .enumerate()
        .filter(is_first)
        .take(MOST_TERMS)
        .map(|(_, (word, is_guess))| Term::new(word, *is_guess))
        .collect()
}

/// Takes out the known words and the filler, and pairs up the characters of what lies between.
fn split_chinese(run: &str, keeps_filler: bool, found: &mut Vec<(String, bool)>) {
    let names: Vec<String> = vocabulary::concepts()
        .flat_map(Concept::names)
        .filter(|name| run.contains(name.as_str()))
        .collect();
    let (mut rest, mut unknown) = (run, Vec::new());
    let flush = |unknown: &mut Vec<char>, found: &mut Vec<(String, bool)>| {
        let is_whole =
            unknown.len() == 2 || unknown.len() == run.chars().count() && unknown.len() == 1;
        found.extend(
            unknown
                .windows(2.min(unknown.len()).max(1))
                .map(|pair| (String::from_iter(pair), !is_whole)),
        );
        unknown.clear();
    };
    while let Some(character) = rest.chars().next() {
        let name = names
            .iter()
            .map(String::as_str)
            .filter(|name| rest.starts_with(name))
            .max_by_key(|name| name.len());
        // Two characters on their own are a word, even if one of them is filler elsewhere: 用例, 对账.
        let is_filler = |filler: &&str| {
            !keeps_filler
                && rest.starts_with(filler)
                && (run.chars().count() != 2 || *filler == run)
        };
        match name.or(CHINESE_FILLER.split(' ').find(is_filler)) {
            Some(known) => {
                flush(&mut unknown, found);
                found.extend(name.map(|name| (name.to_owned(), false)));
                rest = &rest[known.len()..];
            }
            None => {
                unknown.push(character);
                rest = &rest[character.len_utf8()..];
            }
        }
    }
    flush(&mut unknown, found);
}
