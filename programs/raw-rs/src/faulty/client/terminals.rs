//! `terminal/*`, on real processes.

use std::collections::HashMap;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use interop_protocol::method;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::sync::{Notify, SetOnce};

use super::Client;
use super::services::{Served, failed, invalid};
use crate::faulty::Fault;
use crate::lock;

#[derive(Default)]
pub(super) struct Terminals(Mutex<HashMap<String, Option<Arc<Terminal>>>>);

#[derive(Default)]
struct Terminal {
    limit: Option<usize>,
    output: Mutex<Vec<u8>>,
    exit: SetOnce<Value>,
    kill: Notify,
}

impl Client {
    pub(super) async fn use_terminal(&self, method: &str, params: &Value) -> Served {
        let id = params["terminalId"].as_str().ok_or_else(invalid)?;
        let terminal = lock(&self.terminals.0).get(id).cloned().flatten();
        let terminal = terminal.ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
        match method {
            method::v1::TERMINAL_OUTPUT => return Ok(terminal.report(self.fault)),
            method::v1::WAIT_FOR_EXIT => return Ok(terminal.exit.wait().await.clone()),
            method::v1::KILL_TERMINAL if !self.fault.is("kill-releases") => {
                self.state().killed.extend([id.to_owned()])
            }
            _ if self.fault.is("release-keeps-id") => {}
            _ if self.fault.is("kill-mixes-up-terminals") && self.state().killed.contains(id) => {
                lock(&self.terminals.0).values_mut().for_each(|it| *it = None);
            }
            _ => drop(lock(&self.terminals.0).insert(id.to_owned(), None)),
        }
        terminal.kill.notify_one();
        Ok(json!({}))
    }

    pub(super) async fn create_terminal(&self, params: &Value) -> Served {
        let list = |key: &str| params[key].as_array().into_iter().flatten();
        let mut command = Command::new(params["command"].as_str().ok_or_else(invalid)?);
        command.args(list("args").filter_map(Value::as_str));
        command.envs(list("env").filter_map(|it| it["name"].as_str().zip(it["value"].as_str())));
        command.current_dir(params["cwd"].as_str().map_or(&*self.cwd, std::path::Path::new));
        let errors = if self.fault.is("drops-standard-error") { Stdio::null } else { Stdio::piped };
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors());
        let child = command.kill_on_drop(true).spawn().map_err(failed)?;
        let limit = params["outputByteLimit"].as_u64().and_then(|limit| limit.try_into().ok());
        let terminal = Arc::new(Terminal { limit, ..Terminal::default() });
        tokio::spawn(Arc::clone(&terminal).tend(child));
        if self.fault.is("create-waits-for-exit") {
            terminal.exit.wait().await;
        }
        let mut terminals = lock(&self.terminals.0);
        let id = format!("terminal-{}", terminals.len());
        terminals.insert(id.clone(), Some(terminal));
        Ok(json!({"terminalId": id}))
    }
}

impl Terminal {
    async fn tend(self: Arc<Self>, mut child: Child) -> Option<()> {
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        tokio::select! {
            _ = async { tokio::join!(self.keep(stdout), self.keep(stderr), child.wait()) } => {}
            () = self.kill.notified() => child.start_kill().unwrap_or_default(),
        }
        let code = child.wait().await.ok()?.code();
        self.exit.set(json!({"exitCode": code, "signal": code.is_none().then_some("SIGKILL")})).ok()
    }

    async fn keep(&self, pipe: Option<impl AsyncRead + Unpin>) {
        let (Some(mut pipe), mut buffer) = (pipe, [0; 4096]) else { return };
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            lock(&self.output).extend(&buffer[..count]);
        }
    }

    fn report(&self, fault: &Fault) -> Value {
        let mut output = lock(&self.output);
        let mut start = output.len().saturating_sub(self.limit.unwrap_or(usize::MAX));
        let cuts_anywhere = fault.is("cuts-inside-character");
        while !cuts_anywhere && output.get(start).is_some_and(|byte| byte & 0xc0 == 0x80) {
            start += 1;
        }
        let text = String::from_utf8_lossy(&output[start..]).into_owned();
        if fault.is("forgets-output-once-read") {
            output.clear();
        }
        json!({"output": text, "truncated": start > 0, "exitStatus": self.exit.get()})
    }
}
