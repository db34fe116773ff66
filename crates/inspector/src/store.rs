//! All that is known of the recording that the page shows.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use interop_timeline::{Entry, Timeline, text_of};
use interop_transcript::{Event, What};
use regex::bytes::{Regex, RegexBuilder};

use crate::Filter;
use crate::filter::name_of;
use crate::findings::Findings;

/// A longer text goes on in another row, which bounds the work for any one row.
const MAX_JOINED: usize = 2000;
/// The page's menus list no more sessions and methods than this.
const MAX_NAMES: usize = 500;

#[derive(Debug)]
pub struct Stored {
    pub event: Event,
    pub entry: Entry,
    /// The `seq` of its response.
    pub answered_by: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Store {
    /// Counts the recordings that have had the file's name.
    pub generation: u64,
    pub events: Vec<Stored>,
    pub timeline: Timeline,
    pub findings: Findings,
    pub sessions: BTreeSet<Arc<str>>,
    pub methods: BTreeSet<String>,
    pub notes: Vec<String>,
    /// If the recording is still being made, when it began, in microseconds since 1970.
    pub live_since_us: Option<u64>,
    /// All that the file holds has been read, and judged.
    pub is_read: bool,
    pub is_judged: bool,
    index_of: HashMap<u64, usize>,
    view: View,
}

/// What the page asks to see.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selection {
    pub filter: Filter,
    /// Text to look for, in any case.
    pub search: String,
    /// Give each chunk a row of its own.
    pub is_split: bool,
}

/// The rows of the last selection, which grow as events come.
#[derive(Debug, Default)]
struct View {
    selection: Selection,
    pattern: Option<Regex>,
    findings_revision: u64,
    rows: Vec<Range<usize>>,
    /// The start of the last group that was looked at. More chunks may join it.
    resume_at: usize,
}

impl Store {
    /// Forgets the recording, for one that has taken its place.
    pub fn restart(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }

    pub fn add(&mut self, event: Event) {
        let Some(entry) = self.timeline.describe(&event) else { return };
        if let Some(&request) = entry.answers.and_then(|seq| self.index_of.get(&seq)) {
            self.events[request].answered_by = Some(event.seq);
        }
        if let Some(session) = entry.session.as_ref().filter(|_| self.sessions.len() < MAX_NAMES) {
            self.sessions.insert(Arc::clone(session));
        }
        let name = name_of(&entry);
        if !name.is_empty() && self.methods.len() < MAX_NAMES && !self.methods.contains(name) {
            self.methods.insert(name.to_owned());
        }
        self.index_of.insert(event.seq, self.events.len());
        self.events.push(Stored { event, entry, answered_by: None });
    }

    pub fn index_of(&self, seq: u64) -> Option<usize> {
        self.index_of.get(&seq).copied()
    }

    /// The events of each row that the selection has.
    pub fn rows(&mut self, selection: &Selection) -> &[Range<usize>] {
        let revision = self.findings.revision;
        let mut view = std::mem::take(&mut self.view);
        // A finding may be about an event that has been passed over.
        if view.selection != *selection || view.findings_revision != revision {
            let mut pattern = RegexBuilder::new(&regex::escape(&selection.search));
            let pattern =
                (!selection.search.is_empty()).then(|| pattern.case_insensitive(true).build().ok());
            let (selection, pattern) = (selection.clone(), pattern.flatten());
            view = View { selection, pattern, findings_revision: revision, ..View::default() };
        }
        view.rows.pop_if(|last| last.start == view.resume_at);
        let mut start = view.resume_at;
        while start < self.events.len() {
            let group = if selection.is_split { start..start + 1 } else { self.group_from(start) };
            (view.resume_at, start) = (start, group.end);
            let events = &self.events[group.clone()];
            let fits = |it: &Stored| selection.filter.fits(&it.event, &it.entry, &self.findings);
            if events.iter().any(fits)
                && view.pattern.as_ref().is_none_or(|it| is_found(it, events))
            {
                view.rows.push(group);
            }
        }
        self.view = view;
        &self.view.rows
    }

    /// The chunks that make one text with the event at this index, or else that event alone.
    pub fn group_around(&self, index: usize) -> Range<usize> {
        let first = (1..=index).rev().find(|&at| !self.continues(at)).unwrap_or_default();
        self.group_from(first + (index - first) / MAX_JOINED * MAX_JOINED)
    }

    fn group_from(&self, start: usize) -> Range<usize> {
        let limit = self.events.len().min(start + MAX_JOINED);
        start..(start + 1..limit).find(|&at| !self.continues(at)).unwrap_or(limit)
    }

    fn continues(&self, index: usize) -> bool {
        let (earlier, it) = (&self.events[index - 1], &self.events[index]);
        earlier.event.conn == it.event.conn && it.entry.continues(&earlier.entry)
    }
}

/// A word may be spread over several chunks.
fn is_found(pattern: &Regex, events: &[Stored]) -> bool {
    let in_event = |it: &Stored| match &it.event.what {
        What::Frame(frame) => pattern.is_match(&frame.text),
        other => pattern.is_match(text_of(other).as_bytes()),
    };
    let text = || events.iter().map(|it| &*it.entry.detail).collect::<String>();
    events.iter().any(in_event)
        || pattern.is_match(events[0].entry.label.as_bytes())
        || pattern.is_match(text().as_bytes())
}
