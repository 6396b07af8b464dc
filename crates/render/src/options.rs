//! What `fitbook render` is asked to do.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Html,
    Slides,
    Pdf,
    SlidesPdf,
    Ipynb,
}

impl Format {
    pub(crate) fn ending(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Slides => "slides.html",
            Self::Pdf => "pdf",
            Self::SlidesPdf => "slides.pdf",
            Self::Ipynb => "ipynb",
        }
    }

    pub(crate) fn is_pdf(self) -> bool {
        matches!(self, Self::Pdf | Self::SlidesPdf)
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct Options {
    /// Notebooks, or folders of them
    #[arg(required = true, value_name = "NOTEBOOK_OR_DIR")]
    pub inputs: Vec<PathBuf>,
    /// What to write. Several may be joined by commas
    #[arg(long = "to", value_name = "FORMAT", value_delimiter = ',', ignore_case = true, default_value = "html")]
    pub formats: Vec<Format>,
    /// Where to write
    #[arg(long, value_name = "DIR", default_value = "rendered")]
    pub out: PathBuf,
    /// Leave out the solutions, and the outputs that would give them away
    #[arg(long)]
    pub student: bool,
    /// Use the stored outputs. This works for a notebook in any language
    #[arg(long)]
    pub no_execute: bool,
    /// Render again whenever a notebook is saved
    #[arg(long)]
    pub watch: bool,
    /// Fail a cell that takes longer than this
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<f64>,
    /// With --to ipynb, write each notebook over its source
    #[arg(long, conflicts_with_all = ["student", "watch"])]
    pub in_place: bool,
}

pub(crate) fn name_of(notebook: &Path) -> String {
    notebook.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Sorts "2-x" before "10-y".
fn natural_key(path: &Path) -> Vec<(u64, String)> {
    let name: Vec<_> = name_of(path).to_lowercase().chars().collect();
    let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
    runs.map(|run| (run.parse().unwrap_or(u64::MAX), run)).collect()
}

impl Options {
    /// Finds the mistakes that need no toolkit to be seen.
    pub fn check(&self) -> Result<()> {
        if self.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds < 1e9)) {
            bail!("--timeout takes a number of seconds above 0");
        } else if self.in_place && !self.formats.contains(&Format::Ipynb) {
            bail!("--in-place goes with --to ipynb");
        } else if self.formats.iter().any(|format| format.is_pdf()) {
            crate::find_browser()?;
        }
        self.notebooks().map(drop)
    }

    pub(crate) fn notebooks(&self) -> Result<Vec<PathBuf>> {
        let mut notebooks = Vec::<PathBuf>::new();
        for input in &self.inputs {
            if !input.metadata().with_context(|| format!("cannot read {}", input.display()))?.is_dir() {
                notebooks.push(input.clone());
                continue;
            }
            let is_notebook = |path: &PathBuf| {
                path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ipynb"))
                    && !name_of(path).starts_with('.')
            };
            let mut found: Vec<_> =
                std::fs::read_dir(input)?.flatten().map(|entry| entry.path()).filter(is_notebook).collect();
            if found.is_empty() {
                bail!("{} holds no notebooks", input.display());
            }
            found.sort_by_cached_key(|path| natural_key(path));
            notebooks.extend(found);
        }
        for (index, notebook) in notebooks.iter().enumerate() {
            if let Some(other) =
                notebooks[..index].iter().find(|other| name_of(other) == name_of(notebook)).filter(|_| !self.in_place)
            {
                bail!(
                    "{} and {} would be written to the same file. Render them to different folders.",
                    other.display(),
                    notebook.display()
                );
            }
            let target = self.target(notebook, Format::Ipynb).canonicalize().ok();
            let overwrites = target.is_some() && notebooks.iter().any(|source| source.canonicalize().ok() == target);
            if overwrites && self.formats.contains(&Format::Ipynb) && !self.in_place {
                bail!(
                    "this would write over {}. Choose another folder with --out, or ask for that with --in-place.",
                    notebook.display()
                );
            }
        }
        Ok(notebooks)
    }

    pub(crate) fn target(&self, notebook: &Path, format: Format) -> PathBuf {
        if self.in_place && format == Format::Ipynb {
            notebook.to_owned()
        } else {
            self.out.join(format!("{}.{}", name_of(notebook), format.ending()))
        }
    }
}
