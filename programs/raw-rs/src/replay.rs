//! An agent that plays its side of a recording, for the authors of clients.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use interop_engine::{Bindings, PeerOptions, Player};
use interop_replay::{Guard, RemarkKind, Replay};
use interop_report::printable;
use interop_wire::{Recorder, ServerOptions, Side, Transport};

use crate::meet;

/// A person may be operating the client, and take any time.
const PATIENCE: Duration = Duration::from_hours(24);

/// Plays the recording in this file to each client, and says on standard error where one departs
/// from it. On stdio it gives the exit code: that of the recorded agent, if the replay ended as that did.
pub async fn run(
    file: &Path,
    replay: &Replay,
    (transport, port): (Transport, u16),
    recorder: impl FnOnce() -> io::Result<Recorder>,
) -> anyhow::Result<u8> {
    let reads_input = transport == Transport::Stdio && file == Path::new("-");
    ensure!(!reads_input, "standard input is the client's; save the recording in a file");
    let scratch = replay.scratch().map_err(|error| anyhow!(error))?;
    let conversation = Arc::new(replay.source.read_one(file).map_err(|error| anyhow!(error))?);
    ensure!(
        conversation.has_side(Side::Agent),
        "{}: it has no message of the agent",
        file.display()
    );
    let steps = Arc::new(conversation.steps(Side::Agent, &mut HashSet::new()));
    let (code, is_trusted) = (Arc::new(AtomicU8::new(0)), replay.source.trust);
    let options = ServerOptions { recorder: recorder()?, ..ServerOptions::default() };
    let each = |connection: interop_wire::Connection| {
        let (conversation, steps, code) = (conversation.clone(), steps.clone(), code.clone());
        let (scratch, recorder) = (scratch.clone(), connection.link.log().recorder().clone());
        async move {
            let say = |text: String| {
                let _ = writeln!(
                    io::stderr(),
                    "acp-run replay: {}",
                    printable(&recorder.masked(&text))
                );
            };
            let mut guard = Guard::new(&conversation, Side::Agent, is_trusted, scratch, |it| {
                let is_withheld = it.kind == RemarkKind::Changed && !is_trusted;
                say(format!("{it}{}", if is_withheld { " (see --trust)" } else { "" }));
            });
            let mut bindings = Bindings::default();
            let mut player = Player::new(connection, PATIENCE, &steps, &mut bindings, &mut guard);
            match player.play().await {
                Ok(()) if player.has_closed() => {}
                Ok(()) => player.linger().await,
                Err(stop) => say(format!("at #{} of the recording, {stop}", player.origin())),
            }
            player.report_absences();
            if player.has_closed() {
                code.store(conversation.agents_exit.unwrap_or_default(), Ordering::Relaxed);
            }
            let _ = player.peer().within(PeerOptions::default().timeout).close().await;
        }
    };
    meet::serve(transport, port, options, each).await?;
    Ok(code.load(Ordering::Relaxed))
}
