//! Numbers as programs write them: a minus sign, up to 19 digits, a decimal mark and perhaps an exponent.
//!
//! They are most of a large file. Float parsers take twice as long or more, since they go a few bytes at a time and must
//! also look for other spellings, and the quickest know only the point.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x16, u8x32, u16x16, u32x8};

/// A sign, the digits and a mark.
const MOST_BYTES: usize = 21;
const _: () = assert!(cfg!(target_endian = "little"), "pairs of digits are read as 16-bit numbers");

/// A cell with the text before it, so that 33 bytes that hold all its digits can be taken at once.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    text: &'a [u8],
    size: usize,
}

/// [`Window::read`] for a decimal number that stands alone, which takes four times as long.
pub(super) fn parse(cell: &[u8], mark: u8) -> Option<f64> {
    let mut bytes = [0; 33];
    bytes[33_usize.checked_sub(cell.len())?..].copy_from_slice(cell);
    Window::ending(&bytes, cell.len()).read(Spelling::Decimal(mark)).map(from_bits)
}

#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Whole,
    /// With its decimal mark.
    Decimal(u8),
    /// As in `1.5e-03`.
    Scientific,
}

pub(super) fn as_bits(number: f64) -> i64 {
    number.to_bits().cast_signed()
}

pub(super) fn from_bits(bits: i64) -> f64 {
    f64::from_bits(bits.cast_unsigned())
}

struct Figures {
    minus: bool,
    /// The digits as one number, and how many they are.
    digits: u64,
    count: usize,
    /// How many of them follow a mark, if there is one.
    decimals: Option<usize>,
}

impl<'a> Window<'a> {
    /// For the cell that is the last `size` bytes of `text`.
    #[inline(always)]
    pub(super) fn ending(text: &'a [u8], size: usize) -> Self {
        Self { text, size }
    }

    /// A whole number, or the bits of the nearest `f64`. `None` leaves the cell to a parser that knows more.
    #[inline(always)]
    pub(super) fn read_by(self, simd: impl Simd, spelling: Spelling) -> Option<i64> {
        match spelling {
            Spelling::Whole => self.whole(simd),
            Spelling::Decimal(mark) => self.decimal(simd, mark).map(as_bits),
            Spelling::Scientific => self.scientific(simd).map(as_bits),
        }
    }

    /// The same with the vectors that every processor has, which need no looking for.
    #[inline(always)]
    pub(super) fn read(self, spelling: Spelling) -> Option<i64> {
        dispatch!(Level::baseline(), simd => self.read_by(simd, spelling))
    }

    #[inline(always)]
    fn whole(self, simd: impl Simd) -> Option<i64> {
        if let (1, [.., digit @ b'0'..=b'9']) = (self.size, self.text) {
            return Some((digit - b'0').into());
        }
        let Figures { minus, digits, decimals: None, .. } = self.figures(simd, b'.')? else { return None };
        Some(digits.cast_signed() * (1 - 2 * i64::from(minus)))
    }

    #[inline(always)]
    fn decimal(self, simd: impl Simd, mark: u8) -> Option<f64> {
        let Figures { minus, digits, count, decimals } = self.figures(simd, mark)?;
        let size = match count {
            // Both sides are exact, so the division rounds only once.
            ..=14 => digits.cast_signed() as f64 / TENS[decimals.unwrap_or(0)].cast_signed() as f64,
            _ => nearest(digits, decimals.unwrap_or(0))?,
        };
        Some(signed(minus, size))
    }

    #[inline(always)]
    fn scientific(self, simd: impl Simd) -> Option<f64> {
        let (text, &[b'e' | b'E', sign @ (b'+' | b'-'), tens @ b'0'..=b'9', ones @ b'0'..=b'9']) =
            self.text.split_last_chunk()?
        else {
            return None;
        };
        let Figures { minus, digits, decimals, .. } =
            Window::ending(text, self.size.checked_sub(4)?).figures(simd, b'.')?;
        let exponent = isize::from(10 * (tens - b'0') + (ones - b'0')) * (1 - 2 * isize::from(sign == b'-'));
        Some(signed(minus, nearest(digits, decimals.unwrap_or(0).checked_sub_signed(exponent)?)?))
    }

    #[inline(always)]
    fn figures<S: Simd>(self, simd: S, mark: u8) -> Option<Figures> {
        let last: &[u8; 33] = self.text.last_chunk().filter(|_| (1..=MOST_BYTES).contains(&self.size))?;
        // A branch on the sign would be mispredicted half the time.
        let minus = last[33 - self.size] == b'-';
        let length = self.size - usize::from(minus);
        let (bytes, moved_on) = (u8x32::from_slice(simd, &last[1..]), u8x32::from_slice(simd, &last[..32]));
        let after_mark = (bytes.simd_eq(mark).to_bitmask() as u32).leading_zeros() as usize;
        let decimals = Some(after_mark).filter(|&decimals| decimals < length);
        let count = length - usize::from(decimals.is_some());
        // The digits before the mark move on into its place.
        let stays = last_bytes(simd, after_mark);
        let each = ((bytes & stays | moved_on & !stays) - b'0') & last_bytes(simd, count);
        if each.simd_gt(9).any_true() || count > 19 || count <= decimals.unwrap_or(0) {
            return None;
        }
        let twos: i16x16<S> = ((each.bitcast::<u16x16<S>>() * (10 << 8 | 1)) >> 8).bitcast();
        let fours: u32x8<S> = twos.pairwise_dot_product(i16x16::from_fn(simd, |lane| [100, 1][lane % 2])).bitcast();
        let eights = |first: usize| u64::from(fours[first] * 10_000 + fours[first + 1]);
        let digits = u64::from(fours[3]) * TENS[16] + eights(4) * TENS[8] + eights(6);
        // With no mark, a leading zero or very many digits may make it a code.
        (decimals.is_some() || (count < 19 && digits | 1 >= TENS[count - 1])).then_some(Figures {
            minus,
            digits,
            count,
            decimals,
        })
    }
}

#[inline(always)]
fn signed(minus: bool, size: f64) -> f64 {
    f64::from_bits(size.to_bits() | u64::from(minus) << 63)
}

/// Has all the bits of its last `count` bytes set.
#[inline(always)]
fn last_bytes<S: Simd>(simd: S, count: usize) -> u8x32<S> {
    static HALVES: [[u8; 32]; 2] = [[0; 32], [u8::MAX; 32]];
    u8x32::from_slice(simd, &HALVES.as_flattened()[count..][..32])
}

const TENS: [u64; 19] = {
    let (mut tens, mut power) = ([1; 19], 1);
    while power < tens.len() {
        tens[power] = 10 * tens[power - 1];
        power += 1;
    }
    tens
};

/// Each power of ten's reciprocal: its first 64 bits, rounded down, and what they are shifted by.
const RECIPROCALS: [(u64, u32); 28] = {
    let (mut all, mut power) = ([(0, 0); 28], 0);
    while power < all.len() {
        // The twos in it only add to the shift.
        let fives = 5_u128.pow(power as u32);
        let shift = 64 + fives.ilog2();
        all[power] = ((((1 << shift) - 1) / fives) as u64, shift + power as u32);
        power += 1;
    }
    all
};

/// `digits` over a power of ten, unless that lies too near the middle between two floats to tell which is nearer.
#[inline(always)]
fn nearest(digits: u64, decimals: usize) -> Option<f64> {
    let ((reciprocal, shift), raised) = (*RECIPROCALS.get(decimals)?, (digits | 1).leading_zeros());
    let below = ((u128::from(digits << raised) * u128::from(reciprocal)) >> 66) as i64;
    let power_of_two = f64::from_bits(u64::from(1023 + 66 - shift - raised) << 52);
    // The exact value lies between these two, so it rounds as they both do.
    (below as f64 == (below + 2) as f64).then_some(below as f64 * power_of_two)
}
