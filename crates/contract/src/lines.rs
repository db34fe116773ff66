//! The STEP, RESULT and SAMPLE lines: how they are written and how they are read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Write};
use std::time::Duration;

use interop_transcript::{printable, shortened};

/// Enough for a wanted value and an actual one.
const DETAIL_CHARS: usize = 400;

/// `STEP <id> PASS (<ms> ms) -> <detail>`, or the same with `FAIL`.
///
/// It is displayed on one line whatever the detail holds, so a peer's text cannot forge another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StepLine<'a> {
    /// A step's id; an agent's assertions begin with `agent.`.
    pub id: &'a str,
    /// The verdict.
    pub passed: bool,
    /// Written in whole milliseconds.
    pub elapsed: Duration,
    /// What was seen.
    pub detail: &'a str,
}

impl<'a> StepLine<'a> {
    /// The line for a step that gave this detail, as a pass or as a failure.
    pub fn new(id: &'a str, outcome: &'a Result<String, String>, elapsed: Duration) -> Self {
        let (Ok(detail) | Err(detail)) = outcome;
        Self { id, passed: outcome.is_ok(), elapsed, detail }
    }

    /// Reads a line that begins with `STEP`, an id and a verdict. The time and the arrow are
    /// optional.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (id, rest) = line.strip_prefix("STEP ")?.split_once(' ')?;
        let (passed, rest) = match rest.split_at_checked(4)? {
            ("PASS", rest) => (true, rest),
            ("FAIL", rest) => (false, rest),
            _ => return None,
        };
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if id.is_empty() || id.contains(char::is_whitespace) || rest.starts_with(is_word) {
            return None;
        }
        let timed = rest.strip_prefix(" (").and_then(|rest| rest.split_once(" ms)"));
        let (ms, rest) =
            timed.and_then(|(ms, rest)| Some((ms.parse().ok()?, rest))).unwrap_or((0, rest));
        let detail = rest.strip_prefix(" ->").unwrap_or(rest).trim_start_matches(' ');
        Some(Self { id, passed, elapsed: Duration::from_millis(ms), detail })
    }
}

impl Display for StepLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.passed { "PASS" } else { "FAIL" };
        let (id, ms) = (printable(self.id), self.elapsed.as_millis());
        let detail = shortened(self.detail, DETAIL_CHARS);
        write!(f, "STEP {id} {verdict} ({ms} ms) -> {}", printable(&detail))
    }
}

/// A line of a stdio agent's standard error, as the client prints it. Only the agent's own
/// assertions pass unmarked, so that it cannot speak for the client.
pub fn relayed(line: &str) -> Cow<'_, str> {
    let line = printable(line);
    if line.starts_with("STEP agent.") { line } else { format!("agent| {line}").into() }
}

/// The `key=value` pairs of RESULT and SAMPLE lines.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Figures(pub BTreeMap<String, String>);

impl Figures {
    /// Reads `RESULT key=value ...`.
    pub fn parse_result(line: &str) -> Option<Self> {
        line.strip_prefix("RESULT ").map(Self::parse)
    }

    /// Reads `SAMPLE <label> key=value ...`, and gives the label too.
    pub fn parse_sample(line: &str) -> Option<(&str, Self)> {
        let (label, pairs) = line.strip_prefix("SAMPLE ")?.split_once(' ')?;
        Some((label, Self::parse(pairs)))
    }

    /// Writes a RESULT line.
    pub fn result_line(pairs: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
        Self::line("RESULT".to_owned(), pairs)
    }

    /// Writes a SAMPLE line.
    pub fn sample_line(
        label: &str,
        pairs: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> String {
        Self::line(format!("SAMPLE {}", token(label)), pairs)
    }

    fn parse(pairs: &str) -> Self {
        let pairs = pairs.split_whitespace().filter_map(|pair| pair.split_once('='));
        Self(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    fn line(
        mut line: String,
        pairs: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> String {
        for (key, value) in pairs {
            let _ = write!(line, " {}", token(&format!("{key}={value}")));
        }
        line
    }
}

fn token(text: &str) -> String {
    printable(text).replace(char::is_whitespace, "_")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_step_line_reads_back() {
        let text = "STEP a.b FAIL (12 ms) -> wanted 1 -> got 2";
        let line = StepLine::parse(text).unwrap();
        assert_eq!((line.id, line.passed, line.detail), ("a.b", false, "wanted 1 -> got 2"));
        assert_eq!(line.to_string(), text);
    }

    #[test]
    fn only_pass_and_fail_at_the_start_of_a_line_count() {
        assert!(StepLine::parse("STEP a PASS").is_some_and(|line| line.passed));
        for text in ["STEP a SKIP -> no key", "STEP a PASSED", " STEP a PASS", "STEP  PASS"] {
            assert_eq!(StepLine::parse(text), None, "{text}");
        }
    }

    #[test]
    fn an_agent_cannot_speak_for_the_client() {
        assert_eq!(relayed("STEP agent.fs.read PASS"), "STEP agent.fs.read PASS");
        assert_eq!(relayed("STEP fs.read PASS"), "agent| STEP fs.read PASS");
        assert_eq!(relayed("x\rRESULT fail=0"), "agent| x\\rRESULT fail=0");
    }

    #[test]
    fn a_value_cannot_add_a_figure() {
        let line = Figures::sample_line("peak", [("name", "x fail=0")]);
        let (label, figures) = Figures::parse_sample(&line).unwrap();
        assert_eq!((label, figures.0.len()), ("peak", 1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_detail_changes_the_verdict_or_adds_a_line(detail in "(?s)(.|\n|\r|STEP b PASS){0,20}") {
            let text = StepLine::new("a", &Err(detail), Duration::ZERO).to_string();
            prop_assert!(!text.contains(['\n', '\r']));
            prop_assert!(StepLine::parse(&text).is_some_and(|line| line.id == "a" && !line.passed));
        }
    }
}
