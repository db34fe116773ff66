//! Why a check could not be run. What the peer does wrong is a result, never one of these.

use std::io;
use std::path::{Path, PathBuf};

/// The settings or files of a check are at fault.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// A baseline or schema cannot be used.
    #[error(transparent)]
    Input(#[from] interop_input::InputError),
    /// `--only` or `--exclude` has a bad pattern.
    #[error(transparent)]
    Selection(#[from] crate::SelectionError),
    /// The mock model cannot be started.
    #[error(transparent)]
    Mock(#[from] interop_mock_model::StartError),
    /// The settings make no sense.
    #[error("{0}")]
    Usage(String),
    /// A file or folder of ours cannot be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// Which one.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl CheckError {
    /// Makes the error for a path that cannot be written.
    pub fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}
