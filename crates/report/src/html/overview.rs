//! The front of a page with many runs: the grids, the failures, and the steps by SDK.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use interop_transcript::{Side, Transport};
use minijinja::{Value, context};
use serde::Serialize;

use super::run::is_finding;
use super::{Page, faults};
use crate::matrix::Party;
use crate::{Cell, Change, Changes, Outcome, Run, Status, shortened};

const DETAIL_CHARS: usize = 300;

/// A result, as a line that leads to it.
#[derive(Serialize)]
struct Mention<'a> {
    anchor: String,
    run: &'a str,
    id: Option<&'a str>,
    status: Status,
    was: Option<Status>,
    blame: Option<String>,
    detail: String,
}

/// How one party did in one step, over all transports.
#[derive(Serialize)]
struct Standing {
    status: String,
    anchor: Option<String>,
    /// Where it went wrong, unless that was everywhere.
    only: Option<String>,
    #[serde(skip)]
    weight: (Option<usize>, bool),
    #[serde(skip)]
    played: BTreeSet<Transport>,
    #[serde(skip)]
    broken: BTreeSet<Transport>,
}

pub(super) fn changes(page: &Page<'_>, changes: &Changes) -> Value {
    let mentions = |all: &[Change]| -> Vec<_> {
        all.iter()
            .map(|it| Mention { was: it.was, ..mention(page, it.run, it.result, true) })
            .collect()
    };
    context! {
        regressions => mentions(&changes.regressions),
        fixes => mentions(&changes.fixes),
        lost => changes.lost,
    }
}

pub(super) fn of(page: &Page<'_>) -> Value {
    let matrix = &page.matrix;
    let failures = matrix.runs.iter().enumerate().flat_map(|(index, run)| {
        run.first_failures().map(move |at| mention(page, index, Some(at), false))
    });
    let failures: Vec<_> = failures.collect();
    let cells = matrix.runs.iter().filter_map(|run| run.cell.as_ref());
    let tables: BTreeSet<_> = cells.map(Table::of).collect();
    let tables: Vec<_> = tables.into_iter().map(|which| table(page, which)).collect();
    context!(failures, grids => matrix.grids(), tables, ..faults::of(page))
}

/// Every result with its run, and the indexes of both.
pub(super) fn results<'a>(
    page: &Page<'a>,
) -> impl Iterator<Item = (usize, &'a Run, usize, &'a Outcome)> {
    let runs = page.matrix.runs.iter().enumerate();
    runs.flat_map(|(index, run)| {
        run.results.iter().enumerate().map(move |(at, it)| (index, run, at, it))
    })
}

fn mention<'a>(page: &Page<'a>, index: usize, at: Option<usize>, as_seen: bool) -> Mention<'a> {
    let run = &page.matrix.runs[index];
    let result = at.map(|at| &run.results[at]);
    let blame = run.cell.as_ref().zip(result).and_then(|(cell, it)| page.matrix.blame(cell, it));
    Mention {
        anchor: match at.filter(|&at| is_finding(&run.results[at])) {
            Some(at) => page.anchors.result(index, at),
            None => page.anchors.run(index).to_owned(),
        },
        run: &run.name,
        id: result.map(|result| &*result.id),
        status: result
            .map_or(run.status.into(), |it| if as_seen { it.seen_status() } else { it.status }),
        was: None,
        blame: blame.map(|blame| page.matrix.words(&blame)),
        detail: shortened(result.map_or("", |result| &result.detail), DETAIL_CHARS).into_owned(),
    }
}

/// The cells whose results share a table. Other profiles repeat the ids of the usual steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Table<'a> {
    Steps,
    Profile(&'a str),
    Probes,
}

impl<'a> Table<'a> {
    fn of(cell: &'a Cell) -> Self {
        match cell.profile.as_str() {
            _ if cell.is_probing() => Self::Probes,
            "stable" | "unstable" | "framework" => Self::Steps,
            profile => Self::Profile(profile),
        }
    }

    fn title(self) -> String {
        match self {
            Self::Steps => "Step".to_owned(),
            Self::Profile(profile) => format!("Step, {profile}"),
            Self::Probes => "Probe".to_owned(),
        }
    }
}

/// The steps, or the probes, by party: what each did against the reference or the raw driver.
fn table(page: &Page<'_>, which: Table<'_>) -> Value {
    let mut steps: IndexMap<&str, IndexMap<Party<'_>, Standing>> = IndexMap::new();
    for (index, run, at, result) in results(page).filter(|(.., result)| result.is_step()) {
        let is_shown = |cell: &&Cell| Table::of(cell) == which && cell.without.is_none();
        let Some(cell) = run.cell.as_ref().filter(is_shown) else {
            continue;
        };
        for party in page.matrix.tested(cell) {
            let standing = steps.entry(result.subject()).or_default().entry(party).or_default();
            standing.take(cell, result, || page.anchors.result(index, at));
        }
    }
    let parties = steps.values().flat_map(IndexMap::keys);
    let languages: BTreeSet<_> = parties.map(|(id, _)| page.matrix.rank(id)).collect();
    let languages: Vec<_> = languages.into_iter().map(|(_, id)| id).collect();
    let rows = steps.iter().map(|(id, standings)| {
        let parties = languages.iter().flat_map(|&id| [(id, Side::Client), (id, Side::Agent)]);
        (id, parties.map(|party| standings.get(&party)).collect::<Vec<_>>())
    });
    context!(title => which.title(), languages, rows => rows.collect::<Vec<_>>())
}

impl Default for Standing {
    fn default() -> Self {
        let (status, [played, broken]) = (Status::Unexercised.to_string(), Default::default());
        Self { status, anchor: None, only: None, weight: (None, false), played, broken }
    }
}

impl Standing {
    fn take(&mut self, cell: &Cell, result: &Outcome, anchor: impl FnOnce() -> String) {
        self.played.extend(result.weight().map(|_| cell.transport));
        self.broken.extend(result.is_breach().then_some(cell.transport));
        if result.weight().is_some() && result.severity() > self.weight {
            (self.weight, self.status) = (result.severity(), result.shown_status());
            self.anchor = result.is_breach().then(anchor);
        }
        let names: Vec<_> = self.broken.iter().map(|transport| transport.name()).collect();
        self.only = (self.broken != self.played).then(|| names.join(" "));
    }
}
