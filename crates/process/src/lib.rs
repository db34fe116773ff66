//! Child processes that leave nothing behind, and all other platform code.
//!
//! A [`Tree`] is a child with everything that it starts. It runs in a process group of its own, so
//! Ctrl-C does not reach it: a program that starts trees runs under [`until_interrupted`].

mod members;
#[cfg(unix)]
#[path = "unix.rs"]
mod platform;
mod tree;
mod usage;

use std::time::Duration;

pub use platform::{
    Input, Output, exit_signal, interrupted, make_executable, own_stdio, raise_file_limit,
};
pub use tree::{Tree, stop_all};
pub use usage::Usage;

/// How long a process has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(5);

/// Runs `work` until it ends or a signal asks this process to stop. In that case every tree is
/// stopped, and the error is the exit code that a shell gives for the signal.
pub async fn until_interrupted<T>(work: impl Future<Output = T>) -> Result<T, u8> {
    let signal = interrupted();
    tokio::pin!(work);
    tokio::select! {
        biased;
        code = signal => {
            stop_all(GRACE).await;
            Err(code)
        }
        outcome = &mut work => Ok(outcome),
    }
}
