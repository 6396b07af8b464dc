//! Warnings, progress and interruption, which any layer may raise and a host shows.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::panic::Location;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::Error;

/// What the crate tells the program that hosts it, such as a notebook kernel.
pub enum Notice<'a> {
    /// A result that should not be taken at face value.
    Warning(&'a str),
    /// How far a long job has come, or `None` once it is over.
    Progress(Option<&'a str>),
    /// A rich output, as pairs of MIME type and content.
    Output(&'a [(&'static str, String)]),
    /// Something could not be shown. A notebook fails the cell.
    Failure(&'a Error),
    /// A place in a long job where the host may unwind to interrupt it.
    Checkpoint,
}

static HOST: OnceLock<fn(Notice<'_>)> = OnceLock::new();
static WARNED: Mutex<BTreeSet<(usize, &'static str)>> = Mutex::new(BTreeSet::new());

/// The warnings that the host has shown in the running cell.
static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

thread_local! {
    /// What is put before each warning, to say which of many fits it is about.
    static CONTEXT: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `job`, with `prefix` before any warning that it raises.
pub(crate) fn with_prefix<T>(prefix: String, job: impl FnOnce() -> T) -> T {
    struct Restore(String);
    impl Drop for Restore {
        fn drop(&mut self) {
            CONTEXT.set(std::mem::take(&mut self.0));
        }
    }
    let _restore = Restore(CONTEXT.replace(prefix));
    job()
}

/// Sends every notice to `host` from now on, and not to the standard streams. Only the first call counts.
pub fn set_host(host: fn(Notice<'_>)) {
    HOST.get_or_init(|| host);
}

/// Lets warnings that were already raised be raised again. A notebook calls this before each cell.
pub fn forget_warnings() {
    WARNED.lock().unwrap_or_else(PoisonError::into_inner).clear();
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner).clear();
}

pub(crate) fn was_just_shown(warning: &str) -> bool {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner).contains(warning)
}

/// Gives `notice` to the host, and says whether there is one.
pub(crate) fn tell_host(notice: Notice<'_>) -> bool {
    HOST.get().map(|host| host(notice)).is_some()
}

pub(crate) fn checkpoint() {
    tell_host(Notice::Checkpoint);
}

#[derive(Clone, Debug)]
pub(crate) struct Warning {
    pub(crate) kind: &'static str,
    pub(crate) message: String,
}

impl Warning {
    pub(crate) fn new(kind: &'static str, message: String) -> Self {
        Self { kind, message }
    }

    pub(crate) fn prefixed(&self, prefix: &str) -> Self {
        Self::new(self.kind, format!("{prefix}{}", self.message))
    }

    /// Shows the warning, unless the user's same call has raised one of its kind before, as it does in a loop.
    #[track_caller]
    pub(crate) fn raise(&self) {
        // The address, not the line: every notebook cell has a line 1.
        let call = std::ptr::from_ref(Location::caller()) as usize;
        if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert((call, self.kind)) {
            self.announce();
        }
    }

    /// Shows the warning, however often it has been shown before.
    pub(crate) fn announce(&self) {
        let message = CONTEXT.with_borrow(|prefix| format!("{prefix}{}", self.message));
        if tell_host(Notice::Warning(&message)) {
            SHOWN.lock().unwrap_or_else(PoisonError::into_inner).insert(self.message.clone());
        } else {
            eprintln!("Warning: {message}");
        }
    }

    #[track_caller]
    pub(crate) fn raise_all(warnings: &[Self]) {
        for warning in warnings {
            warning.raise();
        }
    }
}

/// Reports on a job once it has proved to be long, and lets it be interrupted.
pub(crate) struct Progress {
    next_report: Instant,
    reported: bool,
}

impl Progress {
    pub(crate) fn start() -> Self {
        Self { next_report: Instant::now() + Duration::from_secs(1), reported: false }
    }

    pub(crate) fn step(&mut self, describe: impl FnOnce() -> String) {
        checkpoint();
        if Instant::now() >= self.next_report {
            Self::report(Some(&describe()));
            self.next_report = Instant::now() + Duration::from_millis(250);
            self.reported = true;
        }
    }

    fn report(text: Option<&str>) {
        if !tell_host(Notice::Progress(text)) && std::io::stderr().is_terminal() {
            eprint!("\r\x1b[K{}", text.unwrap_or_default());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.reported {
            Self::report(None);
        }
    }
}
