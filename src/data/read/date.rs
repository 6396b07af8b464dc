//! Dates and times as people spell them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};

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

pub(super) fn is_iso(cell: &str) -> bool {
    matches!(cell.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..])
}

/// The date that `cell` starts with, and the rest. Most are spelled so, and chrono's formats take ten times as long.
fn iso_date(cell: &str) -> Option<(NaiveDate, &str)> {
    let (date, rest) = cell.split_at_checked(10).filter(|_| is_iso(cell))?;
    let number = |digits: &[u8]| {
        digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0')))
    };
    let date = date.as_bytes();
    Some((NaiveDate::from_ymd_opt(number(&date[..4])?.cast_signed(), number(&date[5..7])?, number(&date[8..])?)?, rest))
}

/// Microseconds since 1970. A time with an offset is converted to UTC.
pub(super) fn parse(cell: &str, day_first: bool) -> Option<i64> {
    if !(6..=40).contains(&cell.len()) {
        return None;
    }
    let with_time = |(date, rest): (NaiveDate, &str)| {
        let time = match rest {
            "" => NaiveTime::MIN,
            _ => {
                let rest = rest.strip_prefix([' ', 'T', ','])?.trim_end_matches(" UTC").trim();
                let spelled = || TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
                rest.parse().ok().or_else(spelled)?
            }
        };
        (1000..=9999).contains(&date.year()).then(|| date.and_time(time).and_utc().timestamp_micros())
    };
    let by_format = |format: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, format).ok()?;
        // Two digits mean 1950 to 2049, as in Windows.
        let date = if format.contains("%y") && date.year() >= 2050 { date.with_year(date.year() - 100)? } else { date };
        with_time((date, rest))
    };
    let ordered = if day_first { DAY_FIRST } else { MONTH_FIRST };
    // "1.2.10" is a version number.
    let pointed = if cell.len() >= 8 { POINTED } else { &[] };
    iso_date(cell)
        .and_then(with_time)
        .or_else(|| Some(DateTime::parse_from_rfc3339(cell).ok()?.timestamp_micros()))
        .or_else(|| [ordered, pointed, PLAIN].into_iter().flatten().find_map(by_format))
}

pub(super) fn may_be_year_first(cell: &str) -> bool {
    cell.len() == 8 && NaiveDate::parse_from_str(cell, "%y-%m-%d").is_ok()
}

pub(in crate::data) fn is_date(cell: &str) -> bool {
    parse(cell, true).or_else(|| parse(cell, false)).is_some()
}
