//! A mock agent that plays a user's script, for the authors of clients.

mod format;
mod play;

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_engine::{Answer, Handler, Message, Peer, PeerOptions, RpcError, Seen};
use interop_protocol::{Capability, Version, code, merged, method};
use interop_wire::{Connection, Recorder, ServerOptions, Transport};
use serde_json::{Value, json};
use tokio::sync::watch;

use self::format::Script;
use self::play::Play;
use crate::{lock, meet};

/// A person may be operating the client, and take any time over a question.
const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// The JSON Schema of an agent script.
pub fn schema() -> Value {
    interop_input::schema_of::<Script>()
}

/// Plays the script in this file until the input ends, on stdio, or for ever. The recording
/// begins only once the script has been read.
pub async fn run(
    file: &Path,
    transport: Transport,
    port: u16,
    recorder: impl FnOnce() -> io::Result<Recorder>,
) -> anyhow::Result<()> {
    let agent = Arc::new(Agent { script: Script::read(file)?, sessions: Mutex::default() });
    let options = ServerOptions { recorder: recorder()?, ..ServerOptions::default() };
    meet::serve(transport, port, options, |connection| Arc::clone(&agent).serve(connection)).await
}

/// What all connections share.
struct Agent {
    script: Script,
    sessions: Mutex<Sessions>,
}

#[derive(Default)]
struct Sessions {
    /// The number in the last id that was given out.
    last: u64,
    by_id: HashMap<String, Session>,
}

impl Sessions {
    /// Passes over the ids that a client has loaded, which an earlier process gave out.
    fn new_id(&mut self) -> String {
        loop {
            self.last += 1;
            let id = format!("session-{}", self.last);
            if !self.by_id.contains_key(&id) {
                return id;
            }
        }
    }
}

#[derive(Default)]
struct Session {
    cwd: Value,
    /// Changes with each `session/cancel`.
    cancelled: watch::Sender<()>,
}

impl Agent {
    async fn serve(self: Arc<Self>, connection: Connection) {
        let (spent, spoken) = (Mutex::new(HashSet::new()), Mutex::new(Version::V1));
        let handler = Handler::new(move |peer, call: Arc<Message>| {
            let reply = self.reply_to(&call, &mut lock(&spent));
            let mut version = lock(&spoken);
            if call.method() == Some(method::INITIALIZE) {
                *version = self.choose_version(&call["params"]["protocolVersion"]);
            }
            Arc::clone(&self).answer(peer, call, reply, *version)
        });
        let peer = Peer::new(connection, PeerOptions { timeout: PATIENCE, handler, first_id: 1 });
        peer.served().await;
        let _ = peer.within(PeerOptions::default().timeout).close().await;
    }

    /// The highest of the script's versions at or below the one asked for, or else its lowest.
    fn choose_version(&self, asked: &Value) -> Version {
        let versions = || self.script.versions.iter().copied();
        let fitting = versions()
            .filter(|it| asked.as_u64().is_some_and(|asked| u64::from(it.number()) <= asked));
        fitting.max().or(versions().min()).unwrap_or_default()
    }

    /// The index of the reply for a call. `spent` has those that may not be played again.
    fn reply_to(&self, call: &Message, spent: &mut HashSet<usize>) -> Option<usize> {
        let (kind, prompt) = (call.method()?, prompt_text(call));
        let seen = Seen { message: call, kind, body: &call["params"], piece: prompt.as_deref() };
        let mut replies = self.script.replies.iter().enumerate();
        let found = replies.find(|(index, it)| it.when.fits(&seen) && !spent.contains(index));
        let (index, reply) = found?;
        spent.extend(reply.once.then_some(index));
        Some(index)
    }

    async fn answer(
        self: Arc<Self>,
        peer: Peer,
        call: Arc<Message>,
        reply: Option<usize>,
        version: Version,
    ) -> Answer {
        let (method, params) = (call.method()?, &call["params"]);
        let (session, cwd, cancelled) = self.session_of(method, params);
        let usual = match method {
            method::INITIALIZE => {
                let given = self.script.agent_capabilities.clone().into();
                Some(version.initialized(
                    "acp-run-script",
                    merged(version.advertise([Capability::Sessions]), given),
                ))
            }
            method::NEW_SESSION => Some(json!({"sessionId": session})),
            _ => None,
        };
        let asked = &params["protocolVersion"];
        if reply.is_none()
            && method == method::INITIALIZE
            && version != Version::V1
            && asked.as_u64().is_some_and(|it| it < version.number().into())
        {
            let data = json!({"requested": asked, "supported": [version.number()]});
            return Some(Err(RpcError(
                json!({"code": code::UNSUPPORTED_VERSION, "message": "Unsupported version", "data": data}),
            )));
        }
        let Some(reply) = reply else {
            return Some(usual.ok_or_else(|| match method {
                method::PROMPT => {
                    RpcError::new(RpcError::INTERNAL, "The script has no reply to this")
                }
                _ => RpcError::method_not_found(),
            }));
        };

        let scope = json!({
            "id": call["id"].to_string(),
            "params": params,
            "sessionId": session,
            "cwd": cwd,
            "prompt": prompt_text(&call).unwrap_or_default(),
            "answers": [],
        });
        let play = Play::new(version, &peer, &call, scope, cancelled);
        play.reply(&self.script.replies[reply], usual.unwrap_or(json!({}))).await
    }

    /// The id and folder of the session that a call is about, and word of its cancellation.
    fn session_of(
        &self,
        method: &str,
        params: &Value,
    ) -> (Option<String>, Value, watch::Receiver<()>) {
        let sessions = &mut *lock(&self.sessions);
        let id = if method == method::NEW_SESSION {
            Some(sessions.new_id())
        } else {
            params["sessionId"].as_str().map(str::to_owned)
        };
        let session = sessions.by_id.entry(id.clone().unwrap_or_default()).or_default();
        if let Some(cwd) = params.get("cwd") {
            session.cwd = cwd.clone();
        }
        if method == method::CANCEL {
            session.cancelled.send_replace(());
        }
        (id, session.cwd.clone(), session.cancelled.subscribe())
    }
}

/// The text blocks of a prompt, one to a line.
fn prompt_text(call: &Message) -> Option<String> {
    let blocks = call["params"]["prompt"].as_array()?.iter();
    Some(blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"))
}
