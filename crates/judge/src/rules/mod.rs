//! The rules that can be judged by watching, one module per area of the protocol.
//!
//! A frame passes through `framing`, `rpc` and `shape`, and then to the modules for its method.
//! Each keeps what it needs in `state`, and reads a malformed message as far as it can, so that one
//! fault does not make later, correct messages look wrong. Where the order of two events cannot be
//! known, or something may have gone unseen, a rule says nothing.

mod auth;
mod consent;
mod crash;
mod diffs;
mod elicitation;
mod extensions;
mod files;
mod framing;
mod handshake;
mod http;
mod items;
mod listing;
mod model;
mod owed;
mod prompts;
mod replay;
mod resume;
mod rpc;
mod secrets;
mod sessions;
mod settings;
mod setup;
mod shape;
mod subagents;
mod terminals;
mod tools;
mod turns;
mod work;

use interop_protocol::{Version, method};
use interop_transcript::{Event, Frame, Side, Transport, Vantage, What};

pub use self::turns::ANOTHER_ENDING;
use crate::Schema;
use crate::capabilities::Capabilities;
use crate::ledger::{Ledger, Profile, Scope};
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::Connection;

impl Connection {
    pub fn new(schema: Schema, version: Version, transport: Transport, vantage: Vantage) -> Self {
        let mut capabilities = Capabilities::default();
        capabilities.version = version;
        Self {
            given_schema: schema,
            is_version_unknown: false,
            owed: Default::default(),
            transport,
            vantage,
            capabilities,
            has_gaps: false,
            had_turn: false,
            last_general_stop: 0,
            last_cancel: 0,
            closed: [false; 2],
            exited: false,
            crash: Default::default(),
            framing: Default::default(),
            rpc: Default::default(),
            handshake: Default::default(),
            auth: Default::default(),
            sessions: Default::default(),
            option_ids: Default::default(),
            listing: Default::default(),
            terminals: Default::default(),
            elicitations: Default::default(),
            messages: Default::default(),
            secrets: Default::default(),
            http: Default::default(),
        }
    }

    /// A connection whose beginning the transcript lacks, as in an excerpt of one.
    pub fn joined_late(schema: Schema, first: &Frame) -> Self {
        let transport = if first.exchange.is_some() { Transport::Http } else { Transport::Stdio };
        Self {
            has_gaps: true,
            is_version_unknown: true,
            ..Self::new(schema, Version::V1, transport, Vantage::Tap)
        }
    }

    pub fn observe(&mut self, event: &Event, scope: &Scope, ledger: &mut Ledger) {
        let (from, text) = (Side::Agent, "");
        ledger.version = self.version();
        let mut r = Review {
            ledger,
            scope,
            event,
            from,
            text,
            root: None,
            beside: None,
            muted: false,
            on_purpose: false,
            places: Vec::new(),
        };
        self.watch_for_crash(&mut r);
        match &event.what {
            What::Frame(frame) => self.frame(Review { from: frame.from, ..r }, frame),
            &What::Oversized { from } => self.oversized(&mut Review { from, ..r }),
            What::Stderr { text } => self.secrets.watch(&mut Review { text: &text.lossy(), ..r }),
            What::HttpRequest(request) => self.http_request(r, request),
            What::HttpResponse(response) => self.http_response(r, response),
            &What::HttpEnd { exchange, .. } => self.http_end(exchange),
            &What::Close { by, .. } => {
                self.closed[by as usize] = true;
                self.handshake.closed(r.ledger, by);
            }
            What::Exit { signal, .. } => {
                self.exited = true;
                self.framing.exited(signal.is_some());
            }
            What::ModelRequest(request) => self.model_asked(request),
            What::ModelReply(reply) => self.model_replied(&mut r, reply),
            What::Open { .. } | What::Declare(_) | What::Case { .. } => {}
        }
    }

    /// Whether no further event can matter.
    pub fn is_over(&self) -> bool {
        // An agent's last words on stderr, and how it ended, are known only to who started it.
        let awaits_exit = self.transport == Transport::Stdio && self.vantage != Vantage::Agent;
        self.closed == [true; 2] && (self.exited || !awaits_exit)
    }

    /// Settles what was waiting for later events.
    pub fn finish(mut self, conn: u64, scope: &Scope, ledger: &mut Ledger) {
        ledger.version = self.version();
        self.rpc.finish(conn, ledger);
        self.framing.finish(scope, ledger);
        self.finish_crash(scope, ledger);
        if self.sessions.creating == 0 {
            self.report_strangers(scope, ledger);
        }
        if self.closed.contains(&true) && !self.has_gaps {
            self.finish_replays(scope, ledger);
            self.finish_terminals(scope, ledger);
            self.finish_owed(scope, ledger);
        }
        let Self { transport, capabilities, had_turn, .. } = self;
        ledger.note_profile(Profile { transport, capabilities, had_turn });
    }

    /// Whether everything that one side sends arrives in the order in which it was sent.
    fn is_ordered(&self) -> bool {
        self.transport != Transport::Http
    }

    fn called(&mut self, r: &mut Review, call: Call) {
        self.follow_call(r, call);
        self.follow_model_turn(r, call);
        match r.from {
            Side::Client => self.client_called(r, call),
            Side::Agent => self.agent_called(r, call),
        }
    }

    fn client_called(&mut self, r: &mut Review, call: Call) {
        self.check_handshake_came_first(r, call);
        self.check_child_is_left_alone(r, call);
        self.check_method_is_offered(r, call);
        match call.method {
            method::INITIALIZE => self.initialize(r, call),
            method::v1::AUTHENTICATE | method::v2::LOGIN => self.auth.authenticate(r, call),
            method::NEW_SESSION | method::v1::LOAD | method::RESUME => self.check_setup(r, call),
            method::LIST => self.list(r, call),
            method::PROMPT => self.prompt(r, call),
            method::CANCEL | method::CLOSE => self.cancel(r, call),
            method::v1::SET_MODE => self.set_mode(r, call),
            method::SET_TITLE => self.set_title(call),
            method::v2::CANCEL_TOOL_CALL | method::v2::CANCEL_TERMINAL => self.cancel_item(r, call),
            _ => {}
        }
        self.client_named_session(r, call);
    }

    fn agent_called(&mut self, r: &mut Review, call: Call) {
        self.check_agent_waited(r, call);
        self.agent_named_session(r, call);
        self.count_question(r, call);
        self.check_stream_of_call(r, call);
        self.check_method_is_offered(r, call);
        match call.method {
            method::UPDATE => self.update(r, call),
            method::REQUEST_PERMISSION => self.request_permission(r, call),
            method::AUTH_STATUS_UPDATE => self.auth.status_update(r, call, &self.capabilities),
            method::ELICIT => self.elicitations.create(r, call, &self.capabilities),
            method::ELICITATION_COMPLETE => self.elicitations.complete(r, call, self.has_gaps),
            method::v1::READ_FILE | method::v1::WRITE_FILE => files::call(r, call),
            method if method.starts_with("terminal/") => self.terminal_call(r, call),
            _ => {}
        }
    }

    fn update(&mut self, r: &mut Review, call: Call) {
        let update = call.params.get("update");
        let kind = update.get("sessionUpdate");
        self.check_update_is_wanted(r, kind);
        let kind = &*kind.text();
        match kind {
            "user_message_chunk" => self.check_child_has_no_user(r, call),
            "tool_call" | "tool_call_update" => self.tool_update(r, call, update, kind),
            "plan" | "plan_update" => self.plan(r, update, kind),
            "config_option_update" => self.config_options(r, call, update),
            "available_commands_update" => self.commands(r, update),
            "session_info_update" => self.session_info(r, call, update),
            "subagent_update" => self.subagent_update(r, call, update),
            "session_message" | "session_message_chunk" => self.session_message(r, call, kind),
            _ => {}
        }
        if self.version() == Version::V2 {
            self.work_update(r, call, update, kind);
        }
        if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
            session.replay.update(r, call, update, kind);
            session.turn_update(r, call, update, kind);
        }
    }

    /// The sender of the reviewed frame has answered `call`.
    fn answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        self.count_answer(call);
        match (r.from, call.method) {
            (Side::Agent, _) => self.agent_answered(r, call, reply),
            (_, method::REQUEST_PERMISSION) => self.permission_answered(r, call, reply),
            (_, method::ELICIT) => {
                if let Some(session) = call.session.and_then(|id| self.sessions.open.get_mut(id)) {
                    session.consent.may_stop |= !reply.result.get("action").is("accept");
                }
                self.elicitations.answered(r, call, reply)
            }
            (_, method::v1::READ_FILE) => files::read(r, call, reply),
            (_, method) if method.starts_with("terminal/") => {
                self.terminal_answered(r, call, reply)
            }
            _ => {}
        }
    }

    fn agent_answered(&mut self, r: &mut Review, call: Call, reply: Reply) {
        self.check_stream_of_reply(r, call, reply);
        self.auth.answered(r, call, reply, &self.capabilities);
        match call.method {
            method::INITIALIZE => self.initialized(r, call, reply),
            method::LIST => self.listed(r, call, reply),
            method::PROMPT if self.version() == Version::V1 => self.prompt_answered(r, call, reply),
            method::PROMPT => self.prompt_acknowledged(r, call, reply),
            _ => {}
        }
        self.session_answered(r, call, reply);
        self.settings_answered(r, call, reply);
    }
}
