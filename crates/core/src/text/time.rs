//! Times as people read them.

use chrono::{DateTime, Local};

use super::Language;
use crate::{Timestamp, tr};

/// Local time with its offset, to the minute.
pub fn absolute(moment: Timestamp) -> String {
    let moment = DateTime::from_timestamp(moment, 0).unwrap_or_default();
    moment.with_timezone(&Local).format("%Y-%m-%d %H:%M %:z").to_string()
}

/// How long ago `moment` was, rounded down.
pub fn relative(moment: Timestamp, now: Timestamp, language: Language) -> String {
    let minutes = now.saturating_sub(moment) / 60;
    let (count, english, chinese) = match (minutes, minutes / 1440) {
        (..1, _) => return tr!(language, "just now", "刚刚"),
        (..60, _) => (minutes, "minute", "分钟"),
        (_, 0) => (minutes / 60, "hour", "小时"),
        (_, days @ ..7) => (days, "day", "天"),
        (_, days @ ..30) => (days / 7, "week", "周"),
        (_, days) => (days / 30, "month", "个月"),
    };
    let plural = if count == 1 { "" } else { "s" };
    tr!(language, "{count} {english}{plural} ago", "{count} {chinese}前")
}
