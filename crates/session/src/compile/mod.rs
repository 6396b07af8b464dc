//! Running rustc on a unit of cells, with the toolkit given to it directly, through a cache.

mod cache;
mod diagnostic;
mod mir;
mod wrapper;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

pub(crate) use cache::Hint;
pub use cache::trim as trim_cache;
pub(crate) use diagnostic::{Diagnostic, Span};
pub(crate) use mir::label;
pub(crate) use wrapper::{deliver_unit, wrap_rustc};

use crate::worker::Folder;
use crate::{Toolkit, platform};

const FOLDER_VARIABLE: &str = "FITBOOK_FOLDER";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Goal {
    /// Unoptimised, which compiles in half the time.
    Quick,
    /// Optimised, for a cell that loops.
    Fast,
    /// No library, only the types of the variables.
    Types,
}

/// The whole source of one crate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unit {
    pub(crate) source: String,
    pub(crate) goal: Goal,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Compiled {
    /// By [`label`].
    pub(crate) types: BTreeMap<String, String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The files and environment variables that the compiler read.
    reads: Vec<cache::Read>,
}

impl Compiled {
    pub(crate) fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.level != "warning")
    }
}

/// The crates from `:dep`, as cargo last gave them to rustc.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Dependencies {
    arguments: Vec<OsString>,
    /// Of each crate's library, by name.
    hashes: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Compiler {
    pub(crate) toolkit: Toolkit,
    pub(crate) cache: PathBuf,
    /// The notebook's folder, from which `include_str!` reads.
    pub(crate) home: PathBuf,
    pub(crate) folder: Folder,
}

/// Runs `command`, and kills it if the user interrupts.
fn run_interruptibly(command: &mut Command, folder: &Folder) -> Result<ExitStatus> {
    platform::end_with_parent(command);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    for tick in 0_u64.. {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if tick % 32 == 0 && (folder.is_interrupted() || !folder.path().exists()) {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill()?;
    child.wait()?;
    bail!("interrupted")
}

impl Compiler {
    fn dependencies(&self) -> Dependencies {
        self.folder.read("dependencies").unwrap_or_default()
    }

    pub(crate) fn dependency_hashes(&self) -> BTreeMap<String, String> {
        self.dependencies().hashes
    }

    pub(crate) fn compile(&self, unit: &Unit) -> Result<Compiled> {
        self.build(unit, &self.dependencies(), None)
    }

    /// Compiles `unit` unless the cache has it, and puts the library at `destination` if there is one.
    fn build(&self, unit: &Unit, dependencies: &Dependencies, destination: Option<&Path>) -> Result<Compiled> {
        let key = self.key(&[&unit.source, &format!("{:?}", unit.goal), &format!("{:?}", dependencies.hashes)]);
        if let Some(compiled) = self.fetch(&key, destination) {
            return Ok(compiled);
        }
        let work = tempfile::tempdir_in(self.folder.path())?;
        let compiled = self.run_rustc(unit, dependencies, work.path())?;
        if compiled.errors().next().is_none() && unit.goal != Goal::Types {
            let library = work.path().join(platform::dynamic_library("ctx"));
            self.store(&key, &compiled, &library);
            destination.map_or(Ok(()), |destination| std::fs::rename(library, destination))?;
        }
        Ok(compiled)
    }

    fn run_rustc(&self, unit: &Unit, dependencies: &Dependencies, work: &Path) -> Result<Compiled> {
        let prefixed = |prefix: &str, path: &Path| OsString::from_iter([prefix.as_ref(), path.as_os_str()]);
        std::fs::write(work.join("source"), &unit.source).context("cannot write the cell to the temporary folder")?;
        let mut rustc = Command::new(self.toolkit.tool("rustc"));
        // From standard input, so that no temporary path gets into the library.
        rustc.env(FOLDER_VARIABLE, &self.home);
        rustc
            .arg("-")
            .stdin(File::open(work.join("source"))?)
            .stderr(File::create(work.join("messages"))?)
            .current_dir(&self.home);
        rustc.args([
            "--crate-name=ctx",
            "--edition=2024",
            "--error-format=json",
            "-Awarnings",
            "--force-warn=unused_must_use",
        ]);
        // The fixed metadata keeps the identity of the user's own types the same in every cell.
        rustc.args([
            "--crate-type=cdylib",
            "-Cprefer-dynamic",
            "-Cmetadata=fitbook",
            "-Coverflow-checks=on",
            "-Cdebug-assertions=off",
        ]);
        rustc.args([
            "-Ccodegen-units=1",
            "-Cembed-bitcode=no",
            if unit.goal == Goal::Fast { "-Copt-level=2" } else { "-Copt-level=0" },
        ]);
        rustc.arg("--out-dir").arg(work).arg(match unit.goal {
            Goal::Types => "--emit=mir",
            // Writing MIR makes rustc list every name in every crate, which takes a fifth of a cell's time.
            _ if mir::is_needed(&unit.source) => "--emit=link,mir,dep-info",
            _ => "--emit=link,dep-info",
        });
        if dependencies.arguments.is_empty() {
            rustc.args(platform::quick_linker_arguments(&self.toolkit, work)?);
        }
        rustc
            .arg(prefixed("--extern=fitbook=", &self.toolkit.library()))
            .arg(prefixed("--extern=fitbook_toolkit=", &self.toolkit.library()));
        // Some of polars' types have no path but through the crates that it is made of.
        for path in std::fs::read_dir(self.toolkit.libraries())?.flatten().map(|entry| entry.path()) {
            let name = path
                .file_name()
                .and_then(|name| name.to_str()?.strip_prefix("lib")?.split_once('-'))
                .map(|parts| parts.0);
            rustc.args(
                name.filter(|name| name.starts_with("polars_"))
                    .map(|name| prefixed(&format!("--extern={name}="), &path)),
            );
        }
        rustc.arg(prefixed("-Ldependency=", &self.toolkit.libraries())).args(&dependencies.arguments);
        let status = run_interruptibly(&mut rustc, &self.folder)?;

        let read = |name: &str| std::fs::read_to_string(work.join(name)).unwrap_or_default();
        let messages = read("messages");
        let compiled = Compiled {
            types: mir::kept_types(&read("ctx.mir")),
            diagnostics: diagnostic::parse(&messages),
            reads: self.reads(&read("ctx.d")),
        };
        if let Some(error) = compiled.errors().find(|error| error.message.starts_with("linker `")) {
            bail!("{}. {}", error.message, platform::LINKER_ADVICE);
        } else if !status.success() && compiled.errors().next().is_none() {
            bail!("rustc failed ({status}): {messages}");
        }
        Ok(compiled)
    }
}
