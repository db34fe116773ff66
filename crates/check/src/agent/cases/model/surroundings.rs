//! Sessions in odd folders, and with all that a client may add, beside a plain one.

use std::fs;
use std::path::Path;

use interop_engine::{Stop, StopKind};
use interop_process::files::symlink;
use interop_protocol::{Capability, content};
use serde_json::{Value, json};

use super::abilities::{Abilities, KNOWS_FOLDER, without_control};
use super::chat::{Chat, Place};
use super::reopening::is_listed;
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::context::Context;
use crate::agent::subject::{no_scratch, token};

/// Makes an odd folder inside an empty one, and returns its path as a client would give it.
type Folder = fn(&Path) -> std::io::Result<String>;

const FOLDERS: [(&str, Folder); 4] = [
    ("with spaces and other scripts in its path", |base| {
        made(&base.join("my projet é 项目 (1) #2 100%"))
    }),
    ("with a slash at its end", |base| Ok(made(base)? + "/")),
    ("behind a link", |base| {
        symlink(made(&base.join("real"))?, base.join("link"))?;
        Ok(base.join("link").display().to_string())
    }),
    ("with broken files in it", |base| {
        symlink("nowhere", base.join("dangling"))?;
        symlink("loop", base.join("loop"))?;
        fs::write(base.join("AGENTS.md"), b"caf\xe9 \xff\n")?;
        fs::write(base.join(".git"), "gitdir: nowhere\n")?;
        fs::create_dir(base.join(".env"))?;
        made(base)
    }),
];

fn made(folder: &Path) -> std::io::Result<String> {
    fs::create_dir_all(folder).map(|()| folder.display().to_string())
}

/// Later sessions of one process, each in an odd folder, and then taken up again.
pub async fn in_odd_folders(cx: Context) -> Result<(), Stop> {
    let mut plain = Chat::open(&cx).await?;
    let abilities =
        Abilities::of(&mut plain, None).await.map_err(without_control)?.but(KNOWS_FOLDER);
    let lists = cx.subject.offers(Capability::List) && is_listed(&plain).await.is_ok();
    let _ = plain.leave(Place::Closed).await;
    let reopens = match plain.any_way() {
        Ok(way) => plain.reopen(way, Place::Closed, Value::Null).await.ok().map(|_| way),
        Err(_) => None,
    };
    for (what, make) in FOLDERS {
        let how = format!("in a folder {what}");
        let cwd = match make(Path::new(&cx.subject.new_cwd()?)) {
            Err(error) if error.kind() == std::io::ErrorKind::Unsupported => continue,
            made => made.map_err(no_scratch)?,
        };
        let there = |stop: Stop| {
            Stop::wrong(format!("{how}: {stop}")).because(format!("{how}: {}", stop.cause()))
        };
        let mut chat = match plain.beside(json!({"cwd": cwd})).await {
            Err(stop) if stop.kind == StopKind::Wrong => {
                cx.give("odd.2", Err(Stop { frames: stop.frames.clone(), ..there(stop) }))?;
                continue;
            }
            chat => chat?,
        };
        abilities.are_kept(&mut chat, None, ["odd.2", &how]).await?;
        // An agent may list a session under the folder that a link leads to, which the monitor cannot know.
        let is_link = Path::new(&cwd).is_symlink();
        if lists
            && !is_link
            && !chat.past.is_empty()
            && let Err(stop) = is_listed(&chat).await
        {
            cx.give("odd.2", Err(if stop.kind == StopKind::Wrong { there(stop) } else { stop }))?;
        }
        let _ = chat.leave(Place::Closed).await;
        if let Some(way) = reopens.filter(|_| !chat.past.is_empty()) {
            let again = chat.reopen(way, Place::Closed, Value::Null).await;
            cx.give(
                "odd.2",
                again.map(|_| "it was taken up again".to_owned()).map_err(|stop| {
                    if stop.kind == StopKind::Unexercised { there(stop) } else { stop }
                }),
            )?;
        }
    }
    Ok(())
}

/// Whatever a client may name in `session/new`, one at a time.
pub async fn with_additions(cx: Context) -> Result<(), Stop> {
    let mut plain = Chat::open(&cx).await?;
    let abilities = Abilities::of(&mut plain, None).await.map_err(without_control)?;
    let (server, word) = (McpServer::with_tool(&cx)?, token());
    let additions = [
        (
            Capability::McpStdio,
            "an MCP server",
            json!({"mcpServers": [server.as_ref().map(|it| &it.entry)]}),
        ),
        (
            Capability::Directories,
            "a further directory",
            json!({"additionalDirectories": [cx.subject.new_cwd()?]}),
        ),
        (
            Capability::SystemPrompt,
            "a system prompt",
            json!({"systemPrompt": {"mode": "append", "content": [content::text(&format!("Remember {word}."))]}}),
        ),
    ];
    for (needs, what, more) in additions.into_iter().filter(|it| cx.subject.offers(it.0)) {
        let mut chat = plain.beside(more).await?;
        let heard = chat.begin().await?.heard;
        if needs == Capability::SystemPrompt && !heard.body.contains(&word) {
            cx.give(
                "model.1",
                Err(Stop::wrong("the session's system prompt did not reach the model")),
            )?;
        }
        abilities.are_kept(&mut chat, server.as_ref(), ["odd.4", &format!("with {what}")]).await?;
    }
    Ok(())
}

/// A session in a folder that does not exist may be refused. One that is made has to work.
pub async fn in_missing_folder(cx: Context) -> Result<(), Stop> {
    let mut plain = Chat::open(&cx).await?;
    plain.begin().await?;
    if let Ok(mut chat) = plain.beside(json!({"cwd": plain.path("missing")})).await {
        chat.still_works(
            ["odd.2", "model.9"],
            "a session was made in a folder that does not exist",
        )
        .await?;
    }
    fs::remove_dir_all(&plain.session.cwd).map_err(no_scratch)?;
    plain
        .beside(Value::Null)
        .await?
        .still_works(["odd.2", "model.9"], "another session's folder was removed")
        .await
        .map(drop)
}
