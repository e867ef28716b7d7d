//! Finds the words of a query that name a `Period`, such as "yesterday" or "in February".

use std::ops::Range;

use anyhow::{Context, Result};
use chrono::{Datelike, Duration, Month, Months, NaiveDate};
use handoff_base::text::time;
use handoff_base::{Timestamp, tr_error};

use crate::query::take;

const DAY: i64 = 86_400;
/// Each is listed with how many days ago it starts.
const RECENT: [(&str, i64); 3] = [
    ("today|今天", 0),
    ("this week|the last week|past week|recently|本周|这周|这个星期|最近", 7),
    ("this month|the last month|past month|本月|这个月", 30),
];
const DAYS: [(&str, i64); 2] = [("day before yesterday|前天", 2), ("yesterday|昨天", 1)];
const WEEKDAYS: [(&str, &str); 7] = [
    ("monday", "一"),
    ("tuesday", "二"),
    ("wednesday", "三"),
    ("thursday", "四"),
    ("friday", "五"),
    ("saturday", "六"),
    ("sunday", "日"),
];
/// "May" and "march" are verbs too, so a month's name needs one of these before it, or a year after.
const BEFORE_MONTH: [&str; 4] = ["in", "during", "since", "last"];
const CHINESE_MONTHS: [&str; 12] =
    ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub start: Timestamp,
    /// It is `Timestamp::MAX` for a period that is not over.
    pub end: Timestamp,
}

impl Period {
    pub fn since(start: Timestamp) -> Self {
        Self { start, end: Timestamp::MAX }
    }

    pub fn has(self, moment: Timestamp) -> bool {
        (self.start..self.end).contains(&moment)
    }

    /// Reads `--since`: `today`, `week`, `3d`, `12h`, `2w`, or a date.
    pub fn of_flag(when: &str, now: Timestamp) -> Result<Self> {
        let when = when.trim().to_lowercase();
        let is_named = |words: &str| {
            words.split('|').any(|word| word == when || word.strip_prefix("this ") == Some(&when))
        };
        let of_calendar = || Some(Self::take(&mut format!(" {when} "), now)?.start);
        let counted = || {
            let (count, unit) = when.split_at(when.find(|letter: char| !letter.is_ascii_digit())?);
            let units = [
                ("h", 3_600),
                ("d", DAY),
                ("天", DAY),
                ("w", 7 * DAY),
                ("周", 7 * DAY),
                ("mo", 30 * DAY),
            ];
            let (_, seconds) =
                units.into_iter().find(|(name, _)| unit.trim_start().starts_with(name))?;
            Some(now.saturating_sub(count.parse::<i64>().ok()?.saturating_mul(seconds)))
        };
        let named = RECENT.iter().chain(&DAYS).find(|(words, _)| is_named(words));
        let moment = named
            .map(|(_, days)| days_back(*days, now))
            .or_else(counted)
            .or_else(|| time::read(&when.to_uppercase()))
            .or_else(|| time::read(&format!("{when} 00:00")))
            .or_else(of_calendar);
        moment.map(Self::since).with_context(|| {
            tr_error!(
                "{when:?} is not a time; give today, week, month, 3d, 12h or 2026-03-02",
                "{when:?} 不是有效的时间；请填今天、昨天、本周、本月、3天、12h 或 2026-03-02"
            )
        })
    }

    /// Removes the words that name a period from `text`, which is in lower case.
    pub(crate) fn take(text: &mut String, now: Timestamp) -> Option<Self> {
        let is_open = ["since ", "以来"].iter().any(|word| text.contains(word));
        let period = match RECENT.iter().find(|(words, _)| take(text, words)) {
            Some((_, days)) => Self::since(days_back(*days, now)),
            None => {
                let today = time::date(now)?;
                let days = take_days(text, today).or_else(|| take_month(text, today))?;
                Self { start: start_of(days.start)?, end: start_of(days.end)? }
            }
        };
        Some(if is_open { Self::since(period.start) } else { period })
    }
}

/// Takes one day, or the calendar's last week or month.
fn take_days(text: &mut String, today: NaiveDate) -> Option<Range<NaiveDate>> {
    let ago = |days: i64| today - Duration::days(days);
    let into_week = i64::from(today.weekday().num_days_from_monday());
    let weekday = (0..).zip(WEEKDAYS).find(|(_, (english, chinese))| {
        take(text, &format!("on {english}|last {english}|since {english}|上周{chinese}"))
    });
    let written = text.split([' ', '?', '？']).find_map(|word| {
        Some((word.to_owned(), NaiveDate::parse_from_str(word, "%Y-%m-%d").ok()?))
    });
    let day = if let Some((number, _)) = weekday {
        ago((into_week - number - 1).rem_euclid(7) + 1)
    } else if let Some((_, days)) = DAYS.iter().find(|(words, _)| take(text, words)) {
        ago(*days)
    } else if take(text, "last week|上周|上个星期") {
        return Some(ago(into_week + 7)..ago(into_week));
    } else if take(text, "last month|上个月") {
        let first = today.with_day(1)?;
        return Some(first - Months::new(1)..first);
    } else {
        written.filter(|(word, _)| take(text, word))?.1
    };
    Some(day..day.succ_opt()?)
}

/// A month without a year is the latest one that has begun.
fn take_month(text: &mut String, today: NaiveDate) -> Option<Range<NaiveDate>> {
    let (words, month, year) = english_month(text).or_else(|| chinese_month(text))?;
    let year = year.unwrap_or(today.year() - i32::from(month > today.month()));
    let first = NaiveDate::from_ymd_opt(year, month, 1)?;
    *text = text.replacen(&words, " ", 1);
    Some(first..first + Months::new(1))
}

/// Returns the words that name the month, with its number and its year. A day stands for its month.
fn english_month(text: &str) -> Option<(String, u32, Option<i32>)> {
    fn bare(word: &str) -> &str {
        word.trim_end_matches([',', '?', '.', '!', '？'])
    }
    let is_day =
        |word: &str| bare(word).trim_end_matches(char::is_alphabetic).parse::<u8>().is_ok();
    let words = Vec::from_iter(text.split(' '));
    words.iter().enumerate().skip(1).find_map(|(index, word)| {
        let month = bare(word).parse::<Month>().ok()?.number_from_month();
        let has_day_before = is_day(words[index - 1]);
        let mut end = index + 1 + usize::from(words.get(index + 1).is_some_and(|it| is_day(it)));
        let year = words.get(end).and_then(|word| year_of(bare(word)));
        end += usize::from(year.is_some());
        let has_lead = BEFORE_MONTH.contains(&words[index - 1]);
        let start = index - usize::from(has_lead || has_day_before);
        (has_lead || year.is_some()).then(|| (words[start..end].join(" "), month, year))
    })
}

fn chinese_month(text: &str) -> Option<(String, u32, Option<i32>)> {
    let (before, after) = text.split_once('月')?;
    let rest = before.trim_end().trim_end_matches(|it: char| {
        it.is_ascii_digit() || CHINESE_MONTHS.iter().any(|name| name.starts_with(it))
    });
    let number = before[rest.len()..].trim();
    let named = CHINESE_MONTHS.iter().position(|name| *name == number);
    let month = named.map(|index| index as u32 + 1).or(number.parse().ok())?;
    let dated = rest.trim_end().strip_suffix('年').map(str::trim_end).and_then(|dated| {
        let start = dated.len().checked_sub(4)?;
        Some((start, year_of(dated.get(start..)?)?))
    });
    let start = dated.map_or(rest.len(), |(start, _)| start);
    let end = text.len() - after.trim_start_matches('份').len();
    Some((text[start..end].to_owned(), month, dated.map(|(_, year)| year)))
}

/// Any other number of four digits is more likely a port or a size.
fn year_of(word: &str) -> Option<i32> {
    word.parse().ok().filter(|year| (2000..2100).contains(year))
}

/// Returns the start of the day that lies `days` back, so that "this week" never cuts a day in two.
fn days_back(days: i64, now: Timestamp) -> Timestamp {
    time::date(now - days * DAY).and_then(start_of).unwrap_or(now - days * DAY)
}

fn start_of(day: NaiveDate) -> Option<Timestamp> {
    time::read(&format!("{day} 00:00"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_taken_out_of_the_words() {
        let now = time::read("2027-03-10 12:00").unwrap();
        for (text, rest, days) in [
            ("fixed yesterday?", "fixed ?", Some(("2027-03-09", Some("2027-03-10")))),
            ("since yesterday", "since", Some(("2027-03-09", None))),
            ("the leak in february?", "the leak", Some(("2027-02-01", Some("2027-03-01")))),
            ("during dec", "", Some(("2026-12-01", Some("2027-01-01")))),
            ("since january", "", Some(("2027-01-01", None))),
            ("on 7th july, 2023", "on", Some(("2023-07-01", Some("2023-08-01")))),
            ("on may 3, 2024 or so", "on or so", Some(("2024-05-01", Some("2024-06-01")))),
            ("二月份的泄漏", "的泄漏", Some(("2027-02-01", Some("2027-03-01")))),
            ("在 2025 年 11 月定的", "在 定的", Some(("2025-11-01", Some("2025-12-01")))),
            ("last week", "", Some(("2027-03-01", Some("2027-03-08")))),
            ("in the last week", "in", Some(("2027-03-03", None))),
            ("上个月做了什么", "做了什么", Some(("2027-02-01", Some("2027-03-01")))),
            ("on sunday", "", Some(("2027-03-07", Some("2027-03-08")))),
            ("last wednesday", "", Some(("2027-03-03", Some("2027-03-04")))),
            ("前天", "", Some(("2027-03-08", Some("2027-03-09")))),
            ("printer 2026-02-11", "printer", Some(("2026-02-11", Some("2026-02-12")))),
            ("it may leak", "it may leak", None),
            ("每月对账", "每月对账", None),
            ("13月", "13月", None),
        ] {
            let mut words = format!(" {text} ");
            let found = Period::take(&mut words, now).map(|Period { start, end }| {
                (time::day(start), (end < Timestamp::MAX).then(|| time::day(end)))
            });
            let found = found.as_ref().map(|(start, end)| (start.as_str(), end.as_deref()));
            assert_eq!((&*handoff_base::text::one_line(&words), found), (rest, days), "{text}");
        }
    }
}
