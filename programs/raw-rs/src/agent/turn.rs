//! The raw agent's turns: the directives that it knows, and the `#raw` cases.

use std::sync::atomic::{AtomicBool, Ordering};

use interop_contract::{BadDirective, Catalogue, Directive, Probes, fixtures};
use interop_engine::{Peer, RpcError};
use interop_wire::{Frame, Stream};
use serde_json::{Value, json};

use super::{Agent, invalid_params, items, probing};
use crate::exchange::declare;
use crate::table::stray_results;
use crate::vocabulary::{chunk, permission, unknown_update, update};

type Ending = Result<Value, RpcError>;

pub struct ProbedTurn<'a> {
    agent: &'a Agent,
    peer: &'a Peer,
    session: &'a str,
}

impl ProbedTurn<'_> {
    /// Answers a prompt. `probed` says whether this connection's client has had its probes.
    pub async fn play(agent: &Agent, peer: &Peer, params: &Value, probed: &AtomicBool) -> Ending {
        let block = items(&params["prompt"]).find(|block| block["type"] == "text");
        let block = block.ok_or_else(|| invalid_params("the prompt has no text block"))?;
        let text = block["text"].as_str().unwrap_or_default();
        let session = params["sessionId"].as_str().ok_or_else(|| invalid_params("no sessionId"))?;
        let turn = ProbedTurn { agent, peer, session };
        if let Some(case) = text.strip_prefix("#raw ") {
            return turn.raw(case).await;
        }
        let carrier = Catalogue::builtin().step(&Probes::builtin().carrier);
        let is_carrier = carrier.is_some_and(|step| step.prompt.as_deref() == Some(text));
        if is_carrier && !probed.swap(true, Ordering::Relaxed) {
            probing::run(agent, peer, session).await;
        }
        turn.obey(text, block).await
    }

    async fn obey(&self, text: &str, block: &Value) -> Ending {
        let unknown = &fixtures().unknown_enums;
        match Directive::parse(text).map_err(invalid_params)? {
            Directive::Echo(text) => {
                self.end([unknown_update(), chunk("echo: "), chunk(text)]).await
            }
            Directive::Emit { kind: "unknown", name: None } => self.emit_unknown().await,
            Directive::EnumToolCall => {
                self.end([unknown.tool_call.clone(), chunk("after-enum")]).await
            }
            Directive::EnumPlan => self.end([unknown.plan.clone(), chunk("after-enum")]).await,
            Directive::EnumStop => {
                self.end([chunk("stop")]).await?;
                Ok(json!({"stopReason": unknown.stop_reason}))
            }
            Directive::EnumAudience => self.audience(&block["annotations"]["audience"]).await,
            Directive::ConfigGrouped => {
                let options = [&fixtures().grouped_config_option];
                self.end([
                    json!({"sessionUpdate": "config_option_update", "configOptions": options}),
                ])
                .await
            }
            Directive::PermissionAllow => self.ask_permission().await,
            Directive::FsWrite { path, content } => self.write(path, content).await,
            _ => Err(invalid_params(BadDirective::new(text.split(' ').next().unwrap_or(text)))),
        }
    }

    async fn raw(&self, case: &str) -> Ending {
        declare(self.peer, &format!("raw.{case}"));
        match case {
            "error-no-message" => Err(RpcError(json!({"code": RpcError::INTERNAL}))),
            "null-id-response" => {
                let [_, null_id] = stray_results();
                let stream = Some(Stream::Session(self.session.into()));
                self.peer.send(Frame { stream, ..null_id }).await.map_err(internal)?;
                self.end([]).await
            }
            "unknown-update" => self.emit_unknown().await,
            "null-result" => Ok(Value::Null),
            _ => Err(invalid_params(format_args!("unknown raw case: {case}"))),
        }
    }

    async fn emit_unknown(&self) -> Ending {
        self.end([unknown_update(), chunk("after-unknown")]).await
    }

    async fn audience(&self, audience: &Value) -> Ending {
        let roles: Vec<&str> = items(audience).filter_map(Value::as_str).collect();
        let is_sound = fixtures().unknown_enums.audiences().contains(&roles.join(","));
        let roles = if roles.is_empty() { "none".to_owned() } else { roles.join(",") };
        self.conclude("enum.audience", is_sound, format!("audience: {roles}")).await
    }

    async fn ask_permission(&self) -> Ending {
        let response = self.peer.call("session/request_permission", permission(self.session)).await;
        let response = response.map_err(internal)?;
        let outcome = &response["result"]["outcome"];
        let selected = outcome["optionId"].as_str().filter(|_| outcome["outcome"] == "selected");
        let said = match selected {
            Some(option) => format!("permission: selected {option}"),
            None if outcome["outcome"] == "cancelled" => "permission: cancelled".to_owned(),
            None => format!("permission error {response}"),
        };
        self.conclude("perm.selected", selected == Some("allow"), said).await
    }

    async fn write(&self, path: &str, content: &str) -> Ending {
        let params = json!({"sessionId": self.session, "path": path, "content": content});
        let response = self.peer.call("fs/write_text_file", params).await.map_err(internal)?;
        let said = match response.result() {
            Some(_) => "fs write ok".to_owned(),
            None => format!("fs write error {}", response["error"]["code"]),
        };
        self.conclude("fs.write", response.result().is_some(), said).await
    }

    /// Prints the step's assertion, and tells the client the same in a chunk.
    async fn conclude(&self, step: &str, holds: bool, said: String) -> Ending {
        let told = chunk(&said);
        self.agent.assert(self.peer, step, holds, said);
        self.end([told]).await
    }

    async fn end<const N: usize>(&self, updates: [Value; N]) -> Ending {
        for value in updates {
            self.peer
                .notify("session/update", update(self.session, value))
                .await
                .map_err(internal)?;
        }
        Ok(json!({"stopReason": "end_turn"}))
    }
}

fn internal(error: impl std::fmt::Display) -> RpcError {
    RpcError::new(RpcError::INTERNAL, error)
}
