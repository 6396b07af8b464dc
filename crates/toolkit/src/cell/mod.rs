//! What the code that `fitbook-session` writes around a cell calls. Nothing here is for users.

mod failure;
mod interrupt;
pub mod last;
mod prebuilt;
mod record;
mod statics;
mod store;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Once;

pub use failure::Failure;
use fitbook::notice::{self, Notice};
pub use interrupt::{poll, sleep, stdin};
pub use prebuilt::prebuilt;
pub use record::print_error;
pub use statics::{Static, reset_static};
pub use store::{ByClone, ByMove, KeepClone, KeepNothing, Kept, Kind, Slot, Snapshot, forecast, keep, restore, take};

fn session_folder() -> PathBuf {
    std::env::var_os("FITBOOK_SESSION").unwrap_or_default().into()
}

fn host(notice: Notice<'_>) {
    match notice {
        Notice::Warning(message) => print_error(format_args!("Warning: {message}\n")),
        Notice::Progress(text) => record::send("progress", text.as_slice()),
        Notice::Output(output) => last::send(output),
        Notice::Failure(error) => Failure::new("Error", error.to_string(), None).unwind(),
        Notice::Checkpoint => interrupt::checkpoint(),
    }
}

/// The entry point of every compiled unit. Runs the one of its `cells` that the session has asked for, if any.
pub fn run(cells: &[(&str, fn())]) {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        notice::set_host(host);
        failure::catch_panics();
        interrupt::watch();
    });
    // Three lines: the cell, the variables that there are before it, and those that there are if it succeeds.
    let request = std::fs::read_to_string(session_folder().join("request")).unwrap_or_default();
    let mut lines = request.lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let [wanted, before, after] = [(); 3].map(|()| lines.next().unwrap_or_default());
    if let Some((_, cell)) = cells.iter().find(|cell| wanted == [cell.0]) {
        notice::forget_warnings();
        interrupt::set_running(true);
        guarded(&mut || {
            store::keep_only(&before);
            cell();
            Ok(())
        });
        interrupt::set_running(false);
        // Dropping values runs the user's code, which may panic too.
        guarded(&mut || {
            store::settle(!failure::has_failed(), &after);
            Ok(())
        });
        failure::report();
        store::report();
    }
    record::finish();
}

fn guarded(body: &mut dyn FnMut() -> Result<(), Failure>) {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(Failure::from_payload(payload)));
    last::set_is_result(false);
    if let Err(failure) = outcome {
        failure.note();
    }
}

/// Runs a cell's statements, and notes a panic or a failed `?` so that its variables can still be put back.
pub fn attempt(body: impl FnOnce() -> Result<(), Failure>) {
    let mut body = Some(body);
    guarded(&mut || match body.take() {
        Some(body) => body(),
        None => Ok(()),
    });
}
