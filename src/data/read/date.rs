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
const TWELVE_HOURS: &[&str] = &["%I:%M:%S %p", "%I:%M %p"];

pub(super) fn is_iso(cell: &str) -> bool {
    matches!(cell.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..])
}

fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0')))
}

/// The date that `cell` starts with, and the rest. Most are spelled so, and chrono's formats take ten times as long.
fn iso_date(cell: &str) -> Option<(NaiveDate, &str)> {
    let (date, rest) = cell.split_at_checked(10).filter(|_| is_iso(cell))?;
    let date = date.as_bytes();
    Some((NaiveDate::from_ymd_opt(number(&date[..4])?.cast_signed(), number(&date[5..7])?, number(&date[8..])?)?, rest))
}

/// Likewise for a time to the second, or to a fraction of it.
fn iso_time(text: &str) -> Option<NaiveTime> {
    let (time, fraction) =
        text.as_bytes().split_first_chunk::<8>().filter(|(time, _)| time[2] == b':' && time[5] == b':')?;
    let nanos = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=9).contains(&digits.len()) => number(digits)? * 10_u32.pow(9 - digits.len() as u32),
        _ => return None,
    };
    NaiveTime::from_hms_nano_opt(number(&time[..2])?, number(&time[3..5])?, number(&time[6..])?, nanos)
}

/// The time in what follows a date.
fn time(rest: &str) -> Option<NaiveTime> {
    if rest.is_empty() {
        return Some(NaiveTime::MIN);
    }
    let text = rest.strip_prefix([' ', 'T', ','])?;
    iso_time(text.strip_suffix('Z').unwrap_or(text)).or_else(|| {
        let text = text.strip_suffix(" UTC").unwrap_or(text).trim();
        let formats = if text.ends_with(['M', 'm']) { TWELVE_HOURS } else { &[] };
        formats.iter().find_map(|format| NaiveTime::parse_from_str(text, format).ok()).or_else(|| text.parse().ok())
    })
}

/// Which of the marks that part a date are in `text`, as bits. Most formats are ruled out by those alone.
fn marks(text: &str) -> u8 {
    text.bytes().fold(0, |marks, byte| {
        marks
            | u8::from(byte == b'/')
            | u8::from(byte == b'-') << 1
            | u8::from(byte == b'.') << 2
            | u8::from(byte == b',') << 3
    })
}

/// Microseconds since 1970. A time with an offset is converted to UTC.
pub(super) fn parse(cell: &str, day_first: bool) -> Option<i64> {
    if !(6..=40).contains(&cell.len()) {
        return None;
    }
    let with_time = |(date, rest): (NaiveDate, &str)| {
        let time = time(rest)?;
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
        .or_else(|| {
            let (formats, absent) = ([ordered, pointed, PLAIN].into_iter().flatten(), !marks(cell));
            formats.filter(|format| marks(format) & absent == 0).find_map(by_format)
        })
}

pub(super) fn may_be_year_first(cell: &str) -> bool {
    cell.len() == 8 && NaiveDate::parse_from_str(cell, "%y-%m-%d").is_ok()
}

pub(in crate::data) fn is_date(cell: &str) -> bool {
    parse(cell, true).or_else(|| parse(cell, false)).is_some()
}
