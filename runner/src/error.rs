//! Why nothing could be run.

use std::io;
use std::path::{Path, PathBuf};

use interop_input::InputError;

/// A problem with the suite, the command line or the machine. A failed scenario is not an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Everything that is wrong with the suite's files.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n       "))]
    Input(Vec<InputError>),
    /// The command line asks for something that the suite does not have.
    #[error("{0}")]
    Usage(String),
    /// No scenario has this name.
    #[error("{message}")]
    UnknownScenario {
        /// As it was given.
        name: String,
        /// The error, with the nearest valid name.
        message: String,
    },
    /// A signal ended the command. This is the exit code that a shell gives for it.
    #[error("interrupted")]
    Interrupted(u8),
    /// A file or folder cannot be made or read.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// Turns an I/O error into one that names `path`.
    pub fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self::Input(vec![error])
    }
}
