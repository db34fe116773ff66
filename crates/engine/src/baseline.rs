//! Known failures, so that a check can guard against new ones while the old ones wait for a fix.

use std::io;
use std::path::Path;

use interop_input::{Document, InputError};
use interop_report::{Outcome, Status};
use serde::{Deserialize, Serialize};

/// The version of the stored format that this build reads and writes.
const FORMAT: u32 = 1;

/// The failures and warnings that a peer is known to have. The serialised form is the stored
/// format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    known: Vec<Known>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    /// The id of the result.
    id: String,
    /// Limits the entry to this place in a frame, so that it hides no other breach of the rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    #[serde(default)]
    reason: String,
    /// The fault is a race, so a run without it proves nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    intermittent: bool,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { format: FORMAT, known: Vec::new() }
    }
}

impl Baseline {
    /// Reads a file, whose entries must each name one of `ids`.
    pub fn read(file: &Path, ids: &[&str]) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let document = Document::read(file)?;
        let Head { format } = document.parse()?;
        if format != FORMAT {
            let message = format!("this acp-run reads baselines of format {FORMAT}, not {format}");
            return Err(document.root().key("format").error(message));
        }
        let baseline: Self = document.parse()?;
        match baseline.known.iter().enumerate().find(|(_, it)| !ids.contains(&it.id.as_str())) {
            Some((index, entry)) => {
                let place = document.root().key("known").index(index).key("id");
                Err(place.error(interop_input::unknown("id", &entry.id, ids)))
            }
            None => Ok(baseline),
        }
    }

    /// Writes the file.
    pub fn write(&self, file: &Path) -> io::Result<()> {
        std::fs::write(file, serde_json::to_string_pretty(self)? + "\n")
    }

    /// Drops the stale entries, and adds one for each breach that has none. `tried` is as for
    /// [`apply`](Self::apply).
    pub fn update(&mut self, results: &[Outcome], tried: impl Fn(&str) -> bool) {
        self.known.retain(|entry| !entry.is_stale(results, &tried));
        for result in results {
            if is_breach(result) && !self.known.iter().any(|entry| entry.covers(result)) {
                self.known.push(Known {
                    id: result.id.clone(),
                    at: result.path.as_deref().map(without_indexes),
                    reason: result.detail.clone(),
                    intermittent: false,
                });
            }
        }
    }

    /// Turns the known breaches into expected failures, and each stale entry into a failure.
    /// `tried` tells whether the run did all that can provoke the result with some id.
    pub fn apply(&self, results: &mut Vec<Outcome>, tried: impl Fn(&str) -> bool) {
        let stale: Vec<_> = self.known.iter().filter(|it| it.is_stale(results, &tried)).collect();
        for result in results.iter_mut() {
            if let Some(entry) = self.known.iter().find(|entry| entry.covers(result)) {
                result.status = Status::Xfail;
                result.reason = Some(format!("in the baseline: {}", entry.reason));
            }
        }
        for entry in stale {
            results.retain(|result| result.id != entry.id || result.status != Status::Pass);
            let place = entry.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
            let detail = format!(
                "stale baseline entry: this no longer fails{place}; \
                 remove the entry, or mark it \"intermittent\": true"
            );
            results.push(Outcome { stale: true, ..Outcome::new(&entry.id, Status::Fail, detail) });
        }
    }
}

impl Known {
    fn covers(&self, result: &Outcome) -> bool {
        let place = |path: &Option<String>| path.as_deref().map(without_indexes);
        is_breach(result)
            && result.id == self.id
            && (self.at.is_none() || place(&self.at) == place(&result.path))
    }

    fn is_stale(&self, results: &[Outcome], tried: impl Fn(&str) -> bool) -> bool {
        let judged =
            |it: &Outcome| it.id == self.id && (is_breach(it) || it.status == Status::Pass);
        !self.intermittent
            && tried(&self.id)
            && results.iter().any(judged)
            && !results.iter().any(|result| self.covers(result))
    }
}

fn is_breach(result: &Outcome) -> bool {
    matches!(result.status, Status::Fail | Status::Warn)
}

/// `$.a[3].b` as `$.a[].b`: which item of a list is at fault may differ from run to run.
fn without_indexes(path: &str) -> String {
    let parts = path.split('[').map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
    parts.collect::<Vec<_>>().join("[")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn baseline(known: Value) -> Baseline {
        serde_json::from_value(json!({"format": 1, "known": known})).unwrap()
    }

    fn result(id: &str, status: Status, path: Option<&str>) -> Outcome {
        Outcome { path: path.map(str::to_owned), ..Outcome::new(id, status, "seen") }
    }

    fn applied(known: Value, mut results: Vec<Outcome>, tried: bool) -> Vec<Status> {
        baseline(known).apply(&mut results, |_| tried);
        results.iter().map(|result| result.status).collect()
    }

    #[test]
    fn an_entry_covers_only_its_own_place() {
        let results = ["$.a[7]", "$.b"].map(|path| result("x", Status::Fail, Some(path)));
        let statuses = applied(json!([{"id": "x", "at": "$.a[]"}]), results.to_vec(), true);
        assert_eq!(statuses, [Status::Xfail, Status::Fail]);
    }

    #[test]
    fn an_entry_is_stale_only_if_its_rule_was_tried_and_held() {
        let one = |status| vec![result("x", status, None)];
        let (plain, racy) = (json!([{"id": "x"}]), json!([{"id": "x", "intermittent": true}]));
        assert_eq!(applied(plain.clone(), one(Status::Pass), true), [Status::Fail]);
        assert_eq!(applied(plain.clone(), one(Status::Pass), false), [Status::Pass]);
        assert_eq!(applied(plain, one(Status::Unexercised), true), [Status::Unexercised]);
        assert_eq!(applied(racy, one(Status::Pass), true), [Status::Pass]);
    }

    #[test]
    fn an_update_keeps_what_the_user_wrote() {
        let kept = [json!({"id": "a", "reason": "mine"}), json!({"id": "b", "intermittent": true})];
        let mut updated = baseline(json!([kept[0], kept[1], {"id": "c"}]));
        let statuses = [Status::Fail, Status::Pass, Status::Pass, Status::Warn];
        let results = ["a", "b", "c", "d"].into_iter().zip(statuses);
        let results: Vec<_> = results.map(|(id, status)| result(id, status, None)).collect();
        updated.update(&results, |_| true);
        assert_eq!(updated, baseline(json!([kept[0], kept[1], {"id": "d", "reason": "seen"}])));
    }
}
