//! Dates and times as people spell them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

/// Spellings that can be read in one way only. A two-digit year goes first, since `%Y` would take it for the year 20.
const PLAIN: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %y",
    "%d %B %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%d. %B %Y",
    "%B %d, %Y",
    "%B. %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%A, %d %B %Y",
    "%A %d %B %Y",
    "%Y年%m月%d日",
];
const DAY_FIRST: &[&str] = &["%d/%m/%y", "%d/%m/%Y", "%d-%m-%y", "%d-%m-%Y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%y", "%m/%d/%Y", "%m-%d-%y", "%m-%d-%Y"];
/// Nobody who writes dates with points puts the month first.
const POINTED: &[&str] = &["%d.%m.%y", "%d.%m.%Y"];
const TIMES: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// Microseconds since 1970, and whether the cell had a time of day. A time with an offset is converted to UTC.
pub(super) fn parse(cell: &str, day_first: bool) -> Option<(i64, bool)> {
    if !(6..=40).contains(&cell.len()) {
        return None;
    }
    let micros = |time: NaiveDateTime| time.and_utc().timestamp_micros();
    let plausible = |date: &NaiveDate| (1000..=9999).contains(&date.year());
    if let Some(date) = cell.parse().ok().filter(plausible) {
        return Some((micros(date.into()), false));
    }
    if let Ok(time) = DateTime::parse_from_rfc3339(cell) {
        return Some((time.timestamp_micros(), true));
    }
    let ordered = if day_first { DAY_FIRST } else { MONTH_FIRST };
    // "1.2.10" is a version number.
    let pointed = if cell.len() >= 8 { POINTED } else { &[] };
    [PLAIN, ordered, pointed].into_iter().flatten().find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, format).ok().filter(|(date, _)| plausible(date))?;
        // Two digits mean 1950 to 2049, as in Windows.
        let date = if format.contains("%y") && date.year() >= 2050 { date.with_year(date.year() - 100)? } else { date };
        if rest.is_empty() {
            return Some((micros(date.into()), false));
        }
        let rest = rest.strip_prefix([' ', 'T', ','])?.trim_end_matches(" UTC").trim();
        let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok())?;
        Some((micros(date.and_time(time)), true))
    })
}

pub(super) fn may_be_year_first(cell: &str) -> bool {
    cell.len() == 8 && NaiveDate::parse_from_str(cell, "%y-%m-%d").is_ok()
}

pub(in crate::data) fn is_date(cell: &str) -> bool {
    parse(cell, true).or_else(|| parse(cell, false)).is_some()
}
