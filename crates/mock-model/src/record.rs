//! Puts a turn's requests and replies into the transcript.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use interop_transcript::{ConnectionLog, ModelCall, ModelEnding, ModelReply, ModelRequest, What};

use crate::reply::Reply;
use crate::{Cue, Heard, Step};

/// A transcript keeps this much text of one request or reply, the newest first.
const MAX_BYTES: usize = 256 * 1024;

/// What has been recorded of one server's requests.
#[derive(Debug, Default)]
pub struct Recorded {
    calls: u64,
    /// The hashes of the lines of instructions.
    lines: HashSet<u64>,
    hasher: RandomState,
}

/// A reply on its way. If it is dropped before its end, the agent has hung up.
pub struct Sending {
    cue: Cue,
    log: ConnectionLog,
    /// `None` once it is recorded.
    sent: Option<ModelReply>,
    is_aside: bool,
}

impl Recorded {
    /// Records a request in the turn of `cue`.
    pub fn request(&mut self, cue: &Cue, heard: &Heard, is_aside: bool) -> Sending {
        let (log, session) = cue.place();
        self.calls += 1;
        log.record(|| {
            let lines = heard.request.instructions.lines();
            let new = lines.filter(|line| self.lines.insert(self.hasher.hash_one(line)));
            let mut request = ModelRequest {
                instructions: new.collect::<Vec<_>>().join("\n"),
                session: session.clone(),
                call: self.calls,
                aside: is_aside,
                marker: cue.marker(),
                ..heard.request.clone()
            };
            request.cut = bound(request.texts());
            request.history.retain(|part| !part.text.is_empty() || !request.cut);
            What::ModelRequest(request)
        });
        let sent = Some(ModelReply { session, call: self.calls, ..ModelReply::default() });
        Sending { cue: cue.clone(), log, sent, is_aside }
    }
}

impl Sending {
    pub fn step(&mut self, step: &Step) {
        match (&mut self.sent, step) {
            (Some(sent), Step::Say(text)) => sent.text += text,
            (Some(sent), Step::Think(text)) => sent.thought += text,
            _ => {}
        }
    }

    /// All of the reply is about to have been sent.
    pub fn finish(&mut self, reply: &Reply) {
        let calls = reply.calls.iter().zip(&reply.jobs).map(|(call, job)| ModelCall {
            name: call.name.clone(),
            job: (*job).to_owned(),
            arguments: call.json(),
        });
        self.sent.iter_mut().zip([calls]).for_each(|(sent, calls)| sent.calls = calls.collect());
        self.end(reply.ending(), "");
    }

    /// Only the first ending counts.
    pub fn end(&mut self, ending: ModelEnding, error: &str) {
        let Some(sent) = self.sent.take() else { return };
        let mut reply = ModelReply { ending, error: error.to_owned(), ..sent };
        reply.cut = bound(reply.texts());
        self.log.record(|| What::ModelReply(reply));
        if !self.is_aside {
            self.cue.note_ending(ending);
        }
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        self.end(ModelEnding::Abandoned, "");
    }
}

/// Cuts texts to the limit on their sum. True if any was cut.
fn bound<'a>(texts: impl Iterator<Item = &'a mut String>) -> bool {
    let (mut left, mut is_cut) = (MAX_BYTES, false);
    for text in texts {
        is_cut |= text.len() > left;
        text.truncate(text.floor_char_boundary(left));
        left -= text.len();
    }
    is_cut
}
