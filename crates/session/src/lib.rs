//! Runs notebook cells on evcxr against the prebuilt toolkit. It knows neither Jupyter's wire nor polars.
//!
//! A cell is parsed (`cell`), set against what earlier cells defined (`notebook`), and written out as a function that
//! takes its variables from a store in the toolkit (`draft`). `compile` builds it, or finds it in the cache. evcxr
//! then asks cargo for a build, is handed that library, and runs it in its worker (`worker`).
//!
//! evcxr reads its settings from the environment, so there is one session to a process.

#![deny(unsafe_code)]

mod ahead;
mod cell;
mod commands;
mod compile;
mod draft;
mod event;
mod explain;
mod flow;
pub mod help;
mod notebook;
pub mod platform;
mod session;
mod toolkit;
mod worker;

pub use cell::{completeness, tokens};
pub use compile::trim_cache;
pub use event::{Bundle, Failure, Output};
pub use flow::Flow;
pub use session::{Interrupter, Queue, Session, Settings};
pub use toolkit::Toolkit;

/// The stack for a thread that parses cells, since syn recurses once for each level of an expression.
pub const PARSER_STACK: usize = 256 << 20;

/// Call this first in `main`. A session starts its own binary again in other roles, and in those this does not return.
pub fn run_helper_role() {
    let Some(folder) = std::env::var_os(worker::SESSION_VARIABLE) else { return };
    let word = |place| {
        let argument = std::path::PathBuf::from(std::env::args_os().nth(place).unwrap_or_default());
        argument.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    };
    let outcome = match (worker::stand_in(&word(0), folder.as_ref()), &word(1)[..]) {
        (Some(outcome), _) => outcome,
        (None, worker::RELAY_ROLE) => worker::relay(folder.as_ref()),
        (None, worker::WORKER_ROLE) => return evcxr::runtime_hook(),
        _ => return,
    };
    std::process::exit(outcome.unwrap_or_else(|error| {
        eprintln!("{error:#}");
        1
    }));
}
