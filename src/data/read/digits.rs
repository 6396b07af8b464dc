//! Numbers as programs write them: a minus sign, up to 19 digits and a decimal mark.
//!
//! They are most of a large file. Float parsers take half as long again or more, since they must also look for
//! exponents and words, and the quickest know only the point.

/// `cell` as the nearest `f64`. `None` leaves it to a parser that knows more.
#[inline(always)]
pub(super) fn parse(cell: &[u8], mark: u8) -> Option<f64> {
    // The sign is handled without a branch, which would be mispredicted half the time.
    let minus = usize::from(*cell.first()? == b'-');
    let cell = &cell[minus..];
    let (mut digits, mut rest) = (0_u64, cell);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (digits, rest) = (digits.wrapping_mul(10).wrapping_add((digit - b'0').into()), after);
    }
    let fraction = match rest {
        _ if rest.len() == cell.len() || cell.len() > 20 => return None,
        [] if cell.len() < 20 => rest,
        [first, fraction @ ..] if *first == mark => fraction,
        _ => return None,
    };
    let (words, left) = fraction.as_chunks::<8>();
    for &word in words {
        digits = digits * TENS[8] + last_digits(word, 8)?;
    }
    digits = match cell.last_chunk() {
        Some(&word) => digits * TENS[left.len()] + last_digits(word, left.len())?,
        None => left
            .iter()
            .try_fold(digits, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0')))?,
    };
    let size = match cell.len() {
        // Both sides are exact, so the division rounds only once.
        ..=15 => digits.cast_signed() as f64 / TENS[fraction.len()].cast_signed() as f64,
        _ => nearest(digits, fraction.len())?,
    };
    Some(f64::from_bits(size.to_bits() | (minus as u64) << 63))
}

const TENS: [u64; 19] = {
    let (mut tens, mut power) = ([1; 19], 1);
    while power < tens.len() {
        tens[power] = 10 * tens[power - 1];
        power += 1;
    }
    tens
};

/// The number that the last `count` bytes of `word` spell, found for all eight at once.
#[inline(always)]
fn last_digits(word: [u8; 8], count: usize) -> Option<u64> {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let digits = (u64::from_le_bytes(word) ^ each(b'0')) & !u64::MAX.unbounded_shr(8 * count as u32);
    // A byte above 9 has its top bit set, before or after the addition.
    if (digits | digits.wrapping_add(each(0x80 - 10))) & each(0x80) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some((fours & 0xFFFF) * 10_000 + (fours >> 32))
}

/// Each power of ten's reciprocal: its first 64 bits, rounded down, and what they are shifted by.
const RECIPROCALS: [(u64, u32); 19] = {
    let (mut all, mut power) = ([(0, 0); 19], 0);
    while power < all.len() {
        let shift = 64 + TENS[power].ilog2();
        all[power] = ((((1 << shift) - 1) / TENS[power] as u128) as u64, shift);
        power += 1;
    }
    all
};

/// `digits` over a power of ten, unless that lies too near the middle between two floats to tell which is nearer.
#[inline(always)]
fn nearest(digits: u64, decimals: usize) -> Option<f64> {
    let ((reciprocal, shift), raised) = (RECIPROCALS[decimals], (digits | 1).leading_zeros());
    let below = ((u128::from(digits << raised) * u128::from(reciprocal)) >> 66) as i64;
    let power_of_two = f64::from_bits(u64::from(1023 + 66 - shift - raised) << 52);
    // The exact value lies between these two, so it rounds as they both do.
    (below as f64 == (below + 2) as f64).then_some(below as f64 * power_of_two)
}
