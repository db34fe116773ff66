//! Paths, locks and links on Windows.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix, absolute};

use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_PRIVILEGE_NOT_HELD};
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

/// Every user may write there, and its name has no space.
pub(crate) fn other_temp_dir() -> PathBuf {
    std::env::var_os("PUBLIC").unwrap_or_else(|| r"C:\Users\Public".into()).into()
}

/// The absolute path with its links resolved, in the form that other programs expect: `C:\a` or
/// `\\host\share\a`, without the `\\?\` that `cmd.exe` and Node.js stumble over.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    let usual = real.to_str().and_then(|text| match text.strip_prefix(r"\\?\UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => {
            text.strip_prefix(r"\\?\").filter(|it| it.get(1..2) == Some(":")).map(str::to_owned)
        }
    });
    Ok(usual.map_or(real, PathBuf::from))
}

/// Whether a peer's path is worth resolving, to see if it is under `root`.
///
/// Merely looking at another host's share would log in there. A name such as `CON` is a device in
/// any folder, and one with a colon is a hidden stream of a file.
pub fn may_lead_under(path: &Path, root: &Path) -> bool {
    let is_ordinary = |part: Component<'_>| {
        let Component::Normal(name) = part else { return true };
        let alone = Path::new(r"C:\a").join(name);
        !name.as_encoded_bytes().contains(&b':') && absolute(&alone).is_ok_and(|it| it == alone)
    };
    let is_near = volume(path).is_some_and(|it| it.len() == 1 || Some(it) == volume(root));
    path.is_absolute() && is_near && path.components().all(is_ordinary)
}

/// A drive's letter, or a host and a share.
fn volume(path: &Path) -> Option<Vec<u8>> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    let name = match prefix.kind() {
        Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => vec![letter],
        Prefix::UNC(host, share) | Prefix::VerbatimUNC(host, share) => {
            [host.as_encoded_bytes(), b"\\", share.as_encoded_bytes()].concat()
        }
        Prefix::Verbatim(_) | Prefix::DeviceNS(_) => return None,
    };
    Some(name.to_ascii_lowercase())
}

/// Makes a symbolic link. It is `Unsupported` without Developer Mode or an administrator.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let (target, link) = (target.as_ref(), link.as_ref());
    let made = match link.parent().unwrap_or(link).join(target).is_dir() {
        true => symlink_dir(target, link),
        false => symlink_file(target, link),
    };
    match made {
        Err(error) if error.raw_os_error() != Some(ERROR_PRIVILEGE_NOT_HELD.cast_signed()) => {
            Err(error)
        }
        // Wine reports success, and makes nothing.
        Ok(()) if link.is_symlink() => Ok(()),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Opens or creates a file for writing at its end. A new one has the permissions of its folder.
pub fn open_to_append(path: &Path, _is_private: bool) -> io::Result<File> {
    // A handle that only appends can neither empty nor lock its file.
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    // A pipe or a device has no end.
    let _ = file.seek(SeekFrom::End(0));
    Ok(file)
}

/// Empties a file that [`open_to_append`] gave.
pub fn empty(mut file: &File) -> io::Result<()> {
    file.set_len(0)?;
    file.rewind()
}

/// Does nothing: a file keeps the permissions of its folder, and a user's own folders are private.
pub fn make_private(_file: &File) {}

/// Takes a lock that lasts until the file is closed, and that keeps nobody from reading.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    lock_far_byte(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// Whether another holds the lock of [`try_lock`].
pub fn is_locked(path: &Path) -> io::Result<bool> {
    Ok(lock_far_byte(&File::open(path)?, 0).is_err())
}

/// Nobody else can read what is locked, so this locks one byte that no file is long enough to have.
#[expect(unsafe_code, reason = "the standard library locks only whole files")]
fn lock_far_byte(file: &File, kind: u32) -> Result<(), TryLockError> {
    let (mut place, flags) = (OVERLAPPED::default(), kind | LOCKFILE_FAIL_IMMEDIATELY);
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the handle is open and synchronous, so the call is done with `place` when it returns.
    if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &raw mut place) } != 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed()) {
        true => Err(TryLockError::WouldBlock),
        false => Err(TryLockError::Error(error)),
    }
}

/// Fills `file`, which is open at `path`, with a program. Its name alone makes it executable.
pub fn write_executable(mut file: File, _path: &Path, program: &[u8]) -> io::Result<()> {
    file.write_all(program)
}
