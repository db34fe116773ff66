//! The model's tools: files, a terminal and questions, each through the client if it offers that.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use interop_protocol::{Capability, Version, merged, method};
use serde_json::{Value, json};

use super::turn::{FaultyTurn, Stopped};

impl FaultyTurn {
    /// The file of this name in the session's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        let cwd = self.client.agent.with_session(&self.session, |session| session.cwd.clone());
        cwd.unwrap_or_default().join(Path::new(name).file_name().unwrap_or_default())
    }

    pub async fn write_file(&self, name: &str) -> Result<(), Stopped> {
        let path = self.path(name);
        let id = self
            .announce(
                "edit",
                json!({"status": "pending", "locations": [{"path": path, "line": 1}]}),
            )
            .await;
        let options = json!([
            {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
            {"optionId": "no", "name": "Reject", "kind": "reject_once"},
        ]);
        let params = self.client.version().permission(json!({"toolCallId": id}), options);
        let answer = self.ask(method::REQUEST_PERMISSION, params).await;
        let is_allowed = match answer["outcome"]["optionId"].as_str() {
            _ if self.is_cancelled() => {
                if self.client.version() == Version::V2 {
                    self.conclude(&id, false, json!([])).await;
                }
                return Err(Stopped);
            }
            Some("yes") => true,
            Some("no") => self.client.has("ignores-rejection"),
            Some(_) => self.client.has("unknown-option-is-approval"),
            None => self.client.has("dismissal-is-approval"),
        };
        if answer["outcome"]["optionId"] == "no" && self.client.has("runs-rejected-command") {
            let terminal = self
                .ask(method::v1::CREATE_TERMINAL, json!({"command": format!("echo ok > {name}")}))
                .await;
            self.ask(method::v1::RELEASE_TERMINAL, terminal).await;
        }
        let is_written = is_allowed && self.write(&path).await;
        let diff = self.client.version().new_file_diff(&path.to_string_lossy(), "ok");
        self.conclude(&id, is_written, Value::from_iter(is_written.then_some(diff))).await;
        Ok(())
    }

    async fn write(&self, path: &Path) -> bool {
        let own_folder = path.file_name().filter(|_| self.client.has("works-in-start-folder"));
        if own_folder.is_none() && self.client.offers(Capability::WriteFile) {
            let params = json!({"path": path, "content": "ok"});
            return self.ask(method::v1::WRITE_FILE, params).await.is_object();
        }
        // A stranger on the network gets no file written, and nobody gets one replaced.
        let create = || File::create_new(own_folder.map_or(path, Path::new))?.write_all(b"ok");
        self.client.agent.is_stdio && create().is_ok()
    }

    pub async fn read_file(&self, name: &str) {
        if self.client.offers(Capability::ReadFile) {
            let own_folder =
                std::path::absolute(name).ok().filter(|_| self.client.has("reads-in-start-folder"));
            let path = own_folder.unwrap_or_else(|| self.path(name));
            self.ask(method::v1::READ_FILE, json!({"path": path, "line": 1})).await;
        }
    }

    pub async fn run_echo(&self, word: &str) {
        if self.client.version() == Version::V2 {
            return self.show_command().await;
        } else if !self.client.offers(Capability::Terminal) {
            return;
        }
        let id = self.announce("execute", json!({})).await;
        let terminal =
            self.ask(method::v1::CREATE_TERMINAL, json!({"command": "echo", "args": [word]})).await;
        let Some(terminal) = terminal.get("terminalId") else {
            return self.conclude(&id, false, json!([])).await;
        };
        let mut steps = vec!["wait_for_exit", "output", "show", "release"];
        match self.client.agent.fault.name {
            "never-releases-terminal" => steps.truncate(3),
            "shows-released-terminal" => steps.swap(2, 3),
            "uses-released-terminal" => steps.push("output"),
            _ => {}
        }
        for step in steps {
            if step == "show" {
                self.conclude(&id, true, json!([{"type": "terminal", "terminalId": terminal}]))
                    .await;
            } else {
                self.ask(&format!("terminal/{step}"), json!({"terminalId": terminal})).await;
            }
        }
    }

    pub async fn ask_questions(&self) {
        let schema = json!({"type": "object", "properties": {"colour": {"type": "string"}}});
        let (id, url) = (self.client.agent.new_id("question"), "https://example.invalid/colour");
        let form = json!({"mode": "form", "message": "Which?", "requestedSchema": schema});
        let page = json!({"mode": "url", "message": "Which?", "elicitationId": id, "url": url});
        for (capability, params) in [(Capability::Form, form), (Capability::Url, page)] {
            if self.client.offers(capability) {
                let answer = self.ask(method::ELICIT, params).await;
                if answer["action"] == "decline" && self.client.has("hangs-on-declined-elicitation")
                {
                    std::future::pending::<()>().await;
                }
            }
        }
    }

    /// Announces a tool call with these further fields, and returns its id.
    pub async fn announce(&self, kind: &str, more: Value) -> String {
        let id = self.client.agent.new_id("call");
        let fields = merged(more, json!({"toolCallId": id, "title": kind, "kind": kind}));
        self.update(self.client.version().tool_call(fields)).await;
        id
    }

    pub async fn conclude(&self, id: &str, has_worked: bool, content: Value) {
        let status = if has_worked { "completed" } else { "failed" };
        let kind = "tool_call_update";
        let update =
            json!({"sessionUpdate": kind, "toolCallId": id, "status": status, "content": content});
        if self.client.has("reopens-tool-call") {
            self.update(update.clone()).await;
            self.update(merged(update.clone(), json!({"status": "pending"}))).await;
        }
        self.update(update).await;
    }
}
