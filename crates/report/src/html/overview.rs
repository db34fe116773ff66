//! The front of a page with many runs: the grids, each SDK's faults, and the steps by SDK.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use interop_transcript::{Side, Transport};
use minijinja::{Value, context};
use serde::Serialize;

use super::Page;
use super::run::is_finding;
use crate::matrix::{Blame, Party};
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

/// One step or rule that one party breaks, in however many cells.
#[derive(Serialize)]
struct Fault<'a> {
    id: &'a str,
    side: Option<Side>,
    status: Status,
    why: &'a str,
    anchor: String,
    cells: BTreeSet<usize>,
    /// How well the result that it leads to shows it.
    #[serde(skip)]
    merit: (Option<usize>, bool, bool),
}

/// How one party did in one step, over all transports.
#[derive(Default, Serialize)]
struct Standing {
    status: Status,
    anchor: Option<String>,
    /// Where it went wrong, unless that was everywhere.
    only: Option<String>,
    #[serde(skip)]
    weight: Option<usize>,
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
    let mut faults = faults(page);
    let mut take = |owner| faults.swap_remove(&owner).unwrap_or_default();
    let (pair, unknown) = (take(Owner::Pair), take(Owner::Unknown));
    let sdks =
        matrix.peers.iter().map(|peer| context!(peer, faults => take(Owner::Sdk(&peer.language))));
    let sdks: Vec<_> = sdks.collect();
    let cells = matrix.runs.iter().filter_map(|run| run.cell.as_ref());
    let tables: BTreeSet<_> = cells.map(Table::of).collect();
    let tables: Vec<_> = tables.into_iter().map(|which| table(page, which)).collect();
    context!(failures, grids => matrix.grids(), sdks, pair, unknown, tables)
}

/// Every result with its run, and the indexes of both.
fn results<'a>(page: &Page<'a>) -> impl Iterator<Item = (usize, &'a Run, usize, &'a Outcome)> {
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner<'a> {
    Sdk(&'a str),
    Pair,
    Unknown,
}

fn faults<'a>(page: &Page<'a>) -> IndexMap<Owner<'a>, Vec<Fault<'a>>> {
    let mut faults: IndexMap<_, Fault<'a>> = IndexMap::new();
    for (index, run, at, result) in results(page) {
        let Some(cell) = &run.cell else { continue };
        let owners: Vec<_> = match page.matrix.blame(cell, result) {
            Some(Blame::On(all)) => {
                all.iter().map(|&(id, side)| (Owner::Sdk(id), Some(side))).collect()
            }
            Some(Blame::Pair) => vec![(Owner::Pair, None)],
            Some(Blame::Unknown) => vec![(Owner::Unknown, None)],
            None => continue,
        };
        for &(owner, side) in &owners {
            let fault = || Fault {
                id: result.subject(),
                side,
                status: result.status,
                why: result.reason.as_deref().unwrap_or(&result.detail),
                anchor: page.anchors.result(index, at),
                cells: BTreeSet::new(),
                merit: (result.weight(), owners.len() == 1, !run.conversation.is_empty()),
            };
            let kept = faults.entry((owner, side, result.subject())).or_insert_with(fault);
            if fault().merit > kept.merit {
                *kept = Fault { cells: std::mem::take(&mut kept.cells), ..fault() };
            }
            kept.cells.insert(index);
        }
    }
    faults.sort_by_cached_key(|&(_, side, id), _| (side, id));
    let mut by_owner: IndexMap<_, Vec<_>> = IndexMap::new();
    for ((owner, ..), fault) in faults {
        by_owner.entry(owner).or_default().push(fault);
    }
    by_owner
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
        let Some(cell) = run.cell.as_ref().filter(|it| Table::of(it) == which) else {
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

impl Standing {
    fn take(&mut self, cell: &Cell, result: &Outcome, anchor: impl FnOnce() -> String) {
        self.played.extend(result.weight().map(|_| cell.transport));
        self.broken.extend(result.is_breach().then_some(cell.transport));
        if result.weight() > self.weight {
            (self.weight, self.status) = (result.weight(), result.seen_status());
            self.anchor = result.is_breach().then(anchor);
        }
        let names: Vec<_> = self.broken.iter().map(|transport| transport.name()).collect();
        self.only = (self.broken != self.played).then(|| names.join(" "));
    }
}
