//! A run's conversation in two lanes, with the results beside the frames that they concern.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use interop_transcript::Side;
use serde::Serialize;

use super::{Detail, Page};
use crate::{Evidence, Line, Outcome, Status, shortened};

const SHORT_CHARS: usize = 140;
const QUOTED_CHARS: usize = 2000;
const REMARK_CHARS: usize = 200;

/// A connection and a `seq`.
type Key = (u64, u64);

pub(super) struct Sequence<'a> {
    page: &'a Page<'a>,
    run: usize,
    rows: BTreeMap<Key, Row>,
    /// Where each step begins.
    steps: HashMap<&'a str, Key>,
}

#[derive(Serialize)]
pub(super) struct Connection {
    number: u64,
    rows: Vec<Row>,
}

#[derive(Default, Serialize)]
struct Row {
    /// Only a row that a link may lead to has one.
    anchor: Option<String>,
    seq: u64,
    time: Option<String>,
    from: Option<Side>,
    label: String,
    detail: String,
    took: Option<String>,
    /// The size of the whole text, if it is cut short.
    bytes: Option<usize>,
    left_out: Option<u64>,
    /// The text before, in and after the mark.
    text: [String; 3],
    gap: bool,
    /// The step that begins here.
    heading: Option<String>,
    /// It belongs to a step that went wrong, or a result quotes it.
    is_concerned: bool,
    is_offending: bool,
    remarks: Vec<Remark>,
}

#[derive(Serialize)]
struct Remark {
    anchor: String,
    id: String,
    status: Status,
    detail: String,
}

impl<'a> Sequence<'a> {
    pub fn of(page: &'a Page<'a>, index: usize, detail: Detail) -> Self {
        let run = &page.matrix.runs[index];
        let mut sequence = Self { page, run: index, rows: BTreeMap::new(), steps: HashMap::new() };
        let lines = if detail == Detail::Quotes { &[] } else { run.conversation.as_slice() };
        let mut last = None;
        for line in lines {
            let mut row = Row::of(line, detail);
            if let Some(step) =
                line.step.as_deref().filter(|_| last != Some((line.conn, &line.step)))
            {
                row.heading = Some(step.to_owned());
                row.anchor = Some(page.anchors.frame(index, (line.conn, line.seq)));
                sequence.steps.entry(step).or_insert((line.conn, line.seq));
            }
            last = Some((line.conn, &line.step));
            sequence.rows.insert((line.conn, line.seq), row);
        }
        for (at, result) in run.results.iter().enumerate().filter(|(_, it)| it.is_breach()) {
            sequence.annotate(at, result, lines);
        }
        sequence
    }

    /// Puts a breach under its offending frame, or else under the last frame of its step.
    fn annotate(&mut self, at: usize, result: &Outcome, lines: &[Line]) {
        for frame in &result.frames {
            let key = (frame.conn, frame.seq);
            let row = self.rows.entry(key).or_insert_with(|| Row::quoted(frame));
            if !row.is_offending {
                row.text = frame.parts().map(|part| shortened(part, QUOTED_CHARS).into_owned());
            }
            row.is_concerned = true;
            row.is_offending |= frame.mark.is_some();
            row.anchor = Some(self.page.anchors.frame(self.run, key));
        }
        let mut end = culprit(result);
        if end.is_none() {
            for line in lines.iter().filter(|line| line.step.as_deref() == Some(result.subject())) {
                let key = *end.insert((line.conn, line.seq));
                self.rows.entry(key).and_modify(|row| row.is_concerned = true);
            }
        }
        if let Some(row) = end.and_then(|key| self.rows.get_mut(&key)) {
            row.remarks.push(Remark {
                anchor: self.page.anchors.result(self.run, at),
                id: result.id.clone(),
                status: result.status,
                detail: shortened(&result.detail, REMARK_CHARS).into_owned(),
            });
        }
    }

    /// The anchor of a result's offending frame, or of the start of its step.
    pub fn place(&self, result: &Outcome) -> Option<String> {
        let key = culprit(result).or_else(|| self.steps.get(result.subject()).copied())?;
        self.rows.get(&key)?.anchor.clone()
    }

    pub fn connections(self) -> Vec<Connection> {
        let mut connections: IndexMap<u64, Vec<Row>> = IndexMap::new();
        for ((conn, _), row) in self.rows {
            connections.entry(conn).or_default().push(row);
        }
        connections.into_iter().map(|(number, rows)| Connection { number, rows }).collect()
    }
}

/// The marked frame of a result, or else the last that it quotes.
fn culprit(result: &Outcome) -> Option<Key> {
    let frame = result.frames.iter().max_by_key(|frame| frame.mark.is_some())?;
    Some((frame.conn, frame.seq))
}

impl Row {
    fn of(line: &Line, detail: Detail) -> Self {
        let limit = if detail == Detail::Full { QUOTED_CHARS } else { SHORT_CHARS };
        Self {
            seq: line.seq,
            time: Some(format!("{:.3} s", line.us as f64 / 1e6)),
            from: line.from,
            label: line.label.clone(),
            detail: line.detail.clone(),
            took: line.took_us.map(interop_timeline::duration),
            bytes: line.bytes,
            left_out: line.left_out,
            text: [shortened(&line.text, limit).into_owned(), String::new(), String::new()],
            gap: line.gap,
            ..Self::default()
        }
    }

    /// The row of a frame that only a result has kept.
    fn quoted(frame: &Evidence) -> Self {
        let label = "quoted frame".to_owned();
        Self { seq: frame.seq, from: Some(frame.from), label, gap: true, ..Self::default() }
    }
}
