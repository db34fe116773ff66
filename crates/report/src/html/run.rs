//! One run: its breaches in full, then all its results by area.

use indexmap::IndexMap;
use interop_transcript::Side;
use serde::Serialize;

use super::plots::Figures;
use super::sequence::{Connection, Sequence};
use super::{Detail, Page};
use crate::{Cell, Outcome, Peer, Status, shortened};

/// How much of a detail is shown: for a breach, in a table, and in one of a matrix's many tables.
const BREACH_CHARS: usize = 2000;
const ROW_CHARS: usize = 300;
const CELL_ROW_CHARS: usize = 80;

#[derive(Serialize)]
pub(super) struct RunView<'a> {
    name: &'a str,
    anchor: &'a str,
    status: Status,
    verdict: String,
    seconds: String,
    tally: String,
    has_square: bool,
    replaces_failure: bool,
    cell: Option<&'a Cell>,
    peers: &'a [Peer],
    notes: &'a [String],
    happened: &'a [String],
    not_shown: Option<&'a str>,
    rerun: Option<&'a str>,
    logs: Option<String>,
    figures: Vec<Figures<'a>>,
    findings: Vec<Finding<'a>>,
    areas: Vec<Area<'a>>,
    connections: Vec<Connection>,
}

#[derive(Serialize)]
struct Finding<'a> {
    anchor: String,
    result: &'a Outcome,
    detail: String,
    blame: Option<String>,
    /// How the step went for each side against the reference.
    alone: Vec<Alone<'a>>,
    /// Only a web address becomes a link, since a report may come from anywhere.
    spec: Option<&'a str>,
    /// Where it is in the conversation.
    place: Option<String>,
}

#[derive(Serialize)]
struct Alone<'a> {
    side: Side,
    run: &'a str,
    anchor: String,
    status: Status,
}

#[derive(Serialize)]
struct Area<'a> {
    title: &'a str,
    counts: Vec<(Status, usize)>,
    /// The results in full, where there is room.
    rows: Vec<Row<'a>>,
    /// Otherwise their ids, by status.
    lists: Vec<(Status, String)>,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    status: Status,
    side: Option<Side>,
    level: Option<&'a str>,
    statement: Option<&'a str>,
    detail: String,
    /// Its finding, or else its place in the conversation.
    link: Option<String>,
}

impl<'a> RunView<'a> {
    pub fn of(page: &'a Page<'a>, index: usize, detail: Detail) -> Self {
        let run = &page.matrix.runs[index];
        let sequence = Sequence::of(page, index, detail);
        let mut findings: Vec<_> = (0..run.results.len())
            .filter(|&at| is_finding(&run.results[at]))
            .map(|at| Finding::of(page, index, at, &sequence))
            .collect();
        findings.sort_by_key(|it| Status::ALL.iter().position(|&one| one == it.result.status));
        Self {
            name: &run.name,
            anchor: page.anchors.run(index),
            status: run.shown_status(),
            verdict: run.status.to_string(),
            seconds: format!("{:.1}", run.seconds),
            tally: run.tally(),
            has_square: page.matrix.has_square(index),
            replaces_failure: run.replaces_failure,
            cell: run.cell.as_ref(),
            peers: &run.peers,
            notes: &run.notes,
            happened: &run.happened,
            not_shown: run.not_shown.as_deref(),
            rerun: run.rerun.as_deref(),
            logs: run.logs.as_ref().map(|logs| logs.display().to_string()),
            figures: run.measurements.iter().map(Figures::of).collect(),
            findings,
            areas: areas(page, index, detail, &sequence),
            connections: sequence.connections(),
        }
    }
}

/// A stale expectation is no breach, and still fails its run.
pub(super) fn is_finding(result: &Outcome) -> bool {
    result.is_breach() || result.status == Status::Fail
}

impl<'a> Finding<'a> {
    fn of(page: &'a Page<'a>, index: usize, at: usize, sequence: &Sequence<'_>) -> Self {
        let Page { matrix, anchors } = page;
        let run = &matrix.runs[index];
        let result = &run.results[at];
        let blame = run.cell.as_ref().and_then(|cell| matrix.blame(cell, result));
        let side = result.side.filter(|_| result.is_breach()).map(|side| format!("the {side}"));
        let alone = |side| {
            let cell = run.cell.as_ref().filter(|_| blame.is_some() && result.side.is_none())?;
            let (other, seen) = matrix.alone(cell, side, result).filter(|it| it.0 != index)?;
            let run = &matrix.runs[other];
            let anchor = match run.results.iter().position(|it| it == seen) {
                Some(at) if is_finding(seen) => anchors.result(other, at),
                _ => anchors.run(other).to_owned(),
            };
            Some(Alone { side, run: &run.name, anchor, status: seen.seen_status() })
        };
        Self {
            anchor: anchors.result(index, at),
            result,
            detail: shortened(&result.detail, BREACH_CHARS).into_owned(),
            alone: [Side::Client, Side::Agent].into_iter().filter_map(alone).collect(),
            blame: blame.as_ref().map(|blame| matrix.words(blame)).or(side),
            spec: result.spec.as_deref().filter(|link| link.starts_with("https://")),
            place: sequence.place(result),
        }
    }
}

fn areas<'a>(
    page: &'a Page<'a>,
    index: usize,
    detail: Detail,
    sequence: &Sequence<'_>,
) -> Vec<Area<'a>> {
    let run = &page.matrix.runs[index];
    let is_one_of_many = run.cell.is_some() && page.matrix.runs.len() > 1;
    let mut areas: IndexMap<_, Vec<_>> = IndexMap::new();
    for (at, result) in run.results.iter().enumerate() {
        let title = match &result.area {
            _ if result.is_step() => "Steps",
            Some(area) if !is_one_of_many => area,
            _ if result.rule.is_some() => "Rules",
            _ => "Assertions",
        };
        areas.entry(title).or_default().push((at, result));
    }
    let limit = if is_one_of_many { CELL_ROW_CHARS } else { ROW_CHARS };
    let row = |&(at, result): &(usize, &'a Outcome)| Row {
        id: &result.id,
        status: result.status,
        side: result.side,
        level: result.level.as_deref(),
        statement: result.statement.as_deref(),
        detail: shortened(&result.detail, limit).into_owned(),
        link: match is_finding(result) {
            true => Some(page.anchors.result(index, at)),
            false => sequence.place(result),
        },
    };
    let area = |(title, results): (&'a str, Vec<(usize, &'a Outcome)>)| {
        let has_room = detail == Detail::Full && !(is_one_of_many && title == "Rules");
        let rows = results.iter().filter(|_| has_room).map(row).collect();
        let mut area = Area { title, rows, counts: Vec::new(), lists: Vec::new() };
        for status in Status::ALL {
            let matching = results.iter().filter(|(_, result)| result.status == status);
            let mut ids: Vec<_> = matching.map(|(_, result)| &*result.id).collect();
            if !ids.is_empty() {
                area.counts.push((status, ids.len()));
                ids.dedup();
                area.lists.extend((!has_room).then(|| (status, ids.join(", "))));
            }
        }
        area
    };
    areas.into_iter().map(area).collect()
}
