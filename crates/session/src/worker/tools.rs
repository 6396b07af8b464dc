//! Stand-ins for the programs that evcxr and its rust-analyzer run. Each is a link to this binary, known by its name.
//!
//! The real ones would be asked some twenty questions at each start, and cargo would be run for every cell. So cargo
//! itself is run only when there is a `:dep` for it to look after.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::Folder;
use crate::compile::{self, Compiler};
use crate::platform;

const NAMES: [&str; 4] = ["cargo", "rustc", "rustup", "wrapper"];
/// evcxr sets this for the cargo that it runs itself, and rust-analyzer does not.
const FROM_EVCXR: &str = "EVCXR_CORE_EXTERN";
/// Names the file from which evcxr reads where the built library is.
const LIBRARY_REPORT: &str = "EVCXR_EXECUTION_SO_PATH";

fn tools(folder: &Folder) -> PathBuf {
    folder.path().join("tools")
}

fn tool(folder: &Folder, name: &str) -> PathBuf {
    tools(folder).join(platform::executable(name))
}

/// Makes the links, and returns the environment in which evcxr finds them.
pub(super) fn make(binary: &Path, folder: &Folder) -> Result<[(&'static str, OsString); 3]> {
    std::fs::create_dir(tools(folder))?;
    NAMES.iter().try_for_each(|name| platform::link(binary, &tool(folder, name)))?;
    Ok([
        ("PATH", platform::prepended("PATH", &[&tools(folder)])),
        ("CARGO", tool(folder, "cargo").into()),
        ("RUSTC", tool(folder, "rustc").into()),
    ])
}

/// Plays the program with this name, if it is one of ours, and returns its exit code.
pub(crate) fn stand_in(name: &str, folder: &Path) -> Option<Result<i32>> {
    NAMES.contains(&name).then(|| answer(name, &Folder::at(folder).read("compiler").context("the session has ended")?))
}

fn answer(name: &str, compiler: &Compiler) -> Result<i32> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let words: Vec<_> = arguments.iter().filter_map(|argument| argument.to_str()).collect();
    let is_evcxr = std::env::var_os(FROM_EVCXR).is_some();
    match (name, &words[..]) {
        ("wrapper", _) => return compile::wrap_rustc(compiler, &arguments[1..]),
        ("cargo", ["build", ..]) if is_evcxr && !has_dependencies(&compiler.folder)? => build(compiler)?,
        ("cargo", _) if is_evcxr => return run_cargo(compiler, &arguments),
        ("cargo", ["metadata", ..]) => println!("{}", lone_crate(&compiler.folder.project())),
        ("rustc", ["-Vv"]) => println!("{}", compiler.toolkit.compiler),
        ("rustc", ["--print", "target-libdir"]) => println!("{}", compiler.toolkit.standard_library().display()),
        // Without rustup, evcxr looks on PATH. Without a sysroot, rust-analyzer does not load the standard library,
        // which would take 8 s and 400 MB. It does without its other answers too.
        _ => bail!("fitbook's stand-in for {name} does not answer {words:?}"),
    }
    Ok(0)
}

/// evcxr writes them last in its manifest.
fn has_dependencies(folder: &Folder) -> Result<bool> {
    Ok(!std::fs::read_to_string(folder.project().join("Cargo.toml"))?.trim_end().ends_with("[dependencies]"))
}

fn build(compiler: &Compiler) -> Result<()> {
    let output = compiler.folder.libraries(compiler.toolkit.host());
    std::fs::create_dir_all(&output)?;
    let library = compile::deliver_unit(compiler, &compile::Dependencies::default(), &output)?;
    let report = std::env::var_os(LIBRARY_REPORT).context("evcxr did not ask where the library is")?;
    Ok(std::fs::write(report, library.as_os_str().as_encoded_bytes())?)
}

fn run_cargo(compiler: &Compiler, arguments: &[OsString]) -> Result<i32> {
    let (toolkit, ours) = (&compiler.toolkit, tools(&compiler.folder));
    let path = platform::prepended("PATH", &[&toolkit.sysroot.join("bin")]);
    let path = std::env::join_paths(std::env::split_paths(&path).filter(|folder| *folder != ours))?;
    let settings: [(&str, &OsStr); 4] = [
        ("PATH", &path),
        ("CARGO", &toolkit.tool("cargo").into_os_string()),
        ("RUSTC", &toolkit.tool("rustc").into_os_string()),
        ("RUSTC_WRAPPER", &tool(&compiler.folder, "wrapper").into_os_string()),
    ];
    let status = platform::replace_process(Command::new(toolkit.tool("cargo")).args(arguments).envs(settings))?;
    Ok(status.code().unwrap_or(1))
}

/// Version 1 of `cargo metadata`, for evcxr's crate with no dependency. rust-analyzer has no need to read those.
fn lone_crate(project: &Path) -> serde_json::Value {
    let library = json!({
        "name": "ctx", "kind": ["cdylib"], "crate_types": ["cdylib"], "edition": "2024",
        "src_path": project.join("src/lib.rs"),
    });
    let package = json!({
        "name": "ctx", "version": "1.0.0", "id": "ctx", "edition": "2024", "dependencies": [], "features": {},
        "targets": [library], "manifest_path": project.join("Cargo.toml"),
    });
    json!({
        "version": 1, "packages": [package], "workspace_members": ["ctx"], "resolve": null,
        "workspace_root": project, "target_directory": project.join("target"),
    })
}
