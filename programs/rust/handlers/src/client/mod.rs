//! The client: plays steps against an agent, and prints a line for each.

mod connection;
mod failure;
mod inbox;
mod options;
mod router;
mod services;
mod session;
mod steps;
mod v2_router;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::future::BoxFuture;
use interop_contract::{Figures, StepLine, relayed};
use interop_process::files::plain_temp_dir;
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::time::timeout;

pub use self::connection::Client;
use self::connection::Connection;
use self::failure::{Failure, Verdict};
pub use self::options::{Mode, Options, Protocol};
use self::steps::Stage;

/// Opens connections to the agent under test.
pub trait Connector {
    /// Reaches the agent, gives the transport to [`Client::run`], and closes it when that ends. The
    /// error says why the connection could not be made, broke, or did not close in good order.
    fn connect(&self, client: Client) -> BoxFuture<'static, Result<(), String>>;
}

/// What the connections of one run share.
struct Host {
    language: &'static str,
    options: Options,
    connector: Box<dyn Connector>,
    /// `{dir}`: the sessions' folder, and the only one whose files the agent can reach.
    dir: PathBuf,
    /// How many updates of each kind have arrived.
    updates: Arc<watch::Sender<BTreeMap<&'static str, u64>>>,
    /// What the current step last began to wait for.
    awaited: Rc<RefCell<String>>,
}

/// Plays the steps as `interop-<language>-client`. A failed step is a line, not an error.
pub async fn run(
    language: &'static str,
    options: Options,
    connector: impl Connector + 'static,
) -> anyhow::Result<()> {
    // Directives separate their arguments with spaces, so `{dir}` can have none.
    let scratch = TempDir::with_prefix_in("interop-", plain_temp_dir());
    let scratch = scratch.context("cannot make a scratch folder")?;
    let (connector, dir) = (Box::new(connector), scratch.path().to_owned());
    let (updates, awaited) = Default::default();
    let host = Host { language, options, connector, dir, updates, awaited };
    let mut run = Run { host: &host, main: None, may_connect: true };
    let (mut passed, mut failed) = (0, 0);
    for id in host.options.steps() {
        let (outcome, elapsed) = run.step(id).await;
        *if outcome.is_ok() { &mut passed } else { &mut failed } += 1;
        if writeln!(io::stdout(), "{}", StepLine::new(id, &outcome, elapsed)).is_err() {
            break;
        }
    }
    let _ = timeout(host.options.timeout("conn.close"), run.close()).await;

    let updates = host.updates.borrow();
    let totals = [("pass", passed), ("fail", failed), ("updates_total", updates.values().sum())];
    let totals = totals.map(|(key, count)| (key.to_owned(), count));
    let kinds = updates.iter().map(|(kind, count)| (format!("upd_{kind}"), *count));
    let _ = writeln!(io::stdout(), "{}", Figures::result_line(totals.into_iter().chain(kinds)));
    Ok(())
}

/// Prints a line of a stdio agent's standard error among the client's own.
pub fn relay(line: &str) {
    let _ = writeln!(io::stdout(), "{}", relayed(line));
}

/// The life of the main connection.
struct Run<'a> {
    host: &'a Host,
    main: Option<Connection>,
    /// The next step may open the main connection itself: none has been tried yet, or a step has
    /// already taken the blame for losing the last.
    may_connect: bool,
}

impl Run<'_> {
    async fn step(&mut self, id: &str) -> (Result<String, String>, Duration) {
        if !self.host.options.mode.knows(id) {
            return (Err("unknown-step".into()), Duration::ZERO);
        }
        let (began, limit) = (Instant::now(), self.host.options.timeout(id));
        let verdict = timeout(limit, self.play(id))
            .await
            .unwrap_or_else(|_| Err(Failure::timeout(limit, &self.host.awaited.borrow())));
        if verdict.is_err() && self.main.as_ref().is_some_and(Connection::is_lost) {
            (self.main, self.may_connect) = (None, true);
        }
        (verdict.map_err(|failure| failure.to_string()), began.elapsed())
    }

    async fn play(&mut self, id: &str) -> Verdict {
        if id == "init.refused" {
            return steps::refused_version(self.host).await;
        }
        if id == "init.initialize" || self.may_connect {
            (self.main, self.may_connect) = (None, false);
            self.main = Some(Connection::open(self.host).await?);
        }
        if id == "conn.close" {
            return self.close().await;
        }
        let agent = self.main.as_ref().ok_or("no connection to the agent")?;
        steps::play(&Stage::new(self.host, agent, id)?).await
    }

    async fn close(&mut self) -> Verdict {
        self.main.take().ok_or("no connection to the agent")?.close().await?;
        Ok("closed".into())
    }
}
