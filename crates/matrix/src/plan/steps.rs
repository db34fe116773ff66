//! Which steps a cell steps: `--steps`, or `stepSelection` in `matrix.json`.

use interop_input::unknown;

use crate::Suite;

#[derive(Debug, Clone, PartialEq)]
pub enum Steps {
    All,
    Listed(Vec<String>),
}

impl Steps {
    pub fn of_matrix(suite: &Suite) -> Result<Self, String> {
        Self::parse(suite.matrix.step_selection.as_deref().unwrap_or("seed"), suite)
    }

    /// Reads `all`, `seed`, or ids joined by commas. An id may be given as its STEP line has it.
    pub fn parse(text: &str, suite: &Suite) -> Result<Self, String> {
        let cases = suite.case_ids();
        let mut known = suite.step_ids();
        known.extend(cases.iter().map(|id| id.trim_start_matches("agent.")));
        let ids: Vec<&str> = match text.trim() {
            "all" => return Ok(Self::All),
            "seed" => {
                let seeds = suite.catalogue.steps.iter().filter(|step| step.seed);
                seeds.map(|step| step.id.as_str()).collect()
            }
            list => list.split(',').map(|id| id.trim().trim_start_matches("agent.")).collect(),
        };
        let ids = ids.into_iter().filter(|id| !id.is_empty());
        if let Some(id) = ids.clone().find(|id| !known.contains(id)) {
            return Err(unknown("step", id, known));
        }
        Ok(Self::Listed(ids.map(str::to_owned).collect()))
    }
}
