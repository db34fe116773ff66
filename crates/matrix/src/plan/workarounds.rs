//! The `*-without-*` cells. Each switches off one workaround of our programs, and plays only the
//! steps in which the SDK's fault then shows.

use interop_transcript::Side;

use super::Cell;
use super::cell::CellStep;
use crate::Suite;

/// The variable that tells the programs which workaround to switch off.
pub const VARIABLE: &str = "WITHOUT_WORKAROUND";

/// Code of ours that hides a fault of an SDK.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Workaround<'a> {
    pub name: &'a str,
    /// The language whose program has it.
    pub language: &'a str,
    /// The name of the cell that is played again without it.
    pub cell: &'a str,
}

impl Suite {
    pub(super) fn workaround_cells<'a>(&'a self, usual: &[Cell<'a>]) -> Vec<Cell<'a>> {
        let cells = self.expectations.workarounds().filter_map(|(workaround, ids)| {
            let mut cell = usual.iter().find(|cell| cell.name == workaround.cell)?.clone();
            let is_named =
                |id: &str| ids.iter().any(|named| named.trim_start_matches("agent.") == id);
            cell.steps.retain(|step| self.is_in_every_cell(&step.id) || is_named(&step.id));
            let more = self.catalogue.steps.iter().filter(|step| {
                step.for_workaround
                    && is_named(&step.id)
                    && step.applies(cell.client, cell.agent, cell.transport)
            });
            let more: Vec<_> = more.map(CellStep::from).collect();
            let before_last = cell.steps.len().saturating_sub(1);
            cell.steps.splice(before_last..before_last, more);
            cell.name += &format!("-without-{}", workaround.name);
            Some(Cell { without: Some(workaround), ..cell })
        });
        cells.collect()
    }
}

impl Cell<'_> {
    /// The role whose workaround is switched off.
    pub(super) fn exposed_side(&self) -> Option<Side> {
        let language = self.without?.language;
        [Side::Client, Side::Agent].into_iter().find(|role| self.id(*role) == language)
    }
}
