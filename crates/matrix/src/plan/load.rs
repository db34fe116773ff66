//! The `load-<clients>-<language>-<transport>` scenarios, which put each agent under load.

use std::num::NonZeroU32;

use interop_contract::Profile;
use interop_runner::config::{Assertions, Check, Comment, Config, Process, Sample, Trigger};
use interop_transcript::{Side, Transport};

use super::cell::CellStep;
use super::{Cell, Kind};
use crate::Suite;
use crate::suite::{Crowd, Expectation};

pub(super) const CLIENTS: &str = "clients";
pub(super) const SERVER: &str = "server";

/// Long enough to sample a process that is no JVM.
const HOLD_MS: u32 = 300;

/// One agent under load.
#[derive(Debug, Clone)]
pub struct Load<'a> {
    /// It has the agent in both roles, and nothing to play.
    pub cell: Cell<'a>,
    pub(super) clients: u32,
    pub(super) prompts: u32,
    pub(super) source: LoadSource,
}

/// Where the clients of a load run come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum LoadSource {
    /// `acp-run load`, with sockets for each client.
    Separate,
    /// The same, on one HTTP/2 socket.
    Shared,
    /// The `load.sh` of the agent's own package.
    Own,
}

impl Suite {
    pub(super) fn loads(&self) -> Vec<Load<'_>> {
        let Some(usual) = &self.matrix.load else { return Vec::new() };
        let mut loads = Vec::new();
        for (id, language) in self.matrix.languages.iter().filter(|(_, it)| it.enabled) {
            let transports = self.matrix.transports.iter().copied();
            for transport in transports.filter(|it| language.speaks(Side::Agent, *it)) {
                let (remote, http) = (transport != Transport::Stdio, transport == Transport::Http);
                for (counts, source, word, applies) in [
                    (&usual.clients, LoadSource::Separate, "", true),
                    (&language.load.clients, LoadSource::Separate, "", remote),
                    (&language.load.shared, LoadSource::Shared, "shared-", http),
                    (&language.load.own_clients, LoadSource::Own, "own-", remote),
                ] {
                    loads.extend(counts.iter().filter(|_| applies).map(|clients| {
                        let name = format!("load-{word}{clients}-{id}-{transport}");
                        Load { source, ..self.load_of(name, id, transport, *clients) }
                    }));
                }
            }
        }
        loads
    }

    /// What takes the place of a load test in `configs/`, if `--peer` has chosen one SDK that can
    /// take that load.
    pub(super) fn load_on_chosen_peer(&self, name: &str) -> Option<Load<'_>> {
        let &Crowd { clients, shared } = self.matrix.load.as_ref()?.on_chosen_peer.get(name)?;
        let chosen = self.matrix.languages.iter().filter(|(_, it)| {
            it.enabled
                && self.has_other_version(&it.peers)
                && it.speaks(Side::Agent, Transport::Http)
                && (!shared || !it.load.shared.is_empty())
        });
        let [(id, _)] = chosen.collect::<Vec<_>>()[..] else { return None };
        let source = if shared { LoadSource::Shared } else { LoadSource::Separate };
        Some(Load { source, ..self.load_of(name.to_owned(), id, Transport::Http, clients) })
    }

    fn load_of<'a>(
        &'a self,
        name: String,
        agent: &'a str,
        transport: Transport,
        clients: NonZeroU32,
    ) -> Load<'a> {
        let cell = Cell {
            suite: self,
            name,
            client: agent,
            agent,
            transport,
            kind: Kind::Matrix(Profile::Stable),
            steps: Vec::new(),
            is_narrowed: false,
            without: None,
        };
        let prompts = self.matrix.load.as_ref().map_or(0, |load| load.prompts);
        Load { cell, clients: clients.get(), prompts, source: LoadSource::Separate }
    }
}

impl Load<'_> {
    /// The roles that an SDK plays.
    pub(super) fn roles(&self) -> &'static [Side] {
        if self.source == LoadSource::Own { &[Side::Client, Side::Agent] } else { &[Side::Agent] }
    }

    pub fn config(&self) -> Config {
        let Self { cell, clients, prompts, source } = self;
        if let Some(config) = self.framework_config() {
            return config;
        }
        let Cell { agent, transport, .. } = cell;
        let language = cell.language(Side::Agent);
        let mut generator = self.generator();
        let mut assertions = self.assertions();
        let processes = if *transport == Transport::Stdio {
            let mut agent = cell.process(Side::Agent, "");
            agent.env.extend(language.load.env.clone());
            generator.run += &format!(" -- {}", agent.run);
            vec![Process { env: agent.env, ..generator }]
        } else if *source == LoadSource::Own {
            let (script, url) = (cell.script(Side::Client, "load"), cell.url("${PORT}"));
            let run = format!("{script} --clients {clients} --prompts {prompts} --url {url}");
            let Process { language, env, .. } = cell.process(Side::Client, "");
            let server = Process { name: SERVER.to_owned(), ..cell.agent_process() };
            vec![server, Process { language, env, run, ..generator }]
        } else {
            if *source == LoadSource::Shared {
                generator.run += " --shared";
            }
            let hold_ms = language.load.hold_ms.unwrap_or(HOLD_MS);
            generator.run += &format!(" --hold-ms {hold_ms} --url {}", cell.url("${PORT}"));
            assertions.checks.extend(language.load.checks.iter().cloned());
            let mut server =
                Process { name: SERVER.to_owned(), samples: samples(), ..cell.agent_process() };
            server.env.extend(language.load.env.clone());
            vec![server, generator]
        };
        Config {
            name: cell.name.clone(),
            description: format!(
                "{clients} clients x {prompts} prompts against the {agent} agent over {transport}"
            ),
            timeout_sec: Some(420),
            peers: language.peers.clone(),
            requires: None,
            processes,
            assertions,
            comment: Comment::default(),
        }
    }

    /// Its command does not yet say where the agent is.
    pub(super) fn generator(&self) -> Process {
        let Self { clients, prompts, .. } = self;
        Process {
            name: CLIENTS.to_owned(),
            role: "client".to_owned(),
            dir: "${ROOT}".to_owned(),
            run: format!(r#""$ACP_RUN" load --exit-zero --clients {clients} --prompts {prompts}"#),
            timeout_sec: Some(300),
            ..Process::default()
        }
    }

    pub(super) fn assertions(&self) -> Assertions {
        let total = format!("expected == {}", u64::from(self.clients) * u64::from(self.prompts));
        let mut checks = vec!["errors == 0", "ok == expected", &total, "updates == 2*ok"];
        let of_clients = |texts: [&str; 2]| [(CLIENTS.to_owned(), texts.map(String::from).into())];
        let mut assertions = Assertions {
            required_output: of_clients(["PEAK_REACHED", "CLOSED"]).into(),
            expected_failures: self.close_faults().iter().map(|it| it.failure(CLIENTS)).collect(),
            ..Assertions::default()
        };
        // Otherwise the closing is a step, which is compared with its expected failures.
        if assertions.expected_failures.is_empty() {
            assertions.forbidden_output = of_clients(["ERROR ", "CLOSE_ERROR"]).into();
            checks.push("close_errors == 0");
        }
        let check =
            |text| Check::try_from(format!("{CLIENTS} RESULT {text}")).expect("well formed");
        Assertions { checks: checks.into_iter().map(check).collect(), ..assertions }
    }

    /// What is expected of the last step, between the reference client and this agent. The
    /// generator has the reference's transports, so the same faults must show.
    pub(super) fn close_faults(&self) -> Vec<Expectation<'_>> {
        let suite = self.cell.suite;
        let reference = suite.matrix.languages.iter().find(|(_, it)| it.records);
        let close = suite.catalogue.step(&suite.catalogue.conventions.last);
        let Some(((client, _), close)) = reference.zip(close) else { return Vec::new() };
        let cell = Cell { client, steps: vec![CellStep::from(close)], ..self.cell.clone() };
        suite.expectations.of_steps(&cell)
    }
}

fn samples() -> Vec<Sample> {
    let sample = |label: &str, on, line: &str, delay_ms| Sample {
        label: label.to_owned(),
        on,
        process: CLIENTS.to_owned(),
        line: line.to_owned(),
        delay_ms,
        comment: Comment::default(),
    };
    vec![
        sample("peak", Trigger::Line, "PEAK_REACHED", 0),
        sample("after_close", Trigger::Exit, "", HOLD_MS),
    ]
}
