//! PDF, through a Chromium-family browser.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use fitbook_session::platform;

const PATIENCE: Duration = Duration::from_secs(180);

pub fn find_browser() -> Result<PathBuf> {
    match std::env::var_os("FITBOOK_BROWSER").filter(|name| !name.is_empty()) {
        Some(name) => {
            which::which(&name).with_context(|| format!("FITBOOK_BROWSER is {}, which cannot be run", name.display()))
        }
        None => platform::BROWSERS
            .iter()
            .find_map(|name| which::which(name).ok())
            .context("PDF needs Chromium, Chrome or Edge. Put one on PATH, or set FITBOOK_BROWSER to it"),
    }
}

pub(crate) fn print(page: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let [source, pdf, log, profile] = ["page.html", "page.pdf", "log", "profile"].map(|name| folder.path().join(name));
    std::fs::write(&source, page)?;
    let mut browser = Command::new(find_browser()?)
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args(["--disable-sync", "--no-pdf-header-footer", "--generate-pdf-document-outline"])
        // Chromium will not start as root with its sandbox on.
        .args(platform::is_root().then_some("--no-sandbox"))
        .args([format!("--user-data-dir={}", profile.display()), format!("--print-to-pdf={}", pdf.display())])
        .arg(url::Url::from_file_path(&source).map_err(|()| anyhow!("the temporary folder has no URL"))?.as_str())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(&log)?)
        .spawn()?;
    let started = Instant::now();
    while browser.try_wait()?.is_none() {
        if started.elapsed() > PATIENCE {
            browser.kill().and_then(|()| browser.wait())?;
            bail!("the browser did not print the page within {} s", PATIENCE.as_secs());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let said = || std::fs::read_to_string(&log).unwrap_or_default().lines().last().unwrap_or_default().to_owned();
    std::fs::read(pdf)
        .ok()
        .filter(|pdf| pdf.trim_ascii_end().ends_with(b"%%EOF"))
        .with_context(|| format!("the browser wrote no whole PDF. {}", said()))
}
