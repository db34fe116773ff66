//! Finds a known secret that a streamed text spells out over several chunks.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Bound, Range};

use super::json::member;

/// Fewer bytes from the start of a secret give nothing away, and often occur by chance.
const TELLING_BYTES: usize = 6;
const MAX_STREAMS: usize = 4096;

/// By session: the end of its text so far, where that is the start of a secret.
#[derive(Debug, Default)]
pub(super) struct Streams(HashMap<Vec<u8>, Vec<u8>>);

impl Streams {
    /// The parts of this chunk that go on with a secret, or that begin one.
    pub fn pieces(&mut self, frame: &[u8], secrets: &BTreeSet<Vec<u8>>) -> Vec<Range<usize>> {
        let (Some(session), Some(span)) = (member(frame, "sessionId"), member(frame, "text"))
        else {
            return Vec::new();
        };
        let open = self.0.remove(&frame[session.clone()]).unwrap_or_default();
        let text = [&open, &frame[span.clone()]].concat();
        let in_frame = |at: usize| span.start + at.saturating_sub(open.len());
        let ended = (0..open.len()).flat_map(|start| {
            let text = &text[start..];
            secrets.iter().filter(|it| text.starts_with(it)).map(move |it| start + it.len())
        });
        let mut pieces: Vec<_> =
            ended.max().map(|end| span.start..in_frame(end)).into_iter().collect();
        let begins_one = |start: &usize| {
            let rest = &text[*start..];
            let mut longer = secrets.range::<[u8], _>((Bound::Excluded(rest), Bound::Unbounded));
            longer.next().is_some_and(|secret| secret.starts_with(rest))
        };
        let longest = secrets.iter().map(Vec::len).max().unwrap_or_default();
        if let Some(start) = (text.len().saturating_sub(longest)..text.len()).find(begins_one) {
            pieces.extend((text.len() - start >= TELLING_BYTES).then(|| in_frame(start)..span.end));
            if self.0.len() < MAX_STREAMS {
                self.0.insert(frame[session].to_vec(), text[start..].to_vec());
            }
        }
        pieces
    }
}
