//! A private JupyterLab, and the lectures to open in it.

use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use fitbook_render::{Format, Notebook, Options};
use fitbook_session::platform;

use crate::home::{Home, claim, is_vacant};
use crate::progress::Progress;
use crate::{install, source};

const JUPYTERLAB: &str = "jupyterlab>=4.4,<5";
/// About how many packages that comes to.
const PACKAGES: usize = 90;

fn environment(home: &Home) -> PathBuf {
    home.jupyter().join("environment")
}

pub fn has_jupyterlab(home: &Home) -> bool {
    environment(home).join("complete").exists() && platform::environment_python(&environment(home)).exists()
}

pub fn find_python() -> Result<PathBuf> {
    let is_recent = |python: &PathBuf| {
        Command::new(python)
            .args(["-I", "-c", "import sys; sys.exit(sys.version_info < (3, 9))"])
            .output()
            .is_ok_and(|run| run.status.success())
    };
    let python = platform::PYTHONS.iter().filter_map(|name| which::which(name).ok()).find(is_recent);
    python.context("JupyterLab needs Python 3.9 or later, and there is none on PATH. `fitbook render` works without it")
}

/// A Python module of the private environment, with settings and data of its own. `-I` keeps a student's `random.py`
/// from being imported.
fn python(home: &Home, module: &str) -> Command {
    let python = platform::environment_python(&environment(home));
    let mut command = Command::new(&python);
    command.args(["-I", "-m", module]).env("PATH", platform::prepended("PATH", python.parent().as_slice()));
    command
        .env("JUPYTER_DATA_DIR", home.jupyter().join("data"))
        .env("JUPYTER_CONFIG_DIR", home.jupyter().join("config"));
    command.env("JUPYTER_PATH", platform::prepended("JUPYTER_PATH", &[&home.jupyter().join("data")]));
    command
}

pub fn ensure_jupyterlab(home: &Home) -> Result<()> {
    let _lock = home.lock()?;
    if !has_jupyterlab(home) {
        let system = find_python()?;
        claim(&home.jupyter())?;
        let mut progress = Progress::new("Installing JupyterLab into a private environment.", PACKAGES);
        let made = Command::new(system).args(["-I", "-m", "venv", "--clear"]).arg(environment(home)).output()?;
        if !made.status.success() {
            let reason = String::from_utf8_lossy(&[made.stdout, made.stderr].concat()).into_owned();
            bail!(
                "Python cannot make an environment. On Debian and Ubuntu, run `sudo apt install python3-venv`.\n{reason}"
            );
        }
        let mut pip = python(home, "pip")
            .args(["install", "--no-compile", "--disable-pip-version-check", JUPYTERLAB])
            .stdout(Stdio::piped())
            .spawn()?;
        for line in BufReader::new(pip.stdout.take().context("no pipe")?).lines() {
            line?.strip_prefix("Collecting ").into_iter().for_each(|package| progress.advance(package));
        }
        if !pip.wait()?.success() {
            bail!("pip could not install JupyterLab; its reason is above. The first run needs a network.");
        }
        // The offer of Jupyter's news would be the first thing on the projector.
        let settings = home.jupyter().join("config/labconfig");
        fs::create_dir_all(&settings)?;
        fs::write(
            settings.join("page_config.json"),
            r#"{"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": true}}"#,
        )?;
        fs::write(environment(home).join("complete"), JUPYTERLAB)?;
    }
    install::register(home, &home.jupyter().join("data/kernels/fitbook"))
}

/// Writes the lectures into `folder`, and gives the notebooks' paths.
fn write_lectures(folder: &Path, for_students: bool) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut notebooks = Vec::new();
    for (name, content) in source::lectures() {
        let path = folder.join(name);
        let is_notebook = path.extension().is_some_and(|ending| ending == "ipynb");
        let copy = (is_notebook && for_students)
            .then(|| Notebook::parse(content)?.for_students().map(|copy| copy.to_json()))
            .transpose()?;
        fitbook_render::write_whole(&path, |out| Ok(out.write_all(copy.as_ref().map_or(content, String::as_bytes))?))?;
        notebooks.extend(is_notebook.then_some(path));
    }
    Ok(notebooks)
}

/// Runs the lectures once, so that their cells are compiled before anyone waits for them.
pub fn compile_lectures(home: &Home) -> Result<()> {
    eprintln!("Compiling the lectures' cells.");
    let folder = tempfile::tempdir()?;
    let options =
        Options { inputs: write_lectures(folder.path(), false)?, formats: Vec::<Format>::new(), ..Options::default() };
    fitbook_render::render(&options, &home.settings()).map(drop)
}

pub fn open(folder: &Path, for_students: bool, jupyter_arguments: &[OsString]) -> Result<ExitCode> {
    let home = Home::of_user()?;
    // Looked for first, so that its absence shows before the long build and not after.
    if !has_jupyterlab(&home) {
        find_python()?;
    }
    if install::ensure_toolkit(&home, None)? {
        compile_lectures(&home)?;
    }
    ensure_jupyterlab(&home)?;
    if is_vacant(folder) {
        // Only what was just written is trusted, which lets its figures move before any cell is run.
        let trusted = python(&home, "jupyter").arg("trust").args(write_lectures(folder, for_students)?).output()?;
        if !trusted.status.success() {
            eprintln!(
                "The lectures could not be marked as trusted, so figures will be still until their cells are run."
            );
        }
        eprintln!("The lectures are in {}.", folder.display());
    } else if for_students {
        eprintln!(
            "{} has files already, so it is opened as it is. For fresh students' copies, name a new folder.",
            folder.display()
        );
    }
    let mut lab = python(&home, "jupyterlab");
    lab.arg("--ip=127.0.0.1")
        .arg("--MappingKernelManager.default_kernel_name=fitbook")
        .args(platform::is_root().then_some("--allow-root"));
    // Jupyter makes up a token, unless this variable is set, even to nothing.
    if std::env::var_os("JUPYTER_TOKEN").is_some_and(|token| token.is_empty()) {
        lab.env_remove("JUPYTER_TOKEN");
    }
    let status = platform::replace_process(lab.args(jupyter_arguments).current_dir(folder))
        .context("cannot start JupyterLab")?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
