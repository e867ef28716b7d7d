//! Words errors in the user's language, in code that is not given one.
//!
//! Nearly every function can fail, so passing a `Language` to each would touch them all. The
//! `handoff` command calls `set_error_language` instead. The hooks never do, and stay in English.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Language;

static IS_CHINESE: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_LOGGING: Cell<bool> = const { Cell::new(false) };
}

pub fn set_error_language(language: Language) {
    IS_CHINESE.store(language == Language::Chinese, Ordering::Relaxed);
}

pub fn error_language() -> Language {
    let is_chinese = IS_CHINESE.load(Ordering::Relaxed) && !IS_LOGGING.get();
    if is_chinese { Language::Chinese } else { Language::English }
}

/// Words an error for the log, which commands share with the hooks.
pub(crate) fn in_english(error: &anyhow::Error) -> String {
    IS_LOGGING.set(true);
    let text = format!("{error:#}");
    IS_LOGGING.set(false);
    text
}

/// This keeps both wordings until it is shown, since one error may be both printed and logged.
#[derive(Debug)]
pub struct ErrorText {
    english: String,
    chinese: String,
}

impl ErrorText {
    #[cold]
    pub fn new(english: fmt::Arguments<'_>, chinese: fmt::Arguments<'_>) -> Self {
        Self { english: fmt::format(english), chinese: fmt::format(chinese) }
    }
}

impl fmt::Display for ErrorText {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(error_language().pick(&self.english, &self.chinese))
    }
}

impl std::error::Error for ErrorText {}

impl From<ErrorText> for String {
    fn from(text: ErrorText) -> Self {
        text.to_string()
    }
}

/// This is `tr!` for an error: `tr_error!("cannot read {}", "无法读取 {}", path.display())`.
#[macro_export]
macro_rules! tr_error {
    ($english:literal, $chinese:literal $(, $argument:expr)* $(,)?) => {
        $crate::text::ErrorText::new(
            format_args!($english $(, $argument)*),
            format_args!($chinese $(, $argument)*),
        )
    };
}
