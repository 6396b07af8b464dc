//! Stopping a cell by unwinding it, which unlike killing the worker keeps the variables.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Failure;

const TICK: Duration = Duration::from_millis(40);

static RUNNING: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);
/// The request as the user's loops see it. The thread that stops takes it down, so that a loop in a `Drop` runs on, and
/// the next tick puts it up again for the other threads.
static UNANSWERED: AtomicBool = AtomicBool::new(false);

pub(super) fn set_running(running: bool) {
    RUNNING.store(running, Relaxed);
    request(false);
}

fn request(is_requested: bool) {
    REQUESTED.store(is_requested, Relaxed);
    UNANSWERED.store(is_requested, Relaxed);
}

/// The session asks for an interrupt by making a file, which works alike on every platform.
pub(super) fn watch() {
    let flag = super::session_folder().join("interrupt");
    let while_running = |job: Box<dyn Fn() + Send>| {
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(if REQUESTED.load(Relaxed) { TICK / 4 } else { TICK });
                if RUNNING.load(Relaxed) {
                    job();
                }
            }
        })
    };
    while_running(Box::new(move || request(flag.exists() && RUNNING.load(Relaxed))));
    // So that an unfinished line shows. It has its own thread because the cell may be holding the lock.
    while_running(Box::new(|| drop(std::io::stdout().flush())));
}

/// Called at the top of every loop that the user writes. If `stop` could return, the loop's sums would be kept in memory
/// and not in registers, which makes a tight loop five times as slow.
#[inline(always)]
pub fn poll() {
    if UNANSWERED.load(Relaxed) {
        stop();
    }
}

/// Called from fitbook's long jobs, whose every thread must stop at once.
pub(super) fn checkpoint() {
    if REQUESTED.load(Relaxed) && !std::thread::panicking() {
        stop();
    }
}

#[cold]
#[inline(never)]
fn stop() -> ! {
    UNANSWERED.store(false, Relaxed);
    // A thread cannot unwind twice at once, so one that is stuck in a `Drop` waits to be killed.
    while std::thread::panicking() {
        std::thread::park();
    }
    Failure::new("Interrupted", "The cell was stopped. Your variables are kept.".to_owned(), None).unwind()
}

/// What `thread::sleep` does in a cell.
pub fn sleep(duration: Duration) {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        std::thread::sleep(left.min(TICK));
        checkpoint();
    }
}

/// What `io::stdin` does in a cell. Reading it would wait for ever.
#[track_caller]
pub fn stdin() -> std::io::Stdin {
    let message = "A notebook has no standard input. Put the value in a variable, or read it from a file.";
    Failure::new("Error", message.to_owned(), Some(std::panic::Location::caller())).unwind()
}
