//! Turns notebooks into pages, slides, PDF and students' copies, running them first. It needs no Python.

#![forbid(unsafe_code)]

mod execute;
mod html;
mod job;
mod notebook;
mod options;
mod pdf;
mod seal;
mod student;

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

pub use execute::{EXECUTE_COMMAND, execute_as_child};
pub use job::render;
pub use notebook::Notebook;
pub use options::{Format, Options};
pub use pdf::find_browser;

/// Writes beside `path` and then renames, so that an earlier file is never replaced by half of one.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().context("it has no folder")?;
        std::fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
        if let Ok(old) = path.metadata() {
            anyhow::ensure!(!old.permissions().readonly(), "it is read-only");
            draft.as_file().set_permissions(old.permissions())?;
        }
        let mut out = BufWriter::new(draft.as_file());
        write(&mut out)?;
        out.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        Ok(draft.persist(path).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
