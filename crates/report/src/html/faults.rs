//! Each SDK's faults: one line for a cause, however many steps and cells show it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use minijinja::{Value, context};
use serde::Serialize;

use super::Page;
use super::overview::results;
use crate::matrix::{Blame, RAW, Shares};
use crate::{Cell, FaultKind, Outcome, Status, shortened};

const TEXT_CHARS: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner<'a> {
    Sdk(&'a str),
    /// Each side passes the step against the reference.
    Pair,
    Unknown,
}

#[derive(Serialize)]
struct Fault<'a> {
    text: String,
    status: Status,
    kind: Option<FaultKind>,
    /// The steps, probes and rules in which it shows.
    ids: IndexSet<&'a str>,
    cells: BTreeSet<usize>,
    /// It shows only where one of our workarounds is switched off.
    is_hidden: bool,
    anchor: String,
    /// How well the result that it leads to shows it.
    #[serde(skip)]
    merit: (Option<usize>, bool, bool),
    #[serde(skip)]
    reach: Reach,
}

/// Who meets a fault, the most people first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// Something fails between sound peers.
    Step,
    /// Their traffic breaks a rule.
    Rule,
    /// It takes a frame that no SDK would send.
    Probe,
}

/// A card for each SDK, and the faults that are no one SDK's.
pub(super) fn of(page: &Page<'_>) -> Value {
    let mut faults = by_owner(page);
    let mut take = |owner| faults.swap_remove(&owner).unwrap_or_default();
    let [pair, unknown, spec] = [Owner::Pair, Owner::Unknown, Owner::Sdk(RAW)].map(&mut take);
    let sdks = page.matrix.peers.iter().map(|peer| {
        let is_missing = |fault: &Fault<'_>| fault.kind == Some(FaultKind::Missing);
        let (missing, wrong): (Vec<_>, Vec<_>) =
            take(Owner::Sdk(&peer.language)).into_iter().partition(is_missing);
        context!(peer, wrong, missing, shares => shares(page, &peer.language))
    });
    context!(sdks => sdks.collect::<Vec<_>>(), pair, unknown, spec)
}

/// How a language did in the usual steps against the reference, over both roles and all transports.
fn shares(page: &Page<'_>, language: &str) -> Shares {
    let mut worst = IndexMap::<_, &Outcome>::new();
    for (_, run, _, result) in results(page).filter(|(.., result)| result.is_step()) {
        let is_usual = |cell: &&Cell| cell.profile == "stable" && cell.without.is_none();
        let parties = run.cell.iter().filter(is_usual).flat_map(|cell| page.matrix.tested(cell));
        for party in parties.filter(|(id, _)| *id == language) {
            // The reference is not marked down for what the other side lacks.
            if result.fault.as_ref().is_none_or(|fault| fault.language == party.0) {
                let kept = worst.entry(result.subject()).or_insert(result);
                *kept = std::cmp::max_by_key(*kept, result, |it| it.severity());
            }
        }
    }
    Shares::of(worst.into_values())
}

fn by_owner<'a>(page: &Page<'a>) -> IndexMap<Owner<'a>, Vec<Fault<'a>>> {
    let mut faults: IndexMap<_, Fault<'a>> = IndexMap::new();
    for (index, run, at, result) in results(page) {
        let Some(cell) = &run.cell else { continue };
        let owners = match (&result.fault, page.matrix.blame(cell, result)) {
            (Some(fault), _) => vec![Owner::Sdk(&fault.language)],
            (_, Some(Blame::On(all))) => all.iter().map(|(id, _)| Owner::Sdk(id)).collect(),
            (_, Some(Blame::Pair)) => vec![Owner::Pair],
            (_, Some(Blame::Unknown)) => vec![Owner::Unknown],
            (_, None) => continue,
        };
        let known = result.fault.as_ref().map(|fault| &fault.text);
        let known = known.or(result.reason.as_ref().filter(|_| result.status == Status::Xfail));
        let reach = match (cell.is_probing(), &result.rule) {
            (true, _) => Reach::Probe,
            (_, Some(_)) => Reach::Rule,
            _ => Reach::Step,
        };
        for &owner in &owners {
            let seen = Fault {
                text: match known {
                    Some(text) => text.clone(),
                    None => format!("{}: {}", result.id, shortened(&result.detail, TEXT_CHARS)),
                },
                status: result.status,
                kind: result.fault.as_ref().map(|fault| fault.kind),
                ids: [result.subject()].into(),
                cells: [index].into(),
                is_hidden: cell.without.is_some(),
                anchor: page.anchors.result(index, at),
                merit: (result.weight(), owners.len() == 1, !run.conversation.is_empty()),
                reach,
            };
            let key = (owner, known.map_or(result.subject(), String::as_str));
            match faults.get_mut(&key) {
                Some(kept) => kept.add(seen),
                None => drop(faults.insert(key, seen)),
            }
        }
    }
    faults.sort_by_cached_key(|_, it| {
        (it.status != Status::Fail, it.reach, it.kind, Reverse(it.ids.len()))
    });
    let mut by_owner: IndexMap<_, Vec<_>> = IndexMap::new();
    for ((owner, _), fault) in faults {
        by_owner.entry(owner).or_default().push(fault);
    }
    by_owner
}

impl Fault<'_> {
    fn add(&mut self, other: Self) {
        if other.merit > self.merit {
            (self.text, self.status) = (other.text, other.status);
            (self.anchor, self.merit) = (other.anchor, other.merit);
        }
        self.ids.extend(other.ids);
        self.cells.extend(other.cells);
        self.is_hidden &= other.is_hidden;
        self.reach = self.reach.min(other.reach);
    }
}
