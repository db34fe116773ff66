//! The part of a transcript that a report keeps, so that its page needs no other file.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use interop_transcript::{Event, Headers, Masker, Side, What, read_as_one, signal_name};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Outcome, Status, shortened};

/// How many events are noted. Past them, a result still has the frames that it quotes.
const MAX_NOTED: usize = 50_000;
/// How many lines are kept around results, and from the start of a conversation.
const MAX_AROUND: usize = 600;
const MAX_OPENING: usize = 1000;
const TEXT_CHARS: usize = 400;
const LABEL_CHARS: usize = 80;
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
    /// How its text begins.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The step, probe or case that was under way, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// Events of its connection were left out before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gap: bool,
}

/// Takes note of events until the results say which of them matter.
#[derive(Debug, Default)]
pub struct Excerpt {
    /// Each with its time, in microseconds since 1970 if the recording says when it began.
    lines: Vec<(u64, Line)>,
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
        if self.lines.len() == MAX_NOTED {
            return;
        }
        if let What::Case { name } = what {
            self.cases.insert(conn, shortened(name, LABEL_CHARS).into_owned());
        }
        let Some((from, label, text)) = describe(what) else { return };
        let label = shortened(&label, LABEL_CHARS).into_owned();
        let text = shortened(&text, TEXT_CHARS).into_owned();
        let step = self.cases.get(&conn).cloned();
        let line = Line { conn, seq, us, from, label, text, step, gap: false };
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
        // A report is made to be passed on, and a tool's output may show a key that nothing has named.
        let line = |&at: &usize| Line {
            gap: follows_gap(at),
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

/// The sender, label and text of an event that is worth showing.
fn describe(what: &What) -> Option<(Option<Side>, String, Cow<'_, str>)> {
    let aside = |label| (None, label, Cow::Borrowed(""));
    Some(match what {
        What::Open { transport, peer, .. } => (None, format!("{transport} opened"), peer.into()),
        What::Frame(frame) => (Some(frame.from), label(&frame.text), frame.text.lossy()),
        What::HttpRequest(request) => {
            let label = format!("{} {}", request.method, request.path);
            (Some(Side::Client), label, listed(&request.headers).into())
        }
        What::HttpResponse(response) => {
            let body = response.body.iter().map(|body| format!(" | {}", body.lossy()));
            let text = listed(&response.headers) + &body.collect::<String>();
            (Some(Side::Agent), format!("HTTP {}", response.status), text.into())
        }
        What::HttpEnd { by, .. } => aside(format!("the {by} ended a stream or request")),
        What::Stderr { text } => (None, "agent stderr".to_owned(), text.lossy()),
        What::Oversized { from } => (Some(*from), "a frame over the limit".to_owned(), "".into()),
        What::Close { by, code, reason } => {
            let code = code.map(|code| format!(" with code {code}")).unwrap_or_default();
            (None, format!("the {by} closed{code}"), reason.as_deref().unwrap_or("").into())
        }
        What::Exit { signal: Some(signal), .. } => {
            aside(format!("the agent was ended by {}", signal_name(*signal)))
        }
        What::Exit { code, .. } => {
            aside(format!("the agent exited with code {}", code.unwrap_or_default()))
        }
        What::ModelRequest(_) | What::ModelReply(_) | What::Declare(_) | What::Case { .. } => {
            return None;
        }
    })
}

/// Only the protocol's own headers keep their values: a user's `--header` may be a secret under
/// any name.
fn listed(headers: &Headers) -> String {
    let own = ["accept", "acp-", "connection", "content-", "origin", "upgrade"];
    let header = |(name, value): &(String, String)| match own.iter().any(|it| name.starts_with(it))
    {
        true => format!("{name}: {value}"),
        false => name.clone(),
    };
    headers.0.iter().map(header).collect::<Vec<_>>().join(" | ")
}

/// A JSON-RPC message in a few words.
fn label(frame: &[u8]) -> String {
    let Ok(members) = serde_json::from_slice::<HashMap<String, &RawValue>>(frame) else {
        return "not a JSON object".to_owned();
    };
    let member = |name| members.get(name).map(|value| shortened(value.get(), LABEL_CHARS));
    let kind = ["error", "result"].into_iter().find(|kind| members.contains_key(*kind));
    let method = member("method");
    let name = method.as_deref().map(|name| name.trim_matches('"')).or(kind).unwrap_or("object");
    member("id").map_or(name.to_owned(), |id| format!("{name} (id {id})"))
}
