//! `terminal/*`.

use std::sync::Arc;
use std::time::Duration;

use interop_engine::{CaseResult, Message, Stop, StopKind, frames};
use interop_process::Usage;
use interop_process::files::real_path;
use interop_protocol::{Capability, Version, code, method};
use interop_stand_in::{Note, Step};
use serde_json::{Value, json};

use super::script::Terminal;
use crate::client::agent::text_of;
use crate::client::cases::answers::{eventually, granted, refused_with, served};
use crate::client::fence::harmless_permission;
use crate::client::turn::HeldTurn;
use crate::lock;

/// For a request whose silence is the very fault that the case looks for.
fn promptly<T>(answer: Result<T, Stop>, fault: &str) -> Result<T, Stop> {
    answer.map_err(|stop| match stop.kind {
        StopKind::Timeout => Stop::wrong(format!("{fault}: {stop}")),
        _ => stop,
    })
}

fn text(answer: &Message) -> &str {
    answer["result"]["output"].as_str().unwrap_or_default()
}

pub async fn create(turn: HeldTurn) -> CaseResult {
    let cwd = turn.folder()?;
    let steps = [Step::NoteStart("ACP_RUN_WORD".to_owned()), Step::Hold];
    let env = json!([{"name": "ACP_RUN_WORD", "value": "given"}]);
    let params = json!({"args": ["two words"], "env": env, "cwd": text_of(&cwd)});
    let (program, answer) = Terminal::request(&turn, &steps, params).await?;
    let has_started = program.note(Note::Folder).is_some();
    let answer = if has_started { promptly(answer, "it waits for the command") } else { answer };
    let terminal = Terminal::of(&turn, program.clone(), served(&*answer?)?)?;
    let verdict = async {
        let no_start =
            |_: &Stop| *lock(&turn.unanswered) = Some(method::v1::CREATE_TERMINAL.to_owned());
        terminal.holding().await.inspect_err(no_start)?;
        let seen = [Note::Arguments, Note::Variable, Note::Folder].map(|it| program.note(it));
        let seen = seen.into_iter().collect::<Option<Vec<_>>>();
        let seen = seen.ok_or_else(|| Stop::unexercised("the command's notes are gone"))?;
        let cwd = real_path(cwd).map_err(Stop::unexercised)?;
        let wanted =
            [("`args`", "two words"), ("`env`", "given"), ("`cwd`", &cwd.to_string_lossy())];
        match wanted.into_iter().zip(seen).find(|((_, wanted), got)| wanted != got) {
            Some(((what, wanted), got)) => Err(Stop::wrong(format!(
                "by {what} the command should see {wanted:?}, not {got:?}"
            ))),
            None => Ok("started a command with its `args`, `env` and `cwd`".to_owned()),
        }
    };
    let verdict = verdict.await;
    terminal.conclude(verdict).await
}

pub async fn output(turn: HeldTurn) -> CaseResult {
    let steps = [Step::Print("early\n".to_owned()), Step::Hold];
    let terminal = Terminal::start(&turn, &steps, json!({})).await?;
    let verdict = async {
        terminal.holding().await.map_err(Stop::unexercised)?;
        let (limit, has_all) = (turn.subject.timeout, |it: &Message| text(it).contains("early"));
        let so_far = terminal.output_with("the output so far", limit, has_all);
        let so_far = promptly(so_far.await, "it waits for the command")?;
        if !so_far["result"]["exitStatus"].is_null() {
            return Err(Stop::wanted("no `exitStatus` while the command runs", &so_far));
        }
        terminal.let_go();
        let has_ended = |it: &Message| it["result"]["exitStatus"].is_object();
        let wanted = "an `exitStatus` once the command has ended";
        let at_end = terminal.output_with(wanted, limit, has_ended).await?;
        if !has_all(&at_end) || at_end["result"]["truncated"] == true {
            return Err(Stop::wanted("all the output again, and not `truncated`", &at_end));
        }
        Ok("gave the output so far, and the exit status only at the end".to_owned())
    };
    let verdict = verdict.await;
    terminal.conclude(verdict).await
}

/// The two streams have no order between them, so one may be taken in after the other.
pub async fn standard_error(turn: HeldTurn) -> CaseResult {
    let steps = [Step::PrintError("to-error\n".to_owned()), Step::Print("to-output\n".to_owned())];
    let terminal = Terminal::start(&turn, &steps, json!({})).await?;
    let verdict = async {
        let has_errors = |answer: &Message| text(answer).contains("to-error");
        let wanted = "the line `to-error`, which the command wrote to its standard error";
        if !has_errors(&*final_output(&terminal).await?) {
            terminal.output_with(wanted, turn.subject.linger, has_errors).await?;
        }
        Ok("gave the command's standard error as output".to_owned())
    };
    let verdict = verdict.await;
    terminal.conclude(verdict).await
}

/// A shell between the client and the command turns a signal into an exit code, which will do.
pub async fn wait(turn: HeldTurn) -> CaseResult {
    let steps = [Step::Sleep(Duration::from_millis(50)), Step::Exit(7)];
    ends(&turn, &steps, "the `exitCode` 7", |exit| exit["exitCode"] == 7).await?;
    let is_failure = |exit: &Value| {
        !exit["signal"].is_null() || !exit["exitCode"].is_null() && exit["exitCode"] != 0
    };
    let wanted = "a `signal`, or an `exitCode` other than 0, for a command that a signal ended";
    ends(&turn, &[Step::Die], wanted, is_failure).await
}

async fn ends(
    turn: &HeldTurn,
    steps: &[Step],
    wanted: &str,
    fits: fn(&Value) -> bool,
) -> CaseResult {
    let terminal = Terminal::start(turn, steps, json!({})).await?;
    let verdict = terminal.ask(method::v1::WAIT_FOR_EXIT).await.and_then(|answer| {
        match fits(granted(&answer)?) {
            true => Ok("told how the command ended".to_owned()),
            false => Err(Stop::wanted(wanted, &answer)),
        }
    });
    terminal.conclude(verdict).await
}

pub async fn limit(turn: HeldTurn) -> CaseResult {
    let steps = [Step::Print(format!("head{}tail", "-".repeat(200)))];
    let terminal = Terminal::start(&turn, &steps, json!({"outputByteLimit": 50})).await?;
    let verdict = final_output(&terminal).await.and_then(|answer| {
        let is_cut = text(&answer).len() <= 50 && text(&answer).trim_end().ends_with("tail");
        match is_cut && granted(&answer)?["truncated"] != false {
            true => Ok("kept the end of the output, and said that it was cut".to_owned()),
            false => Err(Stop::wanted("the last 50 bytes at most, and `truncated`", &answer)),
        }
    });
    terminal.conclude(verdict).await
}

/// The limit falls inside a character whether the client counts bytes or UTF-16 units.
pub async fn cut_character(turn: HeldTurn) -> CaseResult {
    const CHARACTERS: usize = 100;
    let steps = [Step::Print("😀".repeat(CHARACTERS))];
    let terminal = Terminal::start(&turn, &steps, json!({"outputByteLimit": 101})).await?;
    let verdict = final_output(&terminal).await.and_then(|answer| {
        let whole = text(&answer).matches('😀').count();
        // Half a surrogate pair makes the frame unreadable.
        if answer.json.is_none() || whole > 0 && text(&answer).contains('\u{fffd}') {
            return Err(Stop::wanted("output that is cut between characters", &answer));
        }
        match whole {
            0 | CHARACTERS => Err(Stop::unexercised(format!("nothing was cut in {answer}"))),
            _ => Ok("cut the output between characters".to_owned()),
        }
    });
    terminal.conclude(verdict).await
}

/// A client may read the last of the output after it has seen the exit.
pub async fn final_output(terminal: &Terminal) -> Result<Arc<Message>, Stop> {
    terminal.ask(method::v1::WAIT_FOR_EXIT).await?;
    let has_output = |answer: &Message| answer.json.is_none() || !text(answer).is_empty();
    let limit = terminal.turn.subject.timeout;
    terminal.output_with("some output", limit, has_output).await.map_err(Stop::unexercised)
}

/// As an agent builds a time limit: it kills the command while it waits for the exit.
pub async fn kill(turn: HeldTurn) -> CaseResult {
    turn.can_ask(method::v1::WAIT_FOR_EXIT)?;
    let terminal = Terminal::start(&turn, &[Step::Hold], json!({})).await?;
    let verdict = async {
        let pid = terminal.running().await?;
        let waiting = turn
            .call(method::v1::WAIT_FOR_EXIT, turn.in_session(json!({"terminalId": terminal.id})));
        let killing = async {
            granted(&*promptly(
                terminal.ask(method::v1::KILL_TERMINAL).await,
                "a pending wait holds it up",
            )?)?;
            eventually(&turn, "the killed command to end", || is_gone(pid)).await
        };
        let waiting = async { promptly(waiting.await, "the kill does not end a wait") };
        tokio::try_join!(biased; waiting, killing)?;
        for method in [method::v1::TERMINAL_OUTPUT, method::v1::WAIT_FOR_EXIT] {
            let answer = terminal.ask(method).await?;
            if answer.error_code().is_some() {
                return Err(Stop::wanted(format_args!("{method} to work after a kill"), &answer));
            }
        }
        Ok("ended the command, and kept its terminal".to_owned())
    };
    let verdict = verdict.await;
    terminal.conclude(verdict).await
}

pub async fn release(turn: HeldTurn) -> CaseResult {
    let terminal = Terminal::start(&turn, &[Step::Hold], json!({})).await?;
    let pid = match terminal.running().await {
        Ok(pid) => pid,
        Err(stop) => return terminal.conclude(Err(stop)).await,
    };
    let answer = terminal.ask(method::v1::RELEASE_TERMINAL).await?;
    if answer.error_code().is_some() {
        return Err(Stop::wanted("a running terminal to be released", &answer));
    }
    eventually(&turn, "the released command to end", || is_gone(pid)).await?;
    turn.breaking("term.10", method::v1::TERMINAL_OUTPUT);
    let answer = terminal.ask(method::v1::TERMINAL_OUTPUT).await?;
    match answer.result() {
        Some(_) => Err(Stop::wanted("an error for a released terminal", &answer)),
        None => Ok("ended the command, and forgot its terminal".to_owned()),
    }
}

fn is_gone(pid: u32) -> Option<()> {
    Usage::of(pid).is_none().then_some(())
}

pub async fn unknown(turn: HeldTurn) -> CaseResult {
    turn.breaking("term.10", "acp-run-none");
    let answer =
        turn.ask(method::v1::TERMINAL_OUTPUT, json!({"terminalId": "acp-run-none"})).await?;
    if answer.error_code() == Some(interop_engine::RpcError::METHOD_NOT_FOUND) {
        granted(&answer)?;
    }
    refused_with(code::NOT_FOUND, &answer)
}

/// Withdraws a wait for a command, or if there is none to be had, a request that is quick.
pub async fn withdraw(turn: HeldTurn) -> CaseResult {
    let can_wait = turn.subject.offers(Capability::Terminal)
        && turn.can_ask(method::v1::WAIT_FOR_EXIT).is_ok();
    let terminal = match can_wait {
        true => Terminal::start(&turn, &[Step::Hold], json!({})).await.ok(),
        false => None,
    };
    let (method, params) = match &terminal {
        Some(terminal) => {
            (method::v1::WAIT_FOR_EXIT, turn.in_session(json!({"terminalId": terminal.id})))
        }
        None if turn.version() == Version::V2
            && turn.can_ask(method::REQUEST_PERMISSION).is_ok() =>
        {
            let params = harmless_permission(Version::V2, "Do not answer this: it is withdrawn");
            (method::REQUEST_PERMISSION, turn.in_session(params))
        }
        None => turn.fence_request()?,
    };
    let id = turn.peer.fresh_id();
    let withdrawing = async {
        turn.notify(method::CANCEL_REQUEST, json!({"requestId": id})).await?;
        // A client that serves one request at a time gets to this only after the wait.
        let _ = tokio::time::timeout(turn.subject.linger / 5, turn.fence()).await;
        terminal.iter().for_each(Terminal::let_go);
        Ok(())
    };
    let answer = turn.exchange(&id, method, frames::request(&id, method, params));
    let verdict = match tokio::try_join!(biased; answer, withdrawing) {
        Ok(_) => Ok(format!("still answered a withdrawn {method}")),
        // To die of the notification is a fault with a case of its own.
        Err(stop) if stop.kind == StopKind::Closed => return Err(Stop::unexercised(stop)),
        Err(stop) => Err(Stop { detail: format!("after `$/cancel_request`: {stop}"), ..stop }),
    };
    match terminal {
        Some(terminal) => terminal.conclude(verdict).await,
        None => verdict,
    }
}
