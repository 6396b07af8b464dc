//! The `fitbook` command.

#![forbid(unsafe_code)]

mod doctor;
mod home;
mod install;
mod lab;
mod progress;
mod source;
mod toolkit;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use fitbook_session::Settings;

use home::Home;

/// Teach and explore regression in Jupyter, in Rust.
///
/// FITBOOK_HOME moves everything that fitbook keeps for a user.
#[derive(Parser)]
#[command(name = "fitbook", version)]
enum Command {
    /// Set up whatever is missing, then open JupyterLab. A new folder gets the lectures
    Lab {
        #[arg(default_value = "fitbook-lectures")]
        dir: PathBuf,
        /// Hand out the lectures without their solutions
        #[arg(long)]
        student: bool,
        /// After `--`: options for JupyterLab, such as --no-browser
        #[arg(last = true)]
        jupyter: Vec<OsString>,
    },
    /// Run notebooks, and write them as pages, slides, PDF or notebooks
    Render(fitbook_render::Options),
    /// Build the toolkit, register the kernel with Jupyter, and install a private JupyterLab
    Install {
        /// Install one read-only toolkit for all users, under this folder, such as /usr/local
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
        /// Take the toolkit from a file made by `fitbook pack`, and build nothing
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// Leave out the private JupyterLab, and the compiling of the lectures' cells
        #[arg(long)]
        kernel_only: bool,
    },
    /// Pack the built toolkit into one file, for machines with the same platform and compiler
    Pack { file: PathBuf },
    /// Check the set-up, and say how to mend it
    Doctor {
        /// Check the installation under this folder
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
    /// Remove what fitbook installed, and none of your work
    Uninstall {
        /// Remove the installation under this folder
        #[arg(long, value_name = "DIR")]
        prefix: Option<PathBuf>,
    },
    /// What Jupyter starts
    Kernel { connection_file: PathBuf },
    /// What `render` starts for each notebook
    #[command(name = fitbook_render::EXECUTE_COMMAND, hide = true)]
    Execute { toolkit: PathBuf, cache: PathBuf },
    /// Writes the embedded source to standard output, for `scripts/package`
    #[command(hide = true)]
    Source,
}

fn install(home: &Home, pack: Option<PathBuf>, kernel_only: bool) -> Result<()> {
    if home.is_shared() {
        install::make_shared_folders(home)?;
    }
    install::ensure_toolkit(home, pack.as_deref())?;
    let spec = home.kernel_spec()?;
    install::register(home, &spec)?;
    println!("The kernel `fitbook` is registered in {}.", spec.display());
    if !kernel_only && !home.is_shared() {
        lab::compile_lectures(home)?;
        if let Err(error) = lab::ensure_jupyterlab(home) {
            eprintln!("The private JupyterLab is not installed, so `fitbook lab` will try again: {error:#}");
        }
    }
    Ok(())
}

fn run(command: Command) -> Result<ExitCode> {
    let code = |succeeded| if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    match command {
        Command::Lab { dir, student, jupyter } => return lab::open(&dir, student, &jupyter),
        Command::Render(options) => {
            let home = Home::of_user()?;
            options.check()?;
            if !options.no_execute {
                install::ensure_toolkit(&home, None)?;
            }
            return fitbook_render::render(&options, &home.settings()).map(code);
        }
        Command::Doctor { prefix } => return Ok(code(doctor::examine(&Home::new(prefix.as_deref())?))),
        Command::Install { prefix, from, kernel_only } => {
            install(&Home::new(prefix.as_deref())?, from, kernel_only)?;
        }
        Command::Pack { file } => install::pack(&Home::of_user()?, &file)?,
        Command::Uninstall { prefix } => install::uninstall(&Home::new(prefix.as_deref())?)?,
        Command::Kernel { connection_file } => fitbook_kernel::serve(&connection_file, &Home::of_user()?.settings())?,
        Command::Execute { toolkit, cache } => fitbook_render::execute_as_child(&Settings { toolkit, cache })?,
        Command::Source => std::io::stdout().write_all(source::ARCHIVE)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    fitbook_session::run_helper_role();
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        if error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>()).any(|cause| cause.kind() == std::io::ErrorKind::StorageFull) {
            eprintln!("The disk is full. Free some space, or set FITBOOK_HOME to a folder on another disk, and run this again.");
        }
        ExitCode::FAILURE
    })
}
