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
    if values("--extern").next().is_some() {
        let mut hasher = blake3::Hasher::new();
        for (name, path) in values("--extern").filter_map(|value| value.to_str()?.split_once('=')) {
            hasher.update(name.as_bytes()).update_reader(std::fs::File::open(path)?)?;
        }
        let flags = ["--extern", "-L"]
            .into_iter()
            .flat_map(|flag| values(flag).flat_map(move |value| [flag.into(), value.clone()]));
        dependencies = Dependencies { arguments: flags.collect(), fingerprint: hasher.finalize().to_string() };
    }
    compiler.folder.write("dependencies", &dependencies)?;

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
