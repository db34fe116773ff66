//! The agent: an echo that does more when a prompt is a directive.
//!
//! `negotiation` gives a connection to `router`, which speaks v1, or to `v2`. Both use one `store`.

mod directives;
mod mcp;
mod negotiation;
mod router;
mod sessions;
mod settings;
mod store;
mod turn;
mod v2;

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use agent_client_protocol::{Builder, Client, ConnectTo, DynConnectTo};
use interop_contract::StepLine;
use interop_transcript::Transport;

use self::negotiation::Negotiator;
pub use self::negotiation::Speaks;
use self::router::Router;
use self::store::Store;

/// The flags of every agent program.
#[derive(Debug, Clone, clap::Args)]
#[group(id = "agent")]
pub struct Options {
    /// stdio, http or ws
    #[arg(long, default_value = "stdio")]
    pub transport: Transport,
    /// The port on 127.0.0.1, for http and ws; 0 takes a free one
    #[arg(long, default_value_t = 0)]
    pub port: u16,
    /// Pause between an echo and the end of its turn, as a model would
    #[arg(long, default_value_t = 0, value_name = "MS")]
    pub think_ms: u32,
    /// Enforce the turn policies, and give a cancelled turn this long to end [default: 1000]
    #[arg(long, env = "INTEROP_CANCEL_GRACE_MS", value_name = "MS")]
    pub cancel_grace_ms: Option<u64>,
    /// Enforce the turn policies, and fail a turn that runs this long [default: 8000]
    #[arg(long, env = "INTEROP_MAX_PROMPT_MS", value_name = "MS")]
    pub max_prompt_ms: Option<u64>,
    /// The protocol versions that it serves: v1, unless the program sets more.
    #[arg(skip)]
    pub speaks: Speaks,
}

/// The Java SDK's limits on v1 turns, which ACP does not require. With them a session also refuses a
/// second prompt while one is running.
#[derive(Debug, Clone, Copy)]
struct Policies {
    cancel_grace: Duration,
    max_prompt: Duration,
}

/// What all connections of one agent process share.
#[derive(Debug)]
pub struct Agent {
    language: &'static str,
    speaks: Speaks,
    policies: Option<Policies>,
    think_time: Duration,
    /// An MCP entry is a command to run. Only the process that started us may name one.
    starts_mcp_servers: bool,
    store: Mutex<Store>,
}

impl Agent {
    /// An agent that calls itself `interop-<language>-agent`.
    pub fn new(language: &'static str, options: &Options) -> Arc<Self> {
        let policies = options.cancel_grace_ms.or(options.max_prompt_ms).map(|_| Policies {
            cancel_grace: Duration::from_millis(options.cancel_grace_ms.unwrap_or(1000)),
            max_prompt: Duration::from_millis(options.max_prompt_ms.unwrap_or(8000)),
        });
        let starts_mcp_servers = options.transport == Transport::Stdio;
        let think_time = Duration::from_millis(options.think_ms.into());
        Arc::new(Self {
            language,
            speaks: options.speaks,
            policies,
            think_time,
            starts_mcp_servers,
            store: Mutex::new(Store::new()),
        })
    }

    /// Serves one client, once it is connected to a transport. When the client's input ends, the
    /// requests that are still open are answered.
    pub fn connection(self: &Arc<Self>) -> impl ConnectTo<Client> + use<> {
        let router = Router::new(self.clone());
        let tasks = router.tasks.clone();
        let finish = async move {
            tasks.finish().await;
            Ok(())
        };
        let role = agent_client_protocol::Agent;
        match self.speaks {
            Speaks::V1 => {
                DynConnectTo::<Client>::new(role.v1().with_handler(router).on_close(|_| finish))
            }
            // This builder leaves the version to its handler.
            Speaks::V2 | Speaks::Both => DynConnectTo::new(
                Builder::new(role).with_handler(Negotiator::new(router)).on_close(|_| finish),
            ),
        }
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Prints the agent's own verdict on a step. `got` is what it saw, and `wanted` the step's rule.
fn assert_step(step: &str, began: Instant, holds: bool, wanted: &str, got: &str) {
    let outcome = if holds { Ok(got.into()) } else { Err(format!("wanted {wanted}, got {got}")) };
    let id = format!("agent.{step}");
    let line = format!("{}\n", StepLine::new(&id, &outcome, began.elapsed()));
    // Nobody may be reading, and that must not stop the agent.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
