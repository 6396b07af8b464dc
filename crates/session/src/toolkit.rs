//! An installed toolkit: the dylib, what rustc must read to use it, and the compiler that built it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::platform;

const MANIFEST: &str = "toolkit.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolkit {
    pub folder: PathBuf,
    /// Differs for every build, so that no cell compiled against another is ever reused.
    pub build: String,
    /// What `rustc -vV` prints. A Rust dylib works with that compiler alone.
    pub compiler: String,
    pub sysroot: PathBuf,
}

fn ask(rustc: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new(rustc)
        .args(arguments)
        .output()
        .context("Rust is not installed, or not on PATH. Get it from https://rustup.rs")?;
    if !output.status.success() {
        bail!("`{}` does not work: {}", rustc.display(), String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

impl Toolkit {
    /// A toolkit in `folder` for the compiler on PATH. It is not built yet.
    pub fn for_current_compiler(folder: PathBuf) -> Result<Self> {
        let rustc = Path::new("rustc");
        Ok(Self {
            folder,
            build: String::new(),
            compiler: ask(rustc, &["-vV"])?,
            sysroot: ask(rustc, &["--print", "sysroot"])?.into(),
        })
    }

    /// The toolkit in `folder`, with a compiler that can use it: the one that built it, or the same version on PATH.
    pub fn open(folder: &Path) -> Result<Self> {
        let manifest = std::fs::read(folder.join(MANIFEST)).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let Some(recorded): Option<Self> = manifest else {
            bail!("The toolkit is not installed. Run `fitbook install`.")
        };
        let toolkit = Self { folder: folder.to_owned(), ..recorded };
        if !toolkit.library().exists() {
            bail!("The toolkit in {} is damaged. Run `fitbook install`.", folder.display());
        }
        if ask(&toolkit.tool("rustc"), &["-vV"]).is_ok_and(|version| version == toolkit.compiler) {
            return Ok(toolkit);
        }
        let current = Self::for_current_compiler(toolkit.folder.clone())?;
        if current.compiler != toolkit.compiler {
            bail!(
                "The toolkit was built by {}, and Rust is now {}. Run `fitbook install` to build it again.",
                toolkit.version(),
                current.version()
            );
        }
        Ok(Self { sysroot: current.sysroot, ..toolkit })
    }

    /// Whether a whole toolkit was put in `folder`, for whichever compiler.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    /// Writes the manifest into `folder`, which marks the toolkit there as whole.
    pub fn record(&self, folder: &Path) -> Result<()> {
        Ok(std::fs::write(folder.join(MANIFEST), serde_json::to_vec_pretty(self)?)?)
    }

    /// As in "rustc 1.95.0 (59807616e 2026-04-14)".
    pub fn version(&self) -> &str {
        self.compiler.lines().next().unwrap_or_default()
    }

    pub fn host(&self) -> &str {
        self.compiler.lines().find_map(|line| line.strip_prefix("host: ")).unwrap_or_default()
    }

    /// The dylib, and the metadata of the crates in it.
    pub fn libraries(&self) -> PathBuf {
        self.folder.join("lib")
    }

    pub fn library(&self) -> PathBuf {
        self.libraries().join(platform::dynamic_library("fitbook_toolkit"))
    }

    pub fn api_index(&self) -> PathBuf {
        self.folder.join("api.json")
    }

    /// `rustc` or `cargo` itself, and not rustup's proxy for it.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(platform::executable(name))
    }

    pub(crate) fn standard_library(&self) -> PathBuf {
        self.sysroot.join("lib/rustlib").join(self.host()).join("lib")
    }
}
