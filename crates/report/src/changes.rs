//! What got worse and what got better between two reports.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use crate::identity::Tested;
use crate::{Outcome, Report, Run, Status, Verdict};

/// How a report differs from an older one.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Changes {
    /// What held and is now broken, and what fails and did not before.
    pub regressions: Vec<Change>,
    /// What was broken and now holds.
    pub fixes: Vec<Change>,
    /// What was judged before and is not now: a run by its name, or else how many of its results.
    pub lost: Vec<String>,
}

/// One result, or a whole run, that came out differently.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    /// The index of its run in the newer report.
    pub run: usize,
    /// The index of the result in that run; none for the run as a whole.
    pub result: Option<usize>,
    /// What the older report said, if it had it.
    pub was: Option<Status>,
}

impl Changes {
    /// Compares runs of the same name, or the only run of each report whatever their names.
    pub fn between(old: &Report, new: &Report) -> Self {
        let is_pair = old.runs.len() == 1 && new.runs.len() == 1;
        let key = |run: &Run| (!is_pair || run.cell.is_some()).then(|| run.identity());
        let mut earlier: IndexMap<_, Vec<&Run>> = IndexMap::new();
        old.runs.iter().for_each(|run| earlier.entry(key(run)).or_default().push(run));
        let mut changes = Self::default();
        for (index, run) in new.runs.iter().enumerate() {
            let namesakes = earlier.entry(key(run)).or_default();
            // Of several machines' runs, the one on the same kind of system.
            let at = namesakes.iter().position(|it| it.system() == run.system()).unwrap_or(0);
            changes.compare((at < namesakes.len()).then(|| namesakes.remove(at)), run, index);
        }
        let gone = earlier.into_values().flatten().filter(|run| run.status != Verdict::Blocked);
        changes.lost.extend(gone.map(|run| run.name.clone()));
        changes.lost.sort();
        changes
    }

    fn compare(&mut self, old: Option<&Run>, new: &Run, run: usize) {
        let mut before: HashMap<_, _> = old.into_iter().flat_map(worst).collect();
        let fixes = self.fixes.len();
        let mut lost = 0;
        for (key, (index, result)) in worst(new) {
            let was = before.remove(&key).map(|(_, result)| result);
            let change = Change { run, result: Some(index), was: was.map(|it| it.status) };
            let fails = |it: &Outcome| it.is_breach() && it.status == Status::Fail;
            match (was.and_then(Outcome::weight), result.weight()) {
                _ if fails(result) && !was.is_some_and(fails) => self.regressions.push(change),
                (Some(0), Some(1..)) => self.regressions.push(change),
                (Some(1..), Some(0)) => self.fixes.push(change),
                (Some(_), None) => lost += 1,
                _ => {}
            }
        }
        self.add_new_faults(old, new, run);
        // A process that failed has a result only while it does.
        let has_recovered = before.values().any(|(_, it)| it.status == Status::Fail)
            && new.status == Verdict::Pass
            && before.values().all(|(_, it)| !it.is_step());
        if has_recovered && self.fixes.len() == fixes {
            self.fixes.push(Change { run, result: None, was: Some(Status::Fail) });
        }
        lost += before.values().filter(|(_, it)| it.is_step() && it.weight().is_some()).count();
        if lost > 0 {
            self.lost.push(format!("{} ({lost} of its results)", new.name));
        }
    }

    /// Adds the breaches whose rule was broken before too, but by other faults only.
    fn add_new_faults(&mut self, old: Option<&Run>, new: &Run, run: usize) {
        let before = || old.iter().flat_map(|it| &it.results).filter(|it| it.is_breach());
        let known: HashSet<_> = before().map(Outcome::identity).collect();
        // Without its cause, an older fault cannot be told from a new one.
        let was: HashMap<_, _> =
            before().filter(|it| it.cause.is_some()).map(|it| (it.tested(), it.status)).collect();
        for (index, result) in new.results.iter().enumerate() {
            let is_listed = |it: &Change| it.run == run && it.result == Some(index);
            if let Some(&was) = was.get(&result.tested())
                && result.is_breach()
                && !known.contains(&result.identity())
                && !self.regressions.iter().any(is_listed)
            {
                self.regressions.push(Change { run, result: Some(index), was: Some(was) });
            }
        }
    }
}

/// The worst result, with its index, for each step and for each side of each requirement.
fn worst(run: &Run) -> IndexMap<Tested<'_>, (usize, &Outcome)> {
    let mut worst = IndexMap::new();
    for (index, result) in run.results.iter().enumerate() {
        let kept = worst.entry(result.tested()).or_insert((index, result));
        if result.weight() > kept.1.weight() {
            *kept = (index, result);
        }
    }
    worst
}
