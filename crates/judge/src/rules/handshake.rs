//! `initialize`, the protocol version, and the methods and updates that need a capability.

use interop_report::{Peer, shortened};
use interop_transcript::{Side, Transport};

use super::{Call, Connection, Reply};
use crate::capabilities::Capability;
use crate::json::Json;
use crate::ledger::Ledger;
use crate::review::{Quote, Review};

/// No real version is as high as this, so an agent that names one has only echoed the request.
const IMPOSSIBLE_VERSION: i64 = 100;

#[derive(Debug, Default)]
pub struct Handshake {
    stage: Stage,
    client_has_spoken: bool,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Open,
    Version1,
    /// The agent chose another version. If that is above the client's latest, this is its answer.
    OtherVersion {
        unsupported: Option<Quote>,
    },
}

impl Handshake {
    pub fn is_other_version(&self) -> bool {
        matches!(self.stage, Stage::OtherVersion { .. })
    }

    pub fn has_begun(&self) -> bool {
        self.client_has_spoken
    }

    /// A message after the agent chose another version.
    pub fn carried_on(&mut self, r: &mut Review, root: Json) {
        let method = root.get("method");
        if let Stage::OtherVersion { unsupported } = &mut self.stage
            && r.from == Side::Client
            && method.text().starts_with("session/")
            && let Some(answer) = unsupported.take()
        {
            r.muted = false;
            r.breach_after("init.4", &answer, method, || {
                format!("{method} was sent, though the agent chose a version above the client's")
            });
        }
    }

    pub fn closed(&self, ledger: &mut Ledger, by: Side) {
        if by == Side::Client && matches!(self.stage, Stage::OtherVersion { unsupported: Some(_) })
        {
            ledger.exercise("init.4", by);
        }
    }
}

impl Connection {
    pub(super) fn check_handshake_came_first(&mut self, r: &mut Review, call: Call) {
        let at = call.root.get("method");
        let is_first = !std::mem::replace(&mut self.handshake.client_has_spoken, true);
        if self.has_gaps {
            r.ledger.judgement.spoke_v1 |= call.method.starts_with("session/");
            return;
        }
        if call.method.starts_with("session/") {
            match self.handshake.stage {
                // A server takes a POST without the connection's id for a new connection.
                Stage::Open if is_first && !self.is_ordered() && r.ledger.judgement.spoke_v1 => {
                    r.reject("http.20", at, || {
                        format!("the POST of {at} lacks the connection's id")
                    });
                }
                Stage::Open => {
                    r.reject("init.1", at, || format!("{at} came before the handshake was done"))
                }
                _ => r.held("init.1"),
            }
        }
        if is_first && self.transport == Transport::Ws {
            r.check("ws.2", call.method == "initialize", at, || format!("the first is {at}"));
        }
    }

    pub(super) fn initialize(&mut self, r: &mut Review, call: Call) {
        // A second handshake changes nothing unless it succeeds.
        if matches!(self.handshake.stage, Stage::Open) {
            self.capabilities.learn(Side::Client, call.params.get("clientCapabilities"));
        }
        if call.params.get("protocolVersion").int() == Some(1) {
            let info = call.params.get("clientInfo");
            note_peer(r, info);
            r.check("init.3", info.is_set(), info, || "there is no `clientInfo`".into());
        }
    }

    pub(super) fn initialized(&mut self, r: &mut Review, call: Call, reply: Reply) {
        if !reply.succeeded() {
            return;
        }
        let (result, at) = (reply.result, reply.result.get("protocolVersion"));
        let asked = call.params.get("protocolVersion").int().unwrap_or(1);
        let chosen = at.int().filter(|version| (0..=65535).contains(version)).unwrap_or(1);
        if asked == 1 {
            // An agent that speaks only a later version gives `info`, as those require.
            let is_fair = chosen <= 1 || result.get("info").is_set();
            r.check("init.6", is_fair, at, || {
                format!("the answer has version 1's form, but says {at}")
            });
        } else if asked >= IMPOSSIBLE_VERSION {
            let detail = || format!("the agent claims version {at}, which does not exist");
            r.check("init.7", chosen < IMPOSSIBLE_VERSION, at, detail);
        }
        if chosen != 1 {
            r.ledger.block(format!("the agent chose protocol version {chosen}; only 1 is judged"));
            let unsupported = (chosen > asked).then(|| r.quote());
            self.handshake.stage = Stage::OtherVersion { unsupported };
            return;
        }
        r.ledger.judgement.spoke_v1 = true;
        self.handshake.stage = Stage::Version1;
        self.capabilities.learn(Side::Client, call.params.get("clientCapabilities"));
        self.capabilities.learn(Side::Agent, result.get("agentCapabilities"));
        let info = result.get("agentInfo");
        note_peer(r, info);
        r.check("init.8", info.is_set(), info, || "there is no `agentInfo`".into());
        self.auth.offered(r, result.get("authMethods"), &self.capabilities);
    }

    pub(super) fn check_method_is_offered(&self, r: &mut Review, call: Call) {
        let needed = optional(call.method).filter(|(_, Capability(side, _))| *side != r.from);
        if let Some((rule, needed)) = needed {
            r.gate(rule, &self.capabilities, needed, call.root.get("method"));
        }
    }

    pub(super) fn is_unadvertised(&self, method: &str) -> bool {
        optional(method).is_some_and(|(_, needed)| self.capabilities.lacks(needed))
    }

    pub(super) fn check_update_is_wanted(&self, r: &mut Review, kind: Json) {
        let (rule, path) = match &*kind.text() {
            "notice" => ("prompt.9", "session.notices"),
            "compaction_update" | "compaction_summary_chunk" => ("prompt.10", "session.compaction"),
            "plan_update" | "plan_removed" => ("plan.2", "plan"),
            "subagent_update" | "session_message" | "session_message_chunk" => {
                ("sub.1", "subagents")
            }
            _ => return,
        };
        r.gate(rule, &self.capabilities, Capability(Side::Client, path), kind);
    }
}

/// The capability that a method needs, and the rule that says so.
fn optional(method: &str) -> Option<(&'static str, Capability)> {
    let (rule, side, path) = match method {
        "logout" => ("auth.12", Side::Agent, "auth.logout"),
        "auth/status" => ("auth.12", Side::Agent, "auth.status"),
        "session/load" => ("session.8", Side::Agent, "loadSession"),
        "session/resume" => ("session.8", Side::Agent, "sessionCapabilities.resume"),
        "session/close" => ("session.8", Side::Agent, "sessionCapabilities.close"),
        "session/list" => ("session.8", Side::Agent, "sessionCapabilities.list"),
        "session/delete" => ("session.8", Side::Agent, "sessionCapabilities.delete"),
        "session/set_title" => ("init.10", Side::Agent, "sessionCapabilities.title"),
        "fs/read_text_file" => ("fs.1", Side::Client, "fs.readTextFile"),
        "fs/write_text_file" => ("fs.1", Side::Client, "fs.writeTextFile"),
        _ if method.starts_with("terminal/") => ("term.1", Side::Client, "terminal"),
        _ => return None,
    };
    Some((rule, Capability(side, path)))
}

fn note_peer(r: &mut Review, info: Json) {
    let [name, version] =
        ["name", "version"].map(|key| shortened(&info.get(key).text(), 80).into_owned());
    if !name.is_empty() {
        r.ledger.judgement.peers.entry(r.from).or_insert(Peer { name, version, ..Peer::default() });
    }
}
