//! What the page asks for, as JSON. `page/api.js` has the same shapes as types.

use std::ops::Range;

use interop_report::{Outcome, printable, shortened};
use interop_timeline::{Kind, duration, text_of};
use interop_transcript::{What, now_us};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Filter;
use crate::findings::place;
use crate::store::{Selection, Store, Stored};

const MAX_ROWS: usize = 400;
const ROW_CHARS: usize = 240;

/// All but the rows.
pub fn state(store: &Store) -> Value {
    let now = store.live_since_us.map(|began| now_us().saturating_sub(began));
    let mut happened = store.timeline.happened(now);
    happened.heading = line(&happened.heading);
    happened.facts.iter_mut().for_each(|fact| fact.text = line(&fact.text));
    json!({
        "generation": store.generation,
        "happened": happened,
        "findings": store.findings.all.iter().map(finding).collect::<Vec<_>>(),
        "sessions": store.sessions,
        "methods": store.methods,
        "notes": store.notes,
        "events": store.events.len(),
        "isLive": now.is_some(),
        "isRead": store.is_read,
        "isJudged": store.is_judged,
    })
}

/// Which rows the page wants.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RowsQuery {
    session: Option<String>,
    method: Option<String>,
    finding: Option<String>,
    search: String,
    http: bool,
    no_stderr: bool,
    split: bool,
    count: usize,
    /// The first row. Without it or `around`, the last rows are wanted.
    from: Option<usize>,
    /// The `seq` whose row is to be in the middle.
    around: Option<u64>,
}

pub fn rows(store: &mut Store, query: RowsQuery) -> Value {
    let RowsQuery { session, method, finding, search, http, no_stderr, split, count, from, around } =
        query;
    let filter = Filter { session, method, finding, http, no_stderr };
    let (count, wanted) = (count.min(MAX_ROWS), around.and_then(|seq| store.index_of(seq)));
    let rows = store.rows(&Selection { filter, search, is_split: split });
    let near = wanted.map(|index| rows.partition_point(|row| row.end <= index));
    let found =
        near.filter(|&at| rows.get(at).zip(wanted).is_some_and(|(row, it)| row.contains(&it)));
    let from = near.map(|at| at.saturating_sub(count / 2)).or(from).unwrap_or(usize::MAX);
    let (total, from) = (rows.len(), from.min(rows.len().saturating_sub(count)));
    let groups: Vec<_> = rows[from..].iter().take(count).cloned().collect();
    let rows: Vec<_> = groups.into_iter().map(|group| row(store, group)).collect();
    json!({"total": total, "from": from, "rows": rows, "found": found})
}

/// One event whole, with the text that it is a chunk of.
pub fn event(store: &Store, seq: u64) -> Option<Value> {
    let index = store.index_of(seq)?;
    let (Stored { event, entry, .. }, group) = (&store.events[index], store.group_around(index));
    let (chunks, mut shown) = (&store.events[group.clone()], row(store, index..index + 1));
    let is_text = matches!(entry.kind, Kind::Text | Kind::Thought);
    let text =
        is_text.then(|| lines(&chunks.iter().map(|it| &*it.entry.detail).collect::<String>()));
    let findings = store.findings.at(chunks[0].event.seq..=chunks[chunks.len() - 1].event.seq);
    shown["findings"] = json!(findings);
    let model = match &event.what {
        What::ModelRequest(request) => {
            let parts = request.history.iter().map(|part| (json!(part.role), &*part.text));
            sections([(json!("instructions"), &*request.instructions)].into_iter().chain(parts))
        }
        What::ModelReply(reply) => {
            let parts =
                [("thought", &reply.thought), ("text", &reply.text), ("error", &reply.error)];
            let calls = reply.calls.iter().map(|call| (json!(line(&call.name)), &*call.arguments));
            sections(parts.into_iter().map(|(name, text)| (json!(name), &**text)).chain(calls))
        }
        _ => Vec::new(),
    };
    let neighbour =
        |at: Option<usize>| at.filter(|at| group.contains(at)).map(|at| store.events[at].event.seq);
    Some(json!({
        "row": shown,
        "conn": event.conn,
        "session": entry.session.as_deref().map(line),
        "body": lines(&text_of(&event.what)),
        "text": text,
        "chunk": {
            "number": index - group.start + 1,
            "count": group.len(),
            "previous": neighbour(index.checked_sub(1)),
            "next": neighbour(Some(index + 1)),
        },
        "model": model,
    }))
}

fn sections<'a>(parts: impl Iterator<Item = (Value, &'a str)>) -> Vec<Value> {
    let parts = parts.filter(|(_, text)| !text.is_empty());
    parts.map(|(name, text)| json!({"name": name, "text": lines(text)})).collect()
}

fn row(store: &Store, group: Range<usize>) -> Value {
    let events = &store.events[group];
    let (Stored { event, entry, answered_by }, last) =
        (&events[0], &events[events.len() - 1].event);
    let detail: String =
        events.iter().flat_map(|it| it.entry.detail.chars()).take(ROW_CHARS + 1).collect();
    let is_asking = entry.kind == Kind::Request || matches!(event.what, What::ModelRequest(_));
    json!({
        "seq": event.seq,
        "last": last.seq,
        "count": events.len(),
        "seconds": event.us as f64 / 1e6,
        "from": entry.from,
        "kind": entry.kind,
        "label": line(&entry.label),
        "id": entry.id.as_deref().map(line),
        "detail": line(&shortened(&detail.replace(['\n', '\r', '\t'], " "), ROW_CHARS)),
        "took": entry.took_us.filter(|&us| us > 0).map(duration),
        "partner": entry.answers.or(*answered_by),
        "isOpen": is_asking && answered_by.is_none(),
        "findings": store.findings.at(event.seq..=last.seq),
    })
}

fn finding(finding: &Outcome) -> Value {
    json!({
        "id": finding.id,
        "status": finding.status,
        "level": finding.level,
        "side": finding.side,
        "detail": line(&finding.detail),
        "rule": finding.expected,
        "spec": finding.spec,
        "path": finding.path.as_deref().map(line),
        "count": finding.count,
        "seq": place(finding),
        "quotes": finding.frames.iter().map(|frame| frame.seq).collect::<Vec<_>>(),
    })
}

fn line(text: &str) -> String {
    printable(text).into_owned()
}

/// Like [`line`], but line ends and tabs stay.
fn lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}
