//! Modes, locks and links on Linux and macOS.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub(crate) fn other_temp_dir() -> PathBuf {
    "/tmp".into()
}

/// The absolute path with its links resolved, in the form that other programs expect.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    path.as_ref().canonicalize()
}

/// Whether a peer's path is worth resolving, to see if it is under `root`. Any absolute one is.
pub fn may_lead_under(path: &Path, _root: &Path) -> bool {
    path.is_absolute()
}

/// Makes a symbolic link.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Opens or creates a file for writing at its end. A new private one is only its owner's to read.
pub fn open_to_append(path: &Path, is_private: bool) -> io::Result<File> {
    let mode = if is_private { 0o600 } else { 0o666 };
    File::options().append(true).create(true).mode(mode).open(path)
}

/// Empties a file that [`open_to_append`] gave.
pub fn empty(file: &File) -> io::Result<()> {
    file.set_len(0)
}

/// Lets only its owner read a file.
pub fn make_private(file: &File) {
    // Not every file system has modes, and only a file's owner may set them.
    let _ = file.set_permissions(Permissions::from_mode(0o600));
}

/// Takes a lock that lasts until the file is closed, and that keeps nobody from reading.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// Whether another holds the lock of [`try_lock`].
pub fn is_locked(path: &Path) -> io::Result<bool> {
    Ok(File::open(path)?.try_lock_shared().is_err())
}

/// Fills `file`, which is open at `path`, with a program that anyone can run at once.
pub fn write_executable(mut file: File, path: &Path, program: &[u8]) -> io::Result<()> {
    file.write_all(program)?;
    file.set_permissions(Permissions::from_mode(0o755))?;
    // Linux runs no file that is open for writing, and a child that another thread is starting
    // holds a copy of ours for a moment. The lock lasts until the last copy is closed.
    if file.lock().is_ok() {
        drop(file);
        File::open(path)?.lock_shared()?;
    }
    Ok(())
}
