//! Large buffers.

/// `len` zeros. On Linux they are backed by huge pages, as NumPy's are, since faulting in small pages one by one costs
/// as much as parsing what goes into them.
#[allow(unsafe_code)]
pub(crate) fn zeros<T: Default + Clone>(len: usize) -> Vec<T> {
    let values = vec![T::default(); len];
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let bytes = values.as_ptr_range();
        let start = bytes.start.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        let length = bytes.end.addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies inside `values`, and this advice changes no content. If it fails, nothing is lost.
            unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
        }
    }
    values
}
