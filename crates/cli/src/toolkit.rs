//! Building the toolkit with cargo, and collecting what cells need of it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use fitbook_session::help::Api;
use fitbook_session::{Toolkit, platform};
use serde_json::Value;

use crate::home::{Home, claim, is_vacant};
use crate::progress::Progress;
use crate::source;

/// What a first build takes on disk, with some to spare.
pub const SPACE_NEEDED: u64 = 3 << 30;

/// The source that completion is told of: a crate, and paths in it.
const DOCUMENTED: &[(&str, &[&str])] = &[
    ("fitbook", &["src/data", "src/model", "src/figure", "src/display"]),
    ("polars_core", &["src/frame/mod.rs", "src/frame/dataframe.rs", "src/series/mod.rs"]),
    ("polars_lazy", &["src/frame/mod.rs"]),
    (
        "polars_plan",
        &[
            "src/dsl/mod.rs",
            "src/dsl/arity.rs",
            "src/dsl/arithmetic.rs",
            "src/dsl/statistics.rs",
            "src/dsl/string.rs",
            "src/dsl/dt.rs",
            "src/dsl/functions",
            "src/plans/lit.rs",
        ],
    ),
];

pub fn check_linker(toolkit: &Toolkit) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder. Free some space, or set TMPDIR")?;
    fs::write(folder.path().join("main.rs"), "fn main() {}")
        .context("cannot write a temporary file. Free some space, or set TMPDIR")?;
    let output = Command::new(toolkit.tool("rustc")).arg("main.rs").current_dir(folder.path()).output()?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!(
            "Rust cannot link a program ({}). {}",
            message.lines().next().unwrap_or_default(),
            platform::LINKER_ADVICE
        );
    }
    Ok(())
}

pub fn check_space(folder: &Path, needed: u64) -> Result<()> {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    let free = fs4::available_space(existing).unwrap_or(u64::MAX);
    if free < needed {
        bail!(
            "{} has {} MB free, and fitbook needs {} MB. Free some space, or set FITBOOK_HOME to a folder on another disk.",
            existing.display(),
            free >> 20,
            needed >> 20
        );
    }
    Ok(())
}

fn cargo(toolkit: &Toolkit, source: &Path, target: &Path) -> Command {
    let mut cargo = Command::new(toolkit.tool("cargo"));
    cargo.current_dir(source).env("CARGO_TARGET_DIR", target).env("RUSTC", toolkit.tool("rustc")).stdin(Stdio::null());
    cargo
}

/// cargo's record of each crate that it built or found fresh.
fn compile(toolkit: &Toolkit, user: &Home) -> Result<Vec<Value>> {
    let (source, target, log) = (user.build().join("source"), user.target()?, user.build().join("cargo.log"));
    check_linker(toolkit)?;
    if is_vacant(&target) {
        check_space(&target, SPACE_NEEDED)?;
    }
    claim(&user.build())?;
    source::unpack(&source)?;
    eprintln!("Fetching the toolkit's crates.");
    let tree = cargo(toolkit, &source, &target)
        .args(["tree", "--package=fitbook-toolkit", "--edges=normal,build", "--prefix=none"])
        .output()?;
    let crates: std::collections::BTreeSet<_> =
        tree.stdout.lines().map_while(Result::ok).map(|line| line.replace(" (*)", "")).collect();
    if !tree.status.success() {
        bail!(
            "cargo cannot fetch the crates. The first run needs a network.\n{}",
            String::from_utf8_lossy(&tree.stderr)
        );
    }

    let mut progress = Progress::new(
        "Building the toolkit. This is done once, and takes about a quarter of an hour on two cores.",
        crates.len(),
    );
    let mut child = cargo(toolkit, &source, &target)
        .args([
            "rustc",
            "--release",
            "--package=fitbook-toolkit",
            "--message-format=json-render-diagnostics",
            "--",
            "-Cprefer-dynamic",
            "-Cstrip=symbols",
        ])
        .stdout(Stdio::piped())
        .stderr(File::create(&log)?)
        .spawn()?;
    let mut artifacts = Vec::new();
    for line in BufReader::new(child.stdout.take().context("no pipe")?).lines() {
        let message: Value = serde_json::from_str(&line?).unwrap_or_default();
        if message["reason"] == "compiler-artifact" && message["target"]["kind"][0] != "custom-build" {
            progress.advance(message["target"]["name"].as_str().unwrap_or_default());
            artifacts.push(message);
        }
    }
    if !child.wait()?.success() {
        check_space(&target, 200 << 20)?;
        let log = fs::read_to_string(&log).unwrap_or_default();
        let reason: Vec<_> = log.lines().skip_while(|line| !line.starts_with("error")).take(30).collect();
        bail!("The toolkit did not build. Running this again goes on from where it stopped.\n{}", reason.join("\n"));
    }
    Ok(artifacts)
}

fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(|text| Some(text.as_str()?.to_owned())).collect()
}

/// Builds the toolkit into the empty `folder`, working in the user's own build folder.
pub fn build(folder: &Path, user: &Home) -> Result<()> {
    let mut toolkit = Toolkit::for_current_compiler(folder.to_owned())?;
    let artifacts = compile(&toolkit, user)?;
    fs::create_dir_all(toolkit.libraries())?;
    for artifact in &artifacts {
        // The crates' code is all in the dylib, so rustc needs only their metadata, and the procedural macros.
        let files: Vec<_> = strings(&artifact["filenames"]).into_iter().map(PathBuf::from).collect();
        let file = files.iter().find(|file| file.extension().is_some_and(|ending| ending == "rmeta"));
        for file in file.map_or(&files[..], std::slice::from_ref) {
            fs::copy(file, toolkit.libraries().join(file.file_name().context("cargo named no file")?))?;
        }
    }
    let mut api = Api::default();
    for (name, paths) in DOCUMENTED {
        let artifact = artifacts
            .iter()
            .find(|artifact| artifact["target"]["name"] == *name)
            .with_context(|| format!("cargo did not build {name}"))?;
        let manifest = Path::new(artifact["manifest_path"].as_str().unwrap_or_default());
        paths
            .iter()
            .try_for_each(|path| api.add_path(&manifest.with_file_name(path), &strings(&artifact["features"])))?;
    }
    api.save(&toolkit.api_index())?;
    toolkit.build = blake3::Hasher::new().update_reader(File::open(toolkit.library())?)?.finalize().to_string();
    toolkit.record(folder)
}
