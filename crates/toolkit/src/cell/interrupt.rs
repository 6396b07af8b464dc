//! Stopping a cell by unwinding it, which unlike killing the worker keeps the variables.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Failure;

const TICK: Duration = Duration::from_millis(40);

static RUNNING: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);

pub(super) fn set_running(running: bool) {
    RUNNING.store(running, Relaxed);
    REQUESTED.store(false, Relaxed);
}

/// The session asks for an interrupt by making a file, which works alike on every platform.
pub(super) fn watch() {
    let flag = super::session_folder().join("interrupt");
    let while_running = |job: Box<dyn Fn() + Send>| {
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(TICK);
                if RUNNING.load(Relaxed) {
                    job();
                }
            }
        })
    };
    while_running(Box::new(move || REQUESTED.store(flag.exists() && RUNNING.load(Relaxed), Relaxed)));
    // So that an unfinished line shows. It has its own thread because the cell may be holding the lock.
    while_running(Box::new(|| drop(std::io::stdout().flush())));
}

/// Called at the top of every loop that the user writes, and from fitbook's long jobs.
#[inline(always)]
pub fn poll() {
    if REQUESTED.load(Relaxed) {
        stop();
    }
}

#[cold]
#[inline(never)]
fn stop() {
    if !std::thread::panicking() {
        Failure::new("Interrupted", "The cell was stopped. Your variables are kept.".to_owned(), None).unwind();
    }
}

/// What `thread::sleep` does in a cell.
pub fn sleep(duration: Duration) {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        std::thread::sleep(left.min(TICK));
        poll();
    }
}

/// What `io::stdin` does in a cell. Reading it would wait for ever.
#[track_caller]
pub fn stdin() -> std::io::Stdin {
    let message = "A notebook has no standard input. Put the value in a variable, or read it from a file.";
    Failure::new("Error", message.to_owned(), Some(std::panic::Location::caller())).unwind()
}
