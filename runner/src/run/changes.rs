//! What was fixed and what is new, when a scenario has another version of an SDK than the usual one.

use std::fmt::Write as _;

use console::style;
use indexmap::{IndexMap, IndexSet};
use interop_report::{Outcome, Status, printable};

use super::Finished;
use super::summary::first_of;
use crate::UNTESTED;

pub const FIXED: &str = "fixed";
pub const NEW: &str = "new";

/// The ids of the results that differ from the usual version's.
#[derive(Debug)]
pub struct Changes([(&'static str, Vec<String>); 2]);

impl Changes {
    /// Turns each of the `fixable` expectations whose fault did not show into a pass.
    pub fn compare(results: &mut [Outcome], fixable: &[String]) -> Self {
        let (mut fixed, mut new) = (Vec::new(), Vec::new());
        for result in results.iter_mut().filter(|result| result.status == Status::Fail) {
            if result.stale && fixable.contains(&result.id) {
                (result.status, result.stale) = (Status::Pass, false);
                result.detail = "fixed: this fails on the usual version".to_owned();
                (result.side, result.expected, result.rerun) = (None, None, None);
                fixed.push(result.id.clone());
            } else if !result.stale && !new.contains(&result.id) {
                new.push(result.id.clone());
            }
        }
        Self([(FIXED, fixed), (NEW, new)])
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let kinds = self.0.iter().filter(|(_, ids)| !ids.is_empty());
        kinds.map(|(kind, ids)| format!("{kind}: {}", ids.join(", ")))
    }
}

/// Each change of a run, with the scenarios in which it showed.
pub fn summary(finished: &[&Finished]) -> String {
    let compared = finished.iter().filter_map(|one| Some((&one.run.name, one.changes.as_ref()?)));
    let compared: Vec<_> = compared.collect();
    if compared.is_empty() {
        return String::new();
    }
    let mut places: IndexMap<_, Vec<&str>> = IndexMap::new();
    for (scenario, Changes(kinds)) in compared {
        for (kind, ids) in kinds {
            ids.iter().for_each(|id| places.entry((*kind, id)).or_default().push(scenario));
        }
    }
    places.sort_by_key(|(kind, _), _| *kind);
    let mut text = format!("{}\n", style("Compared with the usual versions").bold());
    for ((kind, id), scenarios) in &places {
        let place = first_of(scenarios[0], scenarios.len());
        let _ = writeln!(text, "  {kind}: {} in {place}", printable(id));
    }
    if places.is_empty() {
        text += "  nothing is fixed, and nothing is new\n";
    }
    let notes = finished.iter().filter(|one| one.changes.is_some()).flat_map(|one| &one.run.notes);
    for note in notes.filter(|note| note.starts_with(UNTESTED)).collect::<IndexSet<_>>() {
        let _ = writeln!(text, "  {}", printable(note));
    }
    text + "\n"
}
