//! What users really put into a prompt. The monitor sees whether it reaches the model.

use std::fs;

use interop_engine::{RpcError, Stop, StopKind};
use interop_protocol::{Capability, content};
use interop_transcript::path::to_uri;
use serde_json::{Value, json};

use super::chat::Chat;
use crate::agent::cases::prompts::IMAGE;
use crate::agent::context::Context;
use crate::agent::subject::{no_scratch, token};

/// A page of PDF with nothing on it.
const PDF: &str = "JVBERi0xLjEKMSAwIG9iajw8L1R5cGUvQ2F0YWxvZy9QYWdlcyAyIDAgUj4+ZW5kb2JqCjIgMCBvYmo8PC9UeXBlL1BhZ2VzL0tpZHNbMyAwIFJdL0NvdW50IDE+PmVuZG9iagozIDAgb2JqPDwvVHlwZS9QYWdlL1BhcmVudCAyIDAgUi9NZWRpYUJveFswIDAgOSA5XT4+ZW5kb2JqCnRyYWlsZXI8PC9Sb290IDEgMCBSPj4KJSVFT0YK";
/// A black GIF of one pixel.
const GIF: &str = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=";

/// The blocks of a prompt, given its session and a word that is nowhere else.
type Input = fn(&Chat, &str) -> Result<Vec<Value>, Stop>;
pub type Inputs = &'static [(&'static str, Input)];

/// Each with its part of a case's id, its rules, and what the agent needs for it.
pub const KINDS: [(&str, &str, Capability, Inputs); 4] = [
    ("text", "odd.1 model.1", Capability::Sessions, TEXTS),
    ("links", "odd.1 model.2", Capability::Sessions, LINKS),
    ("embedded", "odd.1 model.2", Capability::EmbeddedContext, EMBEDDED),
    ("images", "odd.1 model.2", Capability::Image, IMAGES),
];

const TEXTS: Inputs = &[
    ("several texts", |_, word| {
        Ok(["first", "second", "third"]
            .map(|it| content::text(&format!("The {it} part of {word}.")))
            .to_vec())
    }),
    ("other scripts", |_, word| text(format!("é 日本語 עברית 👩‍💻\u{2028}{word}"))),
    ("code", |_, word| {
        text(format!(
            "Why?\r\n```\n\tif a < b && c[0] {{ \"\\n\" $(d) ${{e}} %s {{0}} }}\n```\n--help <{word}> </x>"
        ))
    }),
    ("a path at its start", |_, word| text(format!("/usr/bin/{word} is missing."))),
    ("an empty text", |_, word| Ok(vec![content::text(""), content::text(word)])),
    ("a pasted log", |_, word| {
        text((0..900).map(|number| format!("{number} failed in {word}\n")).collect())
    }),
];

const LINKS: Inputs = &[
    ("a link to a file", |chat, word| link(&file(chat, &format!("{word}.txt"), word)?, word)),
    ("a link with escapes", |chat, word| {
        link(&file(chat, &format!("{word} é 日本 100%.txt"), word)?, word)
    }),
    ("a link to some lines", |chat, word| {
        link(&(file(chat, &format!("{word}.txt"), word)? + "#L1:1"), word)
    }),
    ("a link to a binary file", |chat, word| {
        link(&file(chat, &format!("{word}.bin"), b"\0\xff\xfe\0")?, word)
    }),
    ("a link to a missing file", |chat, word| link(&uri(chat, &format!("{word}.txt")), word)),
    ("a link to a folder", |chat, word| {
        fs::create_dir(chat.path(word))
            .map_err(no_scratch)
            .and_then(|()| link(&uri(chat, word), word))
    }),
    ("a link of the editor's own", |_, word| link(&format!("editor:///thread/{word}"), word)),
];

const EMBEDDED: Inputs = &[
    ("an unsaved file", |chat, word| {
        embedded(
            json!({"uri": file(chat, "draft.txt", "saved")?, "mimeType": "text/plain", "text": format!("é 日本語\n{word}")}),
        )
    }),
    ("a selection with no type", |_, word| {
        embedded(json!({"uri": "untitled:Untitled-1", "text": word}))
    }),
    ("an embedded image", |chat, word| {
        embedded(
            json!({"uri": uri(chat, &format!("{word}.png")), "mimeType": "image/png", "blob": IMAGE}),
        )
    }),
    ("an embedded PDF", |chat, word| {
        embedded(
            json!({"uri": uri(chat, &format!("{word}.pdf")), "mimeType": "application/pdf", "blob": PDF}),
        )
    }),
    ("an embedded file with no type", |chat, word| {
        embedded(json!({"uri": uri(chat, &format!("{word}.bin")), "blob": "AP/+AA=="}))
    }),
];

const IMAGES: Inputs = &[
    ("an image between texts", |_, word| {
        Ok(vec![content::text(word), content::image("image/png", IMAGE)])
    }),
    ("two images", |_, _| {
        Ok(vec![content::image("image/png", IMAGE), content::image("image/gif", GIF)])
    }),
    ("a pasted image", |_, word| {
        Ok(vec![
            json!({"type": "image", "mimeType": "image/png", "data": IMAGE, "uri": format!("editor:///pasted/{word}")}),
        ])
    }),
];

fn text(text: String) -> Result<Vec<Value>, Stop> {
    Ok(vec![content::text(&text)])
}

fn link(uri: &str, name: &str) -> Result<Vec<Value>, Stop> {
    Ok(vec![json!({"type": "resource_link", "uri": uri, "name": name})])
}

fn embedded(resource: Value) -> Result<Vec<Value>, Stop> {
    Ok(vec![json!({"type": "resource", "resource": resource})])
}

fn uri(chat: &Chat, name: &str) -> String {
    to_uri(&chat.path(name).to_string_lossy())
}

fn file(chat: &Chat, name: &str, content: impl AsRef<[u8]>) -> Result<String, Stop> {
    chat.put(name, content).map(|_| uri(chat, name))
}

pub async fn send(cx: Context, needs: Capability, inputs: Inputs) -> Result<(), Stop> {
    if !cx.subject.offers(needs) {
        return Err(Stop::skipped("the agent does not take this type of block"));
    }
    let mut chat = Chat::open(&cx).await?;
    for (what, blocks) in inputs {
        let blocks = blocks(&chat, &token())?;
        let is_binary = blocks.iter().any(|it| it["resource"]["blob"].is_string());
        let running = chat.start_with(blocks, Vec::new()).await?;
        let verdict =
            chat.finish(running).await.and_then(|played| match played.end.frame.error_code() {
                // The user is told that the model cannot read this type of file.
                Some(RpcError::INVALID_PARAMS) if is_binary => Ok(String::new()),
                _ => played.is_answered(&format!("a prompt with {what}")),
            });
        let has_failed = verdict.as_ref().is_err_and(|stop| stop.kind == StopKind::Wrong);
        cx.give("odd.1", verdict.map(|_| "each odd prompt was answered".to_owned()))?;
        if has_failed {
            // What it has kept of that prompt might fail the next.
            chat = chat.beside(Value::Null).await?;
        }
    }
    // A user may send an attachment with no word.
    if needs != Capability::Sessions {
        let alone = chat.beside(Value::Null).await?;
        let mut blocks = inputs[0].1(&alone, &token())?;
        blocks.retain(|block| block["type"] != "text");
        let mut turn = alone.client.prompt_with(&alone.session.id, blocks).await?;
        let verdict = turn.completes("a prompt with only an attachment").await;
        let is_mute = verdict.is_ok() && !turn.has_output && cx.subject.speaks.get() == Some(&true);
        cx.give(
            "odd.1",
            if is_mute {
                Err(Stop::wrong("a prompt with only an attachment got no answer"))
            } else {
                verdict
            },
        )?;
    }
    chat.client.settle().await
}
