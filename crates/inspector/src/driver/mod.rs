//! The client that a person operates from the page.
//!
//! The agent and its folder are fixed on the command line. The client offers files in that folder, and
//! no terminal.

mod panel;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use interop_check::Launcher;
use interop_engine::{Answer, Handler, Message, Peer, PeerOptions, RpcError, Stop, frames};
use interop_protocol::{Call, Capability, Reopen, Version, content, merged, method, permission};
use serde::Deserialize;
use serde_json::{Value, json};

use self::panel::{MAX_LISTED, Panel};
use crate::follow::Shared;
use crate::lock;

/// A turn may take any time, and the person decides when to give up.
const PATIENCE: Duration = Duration::from_hours(24);
/// Clear of the small ids that a person types into a raw message.
const FIRST_ID: i64 = 1000;

/// What the person wants done.
#[derive(Debug, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Intent {
    Restart,
    LogIn {
        id: String,
    },
    NewSession,
    ListSessions,
    LoadSession {
        session: String,
    },
    Prompt {
        session: String,
        text: String,
    },
    Cancel {
        session: String,
    },
    SetMode {
        session: String,
        value: Value,
    },
    SetOption {
        session: String,
        id: Value,
        value: Value,
    },
    /// Picks an option of the question in the frame `seq`, or none.
    Answer {
        seq: u64,
        value: Option<Value>,
    },
    Raw {
        text: String,
    },
}

/// Talks to one agent.
pub struct Driver {
    launcher: Launcher,
    /// The version to ask for.
    version: Version,
    /// The sessions' folder, without symlinks.
    cwd: PathBuf,
    peer: Mutex<Option<Peer>>,
    /// Held while a connection is being replaced.
    restarting: tokio::sync::Mutex<()>,
    panel: Mutex<Panel>,
    shared: OnceLock<Arc<Shared>>,
}

impl Driver {
    /// A driver whose sessions are in `cwd`. It starts the agent once it is served.
    pub fn new(launcher: Launcher, version: Version, cwd: PathBuf) -> Arc<Self> {
        let mut panel = Panel::default();
        panel.cwd = cwd.display().to_string();
        panel.restart(version);
        let (peer, restarting, shared) = Default::default();
        Arc::new(Self {
            launcher,
            version,
            cwd,
            peer,
            restarting,
            panel: Mutex::new(panel),
            shared,
        })
    }

    /// Closes the connection, and leaves no process of the agent.
    pub async fn stop(&self) {
        self.hang_up().await;
        self.launcher.stop().await;
    }

    pub(crate) fn start(self: &Arc<Self>, shared: Arc<Shared>) {
        self.shared.get_or_init(|| shared);
        tokio::spawn(Arc::clone(self).restart());
    }

    pub(crate) fn panel(&self) -> Value {
        json!(*lock(&self.panel))
    }

    /// Sends what an intent takes, and waits for no answer. The error is for the person.
    pub(crate) async fn act(self: &Arc<Self>, intent: Intent) -> Result<(), String> {
        let (version, reopen, cwd) = self.change(|panel| {
            panel.problem = None;
            (panel.version, panel.reopen, panel.cwd.clone())
        });
        let peer = || lock(&self.peer).clone().ok_or(Stop::blocked("The agent is not connected."));
        let call = async |call| self.request(&peer()?, call).await;
        let done = async {
            match intent {
                Intent::Restart => {
                    tokio::spawn(Arc::clone(self).restart());
                    Ok(())
                }
                Intent::LogIn { id } => call(version.login(&id)).await,
                Intent::NewSession => call(version.new_session(&cwd)).await,
                Intent::ListSessions => call((method::LIST, json!({"cwd": cwd}))).await,
                Intent::LoadSession { session } => {
                    call(version.reopen(&session, &cwd, reopen.unwrap_or(Reopen::WithReplay))).await
                }
                Intent::Prompt { session, text } => {
                    call(version.prompt(&session, vec![content::text(&text)])).await
                }
                Intent::SetMode { session, value } => {
                    call(
                        version
                            .set_mode(&session, &value)
                            .ok_or(Stop::blocked("This version has no modes."))?,
                    )
                    .await
                }
                Intent::SetOption { session, id, value } => {
                    let params =
                        merged(json!({"sessionId": session}), version.option_change(&id, &value));
                    call((method::SET_OPTION, params)).await
                }
                Intent::Cancel { session } => {
                    peer()?.notify(method::CANCEL, json!({"sessionId": session})).await?;
                    self.answer(
                        &peer()?,
                        |it| it["params"]["sessionId"] == session,
                        permission::cancelled(),
                    )
                    .await
                }
                Intent::Answer { seq, value } => {
                    let answer =
                        value.as_ref().map_or_else(permission::cancelled, permission::selected);
                    self.answer(&peer()?, |it| it.frame.seq == seq, answer).await
                }
                Intent::Raw { text } => self.raw(&peer()?, text).await,
            }
        };
        done.await.map_err(|stop| stop.detail)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Panel) -> T) -> T {
        let outcome = change(&mut lock(&self.panel));
        self.shared.get().inspect(|shared| shared.announce());
        outcome
    }

    async fn hang_up(&self) {
        let peer = lock(&self.peer).take();
        if let Some(peer) = peer {
            let _ = peer.close().await;
        }
    }

    fn is_current(&self, peer: &Peer) -> bool {
        let number = |peer: &Peer| peer.link().log().number();
        lock(&self.peer).as_ref().map(number) == Some(number(peer))
    }

    async fn restart(self: Arc<Self>) {
        let Ok(restarting) = self.restarting.try_lock() else { return };
        self.change(|panel| panel.restart(self.version));
        self.hang_up().await;
        let connection = match self.launcher.connect().await {
            Ok(connection) => connection,
            Err(stop) => {
                return self.change(|it| (it.status, it.problem) = ("gone", Some(stop.detail)));
            }
        };
        let driver = Arc::downgrade(&self);
        let handler = Handler::new(move |peer, call| Self::serve(driver.clone(), peer, call));
        let peer = Peer::new(
            connection,
            PeerOptions { handler, first_id: FIRST_ID, ..PeerOptions::default() },
        );
        *lock(&self.peer) = Some(peer.clone());
        drop(restarting);
        let files = self.version.advertise([Capability::ReadFile, Capability::WriteFile]);
        let _ = self.request(&peer, self.version.initialize("acp-run inspect", files)).await;
        peer.served().await;
        if self.is_current(&peer) {
            self.change(|panel| {
                panel.restart(self.version);
                panel.status = "gone";
            });
            self.hang_up().await;
        }
    }

    async fn request(self: &Arc<Self>, peer: &Peer, (name, mut params): Call) -> Result<(), Stop> {
        if name == method::PROMPT {
            self.launcher.mark_prompt(peer.link().log(), &mut params);
        }
        let id = peer.fresh_id();
        self.follow(peer, id.clone(), name, params.clone());
        peer.send(frames::request(&id, name, params)).await
    }

    /// Lets the panel follow a request that is about to be sent, and its response.
    fn follow(self: &Arc<Self>, peer: &Peer, id: Value, name: &str, params: Value) {
        if name == method::PROMPT {
            self.change(|panel| panel.session(&params["sessionId"]).map(|it| it.is_running = true));
        }
        let (mut pending, driver, name) =
            (peer.awaiting(id, name), Arc::clone(self), name.to_owned());
        tokio::spawn(async move {
            if let Ok(response) = pending.response_within(PATIENCE).await {
                driver.change(|panel| panel.follow_response(&name, &params, &response));
            }
        });
    }

    /// Answers the questions that fit.
    async fn answer(
        &self,
        peer: &Peer,
        fits: impl Fn(&Message) -> bool,
        answer: Value,
    ) -> Result<(), Stop> {
        let questions: Vec<_> =
            self.change(|it| it.questions.extract_if(.., |it| fits(&it.request)).collect());
        for question in questions {
            peer.respond(&question.request, Ok(answer.clone())).await?;
        }
        Ok(())
    }

    async fn raw(self: &Arc<Self>, peer: &Peer, text: String) -> Result<(), Stop> {
        let message = serde_json::from_str::<Value>(&text).ok();
        // JSON goes out as it was read here, on one line. Any other text goes as it is.
        let text = message.as_ref().map_or(text, Value::to_string);
        let may_hide_keys = message.is_none() && (text.contains('\\') || !text.is_ascii());
        let names_command =
            message.as_ref().map_or(text.to_lowercase().contains("command"), names_command);
        if may_hide_keys || names_command {
            let why = "The page cannot choose a command to start. So a message may have no key `command`, and a \
                text that is not JSON may have only ASCII and no backslash.";
            return Err(Stop::blocked(why));
        }
        let message = message.unwrap_or_default();
        match (message["method"].as_str(), message.get("id")) {
            (Some(name), Some(id)) => {
                self.follow(peer, id.clone(), name, message["params"].clone())
            }
            (None, Some(id)) => self.change(|it| it.questions.retain(|it| it.request["id"] != *id)),
            _ => {}
        }
        peer.send(text).await
    }

    async fn serve(driver: Weak<Self>, peer: Peer, call: Arc<Message>) -> Answer {
        let (driver, name, params) = (driver.upgrade()?, call.method()?, &call["params"]);
        match name {
            method::UPDATE => driver.change(|panel| panel.follow_update(params)),
            method::REQUEST_PERMISSION if lock(&driver.panel).questions.len() >= MAX_LISTED => {
                return Some(Ok(permission::cancelled()));
            }
            method::REQUEST_PERMISSION => driver.change(|panel| panel.ask(Arc::clone(&call))),
            method::CANCEL_REQUEST => {
                let _ = driver
                    .answer(&peer, |it| it["id"] == params["requestId"], permission::cancelled())
                    .await;
            }
            _ => {
                return Launcher::serve_file(&driver.cwd, name, params)
                    .or(Some(Err(RpcError::method_not_found())));
            }
        }
        None
    }
}

/// Whether it has a key such as `command`, as an MCP server does that the agent is to start.
fn names_command(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(names_command),
        Value::Object(members) => {
            members.iter().any(|(key, it)| key.eq_ignore_ascii_case("command") || names_command(it))
        }
        _ => false,
    }
}
