//! What an agent sends of a session's past when that is loaded.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_engine::{Message, Stop, Watch};
use interop_protocol::{Version, content};
use interop_wire::Transport;

use super::subject::Subject;
use super::turn_end::update_of;

pub(super) const USER: &str = "user_message_chunk";
pub(super) const AGENT: &str = "agent_message_chunk";
pub(super) const NONE_RETAINED: &str = "the agent retains no history";
/// How long a replay may trail its answer and still count as late, not as missing.
const LAG: Duration = Duration::from_secs(1);

/// A prompt or an answer that a replay should hold.
pub(super) struct Part {
    /// Its name in a failure, such as "the first prompt".
    pub what: String,
    /// [`USER`] or [`AGENT`].
    pub kind: &'static str,
    /// A word in it that is nowhere else. Without one, any chunk in its place will do.
    pub token: Option<String>,
}

/// Collects what `watch` sees until `judge` is content with it, or no more is to be expected.
pub(super) async fn awaited(
    subject: &Subject,
    watch: &mut Watch,
    judge: impl Fn(&[Arc<Message>]) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let deadline = Instant::now() + subject.options.timeout;
    // Over HTTP a replay has a stream of its own, which may be slower.
    let lag = if subject.transport() == Transport::Http { Duration::MAX } else { LAG };
    let mut messages = Vec::new();
    loop {
        messages.extend(watch.drain());
        let Err(stop) = judge(&messages) else { return Ok(()) };
        let left = deadline.saturating_duration_since(Instant::now());
        match watch.any_within(lag.min(left), |_| true).await.filter(|_| !left.is_zero()) {
            Some(late) => messages.push(late),
            None => return Err(stop),
        }
    }
}

/// The message chunks of one session.
pub(super) struct Replay<'a>(pub Vec<Chunk<'a>>);

pub(super) struct Chunk<'a> {
    pub kind: &'a str,
    /// Empty for content of another type.
    pub text: &'a str,
    pub message: &'a Message,
}

impl<'a> Replay<'a> {
    pub fn of(messages: &'a [Arc<Message>], session: &str) -> Self {
        let mut chunks = Vec::new();
        for message in messages {
            let blocks = update_of(message, session).and_then(content::blocks_in);
            let (kind, blocks) =
                blocks.filter(|(kind, _)| [USER, AGENT].contains(kind)).unwrap_or_default();
            let texts = blocks.iter().map(|block| block["text"].as_str().unwrap_or_default());
            chunks.extend(texts.map(|text| Chunk { kind, text, message }));
        }
        Self(chunks)
    }

    /// Whether this is no replay at all, which only version 1 forbids.
    pub fn is_withheld(&self, version: Version) -> bool {
        self.0.is_empty() && version != Version::V1
    }

    /// Holds if each part comes back, on its own side and in order.
    pub fn holds(&self, parts: &[&Part]) -> Result<(), Stop> {
        let lack = |part: &Part| Stop::wrong(format!("the replay lacks {}", part.what));
        // The parts with a token come first, as they bound the places of the others.
        let mut places = vec![None; parts.len()];
        let mut last: Option<(&Part, usize)> = None;
        for (part, place) in parts.iter().zip(&mut places) {
            let Some(token) = &part.token else { continue };
            *place = self.find(part.kind, token, last.map_or(0, |(_, at)| at));
            match (*place, last.zip(self.find(part.kind, token, 0))) {
                (Some(at), _) => last = Some((part, at)),
                (None, None) => return Err(lack(part)),
                (None, Some(((earlier, at), early))) => {
                    let seen = format!("the replay has {} before {}", part.what, earlier.what);
                    let [first, second] = [early, at].map(|index| self.0[index].message);
                    return Err(Stop::wrong(seen).showing(first).showing(second));
                }
            }
        }
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| part.token.is_none()) {
            let from = places[..index].iter().rev().find_map(|it| *it).unwrap_or(0);
            let to = places[index..].iter().find_map(|it| *it).unwrap_or(self.0.len());
            if !self.0[from..to].iter().any(|chunk| chunk.kind == part.kind) {
                let stop = lack(part);
                return Err(Stop { detail: format!("{stop}, or has it out of place"), ..stop });
            }
        }
        Ok(())
    }

    /// The chunk at which one side's text, read from the chunk `from` on, comes to hold `token`.
    fn find(&self, kind: &str, token: &str, from: usize) -> Option<usize> {
        let own = self.0.iter().enumerate().skip(from).filter(|(_, chunk)| chunk.kind == kind);
        let mut left = own.clone().map(|(_, it)| it.text).collect::<String>().find(token)?;
        left += token.len();
        own.into_iter().find_map(|(index, chunk)| {
            left = left.saturating_sub(chunk.text.len());
            (left == 0).then_some(index)
        })
    }
}
