//! A line of progress for work that keeps its own counts.

use std::time::Duration;

use interop_report::Progress;

const REFRESH: Duration = Duration::from_millis(200);

/// Shows what `status` says until `work` ends.
pub async fn showing<T>(status: impl Fn() -> String, work: impl Future<Output = T>) -> T {
    let line = Progress::new(status());
    let refreshing = async {
        loop {
            tokio::time::sleep(REFRESH).await;
            line.set(status());
        }
    };
    tokio::select! {
        biased;
        outcome = work => outcome,
        never = refreshing => never,
    }
}
