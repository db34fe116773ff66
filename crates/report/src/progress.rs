//! A line on standard error that says what a command is doing and waiting for.
//!
//! It shows only on a terminal, and only once the work has taken a second.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle, WeakProgressBar};

use crate::printable;

const DELAY: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);

static SHOWN: Mutex<Shown> = Mutex::new(Shown { bar: None, waits: BTreeMap::new(), begun: 0 });

struct Shown {
    bar: Option<WeakProgressBar>,
    /// Oldest first.
    waits: BTreeMap<u64, String>,
    begun: u64,
}

fn shown() -> MutexGuard<'static, Shown> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The line. Dropping it clears it, which has to come before anything is printed on standard output.
pub struct Progress {
    bar: ProgressBar,
    doing: Arc<Mutex<String>>,
}

impl Progress {
    /// A line that says this.
    pub fn new(doing: impl Display) -> Self {
        let line = Self {
            bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear),
            doing: Default::default(),
        };
        if !line.bar.is_hidden() {
            line.set(doing);
            let (began, doing) = (Instant::now(), Arc::clone(&line.doing));
            let draw = move |_: &ProgressState, out: &mut dyn fmt::Write| {
                let doing = doing.lock().unwrap_or_else(PoisonError::into_inner);
                let _ = out.write_str(&text(began.elapsed(), &doing));
            };
            let style = ProgressStyle::with_template("{all}").expect("the template is valid");
            line.bar.set_style(style.with_key("all", draw));
            line.bar.enable_steady_tick(REFRESH);
            shown().bar = Some(line.bar.downgrade());
        }
        line
    }

    /// A line that never shows.
    pub fn hidden() -> Self {
        Self { bar: ProgressBar::hidden(), doing: Default::default() }
    }

    /// Says this from now on.
    pub fn set(&self, doing: impl Display) {
        if !self.bar.is_hidden() {
            *self.doing.lock().unwrap_or_else(PoisonError::into_inner) = doing.to_string();
        }
    }

    /// Shows how many `events` have been taken, as in `reading a.jsonl: 4096 events`.
    pub fn counting<I: Iterator>(doing: impl Display, events: I) -> impl Iterator<Item = I::Item> {
        let line = Self::new(&doing);
        events.zip(1_u64..).map(move |(item, count)| {
            if count.is_multiple_of(4096) {
                line.set(format_args!("{doing}: {count} events"));
            }
            item
        })
    }
}

fn text(elapsed: Duration, doing: &str) -> String {
    if elapsed < DELAY {
        return String::new();
    }
    let wait = shown().waits.first_key_value().map(|(_, what)| format!("; waiting for {what}"));
    let whole = format!("{} s  {doing}{}", elapsed.as_secs(), wait.unwrap_or_default());
    let width = usize::from(console::Term::stderr().size().1);
    console::truncate_str(&printable(&whole), width, "…").into_owned()
}

/// Something that is being waited for, until this is dropped. The line names the oldest.
#[must_use]
pub struct Wait(Option<u64>);

impl Wait {
    /// `what` follows the words "waiting for". It is formatted only if a line shows.
    pub fn begin(what: impl Display) -> Self {
        let mut shown = shown();
        Self(shown.bar.is_some().then(|| {
            let key = shown.begun;
            shown.begun += 1;
            shown.waits.insert(key, what.to_string());
            key
        }))
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        self.0.inspect(|key| drop(shown().waits.remove(key)));
    }
}

/// Tells the user something on standard error, above the line if there is one.
pub fn notice(line: &str) {
    // Nothing is lost if nobody reads it.
    let _ = above_progress(|| io::stderr().write_all(format!("{}\n", printable(line)).as_bytes()));
}

/// Takes the line away while `print` runs.
pub fn above_progress<T>(print: impl FnOnce() -> T) -> T {
    let bar = shown().bar.as_ref().and_then(WeakProgressBar::upgrade);
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
