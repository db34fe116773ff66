//! The messages of one recorded connection, made whole enough to be played.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use interop_logs::{Error, INFERRED, Recording};
use interop_protocol::{Call, Version, content, method};
use interop_transcript::{Payload, Side, What};
use serde_json::{Value, json};

/// The ids of the requests that we add begin here, clear of those in a recording.
const OWN_IDS: u64 = 900_000_000;

/// One recorded connection.
#[derive(Debug, Default)]
pub struct Conversation {
    /// Its number in the recording.
    pub number: u64,
    /// The version that it speaks.
    pub version: Version,
    /// The agent's exit code, if the agent ended the connection.
    pub agents_exit: Option<u8>,
    pub(crate) messages: Vec<Recorded>,
    /// The log lacks the client's responses.
    pub(crate) is_client_unheard: bool,
    /// See [`log_in`](Self::log_in).
    pub(crate) login: Option<String>,
    is_client_gone: bool,
}

#[derive(Debug)]
pub(crate) struct Recorded {
    pub seq: u64,
    pub us: u64,
    pub from: Side,
    /// Null if the frame is no JSON object.
    pub json: Value,
    /// Set if it is not.
    pub raw: Option<Payload>,
    /// The index of its request, or of its response.
    pub partner: Option<usize>,
    /// The recording lacks it, so a live message need not be like it.
    pub is_made_up: bool,
}

impl Recorded {
    pub fn method(&self) -> Option<&str> {
        self.json["method"].as_str()
    }

    pub fn is_request(&self) -> bool {
        self.method().is_some() && self.json.get("id").is_some()
    }

    pub fn is_response(&self) -> bool {
        self.raw.is_none() && self.json.get("method").is_none()
    }

    pub fn session(&self) -> Option<&str> {
        self.json["params"]["sessionId"].as_str()
    }

    pub fn update(&self) -> &Value {
        &self.json["params"]["update"]
    }

    pub fn is_idle(&self) -> bool {
        self.update()["sessionUpdate"] == "state_update" && self.update()["state"] == "idle"
    }
}

impl Conversation {
    /// Each connection of a recording that has a message.
    pub fn all(recording: Recording) -> Result<Vec<Self>, Error> {
        let is_client_unheard = recording.unheard == Some(Side::Client);
        let mut all = BTreeMap::<u64, Self>::new();
        for event in recording {
            let event = event?;
            let number = event.conn;
            let it = all.entry(number).or_insert_with(|| Self {
                number,
                is_client_unheard,
                ..Self::default()
            });
            match event.what {
                What::Frame(frame) => {
                    let json = serde_json::from_slice(&frame.text).ok().filter(Value::is_object);
                    let raw = json.is_none().then_some(frame.text);
                    let json = json.unwrap_or_default();
                    let is_made_up = json["params"]["_meta"].get(INFERRED).is_some();
                    let (seq, us, from) = (event.seq, event.us, frame.from);
                    it.messages.push(Recorded {
                        seq,
                        us,
                        from,
                        json,
                        raw,
                        partner: None,
                        is_made_up,
                    });
                }
                What::Close { by: Side::Client, .. } => it.is_client_gone = true,
                What::Close { .. } if !it.is_client_gone => {
                    it.agents_exit = it.agents_exit.or(Some(0))
                }
                What::Exit { code, signal, killed: false }
                    if !it.is_client_gone || it.agents_exit.is_some() =>
                {
                    let code = code.or(signal.map(|signal| signal.saturating_add(128)));
                    it.agents_exit = Some(code.and_then(|code| code.try_into().ok()).unwrap_or(1));
                }
                _ => {}
            }
        }
        Ok(all.into_values().filter(|it| !it.messages.is_empty()).map(Self::completed).collect())
    }

    /// Whether the client prompts in it.
    pub fn has_prompt(&self) -> bool {
        self.calls(method::PROMPT).next().is_some()
    }

    /// Whether the recording has anything that this side said.
    pub fn has_side(&self, side: Side) -> bool {
        self.messages.iter().any(|it| it.from == side && !it.is_made_up)
    }

    /// The folders of its sessions.
    pub fn folders(&self) -> BTreeSet<&str> {
        let calls = self.messages.iter().filter(|it| it.from == Side::Client);
        calls.filter_map(|it| it.json["params"]["cwd"].as_str()).collect()
    }

    /// Adds a login by this method after the handshake, in the place of any that was recorded.
    pub fn log_in(&mut self, id: &str) {
        self.login = Some(id.to_owned());
        let name = self.version.login_method_name();
        let logins: HashSet<_> =
            self.calls(name).flat_map(|(at, it)| [Some(at), it.partner]).collect();
        let mut at = 0..;
        self.messages.retain(|_| !logins.contains(&at.next()));
        self.pair();
        let after =
            self.calls(method::INITIALIZE).find_map(|(_, it)| it.partner).map_or(0, |at| at + 1);
        let login = self.exchange(OWN_IDS - 1, self.version.login(id), json!({}));
        self.messages.splice(after..after, login);
        self.pair();
    }

    pub(crate) fn calls<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (usize, &'a Recorded)> {
        self.messages.iter().enumerate().filter(move |(_, it)| it.method() == Some(name))
    }

    pub(crate) fn partner(&self, message: &Recorded) -> Option<&Recorded> {
        self.messages.get(message.partner?)
    }

    /// An excerpt gets the handshake, the sessions and the prompt that it lacks.
    fn completed(mut self) -> Self {
        self.pair();
        let greeting = self.calls(method::INITIALIZE).last().map(|(_, it)| it);
        let answer = greeting.and_then(|it| self.partner(it));
        let said = answer.and_then(|it| it.json["result"]["protocolVersion"].as_i64());
        let said = said.or(greeting.and_then(|it| it.json["params"]["protocolVersion"].as_i64()));
        let has_states =
            || self.messages.iter().any(|it| it.update()["sessionUpdate"] == "state_update");
        let is_excerpt = greeting.is_none();
        self.version = said.and_then(Version::of).unwrap_or(if has_states() {
            Version::V2
        } else {
            Version::V1
        });
        if is_excerpt {
            let opening = self.opening();
            self.messages.splice(..0, opening);
            self.pair();
        }
        if is_excerpt || self.is_client_unheard {
            self.messages.retain(|it| !it.is_response() || it.partner.is_some());
            self.pair();
        }
        self
    }

    fn opening(&self) -> Vec<Recorded> {
        let version = self.version;
        let hello = version.initialize("acp-run", version.advertise_all(Side::Client));
        let welcome = version.initialized("acp-run", version.advertise_all(Side::Agent));
        let mut opening = Vec::from(self.exchange(OWN_IDS, hello, welcome));
        let (mut known, mut prompted) = (HashSet::new(), HashSet::new());
        let (mut prompts, mut last_session) = (Vec::new(), None);
        for (message, id) in self.messages.iter().zip(OWN_IDS + 1..) {
            let opened = [&message.json["result"]["sessionId"], &message.update()["sessionId"]];
            known.extend(
                opened
                    .into_iter()
                    .filter(|_| message.partner.is_some() || message.method().is_some())
                    .filter_map(Value::as_str),
            );
            let reopens = matches!(message.method(), Some(method::v1::LOAD | method::RESUME));
            if let Some(session) = message.session().filter(|it| known.insert(*it) && !reopens) {
                let result = json!({"sessionId": session});
                opening.extend(self.exchange(id, version.new_session("/"), result));
            }
            last_session = message.session().or(last_session);
            let is_orphan = message.is_response() && message.partner.is_none();
            let ends_turn = is_orphan && message.json["result"].get("stopReason").is_some()
                || message.is_idle();
            let is_prompt = message.method() == Some(method::PROMPT);
            prompted.extend(last_session.filter(|_| is_prompt));
            if let Some(session) = last_session.filter(|it| ends_turn && prompted.insert(*it)) {
                let call = version.prompt(session, vec![content::text("Go on.")]);
                let [mut request, accepted] =
                    self.exchange(id + OWN_IDS, call, json!({"messageId": "prompt"}));
                if is_orphan {
                    request.json["id"] = message.json["id"].clone();
                }
                prompts.extend([request].into_iter().chain((!is_orphan).then_some(accepted)));
            }
        }
        opening.into_iter().chain(prompts).collect()
    }

    /// A request of the client's that the recording lacks, and its result.
    fn exchange(&self, id: u64, (name, params): Call, result: Value) -> [Recorded; 2] {
        let (seq, us) = self.messages.first().map(|it| (it.seq, it.us)).unwrap_or_default();
        [
            (Side::Client, json!({"jsonrpc": "2.0", "id": id, "method": name, "params": params})),
            (Side::Agent, json!({"jsonrpc": "2.0", "id": id, "result": result})),
        ]
        .map(|(from, json)| Recorded {
            seq,
            us,
            from,
            json,
            raw: None,
            partner: None,
            is_made_up: true,
        })
    }

    fn pair(&mut self) {
        let mut open = HashMap::new();
        for index in 0..self.messages.len() {
            let message = &mut self.messages[index];
            message.partner = None;
            let Some(id) = message.json.get("id").map(Value::to_string) else { continue };
            if message.is_request() {
                open.insert((message.from, id), index);
            } else if let Some(request) = open.remove(&(message.from.other(), id)) {
                message.partner = Some(request);
                self.messages[request].partner = Some(index);
            }
        }
    }
}
