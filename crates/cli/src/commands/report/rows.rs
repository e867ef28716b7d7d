//! Renders a list that shows its first rows and opens to the rest, and a row that opens to its
//! whole text. Nothing scrolls inside the page, where a phone would give no sign of it.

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
    /// This labels the control that opens the folded rows.
    more: String,
    /// This is empty unless there are more rows than the page holds.
    notice: String,
}

#[derive(Template)]
#[template(path = "row.html")]
pub struct Row {
    language: Language,
    /// This has the tag's CSS class and its words.
    tag: Option<(&'static str, &'static str)>,
    is_code: bool,
    /// This stands for a long text until it is opened.
    preview: Option<MarkedText>,
    whole: MarkedText,
    output: String,
    note: String,
}

#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for piece in pieces %}{% if piece.is_marked %}<mark>{{ piece.text }}</mark>\
              {% else %}{{ piece.text }}{% endif %}{% endfor %}"
)]
struct MarkedText {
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
        let more = folded.len();
        let notice = match all.saturating_sub(listed) {
            0 => String::new(),
            unlisted => tr!(
                language,
                "Only the latest {listed} of {all} are listed; {unlisted} more are not on this page.",
                "共 {all} 项，只列出最近的 {listed} 项；另有 {unlisted} 项不在本页。"
            ),
        };
        let more = tr!(language, "Show {more} more", "再显示 {more} 项");
        Self { shown: rows, folded, more, notice }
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
            preview: is_long.then(|| MarkedText::new(start, marked, ellipsis.to_owned())),
            whole: MarkedText::new(shown, marked, cut_notice(&whole[shown.len()..], language)),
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

impl MarkedText {
    /// `marked` may reach past the end of `words`.
    fn new(words: &str, marked: &[Range<usize>], ending: String) -> Self {
        let piece = |bytes: Range<usize>, is_marked| Piece {
            text: text::strip_ansi(words.get(bytes).unwrap_or_default()).into_owned(),
            is_marked,
        };
        let mut pieces = Vec::new();
        let mut end = 0;
        for stretch in marked.iter().take_while(|stretch| stretch.start < words.len()) {
            pieces.push(piece(end..stretch.start, false));
            end = stretch.end.min(words.len());
            pieces.push(piece(stretch.start..end, true));
        }
        pieces.extend([piece(end..words.len(), false), Piece { text: ending, is_marked: false }]);
        Self { pieces }
    }
}

/// Returns what stands for the `rest` of a text that is cut, or nothing if there is no rest.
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
