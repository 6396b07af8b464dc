//! Hints to the system and the processor. They change how long things take, and never a result.

#![allow(unsafe_code)]

pub(crate) fn zeros<T: Default + Clone>(len: usize) -> Vec<T> {
    in_huge_pages(vec![T::default(); len])
}

pub(crate) fn with_capacity<T>(capacity: usize) -> Vec<T> {
    in_huge_pages(Vec::with_capacity(capacity))
}

/// On Linux, as NumPy's arrays are: faulting in small pages one by one costs as much as parsing what goes into them.
fn in_huge_pages<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = values.as_ptr().map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        let end = values.as_ptr().wrapping_add(values.capacity());
        let length = end.addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies inside `values`, and this advice changes no content. If it fails, nothing is lost.
            unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    values
}

/// The fewest columns of `rows` rows that are worth handing to another thread.
pub(crate) fn columns_per_task(rows: usize) -> usize {
    50_000 / rows.max(1) + 1
}

/// The rows in a block of `columns` columns: about `least` or more, but otherwise few enough for the cache. It is an odd
/// multiple of 8, so that the columns do not compete for the cache's sets.
pub(crate) fn block_rows(columns: usize, least: usize) -> usize {
    ((48_000 / columns).min(4000).max(least) & !15) + 8
}

/// Has freed columns serve for the next ones. glibc keeps up to twice the largest block under 32 MiB that it has seen
/// freed, and gives the rest back (mallopt(3), on the dynamic mmap threshold). This block is never touched.
pub(crate) fn expect_large_columns() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
}

/// `out[i] = change(values[i])`, while fetching as many values again from past the end. A block takes a short run from
/// each of many columns, which the processor cannot foresee, and waiting for them would take twice as long.
pub(crate) fn map_run(values: &[f64], out: &mut [f64], change: impl Fn(f64) -> f64) {
    let map =
        |values: &[f64], out: &mut [f64]| out.iter_mut().zip(values).for_each(|(out, &value)| *out = change(value));
    let ((lines, rest), (out_lines, out_rest)) = (values.as_chunks::<8>(), out.as_chunks_mut::<8>());
    with_wide_vectors(
        #[inline(always)]
        || {
            for (line, out) in lines.iter().zip(out_lines) {
                // SAFETY: a prefetch is a hint, which reads nothing and never faults, whatever the address.
                #[cfg(target_arch = "x86_64")]
                unsafe {
                    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                    _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().wrapping_add(values.len()).cast());
                }
                map(&{ *line }, out);
            }
        },
    );
    map(rest, out_rest);
}

/// Runs `work` with the widest vectors that the processor has. Rust never fuses or reorders arithmetic, so the result
/// is the same with any. `work` must be marked `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_wide_vectors<T>(work: impl FnOnce() -> T) -> T {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}

/// faer's product kernels leave the upper halves of the vector registers in use. Until they are cleared, ordinary
/// arithmetic on the same thread, a student's loop included, takes three times as long.
pub(crate) fn clear_wide_registers() {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        // SAFETY: the processor has the instruction, and no value lives in those halves across a call.
        unsafe { std::arch::x86_64::_mm256_zeroupper() };
    }
}
