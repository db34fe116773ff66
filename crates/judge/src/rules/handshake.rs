//! `initialize`, the protocol version, and the methods and updates that need a capability.

use interop_protocol::{Capability, Version, code, method};
use interop_report::{Peer, shortened};
use interop_transcript::{Side, Transport};

use crate::json::Json;
use crate::ledger::Ledger;
use crate::message::{Call, Reply};
use crate::review::Review;
use crate::state::{Connection, Handshake, HandshakeStage};

/// No real version is as high as this, so an agent that names one has only echoed the request.
const IMPOSSIBLE_VERSION: i64 = 100;

/// The version in one part of a handshake. If that is no integer, `info` marks version 2.
fn named_version(part: Json) -> Option<i64> {
    part.get("protocolVersion").int().or(part.get("info").is_set().then_some(2))
}

impl Handshake {
    pub fn is_other_version(&self) -> bool {
        matches!(self.stage, HandshakeStage::OtherVersion { .. })
    }

    pub fn has_begun(&self) -> bool {
        self.client_has_spoken
    }

    /// A message after the agent chose another version.
    pub fn carried_on(&mut self, r: &mut Review, root: Json) {
        let method = root.get("method");
        if let HandshakeStage::OtherVersion { unsupported } = &mut self.stage
            && r.from == Side::Client
            && method.text().starts_with("session/")
            && let Some(answer) = unsupported.take()
        {
            r.breach_after("init.4", &answer, method, || {
                format!("{method} was sent, though the agent chose a version above the client's")
            });
        }
    }

    pub fn closed(&self, ledger: &mut Ledger, by: Side) {
        if by == Side::Client
            && matches!(self.stage, HandshakeStage::OtherVersion { unsupported: Some(_) })
        {
            ledger.exercise("init.4", by);
        }
    }
}

impl Connection {
    /// Judges from here on by this version.
    pub(super) fn speak(&mut self, r: &mut Review, version: Version) {
        (self.capabilities.version, r.ledger.version, self.is_version_unknown) =
            (version, version, false);
    }

    /// Each part of a handshake is judged by the version that it names. One that fails changes nothing.
    pub(super) fn follow_version(&mut self, r: &mut Review, method: &str, part: Json) {
        if method != method::INITIALIZE {
            return;
        }
        // An answer to version 1 in that version's form stays in it, whatever number it gives.
        let keeps_form =
            r.from == Side::Agent && self.version() == Version::V1 && !part.get("info").is_set();
        let named = named_version(part).and_then(Version::of).filter(|_| !keeps_form);
        let agreed = if let HandshakeStage::Done(version) = self.handshake.stage {
            Some(version)
        } else {
            None
        };
        if let Some(version) = named.or(agreed) {
            self.speak(r, version);
        }
    }

    pub(super) fn check_agent_waited(&self, r: &mut Review, call: Call) {
        let (at, is_done) =
            (call.root.get("method"), !matches!(self.handshake.stage, HandshakeStage::Open));
        // On HTTP no stream exists before the handshake.
        if !self.has_gaps && self.is_ordered() {
            r.check("version.6", is_done, at, || {
                format!("{at} came before the handshake was done")
            });
        }
    }

    pub(super) fn check_handshake_came_first(&mut self, r: &mut Review, call: Call) {
        let at = call.root.get("method");
        let is_first = !std::mem::replace(&mut self.handshake.client_has_spoken, true);
        if call.method == method::INITIALIZE {
            let detail = || "`initialize` is repeated after another request".into();
            r.check("version.8", !self.handshake.is_in_use, at, detail);
        } else if matches!(self.handshake.stage, HandshakeStage::Done(_)) {
            self.handshake.is_in_use |= call.root.get("id").exists();
        }
        if self.has_gaps {
            r.ledger
                .judgement
                .spoken
                .extend(call.method.starts_with("session/").then_some(self.version()));
            return;
        }
        if call.method.starts_with("session/") {
            match self.handshake.stage {
                // A server takes a POST without the connection's id for a new connection.
                HandshakeStage::Open
                    if is_first && !self.is_ordered() && !r.ledger.judgement.spoken.is_empty() =>
                {
                    r.reject("http.20", at, || {
                        format!("the POST of {at} lacks the connection's id")
                    });
                }
                HandshakeStage::Open => {
                    r.reject("init.1", at, || format!("{at} came before the handshake was done"))
                }
                _ => r.held("init.1"),
            }
        }
        if is_first && self.transport == Transport::Ws {
            r.check("ws.2", call.method == method::INITIALIZE, at, || format!("the first is {at}"));
        }
    }

    pub(super) fn initialize(&mut self, r: &mut Review, call: Call) {
        // A second handshake changes nothing unless it succeeds.
        if matches!(self.handshake.stage, HandshakeStage::Open) {
            self.capabilities.learn(Side::Client, call.params);
        }
        if let Some(version) = call.params.get("protocolVersion").int().and_then(Version::of) {
            let key = version.info_key(Side::Client);
            let info = call.params.get(key);
            note_peer(r, info);
            r.check("init.3", info.is_set(), info, || format!("there is no `{key}`"));
        }
    }

    pub(super) fn initialized(&mut self, r: &mut Review, call: Call, reply: Reply) {
        if !reply.succeeded() {
            if reply.code() == Some(code::UNSUPPORTED_VERSION)
                && r.ledger.judgement.spoken.is_empty()
            {
                let supported = reply.error.get("data").get("supported");
                r.ledger.block(format!(
                    "the agent refused the client's protocol version, and supports {supported}"
                ));
            }
            return;
        }
        let (result, at) = (reply.result, reply.result.get("protocolVersion"));
        let asked = named_version(call.params).unwrap_or(1);
        let chosen = at
            .int()
            .filter(|version| (0..=65535).contains(version))
            .unwrap_or(self.version().number().into());
        if asked == 1 {
            // An agent that speaks only a later version gives `info`, as those require.
            let is_fair = chosen <= 1 || result.get("info").is_set();
            r.check("init.6", is_fair, at, || {
                format!("the answer has version 1's form, but says {at}")
            });
        } else if asked >= IMPOSSIBLE_VERSION {
            let detail = || format!("the agent claims version {at}, which does not exist");
            r.check("init.7", chosen < IMPOSSIBLE_VERSION, at, detail);
        } else {
            r.check("version.1", chosen <= asked, at, || {
                format!("the agent chose {at}, which is above the version that was asked for")
            });
        }
        let Some(version) = Version::of(chosen).filter(|_| chosen <= asked) else {
            let why = match chosen > asked {
                true => format!("but the client asks for protocol version {asked}"),
                false => "which is not judged".to_owned(),
            };
            r.ledger.block(format!("the agent chose protocol version {chosen}, {why}"));
            let unsupported = (chosen > asked).then(|| r.quote());
            self.handshake.stage = HandshakeStage::OtherVersion { unsupported };
            return;
        };
        r.ledger.judgement.spoken.insert(version);
        self.handshake.stage = HandshakeStage::Done(version);
        self.capabilities.learn(Side::Client, call.params);
        self.capabilities.learn(Side::Agent, result);
        let key = version.info_key(Side::Agent);
        let info = result.get(key);
        note_peer(r, info);
        r.check("init.8", info.is_set(), info, || format!("there is no `{key}`"));
        self.auth.offered(r, result.get("authMethods"), &self.capabilities);
    }

    pub(super) fn check_method_is_offered(&self, r: &mut Review, call: Call) {
        let needed = optional(call.method).filter(|(_, needed)| needed.side() != r.from);
        if let Some((rule, needed)) = needed {
            r.gate(rule, &self.capabilities, needed, call.root.get("method"));
        }
    }

    pub(super) fn is_unadvertised(&self, method: &str) -> bool {
        optional(method).is_some_and(|(_, needed)| self.capabilities.lacks(needed))
    }

    pub(super) fn check_update_is_wanted(&self, r: &mut Review, kind: Json) {
        let (rule, needed) = match &*kind.text() {
            "notice" => ("prompt.9", Capability::Notices),
            "compaction_update" | "compaction_summary_chunk" => {
                ("prompt.10", Capability::Compaction)
            }
            "plan_update" | "plan_removed" => ("plan.2", Capability::Plan),
            "subagent_update" | "session_message" | "session_message_chunk" => {
                ("sub.1", Capability::Subagents)
            }
            _ => return,
        };
        r.gate(rule, &self.capabilities, needed, kind);
    }
}

/// The capability that a method needs, and the rule that says so.
fn optional(method: &str) -> Option<(&'static str, Capability)> {
    Some(match method {
        method::v1::LOGOUT | method::v2::LOGOUT => ("auth.12", Capability::Logout),
        method::AUTH_STATUS => ("auth.12", Capability::AuthStatus),
        method::v1::LOAD => ("session.8", Capability::Replay),
        method::RESUME => ("session.8", Capability::Resume),
        method::CLOSE => ("session.8", Capability::Close),
        method::LIST => ("session.8", Capability::List),
        method::DELETE => ("session.8", Capability::Delete),
        method::SET_TITLE => ("init.10", Capability::Title),
        method::v1::READ_FILE => ("fs.1", Capability::ReadFile),
        method::v1::WRITE_FILE => ("fs.1", Capability::WriteFile),
        method::v2::CANCEL_TERMINAL => return None,
        _ if method.starts_with("terminal/") => ("term.1", Capability::Terminal),
        _ => return None,
    })
}

fn note_peer(r: &mut Review, info: Json) {
    let [name, version] =
        ["name", "version"].map(|key| shortened(&info.get(key).text(), 80).into_owned());
    if !name.is_empty() {
        r.ledger.judgement.peers.entry(r.from).or_insert(Peer { name, version, ..Peer::default() });
    }
}
