//! Numbers as programs write them: a minus sign, up to 19 digits and a decimal mark.
//!
//! They are most of a large file. Float parsers take half as long again or more, since they must also look for
//! exponents and words, and the quickest know only the point.

/// `cell` as the nearest `f64`, if it is such a number.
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
    let size = match TENS[fraction.len()] {
        // Both sides are exact, so the division rounds only once.
        power if cell.len() <= 15 => digits.cast_signed() as f64 / power.cast_signed() as f64,
        power => nearest_quotient(digits, power),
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

/// Divides to 62 bits or more. With any remainder kept in the last of them, those round as the exact quotient would.
#[inline(always)]
fn nearest_quotient(top: u64, bottom: u64) -> f64 {
    let (raised, lowered) = ((top | 1).leading_zeros(), bottom.leading_zeros());
    let (top, bottom) = (u128::from(top << raised) << 62, u128::from(bottom << lowered));
    let quotient = top / bottom;
    let power_of_two = f64::from_bits(u64::from(1023 - 62 + lowered - raised) << 52);
    (quotient as i64 | i64::from(quotient * bottom != top)) as f64 * power_of_two
}
