//! Where fitbook keeps things.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fitbook_session::{Settings, Toolkit, platform};

use crate::source;

/// Marks a folder as made by fitbook. No other is ever emptied or removed.
const MARK: &str = ".made-by-fitbook";
pub const LOCK: &str = "install.lock";

/// A user's own folder, or one under a prefix that all of a machine's users read.
pub struct Home {
    pub root: PathBuf,
    prefix: Option<PathBuf>,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Home {
    pub fn of_user() -> Result<Self> {
        let root = variable("FITBOOK_HOME").or_else(|| Some(dirs::data_local_dir()?.join("fitbook")));
        Ok(Self {
            root: std::path::absolute(
                root.context("there is no home folder. Set FITBOOK_HOME to a folder that fitbook may use")?,
            )?,
            prefix: None,
        })
    }

    pub fn new(prefix: Option<&Path>) -> Result<Self> {
        prefix.map_or_else(Self::of_user, |prefix| Ok(Self::under(std::path::absolute(prefix)?)))
    }

    fn under(prefix: PathBuf) -> Self {
        Self { root: prefix.join("share/fitbook"), prefix: Some(prefix) }
    }

    pub fn is_shared(&self) -> bool {
        self.prefix.is_some()
    }

    pub fn toolkits(&self) -> PathBuf {
        self.root.join("toolkits")
    }

    /// Where this binary installs its toolkit.
    pub fn own_toolkit(&self) -> PathBuf {
        self.toolkits().join(source::id())
    }

    /// The toolkit to use: the one that an installed copy of the binary stands in, the user's own, or a shared one
    /// under the binary's prefix or `/usr/local`.
    pub fn toolkit(&self) -> PathBuf {
        let binary = std::env::current_exe().unwrap_or_default();
        let prefixes = [binary.ancestors().nth(2), Some(Path::new("/usr/local"))].into_iter().flatten();
        let shared = prefixes.map(|prefix| Self::under(prefix.to_owned()).own_toolkit());
        let mut places = binary.parent().map(Path::to_owned).into_iter().chain([self.own_toolkit()]).chain(shared);
        places.find(|folder| !self.is_shared() && Toolkit::is_in(folder)).unwrap_or_else(|| self.own_toolkit())
    }

    pub fn cells(&self) -> PathBuf {
        self.root.join("cells")
    }

    pub fn build(&self) -> PathBuf {
        self.root.join("build")
    }

    /// cargo's target folder for the toolkit. Developers share their own with it.
    pub fn target(&self) -> Result<PathBuf> {
        Ok(std::path::absolute(variable("FITBOOK_BUILD_DIR").unwrap_or_else(|| self.build().join("target")))?)
    }

    pub fn jupyter(&self) -> PathBuf {
        self.root.join("jupyter")
    }

    /// Where a Jupyter that fitbook did not install finds the kernel.
    pub fn kernel_spec(&self) -> Result<PathBuf> {
        let usual = || Some(platform::jupyter_data_folder(&dirs::home_dir()?, &dirs::data_dir()?));
        let data = self
            .prefix
            .as_ref()
            .map(|prefix| prefix.join("share/jupyter"))
            .or_else(|| variable("JUPYTER_DATA_DIR"))
            .or_else(usual);
        Ok(data.context("cannot find Jupyter's folder. Set JUPYTER_DATA_DIR")?.join("kernels/fitbook"))
    }

    pub fn settings(&self) -> Settings {
        Settings { toolkit: self.toolkit(), cache: self.cells() }
    }

    /// Held while installing. The system lets go of it when the process ends, however it ends.
    pub fn lock(&self) -> Result<File> {
        let file = fs::create_dir_all(&self.root).and_then(|()| File::create(self.root.join(LOCK)));
        let file = file.with_context(|| {
            format!("cannot write in {}. Free some space, or set FITBOOK_HOME to another folder", self.root.display())
        })?;
        if file.try_lock().is_err() {
            eprintln!("Another fitbook is installing. Waiting for it to finish.");
            file.lock()?;
        }
        Ok(file)
    }
}

pub fn is_ours(folder: &Path) -> bool {
    folder.join(MARK).exists()
}

pub fn is_vacant(folder: &Path) -> bool {
    !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

/// Makes `folder` if it is not there, and refuses one that holds somebody else's files.
pub fn claim(folder: &Path) -> Result<()> {
    if !is_ours(folder) && !is_vacant(folder) {
        bail!(
            "{} holds files that fitbook did not make. Move them, or set FITBOOK_HOME to another folder.",
            folder.display()
        );
    }
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(folder.join(MARK), ""))
        .with_context(|| format!("cannot write in {}", folder.display()))
}
