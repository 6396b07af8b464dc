//! Handing the session's unit to evcxr, in place of the empty crate that it asked cargo to build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::{Compiler, Dependencies, Unit, run_interruptibly};
use crate::platform;

/// What cargo runs in place of rustc. It learns from the arguments for evcxr's crate where the dependencies are.
pub(crate) fn wrap_rustc(compiler: &Compiler, arguments: &[OsString]) -> Result<i32> {
    let values = |flag: &'static str| arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &pair[1]);
    let name = values("--crate-name").next().and_then(|name| name.to_str());
    if name != Some("ctx") {
        // With no name, or this one, cargo is only asking about the compiler.
        name.filter(|name| *name != "___").map_or(Ok(()), |name| compiler.folder.write("building", &name))?;
        let mut rustc = Command::new(compiler.toolkit.tool("rustc"));
        return Ok(run_interruptibly(rustc.args(arguments), &compiler.folder)?.code().unwrap_or(1));
    }
    let mut dependencies = Dependencies::default();
    for (name, path) in values("--extern").filter_map(|value| value.to_str()?.split_once('=')) {
        dependencies.hashes.insert(
            name.to_owned(),
            blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize().to_string(),
        );
    }
    dependencies.arguments = ["--extern", "-L"]
        .into_iter()
        .flat_map(|flag| values(flag).flat_map(move |value| [flag.into(), value.clone()]))
        .collect();
    let output = values("--out-dir").next().context("cargo gave no output folder")?;
    deliver_unit(compiler, &dependencies, output.as_ref()).map(|_| 0)
}

/// Puts the unit's library into the folder `output`, and returns its path.
pub(crate) fn deliver_unit(compiler: &Compiler, dependencies: &Dependencies, output: &Path) -> Result<PathBuf> {
    let folder = &compiler.folder;
    let has_changed = dependencies.hashes != compiler.dependency_hashes();
    folder.write("dependencies", dependencies)?;
    // The cell was written for the old ones, and the stored values may no longer fit their types.
    if has_changed && std::fs::metadata(folder.path().join("request")).is_ok_and(|request| request.len() > 0) {
        bail!("a dependency has changed");
    }
    let unit: Unit = folder.read("unit").context("the session has no cell to compile")?;
    let library = output.join(platform::dynamic_library("ctx"));
    // cargo may have linked the last one elsewhere, and that one is loaded and must not be written through.
    let _ = std::fs::remove_file(&library);
    if let Some(error) = compiler.build(&unit, dependencies, Some(&library))?.errors().next() {
        bail!("{}", error.message);
    }
    Ok(library)
}
