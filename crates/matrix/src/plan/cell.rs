//! A cell: one client and one agent on one transport, and what they play.

use interop_contract::{Profile, Step};
use interop_transcript::{Declaration, Side, Transport};

use super::{Steps, Workaround};
use crate::Suite;
use crate::suite::{Framework, Language};

/// The language id of the raw driver.
pub const RAW: &str = "raw";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// Two SDKs play the catalogue.
    Matrix(Profile),
    /// The raw driver probes an agent.
    Agent,
    /// A client in its raw mode meets the raw agent.
    Client,
    /// A client plays catalogue steps while the raw agent probes it.
    ClientCatalogue,
    /// This side is inside an application framework, and plays the smoke steps.
    Framework(Side),
}

impl Kind {
    pub const PROBING: [Self; 3] = [Self::Agent, Self::Client, Self::ClientCatalogue];

    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix(profile) => profile.name(),
            Self::Agent => "agent",
            Self::Client => "client",
            Self::ClientCatalogue => "client-catalogue",
            Self::Framework(_) => "framework",
        }
    }

    /// The protocol version of its steps.
    pub fn version(self) -> u16 {
        if let Self::Matrix(profile) = self { profile.version() } else { 1 }
    }
}

/// A step or probe, and who prints a line for it.
#[derive(Debug, Clone)]
pub struct CellStep {
    pub id: String,
    pub client_line: bool,
    pub agent_line: bool,
    pub breaks: Vec<Declaration>,
}

impl From<&Step> for CellStep {
    fn from(step: &Step) -> Self {
        Self {
            id: step.id.clone(),
            client_line: true,
            agent_line: step.pass.agent.is_some(),
            breaks: step.declarations().collect(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Cell<'a> {
    pub suite: &'a Suite,
    pub name: String,
    pub client: &'a str,
    pub agent: &'a str,
    pub transport: Transport,
    pub kind: Kind,
    pub steps: Vec<CellStep>,
    /// Some of its steps were left out.
    pub is_narrowed: bool,
    /// The workaround that its programs switch off.
    pub without: Option<Workaround<'a>>,
}

impl Suite {
    /// Every cell that the files describe, with all its steps, enabled or not.
    pub(crate) fn cells(&self) -> Vec<Cell<'_>> {
        let matrix = &self.matrix;
        let crossed = matrix.pairs().into_iter().map(|(c, a)| (format!("x-{c}-{a}"), c, a));
        let selves =
            matrix.selves.iter().map(|id| (format!("self-{id}"), id.as_str(), id.as_str()));
        let mut cells = Vec::new();
        for (pair, client, agent) in crossed.chain(selves) {
            for &transport in &matrix.transports {
                if !(matrix.languages[client].speaks(Side::Client, transport)
                    && matrix.languages[agent].speaks(Side::Agent, transport))
                {
                    continue;
                }
                let have_v2 = [client, agent].map(|id| matrix.languages[id].speaks_v2());
                for (&profile, its) in &matrix.profiles {
                    if profile.needs_v2().into_iter().zip(have_v2).any(|(needs, has)| needs && !has)
                        || its.transports.as_ref().is_some_and(|only| !only.contains(&transport))
                    {
                        continue;
                    }
                    let steps = self.catalogue.steps.iter().filter(|step| {
                        profile.connects() && self.is_in_every_cell(&step.id)
                            || profile.plays(step) && step.applies(client, agent, transport)
                    });
                    let steps = steps.filter_map(|step| step.in_version(profile.version()));
                    cells.push(Cell {
                        suite: self,
                        name: format!("{pair}-{transport}{}", its.suffix),
                        client,
                        agent,
                        transport,
                        kind: Kind::Matrix(profile),
                        steps: steps.map(|step| CellStep::from(&step)).collect(),
                        is_narrowed: false,
                        without: None,
                    });
                }
            }
        }
        cells.retain(|cell| !cell.steps.iter().all(|step| self.is_in_every_cell(&step.id)));
        cells.extend(self.conformance_cells());
        cells.extend(self.workaround_cells(&cells));
        cells.extend(self.framework_cells());
        cells.iter_mut().for_each(Cell::drop_unknown_steps);
        cells
    }

    pub(super) fn is_in_every_cell(&self, id: &str) -> bool {
        id == self.catalogue.conventions.first || id == self.catalogue.conventions.last
    }
}

impl<'a> Cell<'a> {
    pub fn id(&self, role: Side) -> &'a str {
        if role == Side::Client { self.client } else { self.agent }
    }

    pub fn language(&self, role: Side) -> &'a Language {
        let listed = || self.suite.matrix.languages.get(self.id(role));
        self.framework(role).map(|it| &it.package).or_else(listed).unwrap_or(Language::raw())
    }

    /// Unlike [`id`](Self::id), never a framework's name.
    pub fn language_id(&self, role: Side) -> &'a str {
        self.framework(role).map_or(self.id(role), Framework::language_id)
    }

    /// A peer's own programs cannot play a step that is not in their suite.
    fn drop_unknown_steps(&mut self) {
        let catalogue = &self.suite.catalogue;
        for role in [Side::Client, Side::Agent] {
            let Some(known) = &self.language(role).known_steps else { continue };
            self.steps.retain(|it| known.contains(&it.id) || catalogue.step(&it.id).is_none());
        }
    }

    /// Both roles, or one if they have the same language.
    pub fn distinct_roles(&self) -> &'static [Side] {
        if self.client == self.agent { &[Side::Client] } else { &[Side::Client, Side::Agent] }
    }

    /// It has fewer steps than the usual cell, so a known fault need not show.
    pub fn is_partial(&self) -> bool {
        self.is_narrowed || self.without.is_some()
    }

    /// The role that the raw driver tests.
    pub fn probed_side(&self) -> Option<Side> {
        match self.kind {
            Kind::Matrix(_) | Kind::Framework(_) => None,
            Kind::Agent => Some(Side::Agent),
            Kind::Client | Kind::ClientCatalogue => Some(Side::Client),
        }
    }

    pub fn is_enabled(&self, also: &[String]) -> bool {
        let is_on = |role| self.language(role).enabled || also.iter().any(|id| id == self.id(role));
        matches!(self.kind, Kind::Framework(_)) || is_on(Side::Client) && is_on(Side::Agent)
    }

    /// The ids of the client's STEP lines.
    pub fn client_steps(&self) -> Vec<&str> {
        self.steps.iter().filter(|step| step.client_line).map(|step| step.id.as_str()).collect()
    }

    /// The ids of the STEP lines that it may have. A probed agent prints its usual STEP lines
    /// whenever a probe happens to trigger one.
    pub fn line_ids(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for step in &self.steps {
            ids.extend(step.client_line.then(|| step.id.clone()));
            ids.extend(step.agent_line.then(|| format!("agent.{}", step.id)));
        }
        if self.kind == Kind::Agent {
            ids.extend(self.suite.agent_line_ids());
        }
        ids
    }

    pub fn prints(&self, line_id: &str) -> bool {
        match line_id.strip_prefix("agent.") {
            Some(id) if self.kind == Kind::Agent => {
                self.suite.catalogue.step(id).is_some_and(|step| step.pass.agent.is_some())
            }
            Some(id) => self.steps.iter().any(|step| step.agent_line && step.id == id),
            None => self.steps.iter().any(|step| step.client_line && step.id == line_id),
        }
    }

    /// The cell with the suite's default steps. A framework's cell keeps those of `smoke.json`.
    pub fn with_default_steps(self, steps: &Steps) -> Option<Self> {
        if matches!(self.kind, Kind::Framework(_)) { Some(self) } else { self.narrowed(steps) }
    }

    /// The cell with only these steps and those that they need, unless it has none of them.
    pub fn narrowed(mut self, steps: &Steps) -> Option<Self> {
        let Steps::Listed(ids) = steps else { return Some(self) };
        let suite = self.suite;
        // The first and last steps select a cell only when nothing else is asked for.
        let only_those = ids.iter().all(|id| suite.is_in_every_cell(id));
        let selects = |id: &String| ids.contains(id) && (only_those || !suite.is_in_every_cell(id));
        if !self.steps.iter().any(|step| selects(&step.id)) {
            return None;
        }
        let probes_client = self.steps.iter().any(|step| !step.client_line && selects(&step.id));
        let before = self.steps.len();
        self.steps.retain(|step| {
            ids.contains(&step.id)
                || suite.is_in_every_cell(&step.id)
                || probes_client && suite.probes.as_ref().is_some_and(|all| step.id == all.carrier)
        });
        self.is_narrowed = self.steps.len() < before;
        Some(self)
    }
}
