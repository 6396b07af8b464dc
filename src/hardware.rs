//! Hints to the system and the processor. They change how long things take, and never a result.

#![allow(unsafe_code)]

use faer::Mat;

pub(crate) fn zeros<T: Default + Clone>(len: usize) -> Vec<T> {
    let values = vec![T::default(); len];
    use_huge_pages(values.as_ptr(), len);
    values
}

pub(crate) fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let values = Vec::with_capacity(capacity);
    use_huge_pages(values.as_ptr(), capacity);
    values
}

/// For a matrix that may take many megabytes.
pub(crate) fn zero_matrix(rows: usize, columns: usize) -> Mat<f64> {
    let mut matrix = Mat::with_capacity(rows, columns);
    use_huge_pages(matrix.as_ptr(), rows * columns);
    matrix.resize_with(rows, columns, |_, _| 0.0);
    matrix
}

/// On Linux, as NumPy's arrays do: faulting in small pages one by one costs as much as parsing what goes into them.
fn use_huge_pages<T>(_first: *const T, _count: usize) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = _first.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        let length = _first.wrapping_add(_count).addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: this advice changes no content, whatever the range. If it fails, nothing is lost.
            unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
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

/// Has about so many bytes that a library is soon to allocate on this thread come in huge pages. The advice on a block
/// outlasts it in glibc's heap, which hands the same addresses out again. The block is never touched.
pub(crate) fn expect_bytes(bytes: usize) {
    drop(std::hint::black_box(with_capacity::<u8>(bytes.min(30 << 20))));
}

/// `out[i] = change(values[i])`, while fetching as many values again from past the end. A block takes a short run from
/// each of many columns, which the processor cannot foresee, and waiting for them would take twice as long.
pub(crate) fn map_run(values: &[f64], out: &mut [f64], change: impl Fn(f64) -> f64) {
    with_wide_vectors(
        #[inline(always)]
        || update_fetching(out, values, values.as_ptr_range().end, |_, value| change(value)),
    );
}

/// `out[i] = change(out[i], values[i])`, while fetching as many values again from `later` on.
#[inline(always)]
pub(crate) fn update_fetching(out: &mut [f64], values: &[f64], later: *const f64, change: impl Fn(f64, f64) -> f64) {
    let update = |out: &mut [f64], values: &[f64]| {
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = change(*out, value));
    };
    let ((lines, rest), (out_lines, out_rest)) = (values.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (number, (line, out)) in lines.iter().zip(out_lines).enumerate() {
        fetch_line(later.wrapping_add(8 * number));
        update(out, &{ *line });
    }
    update(out_rest, rest);
}

/// Starts to fetch `values`, which will be needed soon.
#[inline(always)]
pub(crate) fn fetch(values: &[f64]) {
    values.iter().step_by(8).chain(values.last()).for_each(|value| fetch_line(value));
}

/// The same for a small value and what follows it.
#[inline(always)]
pub(crate) fn fetch_around<T>(value: &T) {
    fetch_line(value);
    fetch_line(std::ptr::from_ref(value).wrapping_add(1));
}

#[inline(always)]
fn fetch_line<T>(_address: *const T) {
    // SAFETY: a prefetch is a hint, which reads nothing and never faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(_address.cast());
    }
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
