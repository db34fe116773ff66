//! `terminal/*`, on real processes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    CreateTerminalRequest, CreateTerminalResponse, KillTerminalRequest, KillTerminalResponse,
    ReleaseTerminalRequest, ReleaseTerminalResponse, TerminalExitStatus, TerminalId,
    TerminalOutputRequest, TerminalOutputResponse, WaitForTerminalExitRequest,
    WaitForTerminalExitResponse,
};
use agent_client_protocol::{Error, ErrorCode, Result};
use futures::future::{join, maybe_done};
use interop_process::{Tree, exit_signal};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::io_error;

/// The most that one connection may hold unreleased.
const MAX_TERMINALS: usize = 256;

/// The output that a terminal keeps, unless the agent asks for less.
const MAX_OUTPUT_BYTES: usize = 8 * 1024 * 1024;

/// How long after a command's exit its pipes are given to end. A process that it left behind may
/// hold them open.
const DRAIN: Duration = Duration::from_millis(200);

/// The terminals of one connection.
pub struct Terminals {
    default_cwd: PathBuf,
    created: u64,
    open: HashMap<TerminalId, Terminal>,
}

impl Terminals {
    pub fn new(default_cwd: &Path) -> Self {
        Self { default_cwd: default_cwd.to_owned(), created: 0, open: HashMap::new() }
    }

    pub fn create(&mut self, request: CreateTerminalRequest) -> Result<CreateTerminalResponse> {
        if self.open.len() >= MAX_TERMINALS {
            return Err(Error::internal_error().data(format!("{MAX_TERMINALS} terminals are open")));
        }
        let mut command = interop_process::command(request.command);
        command.args(request.args).current_dir(request.cwd.as_ref().unwrap_or(&self.default_cwd));
        command.envs(request.env.into_iter().map(|variable| (variable.name, variable.value)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let tree = Tree::spawn(command).map_err(io_error)?;

        let limit = request.output_byte_limit.and_then(|limit| limit.try_into().ok());
        let limit = limit.unwrap_or(usize::MAX).min(MAX_OUTPUT_BYTES);
        let (writer, screen) = watch::channel(CommandOutput { limit, ..CommandOutput::default() });
        let killed = CancellationToken::new();
        tokio::spawn(supervise(tree, writer, killed.clone()));
        self.created += 1;
        let id = TerminalId::new(format!("term-{}", self.created));
        self.open.insert(id.clone(), Terminal { screen, killed });
        Ok(CreateTerminalResponse::new(id))
    }

    pub fn output(&self, request: &TerminalOutputRequest) -> Result<TerminalOutputResponse> {
        Ok(self.get(&request.terminal_id)?.screen.borrow().show())
    }

    pub fn wait(
        &self,
        request: &WaitForTerminalExitRequest,
    ) -> Result<impl Future<Output = Result<WaitForTerminalExitResponse>> + use<>> {
        let exit = self.get(&request.terminal_id)?.exit();
        Ok(async { Ok(WaitForTerminalExitResponse::new(exit.await)) })
    }

    pub fn kill(
        &self,
        request: &KillTerminalRequest,
    ) -> Result<impl Future<Output = Result<KillTerminalResponse>> + use<>> {
        Ok(self.get(&request.terminal_id)?.kill(KillTerminalResponse::new()))
    }

    pub fn release(
        &mut self,
        request: &ReleaseTerminalRequest,
    ) -> Result<impl Future<Output = Result<ReleaseTerminalResponse>> + use<>> {
        let killed = self.get(&request.terminal_id)?.kill(ReleaseTerminalResponse::new());
        self.open.remove(&request.terminal_id);
        Ok(killed)
    }

    fn get(&self, id: &TerminalId) -> Result<&Terminal> {
        self.open.get(id).ok_or_else(|| {
            Error::new(ErrorCode::RESOURCE_NOT_FOUND, "Terminal not found")
                .data(json!({"terminalId": id}))
        })
    }
}

/// Dropping it kills its command.
struct Terminal {
    screen: watch::Receiver<CommandOutput>,
    killed: CancellationToken,
}

impl Terminal {
    fn exit(&self) -> impl Future<Output = TerminalExitStatus> + use<> {
        let mut screen = self.screen.clone();
        async move {
            let ended = screen.wait_for(|screen| screen.exit.is_some()).await;
            ended.ok().and_then(|screen| screen.exit.clone()).unwrap_or_default()
        }
    }

    /// Gives `response` once the command is over.
    fn kill<R>(&self, response: R) -> impl Future<Output = Result<R>> + use<R> {
        self.killed.cancel();
        let exit = self.exit();
        async {
            exit.await;
            Ok(response)
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.killed.cancel();
    }
}

async fn supervise(
    mut tree: Tree,
    screen: watch::Sender<CommandOutput>,
    killed: CancellationToken,
) {
    let output = join(copy(tree.stdout.take(), &screen), copy(tree.stderr.take(), &screen));
    let mut output = std::pin::pin!(maybe_done(output));
    let mut life = std::pin::pin!(async {
        match killed.run_until_cancelled(tree.wait()).await {
            Some(status) => status,
            None => tree.stop(Duration::ZERO).await,
        }
    });
    let status = tokio::select! { status = &mut life => status, () = &mut output => life.await };
    let _ = timeout(DRAIN, &mut output).await;
    screen.send_modify(|screen| screen.exit = Some(status.map(exit_status).unwrap_or_default()));
    // What the command left running lives, and is heard, until the terminal is killed.
    killed.run_until_cancelled(output).await;
    killed.cancelled().await;
}

async fn copy(pipe: Option<impl AsyncRead + Unpin>, screen: &watch::Sender<CommandOutput>) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        screen.send_modify(|screen| screen.append(&buffer[..length]));
    }
}

fn exit_status(status: ExitStatus) -> TerminalExitStatus {
    // These have the same numbers on every Unix.
    let name = |signal| match signal {
        1 => "SIGHUP".to_owned(),
        2 => "SIGINT".to_owned(),
        6 => "SIGABRT".to_owned(),
        9 => "SIGKILL".to_owned(),
        11 => "SIGSEGV".to_owned(),
        15 => "SIGTERM".to_owned(),
        other => format!("signal {other}"),
    };
    let code = status.code().map(i32::cast_unsigned);
    TerminalExitStatus::new().exit_code(code).signal(exit_signal(status).map(name))
}

/// The end of a command's output, and how the command ended.
#[derive(Debug, Default)]
struct CommandOutput {
    limit: usize,
    bytes: Vec<u8>,
    exit: Option<TerminalExitStatus>,
}

impl CommandOutput {
    fn append(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // Room for a broken character at each end, so that `show` always cuts the first one off.
        let kept = self.limit + 8;
        if self.bytes.len() > 2 * kept {
            self.bytes.drain(..self.bytes.len() - kept);
        }
    }

    fn show(&self) -> TerminalOutputResponse {
        let text = String::from_utf8_lossy(&self.bytes);
        // The rest of the last character may still be on its way.
        let whole = text.strip_suffix(char::REPLACEMENT_CHARACTER).filter(|_| self.exit.is_none());
        let text = whole.unwrap_or(&text);
        let start = text.ceil_char_boundary(text.len().saturating_sub(self.limit));
        TerminalOutputResponse::new(&text[start..], start > 0).exit_status(self.exit.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_cut_between_characters_however_it_arrives() {
        let text = "aé€😀".repeat(9);
        for (limit, piece) in (0..=text.len() + 1).flat_map(|limit| [1, 3, 50].map(|p| (limit, p)))
        {
            let mut screen = CommandOutput { limit, ..CommandOutput::default() };
            for bytes in text.as_bytes().chunks(piece) {
                screen.append(bytes);
                assert!(!screen.show().output.contains(char::REPLACEMENT_CHARACTER));
            }
            let shown = screen.show();
            assert!(text.ends_with(&shown.output));
            assert!((limit.saturating_sub(3)..=limit).contains(&shown.output.len()));
            assert_eq!(shown.truncated, limit < text.len());
        }
    }
}
