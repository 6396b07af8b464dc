//! What cargo runs in place of rustc, when evcxr builds a cell or its dependencies.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::{Compiler, Dependencies, Unit, run_interruptibly};
use crate::platform;
use crate::worker::Folder;

pub(crate) fn wrap_rustc(folder: &Path) -> Result<i32> {
    let compiler: Compiler = Folder::at(folder).read("compiler").context("the session has ended")?;
    let arguments: Vec<OsString> = std::env::args_os().skip(2).collect();
    let values = |flag: &'static str| arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &pair[1]);
    let mut rustc = Command::new(compiler.toolkit.tool("rustc"));
    rustc.args(&arguments);
    match values("--crate-name").next().and_then(|name| name.to_str()) {
        Some("ctx") => {}
        None | Some("___") => return answer_question(&compiler, rustc),
        Some(name) => {
            compiler.folder.write("building", &name)?;
            return Ok(run_interruptibly(&mut rustc, &compiler.folder)?.code().unwrap_or(1));
        }
    }
    let mut dependencies = Dependencies::default();
    for (name, path) in values("--extern").filter_map(|value| value.to_str()?.split_once('=')) {
        dependencies.hashes.insert(
            name.to_owned(),
            blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize().to_string(),
        );
    }
    if !dependencies.hashes.is_empty() {
        dependencies.arguments = ["--extern", "-L"]
            .into_iter()
            .flat_map(|flag| values(flag).flat_map(move |value| [flag.into(), value.clone()]))
            .collect();
    }
    let has_changed = dependencies.hashes != compiler.dependency_hashes();
    compiler.folder.write("dependencies", &dependencies)?;
    // The cell was written for the old ones, and the stored values may no longer fit their types.
    if has_changed && std::fs::metadata(folder.join("request")).is_ok_and(|request| request.len() > 0) {
        bail!("a dependency has changed");
    }

    // The session's unit stands in for the crate that evcxr wrote, which is empty.
    let unit: Unit = compiler.folder.read("unit").context("the session has no cell to compile")?;
    let destination = PathBuf::from(values("--out-dir").next().context("cargo gave no output folder")?)
        .join(platform::dynamic_library("ctx"));
    // cargo may have linked the last one elsewhere, and that one is loaded and must not be written through.
    let _ = std::fs::remove_file(&destination);
    if let Some(error) = compiler.build(&unit, &dependencies, Some(&destination))?.errors().next() {
        bail!("{}", error.message);
    }
    Ok(0)
}

/// cargo asks rustc for its version and its target's settings at every start, and the answers never change.
fn answer_question(compiler: &Compiler, mut rustc: Command) -> Result<i32> {
    let name = format!("{}.answer", compiler.key(&[&format!("{rustc:?}")]));
    let (code, out, errors): (i32, String, String) = match compiler.load(&name) {
        Some(answer) => answer,
        None => {
            let output = rustc.stdin(std::process::Stdio::inherit()).output()?;
            let answer = (
                output.status.code().unwrap_or(1),
                String::from_utf8(output.stdout)?,
                String::from_utf8(output.stderr)?,
            );
            if output.status.success() {
                compiler.save(&name, &answer);
            }
            answer
        }
    };
    print!("{out}");
    eprint!("{errors}");
    Ok(code)
}
