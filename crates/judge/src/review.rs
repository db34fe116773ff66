//! What a rule is handed for one event: who sent what, and the means to report on it.

use std::ops::Range;

use interop_protocol::{Capability, Version};
use interop_report::{Evidence, without_particulars};
use interop_transcript::{Event, Masker, Payload, Side};

use crate::capabilities::Capabilities;
use crate::json::Json;
use crate::ledger::{BreachKind, BreachSite, Fault, Ledger, PendingBreach, Scope};

/// How many bytes of a frame a report keeps on each side of the mark, and of the mark itself.
const KEPT_BYTES: usize = 240;

/// Finding a place takes a walk through the frame, so later breaches in one frame go without.
const MAX_PLACED: usize = 64;

/// An earlier frame or HTTP head, kept because a later breach would have to be read with it.
#[derive(Debug, Clone)]
pub struct Quote {
    pub seq: u64,
    pub from: Side,
    pub text: Payload,
}

impl Quote {
    pub fn evidence(&self, conn: u64) -> Evidence {
        let text = excerpt(&self.text.lossy(), 0..0).0;
        Evidence { seq: self.seq, conn, from: self.from, text, mark: None }
    }
}

/// The offending part of a frame.
pub enum Place<'a> {
    Value(Json<'a>),
    Bytes(Range<usize>),
    Whole,
}

impl<'a> From<Json<'a>> for Place<'a> {
    fn from(value: Json<'a>) -> Self {
        Self::Value(value)
    }
}

pub struct Review<'a> {
    pub ledger: &'a mut Ledger,
    pub scope: &'a Scope,
    pub event: &'a Event,
    pub from: Side,
    pub text: &'a str,
    /// The text as JSON, if it is JSON.
    pub root: Option<Json<'a>>,
    /// What every breach in this event is shown with, such as the request that it answers.
    pub beside: Option<Quote>,
    /// Set once the event has a fault from which others would follow. The rules still track the
    /// state of the conversation, but nothing more is reported or counted as exercised.
    pub muted: bool,
    /// The last breach in this event was a declared one.
    pub on_purpose: bool,
    /// The place of each breach in this event so far, with its rule.
    pub places: Vec<(&'static str, String)>,
}

impl<'a> Review<'a> {
    /// Notes that the sender kept a rule that it could have broken.
    pub fn held(&mut self, rule: &'static str) {
        if !self.muted {
            self.ledger.exercise(rule, self.from);
        }
    }

    /// Notes that the rule held, or reports that it did not.
    pub fn check<'j>(
        &mut self,
        rule: &'static str,
        holds: bool,
        at: impl Into<Place<'j>>,
        detail: impl FnOnce() -> String,
    ) {
        if holds { self.held(rule) } else { self.breach(rule, at, detail) }
    }

    /// Checks that a value of an open set, if there is one, is known or marked as custom.
    pub fn check_word(&mut self, rule: &'static str, at: Json, known: &[&str]) {
        // From version 2 on, the schema has every open set.
        if let Some(word) = at.str().filter(|_| self.ledger.version == Version::V1) {
            let detail = || format!("{at} is none of {}, and has no `_`", known.join(", "));
            self.check(rule, word.starts_with('_') || known.contains(&&*word), at, detail);
        }
    }

    /// Reports a breach by the sender.
    pub fn breach<'c, 'j>(
        &mut self,
        breach: impl Into<BreachKind<'c>>,
        at: impl Into<Place<'j>>,
        detail: impl FnOnce() -> String,
    ) {
        self.file(breach.into(), at.into(), None, detail);
    }

    /// Reports a breach that shows only together with an earlier frame.
    pub fn breach_after<'c, 'j>(
        &mut self,
        breach: impl Into<BreachKind<'c>>,
        earlier: &Quote,
        at: impl Into<Place<'j>>,
        detail: impl FnOnce() -> String,
    ) {
        self.file(breach.into(), at.into(), Some(earlier), detail);
    }

    /// Reports a breach that makes the rest of the event unfit to judge.
    pub fn reject<'c, 'j>(
        &mut self,
        breach: impl Into<BreachKind<'c>>,
        at: impl Into<Place<'j>>,
        detail: impl FnOnce() -> String,
    ) {
        self.breach(breach, at, detail);
        self.muted = true;
    }

    /// Judges the use, at `at`, of something that the receiver must have advertised.
    pub fn gate(&mut self, rule: &'static str, of: &Capabilities, needed: Capability, at: Json) {
        let (owner, path) = (needed.side(), of.version.name_of(needed));
        if of.lacks(needed) {
            self.reject(rule, at, || {
                format!("{at} needs `{path}`, which the {owner} did not advertise")
            });
        } else if of.has(needed) && !self.muted {
            self.ledger.note_use(rule, needed);
        }
    }

    /// Keeps what is needed to report a breach here, should later events confirm it.
    pub fn suspect<'j>(&self, at: impl Into<Place<'j>>) -> Option<PendingBreach> {
        (!self.muted).then(|| PendingBreach {
            side: self.from,
            site: self.source().site(at.into(), self.beside.iter()),
            text: self.text.to_owned(),
            count: 1,
        })
    }

    pub fn confirm(&mut self, rule: &'static str, pending: PendingBreach, detail: &str) {
        self.ledger.confirm(self.scope, rule, pending, detail);
    }

    /// This event, to be quoted later.
    pub fn quote(&self) -> Quote {
        Quote { seq: self.event.seq, from: self.from, text: excerpt(self.text, 0..0).0.into() }
    }

    /// This event, as the context of a breach in an earlier one.
    pub fn evidence(&self) -> Evidence {
        self.quote().evidence(self.event.conn)
    }

    fn file(
        &mut self,
        breach: BreachKind,
        at: Place,
        earlier: Option<&Quote>,
        detail: impl FnOnce() -> String,
    ) {
        // A masked id or name may well be the right one.
        let is_masked = matches!(at, Place::Value(value) if Masker::is_mask(&value.text()));
        if self.muted || is_masked && !breach.is_shape {
            return;
        }
        let detail = detail();
        let fault = match breach.topic {
            "" => {
                Fault { cause: without_particulars(&detail), place: self.place(breach.rule, &at) }
            }
            topic => Fault { cause: topic.to_owned(), place: String::new() },
        };
        let (source, quotes) = (self.source(), self.beside.iter().chain(earlier));
        let describe = || (detail, source.site(at, quotes));
        let finding = self.ledger.file(self.scope, breach, fault, self.from, self.text, describe);
        self.on_purpose = finding.is_some_and(|it| it.declared_by.is_some());
    }

    /// The last two keys that lead to a breach. One faulty object may be sent in several messages.
    fn place(&mut self, rule: &'static str, at: &Place) -> String {
        let (&Place::Value(value), Some(root)) = (at, self.root) else { return String::new() };
        let earlier = || self.places.iter().rfind(|(its_rule, _)| *its_rule == rule);
        if let Some((_, place)) = (self.places.len() >= MAX_PLACED).then(earlier).flatten() {
            return place.clone();
        }
        let path = root.path_to(value).unwrap_or_default();
        let keys: Vec<_> = path.keys().collect();
        let place = keys[keys.len().saturating_sub(2)..].join(".");
        self.places.push((rule, place.clone()));
        place
    }

    fn source(&self) -> Source<'a> {
        Source { event: self.event, from: self.from, text: self.text, root: self.root }
    }
}

struct Source<'a> {
    event: &'a Event,
    from: Side,
    text: &'a str,
    root: Option<Json<'a>>,
}

impl Source<'_> {
    fn site<'q>(&self, at: Place, quotes: impl Iterator<Item = &'q Quote>) -> BreachSite {
        let Event { seq, conn, .. } = *self.event;
        let (path, span) = match at {
            Place::Value(value) => {
                let path = self.root.and_then(|root| root.path_to(value)).unwrap_or_default();
                (Some(path.to_string()), path.span(self.text))
            }
            Place::Bytes(span) => (None, Some(span)),
            Place::Whole => (None, None),
        };
        let (text, mark) = excerpt(self.text, span.unwrap_or(0..self.text.len()));
        let mut frames: Vec<_> = quotes
            .map(|quote| quote.evidence(conn))
            .chain([Evidence { seq, conn, from: self.from, text, mark: Some(mark) }])
            .collect();
        frames.sort_by_key(|frame| frame.seq);
        BreachSite { path, frames }
    }
}

/// The text around `span`, and where the span lies in that.
fn excerpt(text: &str, span: Range<usize>) -> (String, (usize, usize)) {
    let boundary = |at| text.floor_char_boundary(at);
    let start = boundary(span.start);
    let end = text.ceil_char_boundary(span.end.min(start + KEPT_BYTES));
    let (first, last) = (boundary(start.saturating_sub(KEPT_BYTES)), boundary(end + KEPT_BYTES));
    let lead = if first > 0 { "…" } else { "" };
    let tail = if last < text.len() { "…" } else { "" };
    let place = |at| lead.len() + at - first;
    ([lead, &text[first..last], tail].concat(), (place(start), place(end)))
}
