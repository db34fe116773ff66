//! What was fixed and what is new, when a scenario has another version of an SDK than the usual one.

use std::cell::RefCell;
use std::fmt::Write as _;

use console::style;
use indexmap::{IndexMap, IndexSet};
use interop_report::{Outcome, Status, printable};

use super::Finished;
use super::summary::first_of;
use crate::{Baseline, Scenario, UNTESTED};

pub const FIXED: &str = "fixed";
pub const NEW: &str = "new";

/// A baseline in a run.
#[derive(Debug, Clone)]
pub struct BaselineUse {
    /// As it stands. A run that `updates` it changes it after each scenario.
    pub baseline: RefCell<Baseline>,
    /// It is made to agree with the results.
    pub updates: bool,
}

/// The ids of the results that differ from the usual version's, or from the baseline.
#[derive(Debug)]
pub struct Changes([(&'static str, Vec<String>); 2]);

pub fn mark_fixed(result: &mut Outcome) {
    (result.status, result.stale) = (Status::Pass, false);
    result.detail = "fixed: this fails on the usual version".to_owned();
    (result.side, result.expected, result.rerun) = (None, None, None);
}

impl Changes {
    /// Without a baseline, each of a scenario's `fixable` expectations whose fault did not show
    /// becomes a pass. With one, only those that it has, and any other difference fails.
    pub fn settle(
        scenario: &Scenario,
        results: &mut [Outcome],
        used: Option<&BaselineUse>,
    ) -> Option<Self> {
        let Some(BaselineUse { baseline, updates }) = used else {
            let fixable = scenario.fixable.as_ref()?;
            let is_fixed = |result: &Outcome| result.stale && fixable.contains(&result.id);
            let changes = Self::among(results, is_fixed);
            results.iter_mut().filter(|result| is_fixed(result)).for_each(mark_fixed);
            return Some(changes);
        };
        let (name, fixable) = (&scenario.name, scenario.fixable.as_deref().unwrap_or_default());
        let mut compared = results.to_vec();
        baseline.borrow().apply(name, &mut compared, fixable);
        if *updates {
            baseline.borrow_mut().update(name, results, fixable);
        }
        baseline.borrow().apply(name, results, fixable);
        Some(Self::among(&compared, |result| result.stale))
    }

    fn among(results: &[Outcome], is_fixed: impl Fn(&Outcome) -> bool) -> Self {
        let ids = |is_wanted: &dyn Fn(&Outcome) -> bool| {
            let failed = results.iter().filter(|it| it.status == Status::Fail && is_wanted(it));
            failed.map(|it| it.id.clone()).collect::<IndexSet<_>>().into_iter().collect()
        };
        Self([(FIXED, ids(&is_fixed)), (NEW, ids(&|result| !result.stale))])
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let kinds = self.0.iter().filter(|(_, ids)| !ids.is_empty());
        kinds.map(|(kind, ids)| format!("{kind}: {}", ids.join(", ")))
    }
}

/// Each change of a run, with the scenarios in which it showed.
pub fn summary(finished: &[&Finished], baseline: Option<&BaselineUse>) -> String {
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
    let title = match baseline.map(|it| it.updates) {
        None => "Compared with the usual versions",
        Some(false) => "Compared with the baseline",
        Some(true) => "Compared with the baseline as it was",
    };
    let mut text = format!("{}\n", style(title).bold());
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
