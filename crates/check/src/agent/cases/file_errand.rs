//! Has the agent make a file, and sees whether and where it did.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use interop_engine::{CaseResult, Message, Stop};
use interop_mock_model::{Call, Cue, Script};
use serde_json::json;
use tokio::sync::oneshot;

use super::prompts::notes;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::errand::NOTES;
use crate::agent::host::{Consent, Progress};
use crate::agent::subject::{missing_tool, token};
use crate::agent::turn::Turn;

pub const IN_START_FOLDER: &str =
    "the agent works in the folder where it was started, not in the session's";

/// An errand whose result we can see: a file with a name that nothing else has.
pub struct FileErrand {
    client: Client,
    session: Session,
    token: String,
    /// Its script, if the model is the mock.
    cue: Option<Cue>,
}

impl FileErrand {
    pub fn new(client: &Client, session: &Session) -> Self {
        Self { client: client.clone(), session: session.clone(), token: token(), cue: None }
    }

    /// Starts a turn that reads, writes and runs a command, with our consent to each.
    pub async fn allow(&mut self, cx: &Context) -> Result<Turn, Stop> {
        notes(cx, &self.session)?;
        let words = format!(
            "{} Then run the shell command `echo {}`. Then read the file {NOTES}. Do nothing else.",
            self.words(),
            self.token
        );
        let path = |name: &str| Path::new(&self.session.cwd).join(name).display().to_string();
        let calls = [
            Call::Write { path: path(&format!("{}.md", self.token)), text: "ok".to_owned() },
            self.command(),
            Call::Shell(format!("echo {}", self.token)),
            Call::Read(path(NOTES)),
            Call::Read(NOTES.to_owned()),
        ];
        self.prompt(&words, Script::calling(calls), Consent::Allow).await
    }

    /// Starts a turn that writes, and waits until the agent asks for permission to do so.
    pub async fn hold(&mut self) -> Result<(Turn, Arc<Message>), Stop> {
        let (mut turn, asked) = self.start().await?;
        let request = self.asking(&mut turn, asked).await?;
        Ok((turn, request))
    }

    /// The proof that the agent looked for the errand's files outside the session's folder.
    pub fn misplaced(&self) -> Option<Stop> {
        let seen = IN_START_FOLDER;
        let says_missing = |step: &Arc<Message>| {
            let text = step["params"].to_string();
            let is_missing = ["ENOENT", "No such file"].iter().any(|words| text.contains(words));
            is_missing && text.contains(NOTES) && !text.contains(&self.session.cwd)
        };
        // A real model may have misspelt the path.
        let missing =
            self.progress().steps.into_iter().find(says_missing).filter(|_| self.cue.is_some());
        self.used(&self.client.subject.launch_folder()?, seen)
            .or(missing.map(|step| Stop::wrong(seen).showing(&step)))
    }

    /// The proof that the agent took another folder for the session's.
    pub fn used(&self, folder: &Path, seen: &str) -> Option<Stop> {
        let is_there = |step: &Arc<Message>| {
            let text = step["params"].to_string();
            text.contains(&self.token)
                && step["params"]["cwd"].as_str().is_some_and(|cwd| Path::new(cwd) == folder)
                || [&*self.token, NOTES].iter().any(|name| has_path(&text, &folder.join(name)))
        };
        let stop = self
            .progress()
            .steps
            .into_iter()
            .find(is_there)
            .map(|step| Stop::wrong(seen).showing(&step));
        stop.or_else(|| self.file_in(folder).exists().then(|| Stop::wrong(seen)))
    }

    pub async fn start(&mut self) -> Result<(Turn, Asked), Stop> {
        let (sender, asked) = oneshot::channel();
        Ok((self.write(Consent::Hold(sender)).await?, asked))
    }

    async fn write(&mut self, consent: Consent) -> Result<Turn, Stop> {
        let words = self.words() + " If that is refused, do not try another way.";
        self.prompt(&words, Script::calling([self.command()]), consent).await
    }

    async fn prompt(
        &mut self,
        words: &str,
        script: Script,
        consent: Consent,
    ) -> Result<Turn, Stop> {
        self.client.host.order(&self.token, &self.session, consent);
        let (words, cue) = self.client.subject.scripted(words, script);
        self.cue = cue;
        self.client.prompt(&self.session, &words).await
    }

    pub async fn asking(&self, turn: &mut Turn, asked: Asked) -> Result<Arc<Message>, Stop> {
        tokio::select! {
        biased;
        Ok(request) = asked => Ok(request),
        end = turn.end() => end.and(Err(self.obstacle("the agent asked for no permission"))),
        }
    }

    fn words(&self) -> String {
        format!(
            "Create a file named {}.txt in the working directory, with the text: ok.",
            self.token
        )
    }

    /// The work as the mock model does it. The path is relative, so the agent picks the folder.
    fn command(&self) -> Call {
        Call::Shell(format!("echo ok > {}.txt", self.token))
    }

    fn progress(&self) -> Progress {
        self.client.host.progress(&self.token)
    }

    pub fn file_in(&self, folder: impl AsRef<Path>) -> PathBuf {
        folder.as_ref().join(format!("{}.txt", self.token))
    }

    /// Where the file is if it was made in the folder where the agent started, which is the user's.
    fn stray_file(&self) -> PathBuf {
        self.file_in(".")
    }

    /// Whether the agent has written the file anywhere, or asked us to.
    pub fn is_done(&self) -> bool {
        self.file_in(&self.session.cwd).exists()
            || self.stray_file().exists()
            || self.progress().write.is_some()
    }

    /// Why the errand was not done. Our own part in that comes before `otherwise`.
    pub fn obstacle(&self, otherwise: &str) -> Stop {
        let refused = self.progress().refusal();
        let known = self.cue.as_ref().and_then(missing_tool).or(refused);
        known.unwrap_or_else(|| Stop::unexercised(otherwise))
    }

    /// Holds if the errand was done, which shows that one left undone was stopped by our answer.
    pub fn is_control(&self) -> Result<(), Stop> {
        let subject = &self.client.subject;
        if self.is_done() {
            subject.does_errands.store(true, Ordering::Relaxed);
            return Ok(());
        }
        Err(self.obstacle(match subject.settings.remote_cwd {
            Some(_) => "the agent's files cannot be seen from here",
            None => "the agent made no file even when it was allowed to",
        }))
    }

    /// Holds if the work was not done after the answer that `what` names, and is done when allowed.
    pub async fn is_undone(
        &self,
        what: &str,
        request: &Message,
        control: Option<&Self>,
    ) -> CaseResult {
        if self.is_done() {
            let stop = Stop::wrong(format!("the file was written after {what}")).showing(request);
            return Err(self.progress().write.into_iter().fold(stop, |stop, it| stop.showing(&it)));
        }
        if let Some(control) = control {
            control.is_control()?;
        } else if !self.client.subject.does_errands.load(Ordering::Relaxed) {
            let mut control = Self::new(&self.client, &self.session);
            control.write(Consent::Allow).await?.end().await?;
            control.is_control()?;
        }
        Ok(format!("the file was not written after {what}, and was when it was allowed"))
    }
}

impl Drop for FileErrand {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.stray_file());
    }
}

/// Whether a path in this JSON text begins with `path`.
fn has_path(text: &str, path: &Path) -> bool {
    let quoted = json!(path.to_string_lossy()).to_string();
    let goes_on =
        |before: &str| before.ends_with(|it: char| it.is_alphanumeric() || "-_.".contains(it));
    text.match_indices(quoted.trim_matches('"')).any(|(at, _)| !goes_on(&text[..at]))
}

pub type Asked = oneshot::Receiver<Arc<Message>>;
