//! The suite that this binary carries, for when there is none on disk.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

include!(concat!(env!("OUT_DIR"), "/suite.rs"));

/// Its folder in the user's cache, unpacked on first use. The name holds a hash of the contents,
/// so releases never share one.
pub fn root() -> anyhow::Result<PathBuf> {
    let cache =
        dirs::cache_dir().context("no cache folder: set HOME, or name a suite with --root")?;
    let root = cache.join("acp-run").join(format!("suite-{HASH}"));
    if !root.is_dir() {
        unpack(&root)
            .with_context(|| format!("cannot unpack the suite into {}", root.display()))?;
    }
    Ok(root)
}

/// Fills a folder beside `root` and renames it, so that no run sees half a suite.
fn unpack(root: &Path) -> io::Result<()> {
    let parent = root.parent().expect("it is in the cache folder");
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    for (name, contents) in FILES {
        let file = draft.path().join(name);
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        if contents.starts_with(b"#!/") {
            interop_process::write_executable(fs::File::create(&file)?, &file, contents)?;
        } else {
            fs::write(&file, contents)?;
        }
    }
    match fs::rename(draft.path(), root) {
        // Another run was faster.
        Err(_) if root.is_dir() => Ok(()),
        outcome => outcome,
    }
}
