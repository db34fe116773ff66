//! The frames on their way to one HTTP client, each waiting on the stream where it belongs.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use interop_transcript::Stream;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::time::timeout;

use crate::connection::Shared;
use crate::envelope::Envelope;
use crate::queue::Budget;
use crate::{Closing, Error, Frame, Receiver, lock};

/// Shared by a connection's streams. It is roomy because a client may open a session's stream only
/// once `session/load` is answered, and the whole replay has to wait until then.
const WAITING_BYTES: u32 = 16 * 1024 * 1024;
/// Bounds the requests that are remembered for routing, should they never be answered.
const MAX_OPEN_REQUESTS: usize = 65_536;

pub(super) struct Mailbox {
    pub shared: Arc<Shared>,
    pub made: Instant,
    budget: Budget,
    state: Mutex<State>,
}

struct State {
    lanes: HashMap<Stream, Lane>,
    /// The session stream that each unanswered request is to be answered on, by id.
    answer_on: HashMap<String, Stream>,
    /// The id of `initialize`, whose answer is the body of its own POST.
    initialize: Option<(String, oneshot::Sender<Frame>)>,
    exchanges: u64,
    readers: usize,
    had_stream: bool,
    /// The client knows of no stream but that of the connection.
    has_one_stream: bool,
    last_heard: Instant,
    closed: bool,
}

#[derive(Default)]
struct Lane {
    frames: VecDeque<(Frame, OwnedSemaphorePermit)>,
    has_reader: bool,
    reader: Option<Waker>,
}

impl Mailbox {
    /// A mailbox, and the answer to the request with this id when it comes.
    pub fn new(shared: Arc<Shared>, initialize: &str) -> (Arc<Self>, oneshot::Receiver<Frame>) {
        let (sender, answer) = oneshot::channel();
        let state = State {
            lanes: HashMap::new(),
            answer_on: HashMap::new(),
            initialize: Some((initialize.to_owned(), sender)),
            exchanges: 1,
            readers: 0,
            had_stream: false,
            has_one_stream: false,
            last_heard: Instant::now(),
            closed: false,
        };
        let budget = Budget::new(WAITING_BYTES);
        (Arc::new(Self { shared, made: Instant::now(), budget, state: Mutex::new(state) }), answer)
    }

    pub fn is_open(&self) -> bool {
        !lock(&self.state).closed
    }

    /// Notes that a request has come, and numbers it.
    pub fn next_exchange(&self) -> u64 {
        let mut state = lock(&self.state);
        state.last_heard = Instant::now();
        state.exchanges += 1;
        state.exchanges
    }

    /// Since when the client has had no stream open and sent no request, if it once had a stream or
    /// never had, as asked.
    pub fn unattended_since(&self, had_stream: bool) -> Option<Instant> {
        let state = lock(&self.state);
        (state.readers == 0 && state.had_stream == had_stream).then_some(state.last_heard)
    }

    /// Sends every frame from now on to the stream of the connection, unless a session's is open.
    pub fn use_one_stream(&self) {
        lock(&self.state).has_one_stream = true;
    }

    pub fn answer_on(&self, request_id: &str, stream: Stream) {
        let answer_on = &mut lock(&self.state).answer_on;
        if answer_on.len() < MAX_OPEN_REQUESTS {
            answer_on.insert(request_id.to_owned(), stream);
        }
    }

    /// Sorts the agent's frames onto their streams, until either side ends the connection.
    pub async fn fill(&self, mut outbox: Receiver, abandon_after: Duration) -> Result<(), Error> {
        let sorting = async {
            while let Some(frame) = outbox.recv().await {
                let room = match self.budget.try_charge(&frame) {
                    Some(room) => room,
                    None => Box::pin(self.wait_for_room(&frame, abandon_after)).await?,
                };
                self.sort(frame, room);
            }
            Ok(())
        };
        tokio::select! {
            biased;
            outcome = sorting => outcome,
            () = self.shared.until(|state| state.peer_closing.is_some()) => Ok(()),
        }
    }

    async fn wait_for_room(
        &self,
        frame: &Frame,
        limit: Duration,
    ) -> Result<OwnedSemaphorePermit, Error> {
        let room = timeout(limit, self.budget.charge(frame)).await.ok().and_then(Result::ok);
        room.ok_or_else(|| Error::Broken("abandoned: the client reads no events".to_owned()))
    }

    fn sort(&self, mut frame: Frame, room: OwnedSemaphorePermit) {
        let bytes = frame.bytes.clone();
        let message = Envelope::of(&bytes).unwrap_or_default();
        let mut state = lock(&self.state);
        let stream = match message.response_id() {
            Some(id) => {
                if let Some((_, post)) = state.initialize.take_if(|(first, _)| first == id) {
                    let _ = post.send(frame);
                    return;
                }
                state.answer_on.remove(id)
            }
            None => message.session.map(|session| Stream::Session(session.into())),
        };
        let is_read = |stream: &Stream| state.lanes.get(stream).is_some_and(|it| it.has_reader);
        let stream =
            frame.stream.take().or(stream).filter(|it| !state.has_one_stream || is_read(it));
        let stream = stream.unwrap_or(Stream::Connection);
        let lane = state.lanes.entry(stream).or_default();
        lane.frames.push_back((frame, room));
        if let Some(reader) = lane.reader.take() {
            reader.wake();
        }
    }

    /// Becomes the one reader of a stream; false if it has one.
    pub fn attach(&self, stream: &Stream) -> bool {
        let mut state = lock(&self.state);
        let lane = state.lanes.entry(stream.clone()).or_default();
        let was_free = !std::mem::replace(&mut lane.has_reader, true);
        state.readers += usize::from(was_free);
        state.had_stream = true;
        was_free
    }

    /// Leaves a stream. Its frames wait for the next reader.
    pub fn detach(&self, stream: &Stream) {
        let mut state = lock(&self.state);
        state.readers -= 1;
        state.last_heard = Instant::now();
        if let Some(lane) = state.lanes.remove(stream).filter(|lane| !lane.frames.is_empty()) {
            state.lanes.insert(stream.clone(), Lane { frames: lane.frames, ..Lane::default() });
        }
    }

    /// The next frame for a stream's reader, or `None` once the connection has ended.
    pub fn poll_frame(&self, stream: &Stream, cx: &Context<'_>) -> Poll<Option<Frame>> {
        let state = &mut *lock(&self.state);
        let Some(lane) = state.lanes.get_mut(stream) else { return Poll::Ready(None) };
        match lane.frames.pop_front() {
            None if !state.closed => {
                lane.reader = Some(cx.waker().clone());
                Poll::Pending
            }
            next => Poll::Ready(next.map(|(frame, _room)| frame)),
        }
    }

    pub fn client_left(&self, closing: Closing) {
        self.shared.peer_closed(closing);
        self.close();
    }

    /// Ends each stream once its waiting frames are out.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        state.initialize = None;
        state.lanes.values_mut().filter_map(|lane| lane.reader.take()).for_each(Waker::wake);
    }
}
