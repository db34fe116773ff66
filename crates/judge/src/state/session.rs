//! What is known of a connection's sessions, and of what happens in them.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;
use interop_transcript::Stream;

use super::model::ModelTurn;
use super::work::Work;
use crate::ledger::PendingBreach;
use crate::recent::Recent;
use crate::review::Quote;

#[derive(Debug, Default)]
pub struct Sessions {
    pub open: HashMap<String, Session, RandomState>,
    /// Sessions that were closed, and ids that the client has named without opening them.
    pub inactive: Recent<Inactive>,
    /// The sessions that reported work before the result that names them.
    pub early_work: Recent<PendingBreach>,
    pub had_deletion: bool,
    pub had_child: bool,
    /// How many requests are pending whose result may name a new session.
    pub creating: usize,
    /// What the agent has sent for unknown sessions in the meantime, and on which stream.
    pub early: BTreeMap<String, (PendingBreach, Option<Stream>)>,
}

#[derive(Debug, Default)]
pub struct Session {
    pub stage: SessionStage,
    pub turns: Turns,
    pub work: Work,
    pub model: ModelTurn,
    pub consent: Consent,
    pub replay: Replay,
    /// The ids of its tool calls, and whether each had a `tool_call` update.
    pub tools: Recent<bool>,
    /// It was made in plain view, so that all its tool calls have been seen.
    pub is_fresh: bool,
    /// The ids of its modes, if the agent has said.
    pub modes: Option<Vec<String>>,
    /// The title that the client has set, and the result that confirmed it.
    pub title: Option<(String, Quote)>,
    pub child: Option<Child>,
    pub children: Vec<String>,
    /// On HTTP: the latest request that the agent has answered on this session's stream.
    pub agent_has_read: u64,
}

/// What the client has asked for and answered since the last turn ended.
#[derive(Debug, Default)]
pub struct Consent {
    /// The `seq` of the first prompt.
    pub prompt: Option<u64>,
    /// It has done something on which an agent may stop the turn, such as a rejection.
    pub may_stop: bool,
    pub has_tool_update: bool,
    pub was_asked: bool,
    /// The permission requests without an answer, by their ids.
    pub open: Vec<(String, Quote)>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum SessionStage {
    /// A load or resume is pending.
    Opening,
    #[default]
    Active,
    /// It is closed, but the result of its last turn is still to come.
    Closing,
}

#[derive(Debug, Default)]
pub struct Inactive {
    /// It was handed out by the agent on this connection.
    pub was_open: bool,
    pub history: History,
    /// The result that closed it.
    pub closed: Option<Quote>,
    /// The result that deleted it.
    pub deleted: Option<Quote>,
}

#[derive(Debug, Default)]
pub struct Turns {
    /// How many prompts are pending.
    pub running: u32,
    /// A prompt was sent while another was pending, so it is unclear which one a cancel meant.
    pub overlapped: bool,
    /// The agent is known to have the prompt. On HTTP, a later POST could overtake it until then.
    pub prompt_delivered: bool,
    /// The prompt is one that becomes part of the conversation.
    pub is_conversation: bool,
    /// The start of the turn's answer.
    pub first_words: String,
    pub cancel: Option<Cancel>,
    /// The last result, until the client gives the agent another reason to speak.
    pub ended: Option<Ended>,
}

#[derive(Debug)]
pub struct Cancel {
    pub quote: Quote,
    pub us: u64,
    /// `cancel.1`, or `close.2` if it was a `session/close`.
    pub rule: &'static str,
    /// Whatever the client sent from this `seq` on reached the agent no earlier than the cancel.
    pub delivered: Option<u64>,
    /// It cannot have overtaken the prompt.
    pub follows_prompt: bool,
    /// The turn was waiting for a permission, which was answered only after the cancel.
    pub held_turn: bool,
    /// The model had given its whole answer, so there was nothing left to stop.
    pub follows_answer: bool,
    /// The client had certainly read the agent's frames up to this `seq` when it cancelled.
    pub client_had_read: u64,
}

#[derive(Debug)]
pub struct Ended {
    pub quote: Quote,
    pub us: u64,
    pub stream: Option<Stream>,
    pub was_cancelled: bool,
}

/// What the finished turns seen on this connection have put into a session.
#[derive(Debug, Default)]
pub struct History {
    pub has_prompt: bool,
    /// The folder that it was made with.
    pub cwd: Option<String>,
    /// A state update has had `background`.
    pub reports_background: bool,
    /// The start of the latest answer.
    pub answer: String,
}

#[derive(Debug, Default)]
pub struct Replay {
    pub history: History,
    pub stage: ReplayStage,
    /// It was loaded over HTTP, where that replay may still be on its way at any later time.
    pub may_be_in_flight: bool,
}

#[derive(Debug, Default)]
pub enum ReplayStage {
    #[default]
    Idle,
    Resuming,
    /// Whether something of the user's, and of the agent's, has been replayed.
    Loading {
        user: bool,
        agent: bool,
    },
    /// The load is answered. `incomplete` is the breach to report if the rest of the history never comes.
    Loaded {
        result: Quote,
        us: u64,
        stream: Option<Stream>,
        incomplete: Option<PendingBreach>,
    },
}

#[derive(Debug)]
pub struct Child {
    pub parent: String,
    /// It has allowed a cancel at some time. One may cross the update that takes that back.
    pub allowed_cancel: bool,
}

/// The entries of session messages, each with the entry that was named as its other view.
#[derive(Debug, Default)]
pub struct Messages(pub Recent<Option<String>>);

#[derive(Debug, Default)]
pub struct Listing {
    pub cursors: Recent<()>,
}

/// Both are keyed by session and terminal id, since a client may number terminals per session.
#[derive(Debug, Default)]
pub struct Terminals {
    pub live: Recent<Terminal>,
    /// The request that released each, and whether a tool call had shown it by then.
    pub released: Recent<(Quote, bool)>,
}

#[derive(Debug, Default)]
pub struct Terminal {
    pub session: String,
    pub limit: Option<i64>,
    pub is_attached: bool,
    /// The agent's last request about it, should it never be released.
    pub last_use: Option<PendingBreach>,
    /// The agent has been told that its command has ended.
    pub is_done: bool,
    /// The `seq` at which a turn of its session ended after that.
    pub turn_end: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Elicitations {
    /// The id of each URL elicitation, and whether its request is still pending. An accepted one
    /// may end without a word, so only a pending one is certainly open.
    pub urls: Recent<bool>,
}
