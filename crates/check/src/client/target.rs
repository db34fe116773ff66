//! From the user's words to a client that can be started, or waited for.

use std::path::{Path, PathBuf, absolute, is_separator};
use std::process::Command;

use interop_engine::Invocation;
use interop_transcript::Transport;
use interop_wire::http::Uri;

use super::settings::ClientCheck;
use crate::{CheckError, Options};

const PLACEHOLDERS: [(&str, Transport); 3] =
    [("{agent}", Transport::Stdio), ("{url}", Transport::Http), ("{ws-url}", Transport::Ws)];

/// A client, and how it reaches our agent.
#[derive(Debug, Clone)]
pub(super) struct Target {
    pub transport: Transport,
    /// Where the agent's executable has to be, if that is not ours to choose.
    pub path: Option<PathBuf>,
    /// 0 lets the system choose.
    pub port: u16,
    /// Whose pages may connect to that port.
    pub origins: Vec<String>,
    /// Empty if a person starts the client.
    words: Vec<String>,
    cwd: Option<PathBuf>,
}

impl Target {
    pub fn new(client: &ClientCheck) -> Result<Self, CheckError> {
        match &client.manual {
            Some(address) => Self::manual(address),
            None => Self::scripted(client),
        }
        .map(|target| Self { origins: client.allow_origin.clone(), ..target })
        .map_err(CheckError::Usage)
    }

    fn scripted(ClientCheck { command, cwd, .. }: &ClientCheck) -> Result<Self, String> {
        let is_used = |(name, _): &&(&str, _)| command.iter().any(|word| word.contains(name));
        let transport = match PLACEHOLDERS.iter().filter(is_used).collect::<Vec<_>>()[..] {
            [(_, transport)] => *transport,
            [] => {
                return Err(
                    "the command does not say where the agent goes: put {agent} where the \
                            client takes the agent's command, or {url} or {ws-url} where it takes \
                            a URL, as in `-- my-client --agent {agent} hello`"
                        .to_owned(),
                );
            }
            _ => return Err("use only one of {agent}, {url} and {ws-url} in a check".to_owned()),
        };
        if let Some(cwd) = cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(format!("--cwd: {} is not a folder", cwd.display()));
        }
        let words = command.iter().enumerate().map(|(index, word)| match cwd {
            Some(_) if index > 0 => word.clone(),
            _ => anchored(word, index == 0),
        });
        Ok(Self {
            transport,
            path: None,
            port: 0,
            origins: vec![],
            words: words.collect(),
            cwd: cwd.clone(),
        })
    }

    fn manual(address: &str) -> Result<Self, String> {
        let by_hand = |transport, path, port| Self {
            transport,
            path,
            port,
            origins: vec![],
            words: vec![],
            cwd: None,
        };
        if !address.contains("://") {
            let path = absolute(address).map_err(|cause| format!("--manual: {cause}"))?;
            return Ok(by_hand(Transport::Stdio, Some(path), 0));
        }
        let endpoint = address.parse::<Uri>().ok().and_then(|uri| {
            let transport = uri.scheme_str()?.parse().ok().filter(|it| *it != Transport::Stdio)?;
            let is_ours = matches!(uri.host()?, "127.0.0.1" | "localhost") && uri.path() == "/acp";
            Some(by_hand(transport, None, uri.port_u16().filter(|port| is_ours && *port > 0)?))
        });
        let expected = "expected a path, http://127.0.0.1:PORT/acp or ws://127.0.0.1:PORT/acp";
        endpoint.ok_or_else(|| format!("--manual: {expected}"))
    }

    pub fn is_manual(&self) -> bool {
        self.words.is_empty()
    }

    /// The command that points the client at `address`, unless a person starts it.
    pub fn command(&self, address: &str, scratch: &Path) -> Option<Command> {
        let fill = |word: &String| {
            PLACEHOLDERS.iter().fold(word.clone(), |word, (name, _)| word.replace(name, address))
        };
        let mut words = self.words.iter().map(fill);
        let mut command = interop_process::command(words.next()?);
        let cwd = self.cwd.as_deref().unwrap_or(scratch);
        // Some clients take their session's folder from this variable.
        command.env("PWD", absolute(cwd).as_deref().unwrap_or(cwd));
        command.args(words).current_dir(cwd);
        Some(command)
    }
}

/// The client starts in another folder, so a word that names a file here becomes its full path.
/// A bare word such as `run` or `test` is left alone, even if something has that name.
fn anchored(word: &str, is_program: bool) -> String {
    let path = Path::new(word);
    let is_path = word.contains(is_separator) || !is_program && path.extension().is_some();
    match absolute(path) {
        Ok(full) if is_path && path.is_relative() && path.exists() => full.display().to_string(),
        _ => word.to_owned(),
    }
}

pub(super) fn invocation(client: &ClientCheck, options: &Options) -> Invocation {
    let ClientCheck { command, cwd, manual, allow_origin, slow, .. } = client;
    let cwd = cwd.iter().flat_map(|cwd| ["--cwd".to_owned(), cwd.display().to_string()]);
    let manual = manual.iter().flat_map(|address| ["--manual".to_owned(), address.clone()]);
    let origins = allow_origin.iter().flat_map(|it| ["--allow-origin".to_owned(), it.clone()]);
    let flags = cwd.chain(manual).chain(origins).chain(slow.then(|| "--slow".to_owned()));
    // The options give any other limit themselves.
    let usual = Options::default().timeout;
    let limit = ["--timeout".to_owned(), usual.as_secs().to_string()];
    let limit = limit.into_iter().filter(|_| client.waits_in_full && options.timeout == usual);
    Invocation { flags: flags.chain(limit).collect(), command: command.clone(), url: None }
}
