//! The `conf-*` cells, in which the raw driver tests each language.

use interop_contract::{Probe, Probes};
use interop_transcript::{Side, Transport};

use super::cell::CellStep;
use super::{Cell, Kind, RAW};
use crate::Suite;

impl Suite {
    pub(super) fn conformance_cells(&self) -> Vec<Cell<'_>> {
        let Some(probes) = &self.probes else { return Vec::new() };
        let mut cells = Vec::new();
        for (id, language) in &self.matrix.languages {
            for kind in Kind::PROBING {
                let (role, client, agent) = match kind {
                    Kind::Agent => (Side::Agent, RAW, id.as_str()),
                    _ => (Side::Client, id.as_str(), RAW),
                };
                let transports = self.matrix.transports.iter().copied();
                cells.extend(transports.filter(|t| language.speaks(role, *t)).map(|transport| {
                    Cell {
                        suite: self,
                        name: format!("conf-{id}-{}-{transport}", kind.name()),
                        client,
                        agent,
                        transport,
                        kind,
                        steps: self.conformance_steps(probes, kind, transport),
                        is_narrowed: false,
                        without: None,
                    }
                }));
            }
        }
        cells
    }

    fn conformance_steps(
        &self,
        probes: &Probes,
        kind: Kind,
        transport: Transport,
    ) -> Vec<CellStep> {
        // The raw driver declares its own breaches in its transcript.
        let probe = |by_client: bool| {
            move |probe: &Probe| CellStep {
                id: probe.id.clone(),
                client_line: by_client,
                agent_line: !by_client,
                breaks: Vec::new(),
            }
        };
        let step = |id: &String| {
            let step = self.catalogue.step(id).filter(|step| step.transports.contains(&transport));
            step.map(CellStep::from)
        };
        let conventions = &self.catalogue.conventions;
        match kind {
            Kind::Agent => probes.of(Side::Agent, transport).map(probe(true)).collect(),
            Kind::Client => (step(&conventions.first).into_iter())
                .chain(probes.raw_mode_steps.iter().map(probe(true)))
                .chain(step(&conventions.last))
                .collect(),
            _ => (probes.of(Side::Client, transport).map(probe(false)))
                .chain(probes.client_catalogue.iter().filter_map(step))
                .collect(),
        }
    }

    /// The ids of the STEP lines of all conformance cells.
    pub(crate) fn case_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> = self.conformance_cells().iter().flat_map(Cell::line_ids).collect();
        ids.sort();
        ids.dedup();
        ids
    }
}
