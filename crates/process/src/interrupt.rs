//! Ctrl-C, SIGTERM and SIGHUP, for work that has to clean up and report before it ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio::time::{sleep, timeout};

use crate::{GRACE, interrupted, stop_all};

/// How long interrupted work may go on using its processes. A real agent that has to be started
/// again for the clean-up takes some seconds to answer.
const CLEAN_UP: Duration = Duration::from_secs(20);

/// Tells work that it has been asked to stop. Clones share the state.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(Arc<SetOnce<u8>>);

impl Interrupt {
    /// The exit code that a shell gives for the signal, once one has come.
    pub fn code(&self) -> Option<u8> {
        self.0.get().copied()
    }

    /// Waits for the signal.
    pub async fn wait(&self) {
        self.0.wait().await;
    }

    /// The result of `work`, unless the signal comes first. Then `work` is dropped.
    pub async fn unless<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.wait() => None,
            outcome = work => Some(outcome),
        }
    }

    /// Runs `work`, and tells it of the first signal. If it has not ended 20 s later, or at a second
    /// signal, its processes are stopped. The error is the exit code if even that does not end it.
    pub async fn supervise<T>(&self, work: impl Future<Output = T>) -> Result<T, u8> {
        let first = interrupted();
        let out_of_time = async {
            let code = first.await;
            let second = interrupted();
            let _ = self.0.set(code);
            tokio::select! {
                _ = second => code,
                () = sleep(CLEAN_UP) => code,
            }
        };
        tokio::pin!(work);
        let outcome = tokio::select! {
            biased;
            code = out_of_time => {
                stop_all(GRACE).await;
                timeout(Duration::from_secs(1), &mut work).await.map_err(|_| code)
            }
            outcome = &mut work => Ok(outcome),
        };
        stop_all(GRACE).await;
        outcome
    }
}
