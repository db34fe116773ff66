//! Known failures, so that a check can guard against new ones while the old ones wait for a fix.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use interop_input::{Document, InputError};
use interop_report::{Outcome, Status, without_indexes};
use interop_transcript::Output;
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
    #[serde(skip)]
    revised: &'static [&'static str],
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    /// The id of the result.
    id: String,
    /// The version of the protocol that it is for. An entry without one is for version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    protocol: Option<u16>,
    /// Limits the entry to this place in a frame, so that it hides no other breach of the rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    /// Limits the entry to one cause. Entries written by 0.2.0 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
    /// Limits the entry to a fault that shows in no other case.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    cases: BTreeSet<String>,
    #[serde(default)]
    reason: String,
    /// The fault is a race, so a run without it proves nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    intermittent: bool,
}

impl Default for Baseline {
    fn default() -> Self {
        Self { format: FORMAT, known: Vec::new(), revised: &[] }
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
        Output::Baseline.write(file, (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }

    /// Names the results that 0.2.0 could report falsely. If one of its entries for them no longer
    /// fails, that is a note.
    #[must_use]
    pub fn with_revised(self, revised: &'static [&'static str]) -> Self {
        Self { revised, ..self }
    }

    /// Drops the stale entries, narrows the others to what they excused, and adds one for each
    /// breach that has none. `tried` is as for [`apply`](Self::apply).
    pub fn update(&mut self, results: &[Outcome], tried: impl Fn(&str) -> bool) {
        let before = std::mem::take(&mut self.known);
        for entry in before.iter().filter(|entry| !entry.is_stale(results, &tried)) {
            let mut seen = results.iter().filter(|result| entry.is_about(result)).peekable();
            // A part of the check may have met only a part of what the entry is for.
            if seen.peek().is_none() || !tried(&entry.id) {
                self.add(entry.clone());
                continue;
            }
            for result in seen {
                let mut narrow = Known::of(result);
                narrow.cases.extend(entry.cases.iter().filter(|_| entry.intermittent).cloned());
                let (reason, intermittent) = (entry.reason.clone(), entry.intermittent);
                self.add(Known { reason, intermittent, ..narrow });
            }
        }
        for result in results.iter().filter(|result| is_breach(result)) {
            if !self.known.iter().any(|entry| entry.covers(result)) {
                self.add(Known::of(result));
            }
        }
    }

    /// Turns the known breaches into expected failures, and each stale entry into a failure.
    /// `tried` tells whether the run did all that can provoke the result with some id.
    pub fn apply(&self, results: &mut Vec<Outcome>, tried: impl Fn(&str) -> bool) {
        let stale: Vec<_> = self.known.iter().filter(|it| it.is_stale(results, &tried)).collect();
        for result in results.iter_mut().filter(|result| is_breach(result)) {
            if let Some(entry) = self.known.iter().find(|entry| entry.covers(result)) {
                result.status = Status::Xfail;
                result.reason = Some(format!("in the baseline: {}", entry.reason));
            } else if let Some(entry) = self.known.iter().find(|entry| entry.is_about(result)) {
                let new: Vec<_> = result.cases.difference(&entry.cases).cloned().collect();
                result.reason =
                    Some(format!("the baseline does not have it in {}", new.join(", ")));
            }
        }
        for entry in stale {
            let place = entry.at.as_ref().map(|at| format!(" at {at}")).unwrap_or_default();
            let cause = entry.cause.as_ref().filter(|cause| !cause.is_empty());
            let fault = place + &cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
            if self.is_outdated(entry, results) {
                let detail = format!(
                    "outdated baseline entry: this is judged differently now, and does not \
                     fail{fault}; remove the entry"
                );
                results.push(Outcome::new(&entry.id, Status::Note, detail));
                continue;
            }
            results.retain(|result| result.id != entry.id || result.status != Status::Pass);
            let detail = format!(
                "stale baseline entry: this no longer fails{fault}; \
                 remove the entry, or mark it \"intermittent\": true"
            );
            results.push(Outcome {
                stale: true,
                protocol: entry.protocol.filter(|&it| it != 1),
                ..Outcome::new(&entry.id, Status::Fail, detail)
            });
        }
    }

    /// Whether the kit, and not the peer, may be why an entry no longer fails.
    fn is_outdated(&self, entry: &Known, results: &[Outcome]) -> bool {
        let is_noted = |it: &Outcome| match &entry.at {
            Some(_) => it.status == Status::Note && entry.is_at(it),
            None => it.status == Status::Note && it.id == entry.id && it.rule.is_some(),
        };
        let is_revised = |id: &&str| match id.strip_suffix('*') {
            Some(start) => entry.id.starts_with(start),
            None => entry.id == *id,
        };
        entry.cause.is_none()
            && entry.protocol.is_none()
            && (self.revised.iter().any(is_revised) || results.iter().any(is_noted))
    }

    /// Entries for one fault become one.
    fn add(&mut self, entry: Known) {
        let key = |it: &Known| (it.id.clone(), it.protocol, it.at.clone(), it.cause.clone());
        match self.known.iter_mut().find(|known| key(known) == key(&entry)) {
            Some(known) => known.cases.extend(entry.cases),
            None => self.known.push(entry),
        }
    }
}

impl Known {
    fn of(result: &Outcome) -> Self {
        let identity = result.identity();
        Self {
            id: result.id.clone(),
            protocol: result.protocol,
            at: identity.place,
            cause: Some(identity.cause.unwrap_or_default().to_owned()),
            cases: result.cases.clone(),
            reason: result.detail.clone(),
            intermittent: false,
        }
    }

    fn names(&self, result: &Outcome) -> bool {
        result.id == self.id && result.protocol == self.protocol.filter(|&it| it != 1)
    }

    fn is_at(&self, result: &Outcome) -> bool {
        self.at.as_deref().is_none_or(|at| Some(without_indexes(at)) == result.identity().place)
    }

    /// Whether the result is this fault, in whichever cases.
    fn is_about(&self, result: &Outcome) -> bool {
        let cause = result.identity().cause.unwrap_or_default();
        is_breach(result)
            && self.names(result)
            && self.is_at(result)
            && self.cause.as_ref().is_none_or(|known| known == cause)
    }

    fn covers(&self, result: &Outcome) -> bool {
        self.is_about(result) && (self.cases.is_empty() || result.cases.is_subset(&self.cases))
    }

    fn is_stale(&self, results: &[Outcome], tried: impl Fn(&str) -> bool) -> bool {
        let judged = |it: &Outcome| self.names(it) && (is_breach(it) || it.status == Status::Pass);
        !self.intermittent
            && tried(&self.id)
            && results.iter().any(judged)
            && !results.iter().any(|result| self.is_about(result))
    }
}

fn is_breach(result: &Outcome) -> bool {
    matches!(result.status, Status::Fail | Status::Warn)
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
        let narrowed = json!({"id": "a", "cause": "", "reason": "mine"});
        let added = json!({"id": "d", "cause": "", "reason": "seen"});
        assert_eq!(updated, baseline(json!([narrowed, kept[1], added])));
    }

    #[test]
    fn an_entry_covers_only_its_own_cause_and_cases() {
        let breach = |cause: &str, cases: &[&str]| Outcome {
            cause: Some(cause.to_owned()),
            cases: cases.iter().map(ToString::to_string).collect(),
            ..result("x", Status::Fail, None)
        };
        let results = vec![breach("a", &["p"]), breach("a", &["p", "r"]), breach("b", &["p"])];
        let narrow = json!([{"id": "x", "cause": "a", "cases": ["p", "q"]}]);
        let statuses = applied(narrow, results.clone(), true);
        assert_eq!(statuses, [Status::Xfail, Status::Fail, Status::Fail]);
        assert_eq!(applied(json!([{"id": "x"}]), results, true), [Status::Xfail; 3]);
    }

    #[test]
    fn an_old_entry_for_a_revised_rule_is_a_note() {
        for (entry, status) in
            [(json!({"id": "x"}), Status::Note), (json!({"id": "x", "cause": ""}), Status::Fail)]
        {
            let mut results = vec![result("x", Status::Pass, None)];
            baseline(json!([entry])).with_revised(&["x"]).apply(&mut results, |_| true);
            assert_eq!(results.last().unwrap().status, status);
        }
    }
}
