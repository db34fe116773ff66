//! The model's subagent, which works until it is cancelled.

use std::path::PathBuf;

use interop_protocol::{Capability, EndOfTurn, content};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Session;
use super::settings::select;
use super::turn::{FaultyTurn, LONG_TURN, Stopped};

impl FaultyTurn {
    pub async fn delegate(&mut self) -> Result<(), Stopped> {
        if !self.client.offers(Capability::Subagents) {
            return Ok(());
        }
        let (client, parent) = (self.client.clone(), self.session.clone());
        let (call, child) = (self.announce("other", json!({})).await, client.agent.new_id("child"));
        let (cancel, is_cancelled) = watch::channel(false);
        client.state().active.insert(child.clone(), cancel);
        client.agent.store().children.insert(child.clone());
        let cwd: PathBuf = self.path("").components().collect();
        let news = |state: Value| {
            json!({
                "sessionUpdate": "subagent_update", "sessionId": child, "cwd": cwd,
                "capabilities": {"cancel": {}}, "state": state,
            })
        };
        if client.has("child-speaks-before-announcement") {
            client
                .update(
                    "child",
                    &child,
                    json!({"sessionUpdate": "usage_update", "used": 1, "size": 9}),
                )
                .await;
        }
        self.update(news(json!({"state": "running"}))).await;

        client.report("child", &child, client.version().state("running")).await;
        let message = |id: &str, view: &str, other: &str| {
            json!({
                "sessionUpdate": "session_message", "messageId": id, view: other,
                "senderSessionId": parent, "recipientSessionId": child,
            })
        };
        let (sent, received) = (format!("to-{child}"), "task");
        self.update(message(&sent, "recipientMessageId", received)).await;
        let mut words =
            client.version().chunk("session_message_chunk", received, content::text("Count."));
        words["messageId"] = received.into();
        let options = [select(client.version(), "model", &["small"], &json!("small"))];
        let settings = json!({"sessionUpdate": "config_option_update", "configOptions": options});
        for update in [message(received, "senderMessageId", &sent), words, settings] {
            client.update("child", &child, update).await;
        }

        let mut ending = Ok(());
        for _ in 0..LONG_TURN {
            ending = self.pause().await;
            if ending.is_err() || *is_cancelled.borrow() {
                break;
            }
        }
        let was_stopped = ending.is_err() || *is_cancelled.borrow();
        let reason = if was_stopped { "cancelled" } else { "end_turn" };
        if !(ending.is_err() && client.has("cancel-leaves-child-running")) {
            if let EndOfTurn::Update(idle) = client.version().end_turn(reason) {
                client.report("child", &child, Some(idle)).await;
            }
            self.update(news(json!({"state": "idle", "stopReason": reason}))).await;
        }
        self.conclude(&call, !was_stopped, json!([{"type": "session", "sessionId": child}])).await;
        match client.agent.fault.name {
            "child-cancel-ends-parent" if was_stopped => return Err(Stopped),
            "lists-children" => {
                client.agent.store().sessions.insert(child, Session { cwd, ..Session::default() });
            }
            "child-has-clients-id" => {
                let update = json!({"sessionUpdate": "subagent_update", "sessionId": parent});
                client.update("child", &child, update).await;
            }
            "child-changes-parent" => {
                let mut other = news(json!({"state": "idle"}));
                other["sessionId"] = format!("{child}-too").into();
                self.update(other).await;
                client
                    .update("child", &format!("{child}-too"), news(json!({"state": "idle"})))
                    .await;
            }
            _ => {}
        }
        ending
    }
}
