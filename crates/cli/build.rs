//! Embeds the toolkit's source and the lectures, so that the binary works when the checkout is gone.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const CONTENTS: [&str; 6] = ["Cargo.toml", "Cargo.lock", "src", "datasets", "crates/toolkit", "notebooks"];

fn main() -> io::Result<()> {
    let archive = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("source.tar");
    // A packaged crate cannot reach outside itself, so `scripts/package` puts the archive inside it.
    if Path::new("source.tar").exists() {
        println!("cargo::rerun-if-changed=source.tar");
        return fs::copy("source.tar", archive).map(drop);
    }
    let root = Path::new("../..");
    let mut builder = tar::Builder::new(fs::File::create(archive)?);
    builder.mode(tar::HeaderMode::Deterministic);
    for part in CONTENTS {
        println!("cargo::rerun-if-changed={}", root.join(part).display());
        let is_wanted = |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
        for entry in walkdir::WalkDir::new(root.join(part)).sort_by_file_name().into_iter().filter_entry(is_wanted) {
            let path = entry?.into_path();
            if path.is_file() {
                builder.append_path_with_name(&path, path.strip_prefix(root).expect("it was joined to the root"))?;
            }
        }
    }
    builder.finish()
}
