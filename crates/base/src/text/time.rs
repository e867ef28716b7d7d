//! Formats times for people to read, and parses the times that they write.

use chrono::{DateTime, FixedOffset, Local, NaiveDate, SecondsFormat, Timelike, Utc};

use super::Language;
use crate::{Timestamp, tr};

/// Returns the local time with its offset, to the minute.
pub fn absolute(moment: Timestamp) -> String {
    // Layer 2 has a time for each message, and parsing a format string would be its slowest step.
    let time = utc(moment).with_timezone(&Local);
    format!("{} {:02}:{:02} {}", time.date_naive(), time.hour(), time.minute(), time.offset())
}

pub fn to_the_second(moment: Timestamp) -> String {
    local(moment, "%Y-%m-%d %H:%M:%S %:z")
}

pub fn day(moment: Timestamp) -> String {
    local(moment, "%Y-%m-%d")
}

pub fn date(moment: Timestamp) -> Option<NaiveDate> {
    Some(DateTime::from_timestamp(moment, 0)?.with_timezone(&Local).date_naive())
}

pub fn iso(moment: Timestamp) -> String {
    utc(moment).to_rfc3339_opts(SecondsFormat::Secs, true)
}

pub fn in_file_name(moment: Timestamp) -> String {
    local(moment, "%Y-%m-%d-%H%M%S")
}

/// Formats a moment that is soon to come as its time of day, with the date unless that is today.
pub fn ahead(moment: Timestamp, now: Timestamp) -> String {
    local(moment, if date(moment) == date(now) { "%H:%M" } else { "%m-%d %H:%M" })
}

fn local(moment: Timestamp, format: &str) -> String {
    utc(moment).with_timezone(&Local).format(format).to_string()
}

fn utc(moment: Timestamp) -> DateTime<Utc> {
    DateTime::from_timestamp(moment, 0).unwrap_or_default()
}

/// Parses a time of day after a date that has its year first, however the two are punctuated.
/// Without an offset it is local.
///
/// A date alone, or one that could be read two ways, gives `None`.
pub fn read(text: &str) -> Option<Timestamp> {
    let (text, offset) = split_offset(text.trim());
    let mut numbers = text
        .split(|character: char| !character.is_ascii_digit())
        .filter(|digits| !digits.is_empty());
    let year = numbers.next().filter(|year| year.len() == 4)?;
    let month = numbers.next()?;
    let day = numbers.next()?;
    let first = numbers.next()?;
    let (hour, minute, second) = match first.len() {
        4 | 6 => (&first[..2], &first[2..4], &first[4..]),
        _ => (first, numbers.next()?, numbers.next().unwrap_or_default()),
    };
    let is_afternoon = ["PM", "pm", "下午"]
        .iter()
        .any(|mark| text.ends_with(mark) || text.contains(&format!("{mark}{hour}")));
    let hour: u32 = hour.parse().ok()?;
    let hour = if is_afternoon { hour % 12 + 12 } else { hour };
    let date = NaiveDate::from_ymd_opt(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?)?;
    let moment = date.and_hms_opt(hour, minute.parse().ok()?, second.parse().unwrap_or(0))?;
    Some(match offset {
        Some(offset) => moment.and_local_timezone(offset).earliest()?.timestamp(),
        None => moment.and_local_timezone(Local).earliest()?.timestamp(),
    })
}

/// Splits off an offset such as `+08:00`. `Z` and `UTC` stand for an offset of zero.
fn split_offset(text: &str) -> (&str, Option<FixedOffset>) {
    if let Some(sign) = text.rfind(['+', '-'])
        && text[..sign].contains(':')
        && let Ok(offset) = text[sign..].parse()
    {
        return (&text[..sign], Some(offset));
    }
    let is_utc = text.ends_with('Z') || text.ends_with("UTC");
    (text, if is_utc { FixedOffset::east_opt(0) } else { None })
}

/// Says how long ago `moment` was, rounded down.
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

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn spellings_of_one_moment_agree() {
        assert_eq!(
            [read("2026-03-02T13:05:00.250Z"), read("2026-03-02 21:05:00 +08:00")],
            [Some(1_772_456_700); 2]
        );
        let local = read("2026-03-02 13:05").unwrap();
        for spelling in [
            "2026/3/2 1:05:00 PM",
            "2026年3月2日 13:05",
            "2026-03-02-130500-fix-2.md",
            "2026-03-02-1305-3ed4.md",
        ] {
            assert_eq!(read(spelling), Some(local), "{spelling}");
        }
        assert_eq!([read("2026-03-02"), read("03/02/2026 13:05")], [None; 2]);
    }
}
