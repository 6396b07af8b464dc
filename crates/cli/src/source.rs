//! The source and the lectures that are embedded in the binary.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/source.tar"));
const LECTURES: &str = "notebooks";

fn files() -> impl Iterator<Item = (PathBuf, &'static [u8])> {
    let mut archive = tar::Archive::new(std::io::Cursor::new(ARCHIVE));
    let file = |entry: std::io::Result<tar::Entry<'_, _>>| {
        let entry = entry?;
        std::io::Result::Ok((
            entry.path()?.into_owned(),
            &ARCHIVE[entry.raw_file_position() as usize..][..entry.size() as usize],
        ))
    };
    let files: std::io::Result<Vec<_>> = archive.entries_with_seek().and_then(|entries| entries.map(file).collect());
    files.expect("the build script wrote a sound archive").into_iter()
}

fn toolkit_files() -> impl Iterator<Item = (PathBuf, &'static [u8])> {
    files().filter(|(path, _)| !path.starts_with(LECTURES))
}

/// The lectures and the files beside them.
pub fn lectures() -> impl Iterator<Item = (PathBuf, &'static [u8])> {
    files().filter_map(|(path, content)| Some((path.strip_prefix(LECTURES).ok()?.to_owned(), content)))
}

/// Names the toolkit that this binary builds.
pub fn id() -> String {
    let mut hasher = blake3::Hasher::new();
    toolkit_files().for_each(|(_, content)| _ = hasher.update(content));
    hasher.finalize().to_hex()[..16].to_owned()
}

/// Writes the toolkit's source into `folder`. Files that are right already are left, so that cargo does not rebuild them.
pub fn unpack(folder: &Path) -> Result<()> {
    let mut written = BTreeSet::new();
    for (name, content) in toolkit_files() {
        let path = folder.join(&name);
        // The command's own crates are not part of this copy.
        let manifest = (name == Path::new("Cargo.toml"))
            .then(|| String::from_utf8_lossy(content).replace("default-members = [\"crates/cli\"]", ""));
        let content = manifest.as_ref().map_or(content, String::as_bytes);
        if !fs::read(&path).is_ok_and(|old| old == content) {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(&path, content)?;
        }
        written.insert(path);
    }
    for entry in walkdir::WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.is_file() && !written.contains(&path) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
