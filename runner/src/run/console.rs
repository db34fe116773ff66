//! What a run prints as it goes: a live line on a terminal, and plain lines everywhere.

use std::cell::RefCell;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use interop_report::{Run, printable};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::summary;

/// A build that had nothing to do ends sooner than this, and is not worth a line.
const QUIET_BUILD: Duration = Duration::from_secs(2);

/// Prints the progress of a run on standard output.
pub struct Console {
    bar: ProgressBar,
    running: RefCell<Vec<String>>,
    closed: Notify,
}

impl Console {
    /// A console whose progress bar counts this many scenarios.
    pub fn new(scenarios: usize) -> Self {
        let template = "{spinner:.cyan} {elapsed:>3} [{bar:20}] {pos}/{len} {wide_msg}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar =
            ProgressBar::with_draw_target(Some(scenarios as u64), ProgressDrawTarget::stdout())
                .with_style(style.progress_chars("=> "))
                .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, running: RefCell::default(), closed: Notify::new() }
    }

    pub(super) fn say(&self, text: &str) {
        let written = self.bar.suspend(|| writeln!(io::stdout(), "{text}"));
        if written.is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            self.closed.notify_one();
        }
    }

    /// Ends when nobody reads the output any more.
    pub(super) async fn closed(&self) {
        self.closed.notified().await;
    }

    pub(super) async fn building<T>(&self, name: &str, build: impl Future<Output = T>) -> T {
        self.bar.set_message(format!("building {}", printable(name)));
        tokio::pin!(build);
        if let Ok(outcome) = timeout(QUIET_BUILD, &mut build).await {
            return outcome;
        }
        if self.bar.is_hidden() {
            self.say(&format!("building {}", printable(name)));
        }
        build.await
    }

    /// Prints a warning.
    pub fn warn(&self, text: &str) {
        self.say(&format!("warning: {}", printable(text)));
    }

    /// Says that another run is building `name`.
    pub fn waiting_for(&self, name: &str) {
        self.say(&format!("waiting for another run to build {}", printable(name)));
    }

    pub(super) fn built(&self, name: &str, took: Duration, succeeded: bool) {
        if !succeeded {
            self.say(&format!("could not build {}", printable(name)));
        } else if took >= QUIET_BUILD {
            self.say(&format!("built {} in {:.1} s", printable(name), took.as_secs_f64()));
        }
    }

    pub(super) fn started(&self, name: &str) {
        self.running.borrow_mut().push(printable(name).into_owned());
        self.bar.set_message(self.running.borrow().join(", "));
    }

    /// `details` comes before the scenario's line.
    pub(super) fn finished(&self, run: &Run, details: &str) {
        self.running.borrow_mut().retain(|name| *name != printable(&run.name));
        self.bar.set_message(self.running.borrow().join(", "));
        self.bar.inc(1);
        self.say(&format!("{details}{}", summary::headline(run)));
    }

    /// Counts a scenario that gets no line of its own.
    pub(super) fn skipped(&self) {
        self.bar.inc(1);
    }

    pub(super) fn end_progress(&self) {
        self.bar.finish_and_clear();
    }
}
