//! A report's cells as grids, and whom each failure among them is laid to.

use std::collections::HashMap;

use indexmap::IndexMap;
use interop_transcript::{Side, Transport};
use serde::Serialize;

use crate::{Cell, FaultKind, Outcome, Peer, Report, Run, Status, Verdict};

/// The name of the SDK that every other is compared with.
const REFERENCE: &str = "reference";
/// The language id of the driver in `conf-*` cells.
pub(crate) const RAW: &str = "raw";
/// What a page shows in place of `xfail`, for a feature that an SDK lacks.
pub(crate) const MISSING: &str = "missing";

/// A language in one role.
pub(crate) type Party<'a> = (&'a str, Side);

pub(crate) struct Matrix<'a> {
    pub runs: &'a [Run],
    /// Each SDK once, the reference first.
    pub peers: Vec<&'a Peer>,
    reference: Option<&'a str>,
    /// The index of each cell's run.
    places: IndexMap<(&'a str, &'a str, Transport, &'a str), usize>,
    /// For each run, the worst result of each step.
    steps: Vec<HashMap<&'a str, &'a Outcome>>,
}

/// Whose fault a breach is.
#[derive(Debug, PartialEq)]
pub(crate) enum Blame<'a> {
    /// One side, or both.
    On(Vec<Party<'a>>),
    /// Each side passes the step against the reference.
    Pair,
    /// A side has not played the step against the reference.
    Unknown,
}

#[derive(Serialize)]
pub(crate) struct Grid<'a> {
    pub title: String,
    /// What the rows and the columns are.
    pub corner: &'static str,
    pub columns: Vec<&'a str>,
    pub rows: Vec<(&'a str, Vec<Option<Square>>)>,
    /// The raw driver is one side of its cells.
    pub is_probing: bool,
}

/// A cell at a glance.
#[derive(Serialize)]
pub(crate) struct Square {
    pub run: usize,
    pub status: Status,
    #[serde(flatten)]
    pub shares: Shares,
}

/// How many steps came out in each way. The rest did not run, or cannot be passed by anyone.
#[derive(Default, Serialize)]
pub(crate) struct Shares {
    pub steps: usize,
    pub passed: usize,
    /// A known fault makes them fail.
    pub wrong: usize,
    /// The release lacks what they test.
    pub missing: usize,
    /// They fail, and were not expected to.
    pub failed: usize,
}

impl Shares {
    /// Takes one result for each step.
    pub fn of<'a>(results: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut shares = Self::default();
        for result in results {
            shares.steps += 1;
            match result.seen_status() {
                Status::Pass => shares.passed += 1,
                Status::Fail => shares.failed += 1,
                _ if result.is_missing() => shares.missing += 1,
                _ if result.fault.as_ref().is_some_and(|fault| fault.language == RAW) => {}
                Status::Xfail | Status::Warn => shares.wrong += 1,
                _ => {}
            }
        }
        shares
    }
}

impl<'a> Matrix<'a> {
    pub fn of(report: &'a Report) -> Self {
        let runs = report.runs.as_slice();
        let mut peers: Vec<_> = runs.iter().flat_map(|run| &run.peers).collect();
        peers.sort_by_key(|&it| (it.name != REFERENCE, &it.language, &it.name, &it.version));
        peers.dedup_by_key(|&mut it| (&it.language, &it.name, &it.version));
        let reference = peers.iter().find(|peer| peer.name == REFERENCE).map(|it| &*it.language);
        let mut places = IndexMap::new();
        for (index, run) in runs.iter().enumerate() {
            if let Some(Cell { client, agent, transport, profile, without: None }) = &run.cell {
                places.entry((&**client, &**agent, *transport, &**profile)).or_insert(index);
            }
        }
        Self { runs, peers, reference, places, steps: runs.iter().map(worst_of_steps).collect() }
    }

    /// Whether a run has a square in one of the grids.
    pub fn has_square(&self, run: usize) -> bool {
        self.places.values().any(|&index| index == run)
    }

    /// Who is to blame for a breach in a cell. What is neither a step nor a finding, such as a
    /// process that did not start, is laid to nobody.
    pub fn blame(&self, cell: &'a Cell, result: &Outcome) -> Option<Blame<'a>> {
        if !result.is_breach() {
            return None;
        } else if let Some(side) = result.side {
            return Some(Blame::On(vec![cell.party(side)]));
        } else if !result.is_step() {
            return None;
        }
        let alone = [Side::Client, Side::Agent].map(|side| (side, self.alone(cell, side, result)));
        let failing = alone.iter().filter(|(_, seen)| seen.is_some_and(|(_, it)| it.is_breach()));
        let parties: Vec<_> = failing.map(|(side, _)| cell.party(*side)).collect();
        Some(match alone {
            _ if !parties.is_empty() => Blame::On(parties),
            [(_, Some(_)), (_, Some(_))] => Blame::Pair,
            _ => Blame::Unknown,
        })
    }

    /// The run in which one side of a cell played a result's step against the reference, and how
    /// that came out.
    pub fn alone(&self, cell: &Cell, side: Side, result: &Outcome) -> Option<(usize, &'a Outcome)> {
        let (client, agent) = match side {
            Side::Client => (&*cell.client, self.reference?),
            Side::Agent => (self.reference?, &*cell.agent),
        };
        let run = *self.places.get(&(client, agent, cell.transport, &*cell.profile))?;
        let seen = *self.steps[run].get(result.subject())?;
        seen.weight().map(|_| (run, seen))
    }

    /// The parties that a cell tests on their own: those that meet the reference or the raw driver.
    pub fn tested(&self, cell: &'a Cell) -> impl Iterator<Item = Party<'a>> {
        let is_yardstick = |id: &str| id == RAW || Some(id) == self.reference;
        let sides = [Side::Client, Side::Agent].into_iter();
        sides
            .filter(move |side| is_yardstick(cell.party(side.other()).0))
            .map(|side| cell.party(side))
            .filter(|(id, _)| *id != RAW)
    }

    /// A language as people know it: by its SDK's name.
    pub fn name(&self, language: &'a str) -> &'a str {
        let peer = self.peers.iter().find(|peer| peer.language == language);
        peer.map_or(language, |peer| &peer.name)
    }

    /// The blame in words.
    pub fn words(&self, blame: &Blame<'a>) -> String {
        match blame {
            Blame::On(parties) => {
                let named = parties.iter().map(|(id, side)| format!("{} {side}", self.name(id)));
                named.collect::<Vec<_>>().join(" and ")
            }
            Blame::Pair => "the pair only".to_owned(),
            Blame::Unknown => {
                "not known without both sides' cells against the reference".to_owned()
            }
        }
    }

    /// The key that puts languages in order, the reference first.
    pub fn rank(&self, language: &'a str) -> (bool, &'a str) {
        (Some(language) != self.reference, language)
    }

    /// A grid of clients by agents for each profile and transport, then one of languages by
    /// transports for each kind of probing.
    pub fn grids(&self) -> Vec<Grid<'a>> {
        let mut groups: IndexMap<_, IndexMap<_, _>> = IndexMap::new();
        for (&(client, agent, transport, profile), &run) in &self.places {
            let (key, place) = match (client, agent) {
                (RAW, probed) | (probed, RAW) => {
                    ((true, profile, None), (probed, transport.name()))
                }
                pair => ((false, profile, Some(transport)), pair),
            };
            groups.entry(key).or_default().insert(place, run);
        }
        groups.sort_by_cached_key(|&key @ (is_probing, profile, _), _| {
            (is_probing, profile != "stable", key)
        });
        let grids = groups.into_iter().map(|((is_probing, profile, transport), squares)| {
            let (rows, columns): (Vec<_>, Vec<_>) = squares.keys().copied().unzip();
            let [rows, mut columns] = [rows, columns].map(|mut ids| {
                ids.sort_by_key(|id| self.rank(id));
                ids.dedup();
                ids
            });
            let (title, corner) = match transport {
                Some(transport) => (format!("{transport}, {profile}"), "client ↓ agent →"),
                None => {
                    columns.sort_by_key(|name| name.parse::<Transport>().ok());
                    (format!("probes, {profile}"), "SDK")
                }
            };
            let square = |row, column| squares.get(&(row, column)).map(|&run| self.square(run));
            let row = |id| (id, columns.iter().map(|column| square(id, *column)).collect());
            Grid { title, corner, rows: rows.into_iter().map(row).collect(), columns, is_probing }
        });
        grids.collect()
    }

    fn square(&self, run: usize) -> Square {
        let shares = Shares::of(self.steps[run].values().copied());
        Square { run, status: self.runs[run].shown_status(), shares }
    }
}

fn worst_of_steps(run: &Run) -> HashMap<&str, &Outcome> {
    let mut steps: Vec<_> = run.results.iter().filter(|result| result.is_step()).collect();
    steps.sort_by_key(|result| result.severity());
    steps.into_iter().map(|result| (result.subject(), result)).collect()
}

impl Cell {
    pub(crate) fn party(&self, side: Side) -> Party<'_> {
        (if side == Side::Client { &self.client } else { &self.agent }, side)
    }

    pub(crate) fn is_probing(&self) -> bool {
        self.client == RAW || self.agent == RAW
    }
}

impl Outcome {
    fn is_missing(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::Missing)
    }

    /// As its weight, but to get something wrong is worse than to lack it.
    pub(crate) fn severity(&self) -> (Option<usize>, bool) {
        (self.weight(), !self.is_missing())
    }

    /// The name of its status on a page.
    pub(crate) fn shown_status(&self) -> String {
        if self.is_missing() { MISSING.to_owned() } else { self.seen_status().to_string() }
    }
}

impl Run {
    /// Its verdict, except that a pass with known faults is told from a clean one.
    pub(crate) fn shown_status(&self) -> Status {
        match self.status {
            Verdict::Pass if self.count(Status::Xfail) > 0 => Status::Xfail,
            verdict => verdict.into(),
        }
    }
}
