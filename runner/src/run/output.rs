//! A process's output: copied to its log, and searched as it arrives.
//!
//! Everything that a scenario looks for is known beforehand, so no line need be kept for later.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;
use interop_contract::{Figures, StepLine};
use interop_report::shortened;
use interop_transcript::now_us;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::config::Pattern;

// A process that passes any of these limits is stopped. They bound its log and our memory.
const MAX_BYTES: usize = 64 * 1024 * 1024;
const MAX_LINES: usize = 1_000_000;
const MAX_NAMES: usize = 10_000;

/// How much of a line is quoted, and how many of the last lines or of those that match.
pub const QUOTED_CHARS: usize = 500;
const QUOTED_LINES: usize = 12;
/// How much of a RESULT or SAMPLE line is read.
const FIGURES_CHARS: usize = 64 * 1024;

/// What to look for in each line.
#[derive(Debug, Clone, PartialEq)]
pub enum Matcher {
    Text(String),
    Start(String),
    Pattern(Pattern),
}

/// The lines that a matcher has matched.
#[derive(Debug, Clone, Default)]
pub struct Matches {
    pub lines: usize,
    /// The first few lines.
    pub quotes: Vec<String>,
}

/// The first line of each verdict that a step had.
#[derive(Debug, Default)]
pub struct StepVerdicts {
    pub pass: Option<String>,
    pub fail: Option<String>,
    /// When the first of them was read, in microseconds since 1970.
    pub arrived_us: u64,
}

/// What a process has printed so far.
#[derive(Debug)]
pub struct Seen {
    pub steps: IndexMap<String, StepVerdicts>,
    /// The keys of all RESULT lines, if there was one.
    pub result: Option<Figures>,
    pub samples: BTreeMap<String, Figures>,
    pub tail: VecDeque<String>,
    /// The limit on its output that it passed.
    pub exceeded_limit: Option<String>,
    /// The first line that was not UTF-8.
    pub invalid_utf8: Option<String>,
    /// The HTTP version that it first said it had negotiated.
    pub negotiated: Option<String>,
    last_new_step: Option<Instant>,
    matchers: Vec<(Matcher, Matches)>,
    log: Option<File>,
    bytes: usize,
    lines: usize,
}

impl Seen {
    /// The lines that one of the matchers given to [`Output::new`] has matched, if any.
    pub fn matches(&self, matcher: &Matcher) -> Option<&Matches> {
        let found = self.matchers.iter().find(|(known, seen)| known == matcher && seen.lines > 0);
        found.map(|(_, matches)| matches)
    }

    /// When `step_limit` will have passed since it last finished a step.
    pub fn stalls_at(&self, step_limit: Duration) -> Option<Instant> {
        self.last_new_step.map(|finished| finished + step_limit)
    }

    fn take_lines(&mut self, bytes: &[u8]) {
        self.write(bytes);
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let text = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line));
            if self.invalid_utf8.is_none() && str::from_utf8(line).is_err() {
                self.invalid_utf8 = Some(shortened(&text, QUOTED_CHARS).into_owned());
            }
            self.take_line(&text);
        }
    }

    fn take_line(&mut self, line: &str) {
        self.lines += 1;
        let quoted = shortened(line, QUOTED_CHARS).into_owned();
        for (matcher, matches) in &mut self.matchers {
            let is_found = match matcher {
                Matcher::Text(text) => line.contains(text.as_str()),
                Matcher::Start(text) => line.starts_with(text.as_str()),
                Matcher::Pattern(pattern) => pattern.0.is_match(line),
            };
            matches.lines += usize::from(is_found);
            if is_found && matches.lines <= QUOTED_LINES {
                matches.quotes.push(quoted.clone());
            }
        }
        let figures = shortened(line, FIGURES_CHARS);
        if let Some(step) = StepLine::parse(line) {
            let verdicts = self.steps.entry(step.id.to_owned()).or_insert_with(|| {
                self.last_new_step = Some(Instant::now());
                StepVerdicts { arrived_us: now_us(), ..StepVerdicts::default() }
            });
            let first = if step.passed { &mut verdicts.pass } else { &mut verdicts.fail };
            first.get_or_insert_with(|| line.to_owned());
        } else if let Some(result) = Figures::parse_result(&figures) {
            self.result.get_or_insert_default().0.extend(result.0);
        } else if let Some((label, sample)) = Figures::parse_sample(&figures) {
            self.samples.insert(label.to_owned(), sample);
        } else if let (None, Some((_, rest))) =
            (&self.negotiated, quoted.split_once("negotiated HTTP_"))
        {
            self.negotiated =
                rest.split_whitespace().next().map(|version| format!("HTTP_{version}"));
        }
        if self.tail.len() == QUOTED_LINES {
            self.tail.pop_front();
        }
        self.tail.push_back(quoted);
    }

    fn write(&mut self, bytes: &[u8]) {
        // A failure to write the log does not change the verdict.
        let _ = self.log.as_mut().map(|log| log.write_all(bytes));
    }

    fn check_limits(&mut self) {
        let figures = self.result.iter().chain(self.samples.values());
        let names = self.steps.len() + figures.map(|figures| figures.0.len() + 1).sum::<usize>();
        let limits = [
            (self.bytes, MAX_BYTES, "bytes"),
            (self.lines, MAX_LINES, "lines"),
            (names, MAX_NAMES, "different steps and keys"),
        ];
        let passed = limits.into_iter().find(|(count, limit, _)| count > limit);
        self.exceeded_limit = passed.map(|(_, limit, unit)| format!("{limit} {unit}"));
    }
}

/// A handle on one process's output. Clones share it.
#[derive(Debug, Clone)]
pub struct Output(watch::Sender<Seen>);

impl Output {
    /// An output that is only copied to the file `log`.
    pub fn logged_to(log: &Path) -> io::Result<Self> {
        Self::new(Some(log), Vec::new())
    }

    pub(super) fn new(log: Option<&Path>, matchers: Vec<Matcher>) -> io::Result<Self> {
        Ok(Self(watch::Sender::new(Seen {
            steps: IndexMap::new(),
            result: None,
            samples: BTreeMap::new(),
            tail: VecDeque::new(),
            exceeded_limit: None,
            invalid_utf8: None,
            negotiated: None,
            last_new_step: None,
            matchers: matchers.into_iter().map(|matcher| (matcher, Matches::default())).collect(),
            log: log.map(File::create).transpose()?,
            bytes: 0,
            lines: 0,
        })))
    }

    pub(super) fn seen(&self) -> watch::Ref<'_, Seen> {
        self.0.borrow()
    }

    pub(super) async fn until(&self, condition: impl FnMut(&Seen) -> bool) {
        // Waiting fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(condition).await;
    }

    /// Adds a line as if the process had printed it.
    pub(super) fn add(&self, line: &str) {
        self.0.send_modify(|seen| seen.take_lines(format!("{line}\n").as_bytes()));
    }

    /// Adds a line to the log alone. Assertions do not see it, so a logged command cannot
    /// satisfy one.
    pub fn annotate(&self, line: &str) {
        self.0.send_modify(|seen| seen.write(format!("{line}\n").as_bytes()));
    }

    /// Reads one stream, in whole lines, until it ends or the output passes a limit.
    pub(super) async fn follow(self, mut stream: impl AsyncRead + Unpin) {
        let mut chunk = vec![0; 32 * 1024];
        let mut unfinished = Vec::new();
        while let Ok(length @ 1..) = stream.read(&mut chunk).await {
            if self.seen().exceeded_limit.is_some() {
                return;
            }
            let end =
                chunk[..length].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            self.0.send_modify(|seen| {
                if end > 0 {
                    unfinished.extend(&chunk[..end]);
                    seen.take_lines(&std::mem::take(&mut unfinished));
                }
                seen.bytes += length;
                seen.check_limits();
            });
            unfinished.extend(&chunk[end..length]);
            // A stream that is always ready must not keep the other scenarios waiting.
            tokio::task::yield_now().await;
        }
        if !unfinished.is_empty() && self.seen().exceeded_limit.is_none() {
            unfinished.push(b'\n');
            self.0.send_modify(|seen| seen.take_lines(&unfinished));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn where_a_read_ends_changes_nothing(cut in any::<prop::sample::Index>()) {
            let bytes = "né\r\nSTEP a FAIL né\nSTEP a PASS\nRESULT x=1 y=1\r\nRESULT x=2".as_bytes();
            let (head, rest) = bytes.split_at(cut.index(bytes.len()));
            let matcher = Matcher::Text("né".into());
            let output = Output::new(None, vec![matcher.clone()]).unwrap();
            interop_process::block_on(output.clone().follow(head.chain(rest)));
            let seen = output.seen();
            prop_assert_eq!(seen.matches(&matcher).map(|s| (s.lines, &*s.quotes[0])), Some((2, "né")));
            prop_assert_eq!(seen.steps["a"].fail.as_deref(), Some("STEP a FAIL né"));
            prop_assert_eq!(&seen.result, &Figures::parse_result("RESULT x=2 y=1"));
            prop_assert_eq!(&seen.invalid_utf8, &None);
        }
    }
}
