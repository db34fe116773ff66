//! Agents that the client starts.

use std::process::Command;

use interop_transcript::What;
use interop_wire::{Connection, Exit, spawn};

use crate::support::{EventLog, next, soon};

fn bash(script: &str, tape: &EventLog) -> Connection {
    let mut command = Command::new("bash");
    command.args(["-c", script]).env("SOME_API_KEY", "marker-0123");
    spawn(command, &tape.recorder(), None).unwrap()
}

#[tokio::test]
async fn the_last_words_and_the_exit_are_kept() {
    let tape = EventLog::default();
    let mut agent = bash(r"printf 'one\r\n\n  \ntwo'; echo key $SOME_API_KEY >&2; exit 3", &tape);
    assert_eq!(next(&mut agent).await.bytes, "one\r");
    assert_eq!(next(&mut agent).await.bytes, "two");
    let exit = soon(agent.link.exited()).await;
    assert_eq!(exit, Some(Exit { code: Some(3), signal: None, killed: false }));
    assert!(agent.link.stderr_tail()[0].starts_with("key masked-"));

    let events = tape.events();
    assert_eq!(tape.frames().len(), 4);
    assert!(events.iter().any(|what| matches!(what, What::Frame(frame) if frame.unterminated)));
    assert!(events.contains(&What::Exit { code: Some(3), signal: None, killed: false }));
    assert!(!format!("{events:?}").contains("marker-0123"));
}

#[tokio::test]
async fn a_flood_on_stderr_neither_blocks_the_agent_nor_fills_the_transcript() {
    let tape = EventLog::default();
    let mut agent = bash("head -c 20000000 /dev/zero >&2; echo done", &tape);
    assert_eq!(next(&mut agent).await.bytes, "done");
    let length = |what: &What| if let What::Stderr { text } = what { text.len() } else { 0 };
    assert!((1..5_000_000).contains(&tape.events().iter().map(length).sum::<usize>()));
}

#[tokio::test]
async fn an_agent_that_overstays_its_close_is_stopped() {
    let agent = bash("exec sleep 600", &EventLog::default());
    soon(agent.link.close()).await.unwrap();
    assert_eq!(
        agent.link.exited().await,
        Some(Exit { code: None, signal: Some(15), killed: true })
    );
}

#[tokio::test]
async fn a_grandchild_that_holds_the_pipe_does_not_hide_the_agents_death() {
    let mut agent = bash("sleep 600 & exit 1", &EventLog::default());
    assert_eq!(soon(agent.receiver.recv()).await, None);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let error =
        spawn(Command::new("no-such-agent"), &EventLog::default().recorder(), None).unwrap_err();
    assert!(error.to_string().starts_with("cannot start no-such-agent: "), "{error}");
}
