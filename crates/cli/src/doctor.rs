//! Checking the set-up, and saying how to mend it.

use anyhow::{Context, Result, bail};
use fitbook_session::{Session, Settings, Toolkit};

use crate::home::Home;
use crate::{install, lab, toolkit};

fn run_a_cell(settings: &Settings) -> Result<String> {
    let started = std::time::Instant::now();
    // A cell that no cache can hold, so that the compiler and the linker are really tried.
    let cell = format!("let _ = {:?}; datasets::credit_scores()?.height()", format!("{started:?}"));
    match Session::start(settings)?.execute(&cell, 1, &Vec::new, &mut drop) {
        Ok(()) => Ok(format!("a new cell ran in {:.1} s", started.elapsed().as_secs_f64())),
        Err(failure) => bail!("{}", failure.message.lines().next().unwrap_or_default()),
    }
}

fn registered_kernel(home: &Home) -> Result<String> {
    let specs = [home.kernel_spec()?, home.jupyter().join("data/kernels/fitbook")];
    let folder = specs
        .iter()
        .find(|folder| folder.exists())
        .context("no Jupyter has been told of the kernel. Run `fitbook install`")?;
    if !install::registered_binary(folder).is_some_and(|binary| binary.starts_with(home.toolkit()) && binary.exists()) {
        bail!("{} starts another version, or one that is gone. Run `fitbook install`.", folder.display());
    }
    Ok(folder.display().to_string())
}

/// Prints a line for each check, and says whether all that fitbook needs is there.
pub fn examine(home: &Home) -> bool {
    let mut is_well = true;
    let mut report = |name: &str, is_needed: bool, outcome: Result<String>| match outcome {
        Ok(finding) => println!("ok       {name}: {finding}"),
        Err(error) => {
            println!("{}  {name}: {error:#}", if is_needed { "PROBLEM" } else { "note   " });
            is_well &= !is_needed;
        }
    };
    let installed = Toolkit::open(&home.toolkit());
    let compiler = installed
        .as_ref()
        .map_or_else(|_| Toolkit::for_current_compiler(home.toolkit()), |toolkit| Ok(toolkit.clone()));
    let linker = compiler.as_ref().ok().map(toolkit::check_linker);
    report("Rust", true, compiler.map(|compiler| compiler.version().to_owned()));
    linker.into_iter().for_each(|linker| report("Linker", true, linker.map(|()| "works".to_owned())));
    let needed = if installed.is_ok() { 300 << 20 } else { toolkit::SPACE_NEEDED };
    report(
        "Disk",
        true,
        toolkit::check_space(&home.root, needed).map(|()| format!("there is room in {}", home.root.display())),
    );
    let was_interrupted = installed.is_err() && home.build().exists() && !home.toolkit().exists();
    let installed = installed.map_err(|error| {
        if was_interrupted {
            error.context("an install did not finish, and will go on where it stopped")
        } else {
            error
        }
    });
    let is_installed = installed.is_ok();
    report("Toolkit", true, installed.map(|toolkit| toolkit.folder.display().to_string()));
    if is_installed {
        report(
            "Cells",
            true,
            Home::of_user().and_then(|user| run_a_cell(&Settings { cache: user.cells(), ..home.settings() })),
        );
        report("Kernel", false, registered_kernel(home));
    }
    let jupyterlab = match lab::has_jupyterlab(home) {
        true => Ok(home.jupyter().display().to_string()),
        false => lab::find_python().and_then(|_| bail!("not installed yet. `fitbook lab` does that")),
    };
    report("JupyterLab", false, jupyterlab);
    report("Browser for PDF", false, fitbook_render::find_browser().map(|browser| browser.display().to_string()));
    is_well
}
