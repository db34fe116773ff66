//! Child processes that leave nothing behind, and all other platform code.
//!
//! A [`Tree`] is a child with everything that it starts. It runs in a process group of its own, so
//! Ctrl-C does not reach it: a program that starts trees runs under [`until_interrupted`]. If
//! the program is killed outright, a watcher kills its trees.

mod interrupt;
mod members;
#[cfg(unix)]
#[path = "unix.rs"]
mod platform;
mod ports;
#[cfg(unix)]
mod stand_in;
mod tree;
mod usage;
#[cfg(unix)]
mod watcher;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use tokio::runtime::Builder;

pub use interrupt::Interrupt;
pub use platform::{
    Input, Output, Watchdog, exit_signal, interrupted, output_closed, own_stdio, raise_file_limit,
    write_executable,
};
pub use ports::Ports;
pub use stand_in::{ExitCodeSwitch, StandIn, Started};
pub use tree::{Daemons, Tree, stop_all};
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
    let runtime = builder.enable_all().build().expect("cannot start the async runtime");
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    tree::dismiss_idle_watcher();
    outcome
}
