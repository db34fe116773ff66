//! The environment that gives a program another home folder.

use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

use crate::platform::commands::home_variables;

/// The variable from which every JVM takes further options.
pub const JVM_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

/// The variables that make this folder a program's home. The folders that they name are created.
///
/// A JVM reads none of the system's, so it gets an option, after those in `jvm_options`.
pub fn home_environment(
    home: &Path,
    jvm_options: Option<OsString>,
) -> io::Result<Vec<(&'static str, OsString)>> {
    let folders = home_variables(home);
    folders.iter().try_for_each(|(_, folder)| fs::create_dir_all(folder))?;
    let mut options = jvm_options.unwrap_or_default();
    options.extend([" \"-Duser.home=".as_ref(), home.as_os_str(), "\"".as_ref()]);
    let folders = folders.into_iter().map(|(name, folder)| (name, folder.into()));
    Ok(folders.chain([(JVM_OPTIONS, options)]).collect())
}
