//! The agent role: serves part of the catalogue with answers that are odd on purpose.

mod probing;
mod turn;

use std::env;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use interop_contract::{Catalogue, Probes, fixtures, list};
use interop_engine::{Answer, Handler, Message, Peer, PeerOptions, RpcError};
use interop_report::{Outcome, Status};
use interop_transcript::What;
use interop_wire::{Connection, ServerOptions, Side, Transport};
use serde_json::{Value, json};

use self::turn::ProbedTurn;
use crate::faulty::agent::FaultArgs;
use crate::limits::Limits;
use crate::lines::Wording;
use crate::meet::Listen;
use crate::table::stray_results;

const SESSION_PREFIX: &str = "raw-sess-";

#[derive(Debug, clap::Args)]
#[group(id = "agent")]
#[command(after_help = "RAW_AGENT_CASES=ID,ID limits the probes.")]
pub struct Args {
    #[command(flatten)]
    listen: Listen,
    #[command(flatten)]
    wording: Wording,
    #[command(flatten)]
    faults: FaultArgs,
}

pub async fn run(Args { listen, wording, faults }: Args) -> anyhow::Result<()> {
    if faults.are_given() {
        return faults.run(listen.transport, listen.port, None, listen.recorder()?).await;
    }
    let cases = env::var("RAW_AGENT_CASES").ok();
    let agent = Arc::new(Agent {
        limits: Limits::from_env()?,
        cases: cases.map(|cases| list(&cases).map(str::to_owned).collect()),
        wording,
        sessions: AtomicU64::default(),
    });
    let options = ServerOptions { access_log: true, ..ServerOptions::default() };
    listen.serve(options, |connection| Arc::clone(&agent).serve(connection)).await
}

/// What all connections share.
struct Agent {
    limits: Limits,
    /// The probes to run, if not all.
    cases: Option<Vec<String>>,
    wording: Wording,
    sessions: AtomicU64,
}

impl Agent {
    async fn serve(self: Arc<Self>, connection: Connection) {
        let probes = Probes::builtin();
        let steps = probes.client_catalogue.iter().filter_map(|id| Catalogue::builtin().step(id));
        let quirks = probes.quirks.iter().flat_map(|quirk| quirk.declarations(Side::Client));
        for declaration in quirks.chain(steps.flat_map(|step| step.declarations())) {
            connection.link.log().record(|| What::Declare(declaration));
        }
        let timeout = self.limits.usual;
        let probed = Arc::new(AtomicBool::new(false));
        let handler = Handler::new(move |peer, call| {
            Arc::clone(&self).answer(peer, call, Arc::clone(&probed))
        });
        let peer = Peer::new(connection, PeerOptions { timeout, handler, first_id: 1 });
        peer.served().await;
        let _ = peer.close().await;
    }

    async fn answer(
        self: Arc<Self>,
        peer: Peer,
        call: Arc<Message>,
        probed: Arc<AtomicBool>,
    ) -> Answer {
        let method = call.method().filter(|_| call.is_request())?;
        let params = &call["params"];
        if matches!(method, "initialize" | "session/new") {
            send_strays(&peer).await?;
        }
        Some(match method {
            "initialize" => Ok(introduction()),
            "session/new" => {
                let number = self.sessions.fetch_add(1, Ordering::Relaxed) + 1;
                Ok(
                    json!({"sessionId": format!("{SESSION_PREFIX}{number}"), "modes": fixtures().modes}),
                )
            }
            "session/load" | "session/delete" | "logout" => Ok(Value::Null),
            "authenticate" => {
                let method = &params["methodId"];
                let is_ours = *method == introduction()["authMethods"][0]["id"];
                self.assert(&peer, "auth.authenticate", is_ours, format!("methodId {method}"));
                Ok(Value::Null)
            }
            "session/set_mode" => self.set_mode(&peer, params),
            "session/set_config_option" => self.set_option(&peer, params),
            "session/prompt" => ProbedTurn::play(&self, &peer, params, &probed).await,
            _ => Err(RpcError(json!({"code": RpcError::METHOD_NOT_FOUND}))),
        })
    }

    fn set_mode(&self, peer: &Peer, params: &Value) -> Result<Value, RpcError> {
        let (session, mode) = (&params["sessionId"], &params["modeId"]);
        let number = session.as_str().and_then(|id| id.strip_prefix(SESSION_PREFIX)?.parse().ok());
        let is_known = number.is_some_and(|n: u64| n <= self.sessions.load(Ordering::Relaxed));
        let modes = &fixtures().modes["availableModes"];
        let detail = format!("mode {mode} for session {session}");
        self.assert(peer, "mode.set", is_known && *mode == modes[1]["id"], detail);
        let is_offered = items(modes).any(|offered| offered["id"] == *mode);
        is_offered.then_some(Value::Null).ok_or_else(|| invalid_params("unknown mode"))
    }

    fn set_option(&self, peer: &Peer, params: &Value) -> Result<Value, RpcError> {
        let (mut option, value) = (fixtures().grouped_config_option.clone(), &params["value"]);
        let choices = items(&option["options"]).flat_map(|group| items(&group["options"]));
        let values: Vec<&Value> = choices.map(|choice| &choice["value"]).collect();
        if params["configId"] != option["id"] || !values.contains(&value) {
            return Err(invalid_params("unknown option or value"));
        }
        self.assert(
            peer,
            "config.grouped",
            values.last() == Some(&value),
            format!("value {value}"),
        );
        option["currentValue"] = value.clone();
        Ok(json!({"configOptions": [option]}))
    }

    /// Prints the agent's verdict on a catalogue step.
    fn assert(&self, peer: &Peer, step: &str, holds: bool, detail: String) {
        let status = if holds { Status::Pass } else { Status::Fail };
        self.print(peer, &Outcome::new(format!("agent.{step}"), status, detail));
    }

    fn print(&self, peer: &Peer, outcome: &Outcome) {
        let line = self.wording.line(peer.link().transport(), outcome);
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

fn introduction() -> Value {
    let mut result = fixtures().initialize_response("raw", false);
    result["agentCapabilities"] =
        json!({"loadSession": true, "sessionCapabilities": {"delete": {}}, "auth": {"logout": {}}});
    result
}

/// On HTTP there is no stream for them yet when `initialize` is answered.
async fn send_strays(peer: &Peer) -> Option<()> {
    if peer.link().transport() != Transport::Http {
        for frame in stray_results() {
            peer.send(frame).await.ok()?;
        }
        peer.notify(&fixtures().ext.notification, fixtures().ext.params.clone()).await.ok()?;
    }
    Some(())
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn invalid_params(message: impl std::fmt::Display) -> RpcError {
    RpcError::new(RpcError::INVALID_PARAMS, message)
}
