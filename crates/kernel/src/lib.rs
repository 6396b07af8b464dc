//! The Jupyter messaging protocol, version 5.3, over a fitbook session.
//!
//! One thread serves the sockets and another runs the cells, so that interrupts, completion and shutdown are answered
//! while a cell runs.

#![forbid(unsafe_code)]

mod replies;
mod runner;
mod server;
mod wire;

use std::path::Path;

use anyhow::{Context, Result};
use fitbook_session::{PARSER_STACK, Session, Settings};

/// Serves the connection that the file describes, until Jupyter shuts the kernel down or goes away.
pub fn serve(connection_file: &Path, settings: &Settings) -> Result<()> {
    let text = std::fs::read(connection_file).with_context(|| format!("cannot read {}", connection_file.display()))?;
    let connection = serde_json::from_slice(&text).context("the connection file is not valid")?;
    // If this fails the kernel still starts, since a cell's error is the only place where the user would read why.
    let session = Session::start(settings);
    let serve = move || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(server::serve(&connection, session))
    };
    std::thread::Builder::new()
        .stack_size(PARSER_STACK)
        .spawn(serve)?
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
