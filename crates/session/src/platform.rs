//! All that differs between Linux, macOS and Windows. Only Linux is tested; the rest follows each system's documentation.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

/// The variable that lists where a process looks for dynamic libraries.
pub(crate) const LIBRARY_PATH: &str = cfg_select! {
    windows => "PATH",
    target_os = "macos" => "DYLD_FALLBACK_LIBRARY_PATH",
    _ => "LD_LIBRARY_PATH",
};

/// How to get the linker that rustc needs.
pub const LINKER_ADVICE: &str = cfg_select! {
    windows => "Install the Visual Studio Build Tools, with \"Desktop development with C++\".",
    target_os = "macos" => "Run `xcode-select --install`.",
    _ => "Install a C compiler: `sudo apt install build-essential` on Debian and Ubuntu, `sudo dnf install gcc` on Fedora.",
};

/// The names that Python 3 goes by.
pub const PYTHONS: &[&str] = if cfg!(windows) { &["py", "python"] } else { &["python3", "python"] };

/// The names of Chromium-family browsers, and the places outside PATH where they are installed.
pub const BROWSERS: &[&str] = cfg_select! {
    windows => &[
        "chrome",
        r"C:\Program Files\Google\Chrome\Application\chrome.exe",
        r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
    ],
    target_os = "macos" => &[
        "chromium",
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "/Applications/Chromium.app/Contents/MacOS/Chromium",
        "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    ],
    _ => &["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser"],
};

pub fn dynamic_library(name: &str) -> String {
    format!("{}{name}{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX)
}

pub fn executable(name: &str) -> String {
    format!("{name}{}", std::env::consts::EXE_SUFFIX)
}

/// Arguments that make rustc run its own lld, without the C compiler that takes as long again to start it.
///
/// The C compiler is what knows where the system's libraries are, so empty stand-ins for them are written into `work`.
/// A cell needs nothing of theirs that the standard library has not loaded, but a dependency might.
pub(crate) fn quick_linker_arguments(toolkit: &crate::Toolkit, work: &Path) -> std::io::Result<Vec<OsString>> {
    if !toolkit.host().ends_with("-linux-gnu") || !toolkit.standard_library().with_file_name("bin/rust-lld").exists() {
        return Ok(Vec::new());
    }
    for name in ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"] {
        std::fs::write(work.join(dynamic_library(name)), "/* */")?;
    }
    Ok(vec!["-Clinker=rust-lld".into(), "-Clinker-flavor=ld.lld".into(), "-L".into(), work.into()])
}

/// The Python of a virtual environment.
pub fn environment_python(environment: &Path) -> PathBuf {
    environment.join(if cfg!(windows) { "Scripts" } else { "bin" }).join(executable("python"))
}

/// Where Jupyter looks for a user's kernels.
pub fn jupyter_data_folder(home: &Path, data: &Path) -> PathBuf {
    if cfg!(target_os = "macos") { home.join("Library/Jupyter") } else { data.join("jupyter") }
}

/// A folder for temporary files whose path has no spaces, since evcxr's worker splits a library's path at them.
pub(crate) fn temporary_root() -> PathBuf {
    let usual = std::env::temp_dir();
    match usual.to_str().is_some_and(|path| !path.contains(' ')) {
        true => usual,
        false if cfg!(windows) => r"C:\Users\Public".into(),
        false => "/tmp".into(),
    }
}

/// Keeps `command` out of the process group that Jupyter and the terminal signal, so that it can outlive it to tidy up.
pub(crate) fn detach(command: &mut Command) {
    cfg_select! {
        windows => {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
        }
        _ => { std::os::unix::process::CommandExt::process_group(command, 0); }
    }
}

/// Kills a child that was [`detach`]ed, and on Unix whatever it has started.
#[allow(unsafe_code)]
pub(crate) fn kill_with_children(child: &mut Child) {
    #[cfg(unix)]
    // SAFETY: a plain system call, on the group that the child leads.
    unsafe {
        libc::killpg(child.id().cast_signed(), libc::SIGKILL);
    }
    let _ = child.kill();
}

/// Settings for the process that runs cells. glibc then asks for huge pages for large tables, as NumPy does.
pub(crate) fn worker_environment() -> Option<(&'static str, &'static str)> {
    Some(("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"))
        .filter(|(name, _)| cfg!(target_os = "linux") && std::env::var_os(name).is_none())
}

/// Has the system kill `command` if the thread that starts it dies, on the one system that can.
#[allow(unsafe_code, unused_variables)]
pub(crate) fn end_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

/// Runs `command` in place of this process where that is possible, so that signals reach it, and else waits for it.
pub fn replace_process(command: &mut Command) -> std::io::Result<ExitStatus> {
    cfg_select! {
        unix => Err(std::os::unix::process::CommandExt::exec(command)),
        _ => command.status(),
    }
}

/// Gives a program a second name.
pub(crate) fn link(program: &Path, name: &Path) -> std::io::Result<()> {
    cfg_select! {
        unix => std::os::unix::fs::symlink(program, name),
        // A symbolic link needs a privilege there, and a hard one cannot cross volumes.
        _ => std::fs::hard_link(program, name).or_else(|_| std::fs::copy(program, name).map(drop)),
    }
}

/// How a worker ended, in words.
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    let signal: Option<i32> = cfg_select! {
        unix => std::os::unix::process::ExitStatusExt::signal(&status),
        _ => None,
    };
    const WINDOWS_STACK_OVERFLOW: i32 = 0xC000_00FD_u32 as i32;
    match (signal, status.code()) {
        (Some(11), _) | (_, Some(WINDOWS_STACK_OVERFLOW)) => {
            "The cell crashed, most likely by a stack overflow: a function that calls itself without end, or a huge array.".into()
        }
        (Some(9), _) => "The cell was killed, most likely for using too much memory.".into(),
        (_, Some(code)) => format!("The cell ended the process that runs it, with exit code {code}."),
        _ => format!("The cell crashed ({status})."),
    }
}

/// The parent process, which changes when it dies. `None` where that cannot be seen.
pub fn parent_id() -> Option<u32> {
    cfg_select! {
        unix => Some(std::os::unix::process::parent_id()),
        _ => None,
    }
}

/// Whether this process runs as root, going by who owns a file that it makes.
pub fn is_root() -> bool {
    cfg_select! {
        unix => tempfile::tempfile().and_then(|file| file.metadata()).is_ok_and(|file| std::os::unix::fs::MetadataExt::uid(&file) == 0),
        _ => false,
    }
}

/// Lets only its owner into a folder.
pub(crate) fn make_private(folder: &Path) -> std::io::Result<()> {
    set_mode(folder, 0o700)
}

/// Lets everyone read a file or a folder, and run it if its owner can, whatever the umask.
pub fn make_public(path: &Path) -> std::io::Result<()> {
    let runs = cfg_select! {
        unix => std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o100 != 0,
        _ => false,
    };
    set_mode(path, if runs { 0o755 } else { 0o644 })
}

#[cfg_attr(windows, allow(unused_variables))]
fn set_mode(path: &Path, mode: u32) -> std::io::Result<()> {
    cfg_select! {
        unix => std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)),
        _ => Ok(()),
    }
}

/// `folders`, followed by those that the variable lists now.
pub fn prepended(variable: &str, folders: &[&Path]) -> OsString {
    let old = std::env::var_os(variable).unwrap_or_default();
    let old = std::env::split_paths(&old).filter(|folder| !folder.as_os_str().is_empty());
    std::env::join_paths(folders.iter().map(|folder| folder.to_path_buf()).chain(old)).unwrap_or_default()
}

/// Sets a variable in this process. evcxr takes its first settings from nowhere else.
#[allow(unsafe_code)]
pub(crate) fn set_environment(name: &str, value: &OsStr) {
    // SAFETY: only `Session::start` calls this, and it requires that no other thread has been started.
    unsafe { std::env::set_var(name, value) }
}
