//! The part of a transcript that a report keeps, so that its page needs no other file.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use interop_timeline::{Timeline, text_of};
use interop_transcript::{Event, Masker, Side, What, read_as_one};
use serde::{Deserialize, Serialize};

use crate::{Outcome, Status, shortened};

/// How many events are noted. Past them, a result still has the frames that it quotes.
const MAX_NOTED: usize = 50_000;
/// How many lines are kept around results, and from the start of a conversation.
const MAX_AROUND: usize = 600;
const MAX_OPENING: usize = 1000;
const TEXT_CHARS: usize = 400;
const LABEL_CHARS: usize = 80;
const DETAIL_CHARS: usize = 160;
/// The context of a frame or step. On HTTP, one message can take three lines.
const BEFORE: usize = 6;
const AFTER: usize = 3;
/// How many lines are kept from each end of a long step.
const STEP_END: usize = 10;

/// One event of a conversation, cut short.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    /// Its connection in the transcript.
    pub conn: u64,
    /// Its `seq` in the transcript.
    pub seq: u64,
    /// Microseconds since the recording began.
    pub us: u64,
    /// Who sent it, if it crossed the wire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Side>,
    /// What it is, such as `session/new (id 2)`.
    pub label: String,
    /// The gist of it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// The microseconds since its request, or since the start of the tool call or turn that it ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub took_us: Option<u64>,
    /// The size of all its text, if that is cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    /// How its text begins.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The step, probe or case that was under way, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// Events of its connection were left out before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gap: bool,
    /// How many events of its connection were left out after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<u64>,
}

/// Takes note of events until the results say which of them matter.
#[derive(Debug, Default)]
pub struct Excerpt {
    /// Each with its time, in microseconds since 1970 if the recording says when it began.
    lines: Vec<(u64, Line)>,
    /// How many events of each connection came too late to be noted.
    unnoted: HashMap<u64, u64>,
    /// Has seen every event.
    pub timeline: Timeline,
    cases: HashMap<u64, String>,
}

impl Excerpt {
    /// The minutes of recordings, as far as they can be read.
    pub fn of(files: &[PathBuf]) -> Self {
        let mut minutes = Self::default();
        // It is the judge that reports a broken recording.
        let _ = read_as_one(files, |event, began_us| minutes.note_at(event, began_us));
        minutes
    }

    /// Whether no event has been noted.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Notes the next event.
    pub fn note(&mut self, event: &Event) {
        self.note_at(event, 0);
    }

    fn note_at(&mut self, event: &Event, began_us: u64) {
        let &Event { seq, us, conn, ref what } = event;
        let entry = self.timeline.describe(event);
        if self.lines.len() == MAX_NOTED {
            *self.unnoted.entry(conn).or_default() += u64::from(entry.is_some());
            return;
        }
        if let What::Case { name } = what {
            self.cases.insert(conn, shortened(name, LABEL_CHARS).into_owned());
        }
        let Some(entry) = entry else { return };
        let whole = text_of(what);
        let text = shortened(&whole, TEXT_CHARS);
        let line = Line {
            conn,
            seq,
            us,
            from: entry.from,
            label: shortened(&entry.title(), LABEL_CHARS).into_owned(),
            detail: if whole.starts_with(&entry.detail) {
                String::new()
            } else {
                shortened(&entry.detail, DETAIL_CHARS).into_owned()
            },
            took_us: entry.took_us.filter(|&us| us > 0),
            bytes: (text != whole).then_some(whole.len()),
            text: text.into_owned(),
            step: self.cases.get(&conn).cloned(),
            gap: false,
            left_out: None,
        };
        self.lines.push((began_us.saturating_add(us), line));
    }

    /// Gives a step the events of a time, in microseconds since 1970, unless the recording itself
    /// says where the step is.
    pub fn place(&mut self, step: &str, time: &Range<u64>) {
        if self.lines.iter().all(|(_, line)| line.step.as_deref() != Some(step)) {
            for (_, line) in self.lines.iter_mut().filter(|(at, _)| time.contains(at)) {
                line.step = Some(step.to_owned());
            }
        }
    }

    /// The lines around each breach among the results, connection by connection.
    pub fn around(self, results: &[Outcome]) -> Vec<Line> {
        self.keep(0, results)
    }

    /// Like [`around`](Self::around), with the start of the conversation as well.
    pub fn opening_and_around(self, results: &[Outcome]) -> Vec<Line> {
        self.keep(MAX_OPENING, results)
    }

    fn keep(self, opening: usize, results: &[Outcome]) -> Vec<Line> {
        let mut lines: Vec<_> = self.lines.into_iter().map(|(_, line)| line).enumerate().collect();
        lines.sort_by_key(|(_, line)| (line.conn, line.seq));
        let (order, lines): (Vec<_>, Vec<_>) = lines.into_iter().unzip();

        let mut breaches: Vec<_> = results.iter().filter(|result| result.is_breach()).collect();
        breaches.sort_by_key(|result| result.status != Status::Fail);
        let mut kept = BTreeSet::new();
        for at in breaches.into_iter().flat_map(|result| places(&lines, result)) {
            if kept.len() >= MAX_AROUND {
                break;
            }
            let context = at.saturating_sub(BEFORE)..lines.len().min(at + AFTER + 1);
            kept.extend(context.filter(|&near| lines[near].conn == lines[at].conn));
        }
        kept.extend((0..lines.len()).filter(|&at| order[at] < opening));
        let follows_gap =
            |at: usize| at > 0 && lines[at - 1].conn == lines[at].conn && !kept.contains(&(at - 1));
        let left_out = |at: usize| {
            let conn = lines[at].conn;
            let is_its = |next: &usize| lines[*next].conn == conn;
            let skipped = (at + 1..lines.len())
                .take_while(|next| is_its(next) && !kept.contains(next))
                .count();
            let is_last = !kept.range(at + 1..).next().is_some_and(is_its);
            let unnoted = self.unnoted.get(&conn).copied().filter(|_| is_last).unwrap_or_default();
            Some(skipped as u64 + unnoted).filter(|&count| count > 0)
        };
        // A report is made to be passed on, and a tool's output may show a key that nothing has named.
        let line = |&at: &usize| Line {
            gap: follows_gap(at),
            left_out: left_out(at),
            detail: Masker::prose(&lines[at].detail),
            text: Masker::prose(&lines[at].text),
            ..lines[at].clone()
        };
        kept.iter().map(line).collect()
    }
}

/// Where the frames that a result quotes are, or else the two ends of its step.
fn places(lines: &[Line], result: &Outcome) -> Vec<usize> {
    if !result.frames.is_empty() {
        let find = |key| lines.binary_search_by_key(&key, |line| (line.conn, line.seq)).ok();
        return result.frames.iter().filter_map(|frame| find((frame.conn, frame.seq))).collect();
    }
    let during = |at: &usize| lines[*at].step.as_deref() == Some(result.subject());
    let step = (0..lines.len()).filter(during);
    step.clone().take(STEP_END).chain(step.rev().take(STEP_END)).collect()
}
