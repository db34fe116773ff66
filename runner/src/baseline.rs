//! How a checkout of an SDK is known to differ from the suite's expectations.

use std::collections::BTreeSet;
use std::path::Path;

use interop_input::Document;
use interop_report::{Outcome, Status, without_particulars};
use interop_transcript::Output;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::run::mark_fixed;

/// The version of the stored format that this build reads and writes.
const FORMAT: u32 = 1;
const RECORD: &str = "record it with --write-baseline";

/// The faults that a checkout has added and those that it has fixed. The serialised form is the
/// stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    #[serde(default)]
    known: Vec<Entry>,
    #[serde(default)]
    fixed: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// The step, probe or rule.
    id: String,
    /// Limits a known fault to one way of failing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    scenarios: BTreeSet<String>,
    #[serde(default)]
    reason: String,
    /// A known fault is a race, so a run without it proves nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    intermittent: bool,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { format: FORMAT, known: Vec::new(), fixed: Vec::new() }
    }
}

impl Baseline {
    /// Reads a file.
    pub fn read(file: &Path) -> Result<Self, Error> {
        let document = Document::read(file)?;
        let baseline: Self = document.parse()?;
        if baseline.format != FORMAT {
            let message = format!("this acp-run reads baselines of format {FORMAT} only");
            return Err(document.root().key("format").error(message).into());
        }
        Ok(baseline)
    }

    /// Writes the file, in an order that does not depend on that of the run.
    pub fn write(&self, file: &Path) -> Result<(), Error> {
        let mut sorted = self.clone();
        for entries in [&mut sorted.known, &mut sorted.fixed] {
            entries.retain(|entry| !entry.scenarios.is_empty());
            entries.sort_by(|a, b| (&a.id, &a.cause).cmp(&(&b.id, &b.cause)));
        }
        let text = serde_json::to_string_pretty(&sorted).expect("it has only strings") + "\n";
        Output::Baseline.write(file, text.as_bytes()).map_err(Error::at(file))
    }

    /// Makes it agree with one scenario's results. What they did not judge stays as it is.
    /// `fixable` has the ids whose expected failures were seen on another version of the SDK.
    pub(crate) fn update(&mut self, scenario: &str, results: &[Outcome], fixable: &[String]) {
        for entry in self.known.iter_mut().filter(|entry| entry.is_stale(results)) {
            entry.scenarios.remove(scenario);
        }
        for entry in &mut self.fixed {
            if results.iter().any(|result| entry.came_back(result, results)) {
                entry.scenarios.remove(scenario);
            }
        }
        for result in results.iter().filter(|result| result.status == Status::Fail) {
            let (entries, cause, reason) = match result.stale {
                true if fixable.contains(&result.id) => (&mut self.fixed, None, &result.reason),
                false if is_excusable(result) => (&mut self.known, Some(cause(result)), &None),
                _ => continue,
            };
            let at = entries.iter().position(|entry| entry.is_about(result)).unwrap_or_else(|| {
                let reason = reason.clone().unwrap_or_else(|| result.detail.clone());
                entries.push(Entry { id: result.id.clone(), cause, reason, ..Entry::default() });
                entries.len() - 1
            });
            entries[at].scenarios.insert(scenario.to_owned());
        }
    }

    /// Accepts the differences that it has, and makes each other one a failure.
    pub(crate) fn apply(&self, scenario: &str, results: &mut [Outcome], fixable: &[String]) {
        let [known, fixed] = [&self.known, &self.fixed].map(|entries| {
            entries.iter().filter(|entry| entry.scenarios.contains(scenario)).collect::<Vec<_>>()
        });
        let seen = results.to_vec();
        for result in results.iter_mut() {
            if result.stale && fixable.contains(&result.id) {
                if fixed.iter().any(|entry| entry.is_about(result)) {
                    mark_fixed(result);
                } else {
                    result.detail = format!("fixed: {RECORD}, so that it stays so");
                }
            } else if fixed.iter().any(|entry| entry.came_back(result, &seen)) {
                result.detail = format!("was fixed, and fails again: {}", result.detail);
                (result.status, result.fault) = (Status::Fail, None);
            } else if let Some(entry) = known.iter().find(|entry| entry.excuses(result)) {
                result.reason = Some(format!("in the baseline: {}", entry.reason));
                (result.status, result.rerun) = (Status::Xfail, None);
            }
        }
        for entry in known.iter().filter(|entry| entry.is_stale(&seen)) {
            let is_pass = |it: &&mut Outcome| it.id == entry.id && it.status == Status::Pass;
            let Some(result) = results.iter_mut().find(is_pass) else { continue };
            result.detail = format!("fixed since the baseline: {RECORD}, so that it stays so");
            (result.status, result.stale) = (Status::Fail, true);
        }
    }
}

impl Entry {
    fn is_about(&self, result: &Outcome) -> bool {
        self.id == result.id && self.cause.as_ref().is_none_or(|known| *known == cause(result))
    }

    fn excuses(&self, result: &Outcome) -> bool {
        result.status == Status::Fail && is_excusable(result) && self.is_about(result)
    }

    /// Whether a known fault was put to the test, and did not show.
    fn is_stale(&self, results: &[Outcome]) -> bool {
        let is_judged = |it: &Outcome| it.id == self.id && it.status != Status::Unexercised;
        !self.intermittent
            && results.iter().any(is_judged)
            && !results.iter().any(|result| self.excuses(result))
    }

    /// Whether the result is a fixed fault that shows again. Where both SDKs of a cell break a
    /// rule, the other one's fault stands beside the stale expectation.
    fn came_back(&self, result: &Outcome, all: &[Outcome]) -> bool {
        result.status == Status::Xfail
            && result.id == self.id
            && !all.iter().any(|other| other.stale && other.id == self.id)
    }
}

/// No baseline excuses a failed build, a crash or a missing line.
fn is_excusable(result: &Outcome) -> bool {
    !result.stale && (result.rule.is_some() || result.is_step())
}

fn cause(result: &Outcome) -> String {
    result.cause.clone().unwrap_or_else(|| without_particulars(&result.detail))
}
