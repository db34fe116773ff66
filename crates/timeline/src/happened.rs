//! The story of a recording in a few lines: who spoke, what went wrong, and who is left waiting.

use std::cmp::Reverse;
use std::collections::VecDeque;

use interop_protocol::method;
use interop_transcript::{Event, Masker, Side, Transport, What};
use serde::Serialize;
use serde_json::Value;

use crate::messages::{self, peer_name};
use crate::timeline::{Begun, Connection};
use crate::wording::{NAME_CHARS, counted, cut, duration, joined, plain};

/// How many crashes, waits and errors are told, of each.
const MAX_TOLD: usize = 3;

/// What happened in a recording. Its texts quote a peer, with credentials masked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Happened {
    /// Who the two sides are, and how much they said.
    pub heading: String,
    /// Crashes, then waits, then errors, each with the latest first.
    pub facts: Vec<Fact>,
}

/// One line of [`Happened`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Fact {
    /// The event that shows it.
    pub seq: Option<u64>,
    /// What it says.
    pub text: String,
}

impl Happened {
    /// The heading, then each fact with the number of its event.
    pub fn lines(&self) -> Vec<String> {
        let line = |fact: &Fact| match fact.seq {
            Some(seq) => format!("#{seq} {}", fact.text),
            None => fact.text.clone(),
        };
        [self.heading.clone()].into_iter().chain(self.facts.iter().map(line)).collect()
    }
}

/// The last few of some kind of fact, each with the lines that belong to it.
#[derive(Debug, Clone, Default)]
struct Latest {
    told: VecDeque<Vec<Fact>>,
    untold: u64,
}

impl Latest {
    fn push(&mut self, lines: Vec<Fact>) {
        self.told.push_front(lines);
        if self.told.len() > MAX_TOLD {
            self.told.pop_back();
            self.untold += 1;
        }
    }

    fn into_facts(self, noun: &str) -> impl Iterator<Item = Fact> {
        let text = format!("and {} before that", counted(self.untold, noun));
        let more = (self.untold > 0).then_some(Fact { seq: None, text });
        self.told.into_iter().flatten().chain(more)
    }
}

/// What a [`Timeline`](crate::Timeline) keeps in order to tell what happened.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    /// The side whose responses the source lacks.
    pub unheard: Option<Side>,
    names: [String; 2],
    version: String,
    transport: Option<Transport>,
    connections: u64,
    frames: u64,
    turns: u64,
    first_us: Option<u64>,
    last_us: u64,
    crashes: Latest,
    waits: Latest,
    errors: Latest,
}

impl Tally {
    pub fn is_on_stdio(&self) -> bool {
        self.transport == Some(Transport::Stdio)
    }

    pub fn note_event(&mut self, event: &Event) {
        self.first_us.get_or_insert(event.us);
        self.last_us = self.last_us.max(event.us);
        match &event.what {
            What::Open { transport, .. } => {
                (self.transport, self.connections) = (Some(*transport), self.connections + 1);
            }
            What::Frame(_) => self.frames += 1,
            What::HttpResponse(response) if response.status >= 400 => {
                let body = response.body.iter().map(|body| body.lossy().into_owned());
                let text = format!("the agent's server answered HTTP {}", response.status);
                self.note(event.seq, joined([text].into_iter().chain(body), ": "));
            }
            _ => {}
        }
    }

    pub fn note_call(&mut self, name: &str, params: &Value) {
        match name {
            method::INITIALIZE => self.name(Side::Client, params),
            method::PROMPT => self.turns += 1,
            _ => {}
        }
    }

    pub fn note_result(&mut self, seq: u64, name: &str, result: &Value) {
        match name {
            method::INITIALIZE => {
                self.name(Side::Agent, result);
                self.version = cut(&plain(&result["protocolVersion"]), NAME_CHARS);
            }
            method::PROMPT => self.note_end_of_turn(seq, result),
            _ => {}
        }
    }

    /// `ending` is the result of a prompt, or an idle update.
    pub fn note_end_of_turn(&mut self, seq: u64, ending: &Value) {
        let reason = plain(&ending["stopReason"]);
        if !["", "end_turn", "cancelled"].contains(&&*reason) {
            let text = format!("a turn ended with the stop reason `{reason}`");
            self.note(seq, joined([text, messages::error(&ending["error"])], ": "));
        }
    }

    pub fn note_error(&mut self, seq: u64, from: Side, name: &str, detail: &str) {
        let what =
            if name.is_empty() { "sent".to_owned() } else { format!("answered {name} with") };
        self.note(seq, format!("the {from} {what} an error: {detail}"));
    }

    /// Takes what is left of a connection that has ended.
    pub fn settle(&mut self, connection: &Connection) {
        let (crash, waits) = self.loose_ends(connection, None);
        crash.into_iter().for_each(|crash| self.crashes.push(crash));
        waits.into_iter().for_each(|wait| self.waits.push(vec![wait]));
    }

    pub fn happened<'a>(
        &self,
        open: impl Iterator<Item = &'a Connection>,
        now_us: Option<u64>,
    ) -> Happened {
        let (mut crashes, mut waits) = (self.crashes.clone(), self.waits.clone());
        for connection in open {
            let (crash, owed) = self.loose_ends(connection, now_us);
            crash.into_iter().for_each(|crash| crashes.push(crash));
            owed.into_iter().for_each(|wait| waits.push(vec![wait]));
        }
        let facts = (crashes.into_facts("crashed connection"))
            .chain(waits.into_facts("unanswered request"))
            .chain(self.errors.clone().into_facts("error"));
        let facts = facts.map(|fact| Fact { text: Masker::prose(&fact.text), ..fact }).collect();
        Happened { heading: Masker::prose(&self.heading()), facts }
    }

    fn name(&mut self, side: Side, greeting: &Value) {
        let name = &mut self.names[side as usize];
        if name.is_empty() {
            *name = peer_name(greeting);
        }
    }

    /// An error that repeats must not crowd out the others.
    fn note(&mut self, seq: u64, text: String) {
        if let Some(at) = self.errors.told.iter().position(|lines| lines[0].text == text) {
            self.errors.told.remove(at);
            self.errors.untold += 1;
        }
        self.errors.push(vec![Fact { seq: Some(seq), text }]);
    }

    fn heading(&self) -> String {
        let who = |side: Side| match &*self.names[side as usize] {
            "" => format!("an unnamed {side}"),
            name => format!("the {side} {name}"),
        };
        let mut text = format!("{} and {}", who(Side::Client), who(Side::Agent));
        text.extend((!self.version.is_empty()).then(|| format!(", in v{}", self.version)));
        text.extend(self.transport.map(|transport| format!(" over {transport}")));
        text.extend(
            (self.connections > 1).then(|| format!(", on {} connections", self.connections)),
        );
        text += &format!(": {}, {}", counted(self.turns, "prompt"), counted(self.frames, "frame"));
        let span = self.last_us - self.first_us.unwrap_or_default();
        text.extend((span > 0).then(|| format!(" in {}", duration(span))));
        text
    }

    /// A connection's crash with its last output, or else who waits on it, the oldest first.
    fn loose_ends(
        &self,
        connection: &Connection,
        now_us: Option<u64>,
    ) -> (Option<Vec<Fact>>, Vec<Fact>) {
        let requests =
            connection.requests.iter().map(|((asker, _), it)| (asker.other(), it, false));
        let turns = connection.turns.values().map(|turn| (Side::Agent, turn, true));
        let mut owed: Vec<(Side, &Begun, bool)> =
            requests.chain(turns).filter(|(debtor, ..)| Some(*debtor) != self.unheard).collect();
        owed.sort_by_key(|&(_, begun, is_turn)| (begun.seq, is_turn));
        owed.dedup_by_key(|(_, begun, _)| begun.seq);
        let debt = |begun: &Begun, is_turn: bool| match is_turn {
            true => "ended its turn".to_owned(),
            false => format!("answered {}", cut(&begun.name, NAME_CHARS)),
        };
        let crash = connection.crash.as_ref().map(|(seq, ending)| {
            let agents = owed.iter().filter(|(debtor, ..)| *debtor == Side::Agent);
            let during = agents.min_by_key(|(_, begun, _)| Reverse(begun.seq));
            let during = during.map(|&(_, begun, is_turn)| {
                format!(" before it had {} (#{})", debt(begun, is_turn), begun.seq)
            });
            let text = format!("the agent {ending}{}", during.unwrap_or_default());
            let said =
                connection.stderr.iter().map(|(seq, line)| (*seq, format!("stderr: {line}")));
            let lines = [(*seq, text)].into_iter().chain(said);
            lines.map(|(seq, text)| Fact { seq: Some(seq), text }).collect()
        });
        // Who left first tells whether the crash is the cause of the waits, or came after them.
        if crash.is_some() && connection.closed.is_some_and(|(first, _)| first == Side::Agent) {
            return (crash, Vec::new());
        }
        let wait = |&(debtor, begun, is_turn): &(Side, &Begun, bool)| {
            let (debt, creditor) = (debt(begun, is_turn), debtor.other());
            let end = connection.closed.map(|(_, us)| us).or(now_us).unwrap_or(self.last_us);
            let time = match end.saturating_sub(begun.us) {
                0 => String::new(),
                us => format!(" for {}", duration(us)),
            };
            let text = match (connection.closed, now_us) {
                (Some((by, _)), _) => format!(
                    "the {debtor} never {debt}; the {creditor} had waited{time} when the {by} closed"
                ),
                (None, Some(_)) => {
                    format!("the {debtor} has not {debt}; the {creditor} has been waiting{time}")
                }
                (None, None) if time.is_empty() => {
                    format!("the {debtor} has not {debt}; the {creditor} is waiting at the end")
                }
                (None, None) => {
                    format!(
                        "the {debtor} has not {debt}; the {creditor} has waited{time} at the end"
                    )
                }
            };
            Fact { seq: Some(begun.seq), text }
        };
        (crash, owed.iter().map(wait).collect())
    }
}
