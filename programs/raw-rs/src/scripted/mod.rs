//! A mock agent that plays a user's script, for the authors of clients.

mod format;
mod memory;
mod play;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interop_engine::{Answer, Handler, Message, Peer, PeerOptions, RpcError, Seen};
use interop_protocol::{Capability, Version, code, merged, method};
use interop_wire::{Connection, Recorder, ServerOptions, Transport};
use serde_json::{Value, json};
use tokio::sync::{SetOnce, watch};

use self::format::{Script, Step};
use self::memory::Memory;
use self::play::Play;
use crate::{lock, meet};

/// A person may be operating the client, and take any time over a question.
const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// The JSON Schema of an agent script.
pub fn schema() -> Value {
    interop_input::schema_of::<Script>()
}

/// Where a script is played, and where it keeps its state.
#[derive(Debug)]
pub struct Stage {
    /// What carries its connections.
    pub transport: Transport,
    /// 0 lets the system choose.
    pub port: u16,
    /// Whose pages may connect.
    pub origins: Vec<String>,
    /// Keeps the state from one process to the next.
    pub state_file: Option<PathBuf>,
}

/// Plays the script in this file until the input ends, on stdio, or until a step ends the process.
/// It returns the exit code. The recording begins only once the script has been read.
pub async fn run(
    file: &Path,
    stage: Stage,
    recorder: impl FnOnce() -> io::Result<Recorder>,
) -> anyhow::Result<u8> {
    let Stage { transport, port, origins, state_file } = stage;
    let script = Script::read(file)?;
    let memory = Mutex::new(Memory::read(state_file.as_deref(), &script.state)?);
    let (cancels, exit_code, has_exited) = Default::default();
    let agent = Arc::new(Agent { script, memory, state_file, cancels, exit_code, has_exited });
    let options = ServerOptions { recorder: recorder()?, origins, ..ServerOptions::default() };
    let serving =
        meet::serve(transport, port, options, |connection| Arc::clone(&agent).serve(connection));
    tokio::select! {
        served = serving => served?,
        _ = agent.has_exited.wait() => {}
    }
    Ok(agent.exit_code.get().copied().unwrap_or(0))
}

/// What all connections share.
struct Agent {
    script: Script,
    memory: Mutex<Memory>,
    state_file: Option<PathBuf>,
    /// Each changes with every `session/cancel` of its session.
    cancels: Mutex<HashMap<String, watch::Sender<()>>>,
    /// Set by the step that ends the process, before its last frames are out; and then after.
    exit_code: SetOnce<u8>,
    has_exited: SetOnce<()>,
}

impl Agent {
    async fn serve(self: Arc<Self>, connection: Connection) {
        let (spent, greeting) =
            (Mutex::new(HashSet::new()), Mutex::new((Version::V1, Value::Null)));
        let handler = Handler::new(move |peer, call: Arc<Message>| {
            let reply = self.reply_to(&call, &mut lock(&spent));
            let mut greeting = lock(&greeting);
            if call.method() == Some(method::INITIALIZE) {
                let params = &call["params"];
                *greeting = (self.choose_version(&params["protocolVersion"]), params.clone());
            }
            Arc::clone(&self).answer(peer, call, reply, greeting.clone())
        });
        let peer = Peer::new(connection, PeerOptions { timeout: PATIENCE, handler, first_id: 1 });
        peer.served().await;
        let _ = peer.within(PeerOptions::default().timeout).close().await;
    }

    /// Changes what is remembered.
    fn remember<T>(&self, change: impl FnOnce(&mut Memory) -> T) -> T {
        let memory = &mut *lock(&self.memory);
        let outcome = change(memory);
        if let Some(Err(cause)) = self.state_file.as_deref().map(|file| memory.write(file)) {
            let _ = writeln!(io::stderr(), "acp-run agent: cannot write the state: {cause}");
        }
        outcome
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
        let is_spent =
            |index: &usize| spent.contains(index) || lock(&self.memory).spent.contains(index);
        let (index, reply) = replies.find(|(index, it)| it.when.fits(&seen) && !is_spent(index))?;
        spent.extend(reply.once.then_some(index));
        // Otherwise a client that comes back would lose each of its connections.
        if reply.once && reply.steps.iter().any(Step::can_end_connection) {
            self.remember(|memory| memory.spent.insert(index));
        }
        Some(index)
    }

    async fn answer(
        self: Arc<Self>,
        peer: Peer,
        call: Arc<Message>,
        reply: Option<usize>,
        (version, client): (Version, Value),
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
        "client": client,
        });
        let play = Play::new(&self, version, &peer, &call, scope, cancelled);
        play.reply(&self.script.replies[reply], usual.unwrap_or(json!({}))).await
    }

    /// The id and folder of the session that a call is about, and word of its cancellation.
    fn session_of(
        &self,
        method: &str,
        params: &Value,
    ) -> (Option<String>, Value, watch::Receiver<()>) {
        let (id, cwd) = self.remember(|memory| {
            let id = match method {
                method::NEW_SESSION => Some(memory.new_session()),
                _ => params["sessionId"].as_str().map(str::to_owned),
            };
            let cwd = memory.folders.entry(id.clone().unwrap_or_default()).or_default();
            if let Some(given) = params.get("cwd") {
                *cwd = given.clone();
            }
            (id, cwd.clone())
        });
        let mut cancels = lock(&self.cancels);
        let cancelled = cancels.entry(id.clone().unwrap_or_default()).or_default();
        if method == method::CANCEL {
            cancelled.send_replace(());
        }
        (id, cwd, cancelled.subscribe())
    }
}

/// The text blocks of a prompt, one to a line.
fn prompt_text(call: &Message) -> Option<String> {
    let blocks = call["params"]["prompt"].as_array()?.iter();
    Some(blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"))
}
