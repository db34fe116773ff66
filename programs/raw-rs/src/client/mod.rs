//! The client role: runs the probes against an agent, in order, on one connection while that lasts.

mod h2c;
mod http;
mod routing;
mod stdio;
mod target;
mod turns;

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use interop_contract::{Figures, Probes, list};
use interop_engine::{Case, CaseResult, RpcError, Stop};
use interop_report::{Outcome, Status};
use interop_wire::Side;
use serde_json::json;

use self::target::Target;
use crate::exchange::{Subject, declare};
use crate::faulty::{self, client::FaultArgs};
use crate::limits::Limits;
use crate::lines::{UNKNOWN, Wording};
use crate::meet::Reach;
use crate::table;

/// After this many failed handshakes in a row, the remaining probes fail without a try.
const HANDSHAKE_TRIES: u32 = 2;
/// The probes that send 16 MiB, and the least time that they get. A debug build of the reference
/// agent took 20 s on a machine with ten times more work than cores.
const LARGE: ([&str; 2], Duration) =
    (["raw.oversized", "raw.parse-error.large"], Duration::from_secs(60));
/// How long an agent that has hung up gets to show its exit status.
const EXIT_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
#[group(id = "client")]
pub struct Args {
    #[command(flatten)]
    reach: Reach,
    /// Run only these probes, separated by commas
    #[arg(long, value_name = "IDS")]
    cases: Option<String>,
    #[command(flatten)]
    wording: Wording,
    #[command(flatten)]
    faulty: FaultArgs,
}

pub async fn run(Args { reach, cases, wording, faulty }: Args) -> anyhow::Result<()> {
    if faulty.list_faults {
        let _ = io::stdout().write_all(faulty::client::faults().listing().as_bytes());
        return Ok(());
    } else if let Some(fault) = &faulty.fault {
        return faulty::client::run(fault, faulty.protocol, &reach).await;
    }
    let limits = Limits::from_env()?;
    let target = Arc::new(Target::new(&reach, &limits, wording.target.is_some())?);
    let known: Vec<&str> =
        Probes::builtin().of(Side::Agent, reach.transport).map(|probe| &*probe.id).collect();
    let ids = cases.as_deref().map_or(known.clone(), |cases| list(cases).collect());

    let mut driver = Driver { target, subject: None, failed_handshakes: 0 };
    let (mut pass, mut fail, mut hangs) = (0, 0, 0);
    for id in ids {
        let outcome = if known.contains(&id) {
            let least = if LARGE.0.contains(&id) { LARGE.1 } else { Duration::ZERO };
            driver.run(id, limits.of(id).unwrap_or(limits.usual.max(least))).await
        } else {
            Outcome::new(id, Status::Fail, UNKNOWN)
        };
        if outcome.status == Status::Pass {
            pass += 1;
        } else {
            fail += 1;
            hangs += u32::from(outcome.detail.contains("TIMEOUT"));
        }
        if io::stdout().write_all(wording.line(reach.transport, &outcome).as_bytes()).is_err() {
            break;
        }
    }
    if let Some(subject) = driver.subject {
        let _ = subject.peer.close().await;
    }
    let result = Figures::result_line([("pass", pass), ("fail", fail), ("hangs", hangs)]);
    let _ = writeln!(io::stdout(), "{result}");
    Ok(())
}

/// Gives each probe a connection that works.
struct Driver {
    target: Arc<Target>,
    subject: Option<Subject>,
    failed_handshakes: u32,
}

impl Driver {
    async fn run(&mut self, id: &str, limit: Duration) -> Outcome {
        let subject = match self.subject().await {
            Ok(subject) => subject.within(limit),
            Err(stop) => return Outcome::new(id, Status::Fail, format!("not run: {stop}")),
        };
        subject.peer.label(id);
        declare(&subject.peer, id);
        let target = Arc::clone(&self.target);
        let name = id.to_owned();
        let case = Case::new(id, move |subject| probe(name.clone(), Arc::clone(&target), subject));
        // Each wait inside a probe has its own limit.
        let mut outcome = case.run(subject.clone(), Duration::MAX).await;
        if outcome.status != Status::Pass && !subject.is_responsive().await {
            outcome.detail += &last_words(&subject).await;
            self.subject = None;
        }
        outcome
    }

    async fn subject(&mut self) -> Result<&Subject, Stop> {
        if let Some(subject) = self.subject.take().filter(|subject| !subject.peer.has_ended()) {
            return Ok(self.subject.insert(subject));
        }
        if self.failed_handshakes == HANDSHAKE_TRIES {
            return Err(Stop::wrong("the agent does not complete a handshake"));
        }
        self.failed_handshakes += 1;
        let subject = self.target.initialized().await?;
        self.failed_handshakes = 0;
        Ok(self.subject.insert(subject))
    }
}

/// How a stdio agent ended, if it has, to be added to a detail.
async fn last_words(subject: &Subject) -> String {
    let link = subject.peer.link();
    let exit = match subject.peer.has_ended() && link.pid().is_some() {
        true => tokio::time::timeout(EXIT_WAIT, link.exited()).await.ok().flatten(),
        false => None,
    };
    exit.map(|exit| format!("; the agent ended with {exit}")).unwrap_or_default()
}

async fn probe(id: String, target: Arc<Target>, subject: Subject) -> CaseResult {
    let seen = match &*id {
        "raw.invalid-params.prompt" => {
            let params =
                json!({"sessionId": turns::new_session(&subject).await?, "prompt": "hello"});
            let row = table::refused(&subject, "session/prompt", params, RpcError::INVALID_PARAMS);
            subject.exchange(row).await
        }
        "raw.callee.error-without-message" => {
            turns::failed_read(&subject, Err(RpcError(json!({"code": RpcError::INTERNAL})))).await
        }
        "raw.callee.result-null-required" => turns::failed_read(&subject, Ok(json!(null))).await,
        "raw.callee.result-null-optional" => turns::null_write(&subject).await,
        "raw.prompt.concurrent" => turns::concurrent(&subject).await,
        "raw.oversized" => return turns::oversized(&subject, &target).await,
        "raw.http.unknown-session-stream" => http::unknown_session_stream(&subject).await,
        "raw.http.missing-session-header" => http::missing_session_header(&subject).await,
        "raw.http.h2c-offer" => h2c::offer(&target.url, subject.peer.timeout()).await,
        "raw.http.fork-routing" => routing::fork(&subject).await,
        "raw.http.delete-routing" => routing::delete(&subject).await,
        "raw.stdio.eof-answers" => stdio::eof_answers(&subject, &target, &id).await,
        "raw.stdio.stdout-clean" => target.stdout.verdict(),
        id => match table::row(id, &subject) {
            Some(row) => subject.exchange(row).await,
            None => http::spoiled_request(id, &subject).await,
        },
    };
    subject.survives(seen?).await
}
