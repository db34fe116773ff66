//! Plain turns, and the kinds of content that a prompt may hold.

use std::fs;
use std::path::Path;

use interop_engine::{CaseResult, Stop};
use interop_protocol::{Capability, code, content};
use serde_json::{Value, json};

use super::excused;
use crate::agent::client::{Client, Session};
use crate::agent::context::Context;
use crate::agent::errand::NOTES;
use crate::agent::subject::{no_scratch, token, unknown_session};

/// A black PNG of 32 by 32 pixels. Some models refuse a smaller one.
pub const IMAGE: &str =
    "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR42mNgGNwAAACgAAGO+7G0AAAAAElFTkSuQmCC";
/// The head of a WAV file of 1,000 samples, with the first of them. Each `gICA` is three more.
const AUDIO_HEAD: &str = "UklGRgwEAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YegDAACA";

pub async fn two_turns(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    client.short_turn(&session).await?;
    // The monitor can tell a late chunk only while no turn is running.
    client.settle().await?;
    cx.give("prompt.7", client.short_turn(&session).await)
}

pub async fn link(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let block = json!({"type": "resource_link", "name": NOTES, "uri": notes(&cx, &session)?});
    let mut verdict = is_taken(&client, &session, vec![block], "a resource link").await;
    if cx.subject.settings.remote_cwd.is_some() {
        verdict = excused(verdict, "the linked file cannot be put into a --remote-cwd");
    }
    cx.give("prompt.2", verdict)
}

pub async fn image(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let block = content::image("image/png", IMAGE);
    cx.give("prompt.4", is_taken(&client, &client.session().await?, vec![block], "an image").await)
}

pub async fn audio(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let data = AUDIO_HEAD.to_owned() + &"gICA".repeat(333);
    let block = json!({"type": "audio", "mimeType": "audio/wav", "data": data});
    cx.give("prompt.5", is_taken(&client, &client.session().await?, vec![block], "audio").await)
}

pub async fn embedded(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let session = client.session().await?;
    let uri = notes(&cx, &session)?;
    let resources = [
        json!({"uri": uri, "mimeType": "text/plain", "text": NOTES_TEXT}),
        json!({"uri": uri.replace(".txt", ".png"), "mimeType": "image/png", "blob": IMAGE}),
    ];
    let blocks = resources.map(|resource| json!({"type": "resource", "resource": resource}));
    cx.give("prompt.6", is_taken(&client, &session, blocks.to_vec(), "embedded resources").await)
}

pub async fn parallel(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let sessions = [client.session().await?, client.session().await?];
    if sessions[0].id == sessions[1].id {
        return Err(Stop::unexercised("the two sessions have one id"));
    }
    let tokens = [token(), token()];
    let words =
        |index: usize| format!("{} (reference {})", cx.subject.settings.prompt, tokens[index]);
    let mut first = client.prompt(&sessions[0], &words(0)).await?;
    let mut second = client.prompt(&sessions[1], &words(1)).await?;
    cx.test("session.3", async {
        let what = "a prompt beside another session's";
        first.completes(what).await?;
        second.completes(what).await?;
        if first.said.contains(&tokens[1]) || second.said.contains(&tokens[0]) {
            Err(Stop::wrong("the answer to one session's prompt came as updates of the other"))
        } else if first.has_output != second.has_output {
            Err(Stop::wrong("of two turns at once, only one had any updates in its session"))
        } else {
            Ok("two turns at once each got their own updates and answer".to_owned())
        }
    })
    .await
}

pub async fn no_session(cx: Context) -> Result<(), Stop> {
    let client = cx.client().await?;
    let mut targets = vec![("an unknown", unknown_session())];
    if cx.subject.offers(Capability::Close) {
        let id = client.session().await?.id;
        targets.extend(client.close_session(&id).await.is_ok().then_some(("a closed", id)));
    }
    client.on_purpose("session.7");
    for (what, id) in targets {
        cx.test("session.5", async {
            let block = content::text(&cx.subject.settings.prompt);
            let answer = client.prompt_with(&id, vec![block]).await?.end().await?.frame;
            let held = client.has_code(
                &answer,
                code::NOT_FOUND,
                &format!("a prompt to {what} session"),
            )?;
            match answer["error"]["data"]["sessionId"] == id {
                true => Ok(held),
                false => Err(Stop::wanted("the id in `data.sessionId`", &answer).at("error")),
            }
        })
        .await?;
    }
    Ok(())
}

async fn is_taken(
    client: &Client,
    session: &Session,
    mut blocks: Vec<Value>,
    what: &str,
) -> CaseResult {
    blocks.insert(0, content::text(&client.subject.settings.prompt));
    client.prompt_with(&session.id, blocks).await?.completes(&format!("a prompt with {what}")).await
}

const NOTES_TEXT: &str = "Nothing here needs doing.\n";

/// Puts `notes.txt` into the session's folder if that is on this machine, and returns its URI.
pub fn notes(cx: &Context, session: &Session) -> Result<String, Stop> {
    let file = Path::new(&session.cwd).join(NOTES);
    if cx.subject.settings.remote_cwd.is_none() {
        fs::write(&file, NOTES_TEXT).map_err(no_scratch)?;
    }
    Ok(interop_transcript::path::to_uri(&file.to_string_lossy()))
}
