//! What a session is seen to do, and whether it still does once it was reached in another way.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;

use interop_engine::{CaseResult, Message, Stop, StopKind};
use interop_mock_model::{Call, Step};
use interop_protocol::{Capability, Reopen, content, method};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::chat::{Chat, Place, making};
use super::{cancel_while_held, ends_cancelled, until_held};
use crate::agent::cases::mcp_server::McpServer;
use crate::agent::cases::settings::items;
use crate::agent::context::Context;
use crate::agent::host::Consent;
use crate::agent::subject::{no_scratch, token};
use crate::agent::turn_end::update_of;

/// An agent may connect its servers, and list its commands, after it has answered.
const BACKGROUND: Duration = Duration::from_secs(2);
const HAS_PICKERS: &str = "report its";
const HAS_COMMANDS: &str = "announce its commands";

/// What a session did, each in words that follow "it does not".
#[derive(Default, PartialEq)]
pub struct Abilities(BTreeSet<String>);

impl Abilities {
    /// Plays a turn with tools, and one that is cancelled. The error is why the first failed.
    pub async fn of(chat: &mut Chat, server: Option<&McpServer>) -> Result<Self, Stop> {
        let (errand, secret) = (chat.errand(Consent::Allow), token());
        let file = chat.put(&format!("{errand}.md"), &secret)?;
        let calls = [making(&errand), Call::Read(file)].map(|call| Step::Call(vec![call]));
        let played = chat.play(calls.to_vec()).await?;
        played.is_answered("a prompt with tools")?;
        if let Some(stop) = chat.client.host.progress(&errand).refusal() {
            return Err(stop);
        }
        let is_held = !chat.cx.knows_that_cancels_stall();
        let mut second = chat.start(is_held.then_some(Step::Hold).into_iter().collect()).await?;
        if is_held {
            until_held(&mut second.turn, &second.cue).await?;
            let was_stuck = cancel_while_held(&chat.client, &mut second.turn, &second.cue).await?;
            chat.cx
                .give("cancel.1", ends_cancelled(&chat.cx, second.turn.end().await, was_stuck))?;
        }
        let last = chat.finish(second).await?;
        // A cancel names no turn, so the agent may still be acting on it.
        chat.client.settle().await?;

        let (version, setup, id) = (chat.client.version, &chat.session.setup, &chat.session.id);
        let news = chat.since_setup.drain();
        let reports: Vec<&Value> =
            news.iter().filter_map(|it| update_of(it, id)).chain([setup]).collect();
        let has_update = |kind: &str| played.updates().any(|(it, _)| it["sessionUpdate"] == kind);
        let uses = |prefix: &str| {
            played.messages.iter().any(|it| it.method().is_some_and(|it| it.starts_with(prefix)))
        };
        let folder = Path::new(&chat.session.cwd).file_name().unwrap_or_default().to_string_lossy();
        let seen = [
            ("ask for permission", played.permission_requests() > 0),
            ("run a command in its folder", chat.path(&format!("{errand}.txt")).exists()),
            ("read a file", played.heard.body.contains(&secret)),
            ("send its answer", played.said.contains("That was")),
            ("use the client's terminal", uses("terminal")),
            ("use the client's files", uses("fs")),
            ("report its usage", has_update("usage_update")),
            ("give the model instructions", !played.heard.request.instructions.is_empty()),
            (
                "tell the model its folder",
                folder.is_ascii() && played.heard.request.instructions.contains(&*folder),
            ),
            (
                "offer the tools of its MCP server",
                server.is_some_and(|it| it.is_offered(&last.heard)),
            ),
            (
                HAS_COMMANDS,
                reports.iter().any(|it| items(&it["availableCommands"]).next().is_some()),
            ),
            (&format!("{HAS_PICKERS} modes"), version.mode_in(setup).is_some()),
            (
                &format!("{HAS_PICKERS} config options"),
                reports.iter().any(|it| items(&it["configOptions"]).next().is_some()),
            ),
        ];
        Ok(Self(
            seen.into_iter().filter(|(_, does)| *does).map(|(what, _)| what.to_owned()).collect(),
        ))
    }

    /// Judges by `rule` whether a session, which `how` describes, still does all of this.
    pub async fn are_kept(
        &self,
        chat: &mut Chat,
        server: Option<&McpServer>,
        [rule, how]: [&str; 2],
    ) -> Result<(), Stop> {
        let cx = chat.cx.clone();
        let mut now = Self::default();
        for is_retry in [false, true] {
            if is_retry {
                sleep(BACKGROUND).await;
            }
            match Self::of(chat, server).await {
                Ok(seen) => now.0.extend(seen.0),
                Err(stop) if stop.kind == StopKind::Wrong => {
                    return cx.give(
                        rule,
                        Err(Stop { detail: format!("{stop}; this was {how}"), ..stop }),
                    );
                }
                Err(stop) => return Err(stop),
            }
            if self.0.is_subset(&now.0) {
                return cx.give(rule, Ok("it could do all that a new session can".to_owned()));
            }
        }
        for lost in self.0.difference(&now.0) {
            let stop = Stop::wrong(format!("{how}, it does not {lost}, as a new session does"));
            cx.give(rule, Err(stop.because(format!("does not {lost}"))))?;
        }
        Ok(())
    }

    /// Without what a client already knows of a session that it has open.
    pub fn in_turns(mut self) -> Self {
        self.0.retain(|it| !it.starts_with(HAS_PICKERS) && it != HAS_COMMANDS);
        self
    }
}

/// A session with a past is taken up again in one way and one place.
pub async fn reopened(cx: Context, way: Reopen, place: Place) -> Result<(), Stop> {
    if !cx.subject.offers(way.capability()) {
        return Err(Stop::skipped("the agent does not take up sessions in this way"));
    }
    let mut server = McpServer::with_tool(&cx)?;
    let named = |server: &Option<McpServer>| json!({"mcpServers": server.iter().map(|it| &it.entry).collect::<Vec<_>>()});
    let mut chat = Chat::open_with(&cx, named(&server)).await?;
    let thought = token();
    chat.play(vec![Step::Think(format!("Perhaps {thought}."))]).await?;
    let mut abilities = Abilities::of(&mut chat, server.as_ref()).await.map_err(without_control)?;
    chat.leave(place).await?;
    if place == Place::NewProcess && cx.subject.offers(Capability::List) {
        cx.give("reopen.3", is_listed(&chat).await)?;
    }
    match place {
        Place::Open => abilities.0.retain(|it| it != HAS_COMMANDS),
        _ => server = McpServer::with_tool(&cx)?,
    }
    chat.reopen(way, place, named(&server)).await?;
    let how = format!(
        "after {}{}",
        chat.session.reopening(way, Value::Null).0,
        match place {
            Place::Open => " of an open session",
            Place::Closed => " of a closed session",
            Place::NewProcess => " in a new process",
        }
    );

    chat.still_works(["load.5", place.memory_rule()], "it was taken up again").await?;
    abilities.are_kept(&mut chat, server.as_ref(), ["reopen.1", &how]).await?;
    if cx.subject.offers(Capability::Replay) {
        // What was said after the first reopening has to be stored as well.
        chat.leave(place).await?;
        chat.reopen(Reopen::WithReplay, place, named(&server)).await?;
        cx.give("reopen.2", is_replayed(&mut chat, &thought))?;
        chat.still_works(["load.5", place.memory_rule()], "it was taken up again").await?;
    }
    Ok(())
}

fn without_control(stop: Stop) -> Stop {
    if stop.kind == StopKind::Wrong {
        Stop::unexercised(format!("in a new session, {stop}"))
    } else {
        stop
    }
}

async fn is_listed(chat: &Chat) -> CaseResult {
    let page = chat.client.peer.call(method::LIST, json!({"cwd": chat.session.cwd})).await?;
    match page.result() {
        Some(result) if items(&result["sessions"]).any(|it| it["sessionId"] == chat.session.id) => {
            Ok("a session was listed under its folder".to_owned())
        }
        Some(result) if result["nextCursor"].is_string() => {
            Err(Stop::unexercised("the list has further pages"))
        }
        _ => Err(Stop::wanted("a list with the session of this folder", &page)),
    }
}

fn is_replayed(chat: &mut Chat, thought: &str) -> CaseResult {
    let replayed = chat.since_setup.drain();
    let updates: Vec<(&Value, &Message)> =
        replayed.iter().filter_map(|it| Some((update_of(it, &chat.session.id)?, &**it))).collect();
    let text_of = |side: &str| -> String {
        let blocks = updates
            .iter()
            .filter_map(|(it, _)| content::blocks_in(it))
            .filter(|(kind, _)| kind.starts_with(side));
        blocks.flat_map(|(_, blocks)| blocks).filter_map(|it| it["text"].as_str()).collect()
    };
    let (asked, said) = (text_of("user"), text_of("agent_message"));
    let counts: Vec<_> = chat
        .past
        .iter()
        .flat_map(|[marker, word]| [asked.matches(marker).count(), said.matches(word).count()])
        .collect();
    if counts.iter().take(2).any(|count| *count == 0) {
        return Err(Stop::unexercised("the first turn was not replayed"));
    }
    let tools = || updates.iter().filter(|(it, _)| it["toolCallId"].is_string());
    let is_over = |id: &Value| {
        tools().any(|(it, _)| {
            it["toolCallId"] == *id
                && it["status"].as_str().is_some_and(|it| !["pending", "in_progress"].contains(&it))
        })
    };
    let had_tools = chat.had_tool_calls;
    Err(match tools().find(|(it, _)| !is_over(&it["toolCallId"])) {
        _ if counts.iter().any(|count| *count > 1) => Stop::wrong("the replay has a message twice"),
        _ if counts.contains(&0) => Stop::wrong("the replay lacks a later turn"),
        _ if said.contains(thought) => Stop::wrong("the replay has reasoning as an answer"),
        Some((_, open)) => {
            Stop::wrong("a tool call of the replay has no final status").showing(open)
        }
        None if had_tools && tools().next().is_none() => {
            Stop::wrong("the replay has none of the tool calls")
        }
        None => {
            return Ok("the replay had each message once, and its tool calls had ended".to_owned());
        }
    })
}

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
    let mut abilities = Abilities::of(&mut plain, None).await.map_err(without_control)?;
    abilities.0.retain(|it| it != "tell the model its folder");
    let lists = cx.subject.offers(Capability::List) && is_listed(&plain).await.is_ok();
    let _ = plain.leave(Place::Closed).await;
    let reopens = match plain.any_way() {
        Ok(way) => plain.reopen(way, Place::Closed, Value::Null).await.ok().map(|_| way),
        Err(_) => None,
    };
    for (what, make) in FOLDERS {
        let how = format!("in a folder {what}");
        let cwd = make(Path::new(&cx.subject.new_cwd()?)).map_err(no_scratch)?;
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
