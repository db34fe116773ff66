//! A line of progress on standard error, if that is a terminal.

use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

const REFRESH: Duration = Duration::from_millis(200);

/// Shows what `status` says until `work` ends.
pub async fn showing<T>(status: impl Fn() -> String, work: impl Future<Output = T>) -> T {
    let line = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let refreshing = async {
        loop {
            tokio::time::sleep(REFRESH).await;
            line.set_message(status());
            line.tick();
        }
    };
    tokio::select! {
        biased;
        outcome = work => outcome,
        never = refreshing, if !line.is_hidden() => never,
    }
}

/// Tells the user something on standard error, if anybody reads it.
pub fn notice(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", interop_report::printable(line));
}
