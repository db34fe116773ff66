//! Finds what was expected among what was seen.

use std::ops::Range;

use interop_report::shortened;
use serde_json::Value;

use super::{Expectation, Pattern, Seen};
use crate::Stop;

/// How much of a streamed text a failure quotes, in characters.
const QUOTED: usize = 200;
/// How many of the messages that came closest a failure shows.
const SHOWN: usize = 3;

/// Holds if the messages are as expected. The error has the index of the first expectation that is
/// not met.
///
/// Each must occur after the one before it, with anything between them. Counts are taken over all
/// the messages, so the later occurrences of one may mingle with those of the next.
pub fn verify(expected: &[Expectation], seen: &[Seen<'_>]) -> Result<(), (usize, Stop)> {
    let mut last: Option<(&Expectation, Point)> = None;
    let mut placed = Vec::new();
    for (index, expectation) in expected.iter().enumerate() {
        let hits = Hits::of(expectation, seen);
        hits.are_as_many_as_wanted().map_err(|stop| (index, stop))?;
        if expectation.bounds().min == 0 {
            continue;
        }
        let from = last.map(|(_, end)| end).unwrap_or_default();
        match (hits.after(from).next(), last) {
            (Some(hit), _) => {
                last = Some((expectation, hit.end));
                placed.push(hit);
            }
            (None, Some((earlier, end))) => {
                // An occurrence that has met an earlier entry is not out of its place.
                let is_spare = |hit: &Range<Point>| !placed.contains(hit);
                let early = hits.after(Point::default()).filter(is_spare).last();
                let seen = if early.is_some() { "it came before" } else { "no further one came" };
                let detail = format!("wanted {expectation} after {earlier}, but {seen}");
                let shown = early.map(|hit| hit.start.message).into_iter().chain([end.message]);
                return Err((index, hits.showing(Stop::wrong(detail), shown)));
            }
            (None, None) => unreachable!("it was counted at least once"),
        }
    }
    Ok(())
}

/// A place among the messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    message: usize,
    /// In bytes of the message's piece of text. [`usize::MAX`] is after the whole message.
    offset: usize,
}

/// The occurrences of one expectation.
pub(super) struct Hits<'a> {
    expectation: &'a Expectation,
    seen: &'a [Seen<'a>],
    /// The messages that fit as a whole, by index.
    whole: Vec<usize>,
    /// The streamed text to search, and each piece's message with its place in that text.
    text: String,
    pieces: Vec<(usize, Range<usize>)>,
}

impl<'a> Hits<'a> {
    pub fn of(expectation: &'a Expectation, seen: &'a [Seen<'a>]) -> Self {
        let (mut whole, mut text, mut pieces) = (Vec::new(), String::new(), Vec::new());
        let wants_text = expectation.contains.is_some() || expectation.pattern.is_some();
        for (index, Seen { kind, body, piece, .. }) in seen.iter().enumerate() {
            let has = |(key, wanted)| body.get::<&String>(key).is_some_and(|it| covers(it, wanted));
            if *kind != expectation.kind || !expectation.fields.iter().all(has) {
                continue;
            }
            match piece {
                Some(piece) if wants_text => {
                    pieces.push((index, text.len()..text.len() + piece.len()));
                    text += piece;
                }
                _ if !wants_text || has_text(body, expectation) => whole.push(index),
                _ => {}
            }
        }
        Self { expectation, seen, whole, text, pieces }
    }

    pub fn count(&self) -> usize {
        self.after(Point::default()).count()
    }

    /// Those that begin at `from` or later, in order. None overlaps another.
    fn after(&self, from: Point) -> impl Iterator<Item = Range<Point>> {
        let first = self.pieces.iter().find(|(message, _)| *message >= from.message);
        let mut at = first.map_or(self.text.len(), |(message, piece)| {
            piece.start + if *message == from.message { from.offset.min(piece.len()) } else { 0 }
        });
        let in_text = std::iter::from_fn(move || {
            let found = find(self.expectation, &self.text, at)?;
            at = found.end;
            let (start, last) = (self.point(found.start), self.point(found.end - 1));
            Some(start..Point { offset: last.offset + 1, ..last })
        });
        let whole = self
            .whole
            .iter()
            .map(|&message| Point { message, offset: 0 }..Point { message, offset: usize::MAX });
        let mut hits: Vec<_> = in_text.chain(whole.filter(|hit| hit.start >= from)).collect();
        hits.sort_by_key(|hit| hit.start);
        hits.into_iter()
    }

    /// Where a byte of the streamed text came from.
    fn point(&self, byte: usize) -> Point {
        let (message, piece) = &self.pieces[self.pieces.partition_point(|(_, it)| it.end <= byte)];
        Point { message: *message, offset: byte - piece.start }
    }

    fn are_as_many_as_wanted(&self) -> Result<(), Stop> {
        let (expectation, bounds, count) =
            (self.expectation, self.expectation.bounds(), self.count());
        let mut detail = format!("wanted {bounds} {expectation}, got {count}");
        if let Some(max) = bounds.max.filter(|&max| count > max) {
            let surplus = self.after(Point::default()).nth(max).map(|hit| hit.start.message);
            return Err(self.showing(Stop::wrong(detail), surplus));
        } else if count >= bounds.min {
            return Ok(());
        }
        if let Some((first, _)) = self.pieces.first() {
            let text = self.seen[*first].message.log.recorder().masked(&self.text);
            detail += &format!("; the text was {:?}", shortened(&text, QUOTED));
        }
        let of_its_kind = (0..self.seen.len()).filter(|&it| self.seen[it].kind == expectation.kind);
        Err(self.showing(Stop::wrong(detail), of_its_kind.take(SHOWN)))
    }

    fn showing(&self, stop: Stop, messages: impl IntoIterator<Item = usize>) -> Stop {
        let mut messages: Vec<_> = messages.into_iter().collect();
        messages.dedup();
        messages.into_iter().fold(stop, |stop, index| stop.showing(self.seen[index].message))
    }
}

/// The first match from this byte on that is not empty.
fn find(expectation: &Expectation, text: &str, mut from: usize) -> Option<Range<usize>> {
    match (&expectation.contains, &expectation.pattern) {
        (Some(wanted), _) if !wanted.is_empty() => {
            let start = from + text[from..].find(wanted)?;
            Some(start..start + wanted.len())
        }
        (_, Some(Pattern(regex))) => loop {
            let found = regex.find_at(text, from)?.range();
            if !found.is_empty() {
                return Some(found);
            }
            from = found.end + text[found.end..].chars().next()?.len_utf8();
        },
        _ => None,
    }
}

/// Whether any one text inside the value has what is wanted.
fn has_text(value: &Value, expectation: &Expectation) -> bool {
    match value {
        Value::String(text) => find(expectation, text, 0).is_some(),
        Value::Array(items) => items.iter().any(|item| has_text(item, expectation)),
        Value::Object(members) => members.values().any(|item| has_text(item, expectation)),
        _ => false,
    }
}

/// Whether the value has all that is wanted, and perhaps more. An empty list wants an empty one.
fn covers(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (Value::Object(members), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| members.get(key).is_some_and(|it| covers(it, wanted)))
        }
        (Value::Array(items), Value::Array(wanted)) if !wanted.is_empty() => {
            let mut items = items.iter();
            wanted.iter().all(|wanted| items.any(|item| covers(item, wanted)))
        }
        (Value::Number(number), Value::Number(wanted)) if number.is_f64() || wanted.is_f64() => {
            number.as_f64() == wanted.as_f64()
        }
        _ => value == wanted,
    }
}
