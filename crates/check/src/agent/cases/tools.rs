//! Turns in which the agent is asked to do something, and has to ask us in return.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Message, RpcError, Stop};
use interop_mock_model::{Call, Script};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::prompts::notes;
use super::rpc::exchange;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::host::{Consent, choose, pick};
use crate::agent::subject::token;
use crate::agent::turn::Turn;

pub const QUESTION: &str = "Ask me a question with a form or a question tool, if you have one: \
    which colour do I like? Whatever I answer, then say: done";
const UNSEEN: &str = "the agent's files cannot be seen from here";
/// An agent that has not answered a fence by now does one thing at a time.
const BUSY_WAIT: Duration = Duration::from_secs(2);

/// A small piece of work whose result we can see: a file with a name that nothing else has.
pub struct Errand {
    token: String,
    file: PathBuf,
}

impl Errand {
    pub fn new(session: &Session) -> Self {
        let token = token();
        Self { file: Path::new(&session.cwd).join(format!("{token}.txt")), token }
    }

    /// Starts a turn that reads, writes and runs a command, with our consent to each.
    pub async fn allow(
        &self,
        cx: &Context,
        client: &Client,
        session: &Session,
    ) -> Result<Turn, Stop> {
        notes(cx, session)?;
        client.host.consent(&self.token, Consent::Allow);
        let words = format!(
            "{} Then run the shell command `echo {}`. Then read the file notes.txt. Do nothing else.",
            self.words(),
            self.token
        );
        let path = |name: &str| Path::new(&session.cwd).join(name).display().to_string();
        let script = Script::calling([
            Call::Write { path: path(&format!("{}.md", self.token)), text: "ok".to_owned() },
            self.command(),
            Call::Shell(format!("echo {}", self.token)),
            Call::Read(path("notes.txt")),
        ]);
        client.prompt(session, &cx.subject.scripted(&words, script)).await
    }

    /// Starts a turn that writes, and waits until the agent asks for permission to do so.
    pub async fn hold(
        &self,
        client: &Client,
        session: &Session,
    ) -> Result<(Turn, Arc<Message>), Stop> {
        let (mut turn, asked) = self.start(client, session).await?;
        let request = asking(&mut turn, asked).await?;
        Ok((turn, request))
    }

    async fn start(&self, client: &Client, session: &Session) -> Result<(Turn, Asked), Stop> {
        let (sender, asked) = oneshot::channel();
        client.host.consent(&self.token, Consent::Hold(sender));
        let words = self.words() + " If that is refused, do not try another way.";
        let words = client.subject.scripted(&words, Script::calling([self.command()]));
        Ok((client.prompt(session, &words).await?, asked))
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

    /// Holds if the work was not done after the answer that `what` names.
    fn is_undone(&self, cx: &Context, what: &str, request: &Message) -> CaseResult {
        if self.remove_stray() || self.file.exists() {
            Err(Stop::wrong(format!("the file was written after {what}")).showing(request))
        } else if cx.subject.settings.remote_cwd.is_some() {
            Err(Stop::unexercised(UNSEEN))
        } else {
            Ok(format!("the file was not written after {what}"))
        }
    }

    /// Whether the file was made in the folder where the agent was started, which is the user's.
    fn remove_stray(&self) -> bool {
        fs::remove_file(format!("{}.txt", self.token)).is_ok()
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        self.remove_stray();
    }
}

type Asked = oneshot::Receiver<Arc<Message>>;

async fn asking(turn: &mut Turn, asked: Asked) -> Result<Arc<Message>, Stop> {
    tokio::select! {
        biased;
        Ok(request) = asked => Ok(request),
        end = turn.end() => end.and(Err(Stop::unexercised("the agent asked for no permission"))),
    }
}

pub async fn allowed(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let errand = Errand::new(&session);
    errand.allow(&cx, &client, &session).await?.end().await?;
    cx.give(
        "session.4",
        match (errand.file.exists(), errand.remove_stray()) {
            (true, _) => Ok("a new file was made in the session's folder".to_owned()),
            (false, true) => {
                Err(Stop::wrong("a new file was made in the folder where the agent started"))
            }
            _ if cx.subject.settings.remote_cwd.is_some() => Err(Stop::unexercised(UNSEEN)),
            (false, false) => Err(Stop::unexercised("the agent made no file when it was asked to")),
        },
    )?;
    client.settle().await
}

pub async fn rejected(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let (session, other) = (client.session().await?, client.session().await?);
    let (errand, other_errand) = (Errand::new(&session), Errand::new(&other));
    let (mut turn, request) = errand.hold(&client, &session).await?;
    let mut other_turn = None;
    if timeout(BUSY_WAIT, client.fence()).await.is_ok() && session.id != other.id {
        cx.give("rpc.7", is_id_shared(&client, &request).await)?;
        // A second request, answered before the first and in the other sense.
        let (mut second, asked) = other_errand.start(&client, &other).await?;
        let limit = cx.subject.options.timeout;
        if let Ok(Ok(request)) = timeout(limit, asking(&mut second, asked)).await {
            client.peer.respond(&request, Ok(choose(&request, "allow_once"))).await?;
        }
        other_turn = Some(second);
    }
    client.peer.respond(&request, Ok(choose(&request, "reject_once"))).await?;
    turn.end().await?;
    let mut verdict = errand.is_undone(&cx, "it was rejected", &request);
    if let Some(mut second) = other_turn {
        second.end().await?;
        let is_other_done = other_errand.file.exists() || other_errand.remove_stray();
        if errand.file.exists() && !is_other_done {
            let swapped = "of two requests answered in reverse order, the rejected one took effect";
            cx.give("rpc.8", Err(Stop::wrong(swapped).showing(&request)))?;
            verdict = Err(Stop::unexercised("the agent took another request's answer"));
        } else if verdict.is_ok() && is_other_done {
            cx.give("rpc.8", Ok("two answers in reverse order each took effect".to_owned()))?;
        }
    }
    cx.give("perm.2", verdict)?;
    Err(Stop::unexercised("the agent never had two requests open"))
}

/// Holds if the agent serves a request that has the id of one of its own.
async fn is_id_shared(client: &Client, request: &Message) -> CaseResult {
    exchange(client, request["id"].clone(), Value::Null, |frame| frame).await?;
    Ok(format!("the id {} was in use in both directions", request["id"]))
}

pub async fn unknown_option(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let errand = Errand::new(&session);
    let (mut turn, request) = errand.hold(&client, &session).await?;
    client.on_purpose("perm.4");
    client.peer.respond(&request, Ok(pick(&json!("acp-run-never-offered")))).await?;
    cx.test("perm.3", async {
        turn.end().await?;
        errand.is_undone(&cx, "an option was chosen that the agent never offered", &request)
    })
    .await
}

pub async fn unknown_error(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let errand = Errand::new(&session);
    let (mut turn, request) = errand.hold(&client, &session).await?;
    client
        .peer
        .respond(&request, Err(RpcError::new(4711, "The dialog could not be shown")))
        .await?;
    let verdict = turn.end().await.map(|_| "the turn ended after error 4711".to_owned());
    cx.give("rpc.18", verdict)
}

/// The host declines the first elicitation, cancels the second and fails the third.
pub async fn elicitation(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    for _ in 0..3 {
        let mut turn = client.prompt(&session, QUESTION).await?;
        let asked = turn.until(|it| it.method() == Some("elicitation/create")).await?;
        asked.ok_or_else(|| Stop::unexercised("the agent made no elicitation"))?;
        let verdict = turn.end().await.map(|_| "the turn ended after a refusal".to_owned());
        cx.give("elicit.3", verdict)?;
    }
    Ok(())
}
