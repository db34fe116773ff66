//! Files and folders, where the systems differ.

use std::fs::File;
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::platform::files::other_temp_dir;
pub use crate::platform::files::{
    empty, is_locked, make_private, may_lead_under, open_to_append, real_path, symlink, try_lock,
};

/// Whether `path` names another file than the one that is open.
pub fn names_another(path: &Path, file: &File) -> bool {
    // Opening a named pipe could block.
    path.is_file()
        && matches!(
            (file.try_clone().and_then(Handle::from_file), Handle::from_path(path)),
            (Ok(open), Ok(named)) if open != named
        )
}

/// A path with `/` between its parts. Windows takes that too, and no shell or JSON text changes it.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Whether a program that splits a command line, or gives it to a shell, leaves this path whole.
pub fn is_plain(path: &Path) -> bool {
    with_slashes(path).chars().all(|it| it.is_alphanumeric() || "/:._-+@~".contains(it))
}

/// The real path of a folder for temporary files, which is [plain](is_plain) and short enough for
/// a socket's name.
pub fn plain_temp_dir() -> PathBuf {
    let usual = real_path(std::env::temp_dir()).ok();
    let usual = usual.filter(|folder| is_plain(folder) && folder.as_os_str().len() <= 72);
    usual.unwrap_or_else(|| real_path(other_temp_dir()).unwrap_or_else(|_| other_temp_dir()))
}
