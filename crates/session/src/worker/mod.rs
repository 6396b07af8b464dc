//! evcxr, the worker process in which it runs cells, and the relay between the two.

mod engine;
mod relay;
mod stream;
mod tools;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use engine::{Engine, Reply};
pub(crate) use relay::relay;
pub(crate) use tools::stand_in;

use crate::Output;

pub(crate) const SESSION_VARIABLE: &str = "FITBOOK_SESSION";
pub(crate) const RELAY_ROLE: &str = "relay";
pub(crate) const WORKER_ROLE: &str = "worker";

/// What the relay tells the session, one to a line.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Event {
    Output(Output),
    Failed {
        name: String,
        message: String,
        place: String,
    },
    /// A variable that the store holds, with its rows and columns if it is a frame.
    Variable(String, Option<(usize, Vec<String>)>),
    /// The worker died, and the variables with it. A new one has started.
    Died {
        cause: String,
        was_interrupted: bool,
    },
    Finished,
}

/// The session's temporary folder. Its processes pass each other messages as small files in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// evcxr's cargo project.
    fn project(&self) -> PathBuf {
        self.0.join("project")
    }

    /// Where evcxr keeps a copy of every library that it has loaded.
    fn libraries(&self, host: &str) -> PathBuf {
        self.project().join("target").join(host).join("debug")
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.0.join(name)).ok()?).ok()
    }

    pub(crate) fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write_text(name, &serde_json::to_string(value)?)
    }

    /// By way of another file, so that no reader sees half of it.
    pub(crate) fn write_text(&self, name: &str, text: &str) -> Result<()> {
        let draft = self.0.join(format!("{name}.{}", std::process::id()));
        let written = std::fs::write(&draft, text).and_then(|()| {
            // Renaming over a file makes ext4 write it out first, which takes longer than all the rest.
            if std::fs::read(self.0.join(name)).is_ok_and(|old| old == text.as_bytes()) {
                return std::fs::remove_file(&draft);
            }
            self.remove(name);
            std::fs::rename(&draft, self.0.join(name))
        });
        written.with_context(|| format!("cannot write in {}", self.0.display()))
    }

    pub(crate) fn remove(&self, name: &str) {
        let _ = std::fs::remove_file(self.0.join(name));
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.0.join("interrupt").exists()
    }

    pub(crate) fn set_interrupted(&self, is_interrupted: bool) {
        match is_interrupted {
            true => drop(std::fs::File::create(self.0.join("interrupt"))),
            false => self.remove("interrupt"),
        }
    }
}
