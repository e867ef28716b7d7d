//! Messages are written in a `Language`, and `tr!` picks the wording for it.

use serde::{Deserialize, Serialize};

use crate::Environment;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh")]
    Chinese,
}

impl Language {
    pub(crate) fn of_locale(env: &Environment) -> Self {
        let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| env.var(name));
        if locale.is_some_and(|locale| locale.starts_with("zh")) {
            Self::Chinese
        } else {
            Self::English
        }
    }

    pub fn pick<'a>(self, english: &'a str, chinese: &'a str) -> &'a str {
        match self {
            Self::English => english,
            Self::Chinese => chinese,
        }
    }
}

/// This is `format!` in the given language: `tr!(language, "{n} files", "{n} 个文件")`.
#[macro_export]
macro_rules! tr {
    ($language:expr, $english:literal, $chinese:literal) => {
        match $language {
            $crate::text::Language::English => format!($english),
            $crate::text::Language::Chinese => format!($chinese),
        }
    };
}
