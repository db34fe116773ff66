//! The model's own terminals, which version 2 has in place of the client's.

use interop_protocol::merged;
use serde_json::{Value, json};

use super::connection::{Client, Refusal};
use super::methods::invalid;
use super::turn::FaultyTurn;

fn terminal(id: &str, more: Value) -> Value {
    merged(json!({"sessionUpdate": "terminal_update", "terminalId": id}), more)
}

impl FaultyTurn {
    /// Reports a command that prints `ok` and ends.
    pub async fn show_command(&self) {
        let (call, id) =
            (self.announce("execute", json!({})).await, self.client.agent.new_id("terminal"));
        self.update(terminal(&id, json!({"command": "echo ok"}))).await;
        self.update(
            json!({"sessionUpdate": "terminal_output_chunk", "terminalId": id, "data": "b2sK"}),
        )
        .await;
        self.update(terminal(&id, json!({"exitStatus": {"exitCode": 0}}))).await;
        self.conclude(&call, true, json!([{"type": "terminal", "terminalId": id}])).await;
    }

    /// Reports a command that runs until it is stopped.
    pub async fn start_background(&self) {
        let id = self.client.agent.new_id("terminal");
        self.client
            .update(
                "background",
                &self.session,
                terminal(&id, json!({"command": "sleep", "capabilities": {"cancel": {}}})),
            )
            .await;
        self.client.agent.with_session(&self.session, |it| it.background.push(id));
    }
}

impl Client {
    pub async fn stop_terminal(&self, session: &str, id: &str) -> Result<Value, Refusal> {
        let was_running = self
            .agent
            .with_session(session, |it| it.background.extract_if(.., |own| own == id).count() > 0);
        was_running.filter(|it| *it).ok_or(invalid("item"))?;
        let ending = json!({"exitStatus": {"signal": "SIGTERM"}, "capabilities": null});
        self.update("stopped", session, terminal(id, ending)).await;
        self.report("stopped", session, self.version().state("idle")).await;
        Ok(json!({}))
    }

    pub async fn stop_background(&self, session: &str) {
        for id in self.agent.with_session(session, |it| it.background.clone()).unwrap_or_default() {
            let _ = self.stop_terminal(session, &id).await;
        }
    }
}
