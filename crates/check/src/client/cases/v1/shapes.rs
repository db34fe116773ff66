//! `fs/*` and `terminal/*` in every shape that the schema allows, and on files and commands that are
//! out of the ordinary. Every path is in the turn's folder, and every command is a program of ours.

use std::collections::HashSet;
use std::fs;

use interop_engine::{CaseResult, Message, Stop};
use interop_judge::shapes::{Shape, Way};
use interop_protocol::{Capability, method};
use interop_stand_in::{Job, Program, Step};
use serde_json::{Value, json};

use super::files::stored;
use super::script::Terminal;
use super::terminals::final_output;
use crate::client::agent::{SAMPLE, text_of};
use crate::client::cases::answers::granted;
use crate::client::turn::HeldTurn;
use crate::{lock, samples};

const ODD_NAME: &str = "a b #1 %20 é [x].txt";
/// Far more than a pipe holds.
const LARGE_LINES: usize = 4000;

/// The shapes of a request in which these members are as given.
fn shapes(turn: &HeldTurn, definition: &str, given: &Value) -> Vec<Shape> {
    let advise = |_: &str, key: &str| given.get(key).cloned().map(samples::only);
    let shapes = samples::of(turn.version(), definition, advise);
    lock(&turn.subject.sent).extend(shapes.iter().flat_map(|shape| shape.choices.iter().cloned()));
    // A person may have to allow each.
    let is_due = |it: &Shape| {
        turn.subject.person.is_none() || matches!(it.choice.way, Way::Least | Way::AllNull)
    };
    shapes.into_iter().filter(is_due).collect()
}

fn failed_on(method: &str, shape: &Shape, stop: Stop) -> Stop {
    let what = format!("{method} with {shape}");
    Stop { detail: format!("for {what}: {stop}"), ..stop }.because(what)
}

fn needs(turn: &HeldTurn, capability: Capability) -> Result<(), Stop> {
    let why = || {
        Stop::skipped(format!(
            "needs the client capability `{}`",
            turn.version().name_of(capability)
        ))
    };
    turn.subject.offers(capability).then_some(()).ok_or_else(why)
}

/// Null means the same as absent, and `_meta` changes nothing.
pub async fn reads(turn: HeldTurn) -> CaseResult {
    const READ: &str = method::v1::READ_FILE;
    let path = text_of(&turn.folder()?.join(SAMPLE.0));
    let given = json!({"path": [path], "line": [2, 1, u32::MAX], "limit": [2, 0, u32::MAX]});
    let shapes = shapes(&turn, "ReadTextFileRequest", &given);
    granted(&*turn.ask(READ, json!({"path": path})).await?)?;
    for shape in &shapes {
        let mut plain = shape.value.clone();
        plain
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|key, it| key != "_meta" && !it.is_null()));
        if plain["limit"] == u32::MAX {
            plain = json!({"path": path});
        }
        let wanted = turn.ask(READ, plain.clone()).await?;
        let answer = turn.call(READ, turn.in_session(shape.value.clone())).await;
        let answer = answer.map_err(|stop| failed_on(READ, shape, stop))?;
        let text =
            |it: &Message| it["result"]["content"].as_str().map(|it| it.trim_end().to_owned());
        if text(&answer) != text(&wanted) {
            return Err(failed_on(
                READ,
                shape,
                Stop::wanted(format_args!("the answer to {plain}"), &answer),
            ));
        }
    }
    Ok(format!("read a file by requests in {} shapes", shapes.len()))
}

/// An editor may change line ends, so those are not compared.
pub async fn odd_reads(turn: HeldTurn) -> CaseResult {
    needs(&turn, Capability::ReadFile)?;
    let folder = turn.folder()?;
    granted(
        &*turn.ask(method::v1::READ_FILE, json!({"path": text_of(&folder.join(SAMPLE.0))})).await?,
    )?;
    for (index, (what, name, text)) in odd_files().into_iter().enumerate() {
        let path = folder.join(format!("{index}{name}"));
        fs::write(&path, &text).map_err(Stop::unexercised)?;
        let answer = turn
            .call(method::v1::READ_FILE, turn.in_session(json!({"path": text_of(&path)})))
            .await?;
        if !answer["result"]["content"].as_str().is_some_and(|it| it.lines().eq(text.lines())) {
            return Err(Stop::wanted(format_args!("the text of {what}"), &answer));
        }
    }
    // Any answer will do for these.
    fs::write(folder.join("bytes.bin"), b"\xff\xfe\0\x80").map_err(Stop::unexercised)?;
    for path in [folder.join("bytes.bin"), folder] {
        let answer = turn
            .call(method::v1::READ_FILE, turn.in_session(json!({"path": text_of(&path)})))
            .await;
        answer.map_err(|stop| Stop {
            detail: format!("for a folder or a file that is not text: {stop}"),
            ..stop
        })?;
    }
    Ok("read files that are empty, large or oddly named".to_owned())
}

pub async fn odd_writes(turn: HeldTurn) -> CaseResult {
    const WRITE: &str = method::v1::WRITE_FILE;
    needs(&turn, Capability::WriteFile)?;
    let folder = turn.folder()?;
    let ordinary = folder.join("ordinary.txt");
    for shape in shapes(
        &turn,
        "WriteTextFileRequest",
        &json!({"path": [text_of(&ordinary)], "content": ["Text.\n"]}),
    ) {
        let answer = turn.ask(WRITE, shape.value.clone()).await?;
        match shape.choice.way {
            Way::Least if answer.error_code().is_some() => {
                return Err(Stop::unexercised(format!("the client answered {answer}")));
            }
            Way::Least => stored(&turn, &ordinary, "Text.\n").await.map_err(Stop::unexercised)?,
            _ if answer.error_code().is_some() => {
                return Err(failed_on(WRITE, &shape, Stop::wanted("a result", &answer)));
            }
            _ => {}
        }
    }
    let nested =
        ("a file in a folder that does not exist yet", "/new/file.txt", "Text.\n".to_owned());
    for (index, (what, name, text)) in odd_files().into_iter().chain([nested]).enumerate() {
        let path = folder.join(format!("written-{index}{name}"));
        let answer = turn
            .call(WRITE, turn.in_session(json!({"path": text_of(&path), "content": text})))
            .await?;
        if answer.error_code().is_some() {
            return Err(Stop::wanted(format_args!("{what} to be written"), &answer));
        }
        let is_stored = stored(&turn, &path, &text).await;
        is_stored
            .map_err(|stop| Stop { detail: format!("for {what}: {stop}"), ..stop }.because(what))?;
    }
    Ok("wrote files that are empty, large, oddly named or in a new folder".to_owned())
}

/// What each is, its name, and its text.
fn odd_files() -> [(&'static str, &'static str, String); 4] {
    [
        ("an empty file", "empty.txt", String::new()),
        ("a file with an odd name", ODD_NAME, "Text.\n".to_owned()),
        (
            "a file with tabs, blank lines and no last line end",
            "odd.txt",
            "\n\ta \\n $& %s \"é😀\"  \n\n\nb".to_owned(),
        ),
        (
            "a file of 4,000 lines",
            "large.txt",
            (0..LARGE_LINES).map(|line| format!("line {line}\n")).collect(),
        ),
    ]
}

/// The program is an executable of its own, so that `args` can be absent.
pub async fn commands(turn: HeldTurn) -> CaseResult {
    const CREATE: &str = method::v1::CREATE_TERMINAL;
    turn.can_ask(method::v1::WAIT_FOR_EXIT)?;
    let job = Job::Steps(vec![Step::Print("ran".to_owned()), Step::PrintArguments]);
    let program = Program::without_arguments(job, &turn.folder()?).map_err(Stop::unexercised)?;
    let given = json!({
        "command": [program.command],
        "args": [["plain"], [], ["", "$HOME", "*", "it's \"so\"", "a;b", "é"]],
        "name": ["ACP_RUN_WORD"],
        "value": ["given", "", "a=b c"],
        "cwd": [text_of(&turn.folder()?)],
        "outputByteLimit": [1000, 1_u64 << 32],
    });
    let mut shapes = shapes(&turn, "CreateTerminalRequest", &given);
    // Some clients take seconds over a terminal, so each choice is tried only once.
    let mut tried = HashSet::new();
    shapes.retain(|it| {
        let is_left_out = matches!(it.choice.way, Way::Absent | Way::Present)
            || it.choice.way == Way::Value("large".to_owned());
        !is_left_out && tried.insert(it.choice.clone())
    });
    for shape in &shapes {
        let ran = async {
            let answer = turn.ask(CREATE, shape.value.clone()).await?;
            let created = answer.result().ok_or_else(|| Stop::wanted("a terminal", &answer))?;
            let terminal = Terminal::of(&turn, program.clone(), created)?;
            let args =
                shape.value["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let wanted = format!("ran<{}>", args.collect::<Vec<_>>().join("><"));
            let verdict = async {
                terminal.ask(method::v1::WAIT_FOR_EXIT).await?;
                let fits = |it: &Message| {
                    it["result"]["output"].as_str().is_some_and(|it| it.contains(&wanted))
                };
                terminal
                    .output_with(&format!("the output {wanted:?}"), turn.subject.timeout, fits)
                    .await
            };
            let verdict = verdict.await.map(|_| String::new());
            // The program is needed for the next shape.
            terminal.release(verdict).await
        };
        ran.await.map_err(|stop| match shape.choice.way {
            Way::Least => {
                Stop::unexercised(format!("the client did not run a program of ours: {stop}"))
            }
            _ => failed_on(CREATE, shape, stop),
        })?;
    }
    Ok(format!("ran a command by requests in {} shapes", shapes.len()))
}

pub async fn odd_commands(turn: HeldTurn) -> CaseResult {
    needs(&turn, Capability::Terminal)?;
    let large = (1..=LARGE_LINES).map(|line| format!("line {line} of a long log\n")).collect();
    for (what, first) in [
        ("a little output", None),
        ("much output", Some(Step::Print(large))),
        ("output that is not UTF-8", Some(Step::PrintBytes(b"\xff\xfe\n".to_vec()))),
    ] {
        let is_control = first.is_none();
        let steps: Vec<_> =
            first.into_iter().chain([Step::Print("the-end\n".to_owned())]).collect();
        let terminal = Terminal::start(&turn, &steps, json!({"outputByteLimit": 1 << 20})).await?;
        let verdict = async {
            // As agents do, so that the user can follow it.
            let content = json!([{"type": "terminal", "terminalId": terminal.id}]);
            let call = json!({"toolCallId": format!("run-{}", fastrand::u32(..)), "title": "A command", "kind": "execute", "status": "completed", "content": content});
            turn.update(turn.version().tool_call(call)).await?;
            final_output(&terminal).await?;
            let has_end = |it: &Message| {
                it["result"]["output"].as_str().is_some_and(|it| it.contains("the-end"))
            };
            terminal.output_with("the last line of the output", turn.subject.timeout, has_end).await
        };
        let verdict = verdict.await.map(|_| String::new());
        terminal.conclude(verdict).await.map_err(|stop| match stop.kind {
            interop_engine::StopKind::Wrong if is_control => Stop::unexercised(stop),
            _ => Stop { detail: format!("for a command with {what}: {stop}"), ..stop },
        })?;
    }

    // An error will do, and so will a terminal whose command ends at once.
    let missing =
        turn.in_session(json!({"command": text_of(&turn.folder()?.join("no-such-program"))}));
    let ended = async {
        let answer = turn.call(method::v1::CREATE_TERMINAL, missing).await?;
        if let Some(id) = answer["result"].get("terminalId") {
            for method in [method::v1::WAIT_FOR_EXIT, method::v1::RELEASE_TERMINAL] {
                turn.call(method, turn.in_session(json!({"terminalId": id}))).await?;
            }
        }
        turn.survives_fences().await
    };
    ended.await.map_err(|stop| Stop {
        detail: format!("for a program that does not exist: {stop}"),
        ..stop
    })?;
    Ok("ran commands with much or odd output, and outlived one that does not exist".to_owned())
}
