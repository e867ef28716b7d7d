//! A list that shows its first rows and opens to the rest, and a row that opens to its whole text.
//! Nothing scrolls inside the page, where a phone would give no sign of it.

use std::ops::Range;

use askama::Template;
use handoff_base::text::Language;
use handoff_base::{text, tr};

pub const MAX_TEXT_UNITS: usize = 20_000;
const SHOWN_ROWS: usize = 5;
const PREVIEW_UNITS: usize = 200;
const PREVIEW_LINES: usize = 5;

#[derive(Template)]
#[template(path = "rows.html")]
pub struct Rows {
    shown: Vec<Row>,
    folded: Vec<Row>,
    /// What opens the folded ones.
    more: String,
    /// Empty unless there are more than the page holds.
    notice: String,
}

#[derive(Template)]
#[template(path = "row.html")]
pub struct Row {
    language: Language,
    /// Its class and its words.
    tag: Option<(&'static str, &'static str)>,
    is_code: bool,
    /// What stands for a long text until it is opened.
    preview: Option<Passage>,
    whole: Passage,
    output: String,
    note: String,
}

#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for piece in pieces %}{% if piece.is_marked %}<mark>{{ piece.text }}</mark>\
              {% else %}{{ piece.text }}{% endif %}{% endfor %}"
)]
struct Passage {
    pieces: Vec<Piece>,
}

struct Piece {
    text: String,
    is_marked: bool,
}

impl Rows {
    /// `rows` are the latest of `all`, the latest first.
    pub fn new(mut rows: Vec<Row>, all: usize, language: Language) -> Self {
        let listed = rows.len();
        // A fold for one row would take as much room as the row.
        let folded = rows.split_off(if listed > SHOWN_ROWS + 1 { SHOWN_ROWS } else { listed });
        let (more, unlisted) = (folded.len(), all.saturating_sub(listed));
        let notice = (unlisted > 0).then(|| {
            tr!(
                language,
                "Only the latest {listed} of {all} are listed; {unlisted} more are not on this page.",
                "共 {all} 项，只列出最近的 {listed} 项；另有 {unlisted} 项不在本页。"
            )
        });
        Self {
            shown: rows,
            folded,
            more: tr!(language, "Show {more} more", "再显示 {more} 项"),
            notice: notice.unwrap_or_default(),
        }
    }
}

impl Row {
    /// `marked` are stretches of `whole` to highlight, in order. At most `units` of it are given.
    pub fn new(whole: &str, marked: &[Range<usize>], units: usize, language: Language) -> Self {
        let shown = text::head(whole, units);
        let start = text::head(shown, PREVIEW_UNITS);
        let is_long = start.len() < shown.len() || shown.lines().count() > PREVIEW_LINES;
        let ellipsis = if start.len() < shown.len() { "…" } else { "" };
        Self {
            language,
            tag: None,
            is_code: false,
            preview: is_long.then(|| Passage::new(start, marked, ellipsis.to_owned())),
            whole: Passage::new(shown, marked, cut_notice(&whole[shown.len()..], language)),
            output: String::new(),
            note: String::new(),
        }
    }

    pub fn of_code(code: &str, language: Language) -> Self {
        Self { is_code: true, ..Self::new(code, &[], MAX_TEXT_UNITS, language) }
    }

    pub fn with_tag(self, class: &'static str, words: &'static str) -> Self {
        Self { tag: Some((class, words)), ..self }
    }

    pub fn with_output(self, output: &str) -> Self {
        Self { output: output.to_owned(), ..self }
    }

    pub fn with_note(self, note: String) -> Self {
        Self { note, ..self }
    }
}

impl Passage {
    /// `marked` may reach past the end of `words`.
    fn new(words: &str, marked: &[Range<usize>], ending: String) -> Self {
        let piece = |bytes: Range<usize>, is_marked| Piece {
            text: text::strip_ansi(words.get(bytes).unwrap_or_default()).into_owned(),
            is_marked,
        };
        let (mut pieces, mut end) = (Vec::new(), 0);
        for stretch in marked.iter().take_while(|stretch| stretch.start < words.len()) {
            pieces.push(piece(end..stretch.start, false));
            end = stretch.end.min(words.len());
            pieces.push(piece(stretch.start..end, true));
        }
        pieces.extend([piece(end..words.len(), false), Piece { text: ending, is_marked: false }]);
        Self { pieces }
    }
}

/// What stands for the `rest` of a text that is cut. Empty if there is none.
pub fn cut_notice(rest: &str, language: Language) -> String {
    match text::units(rest) {
        0 => String::new(),
        units => tr!(
            language,
            "… [{units} more characters are not on this page]",
            "……［另有 {units} 个字符不在本页］"
        ),
    }
}
