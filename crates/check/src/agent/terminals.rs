//! The terminals that we give the agent. None runs a program: each plays an errand's effects.

use std::collections::HashMap;
use std::path::Path;

use interop_engine::RpcError;
use interop_process::{Fifo, Input};
use interop_protocol::{code, method};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::sync::watch;

use super::errand::Effect;
use super::files;
use super::subject::token;

/// The exit status of a command, once it has one.
type Exit = watch::Sender<Option<Value>>;

#[derive(Default)]
pub(super) struct Terminals(HashMap<String, Terminal>);

struct Terminal {
    output: String,
    exit: Exit,
}

impl Terminals {
    pub fn create(&mut self, effects: Vec<Effect>, workspace: &Path) -> Result<Value, RpcError> {
        let (mut output, exit) = (String::new(), Exit::new(Some(json!({"exitCode": 0}))));
        for effect in effects {
            match effect {
                Effect::Print(text) => output += &text,
                Effect::Write(path, text) => {
                    drop(files::write(workspace, &json!({"path": path, "content": text}))?)
                }
                Effect::Read(path) => match Fifo::open_reader(&path) {
                    Ok(pipe) => {
                        exit.send_replace(None);
                        tokio::spawn(read_to_end(pipe, exit.clone()));
                    }
                    Err(_) => {
                        output += &String::from_utf8_lossy(&files::bytes(
                            workspace,
                            &json!({"path": path}),
                        )?)
                    }
                },
            }
        }
        let id = token();
        self.0.insert(id.clone(), Terminal { output, exit });
        Ok(json!({"terminalId": id}))
    }

    /// The answer to any other `terminal/*` request.
    pub fn serve(
        &mut self,
        method: &str,
        params: &Value,
    ) -> impl Future<Output = Result<Value, RpcError>> + use<> {
        let id = params["terminalId"].as_str().unwrap_or_default();
        let terminal = self.0.get(id).ok_or(RpcError::new(code::NOT_FOUND, "No such terminal"));
        let mut exit = None;
        let answer = terminal.and_then(|terminal| match method {
            method::v1::TERMINAL_OUTPUT => {
                let mut result = json!({"output": terminal.output, "truncated": false});
                terminal
                    .exit
                    .borrow()
                    .iter()
                    .for_each(|status| result["exitStatus"] = status.clone());
                Ok(result)
            }
            method::v1::WAIT_FOR_EXIT => {
                exit = Some(terminal.exit.subscribe());
                Ok(Value::Null)
            }
            method::v1::KILL_TERMINAL | method::v1::RELEASE_TERMINAL => {
                terminal.kill();
                Ok(json!({}))
            }
            _ => Err(RpcError::method_not_found()),
        });
        if method == method::v1::RELEASE_TERMINAL {
            self.0.remove(id);
        }
        async move {
            match exit {
                Some(mut exit) => Ok(exit
                    .wait_for(Option::is_some)
                    .await
                    .ok()
                    .and_then(|it| it.clone())
                    .unwrap_or_default()),
                None => answer,
            }
        }
    }
}

impl Terminal {
    fn kill(&self) {
        end(&self.exit, json!({"signal": "SIGKILL"}));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs until a case closes the pipe, or the agent kills the command.
async fn read_to_end(mut pipe: Input, exit: Exit) {
    let (mut killed, mut unused) = (exit.subscribe(), Vec::new());
    tokio::select! {
        _ = pipe.read_to_end(&mut unused) => {}
        _ = killed.wait_for(Option::is_some) => {}
    }
    end(&exit, json!({"exitCode": 0}));
}

fn end(exit: &Exit, status: Value) {
    exit.send_modify(|known| *known = known.take().or(Some(status)));
}
