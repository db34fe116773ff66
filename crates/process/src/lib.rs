//! Child processes that leave nothing behind, and all other platform code.
//!
//! A [`Tree`] is a child with everything that it starts. It runs in a process group of its own, so
//! Ctrl-C does not reach it: a program that starts trees runs under [`until_interrupted`]. If
//! the program is killed outright, so are its trees.

pub mod files;
mod home;
mod interrupt;
mod jobs;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
mod ports;
mod tree;
mod usage;
mod watchdog;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Builder;

pub use home::{JVM_OPTIONS, home_environment};
pub use interrupt::Interrupt;
pub use jobs::{Job, Jobs};
pub use platform::commands::{SYSTEM_VARIABLES, command, shell, split_line};
pub use platform::fifo::Fifo;
pub use platform::files::write_executable;
pub use platform::{
    close_own_output, exit_signal, has_crashed, interrupted, kill_self, launcher, output_closed,
    own_stdio, raise_file_limit, socket, take_stdio,
};
pub use ports::Ports;
pub use tree::{Daemons, Tree, stop_all};
pub use usage::{Usage, is_on_a_command_line};
pub use watchdog::Watchdog;

/// A byte stream to read from.
pub type Input = Box<dyn AsyncRead + Send + Unpin>;
/// A byte stream to write to.
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Whether an agent's shell tool can be taken to run a POSIX shell. On Windows it may be any.
pub const HAS_POSIX_SHELL: bool = cfg!(unix);

/// How long a process has between SIGTERM and SIGKILL. Windows has only the second step.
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

/// This machine, as its system, its processor and a hash of its name, such as `linux-x86_64-1a2b3c4d`.
pub fn machine() -> String {
    let mut hasher = DefaultHasher::new();
    sysinfo::System::host_name().ok().hash(&mut hasher);
    format!("{}-{}-{:08x}", std::env::consts::OS, std::env::consts::ARCH, hasher.finish() as u32)
}

/// Runs a program's asynchronous work on this thread. Tasks that are left are dropped, which kills
/// their trees; a read that still blocks on a terminal is not waited for.
///
/// # Panics
/// If the system refuses the runtime its few file descriptors.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    block_on_threads(1, work)
}

/// Like [`block_on`], with the tasks spread over this many threads.
pub fn block_on_threads<T>(threads: usize, work: impl Future<Output = T>) -> T {
    let mut builder =
        if threads > 1 { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    builder.worker_threads(threads);
    if cfg!(windows) {
        // There, each pending read of a child's pipe takes a thread.
        builder.max_blocking_threads(1 << 16);
    }
    let runtime = builder.enable_all().build().expect("cannot start the async runtime");
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    tree::dismiss_idle_watcher();
    outcome
}
