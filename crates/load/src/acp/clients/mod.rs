//! The clients on one connection, and their turns. One task serves them all, with one timer.

mod opening;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_protocol::Version;
use interop_wire::{Frame, Stream, Transport};
use serde_json::Value;

pub(super) use self::opening::Greeting;
use super::delivery::{Owed, Prompt};
use super::line::{Event, Line, error_answer, timed_out};
use super::message::{Message, Update, Work, denial, ends_turn};
use super::totals::SharedTotals;
use crate::{Fault, FaultKind, Limit};

/// How long after a turn's answer its missing updates are waited for. On HTTP the two may travel
/// on different sockets.
const STRAGGLER_WAIT: Duration = Duration::from_secs(5);
/// A timer fires up to this late, which would count as the agent's latency. So it is set this
/// early, and a prompt that goes out early is timed from then.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// A prompt that is this far behind its time, with its session free, was held up by us.
const DELAY: Duration = Duration::from_millis(10);
const CLOSE_WAIT: Duration = Duration::from_secs(30);
/// Once all its clients have failed, a connection is closed only out of courtesy.
const COURTESY_WAIT: Duration = Duration::from_secs(1);
const FAR: Duration = Duration::from_secs(86_400 * 365);

/// What each client does in one stretch of prompting.
#[derive(Debug, Clone)]
pub struct Plan {
    /// What it sends.
    pub prompt: Prompt,
    /// When it stops.
    pub limit: Limit,
    /// Prompts a second for all clients together. Without it, each follows the last one's answer.
    pub rate: Option<f64>,
}

/// A plan that is under way.
pub(super) struct Schedule {
    plan: Plan,
    /// The plan's text, as JSON.
    quoted: String,
    began: Instant,
    clients: u32,
}

impl Schedule {
    pub fn new(plan: Plan, clients: u32) -> Self {
        let quoted = match &plan.prompt {
            Prompt::Text { text, .. } => Value::from(&**text).to_string(),
            Prompt::Numbered => String::new(),
        };
        Self { plan, quoted, began: Instant::now(), clients }
    }

    /// When a client's next prompt is due, if it has one. At a rate, the clients take turns.
    fn due(&self, client: &Client, now: Instant) -> Option<Instant> {
        let due = self.plan.rate.map_or(now, |rate| {
            let position = client.sent * u64::from(self.clients) + u64::from(client.number);
            self.began + Duration::from_secs_f64(position as f64 / rate)
        });
        let is_within = match self.plan.limit {
            Limit::Prompts(count) => client.sent < count,
            Limit::Time(_) if self.plan.rate.is_none() && client.sent == 0 => true,
            Limit::Time(length) => due.max(now) < self.began + length,
        };
        is_within.then_some(due)
    }
}

struct Client {
    /// Its place in the fleet.
    number: u32,
    session: Arc<str>,
    /// A prompt request, up to its text.
    head: String,
    /// Its prompts ever, and in this stretch.
    turns: u64,
    sent: u64,
    state: State,
    owed: Owed,
}

#[derive(Clone, Copy)]
enum State {
    Idle,
    Due(Instant),
    Turn(TurnTimes),
    Failed,
}

#[derive(Clone, Copy)]
struct TurnTimes {
    began: Instant,
    first_update: Option<Instant>,
    answered: bool,
    work: Stage,
    deadline: Instant,
}

/// How far a turn's work has got. In v1 only the answer tells, so it counts as over from the start.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// An idle update is a snapshot from before the prompt.
    Awaited,
    Active,
    Over,
}

impl TurnTimes {
    fn has_ended(&self) -> bool {
        self.answered && self.work == Stage::Over
    }
}

pub(super) struct Clients {
    line: Line,
    version: Version,
    totals: SharedTotals,
    timeout: Duration,
    clients: Vec<Client>,
    by_session: HashMap<Arc<str>, usize>,
    /// The ids below this one went to the opening's requests.
    first_prompt_id: u64,
    schedule: Option<Arc<Schedule>>,
    /// How many clients are due or in a turn.
    busy: usize,
    /// No client has anything to do before this.
    alarm: Instant,
    /// The agent is one of the kit's own.
    pub echoes: bool,
    /// It advertises `session/delete`.
    deletes: bool,
}

impl Clients {
    /// Plays the schedule until each client has finished or failed.
    pub async fn prompt(&mut self, schedule: Arc<Schedule>) {
        self.schedule = Some(schedule);
        let now = Instant::now();
        for index in 0..self.clients.len() {
            if let State::Idle = self.clients[index].state {
                self.clients[index].sent = 0;
                self.busy += 1;
                self.advance(index, now);
            }
        }
        while self.busy > 0 {
            let event = self.line.next(self.alarm).await;
            let now = Instant::now();
            match event {
                Event::Frame(frame) => self.hear(&frame, now),
                Event::Alarm => {}
                Event::Ended => self.fail_all(&self.line.ending().await),
            }
            if now >= self.alarm {
                self.sweep(now);
            }
        }
    }

    /// Keeps the connection open, and its updates counted.
    pub async fn hold(&mut self, until: Instant) {
        if self.listen(until).await {
            self.fail_all(&self.line.ending().await);
        }
    }

    /// Closes in good order. What still arrives is checked like all else.
    pub async fn close(&mut self) {
        let is_alive = self.living().next().is_some();
        let limit = if is_alive { CLOSE_WAIT } else { COURTESY_WAIT };
        let began = Instant::now();
        self.line.finish();
        self.listen(began + limit).await;
        let ending = tokio::time::timeout_at((began + limit).into(), self.line.link().ended());
        let fault = match ending.await {
            _ if !is_alive => return,
            Ok(Ok(())) => return self.totals.lock().closes.record(began.elapsed()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => timed_out("the close", limit).detail,
        };
        self.totals.fault(&FaultKind::Close.because(fault), 1);
    }

    /// Returns whether the line has ended.
    async fn listen(&mut self, until: Instant) -> bool {
        while Instant::now() < until {
            match self.line.next(until).await {
                Event::Frame(frame) => self.hear(&frame, Instant::now()),
                Event::Alarm => {}
                Event::Ended => return true,
            }
        }
        false
    }

    fn hear(&mut self, frame: &Frame, now: Instant) {
        match Message::parse(&frame.bytes, &mut Vec::new()) {
            Message::Update(update) => self.update(&update, frame, now),
            Message::Answer { id, outcome } => {
                if self.version == Version::V1 && outcome.is_ok_and(|result| !ends_turn(result)) {
                    self.totals.lock().cut_short += 1;
                }
                let error = outcome.err().map(|error| error_answer("session/prompt", frame, error));
                self.answer(id, error, now);
            }
            Message::Request => self.line.send(denial(&frame.bytes).into()),
            Message::OtherNotification => {}
            Message::Unreadable => self.totals.lock().unreadable += 1,
        }
    }

    fn update(&mut self, update: &Update<'_>, frame: &Frame, now: Instant) {
        self.totals.lock().tally.update(frame.bytes.len(), now);
        let index = match &*self.clients {
            [only] if *only.session == *update.session => Some(0),
            _ => self.by_session.get(&*update.session).copied(),
        };
        let Some(index) = index else { return self.fail_one(&stray_update(&update.session)) };
        let client = &mut self.clients[index];
        if let State::Turn(turn) = &mut client.state
            && update.is_output(self.version)
        {
            turn.first_update.get_or_insert(now);
        }
        let checked = match &frame.stream {
            Some(Stream::Session(other)) if *other != client.session => Err(FaultKind::Misrouted
                .because(format!(
                    "an update for {} came on the stream of {other}",
                    client.session
                ))),
            _ if update.is_chunk() => client.owed.take(update),
            _ => Ok(()),
        };
        let work = if self.version == Version::V1 { None } else { update.work() };
        match (checked, client.state) {
            (Err(fault), _) => self.fail(index, &fault),
            (_, State::Turn(turn)) if let Some(work) = work => self.follow(index, turn, &work, now),
            (_, State::Turn(turn)) if turn.has_ended() && client.owed.is_settled() => {
                self.totals.lock().overtaken += 1;
                self.end_turn(index, turn, now);
            }
            _ => {}
        }
    }

    /// Takes a state update in a v2 turn.
    fn follow(&mut self, index: usize, mut turn: TurnTimes, work: &Work<'_>, now: Instant) {
        turn.work = match (turn.work, work) {
            _ if turn.has_ended() => return,
            (_, Work::Active) => Stage::Active,
            (Stage::Active, Work::Ended { is_cut_short }) => {
                self.totals.lock().cut_short += u64::from(*is_cut_short);
                Stage::Over
            }
            (Stage::Active, Work::Failed(error)) => {
                let detail = format!("a turn's work ended with {error}");
                return self.fail(index, &FaultKind::Error.because(detail));
            }
            _ => return,
        };
        self.go_on(index, turn, now);
    }

    /// Ends a turn that is complete. One that lacks only chunks has little time left.
    fn go_on(&mut self, index: usize, mut turn: TurnTimes, now: Instant) {
        if turn.has_ended() {
            if self.clients[index].owed.is_settled() {
                return self.end_turn(index, turn, now);
            }
            turn.deadline = turn.deadline.min(now + STRAGGLER_WAIT);
            self.alarm = self.alarm.min(turn.deadline);
        }
        self.clients[index].state = State::Turn(turn);
    }

    fn answer(&mut self, id: Option<u64>, error: Option<Fault>, now: Instant) {
        let count = self.clients.len() as u64;
        let position = id.and_then(|id| id.checked_sub(self.first_prompt_id));
        let Some(position) = position.filter(|_| count > 0) else {
            return self.fail_one(&error.unwrap_or_else(stray_answer));
        };
        let (index, number) = ((position % count) as usize, position / count + 1);
        let client = &self.clients[index];
        match (client.state, error) {
            _ if number > client.turns => self.fail(index, &stray_answer()),
            (State::Turn(turn), error) if number == client.turns && !turn.answered => match error {
                Some(fault) => self.fail(index, &fault),
                None => self.go_on(index, TurnTimes { answered: true, ..turn }, now),
            },
            _ => self.fail(index, &FaultKind::Duplicated.because("a prompt got two answers")),
        }
    }

    fn end_turn(&mut self, index: usize, turn: TurnTimes, now: Instant) {
        self.totals.lock().tally.turn(turn.began, turn.first_update, now);
        self.advance(index, now);
    }

    /// Moves a busy client that is free on to its next prompt, or to rest.
    fn advance(&mut self, index: usize, now: Instant) {
        let client = &mut self.clients[index];
        match self.schedule.as_ref().and_then(|schedule| schedule.due(client, now)) {
            Some(due) if due <= now + TIMER_SLACK => self.begin_turn(index, due, now),
            Some(due) => {
                client.state = State::Due(due);
                self.alarm = self.alarm.min(due - TIMER_SLACK);
            }
            None => {
                client.state = State::Idle;
                self.busy -= 1;
            }
        }
    }

    fn begin_turn(&mut self, index: usize, due: Instant, now: Instant) {
        let Some(schedule) = &self.schedule else { return };
        let count = self.clients.len() as u64;
        let client = &mut self.clients[index];
        let id = self.first_prompt_id + client.turns * count + index as u64;
        client.turns += 1;
        client.sent += 1;
        let (quote, text) = match schedule.plan.prompt {
            Prompt::Numbered => ("\"", client.owed.echo(client.number, client.turns)),
            Prompt::Text { chunks, .. } => {
                client.owed = chunks.map_or(Owed::Unknown, |due| Owed::Chunks { due, seen: 0 });
                ("", &*schedule.quoted)
            }
        };
        let mut digits = itoa::Buffer::new();
        let request = [&client.head, quote, text, quote, "}]},\"id\":", digits.format(id), "}"];
        // Naming the stream saves the transport a look inside.
        let is_http = self.line.link().transport() == Transport::Http;
        let stream = is_http.then(|| Stream::Session(Arc::clone(&client.session)));
        self.line.send(Frame { stream, ..request.concat().into() });

        let (began, deadline) = (due.min(now), now + self.timeout);
        let work = if self.version == Version::V1 { Stage::Over } else { Stage::Awaited };
        client.state =
            State::Turn(TurnTimes { began, first_update: None, answered: false, work, deadline });
        self.alarm = self.alarm.min(deadline);
        let mut totals = self.totals.lock();
        totals.sent += 1;
        totals.sending = now - schedule.began;
    }

    /// Does what is due, and sets the alarm for what is next.
    fn sweep(&mut self, now: Instant) {
        self.alarm = now + FAR;
        for index in 0..self.clients.len() {
            match self.clients[index].state {
                State::Due(due) if due <= now + TIMER_SLACK => {
                    self.totals.lock().delayed += u64::from(now - due > DELAY);
                    self.begin_turn(index, due, now);
                }
                State::Due(due) => self.alarm = self.alarm.min(due - TIMER_SLACK),
                State::Turn(turn) if turn.deadline > now => {
                    self.alarm = self.alarm.min(turn.deadline);
                }
                State::Turn(turn) if turn.has_ended() => {
                    self.fail(index, &self.clients[index].owed.loss());
                }
                State::Turn(turn) => {
                    let refused = self.line.refused_stream(&self.clients[index].session);
                    let late = || overdue(turn, self.timeout);
                    self.fail(index, &refused.unwrap_or_else(late));
                }
                State::Idle | State::Failed => {}
            }
        }
    }

    fn living(&self) -> impl Iterator<Item = usize> {
        (0..self.clients.len()).filter(|index| !matches!(self.clients[*index].state, State::Failed))
    }

    /// Stops a client, unless it has stopped.
    fn fail(&mut self, index: usize, fault: &Fault) {
        match std::mem::replace(&mut self.clients[index].state, State::Failed) {
            State::Failed => return,
            State::Idle => {}
            State::Due(_) | State::Turn(_) => self.busy -= 1,
        }
        self.totals.fault(fault, 1);
    }

    /// For a fault that belongs to the connection, and to no client in particular.
    fn fail_one(&mut self, fault: &Fault) {
        if let Some(index) = { self.living().next() } {
            self.fail(index, fault);
        }
    }

    fn fail_all(&mut self, fault: &Fault) {
        (0..self.clients.len()).for_each(|index| self.fail(index, fault));
    }
}

fn overdue(turn: TurnTimes, limit: Duration) -> Fault {
    let state = match (turn.answered, turn.work) {
        (false, _) => return timed_out("session/prompt", limit),
        (_, Stage::Awaited) => "running",
        _ => "idle",
    };
    let seconds = limit.as_secs_f64();
    FaultKind::Timeout
        .because(format!("a prompt was answered, but no {state} state came in {seconds} s"))
}

fn stray_update(session: &str) -> Fault {
    FaultKind::Misrouted
        .because(format!("an update for {session}, which this connection never made"))
}

fn stray_answer() -> Fault {
    FaultKind::Garbled.because("an answer matches no open request")
}
