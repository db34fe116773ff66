//! Plays steps against a peer.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_report::shortened;
use interop_wire::Connection;
use serde_json::Value;

use super::{Absence, Action, Awaited, Bindings, Departure, Director, Step, Wanted};
use crate::{Handler, Message, Peer, PeerOptions, Stop, StopKind, Watch};

/// A message is compared with no more than this many of the steps that await its method.
const MAX_COMPARED: usize = 256;
/// After this long, the director learns what a step waits for.
const LONG_WAIT: Duration = Duration::from_secs(3);
const QUOTED_CHARS: usize = 120;

/// Acts out a list of steps on one connection.
pub struct Player<'a> {
    peer: Peer,
    watch: Watch,
    steps: &'a [Step],
    bindings: &'a mut Bindings,
    director: &'a mut dyn Director,
    /// The steps that may be played next.
    ready: BTreeSet<usize>,
    /// The steps that are put off, by the one that they need.
    put_off: HashMap<usize, Vec<usize>>,
    is_done: Vec<bool>,
    /// The steps that await a message and have had none, by method or by id.
    unmet: HashMap<String, BTreeSet<usize>>,
    /// The requests that steps have awaited, until they are answered.
    requests: HashMap<usize, Arc<Message>>,
    /// The last step whose message has come.
    furthest: usize,
    /// The limit on a wait, until the peer has sent something.
    startup: Option<Duration>,
    origin: u64,
}

impl<'a> Player<'a> {
    /// Starts reading from the connection. No step waits longer than `timeout`.
    pub fn new(
        connection: Connection,
        timeout: Duration,
        steps: &'a [Step],
        bindings: &'a mut Bindings,
        director: &'a mut dyn Director,
    ) -> Self {
        let handler = Handler::new(|_, _| async { None });
        let (peer, watch) =
            Peer::watched(connection, PeerOptions { timeout, first_id: 1, handler });
        let mut unmet = HashMap::<_, BTreeSet<_>>::new();
        for (index, step) in steps.iter().enumerate() {
            if let Action::Await(awaited) = &step.action {
                unmet.entry(key_of(&awaited.what)).or_default().insert(index);
            }
        }
        Self {
            peer,
            watch,
            steps,
            bindings,
            director,
            ready: (0..steps.len()).collect(),
            put_off: HashMap::new(),
            is_done: vec![false; steps.len()],
            unmet,
            requests: HashMap::new(),
            furthest: 0,
            startup: None,
            origin: 0,
        }
    }

    /// Gives the peer this long for its first message.
    #[must_use]
    pub fn starting_within(self, limit: Duration) -> Self {
        Self { startup: Some(limit), ..self }
    }

    /// The other end.
    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// The origin of the step that is being played, or was last.
    pub fn origin(&self) -> u64 {
        self.origin
    }

    /// Whether a step has ended the connection.
    pub fn has_closed(&self) -> bool {
        self.steps
            .iter()
            .zip(&self.is_done)
            .any(|(step, &done)| done && step.action == Action::Close)
    }

    /// Plays every step that can be played. It stops if the connection ends, or if a message whose
    /// absence [ends](Absence::Ends) the play does not come.
    pub async fn play(&mut self) -> Result<(), Stop> {
        loop {
            // What has come so far cannot be a reaction to the next step.
            for message in self.watch.drain() {
                self.take(message).await?;
            }
            let Some(index) = self.ready.pop_first() else { return Ok(()) };
            let step = &self.steps[index];
            let answered =
                if let Action::Answer { to, .. } = step.action { Some(to) } else { None };
            if let Some(needed) =
                step.needs.into_iter().chain(answered).find(|&it| !self.has_played(it))
            {
                self.put_off.entry(needed).or_default().push(index);
                continue;
            }
            self.origin = step.origin;
            let is_done = match &step.action {
                Action::Send(message) => self.send(message, None).await?,
                Action::Answer { to, response } => match self.requests.remove(to) {
                    Some(request) => self.send(response, Some(&request)).await?,
                    None => false,
                },
                Action::SendRaw(bytes) if self.director.approve_raw(step.origin, bytes) => {
                    self.peer.send(bytes.clone()).await.map(|()| true)?
                }
                Action::SendRaw(_) => false,
                Action::Await(awaited) => self.wait(index, awaited).await.map(|()| false)?,
                Action::Pause(time) => {
                    let end = Instant::now() + *time;
                    // A peer that has sent its last message may still be reading.
                    while self.listen(end).await == Ok(true) {}
                    true
                }
                Action::Close => {
                    self.complete(index);
                    self.ready.clear();
                    return self.peer.close().await;
                }
            };
            if is_done {
                self.complete(index);
            }
        }
    }

    /// After [`play`](Self::play), serves the peer until it leaves. Steps that were put off are
    /// played if what they need still comes.
    pub async fn linger(&mut self) {
        while self.listen(Instant::now() + self.peer.timeout()).await.is_ok() {
            if self.play().await.is_err() {
                break;
            }
        }
    }

    /// Tells the director of each message that never came, though its time had.
    pub fn report_absences(&mut self) {
        let unmet: BTreeSet<_> = self.unmet.values().flatten().copied().collect();
        for index in unmet.into_iter().filter(|index| !self.ready.contains(index)) {
            let step = &self.steps[index];
            if let Action::Await(Awaited { what, absence: Absence::Departs, .. }) = &step.action
                && step.needs.is_none_or(|needed| self.is_done.get(needed) == Some(&true))
            {
                let detail = format!("did not send {what}");
                self.director.departed(Departure { origin: step.origin, detail, frame: None });
            }
        }
    }

    fn has_played(&self, index: usize) -> bool {
        self.is_done.get(index) == Some(&true)
    }

    fn complete(&mut self, index: usize) {
        self.is_done[index] = true;
        self.ready.extend(self.put_off.remove(&index).into_iter().flatten());
    }

    /// False if the message is withheld.
    async fn send(&mut self, message: &Value, request: Option<&Message>) -> Result<bool, Stop> {
        let mut message = self.bindings.apply("", message);
        if let Some((members, request)) = message.as_object_mut().zip(request) {
            members.insert("id".to_owned(), request["id"].clone());
        }
        let Some(message) = self.director.approve(self.origin, message, request) else {
            return Ok(false);
        };
        self.peer.send(message.to_string()).await.map(|()| true)
    }

    async fn wait(&mut self, index: usize, awaited: &Awaited) -> Result<(), Stop> {
        let (began, key) = (Instant::now(), key_of(&awaited.what));
        let limit = self.startup.unwrap_or(self.peer.timeout());
        let mut end = began + LONG_WAIT.min(limit);
        while self.unmet[&key].contains(&index) {
            if awaited.absence != Absence::Ends && self.furthest > index {
                break;
            }
            // An earlier step has got what it needs, and the peer may be waiting for it.
            if self.ready.first().is_some_and(|&first| first < index) {
                self.ready.insert(index);
                break;
            }
            match self.listen(end).await {
                Ok(true) => {}
                Ok(false) if end < began + limit => {
                    self.director.still_waiting(self.origin, &awaited.what);
                    end = began + limit;
                }
                Ok(false) if awaited.absence == Absence::Ends => {
                    return Err(Stop::timeout(&awaited.what, limit));
                }
                Ok(false) => break,
                Err(stop) if stop.kind == StopKind::Closed => {
                    return Err(self.peer.closed_before(&awaited.what));
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Takes the next message. False if none has come by `end`.
    async fn listen(&mut self, end: Instant) -> Result<bool, Stop> {
        let Some(left) = end.checked_duration_since(Instant::now()) else { return Ok(false) };
        match self.watch.expect_within(left, "the next step", |_| true).await {
            Ok(message) => self.take(message).await.map(|()| true),
            Err(stop) if stop.kind == StopKind::Timeout => Ok(false),
            Err(stop) => Err(stop),
        }
    }

    /// Gives a message to the first step that awaits it and whose time has come.
    async fn take(&mut self, message: Arc<Message>) -> Result<(), Stop> {
        self.director.hear(&message);
        self.startup = None;
        let (Some(json), steps) = (&message.json, self.steps) else { return Ok(()) };
        let key =
            message.method().map_or_else(|| message["id"].to_string(), |name| format!("/{name}"));
        let candidates = self.unmet.get(&key).into_iter().flatten().take(MAX_COMPARED);
        let found = candidates.copied().find_map(|index| {
            let Action::Await(awaited) = &steps[index].action else { return None };
            let fields = match &awaited.what {
                Wanted::Call { fields, .. } => &fields[..],
                Wanted::Response { .. } => &[],
            };
            let fits = steps[index].needs.is_none_or(|needed| self.has_played(needed))
                && fields
                    .iter()
                    .all(|(at, it)| json.pointer(at) == Some(&self.bindings.apply(at, it)));
            fits.then_some((index, awaited))
        });
        let Some((index, awaited)) = found else {
            let answer =
                message.method().and_then(|_| self.director.improvise(self.origin, &message));
            return match answer.filter(|_| message.is_request()) {
                Some(answer) => self.peer.respond(&message, answer).await,
                None => Ok(()),
            };
        };
        self.unmet.entry(key).or_default().remove(&index);
        self.furthest = self.furthest.max(index);
        for binding in &awaited.bind {
            if let Some(live) = json.pointer(binding.pointer).and_then(Value::as_str) {
                self.bindings.bind(binding, live);
            }
        }
        if let Some(detail) = self.difference(awaited, json) {
            let (origin, frame) = (steps[index].origin, Some(message.evidence()));
            self.director.departed(Departure { origin, detail, frame });
        }
        let must_succeed = matches!(awaited.what, Wanted::Response { is_error: Some(false), .. });
        if !must_succeed || message["error"].is_null() {
            self.complete(index);
        }
        if message.is_request() {
            self.requests.insert(index, message);
        }
        Ok(())
    }

    fn difference(&self, awaited: &Awaited, live: &Value) -> Option<String> {
        let quoted = |value: &Value| shortened(&value.to_string(), QUOTED_CHARS).into_owned();
        if let Wanted::Response { method, is_error: Some(is_error), .. } = &awaited.what {
            match (is_error, &live["error"]) {
                (true, Value::Null) => {
                    return Some(format!("answered {method} with a result, not an error"));
                }
                (false, Value::Null) | (true, _) => {}
                (false, error) => {
                    return Some(format!(
                        "answered {method} with an error, not a result: {}",
                        quoted(error)
                    ));
                }
            }
        }
        awaited.compare.iter().find_map(|(pointer, written)| {
            let (found, written) = (
                live.pointer(pointer).unwrap_or(&Value::Null),
                self.bindings.apply(pointer, written),
            );
            let key = pointer.rsplit('/').next().unwrap_or_default();
            (*found != written).then(|| {
                format!(
                    "sent {} with the `{key}` {}, not {}",
                    awaited.what,
                    quoted(found),
                    quoted(&written)
                )
            })
        })
    }
}

/// No id as JSON begins with a slash.
fn key_of(wanted: &Wanted) -> String {
    match wanted {
        Wanted::Call { method, .. } => format!("/{method}"),
        Wanted::Response { id, .. } => id.to_string(),
    }
}
