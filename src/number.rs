//! Numbers going in, whatever their type, and numbers coming out as text.

/// Any of Rust's number types, so that `.ridge(1)` and `.ridge(1.0)` both compile.
pub trait Number: Copy {
    /// The nearest `f64`.
    fn as_float(self) -> f64;
}

macro_rules! numbers {
    ($($primitive:ty),*) => {$(
        impl Number for $primitive {
            fn as_float(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(f64, f32, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<N: Number> Number for &N {
    fn as_float(self) -> f64 {
        (*self).as_float()
    }
}

pub(crate) fn floats(numbers: impl IntoIterator<Item = impl Number>) -> Vec<f64> {
    numbers.into_iter().map(Number::as_float).collect()
}

/// `value` to `digits` significant digits, with no trailing zeros and never fewer than its whole digits.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let magnitude = value.abs().log10().floor() as i32;
    if (-4..9).contains(&magnitude) {
        let decimals = (digits as i32 - 1 - magnitude).max(0) as usize;
        return trimmed(&format!("{value:.decimals$}"));
    }
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').expect("`e` formatting writes an exponent");
    format!("{}e{exponent}", trimmed(mantissa))
}

/// "1 row" or "1,200 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let mut digits = count.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}
