//! The `fw-*` cells and `load-<clients>-fw-*` runs, in which a framework hosts one side.

use interop_runner::config::{Assertions, Comment, Config, Pattern, Process};
use interop_transcript::{Side, Transport};

use super::cell::CellStep;
use super::load::{Load, LoadSource, SERVER};
use super::{Cell, Kind, MARKER};
use crate::Suite;
use crate::suite::{Framework, LoadGenerator};

const JVM_ERROR: &str = " ERROR ";
const JVM_WARNING: &str = " WARN ";

impl Suite {
    pub(super) fn framework_cells(&self) -> Vec<Cell<'_>> {
        let Some(smoke) = &self.smoke else { return Vec::new() };
        let mut cells = Vec::new();
        for (name, framework) in &smoke.frameworks {
            let peer = framework.peer.as_ref().unwrap_or(&smoke.peer);
            let others = framework.other_peers.iter().map(|id| (id, format!("-{id}")));
            for (peer, suffix) in [(peer, String::new())].into_iter().chain(others) {
                for (role, transports, ids) in [
                    (Side::Agent, &framework.agent_transports, &smoke.agent_steps),
                    (Side::Client, &framework.client_transports, &smoke.client_steps),
                ] {
                    cells.extend(transports.iter().map(|&transport| Cell {
                        name: format!("fw-{name}-{role}-{transport}{suffix}"),
                        ..self.framework_cell([name, peer], role, transport, ids)
                    }));
                }
            }
            let remote = framework.agent_transports.iter().filter(|it| **it != Transport::Stdio);
            cells.extend(remote.filter(|_| !framework.more_steps.is_empty()).map(|&transport| {
                self.framework_cell([name, peer], Side::Agent, transport, &framework.more_steps)
            }));
        }
        cells
    }

    fn framework_cell<'a>(
        &'a self,
        [framework, peer]: [&'a String; 2],
        role: Side,
        transport: Transport,
        ids: &[String],
    ) -> Cell<'a> {
        let steps = self.catalogue.steps.iter().filter(|step| {
            (ids.contains(&step.id) || self.is_in_every_cell(&step.id))
                && step.transports.contains(&transport)
        });
        let (client, agent) =
            if role == Side::Agent { (peer, framework) } else { (framework, peer) };
        Cell {
            suite: self,
            name: format!("{framework}-{peer}-{transport}"),
            client,
            agent,
            transport,
            kind: Kind::Framework(role),
            steps: steps.map(CellStep::from).collect(),
            is_narrowed: false,
            without: None,
        }
    }

    pub(crate) fn framework_loads(&self) -> Vec<Load<'_>> {
        let Some((smoke, load)) = self.smoke.as_ref().and_then(|it| Some((it, it.load.as_ref()?)))
        else {
            return Vec::new();
        };
        let loads = smoke.frameworks.keys().map(|name| Load {
            cell: Cell {
                suite: self,
                name: format!("load-{}-fw-{name}", load.clients),
                client: if load.generator == LoadGenerator::Java { "java" } else { name },
                agent: name,
                transport: Transport::Http,
                kind: Kind::Framework(Side::Agent),
                steps: Vec::new(),
                is_narrowed: false,
                without: None,
            },
            clients: load.clients.get(),
            prompts: load.prompts,
            source: LoadSource::Separate,
        });
        loads.collect()
    }
}

impl<'a> Cell<'a> {
    /// The framework that hosts this role, if one does.
    pub fn framework(&self, role: Side) -> Option<&'a Framework> {
        self.suite.smoke.as_ref()?.frameworks.get(self.id(role))
    }

    /// A framework's agent must keep its log clean, and be the one that the client reaches.
    pub(super) fn add_framework_assertions(&self, assertions: &mut Assertions) {
        let Some(framework) = self.framework(Side::Agent) else { return };
        let forbidden = framework.forbidden_or(&[JVM_ERROR, JVM_WARNING]);
        assertions.forbidden_output.insert(self.process_of(Side::Agent).to_owned(), forbidden);
        // Other runners' files leave dashes as they are.
        let literal = |text: &str| regex::escape(text).replace(r"\-", "-");
        let first = literal(&self.suite.catalogue.conventions.first);
        let name = literal(framework.agent_name.as_deref().unwrap_or(self.agent));
        let pattern =
            Pattern::try_from(format!(r#"STEP {first} PASS .*"name":"interop-{name}-agent""#));
        assertions.required_patterns.insert("client".to_owned(), vec![pattern.expect("escaped")]);
    }

    /// Such as `quarkus-hosted java agent`, or for a role without a framework `rust client`.
    pub(super) fn describe_role(&self, role: Side) -> String {
        let how = if role == Side::Agent { "hosted" } else { "built" };
        let framework = self.framework(role).map(|_| format!("{}-{how} ", self.id(role)));
        format!("{}{} {role}", framework.unwrap_or_default(), self.language_id(role))
    }
}

impl Framework {
    fn forbidden_or(&self, usual: &[&str]) -> Vec<String> {
        let usual = || usual.iter().map(|text| (*text).to_owned()).collect();
        self.forbidden_output.clone().unwrap_or_else(usual)
    }
}

impl Load<'_> {
    /// Unlike a language's load run it takes no samples, and `smoke.json` has its checks.
    pub(super) fn framework_config(&self) -> Option<Config> {
        let Self { cell, clients, prompts, .. } = self;
        let (framework, load) =
            (cell.framework(Side::Agent)?, cell.suite.smoke.as_ref()?.load.as_ref()?);
        let mut server = Process { name: SERVER.to_owned(), ..cell.agent_process() };
        server.env.clone_from(&framework.package.env);
        if framework.language_id() == "java" {
            let options = load.server_java_opts.as_deref().unwrap_or("-Xmx512m");
            server.env.insert("JAVA_OPTS".to_owned(), options.to_owned());
        }
        let (url, mut generator) = (cell.url("${PORT}"), self.generator());
        if load.generator == LoadGenerator::Java {
            let Process { language, dir, build, .. } = cell.process(Side::Client, "");
            let run = format!(
                "java -Xmx1g -Dacp.client.level=INFO -cp target/classes:$(cat target/classpath.txt) \
                 load.LoadClients {url} {clients} {prompts} perclient"
            );
            generator = Process { language, dir, build, run, ..generator };
        } else {
            generator.run += &format!(" --hold-ms 0 --url {url}");
        }
        let mut assertions = Assertions { checks: load.checks.clone(), ..self.assertions() };
        assertions.forbidden_output.insert(SERVER.to_owned(), framework.forbidden_or(&[JVM_ERROR]));
        Some(Config {
            name: cell.name.clone(),
            description: format!(
                "{clients} connections x {prompts} prompts against the {}-hosted agent over http, \
                 two streamed updates each (generated from smoke.json)",
                cell.agent
            ),
            timeout_sec: Some(420),
            peers: framework.package.peers.clone(),
            requires: None,
            processes: vec![server, generator],
            assertions,
            comment: Comment(MARKER.into()),
        })
    }
}
