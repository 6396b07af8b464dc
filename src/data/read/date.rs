//! Dates and times as people spell them.

use std::borrow::Cow;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};

use super::number::narrowed;

pub(super) const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Spellings with words. A two-digit year goes first, since `%Y` would take it for the year 20.
const WORDED: &[&str] = &[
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
const TWELVE_HOURS: &[&str] = &["%I:%M:%S %p", "%I:%M %p"];

pub(super) fn is_iso(cell: &str) -> bool {
    matches!(cell.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..])
}

#[inline(always)]
fn number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + u32::from(digit - b'0')))
}

/// The number of up to four digits that `text` starts with after any spaces, how many those are, and the rest.
#[inline(always)]
fn leading_number(text: &[u8]) -> (u32, usize, &[u8]) {
    let (mut number, mut count, mut rest) = (0, 0, text.trim_ascii_start());
    while let (..4, [digit @ b'0'..=b'9', after @ ..]) = (count, rest) {
        (number, count, rest) = (number * 10 + u32::from(digit - b'0'), count + 1, after);
    }
    (number, count, rest)
}

/// Two digits mean 1950 to 2049, as in Windows.
fn full_year(year: i32) -> i32 {
    1950 + (year + 50) % 100
}

/// The date in figures that `cell` starts with, and the rest. Most are so, and chrono's formats take ten times as long.
#[inline(always)]
fn in_figures(cell: &str, day_first: bool) -> Option<(NaiveDate, &str)> {
    // The commonest spelling needs no search for its parts.
    if let Some(&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1]) = cell.as_bytes().first_chunk()
        && let (Some(year), Some(month), Some(day)) = (number(&[y0, y1, y2, y3]), number(&[m0, m1]), number(&[d0, d1]))
        && !cell.as_bytes().get(10).is_some_and(u8::is_ascii_digit)
    {
        return Some((NaiveDate::from_ymd_opt(year.cast_signed(), month, day)?, &cell[10..]));
    }
    let (first, first_digits, rest) = leading_number(cell.as_bytes());
    let (&mark, rest) = rest.split_first().filter(|(mark, _)| matches!(mark, b'-' | b'/' | b'.'))?;
    let (second, second_digits, rest) = leading_number(rest);
    let (third, third_digits, rest) = leading_number(rest.strip_prefix(&[mark])?);
    let last_as_year = || if third_digits > 2 { third.cast_signed() } else { full_year(third.cast_signed()) };
    let (year, month, day) = match (first_digits, second_digits, third_digits) {
        (4, 1..=2, 1..=2) => (first.cast_signed(), second, third),
        // "1.2.10" is a version number.
        _ if mark == b'.' && cell.len() < 8 => return None,
        // Nobody who writes dates with points puts the month first.
        (1..=2, 1..=2, 1..) if day_first || mark == b'.' => (last_as_year(), second, first),
        (1..=2, 1..=2, 1..) => (last_as_year(), first, second),
        _ => return None,
    };
    Some((NaiveDate::from_ymd_opt(year, month, day)?, &cell[cell.len() - rest.len()..]))
}

/// A time to the second, or to a fraction of it, as programs write one.
#[inline(always)]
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

#[inline(always)]
fn with_time((date, rest): (NaiveDate, &str)) -> Option<i64> {
    let time = time(rest)?;
    (1000..=9999).contains(&date.year()).then(|| date.and_time(time).and_utc().timestamp_micros())
}

/// Microseconds since 1970. A time with an offset is converted to UTC.
pub(super) fn parse(cell: &str, day_first: bool) -> Option<i64> {
    parse_narrow(cell, day_first).or_else(|| match narrowed(cell) {
        Cow::Owned(cell) => parse_narrow(&cell, day_first),
        Cow::Borrowed(_) => None,
    })
}

#[inline(always)]
fn parse_narrow(cell: &str, day_first: bool) -> Option<i64> {
    if !(6..=40).contains(&cell.len()) {
        return None;
    }
    let by_format = |format: &&str| {
        let (date, rest) = NaiveDate::parse_and_remainder(cell, format).ok()?;
        with_time((if format.ends_with("%y") { date.with_year(full_year(date.year() % 100))? } else { date }, rest))
    };
    match in_figures(cell, day_first) {
        Some(date) => with_time(date).or_else(|| Some(DateTime::parse_from_rfc3339(cell).ok()?.timestamp_micros())),
        None if cell.bytes().any(|byte| byte.is_ascii_digit()) => WORDED.iter().find_map(by_format),
        None => None,
    }
}

/// Days since 1970, of a date whose year is first.
pub(crate) fn iso_days(text: &str) -> Option<f64> {
    Some(parse(text, true).filter(|_| is_iso(text))? as f64 / MICROS_PER_DAY as f64)
}

pub(super) fn may_be_year_first(cell: &str) -> bool {
    let cell = narrowed(cell);
    cell.len() == 8 && NaiveDate::parse_from_str(&cell, "%y-%m-%d").is_ok()
}

/// Whether a date has a time of day after it.
#[inline]
pub(super) fn has_time(cell: &str) -> bool {
    cell.bytes().any(|byte| byte == b':' || (!byte.is_ascii() && cell.contains('：')))
}

/// Whether `cell` is a date only with its day first, or only with its month first.
pub(in crate::data) fn needs_order(cell: &str, day_first: bool) -> bool {
    parse(cell, day_first).is_some() && parse(cell, !day_first).is_none()
}

pub(in crate::data) fn is_date(cell: &str) -> bool {
    parse(cell, true).or_else(|| parse(cell, false)).is_some()
}
