//! Large buffers. Faulting in fresh memory page by page costs as much as parsing what goes into it.

/// `len` zeros.
pub(crate) fn zeros<T: Default + Clone>(len: usize) -> Vec<T> {
    in_huge_pages(vec![T::default(); len])
}

pub(crate) fn with_capacity<T>(capacity: usize) -> Vec<T> {
    in_huge_pages(Vec::with_capacity(capacity))
}

/// On Linux, as NumPy's arrays are.
#[allow(unsafe_code)]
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

/// Has freed columns serve for the next ones. glibc keeps up to twice the largest block under 32 MiB that it has seen
/// freed, and gives the rest back (mallopt(3), on the dynamic mmap threshold). This block is never touched.
pub(crate) fn expect_large_columns() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
}
