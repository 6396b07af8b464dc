//! Compiled units, kept by the hash of all that went into them. The folder may be deleted at any time.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Compiled, Compiler, Unit};
use crate::draft::Plan;

/// Past this, the entries that were used longest ago are deleted.
const MOST_BYTES: u64 = 200 << 20;

/// A unit that holds a cell's function. It only saves finding that out again: the unit is still checked in the cache.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hint {
    pub(crate) unit: Unit,
    pub(crate) plan: Plan,
}

/// Something outside the source that a compile read, and a hash of what it found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Read {
    is_file: bool,
    name: String,
    found: Option<String>,
}

impl Compiler {
    pub(super) fn key(&self, parts: &[&str]) -> String {
        let mut hasher = blake3::Hasher::new();
        for part in [&self.toolkit.build[..], &self.toolkit.compiler, include_str!("mod.rs")].iter().chain(parts) {
            hasher.update(&part.len().to_le_bytes()).update(part.as_bytes());
        }
        hasher.finalize().to_hex()[..40].to_owned()
    }

    fn read_now(&self, is_file: bool, name: &str) -> Read {
        let content = match name {
            _ if is_file => fs::read(self.home.join(name)).ok(),
            super::FOLDER_VARIABLE => Some(self.home.clone().into_os_string().into_encoded_bytes()),
            _ => std::env::var_os(name).map(|value| value.into_encoded_bytes()),
        };
        Read { is_file, name: name.to_owned(), found: content.map(|content| blake3::hash(&content).to_string()) }
    }

    /// From rustc's dep-info, which has a rule with no body for each file, and a comment for each variable.
    pub(super) fn reads(&self, dep_info: &str) -> Vec<Read> {
        let read = |line: &str| match line.strip_prefix("# env-dep:") {
            Some(variable) => Some(self.read_now(false, variable.split('=').next()?)),
            None => Some(self.read_now(true, &line.strip_suffix(':')?.replace("\\ ", " "))),
        };
        dep_info.lines().filter_map(read).collect()
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let path = self.cache.join(name);
        let value = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        touch(&path);
        Some(value)
    }

    /// A cache that cannot be written only costs time, so failures are ignored.
    fn put(&self, name: &str, content: &[u8]) {
        let write = || -> std::io::Result<()> {
            fs::create_dir_all(&self.cache)?;
            let draft = tempfile::NamedTempFile::new_in(&self.cache)?;
            fs::write(&draft, content)?;
            Ok(draft.persist(self.cache.join(name)).map(drop)?)
        };
        let _ = write();
    }

    fn save(&self, name: &str, value: &impl Serialize) {
        self.put(name, &serde_json::to_vec(value).unwrap_or_default());
    }

    pub(super) fn fetch(&self, key: &str, destination: Option<&Path>) -> Option<Compiled> {
        // The library goes by its own hash, so that it can never be paired with the record of another compile.
        let (compiled, name): (Compiled, String) = self.load(&format!("{key}.json"))?;
        if compiled.reads.iter().any(|read| *read != self.read_now(read.is_file, &read.name)) {
            return None;
        }
        let library = fs::read(self.cache.join(&name)).ok().filter(|library| library_name(library) == name)?;
        touch(&self.cache.join(name));
        // A copy, since the loader would take a link for the library that it has already, statics and all.
        destination.map_or(Ok(()), |destination| fs::write(destination, library)).ok().map(|()| compiled)
    }

    pub(super) fn store(&self, key: &str, compiled: &Compiled, library: &Path) {
        if let Ok(library) = fs::read(library) {
            self.put(&library_name(&library), &library);
            self.save(&format!("{key}.json"), &(compiled, library_name(&library)));
        }
    }

    fn hint_name(&self, cell: &str) -> String {
        format!("{}.hint", self.key(&[cell, &format!("{:?}", self.dependency_hashes())]))
    }

    pub(crate) fn hint(&self, cell: &str) -> Option<Hint> {
        self.load(&self.hint_name(cell))
    }

    pub(crate) fn remember(&self, cell: &str, hint: &Hint) {
        self.save(&self.hint_name(cell), hint);
    }

    pub(crate) fn trim_cache(&self) {
        trim(&self.cache, MOST_BYTES);
    }
}

fn library_name(library: &[u8]) -> String {
    format!("{}.library", &blake3::hash(library).to_hex()[..40])
}

fn touch(path: &Path) {
    let _ = File::options().append(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Deletes the entries that were used longest ago, until the rest fit. Files that are not entries are left alone.
pub fn trim(folder: &Path, most_bytes: u64) {
    let is_entry = |entry: &fs::DirEntry| {
        entry
            .path()
            .file_stem()
            .is_some_and(|stem| stem.len() == 40 && stem.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(is_entry);
    let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(about, _)| std::cmp::Reverse(about.modified().ok()));
    let mut total = 0;
    for (about, path) in files {
        total += about.len().next_multiple_of(4096);
        if total > most_bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn trimming_keeps_the_files_used_last() {
        let folder = tempfile::tempdir().unwrap();
        for age in 0..5 {
            let path = folder.path().join(format!("{age:040}"));
            fs::write(&path, [0; 4096]).unwrap();
            File::options()
                .append(true)
                .open(path)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age * 60))
                .unwrap();
        }
        fs::write(folder.path().join("mine"), [0; 9000]).unwrap();
        trim(folder.path(), 2 * 4096);
        let mut left: Vec<_> = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, [&format!("{:040}", 0)[..], &format!("{:040}", 1), "mine"]);
    }
}
