//! Putting a toolkit in place, telling Jupyter of the kernel, and taking both away again.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fitbook_session::{Toolkit, platform};
use flate2::Compression;
use serde_json::json;

use crate::home::{Home, LOCK, claim, is_ours};
use crate::{source, toolkit};

/// Several times what a toolkit comes to.
const MOST_PACK_BYTES: u64 = 4 << 30;

/// Makes sure that `home` has a toolkit that works, from `pack` if there is one and else by building it. Says whether
/// it had to install one.
pub fn ensure_toolkit(home: &Home, pack: Option<&Path>) -> Result<bool> {
    let Err(fault) = Toolkit::open(&home.toolkit()) else { return Ok(false) };
    let folder = home.own_toolkit();
    if home.toolkit() != folder && std::env::current_exe()?.starts_with(home.toolkit()) {
        bail!("{fault}\nThis copy of fitbook uses only the toolkit beside it, so do that with a copy from elsewhere.");
    }
    let user = Home::of_user()?;
    let _locks = (home.lock()?, if home.root != user.root { Some(user.lock()?) } else { None });
    if Toolkit::open(&folder).is_ok() {
        return Ok(false);
    }
    // It is made beside its place and moved there whole, so that an interrupted install leaves nothing that looks done.
    claim(&home.toolkits())?;
    let draft = home.toolkits().join("draft");
    remove(&draft)?;
    match pack {
        Some(pack) => unpack(pack, &draft).with_context(|| format!("cannot install from {}", pack.display()))?,
        None => toolkit::build(&draft, &user)?,
    }
    copy_binary(&draft)?;
    remove(&folder)?;
    fs::rename(&draft, &folder)?;
    // One earlier version is kept, since kernels may still be running on it.
    let mut others: Vec<_> = fs::read_dir(home.toolkits())?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir() && *path != folder)
        .collect();
    others.sort_by_key(|path| std::cmp::Reverse(path.metadata().and_then(|about| about.modified()).ok()));
    others.iter().skip(1).try_for_each(|path| remove(path))?;
    Ok(true)
}

/// Makes the missing folders of a shared home readable by all, whatever the umask. Those that exist are left as they are.
pub fn make_shared_folders(home: &Home) -> Result<()> {
    for folder in [home.root.clone(), home.kernel_spec()?] {
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        missing.into_iter().try_for_each(platform::make_public)?;
    }
    Ok(())
}

fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}

/// Jupyter starts this copy, which outlives the checkout or the package that the binary came from.
fn copy_binary(toolkit: &Path) -> Result<PathBuf> {
    let (own, copy) = (std::env::current_exe()?, toolkit.join(platform::executable("fitbook")));
    if fs::read(&copy).ok() != Some(fs::read(&own)?) {
        let draft = tempfile::NamedTempFile::new_in(toolkit)?.into_temp_path();
        fs::copy(own, &draft)?;
        draft.persist(&copy)?;
    }
    Ok(copy)
}

/// The copy of the binary for Jupyter to start. A toolkit that is not this home's own has one already.
fn kernel_binary(home: &Home) -> Result<PathBuf> {
    match home.toolkit() {
        own if own == home.own_toolkit() => copy_binary(&own),
        other => Ok(other.join(platform::executable("fitbook"))),
    }
}

/// The program that the specification in `folder` starts.
pub fn registered_binary(folder: &Path) -> Option<PathBuf> {
    let spec: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("kernel.json")).ok()?).ok()?;
    spec["argv"][0].as_str().map(PathBuf::from)
}

/// Writes the kernel's specification into `folder`.
pub fn register(home: &Home, folder: &Path) -> Result<()> {
    let mut spec = json!({
        "argv": [kernel_binary(home)?, "kernel", "{connection_file}"],
        "display_name": "Rust (fitbook)",
        "language": "rust",
        "interrupt_mode": "message",
    });
    // Under a prefix, each user keeps compiled cells in their own home.
    if !home.is_shared() {
        spec["env"] = json!({ "FITBOOK_HOME": home.root });
    }
    claim(folder)?;
    fs::write(folder.join("kernel.json"), format!("{spec:#}\n"))?;
    if home.is_shared() {
        for entry in
            [&home.toolkits(), &home.root.join(LOCK), folder].into_iter().flat_map(walkdir::WalkDir::new).flatten()
        {
            platform::make_public(entry.path())?;
        }
    }
    Ok(())
}

pub fn pack(home: &Home, file: &Path) -> Result<()> {
    let toolkit = Toolkit::open(&home.toolkit())?;
    kernel_binary(home)?;
    fitbook_render::write_whole(file, |out| {
        let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(out, Compression::fast()));
        builder.append_dir_all(source::id(), &toolkit.folder)?;
        Ok(builder.into_inner()?.finish().map(drop)?)
    })?;
    println!(
        "Wrote {}, for {} on {}.\nInstall it with: fitbook install --from {0}",
        file.display(),
        toolkit.version(),
        toolkit.host()
    );
    Ok(())
}

fn unpack(pack: &Path, draft: &Path) -> Result<()> {
    toolkit::check_space(draft, 1 << 30)?;
    let holder = draft.with_extension("pack");
    remove(&holder)?;
    let unpacked =
        tar::Archive::new(flate2::read::GzDecoder::new(File::open(pack)?).take(MOST_PACK_BYTES)).unpack(&holder);
    let moved = unpacked
        .context("it is damaged, or was not made by `fitbook pack`")
        .map(|()| fs::rename(holder.join(source::id()), draft));
    remove(&holder)?;
    if moved?.is_err() {
        bail!(
            "it was packed by another version of fitbook. Use the same version, or run `fitbook install` without --from"
        );
    }
    toolkit::check_linker(&Toolkit::open(draft)?)
}

pub fn uninstall(home: &Home) -> Result<()> {
    let lock = home.root.exists().then(|| home.lock()).transpose()?;
    let spec = home.kernel_spec()?;
    // The kernel that is registered may be that of another FITBOOK_HOME.
    let is_this_kernel = registered_binary(&spec)
        .is_some_and(|binary| binary.starts_with(&home.root) || binary.starts_with(home.toolkit()));
    for folder in [home.toolkits(), home.build(), home.jupyter()]
        .into_iter()
        .chain(is_this_kernel.then_some(spec))
        .filter(|folder| is_ours(folder))
    {
        remove(&folder)?;
        println!("Removed {}", folder.display());
    }
    fitbook_session::trim_cache(&home.cells(), 0);
    drop(lock);
    // These fail, as they should, if anything of the user's is in there.
    let _ = (fs::remove_file(home.root.join(LOCK)), fs::remove_dir(home.cells()), fs::remove_dir(&home.root));
    println!("Your notebooks were left as they are.");
    Ok(())
}
